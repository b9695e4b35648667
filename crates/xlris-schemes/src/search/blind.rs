//! The level that a search must beat.

use xlris_link::{Link, Probe, Result, Scheme, TrainingSweeps};

/// Spends no pilot, and always answers with the codeword that served the training users best.
#[derive(Clone, Debug)]
pub struct Blind(u32);

impl Blind {
    /// Picks the codeword.
    pub fn new(training: &TrainingSweeps) -> Self {
        Self(training.codewords()[training.best_column()])
    }
}

impl Scheme for Blind {
    fn align(&self, _: &mut Link) -> Result<Probe> {
        Ok(Probe::near(self.0))
    }
}
