//! What a calibration found.

use num_complex::Complex32;
use xlris_geometry::Point;
use xlris_schemes::bayes::map::Mirror;

/// The factors of a panel's elements, and how far to trust them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Calibration {
    /// g, in element order, with a mean |g|² of 1. A dead element has 0.
    pub factors: Vec<Complex32>,
    /// The elements that do not answer, although a typical one would have been heard there.
    pub dead: Vec<usize>,
    /// One for each survey, in their order.
    pub places: Vec<PlaceReport>,
    /// Whether the readings fit a conjugate twin as well, and these factors were taken because
    /// they are the closer to the nominal geometry.
    pub is_twin_chosen_by_geometry: bool,
    /// The flat reflectors that three places or more have heard, in the panel's own axes.
    pub mirrors: Vec<Mirror>,
    /// The angle between the panel's axes and those in which the places were given, if there are mirrors.
    pub tilt_deg: Option<f64>,
    /// The elements in one column.
    pub rows: usize,
}

/// How well one place's readings were fitted.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PlaceReport {
    /// Where the receiver was said to be.
    pub receiver: Point,
    /// 1 − Σ|y − ŷ|² / Σ|y − ȳ|² over the readings that were kept out of the fit. Without a phase,
    /// y is a reading's amplitude.
    pub predicted: f64,
    /// The power of the errors that the readings' noise leaves in the factors, over the factors'.
    /// It is linearised, so it reads low as it grows, and it knows nothing of echoes.
    pub uncertainty: f64,
    /// The squared correlation of its factors with the first place's. The first has none.
    /// From three places on, their echoes are taken out first.
    pub agreement: Option<f64>,
    /// The readings that were left out, as far too strong for a random beam.
    pub glitches: usize,
}

impl Calibration {
    /// The file that `scenario.surface.calibration` names. `gain` is |g|, a ratio of amplitudes.
    pub fn csv(&self) -> String {
        let mut text = "element,column,row,gain,phase_deg\n".to_owned();
        for (element, factor) in self.factors.iter().enumerate() {
            let column = element / self.rows;
            let row = element % self.rows;
            let degrees = factor.arg().to_degrees();
            text += &format!("{element},{column},{row},{:.4},{degrees:.2}\n", factor.norm());
        }
        text
    }
}
