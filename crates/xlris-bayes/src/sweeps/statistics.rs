//! The mean and the covariance of recorded sweeps, in decibels.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use xlris_geometry::GridShape;
use xlris_link::TrainingSweeps;

/// A sweep's nulls are cut off this far below its peak.
const DEPTH_DB: f32 = 60.0;
/// The covariances that are kept between users, in values.
const KEPT_COVARIANCES: usize = 1 << 23;
/// Below 1, so that no two codewords are taken for one.
const HIGHEST_CORRELATION: f32 = 0.99;

/// The mean variance of all columns counts as this many sweeps in each column's own.
const POOLED_SWEEPS: f32 = 2.0;

pub(super) struct SweepStatistics {
    pub mean: Vec<f32>,
    /// Each sweep less its own level and the mean.
    pub deviations: Vec<Vec<f32>>,
    /// Each column's standard deviation.
    pub spread: Vec<f32>,
    /// The same as a new sweep may have it, given how few have been seen.
    pub predictive_spread: Vec<f32>,
    pub shape: GridShape,
    /// The correlation of neighbouring codewords along x and along y.
    smoothness: [f32; 2],
    kept: Mutex<HashMap<usize, Arc<Covariances>>>,
}

/// One codeword's covariance with each other.
pub(super) struct Covariances {
    /// As the training sweeps show it.
    pub shared: Vec<f32>,
    /// If it fell off with the distance between their indices.
    pub local: Vec<f32>,
}

impl SweepStatistics {
    pub fn new(sweeps: &TrainingSweeps, shape: GridShape) -> Self {
        let count = sweeps.powers().len() as f32;
        let width = sweeps.codewords().len();
        let mut deviations: Vec<Vec<f32>> = sweeps.powers().iter().map(|s| levelled(s)).collect();
        let mean = column_means(&deviations, |value| value);
        for sweep in &mut deviations {
            for (value, mean) in sweep.iter_mut().zip(&mean) {
                *value -= mean;
            }
        }
        // One sweep, or equal ones, must still leave room for a user who differs.
        let least_variance = 1.0 / (count * count);
        let variances = column_means(&deviations, |value| value * value);
        let spread = variances.iter().map(|variance| (variance + least_variance).sqrt()).collect();
        let predictive_spread = predictive_spread(&variances, count, least_variance);
        let shape = sweeps.grid(shape);

        let mut statistics = Self {
            mean,
            deviations,
            predictive_spread,
            spread,
            shape,
            smoothness: [0.0; 2],
            kept: Mutex::default(),
        };
        let with_right_neighbour = (0..width).filter(|column| column % shape.x + 1 < shape.x);
        statistics.smoothness = [
            statistics.correlation(with_right_neighbour, 1),
            statistics.correlation(0..width - shape.x, shape.x),
        ];
        statistics
    }

    /// The mean correlation of each of `columns` with the one `step` further on.
    fn correlation(&self, columns: impl Iterator<Item = usize>, step: usize) -> f32 {
        let mut sum = 0.0;
        let mut pairs = 0;
        for column in columns {
            let products = self.deviations.iter().map(|sweep| sweep[column] * sweep[column + step]);
            sum += products.sum::<f32>() / (self.spread[column] * self.spread[column + step]);
            pairs += 1;
        }
        (sum / (self.deviations.len() as f32 * pairs.max(1) as f32)).clamp(0.0, HIGHEST_CORRELATION)
    }

    pub fn covariances(&self, column: usize) -> Arc<Covariances> {
        let kept = || self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = kept().get(&column) {
            return known.clone();
        }
        let mut shared = vec![0.0; self.mean.len()];
        for sweep in &self.deviations {
            let own = sweep[column] / self.deviations.len() as f32;
            for (sum, value) in shared.iter_mut().zip(sweep) {
                *sum += own * value;
            }
        }
        let (x, y) = self.shape.cell(column as u32);
        let mut local = Vec::with_capacity(self.mean.len());
        for (other, spread) in (0..).zip(&self.predictive_spread) {
            let (other_x, other_y) = self.shape.cell(other);
            let correlation = self.smoothness[0].powi(x.abs_diff(other_x) as i32)
                * self.smoothness[1].powi(y.abs_diff(other_y) as i32);
            local.push(spread * self.predictive_spread[column] * correlation);
        }
        let made = Arc::new(Covariances { shared, local });
        if kept().len() * 2 * self.mean.len() < KEPT_COVARIANCES {
            kept().insert(column, made.clone());
        }
        made
    }
}

/// √((n + 1)/(n − 1) · (n·sᶜ² + k·s̄²)/(n + k)): each column's variance from n sweeps, drawn towards
/// the mean of all, and widened as Student's prediction is. A codeword on which no training sweep
/// happens to peak would otherwise seem to be quiet for everyone.
fn predictive_spread(variances: &[f32], count: f32, least_variance: f32) -> Vec<f32> {
    let pooled = variances.iter().sum::<f32>() / variances.len() as f32;
    let widening = (count + 1.0) / (count - 1.0).max(1.0);
    let drawn = |own: f32| (count * own + POOLED_SWEEPS * pooled) / (count + POOLED_SWEEPS);
    variances.iter().map(|&own| (widening * drawn(own) + least_variance).sqrt()).collect()
}

/// Each power in dB below the strongest.
pub(super) fn decibels(powers: &[f32]) -> Vec<f32> {
    let peak = powers.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    powers.iter().map(|power| (10.0 * (power / peak).log10()).max(-DEPTH_DB)).collect()
}

/// A sweep in dB about its own mean.
pub(super) fn levelled(powers: &[f32]) -> Vec<f32> {
    let sweep = decibels(powers);
    let level = sweep.iter().sum::<f32>() / sweep.len() as f32;
    sweep.iter().map(|value| value - level).collect()
}

fn column_means(rows: &[Vec<f32>], of: fn(f32) -> f32) -> Vec<f32> {
    let mean =
        |column: usize| rows.iter().map(|row| of(row[column])).sum::<f32>() / rows.len() as f32;
    (0..rows[0].len()).map(mean).collect()
}
