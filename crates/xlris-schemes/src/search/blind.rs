//! The bound that any search must beat.

use xlris_codebook::Probe;

use crate::{Link, Result, Scheme, Sweeps};

/// Spends no pilot, and always answers with the codeword that served the training users best.
#[derive(Clone, Debug)]
pub struct Blind(u32);

impl Blind {
    /// Picks the codeword.
    pub fn new(training: &Sweeps) -> Self {
        Self(training.best_on_average())
    }
}

impl Scheme for Blind {
    fn align(&self, _: &mut Link) -> Result<Probe> {
        Ok(Probe::near(self.0))
    }
}
