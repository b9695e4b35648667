//! A path that has been found: its source, its gain, and how it may depart from a spherical wave.
//!
//! Its response is α·a(θ₀) ⊙ (1 + Σ βᵢ·φᵢ), where the real shapes φᵢ have a mean of 0 and an rms of 1.
//! The first three are the derivatives of the phase by θ, so the imaginary part of their β moves the
//! source. All else of β is roughness: an echo within the beam, or a surface that is not as it was told.

use std::sync::Arc;

use num_complex::{Complex32, Complex64};
use xlris_base::simd::vectorised;
use xlris_base::{Matrix, dot, widen};

use crate::aperture::Aperture;
use crate::record::Observations;
use crate::source::{Covariance, Source};

/// The shapes, and the vectors a and a ⊙ φᵢ.
pub(crate) const SHAPES: usize = 5;
pub(crate) const VECTORS: usize = 1 + SHAPES;
/// A path's real parameters are α, θ, and then the roughness.
pub(crate) const GAIN: usize = 0;
pub(crate) const PLACE: usize = 2;
pub(crate) const ROUGHNESS: usize = 5;
pub(crate) const PARAMETERS: usize = ROUGHNESS + 2 * SHAPES - 3;

/// A Gaussian prior on θ.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Anchor {
    pub mean: [f64; 3],
    pub precision: Covariance,
    /// ln of its determinant, and of the probability that a path comes from about there.
    pub log_determinant: f64,
    pub log_probability: f64,
    /// The probability that it is in the users' region.
    pub region_share: f64,
}

/// The vectors about one source θ₀, at the first `reach` elements.
pub(crate) struct Basis {
    pub source: Source,
    pub vectors: Matrix,
    /// The mean and the rms of the phase's derivative by each coordinate.
    means: [f64; 3],
    pub scales: [f64; 3],
}

#[derive(Clone)]
pub(crate) struct FittedPath {
    pub anchor: Anchor,
    pub basis: Arc<Basis>,
    /// Each probe's product with each vector.
    pub responses: Vec<[Complex64; VECTORS]>,
    pub parameters: [f64; PARAMETERS],
    /// The prior variance of each parameter of roughness.
    pub roughness: f64,
}

impl FittedPath {
    pub fn new(basis: Basis, anchor: Anchor, gain: Complex64, roughness: f64) -> Self {
        let mut parameters = [0.0; PARAMETERS];
        parameters[PLACE..ROUGHNESS].copy_from_slice(&basis.source.coordinates);
        let mut path =
            Self { anchor, basis: Arc::new(basis), responses: Vec::new(), parameters, roughness };
        path.set_gain(gain);
        path
    }

    /// α.
    pub fn gain(&self) -> Complex64 {
        Complex64::new(self.parameters[GAIN], self.parameters[GAIN + 1])
    }

    pub fn set_gain(&mut self, gain: Complex64) {
        self.parameters[GAIN] = gain.re;
        self.parameters[GAIN + 1] = gain.im;
    }

    /// θ.
    pub fn source(&self) -> Source {
        let coordinates = std::array::from_fn(|axis| self.parameters[PLACE + axis]);
        Source { coordinates, ..self.basis.source }
    }

    /// The elements at which its response is known. Beyond them it counts as noise.
    pub fn reach(&self) -> usize {
        self.basis.vectors.width()
    }

    /// The mean squared phase between θ and θ₀, which the basis holds only while it is small.
    pub fn drift(&self) -> f64 {
        let offset = self.source().offset_from(&self.basis.source);
        offset.iter().zip(self.basis.scales).map(|(offset, scale)| (offset * scale).powi(2)).sum()
    }

    /// Which vector a parameter after α multiplies, and its derivative of that vector's β.
    pub fn lever(&self, parameter: usize) -> (usize, Complex64) {
        if parameter < ROUGHNESS {
            let axis = parameter - PLACE;
            return (1 + axis, Complex64::I * self.basis.scales[axis]);
        }
        let number = parameter - ROUGHNESS;
        if number < SHAPES { (1 + number, Complex64::ONE) } else { (number - 1, Complex64::I) }
    }

    /// 1, and each βᵢ.
    pub fn shape(&self) -> [Complex64; VECTORS] {
        let mut shape = [Complex64::ZERO; VECTORS];
        shape[0] = Complex64::ONE;
        for parameter in PLACE..PARAMETERS {
            let (vector, lever) = self.lever(parameter);
            let origin = self.basis.source.coordinates.get(parameter - PLACE).unwrap_or(&0.0);
            shape[vector] += lever * (self.parameters[parameter] - origin);
        }
        shape
    }

    /// Works out the responses to the probes that are new.
    pub fn catch_up(&mut self, record: &Observations) {
        for probe in &record.probes[self.responses.len()..] {
            self.responses.push(self.basis.responses(&probe.excitation));
        }
    }

    /// Takes a new basis about θ, at `reach` elements.
    pub fn recentre(&mut self, aperture: &Aperture, record: &Observations, reach: usize) {
        self.set_gain(self.centred_gain());
        if reach != self.reach() {
            self.parameters[ROUGHNESS..].fill(0.0);
        }
        self.basis = Arc::new(Basis::new(aperture, self.source(), reach));
        self.responses.clear();
        self.catch_up(record);
    }

    /// The gain that goes with a(θ): moving the source turns the mean phase, which the shapes leave out.
    pub fn centred_gain(&self) -> Complex64 {
        let offset = self.source().offset_from(&self.basis.source);
        let turn: f64 =
            offset.iter().zip(self.basis.means).map(|(offset, mean)| offset * mean).sum();
        self.gain() * Complex64::cis(-turn)
    }
}

impl Basis {
    pub fn new(aperture: &Aperture, source: Source, reach: usize) -> Self {
        let elements = &aperture.elements;
        let total: f32 = aperture.weights[..reach].iter().sum();
        let weights: Vec<f32> =
            aperture.weights[..reach].iter().map(|w| w / total.max(1e-30)).collect();
        let mut shapes = Vec::from(elements.tangents(&source, reach));
        let x = &elements.x[..reach];
        let z = &elements.z[..reach];
        shapes.push(x.iter().zip(z).map(|(x, z)| x * x - z * z).collect());
        shapes.push(x.iter().zip(z).map(|(x, z)| x * z).collect());

        let ones = vec![1.0; reach];
        let mut means = [0.0; SHAPES];
        let mut scales = [0.0; SHAPES];
        for number in 0..SHAPES {
            let (earlier, later) = shapes.split_at_mut(number);
            let shape = &mut later[0];
            let size = mean_product(&weights, shape, shape).sqrt();
            means[number] = f64::from(remove(&weights, shape, &ones));
            if number >= 3 {
                remove(&weights, shape, &earlier[2]);
            }
            // Too few rows or columns leave nothing of a shape but rounding.
            let rms = mean_product(&weights, shape, shape).sqrt();
            let factor = if rms > 1e-4 * size && rms > 1e-10 { rms.recip() } else { 0.0 };
            scales[number] = f64::from(rms);
            for value in shape {
                *value *= factor;
            }
        }

        let response = elements.response(&source, reach);
        let mut values = Vec::with_capacity(VECTORS * reach);
        values.extend_from_slice(&response);
        for shape in &shapes {
            values.extend(response.iter().zip(shape).map(|(value, shape)| value * shape));
        }
        Self {
            source,
            vectors: Matrix::new(reach, values),
            means: std::array::from_fn(|axis| means[axis]),
            scales: std::array::from_fn(|axis| scales[axis]),
        }
    }

    /// An excitation's product with each vector.
    pub fn responses(&self, excitation: &[Complex32]) -> [Complex64; VECTORS] {
        let count = excitation.len().min(self.vectors.width());
        std::array::from_fn(|vector| {
            widen(dot(&self.vectors.row(vector)[..count], &excitation[..count]))
        })
    }
}

/// Σ w·a·b.
fn mean_product(weights: &[f32], a: &[f32], b: &[f32]) -> f32 {
    const RUN: usize = 16;
    let (weights, weights_tail) = weights.as_chunks::<RUN>();
    let (a, a_tail) = a.as_chunks::<RUN>();
    let (b, b_tail) = b.as_chunks::<RUN>();
    let sums = vectorised(
        #[inline(always)]
        move || {
            let mut sums = [0.0; RUN];
            for ((weights, a), b) in weights.iter().zip(a).zip(b) {
                for lane in 0..RUN {
                    sums[lane] += weights[lane] * a[lane] * b[lane];
                }
            }
            sums
        },
    );
    let tail = weights_tail.iter().zip(a_tail).zip(b_tail).map(|((weight, a), b)| weight * a * b);
    sums.into_iter().chain(tail).sum()
}

/// Takes a shape of rms 1 out of another, and gives how much of it there was.
fn remove(weights: &[f32], shape: &mut [f32], unit: &[f32]) -> f32 {
    let amount = mean_product(weights, shape, unit);
    for (value, unit) in shape.iter_mut().zip(unit) {
        *value -= amount * unit;
    }
    amount
}
