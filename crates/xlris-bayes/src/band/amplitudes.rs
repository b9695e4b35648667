//! A power meter's first path, which beats with nothing and so has neither phase nor delay.

use num_complex::Complex32;
use xlris_base::power;

use super::peaks::Peaks;
use super::tones::{Stencil, Tones};
use crate::pack::{ComplexLanes, LANES};
use crate::table::CellResponses;

/// Mere noise has a mean power of up to this many times its amplitude's variance.
const NOISE_POWER: f32 = 5.0;
/// Echoes at other delays add at most this share of the weakest pilot's power.
const ECHO_SHARE: f32 = 0.05;

/// The readings, as their rms over runs of neighbouring tones.
pub(super) struct ToneAmplitudes {
    stencils: Vec<Stencil>,
    /// For each pilot and run: that rms t, and its weight.
    runs: Vec<[f32; 2]>,
    most_offset: f32,
}

impl ToneAmplitudes {
    /// From the `readings` of pilots with these `weights`, whose variance is `floor`.
    pub fn new(tones: &Tones, readings: &[Complex32], weights: &[f32], floor: f32) -> Self {
        let count = tones.len().min(2 * tones.nodes.count);
        let edge = |run: usize| run * tones.len() / count;
        let middle =
            |run: usize| (tones.all.place(edge(run)) + tones.all.place(edge(run + 1) - 1)) / 2.0;
        let mut runs = Vec::new();
        let mut weakest = f32::MAX;
        for (pilot, weight) in readings.chunks(tones.len()).zip(weights) {
            weakest = weakest.min(power(pilot) / tones.len() as f32);
            for run in 0..count {
                let values = &pilot[edge(run)..edge(run + 1)];
                let length = values.len() as f32;
                runs.push([(power(values) / length).sqrt(), weight * length]);
            }
        }
        Self {
            stencils: (0..count).map(|run| Stencil::new(&tones.nodes, middle(run))).collect(),
            runs,
            most_offset: (NOISE_POWER * floor + ECHO_SHARE * weakest).sqrt(),
        }
    }

    /// Weighted least squares of t = β + |α|·x with x = |u| and β within its limits, for the group whose
    /// responses start at `first`. X is what that explains beyond a constant.
    #[inline(always)]
    pub fn regress(&self, rows: &[CellResponses], first: usize) -> Peaks {
        let mut total = 0.0;
        let mut sum_t = 0.0;
        let mut sum_x = [0.0; LANES];
        let mut sum_xx = [1e-12; LANES];
        let mut sum_xt = [0.0; LANES];
        for (row, runs) in rows.iter().zip(self.runs.chunks(self.stencils.len())) {
            for (stencil, &[t, weight]) in self.stencils.iter().zip(runs) {
                let mut response = ComplexLanes::default();
                for (at_node, &share) in row[first + stencil.first..].iter().zip(&stencil.weights) {
                    response = response.plus(share.into(), at_node);
                }
                total += weight;
                sum_t += weight * t;
                for lane in 0..LANES {
                    let x = response.get(lane).norm_sqr().sqrt();
                    sum_x[lane] += weight * x;
                    sum_xx[lane] += weight * x * x;
                    sum_xt[lane] += weight * x * t;
                }
            }
        }
        let mean = sum_t / total;
        let mut peaks = Peaks { energy: sum_xx, ..Peaks::default() };
        for lane in 0..LANES {
            // Rounding must leave the spread above 0.
            let spread = sum_xx[lane] * 1.001 - sum_x[lane] * sum_x[lane] / total;
            let free = ((sum_xt[lane] - sum_x[lane] * mean) / spread).max(0.0);
            let offset = (mean - free * sum_x[lane] / total).max(0.0).min(self.most_offset);
            let amplitude = ((sum_xt[lane] - offset * sum_x[lane]) / sum_xx[lane]).max(0.0);
            peaks.amplitude[lane] = amplitude;
            peaks.explained[lane] = amplitude * amplitude * sum_xx[lane]
                + offset * (2.0 * sum_t - offset * total)
                - total * mean * mean;
        }
        peaks
    }
}
