//! What a scheme makes of its readings.

use serde::{Deserialize, Serialize};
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
    /// Which of the posteriors of `bayes` it comes from, if it comes from one.
    pub posterior: Option<PosteriorKind>,
}

/// What a posterior of `bayes` is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PosteriorKind {
    /// Paths, with no map of the site.
    Paths,
    /// Paths, with the site's map as their prior.
    Map,
    /// Paths, after the readings have contradicted the site's map.
    MapDropped,
    /// The channels of training users.
    Examples,
    /// The sweeps of training users.
    Sweeps,
}

impl Belief {
    /// A belief without a position. Its model explains the readings if `fits_model`.
    pub fn new(efficiency: f64, fits_model: bool, log_evidence: f64) -> Self {
        Self { position: None, efficiency, fits_model, log_evidence, posterior: None }
    }

    /// The same, with where the user is.
    pub fn at(self, position: Option<Point>) -> Self {
        Self { position, ..self }
    }

    /// The same, with the posterior that it comes from.
    pub fn by(self, posterior: PosteriorKind) -> Self {
        Self { posterior: Some(posterior), ..self }
    }
}
