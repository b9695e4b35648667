//! Whole sweeps of other users, for schemes that learn from them without a network.

use std::collections::BTreeMap;

use xlris_base::{Invalid, argmax};
use xlris_geometry::GridShape;

/// Noiseless or recorded sweeps of training users: at least one, and all of one length.
#[derive(Clone, Debug, PartialEq)]
pub struct TrainingSweeps {
    codewords: Vec<u32>,
    powers: Vec<Vec<f32>>,
}

impl TrainingSweeps {
    /// `powers` has a row of linear powers for each sweep, with a column for each of `codewords`.
    pub fn new(codewords: Vec<u32>, powers: Vec<Vec<f32>>) -> Result<Self, Invalid> {
        let is_ragged = powers.iter().any(|sweep| sweep.len() != codewords.len());
        if codewords.is_empty() || powers.is_empty() || is_ragged {
            let problem = "needs one or more sweeps, each with a power for every codeword";
            return Err(Invalid::new("prior", problem));
        }
        Ok(Self { codewords, powers })
    }

    /// The near codeword behind each column.
    pub fn codewords(&self) -> &[u32] {
        &self.codewords
    }

    /// The columns as a site's index grid, or as one row where they do not fill that.
    pub fn grid(&self, shape: GridShape) -> GridShape {
        let columns = self.codewords.len();
        if shape.points() == columns { shape } else { GridShape { x: columns, y: 1 } }
    }

    /// Each sweep's linear powers.
    pub fn powers(&self) -> &[Vec<f32>] {
        &self.powers
    }

    /// Each sweep's power over its best.
    pub fn gains(&self) -> impl Iterator<Item = Vec<f32>> {
        self.powers.iter().map(|sweep| {
            let best = sweep.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
            sweep.iter().map(|power| power / best).collect()
        })
    }

    /// For each sweep, the highest gain that the best codeword of another sweep gives it.
    pub fn gains_from_others(&self) -> Vec<f32> {
        let peaks: Vec<usize> =
            self.powers.iter().map(|sweep| argmax(sweep.iter().copied())).collect();
        let mut peaking: BTreeMap<usize, usize> = BTreeMap::new();
        for &peak in &peaks {
            *peaking.entry(peak).or_default() += 1;
        }
        let mut served = Vec::with_capacity(peaks.len());
        for (gains, own) in self.gains().zip(peaks) {
            let others = peaking.iter().filter(|&(&peak, &sweeps)| peak != own || sweeps > 1);
            served.push(others.map(|(&peak, _)| gains[peak]).fold(0.0, f32::max));
        }
        served
    }

    /// The column whose gain is highest on average.
    pub fn best_column(&self) -> usize {
        let mut sums = vec![0.0; self.codewords.len()];
        for gains in self.gains() {
            for (sum, gain) in sums.iter_mut().zip(gains) {
                *sum += gain;
            }
        }
        argmax(sums)
    }
}
