//! A prior from recorded sweeps, in decibels.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use xlris_codebook::argmax;
use xlris_geometry::GridShape;

use super::{Assessment, SweepPrior, systematic};
use crate::Sweeps;

const DRAWS: usize = 16;
/// The variance of a sweep's overall level in dB², so large that the readings' unit does not matter.
const LEVEL_VARIANCE: f64 = 100.0;
/// A sweep's nulls are cut off this far below its peak.
const DEPTH_DB: f32 = 60.0;
/// The covariances that are kept between users, in values.
const KEPT_COVARIANCES: usize = 1 << 23;

/// How far a new sweep may lie from the training sweep that it resembles.
#[derive(Clone, Copy, Debug)]
struct Likeness {
    /// In the directions in which the training sweeps differ, as a share of their covariance. At 1 a
    /// new sweep resembles none in particular.
    shared: f64,
    /// In bumps a few codewords wide, as a share of their variance.
    local: f64,
    /// In each reading by itself, in dB².
    noise: f64,
}

const fn likeness(shared: f64, local: f64, noise: f64) -> Likeness {
    Likeness { shared, local, noise }
}

/// From dense training sweeps to sparse ones, and from a steady meter to one with 1 dB of error.
const MIXTURE: [Likeness; 5] = [
    likeness(0.01, 0.01, 0.002),
    likeness(0.1, 0.1, 0.01),
    likeness(0.5, 0.5, 0.01),
    likeness(0.05, 0.05, 1.0),
    likeness(0.5, 0.3, 1.0),
];
const GAUSSIAN: [Likeness; 1] = [likeness(1.0, 0.0, 0.1)];

/// A Gaussian around each training sweep, or one around their mean, conditioned on the readings.
pub struct RecordedPrior {
    likenesses: &'static [Likeness],
    mean: Vec<f32>,
    /// Each sweep less its own level and the mean.
    deviations: Vec<Vec<f32>>,
    spread: Vec<f32>,
    shape: GridShape,
    /// The correlation of neighbouring codewords along x and along y.
    smoothness: [f32; 2],
    covariances: Mutex<HashMap<usize, Arc<Column>>>,
}

/// One codeword's covariance with each other.
struct Column {
    shared: Vec<f32>,
    local: Vec<f32>,
}

impl RecordedPrior {
    /// `bayes`: it weighs several widths by the readings, and probes by expected improvement.
    pub fn mixture(sweeps: &Sweeps, shape: GridShape) -> Self {
        Self::new(sweeps, shape, &MIXTURE)
    }

    /// `gaussian`: the sweeps' mean and covariance alone. It probes the highest mean plus two deviations.
    pub fn gaussian(sweeps: &Sweeps, shape: GridShape) -> Self {
        Self::new(sweeps, shape, &GAUSSIAN)
    }

    fn new(sweeps: &Sweeps, shape: GridShape, likenesses: &'static [Likeness]) -> Self {
        let (count, width) = (sweeps.power.len() as f32, sweeps.codewords.len());
        let mut deviations: Vec<Vec<f32>> =
            sweeps.power.iter().map(|sweep| decibels(sweep)).collect();
        for sweep in &mut deviations {
            let level = sweep.iter().sum::<f32>() / width as f32;
            sweep.iter_mut().for_each(|value| *value -= level);
        }
        let column_mean = |rows: &[Vec<f32>], of: fn(f32) -> f32| {
            (0..width)
                .map(|column| rows.iter().map(|row| of(row[column])).sum::<f32>() / count)
                .collect::<Vec<_>>()
        };
        let mean = column_mean(&deviations, |value| value);
        deviations
            .iter_mut()
            .for_each(|sweep| sweep.iter_mut().zip(&mean).for_each(|(value, mean)| *value -= mean));
        // One sweep, or equal ones, must still leave room for a user who differs.
        let spread: Vec<f32> = column_mean(&deviations, |value| value * value)
            .iter()
            .map(|variance| (variance + 1.0 / (count * count)).sqrt())
            .collect();
        let shape = if shape.points() == width { shape } else { GridShape { x: width, y: 1 } };
        let correlation = |step: usize, has_neighbour: &dyn Fn(usize) -> bool| {
            let pairs: Vec<usize> = (0..width).filter(|&column| has_neighbour(column)).collect();
            let of = |&column: &usize| {
                deviations.iter().map(|sweep| sweep[column] * sweep[column + step]).sum::<f32>()
                    / (spread[column] * spread[column + step])
            };
            (pairs.iter().map(of).sum::<f32>() / (count * pairs.len().max(1) as f32))
                .clamp(0.0, 0.99)
        };
        let smoothness = [
            correlation(1, &|column| column % shape.x + 1 < shape.x),
            correlation(shape.x, &|column| column + shape.x < width),
        ];
        Self {
            likenesses,
            mean,
            deviations,
            spread,
            shape,
            smoothness,
            covariances: Mutex::default(),
        }
    }

    fn column(&self, column: usize) -> Arc<Column> {
        let kept = || self.covariances.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = kept().get(&column) {
            return known.clone();
        }
        let mut shared = vec![0.0; self.mean.len()];
        for sweep in &self.deviations {
            let own = sweep[column] / self.deviations.len() as f32;
            shared.iter_mut().zip(sweep).for_each(|(sum, value)| *sum += own * value);
        }
        let (x, y) = self.shape.cell(column as u32);
        let local = |(other, spread): (u32, &f32)| {
            let (other_x, other_y) = self.shape.cell(other);
            let nearness = self.smoothness[0].powi(x.abs_diff(other_x) as i32)
                * self.smoothness[1].powi(y.abs_diff(other_y) as i32);
            spread * self.spread[column] * nearness
        };
        let made = Arc::new(Column { shared, local: (0..).zip(&self.spread).map(local).collect() });
        if kept().len() * 2 * self.mean.len() < KEPT_COVARIANCES {
            kept().insert(column, made.clone());
        }
        made
    }
}

fn decibels(power: &[f32]) -> Vec<f32> {
    let peak = power.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    power.iter().map(|power| (10.0 * (power / peak).log10()).max(-DEPTH_DB)).collect()
}

/// One likeness, conditioned on the probed columns.
struct Conditioned<'a> {
    prior: &'a RecordedPrior,
    likeness: Likeness,
    probed: &'a [usize],
    columns: &'a [Arc<Column>],
    /// The rows of the readings' covariance's Cholesky factor L.
    factor: Vec<Vec<f64>>,
}

impl<'a> Conditioned<'a> {
    fn new(
        prior: &'a RecordedPrior,
        likeness: Likeness,
        probed: &'a [usize],
        columns: &'a [Arc<Column>],
    ) -> Self {
        let mut conditioned = Self { prior, likeness, probed, columns, factor: Vec::new() };
        for (position, &column) in probed.iter().enumerate() {
            let mut row = conditioned
                .whitened((0..position).map(|earlier| conditioned.covariance(earlier, column)));
            let left = conditioned.covariance(position, column)
                - row.iter().map(|value| value * value).sum::<f64>();
            row.push((left + likeness.noise).max(likeness.noise).sqrt());
            conditioned.factor.push(row);
        }
        conditioned
    }

    fn covariance(&self, position: usize, column: usize) -> f64 {
        let Column { shared, local } = &*self.columns[position];
        LEVEL_VARIANCE
            + self.likeness.shared * f64::from(shared[column])
            + self.likeness.local * f64::from(local[column])
    }

    /// L⁻¹·values.
    fn whitened(&self, values: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut solved: Vec<f64> = Vec::with_capacity(self.factor.len() + 1);
        for (row, value) in self.factor.iter().zip(values) {
            solved.push(
                (value - row.iter().zip(&solved).map(|(a, b)| a * b).sum::<f64>())
                    / row[row.len() - 1],
            );
        }
        solved
    }

    /// The centre of the Gaussian around `sweep`, drawn towards the mean so that the total spread stays true.
    fn centre(&self, sweep: usize, column: usize) -> f64 {
        f64::from(self.prior.mean[column])
            + (1.0 - self.likeness.shared).sqrt() * f64::from(self.prior.deviations[sweep][column])
    }

    fn residual(&self, sweep: usize, read: &[f32]) -> Vec<f64> {
        self.whitened(
            self.probed
                .iter()
                .zip(read)
                .map(|(&column, &value)| f64::from(value) - self.centre(sweep, column)),
        )
    }

    fn log_evidence(&self, sweep: usize, read: &[f32]) -> f64 {
        -0.5 * self.residual(sweep, read).iter().map(|value| value * value).sum::<f64>()
    }

    fn log_determinant(&self) -> f64 {
        self.factor.iter().map(|row| row[row.len() - 1].ln()).sum()
    }

    /// For each column, L⁻¹ times its covariance with the readings, and the deviation that they leave it.
    fn reach(&self) -> Vec<(Vec<f64>, f64)> {
        let of = |(column, spread): (usize, &f32)| {
            let whitened = self
                .whitened((0..self.probed.len()).map(|position| self.covariance(position, column)));
            let variance = LEVEL_VARIANCE
                + (self.likeness.shared + self.likeness.local) * f64::from(spread * spread);
            let left = variance - whitened.iter().map(|value| value * value).sum::<f64>();
            (whitened, left.max(1e-6).sqrt())
        };
        self.prior.spread.iter().enumerate().map(of).collect()
    }
}

impl SweepPrior for RecordedPrior {
    fn assess(&self, probed: &[usize], power: &[f32], favour: &[f32]) -> Assessment {
        let (read, columns) =
            (decibels(power), probed.iter().map(|&column| self.column(column)).collect::<Vec<_>>());
        let is_mixture = self.likenesses.len() > 1;
        let sweeps = if is_mixture { self.deviations.len() } else { 1 };
        let models: Vec<Conditioned> = self
            .likenesses
            .iter()
            .map(|&likeness| Conditioned::new(self, likeness, probed, &columns))
            .collect();
        let mut logs = Vec::new();
        for model in &models {
            let shared = model.log_determinant();
            logs.extend((0..sweeps).map(|sweep| {
                model.log_evidence(sweep, &read) - shared + f64::from(favour[sweep].ln())
            }));
        }

        let (mut worth, mut expected, mut shortfall_db) =
            (vec![0.0; self.mean.len()], vec![0.0; probed.len()], 0.0);
        for draws in systematic(&logs, DRAWS).chunk_by(|a, b| a.0 / sweeps == b.0 / sweeps) {
            let model = &models[draws[0].0 / sweeps];
            let reach = model.reach();
            for &(number, share) in draws {
                let residual = model.residual(number % sweeps, &read);
                let mean = |(column, (whitened, _)): (usize, &(Vec<f64>, f64))| {
                    model.centre(number % sweeps, column)
                        + whitened.iter().zip(&residual).map(|(a, b)| a * b).sum::<f64>()
                };
                let means: Vec<f64> = reach.iter().enumerate().map(mean).collect();
                let (held, mut most) = (
                    probed.iter().map(|&column| means[column]).fold(f64::NEG_INFINITY, f64::max),
                    0.0f32,
                );
                for ((worth, mean), (_, deviation)) in worth.iter_mut().zip(&means).zip(&reach) {
                    let improvement =
                        (deviation * expected_excess((mean - held) / deviation)) as f32;
                    *worth += if is_mixture {
                        share * improvement
                    } else {
                        (mean + 2.0 * deviation) as f32
                    };
                    most = most.max(improvement);
                }
                shortfall_db += share * most;
                expected
                    .iter_mut()
                    .zip(probed)
                    .for_each(|(sum, &column)| *sum += share * means[column] as f32);
            }
        }
        Assessment {
            worth,
            best: argmax(if is_mixture { expected } else { read }),
            expected_gain: 10f32.powf(-shortfall_db / 10.0),
        }
    }
}

/// E max(0, z + N(0, 1)), with Abramowitz and Stegun's 26.2.16 for the normal tail.
fn expected_excess(z: f64) -> f64 {
    let (density, t) =
        ((-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt(), 1.0 / (1.0 + 0.332_67 * z.abs()));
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
