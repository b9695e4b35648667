//! What a fit's uncertainty costs the beam, and which part of it costs most.
//!
//! A beam that matches h loses ‖δ⊥‖²/‖h‖² on h + δ, where δ⊥ is the part of δ that is orthogonal to h,
//! and each element counts with |f|. Beside a direct path it loses |d|·S/(|d| + S)² more for each
//! squared radian between the two, where S is the amplitude that the surface brings.

use std::sync::Arc;

use faer::{Col, Mat};
use num_complex::{Complex32, Complex64};
use rand::rngs::ChaCha8Rng;
use xlris_base::random::normal;
use xlris_base::{add_scaled, inner, widen};

use crate::aperture::Aperture;
use crate::fit::{DIRECT, PathFit};
use crate::path::{Basis, GAIN, PARAMETERS, PLACE, VECTORS};

/// The weighted products of all paths' vectors, kept while their bases last.
#[derive(Default)]
pub(crate) struct Gram {
    bases: Vec<Arc<Basis>>,
    products: Option<Mat<Complex64>>,
}

impl Gram {
    fn update(&mut self, aperture: &Aperture, fit: &PathFit) -> &Mat<Complex64> {
        let count = VECTORS * fit.paths.len();
        let products = self.products.get_or_insert_with(Mat::new);
        products.resize_with(count, count, |_, _| Complex64::ZERO);
        let total: f32 = aperture.weights.iter().sum();
        for (number, path) in fit.paths.iter().enumerate() {
            if self.bases.get(number).is_some_and(|known| Arc::ptr_eq(known, &path.basis)) {
                continue;
            }
            for (row, vector) in (number * VECTORS..).zip(path.basis.vectors.rows()) {
                let weighted: Vec<Complex32> =
                    vector.iter().zip(&aperture.weights).map(|(v, w)| v * *w).collect();
                let others = fit.paths.iter().flat_map(|other| other.basis.vectors.rows());
                for (column, other) in others.enumerate() {
                    let reach = other.len().min(weighted.len());
                    let product = widen(inner(&weighted[..reach], &other[..reach]) / total);
                    products[(row, column)] = product;
                    products[(column, row)] = product.conj();
                }
            }
        }
        self.bases = fit.paths.iter().map(|path| path.basis.clone()).collect();
        products
    }
}

/// A fit's posterior as independent errors δ⊥ of the channel, in the paths' vectors.
#[derive(Clone)]
pub(crate) struct Uncertainty {
    /// h.
    mean: Col<Complex64>,
    /// ‖h‖².
    pub power: f64,
    /// The errors, each a column, and their products with the Gram matrix.
    errors: Mat<Complex64>,
    weighted: Mat<Complex64>,
}

impl Uncertainty {
    pub fn new(aperture: &Aperture, fit: &PathFit, gram: &mut Gram) -> Self {
        let gram = gram.update(aperture, fit);
        let mut mean = Col::zeros(gram.nrows());
        let mut errors = Mat::<Complex64>::zeros(gram.nrows(), fit.root.nrows());
        for (number, path) in fit.paths.iter().enumerate() {
            let first = DIRECT + number * PARAMETERS;
            let shape = path.shape();
            for (vector, shape) in shape.iter().enumerate() {
                mean[number * VECTORS + vector] = path.gain() * shape;
            }
            // R is triangular, so the earlier errors leave this path alone.
            for error in first..fit.root.nrows() {
                let change = |parameter: usize| fit.root[(error, first + parameter)];
                let column = &mut errors.col_as_slice_mut(error)[number * VECTORS..];
                for (entry, shape) in column.iter_mut().zip(shape) {
                    *entry = Complex64::new(change(GAIN), change(GAIN + 1)) * shape;
                }
                for parameter in PLACE..PARAMETERS {
                    let (vector, lever) = path.lever(parameter);
                    column[vector] += path.gain() * lever * change(parameter);
                }
            }
        }

        let weighted_mean = gram * &mean;
        let power = (mean.adjoint() * &weighted_mean).re.max(f64::MIN_POSITIVE);
        let direct = fit.direct.norm().max(f64::MIN_POSITIVE);
        let focused = power.sqrt() * aperture.focused_amplitude;
        let cost_of_turn = (fit.sure_direct() * focused).sqrt() / (direct + focused);
        for error in 0..errors.ncols() {
            let along = weighted_mean.adjoint() * errors.col(error) / power;
            let direct_change = Complex64::new(fit.root[(error, 0)], fit.root[(error, 1)]);
            let direct_turn =
                (direct_change * fit.direct.conj()).im / (direct * direct).max(1e-300);
            let turn = (along.im - direct_turn).clamp(-1.5, 1.5);
            let factor = Complex64::I * cost_of_turn * turn - along;
            for (entry, mean) in errors.col_as_slice_mut(error).iter_mut().zip(mean.iter()) {
                *entry += factor * mean;
            }
        }
        Self { mean, power, weighted: gram * &errors, errors }
    }

    fn sizes(&self) -> impl Iterator<Item = f64> {
        (0..self.errors.ncols()).map(|k| (self.errors.col(k).adjoint() * self.weighted.col(k)).re)
    }

    /// E‖δ⊥‖²/‖h‖².
    pub fn loss(&self) -> f64 {
        self.sizes().sum::<f64>() / self.power
    }

    /// h at the first `count` elements.
    pub fn mean(&self, fit: &PathFit, count: usize) -> Vec<Complex32> {
        expand(fit, &self.mean, count)
    }

    /// The loss that a reading of these [`PathFit::sensitivities`] would remove: ‖Σ gᵢ·δᵢ‖²/(1 + ‖g‖²).
    pub fn value_of(&self, sensitivities: &[Col<f64>]) -> f64 {
        let mut value = 0.0;
        for sensitivity in sensitivities {
            let mixture = complex(sensitivity);
            let size = (&self.errors * &mixture).adjoint() * (&self.weighted * &mixture);
            value += size.re / (1.0 + sensitivity.squared_norm_l2());
        }
        value / self.power
    }

    /// Shrinks the errors as that reading will, for the later probes of its round.
    pub fn anticipate(&mut self, sensitivities: &[Col<f64>]) {
        for sensitivity in sensitivities {
            let squared = sensitivity.squared_norm_l2().max(f64::MIN_POSITIVE);
            let mixture = complex(sensitivity);
            let removed = mixture.transpose() * ((1.0 - (1.0 + squared).sqrt().recip()) / squared);
            self.errors -= (&self.errors * &mixture) * &removed;
            self.weighted -= (&self.weighted * &mixture) * &removed;
        }
    }

    /// The error that costs most, as large as h, at the first `count` elements.
    pub fn largest(&self, fit: &PathFit, count: usize, rng: &mut ChaCha8Rng) -> Vec<Complex32> {
        const ITERATIONS: usize = 2;
        let sizes: Vec<f64> = self.sizes().map(|size| size.max(0.0) / self.power).collect();
        let mut mixture = Col::from_fn(sizes.len(), |error| {
            Complex64::from(sizes[error].sqrt() * f64::from(normal(rng)))
        });
        for _ in 0..ITERATIONS {
            mixture = self.weighted.adjoint() * (&self.errors * &mixture);
            // The parameters are real, but a complex reading measures j·δ as well as δ.
            if !fit.is_coherent {
                mixture = Col::from_fn(mixture.nrows(), |error| mixture[error].re.into());
            }
            mixture *= mixture.norm_l2().max(f64::MIN_POSITIVE).recip();
        }
        let error = &self.errors * &mixture;
        let weighted = &self.weighted * &mixture;
        let size = (error.adjoint() * weighted).re.max(f64::MIN_POSITIVE);
        expand(fit, &(error * (self.power / size).sqrt().min(1e100)), count)
    }
}

fn complex(values: &Col<f64>) -> Col<Complex64> {
    Col::from_fn(values.nrows(), |row| values[row].into())
}

fn expand(fit: &PathFit, coefficients: &Col<Complex64>, count: usize) -> Vec<Complex32> {
    let mut values = vec![Complex32::ZERO; count];
    let vectors = fit.paths.iter().flat_map(|path| path.basis.vectors.rows());
    for (vector, coefficient) in vectors.zip(coefficients.iter()) {
        let reach = vector.len().min(count);
        let coefficient = Complex32::new(coefficient.re as f32, coefficient.im as f32);
        add_scaled(&mut values[..reach], coefficient, &vector[..reach]);
    }
    values
}
