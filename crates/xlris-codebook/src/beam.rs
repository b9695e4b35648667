//! A setting of the surface.

use std::f64::consts::TAU;
use std::sync::Arc;

use num_complex::Complex32;
use xlris_geometry::Invalid;
use xlris_geometry::simd::{vectorised, wrapped_phasor};

use crate::{Alphabet, dot};

/// φ: one weight of modulus 1 for each element, in element order. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Beam(Arc<Weights>);

#[derive(Debug)]
struct Weights {
    values: Vec<Complex32>,
    /// The phases that the values are known to lie on, which saves rounding them twice.
    alphabet: Alphabet,
}

impl Beam {
    /// The phases of `values`. A value without one, such as 0, gets phase 0.
    pub fn phase_of(mut values: Vec<Complex32>) -> Self {
        let each = values.iter_mut();
        vectorised(
            #[inline(always)]
            move || {
                for value in each {
                    // The larger part goes to 1 first, so that no square leaves the range of `f32`.
                    let larger = if value.re.abs() > value.im.abs() {
                        value.re.abs()
                    } else {
                        value.im.abs()
                    };
                    let scaled = *value * larger.recip();
                    let size = scaled.norm_sqr().sqrt();
                    *value = if size > 0.5 && size < 2.0 {
                        scaled * size.recip()
                    } else {
                        Complex32::ONE
                    };
                }
            },
        );
        Self::on(values, Alphabet::continuous())
    }

    /// φₙ = exp(j · `radians`ₙ).
    pub fn from_phases(radians: &[f64]) -> Result<Self, Invalid> {
        if let Some(element) = radians.iter().position(|phase| !phase.is_finite()) {
            return Err(Invalid::new(
                "phases",
                format!("has {} at element {element}: give finite radians", radians[element]),
            ));
        }
        Ok(Self::on(
            radians.iter().map(|phase| wrapped_phasor(phase / TAU)).collect(),
            Alphabet::continuous(),
        ))
    }

    pub(crate) fn on(values: Vec<Complex32>, alphabet: Alphabet) -> Self {
        Self(Arc::new(Weights { values, alphabet }))
    }

    pub(crate) fn is_on(&self, alphabet: &Alphabet) -> bool {
        self.0.alphabet == *alphabet
    }

    /// The N weights.
    pub fn weights(&self) -> &[Complex32] {
        &self.0.values
    }

    /// The N phases, in radians from 0 up to 2π.
    pub fn phases(&self) -> Vec<f64> {
        // The second remainder folds a sum that rounded up to 2π.
        self.weights().iter().map(|w| (f64::from(w.im).atan2(w.re.into()) + TAU) % TAU).collect()
    }

    /// φᵀh.
    pub fn response(&self, channel: &[Complex32]) -> Complex32 {
        dot(self.weights(), channel)
    }
}

impl PartialEq for Beam {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.weights() == other.weights()
    }
}
