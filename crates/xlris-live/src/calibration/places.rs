//! From each place's channel to factors that agree: the conjugate twin, and the tape measure.

use num_complex::Complex32;
use xlris_base::{inner, power};
use xlris_geometry::{Amplitudes, Field, Horn, Layout, Point};
use xlris_schemes::bayes::map::Mirror;
use xlris_schemes::{Geometric, Optics};

use super::error::CalibrationError;
use super::factors::FactorView;
use super::fit::PlaceFit;
use super::room::RoomFit;
use super::separation::{MIN_PLACES, Separation, product, wave};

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
    /// Where the receiver seems to have been.
    receiver: Point,
    /// h, at a mean power of 1.
    channel: Vec<Complex32>,
    /// g, in the scale and phase of the first place.
    view: FactorView,
    pub agreement: Option<f64>,
}

pub(super) struct Matched {
    pub places: Vec<PlaceEquations>,
    /// Each place's, or the one that they have in common once their echoes are known.
    pub views: Vec<FactorView>,
    pub is_twin_chosen_by_geometry: bool,
    pub mirrors: Vec<Mirror>,
    pub tilt_deg: Option<f64>,
}

/// Takes one or more fits, each with its receiver.
pub(super) fn match_places(
    site: &Geometric,
    fits: &[(Point, PlaceFit)],
    with_echoes: bool,
    is_stopped: &dyn Fn() -> bool,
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
    let mut places = candidates.remove(0);
    let choice = candidates.pop().map_or(Ok(false), |twin| model.choose(&mut places, twin));
    let mut matched = Matched {
        views: places.iter().map(|place| place.view.clone()).collect(),
        places,
        is_twin_chosen_by_geometry: false,
        mirrors: Vec::new(),
        tilt_deg: None,
    };
    let stated: Vec<Point> = fits.iter().map(|fit| fit.0).collect();
    if with_echoes && stated.len() >= MIN_PLACES {
        model.take_out_echoes(&mut matched, &stated, is_stopped);
    }
    if is_stopped() {
        return Err(CalibrationError::Stopped);
    }
    for (&receiver, place) in stated.iter().zip(&matched.places) {
        if let Some(agreement) = place.agreement
            && agreement < MIN_AGREEMENT
        {
            return Err(CalibrationError::Disagreement { receiver, agreement });
        }
    }
    Ok(Matched { is_twin_chosen_by_geometry: choice?, ..matched })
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
        let wave = surface.wave(receiver, Horn::ISOTROPIC, Field::Near, self.amplitudes);
        let cascade = at_unit_power(&product(&wave, &self.illumination));
        let channel = at_unit_power(channel);
        let view = FactorView::quotient(&channel, &cascade, uncertainty);
        PlaceEquations { receiver, channel, view, agreement: None }
    }

    /// Gives `matched` the factors without the places' echoes, and the mirrors behind those.
    fn take_out_echoes(
        &self,
        matched: &mut Matched,
        stated: &[Point],
        is_stopped: &dyn Fn() -> bool,
    ) {
        let surface = self.layout.surface();
        let channels = matched.places.iter().map(|place| (place.receiver, place.channel.clone()));
        let separation = Separation::of(surface, channels.collect(), is_stopped);
        for (number, place) in matched.places.iter_mut().enumerate().skip(1) {
            place.agreement = separation.agreement(number).or(place.agreement);
        }
        let mut hop = at_unit_power(&separation.hop);
        // Lines of sight alone tell the tilt too poorly, so without mirrors it stays in the factors.
        if let Some(room) = RoomFit::of(&self.layout, stated, &separation.places, is_stopped) {
            hop = product(&hop, &wave(surface, room.shift()));
            matched.mirrors = room.mirrors();
            matched.tilt_deg = Some(room.tilt_deg());
        }
        matched.views =
            vec![FactorView::quotient(&hop, &self.illumination, separation.uncertainty())];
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
        for factor in &mut best.view.factors {
            *factor *= turn;
        }
        best
    }

    fn agreement(&self, a: &PlaceEquations, b: &PlaceEquations) -> f64 {
        self.correlation(a, b).norm_sqr().into()
    }

    /// aᴴb / ‖a‖‖b‖, in which an element counts as much as it is lit.
    fn correlation(&self, a: &PlaceEquations, b: &PlaceEquations) -> Complex32 {
        let [a, b] = [a, b].map(|place| product(&place.view.factors, &self.illumination));
        inner(&a, &b) / (power(&a) * power(&b)).sqrt()
    }

    /// Leaves one of two twins in `places`, which agree the better, and says whether the geometry decided.
    fn choose(
        &self,
        places: &mut Vec<PlaceEquations>,
        twin: Vec<PlaceEquations>,
    ) -> Result<bool, CalibrationError> {
        if mean_agreement(places) - mean_agreement(&twin) > MIN_LEAD
            || self.agreement(&places[0], &twin[0]) > SAME
        {
            return Ok(false);
        }
        let pairs = self.neighbours();
        let needed = MIN_LEAD.max(MIN_SIGMAS / (pairs.len() as f64).sqrt());
        let own = smoothness(&places[0], &pairs);
        let other = smoothness(&twin[0], &pairs);
        if (own - other).abs() < needed || own.max(other) < needed {
            return Err(CalibrationError::Twin);
        }
        if other > own {
            *places = twin;
        }
        Ok(true)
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
    let factors = &place.view.factors;
    let cosine = |&[a, b]: &[usize; 2]| (factors[a] * factors[b].conj()).arg().cos();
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
