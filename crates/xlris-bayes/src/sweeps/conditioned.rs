//! A Gaussian around each training sweep, conditioned on the columns that have been probed.

use std::sync::Arc;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{
    LltRegularization, cholesky_in_place, cholesky_in_place_scratch,
};
use faer::{Mat, Par};

use super::prior::Prediction;
use super::statistics::{Covariances, SweepStatistics};

/// The variance of a sweep's overall level in dB², so large that the readings' unit does not matter.
pub(super) const LEVEL_VARIANCE: f64 = 100.0;
/// What rounding may leave of a probed column's variance, in dB².
const LEAST_VARIANCE: f64 = 1e-6;

/// How far a new sweep may lie from the training sweep that it resembles.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kernel {
    /// In the directions in which the training sweeps differ, as a share of their covariance. At 1 a
    /// new sweep resembles none in particular.
    pub shared: f64,
    /// In bumps a few codewords wide, as a share of their variance.
    pub local: f64,
    /// In each reading by itself, in dB².
    pub noise: f64,
}

impl Kernel {
    fn covariance(self, with: &Covariances, column: usize) -> f64 {
        LEVEL_VARIANCE
            + self.shared * f64::from(with.shared[column])
            + self.local * f64::from(with.local[column])
    }
}

/// One kernel, given M readings y in dB whose covariance is K = L·Lᵀ.
pub(super) struct Conditioned<'a> {
    statistics: &'a SweepStatistics,
    kernel: Kernel,
    /// Those of each probed column.
    covariances: &'a [Arc<Covariances>],
    /// L, in the lower triangle.
    factor: Mat<f64>,
    /// L⁻¹·(y − centre): M × training sweeps.
    residuals: Mat<f64>,
}

/// What the readings say of the other columns, whichever training sweep is taken.
pub(super) struct ColumnRegression {
    /// L⁻¹ times the readings' covariance with each column: M × columns.
    weights: Mat<f64>,
    /// The standard deviation that the readings leave each column, in dB.
    deviations: Vec<f64>,
}

impl<'a> Conditioned<'a> {
    /// Conditions the Gaussians around the first `sweeps` training sweeps. It fails only on NaN.
    pub fn new(
        statistics: &'a SweepStatistics,
        kernel: Kernel,
        probed: &[usize],
        covariances: &'a [Arc<Covariances>],
        read_db: &[f32],
        sweeps: usize,
    ) -> Option<Self> {
        let count = probed.len();
        let mut factor = Mat::from_fn(count, count, |row, column| {
            let noise = if row == column { kernel.noise } else { 0.0 };
            kernel.covariance(&covariances[column], probed[row]) + noise
        });
        // No pivot is below the noise, but for the rounding of the covariances.
        let floor = LltRegularization {
            dynamic_regularization_delta: kernel.noise,
            dynamic_regularization_epsilon: kernel.noise,
        };
        let scratch = cholesky_in_place_scratch::<f64>(count, Par::Seq, Default::default());
        let mut scratch = MemBuffer::new(scratch);
        let stack = MemStack::new(&mut scratch);
        cholesky_in_place(factor.as_mut(), floor, Par::Seq, stack, Default::default()).ok()?;

        let mut residuals = Mat::from_fn(count, sweeps, |position, sweep| {
            f64::from(read_db[position]) - centre(statistics, kernel, sweep, probed[position])
        });
        factor.solve_lower_triangular_in_place(&mut residuals);
        Some(Self { statistics, kernel, covariances, factor, residuals })
    }

    /// For each training sweep, ln p(y) = −½·‖L⁻¹·(y − centre)‖² − ln det L, up to a constant.
    pub fn log_evidences(&self) -> impl Iterator<Item = f64> {
        let log_determinant: f64 = (0..self.factor.nrows()).map(|i| self.factor[(i, i)].ln()).sum();
        (0..self.residuals.ncols()).map(move |sweep| {
            let residual = self.residuals.col_as_slice(sweep);
            -0.5 * product(residual, residual) - log_determinant
        })
    }

    /// Each column keeps the variance k(c, c) − ‖L⁻¹·k(probed, c)‖².
    pub fn regression(&self) -> ColumnRegression {
        let spread = &self.statistics.spread;
        let mut weights = Mat::from_fn(self.covariances.len(), spread.len(), |position, column| {
            self.kernel.covariance(&self.covariances[position], column)
        });
        self.factor.solve_lower_triangular_in_place(&mut weights);
        let mut deviations = Vec::with_capacity(spread.len());
        for (column, spread) in spread.iter().enumerate() {
            let local = f64::from(self.statistics.predictive_spread[column].powi(2));
            let own = self.kernel.shared * f64::from(spread * spread) + self.kernel.local * local;
            let explained = product(weights.col_as_slice(column), weights.col_as_slice(column));
            deviations.push((LEVEL_VARIANCE + own - explained).max(LEAST_VARIANCE).sqrt());
        }
        ColumnRegression { weights, deviations }
    }

    /// Each column's posterior mean around one training sweep: centre + k(c, probed)·K⁻¹·(y − centre).
    pub fn predict(&self, regression: &ColumnRegression, sweep: usize) -> Prediction {
        let residual = self.residuals.col_as_slice(sweep);
        let mean = |column: usize| {
            centre(self.statistics, self.kernel, sweep, column)
                + product(regression.weights.col_as_slice(column), residual)
        };
        let means = (0..regression.deviations.len()).map(mean).collect();
        Prediction { means, deviations: regression.deviations.clone() }
    }
}

/// The centre of the Gaussian around `sweep`, drawn towards the mean so that the total spread stays true.
fn centre(statistics: &SweepStatistics, kernel: Kernel, sweep: usize, column: usize) -> f64 {
    f64::from(statistics.mean[column])
        + (1.0 - kernel.shared).sqrt() * f64::from(statistics.deviations[sweep][column])
}

fn product(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
