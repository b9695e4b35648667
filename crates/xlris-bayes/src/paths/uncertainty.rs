//! What a fit's uncertainty costs the beam, and which part of it costs most.
//!
//! A beam that matches h loses up to ‖δ⊥‖²/‖h‖² on h + δ, where δ⊥ is the part of δ that is orthogonal
//! to h, and each element counts with |f|. Beside a direct path it loses |d|·S/(|d| + S)² more for each
//! squared radian between the two, where S is the amplitude that the surface brings. Over a band, h is
//! what the paths have at the strongest one's delay.

use std::sync::Arc;

use faer::{Col, Mat};
use num_complex::{Complex32, Complex64};
use rand::rngs::ChaCha8Rng;
use xlris_base::random::normal;
use xlris_base::{add_scaled, argmax, inner, narrow, widen};

use super::fit::PathFit;
use super::model::PathModel;
use super::path::{Basis, VECTORS};
use crate::aperture::Aperture;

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
        let is_kept = |number: usize| {
            self.bases.get(number).is_some_and(|kept| Arc::ptr_eq(kept, &fit.paths[number].basis))
        };
        for (number, path) in fit.paths.iter().enumerate().filter(|(number, _)| !is_kept(*number)) {
            for (row, vector) in (number * VECTORS..).zip(path.basis.vectors.rows()) {
                let weighted: Vec<Complex32> =
                    vector.iter().zip(&aperture.weights).map(|(v, w)| v * *w).collect();
                let others = fit.paths.iter().flat_map(|other| other.basis.vectors.rows());
                for (column, other) in others.enumerate() {
                    if column > row && !is_kept(column / VECTORS) {
                        continue;
                    }
                    let reach = other.len().min(weighted.len());
                    let product =
                        widen(inner(&weighted[..reach], &other[..reach])) / aperture.total_weight;
                    products[(row, column)] = product;
                    products[(column, row)] = product.conj();
                }
            }
        }
        self.bases = fit.paths.iter().map(|path| path.basis.clone()).collect();
        products
    }
}

/// The direct path that bears most on the beam.
#[derive(Clone, Copy)]
pub(crate) struct DirectPart {
    /// d at the strongest path's delay.
    pub value: Complex64,
    /// |d| over all delays, less what its uncertainty alone would give.
    pub sure: f64,
    /// The share of that which beats with the strongest path.
    pub overlap: f64,
}

/// A fit's posterior as independent errors δ⊥ of the channel, in the paths' vectors.
#[derive(Clone)]
pub(crate) struct Uncertainty {
    /// h, and ‖h‖².
    mean: Col<Complex64>,
    pub power: f64,
    pub direct: DirectPart,
    /// The errors, each a column, and their products with the Gram matrix.
    errors: Mat<Complex64>,
    weighted: Mat<Complex64>,
}

/// One direction of error.
pub(crate) struct ChannelError {
    mixture: Col<Complex64>,
    /// Its share of ‖h‖².
    pub loss: f64,
}

impl Uncertainty {
    pub fn new(model: &PathModel, fit: &PathFit, gram: &mut Gram) -> Self {
        let gram = gram.update(model.aperture(), fit);
        let delay = fit.paths[fit.strongest()].gain.delay;
        let overlap = |other: f64| model.tones.all.overlap(other - delay);
        let mut mean = Col::zeros(gram.nrows());
        let mut errors = Mat::<Complex64>::zeros(gram.nrows(), fit.root.nrows());
        for (number, path) in fit.paths.iter().enumerate() {
            let first = fit.first_of(number);
            let shape = path.shape();
            let overlap = overlap(path.gain.delay);
            for (vector, shape) in shape.iter().enumerate() {
                mean[number * VECTORS + vector] = path.gain.value * shape * overlap;
            }
            // R is triangular, so the earlier errors leave this path alone.
            for error in first..fit.root.nrows() {
                let change = |parameter: usize| overlap * fit.root[(error, first + parameter)];
                let column = &mut errors.col_as_slice_mut(error)[number * VECTORS..];
                for (vector, shape) in shape.iter().enumerate() {
                    column[vector] = Complex64::new(change(0), change(1)) * shape;
                    if vector > 0 {
                        column[vector] += path.gain.value * change(fit.gain_width() + vector - 1);
                    }
                }
            }
        }
        let weighted_mean = gram * &mean;
        let power = (mean.adjoint() * &weighted_mean).re.max(1e-60);

        let sizes = fit.directs.iter().map(|own| (own.value * overlap(own.delay)).norm() as f32);
        let number = argmax(sizes);
        let gain = fit.directs[number];
        let first = number * fit.gain_width();
        let all: f64 = fit.directs.iter().map(|own| own.value.norm_sqr()).sum();
        let direct = DirectPart {
            value: gain.value * overlap(gain.delay),
            sure: (all - 3.0 * fit.modulus_variance(gain.value, first)).max(0.0).sqrt(),
            overlap: gain.value.norm() * overlap(gain.delay).abs() / all.sqrt().max(1e-150),
        };
        let focused = power.sqrt() * model.aperture().focused_amplitude;
        let cost_of_turn = (direct.overlap * direct.sure * focused).sqrt() / (all.sqrt() + focused);
        for error in 0..errors.ncols() {
            let along = weighted_mean.adjoint() * errors.col(error) / power;
            let change = Complex64::new(fit.root[(error, first)], fit.root[(error, first + 1)]);
            let direct_turn = (change * gain.value.conj()).im / gain.value.norm_sqr().max(1e-300);
            let turn = (along.im - direct_turn).clamp(-1.5, 1.5);
            let factor = Complex64::I * cost_of_turn * turn - along;
            for (entry, mean) in errors.col_as_slice_mut(error).iter_mut().zip(mean.iter()) {
                *entry += factor * mean;
            }
        }
        Self { mean, power, direct, weighted: gram * &errors, errors }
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

    /// About the error that costs most, by power iteration from a draw. The parameters are real, but a
    /// reading that `has_phase` measures j·δ as well as δ.
    pub fn largest(&self, has_phase: bool, rng: &mut ChaCha8Rng) -> ChannelError {
        const ITERATIONS: usize = 2;
        let sizes: Vec<f64> = self.sizes().map(|size| size.max(0.0) / self.power).collect();
        let mut mixture = Col::from_fn(sizes.len(), |error| {
            Complex64::from(sizes[error].sqrt() * f64::from(normal(rng)))
        });
        for _ in 0..ITERATIONS {
            mixture = self.weighted.adjoint() * (&self.errors * &mixture);
            if !has_phase {
                mixture = Col::from_fn(mixture.nrows(), |error| mixture[error].re.into());
            }
            mixture *= mixture.norm_l2().max(f64::MIN_POSITIVE).recip();
        }
        let size = ((&self.errors * &mixture).adjoint() * (&self.weighted * &mixture)).re;
        ChannelError { mixture, loss: size.max(0.0) / self.power }
    }

    /// An `error` at the first `count` elements, as large as h.
    pub fn shape(&self, error: &ChannelError, fit: &PathFit, count: usize) -> Vec<Complex32> {
        expand(fit, &(&self.errors * &error.mixture * error.loss.max(1e-60).sqrt().recip()), count)
    }

    /// Takes a `share` of an error's variance away, as its reading will, for the later probes of a round.
    pub fn anticipate(&mut self, error: &ChannelError, share: f64) {
        let removed = error.mixture.adjoint() * (1.0 - (1.0 - share).sqrt());
        self.errors -= (&self.errors * &error.mixture) * &removed;
        self.weighted -= (&self.weighted * &error.mixture) * &removed;
    }
}

fn expand(fit: &PathFit, coefficients: &Col<Complex64>, count: usize) -> Vec<Complex32> {
    let mut values = vec![Complex32::ZERO; count];
    let vectors = fit.paths.iter().flat_map(|path| path.basis.vectors.rows());
    for (vector, &coefficient) in vectors.zip(coefficients.iter()) {
        let reach = vector.len().min(count);
        add_scaled(&mut values[..reach], narrow(coefficient), &vector[..reach]);
    }
    values
}
