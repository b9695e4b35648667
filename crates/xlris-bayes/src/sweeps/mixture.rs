//! A prior from recorded sweeps, in decibels.

use xlris_base::argmax;
use xlris_geometry::GridShape;
use xlris_link::TrainingSweeps;

use super::conditioned::{Conditioned, Kernel};
use super::prior::{Assessment, Prediction, SweepPrior, log_mean, systematic};
use super::shifted::ShiftedSweeps;
use super::statistics::{SweepStatistics, decibels};

const DRAWS: usize = 16;
/// Shifted sweeps cost no regression, and each stands for another place of the peak.
const SHIFTED_DRAWS: usize = 32;
/// Below this probability, shifted sweeps change neither a probe nor the expected gain.
const NEGLIGIBLE: f32 = 1e-4;

/// From dense training sweeps to sparse ones, and from a steady meter to one with 1 dB of error.
const MIXTURE: [Kernel; 5] = [
    Kernel { shared: 0.01, local: 0.01, noise: 0.002 },
    Kernel { shared: 0.1, local: 0.1, noise: 0.01 },
    Kernel { shared: 0.5, local: 0.5, noise: 0.01 },
    Kernel { shared: 0.05, local: 0.05, noise: 1.0 },
    Kernel { shared: 0.5, local: 0.3, noise: 1.0 },
];
const GAUSSIAN: Kernel = Kernel { shared: 1.0, local: 0.0, noise: 0.1 };

/// A Gaussian around each training sweep, or one around their mean, conditioned on the readings.
pub(super) struct RecordedPrior {
    statistics: SweepStatistics,
    /// `gaussian` has none.
    shifted: Option<ShiftedSweeps>,
}

impl RecordedPrior {
    /// `bayes`: it weighs several widths by the readings, and probes by expected improvement.
    pub fn mixture(sweeps: &TrainingSweeps, shape: GridShape) -> Self {
        let statistics = SweepStatistics::new(sweeps, shape);
        Self { shifted: Some(ShiftedSweeps::new(sweeps, statistics.shape)), statistics }
    }

    /// `gaussian`: the sweeps' mean and covariance alone. It probes the highest mean plus two deviations.
    pub fn gaussian(sweeps: &TrainingSweeps, shape: GridShape) -> Self {
        Self { statistics: SweepStatistics::new(sweeps, shape), shifted: None }
    }
}

impl SweepPrior for RecordedPrior {
    fn assess(&self, probed: &[usize], powers: &[f32], prior_weights: &[f32]) -> Assessment {
        let statistics = &self.statistics;
        let read_db = decibels(powers);
        let covariances: Vec<_> =
            probed.iter().map(|&column| statistics.covariances(column)).collect();
        let condition = |kernel: Kernel, sweeps: usize| {
            Conditioned::new(statistics, kernel, probed, &covariances, &read_db, sweeps)
        };
        let Some(shifted) = &self.shifted else {
            return upper_confidence(condition(GAUSSIAN, 1), &read_db, statistics.mean.len());
        };
        let sweeps = statistics.deviations.len();
        let models: Vec<Conditioned> =
            MIXTURE.into_iter().filter_map(|kernel| condition(kernel, sweeps)).collect();

        // Component number = model · sweeps + sweep.
        let mean_weight = prior_weights.iter().sum::<f32>() / sweeps as f32;
        let mut familiar = Vec::new();
        for model in &models {
            for (log_evidence, weight) in model.log_evidences().zip(prior_weights) {
                familiar.push(log_evidence + f64::from((weight / mean_weight).ln()));
            }
        }
        let novel = shifted.log_evidences(probed, &read_db);
        let odds = (1.0 / shifted.novelty - 1.0) * (log_mean(&familiar) - log_mean(&novel)).exp();
        let novelty = (1.0 / (1.0 + odds)) as f32;

        let mut tally = MixtureMeans::new(probed, statistics.mean.len());
        let drawn = systematic(&familiar, DRAWS);
        for draws in drawn.chunk_by(|a, b| a.component / sweeps == b.component / sweeps) {
            let model = &models[draws[0].component / sweeps];
            let regression = model.regression();
            for draw in draws {
                let prediction = model.predict(&regression, draw.component % sweeps);
                tally.add((1.0 - novelty) * draw.share, &prediction);
            }
        }
        if novelty > NEGLIGIBLE {
            for draw in systematic(&novel, SHIFTED_DRAWS) {
                tally.add(novelty * draw.share, &shifted.predict(draw.component, probed, &read_db));
            }
        }
        Assessment {
            acquisition: tally.improvements_db,
            best: argmax(tally.probed_db),
            expected_gain: tally.gain,
        }
    }
}

/// `gaussian` probes the highest mean plus two deviations, and answers with its strongest reading.
fn upper_confidence(model: Option<Conditioned>, read_db: &[f32], columns: usize) -> Assessment {
    let mut acquisition = vec![0.0; columns];
    if let Some(model) = model {
        let Prediction { means, deviations } = model.predict(&model.regression(), 0);
        for column in 0..columns {
            acquisition[column] = (means[column] + 2.0 * deviations[column]) as f32;
        }
    }
    Assessment { acquisition, best: argmax(read_db.iter().copied()), expected_gain: 0.0 }
}

/// Means over the components of a posterior.
struct MixtureMeans<'a> {
    probed: &'a [usize],
    /// How far each column is expected to exceed the best probed one.
    improvements_db: Vec<f32>,
    /// The power of each probed column.
    probed_db: Vec<f32>,
    /// The best probed column's share of the best.
    gain: f32,
}

impl<'a> MixtureMeans<'a> {
    fn new(probed: &'a [usize], columns: usize) -> Self {
        let probed_db = vec![0.0; probed.len()];
        Self { probed, improvements_db: vec![0.0; columns], probed_db, gain: 0.0 }
    }

    /// The shortfall from the best is at least the largest improvement, and at most their sum, which
    /// independent columns approach. The geometric mean of the two stands for it.
    fn add(&mut self, share: f32, Prediction { means, deviations }: &Prediction) {
        let held = self.probed.iter().map(|&column| means[column]).fold(f64::MIN, f64::max);
        let mut largest = 0.0f32;
        let mut sum = 0.0;
        for (column, (mean, deviation)) in means.iter().zip(deviations).enumerate() {
            let improvement = (deviation * expected_excess((mean - held) / deviation)) as f32;
            self.improvements_db[column] += share * improvement;
            largest = largest.max(improvement);
            sum += improvement;
        }
        self.gain += share * 10f32.powf(-(largest * sum).sqrt() / 10.0);
        for (power, &column) in self.probed_db.iter_mut().zip(self.probed) {
            *power += share * means[column] as f32;
        }
    }
}

/// E max(0, z + N(0, 1)), with Abramowitz and Stegun's 26.2.16 for the normal tail.
fn expected_excess(z: f64) -> f64 {
    let density = (-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt();
    let t = 1.0 / (1.0 + 0.332_67 * z.abs());
    let tail = t * (0.436_183_6 + t * (-0.120_167_6 + t * 0.937_298));
    // Far out, the series is too rough for this small a difference, and its asymptote takes over.
    let below = if z.abs() < 3.0 { 1.0 - z.abs() * tail } else { 1.0 / (z * z + 2.6) };
    z.max(0.0) + density * below
}

#[cfg(test)]
mod tests {
    #[test]
    fn expected_excess_is_the_normal_loss_function() {
        for (z, exact) in [
            (0.0, 0.398_94),
            (1.0, 1.083_32),
            (-1.0, 0.083_315),
            (-2.0, 0.008_491),
            (-4.0, 7.145e-6),
        ] {
            assert!((super::expected_excess(z) / exact - 1.0).abs() < 0.02, "{z}");
        }
    }
}
