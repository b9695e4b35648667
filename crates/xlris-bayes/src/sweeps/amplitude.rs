//! A prior from simulated sweeps, which have no noise floor.

use xlris_base::argmax;
use xlris_link::TrainingSweeps;

use super::prior::{Assessment, Drawn, SweepPrior, systematic};

const DRAWS: usize = 128;
/// The share of the readings' energy that no sweep is expected to explain.
const MISMATCH: f64 = 0.01;
/// The amplitude of a reading of noise alone, against the sweep's best.
const NOISE_AMPLITUDE: f64 = 0.03;
/// Just above 1, so that a sweep whose best has been probed still ranks the other columns.
const UNREACHED_GAIN: f32 = 1.001;

/// Takes a new sweep to be one of the training sweeps, at an unknown level and in unknown noise.
///
/// It compares amplitudes. In decibels a simulated null would be far deeper than any reading.
pub(super) struct SimulatedPrior {
    /// Each sweep's amplitudes over its best.
    amplitudes: Vec<Vec<f32>>,
    /// The mean gain that a training user gets from the others' best codewords. The search knows only
    /// those sweeps, so it can promise a new user no more.
    coverage: f32,
}

impl SimulatedPrior {
    /// Learns from noiseless sweeps.
    pub fn new(sweeps: &TrainingSweeps) -> Self {
        let roots = |gains: Vec<f32>| gains.into_iter().map(f32::sqrt).collect();
        let coverage =
            sweeps.gains_from_others().iter().sum::<f32>() / sweeps.powers().len() as f32;
        Self { amplitudes: sweeps.gains().map(roots).collect(), coverage }
    }
}

/// ln p(y) of M amplitudes y = α·a + noise, with α and the noise power integrated out:
/// −½·((M − 1)·ln(1 − (aᵀy)²/(‖a‖²‖y‖²)) + ln ‖a‖²).
fn log_evidence(sweep: &[f32], probed: &[usize], read: &[f64], energy: f64) -> f64 {
    let mut cross = 0.0;
    let mut size = 0.0;
    for (&column, amplitude) in probed.iter().zip(read) {
        let expected = f64::from(sweep[column]).hypot(NOISE_AMPLITUDE);
        cross += expected * amplitude;
        size += expected * expected;
    }
    let unexplained = 1.0 + MISMATCH - cross * cross / (size * energy);
    -0.5 * ((probed.len() - 1) as f64 * unexplained.ln() + size.ln())
}

impl SweepPrior for SimulatedPrior {
    fn assess(&self, probed: &[usize], powers: &[f32], prior_weights: &[f32]) -> Assessment {
        let read: Vec<f64> = powers.iter().map(|&power| f64::from(power).sqrt()).collect();
        let energy = read.iter().map(|y| y * y).sum::<f64>().max(f64::MIN_POSITIVE);
        let mut log_posterior = Vec::with_capacity(self.amplitudes.len());
        for (sweep, weight) in self.amplitudes.iter().zip(prior_weights) {
            log_posterior.push(f64::from(weight.ln()) + log_evidence(sweep, probed, &read, energy));
        }

        let mut acquisition = vec![0.0; self.amplitudes[0].len()];
        let mut expected_gains = vec![0.0; probed.len()];
        for Drawn { component, share } in systematic(&log_posterior, DRAWS) {
            let sweep = &self.amplitudes[component];
            let served = probed.iter().map(|&column| sweep[column].powi(2)).fold(0.0, f32::max);
            for (acquisition, amplitude) in acquisition.iter_mut().zip(sweep) {
                *acquisition += share * (UNREACHED_GAIN - served) * amplitude * amplitude;
            }
            for (gain, &column) in expected_gains.iter_mut().zip(probed) {
                *gain += share * sweep[column] * sweep[column];
            }
        }
        // The readings have the last word where the surface is not quite as modelled.
        let weighed =
            expected_gains.iter().zip(&read).map(|(gain, y)| gain * (y * y / energy) as f32);
        let best = argmax(weighed);
        Assessment { acquisition, best, expected_gain: self.coverage * expected_gains[best] }
    }
}
