//! What a scheme makes of its readings.

use xlris_geometry::Point;

/// What a scheme believes of one user and of its answer.
#[derive(Clone, Copy, Debug, PartialEq)]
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
