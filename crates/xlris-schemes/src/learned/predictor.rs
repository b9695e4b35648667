//! What a learned scheme asks of its network.

use std::sync::Arc;

use xlris_link::{Readings, Result};

/// One row of class scores for each user, higher for the likelier.
pub type Scores = Arc<[Vec<f32>]>;

/// Scores classes from the readings of the probes that it was trained for.
pub trait Predictor: Send + Sync {
    /// Scores many users at once.
    fn scores(&self, users: &[Readings]) -> Result<Scores>;
}
