//! From each place's channel to factors that agree: the conjugate twin, and the tape measure.

use num_complex::Complex32;
use xlris_base::{inner, power};
use xlris_geometry::{Amplitudes, Field, Horn, Layout, Point};
use xlris_schemes::{Geometric, Optics};

use super::error::CalibrationError;
use super::factors::{FactorView, mean_and_dead};
use super::fit::PlaceFit;
use super::result::{Calibration, PlaceReport};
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
struct PlaceView {
    /// Where the receiver seems to have been.
    receiver: Point,
    /// h, at a mean power of 1.
    channel: Vec<Complex32>,
    /// g, in the scale and phase of the first place.
    view: FactorView,
    report: PlaceReport,
}

/// The calibration that one or more `fits` agree on.
pub(super) fn combine(
    site: &Geometric,
    fits: &[PlaceFit],
    with_echoes: bool,
    is_stopped: &dyn Fn() -> bool,
) -> Result<Calibration, CalibrationError> {
    let model = PanelModel::new(site);
    let mut candidates = Vec::new();
    for channel in twins(&fits[0]) {
        let mut places = vec![model.place(fits[0].report.receiver, &channel, fits[0].report)];
        for fit in &fits[1..] {
            places.push(model.later_place(&places[0], fit));
        }
        candidates.push(places);
    }
    candidates.sort_by(|a, b| mean_agreement(b).total_cmp(&mean_agreement(a)));
    let mut places = candidates.remove(0);
    let choice = candidates.pop().map_or(Ok(false), |twin| model.choose(&mut places, twin));
    let mut views: Vec<FactorView> = places.iter().map(|place| place.view.clone()).collect();
    let mut reports: Vec<PlaceReport> = places.iter().map(|place| place.report).collect();

    let mut mirrors = Vec::new();
    let mut tilt_deg = None;
    if with_echoes && places.len() >= MIN_PLACES {
        let channels = places.into_iter().map(|place| (place.receiver, place.channel)).collect();
        let separation = Separation::of(&model.layout, channels, is_stopped);
        for (number, report) in reports.iter_mut().enumerate().skip(1) {
            report.agreement = separation.agreement(number).or(report.agreement);
        }
        let stated: Vec<Point> = reports.iter().map(|report| report.receiver).collect();
        let mut hop = at_unit_power(&separation.hop);
        // Lines of sight alone tell the tilt too poorly, so without mirrors it stays in the factors.
        if let Some(room) = RoomFit::of(&model.layout, &stated, &separation.places, is_stopped) {
            hop = product(&hop, &wave(model.layout.surface(), room.shift()));
            mirrors = room.mirrors();
            tilt_deg = Some(room.tilt_deg());
        }
        views = vec![FactorView::quotient(&hop, &model.illumination, separation.uncertainty())];
    }
    if is_stopped() {
        return Err(CalibrationError::Stopped);
    }
    let is_agreed = |report: &PlaceReport| report.agreement.is_none_or(|own| own >= MIN_AGREEMENT);
    if let Some(report) = reports.iter().find(|report| !is_agreed(report)) {
        return Err(CalibrationError::Disagreement(*report));
    }
    let (factors, dead) = mean_and_dead(&views);
    Ok(Calibration {
        factors,
        dead,
        places: reports,
        is_twin_chosen_by_geometry: choice?,
        mirrors,
        tilt_deg,
        rows: model.layout.array().rows(),
    })
}

fn twins(fit: &PlaceFit) -> Vec<Vec<Complex32>> {
    let mut channels = vec![fit.channel.clone()];
    if fit.has_twin {
        channels.push(fit.channel.iter().map(Complex32::conj).collect());
    }
    channels
}

fn mean_agreement(places: &[PlaceView]) -> f64 {
    places.iter().filter_map(|place| place.report.agreement).sum::<f64>()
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
    fn place(&self, receiver: Point, channel: &[Complex32], report: PlaceReport) -> PlaceView {
        let surface = self.layout.surface();
        let wave = surface.wave(receiver, Horn::ISOTROPIC, Field::Near, self.amplitudes);
        let cascade = at_unit_power(&product(&wave, &self.illumination));
        let channel = at_unit_power(channel);
        let view = FactorView::quotient(&channel, &cascade, report.uncertainty);
        PlaceView { receiver, channel, view, report }
    }

    /// The twin, and the position near the stated one, that agree best with the `first` place.
    fn later_place(&self, first: &PlaceView, fit: &PlaceFit) -> PlaceView {
        let placed = twins(fit).into_iter().map(|channel| {
            let at = |receiver| self.place(receiver, &channel, fit.report);
            let agreement = |receiver| self.agreement(first, &at(receiver));
            let mut place = at(best_position(fit.report.receiver, agreement));
            place.report.agreement = Some(self.agreement(first, &place));
            place
        });
        let mut best = placed
            .reduce(|a, b| if b.report.agreement > a.report.agreement { b } else { a })
            .expect("a fit has a channel");
        let turn = Complex32::cis(self.correlation(&best, first).arg());
        for factor in &mut best.view.factors {
            *factor *= turn;
        }
        best
    }

    fn agreement(&self, a: &PlaceView, b: &PlaceView) -> f64 {
        self.correlation(a, b).norm_sqr().into()
    }

    /// aᴴb / ‖a‖‖b‖, in which an element counts as much as it is lit.
    fn correlation(&self, a: &PlaceView, b: &PlaceView) -> Complex32 {
        let [a, b] = [a, b].map(|place| product(&place.view.factors, &self.illumination));
        inner(&a, &b) / (power(&a) * power(&b)).sqrt()
    }

    /// Leaves one of two twins in `places`, which agree the better, and says whether the geometry decided.
    fn choose(
        &self,
        places: &mut Vec<PlaceView>,
        twin: Vec<PlaceView>,
    ) -> Result<bool, CalibrationError> {
        if mean_agreement(places) - mean_agreement(&twin) > MIN_LEAD
            || self.agreement(&places[0], &twin[0]) > SAME
        {
            return Ok(false);
        }
        let rows = self.layout.array().rows();
        let elements = self.illumination.len();
        let in_columns = (0..elements).filter(|n| n % rows > 0).map(|n| [n - 1, n]);
        let pairs: Vec<_> = in_columns.chain((rows..elements).map(|n| [n - rows, n])).collect();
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
}

/// The mean cosine of the step in phase between neighbours. The wrong twin, conj(g·c)/c, has twice
/// the cascade's step on top of the panel's own.
fn smoothness(place: &PlaceView, pairs: &[[usize; 2]]) -> f64 {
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
