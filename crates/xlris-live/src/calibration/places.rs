//! From each place's channel to factors that agree: the conjugate twin, and the tape measure.

use num_complex::Complex32;
use xlris_base::{inner, power};
use xlris_geometry::{Amplitudes, Field, Horn, Layout, Point};
use xlris_schemes::{Geometric, Optics};

use super::error::CalibrationError;
use super::fit::PlaceFit;

/// A later place may be this many [`SEARCH_STEP`]s from where it was said to be, so 4.6°. A tape
/// measure or a tilt that is off by a beam width would otherwise cancel the mean.
const SEARCH_REACH: i32 = 8;
/// As a share of its distance.
const SEARCH_STEP: f64 = 0.01;
const REFINEMENTS: usize = 6;
/// Below this, more of a place's factors is echoes or mistakes than is the panel.
const MIN_AGREEMENT: f64 = 0.5;
/// The lead, in agreement or in smoothness, that settles which twin is the panel.
const MIN_LEAD: f64 = 0.25;
/// On a small panel the lead in smoothness must also be this many times its spread by chance.
const MIN_SIGMAS: f64 = 4.0;
/// Twins as alike as this serve alike.
const SAME: f64 = 0.95;

/// One place's view of the factors.
#[derive(Clone)]
pub(super) struct PlaceEquations {
    /// g, in the scale and phase of the first place.
    pub factors: Vec<Complex32>,
    /// The variance that noise gives each.
    pub variances: Vec<f32>,
    pub agreement: Option<f64>,
}

pub(super) struct Matched {
    pub places: Vec<PlaceEquations>,
    pub is_twin_chosen_by_geometry: bool,
}

/// Takes one or more fits, each with its receiver.
pub(super) fn match_places(
    site: &Geometric,
    fits: &[(Point, PlaceFit)],
) -> Result<Matched, CalibrationError> {
    let model = PanelModel::new(site);
    let (receiver, fit) = &fits[0];
    let mut candidates = Vec::new();
    for channel in twins(fit) {
        let first = model.place(*receiver, &channel, fit.uncertainty);
        let mut places = vec![first.clone()];
        for (receiver, fit) in &fits[1..] {
            places.push(model.later_place(&first, *receiver, fit));
        }
        candidates.push(places);
    }
    candidates.sort_by(|a, b| mean_agreement(b).total_cmp(&mean_agreement(a)));
    for ((receiver, _), place) in fits.iter().zip(&candidates[0]) {
        if let Some(agreement) = place.agreement
            && agreement < MIN_AGREEMENT
        {
            return Err(CalibrationError::Disagreement { receiver: *receiver, agreement });
        }
    }
    let places = candidates.remove(0);
    match candidates.pop() {
        Some(twin) => model.choose(places, twin),
        None => Ok(Matched { places, is_twin_chosen_by_geometry: false }),
    }
}

fn twins(fit: &PlaceFit) -> Vec<Vec<Complex32>> {
    let mut channels = vec![fit.channel.clone()];
    if fit.has_twin {
        channels.push(fit.channel.iter().map(Complex32::conj).collect());
    }
    channels
}

fn mean_agreement(places: &[PlaceEquations]) -> f64 {
    places.iter().filter_map(|place| place.agreement).sum::<f64>()
        / (places.len() - 1).max(1) as f64
}

/// The panel as it is drawn.
struct PanelModel {
    layout: Layout,
    amplitudes: Amplitudes,
    /// What the base station brings to each element, with a mean power of 1.
    illumination: Vec<Complex32>,
}

impl PanelModel {
    fn new(site: &Geometric) -> Self {
        let layout = site.layout().uncalibrated();
        // Real waves are spherical, whatever the study takes them for.
        let optics = Optics { field: Field::Near, ..site.optics() };
        let illumination = at_unit_power(&optics.illumination(&layout));
        Self { layout, amplitudes: optics.amplitudes, illumination }
    }

    /// g = h / c(`receiver`), where both have a mean power of 1.
    fn place(&self, receiver: Point, channel: &[Complex32], uncertainty: f64) -> PlaceEquations {
        let surface = self.layout.surface();
        let mut cascade = surface.wave(receiver, Horn::ISOTROPIC, Field::Near, self.amplitudes);
        xlris_base::multiply(&mut cascade, &self.illumination, 1.0);
        let noise = uncertainty as f32;
        let mut factors = Vec::new();
        let mut variances = Vec::new();
        for (h, c) in at_unit_power(channel).iter().zip(at_unit_power(&cascade)) {
            // Where hardly any wave arrives, a plain quotient would be noise without bound.
            let lit = c.norm_sqr().max(noise).max(f32::EPSILON);
            factors.push(h * c.conj() / lit);
            variances.push(noise / lit);
        }
        PlaceEquations { factors, variances, agreement: None }
    }

    /// The twin, and the position near `stated`, that agree best with the `first` place.
    fn later_place(&self, first: &PlaceEquations, stated: Point, fit: &PlaceFit) -> PlaceEquations {
        let mut best = PlaceEquations { agreement: Some(-1.0), ..first.clone() };
        for channel in twins(fit) {
            let at = |receiver| self.place(receiver, &channel, fit.uncertainty);
            let agreement = |receiver| self.agreement(first, &at(receiver));
            let receiver = best_position(stated, agreement);
            if Some(agreement(receiver)) > best.agreement {
                best = PlaceEquations { agreement: Some(agreement(receiver)), ..at(receiver) };
            }
        }
        let turn = Complex32::cis(self.correlation(&best, first).arg());
        for factor in &mut best.factors {
            *factor *= turn;
        }
        best
    }

    fn agreement(&self, a: &PlaceEquations, b: &PlaceEquations) -> f64 {
        self.correlation(a, b).norm_sqr().into()
    }

    /// aᴴb / ‖a‖‖b‖, in which an element counts as much as it is lit.
    fn correlation(&self, a: &PlaceEquations, b: &PlaceEquations) -> Complex32 {
        let [a, b] = [a, b].map(|place| {
            let mut lit = place.factors.clone();
            xlris_base::multiply(&mut lit, &self.illumination, 1.0);
            lit
        });
        inner(&a, &b) / (power(&a) * power(&b)).sqrt()
    }

    /// One of two twins, of which the first agrees better between the places.
    fn choose(
        &self,
        places: Vec<PlaceEquations>,
        twin: Vec<PlaceEquations>,
    ) -> Result<Matched, CalibrationError> {
        if mean_agreement(&places) - mean_agreement(&twin) > MIN_LEAD
            || self.agreement(&places[0], &twin[0]) > SAME
        {
            return Ok(Matched { places, is_twin_chosen_by_geometry: false });
        }
        let pairs = self.neighbours();
        let needed = MIN_LEAD.max(MIN_SIGMAS / (pairs.len() as f64).sqrt());
        let own = smoothness(&places[0], &pairs);
        let other = smoothness(&twin[0], &pairs);
        if (own - other).abs() < needed || own.max(other) < needed {
            return Err(CalibrationError::Twin);
        }
        Ok(Matched {
            places: if own > other { places } else { twin },
            is_twin_chosen_by_geometry: true,
        })
    }

    fn neighbours(&self) -> Vec<[usize; 2]> {
        let rows = self.layout.array().rows();
        let mut pairs = Vec::new();
        for element in 0..self.illumination.len() {
            if element % rows > 0 {
                pairs.push([element - 1, element]);
            }
            if element >= rows {
                pairs.push([element - rows, element]);
            }
        }
        pairs
    }
}

/// The mean cosine of the step in phase between neighbours. The wrong twin, conj(g·c)/c, has twice
/// the cascade's step on top of the panel's own.
fn smoothness(place: &PlaceEquations, pairs: &[[usize; 2]]) -> f64 {
    let cosine = |&[a, b]: &[usize; 2]| (place.factors[a] * place.factors[b].conj()).arg().cos();
    f64::from(pairs.iter().map(cosine).sum::<f32>()) / pairs.len() as f64
}

/// The peak of `score` near `stated`: over a grid across x and z, and then by ever finer steps.
fn best_position(stated: Point, score: impl Fn(Point) -> f64) -> Point {
    let mut best = stated;
    let mut best_score = score(stated);
    let mut step = SEARCH_STEP * stated.norm();
    let mut reach = SEARCH_REACH;
    for _ in 0..=REFINEMENTS {
        let centre = best;
        for x in -reach..=reach {
            for z in -reach..=reach {
                for y in -1..=1 {
                    let point = centre + Point::new(x.into(), y.into(), z.into()) * step;
                    let score = score(point);
                    if score > best_score {
                        best = point;
                        best_score = score;
                    }
                }
            }
        }
        reach = 1;
        step /= 2.0;
    }
    best
}

fn at_unit_power(values: &[Complex32]) -> Vec<Complex32> {
    let scale = (values.len() as f32 / power(values)).sqrt();
    values.iter().map(|value| value * scale).collect()
}
