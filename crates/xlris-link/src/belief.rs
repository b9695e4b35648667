//! What a scheme makes of its readings.

use xlris_geometry::Point;

/// What a scheme believes of one user and of its answer.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Belief {
    /// Where the user is, if the scheme can tell. Where only an echo is heard, it is that echo's image.
    pub position: Option<Point>,
    /// The share of the best beam's power that it expects of its answer.
    pub efficiency: f64,
    /// Whether its model explains the readings. If not, the answer is a guess.
    pub fits_model: bool,
    /// ln of how much likelier the readings are under its model than as mere noise about a constant.
    /// For the same readings, it compares between sites and between wirings of the beams.
    pub log_evidence: f64,
}

impl Belief {
    /// A belief without a position. Its model explains the readings if `fits_model`.
    pub fn new(efficiency: f64, fits_model: bool, log_evidence: f64) -> Self {
        Self { position: None, efficiency, fits_model, log_evidence }
    }

    /// The same, with where the user is.
    pub fn at(self, position: Option<Point>) -> Self {
        Self { position, ..self }
    }
}
