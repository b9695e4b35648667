//! The levels that a search must beat.

use xlris_link::{Link, Probe, Result, Scheme, SchemeMemory, TrainingSweeps};

/// Spends no pilot, and always answers with the codeword that served the training users best.
#[derive(Clone, Debug)]
pub struct Blind(u32);

impl Blind {
    /// Picks the codeword.
    pub fn new(training: &TrainingSweeps) -> Self {
        Self(training.codewords()[training.best_column()])
    }

    /// The memory of the training `sweeps` over so many `codewords`, which it needs only to be built.
    pub fn memory(sweeps: usize, codewords: usize) -> SchemeMemory {
        let shared_bytes = size_of::<f32>() as f64 * sweeps as f64 * codewords as f64;
        SchemeMemory { shared_bytes, ..SchemeMemory::default() }
    }
}

impl Scheme for Blind {
    fn align(&self, _: &mut Link) -> Result<Probe> {
        Ok(Probe::near(self.0))
    }
}

/// Spends no pilot, and answers with random phases.
#[derive(Clone, Copy, Debug)]
pub struct RandomPhases;

impl Scheme for RandomPhases {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        Ok(Probe::Beam(link.site().geometric()?.random_beam(link.rng())))
    }
}
