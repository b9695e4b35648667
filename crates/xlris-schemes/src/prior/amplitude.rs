//! A prior from simulated sweeps, which have no noise floor.

use super::{Assessment, SweepPrior, systematic};
use crate::Sweeps;

const DRAWS: usize = 128;
/// The share of the readings' energy that no sweep is expected to explain.
const MISMATCH: f64 = 0.01;

/// Takes a new sweep to be one of the training sweeps, at an unknown level and in unknown noise.
///
/// It compares amplitudes. In decibels a simulated null would be far deeper than any reading.
pub struct SimulatedPrior {
    /// Each sweep's amplitudes over its best.
    amplitudes: Vec<Vec<f32>>,
}

impl SimulatedPrior {
    /// Learns from noiseless sweeps.
    pub fn new(sweeps: &Sweeps) -> Self {
        Self {
            amplitudes: sweeps
                .gains()
                .map(|gains| gains.iter().map(|gain| gain.sqrt()).collect())
                .collect(),
        }
    }
}

impl SweepPrior for SimulatedPrior {
    fn assess(&self, probed: &[usize], power: &[f32], favour: &[f32]) -> Assessment {
        let read: Vec<f64> = power.iter().map(|&power| f64::from(power).sqrt()).collect();
        let energy =
            read.iter().map(|amplitude| amplitude * amplitude).sum::<f64>().max(f64::MIN_POSITIVE);
        let evidence = |(sweep, favour): (&Vec<f32>, &f32)| {
            // A reading of noise alone has an amplitude too.
            let expected = || probed.iter().map(|&column| f64::from(sweep[column]).hypot(0.03));
            let (cross, size) = (
                expected().zip(&read).map(|(a, b)| a * b).sum::<f64>(),
                expected().map(|a| a * a).sum::<f64>(),
            );
            f64::from(favour.ln())
                - 0.5
                    * ((probed.len() - 1) as f64
                        * (1.0 + MISMATCH - cross * cross / (size * energy)).ln()
                        + size.ln())
        };
        let logs: Vec<f64> = self.amplitudes.iter().zip(favour).map(evidence).collect();
        let (mut worth, mut expected) =
            (vec![0.0; self.amplitudes[0].len()], vec![0.0; probed.len()]);
        for (sweep, share) in systematic(&logs, DRAWS)
            .into_iter()
            .map(|(sweep, share)| (&self.amplitudes[sweep], share))
        {
            let served =
                probed.iter().map(|&column| sweep[column] * sweep[column]).fold(0.0, f32::max);
            worth.iter_mut().zip(sweep).for_each(|(worth, amplitude)| {
                *worth += share * (1.001 - served) * amplitude * amplitude
            });
            expected
                .iter_mut()
                .zip(probed)
                .for_each(|(sum, &column)| *sum += share * sweep[column] * sweep[column]);
        }
        // The readings have the last word where the surface is not quite as modelled.
        let best = xlris_codebook::argmax(
            expected
                .iter()
                .zip(&read)
                .map(|(gain, amplitude)| gain * (amplitude * amplitude / energy) as f32),
        );
        Assessment { worth, best, expected_gain: expected[best] }
    }
}
