//! Whole sweeps of other users, for schemes that learn from them without a network.

/// Noiseless or recorded sweeps of training users.
#[derive(Clone, Debug, PartialEq)]
pub struct Sweeps {
    /// The near codeword behind each column.
    pub codewords: Vec<u32>,
    /// Linear power: one row of `codewords.len()` for each sweep. There is at least one.
    pub power: Vec<Vec<f32>>,
}

impl Sweeps {
    /// The codeword whose power over each sweep's best is highest on average.
    pub fn best_on_average(&self) -> u32 {
        let mut gains = vec![0.0; self.codewords.len()];
        for sweep in &self.power {
            let best = sweep.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
            gains.iter_mut().zip(sweep).for_each(|(gain, power)| *gain += power / best);
        }
        self.codewords[xlris_codebook::argmax(gains)]
    }
}
