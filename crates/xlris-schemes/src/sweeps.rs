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
    /// Each sweep's power over its best.
    pub fn gains(&self) -> impl Iterator<Item = Vec<f32>> {
        self.power.iter().map(|sweep| {
            let best = sweep.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
            sweep.iter().map(|power| power / best).collect()
        })
    }

    /// The codeword whose gain is highest on average.
    pub fn best_on_average(&self) -> u32 {
        let mut sums = vec![0.0; self.codewords.len()];
        self.gains()
            .for_each(|gains| sums.iter_mut().zip(gains).for_each(|(sum, gain)| *sum += gain));
        self.codewords[xlris_codebook::argmax(sums)]
    }
}
