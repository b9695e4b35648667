//! Schemes that hand their readings to a trained [`Predictor`].

mod joint;
mod probes;
mod separate;
mod shortlist;

use std::sync::Arc;

pub use joint::Joint;
pub use probes::Words;
pub use separate::Separate;
use xlris_codebook::Readings;

use crate::Result;

/// One row of class scores for each user, higher for the likelier.
pub type Scores = Arc<[Vec<f32>]>;

/// Scores classes from the readings of the probes that it was trained for.
pub trait Predictor: Send + Sync {
    /// Scores many users at once.
    fn scores(&self, users: &[Readings]) -> Result<Scores>;
}
