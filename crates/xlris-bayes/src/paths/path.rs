//! A path that has been found: its gain, its delay and its source, each with a Gaussian prior.
//!
//! Near a source θ₀ its response is a(θ₀) + Σ (θᵢ − θ₀ᵢ)·∂a/∂θᵢ, so a probe's products with those four
//! vectors serve every step of a fit.

use std::f32::consts::TAU;
use std::sync::Arc;

use num_complex::{Complex32, Complex64};
use xlris_base::{Matrix, add_scaled, dot, multiply, narrow};

use super::model::{PathModel, sum};
use super::record::{Observations, SentProbe};
use crate::aperture::Aperture;
use crate::source::{Covariance, Source, inverse, product, scalar_product};
use crate::tones::Tones;

/// a, and its derivatives by u, v and κ.
pub(crate) const VECTORS: usize = 4;
/// The variance of a delay about the one that a path was found at, in taps².
pub(crate) const DELAY_VARIANCE: f64 = 0.25;

/// Where the prior of a gain comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum GainOrigin {
    /// A scan has found the path, so it may be as strong as any.
    Scan,
    /// The site's map expects it, with this power in the map's unit.
    Map(f64),
    /// The last step has left it.
    Forecast,
}

/// α·exp(−j·2π·x·τ): all that there is to a direct path.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PathGain {
    /// α, and τ in taps.
    pub value: Complex64,
    pub delay: f64,
    pub origin: GainOrigin,
    /// The prior's means of both, and its variance of α.
    pub prior_value: Complex64,
    pub prior_delay: f64,
    pub prior_variance: f64,
}

impl PathGain {
    pub fn new(value: Complex64, delay: f64, origin: GainOrigin) -> Self {
        let prior_value = Complex64::ZERO;
        Self { value, delay, origin, prior_value, prior_delay: delay, prior_variance: 1.0 }
    }

    /// (p − p₀)ᵀΛ(p − p₀).
    pub fn prior_cost(&self) -> f64 {
        2.0 * (self.value - self.prior_value).norm_sqr() / self.prior_variance
            + (self.delay - self.prior_delay).powi(2) / DELAY_VARIANCE
    }

    /// Appends the derivatives of α times a delayed `response`: by Re α, Im α and, over a band, τ.
    pub fn add_slopes(
        &self,
        response: Vec<Complex32>,
        tones: &Tones,
        slopes: &mut Vec<Vec<Complex32>>,
    ) {
        let turned = response.iter().map(|value| value * Complex32::I).collect();
        let mut by_delay = Vec::new();
        if tones.len() > 1 {
            let factor = narrow(self.value) * Complex32::new(0.0, -TAU);
            let places = (0..tones.len()).map(|tone| tones.all.place(tone) as f32).cycle();
            by_delay = response.iter().zip(places).map(|(u, x)| u * factor * x).collect();
        }
        slopes.extend([response, turned]);
        if tones.len() > 1 {
            slopes.push(by_delay);
        }
    }

    /// What the pilots would read of a direct path of gain 1 at this delay.
    pub fn direct_response(&self, tones: &Tones, record: &Observations) -> Vec<Complex32> {
        if tones.len() == 1 {
            return vec![Complex32::ONE; record.len()];
        }
        let ramp = |probe: &SentProbe| tones.all.ramp(self.delay - probe.common_delay);
        record.probes.iter().flat_map(ramp).collect()
    }
}

/// A Gaussian prior on θ, or on its offset from an image of the user.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Anchor {
    pub mean: [f64; 3],
    pub precision: Covariance,
    /// ln of the probability that a path comes from about there, times √det of the precision.
    pub log_density: f64,
}

impl Anchor {
    pub fn new(mean: [f64; 3], covariance: &Covariance, probability: f64) -> Self {
        let (precision, determinant) = inverse(covariance);
        Self { mean, precision, log_density: probability.ln() - 0.5 * determinant.ln() }
    }

    /// The `values` less the mean.
    pub fn displacement(&self, values: [f64; 3]) -> [f64; 3] {
        std::array::from_fn(|axis| values[axis] - self.mean[axis])
    }

    /// (p − p₀)ᵀΛ(p − p₀).
    pub fn cost(&self, values: [f64; 3]) -> f64 {
        let displacement = self.displacement(values);
        scalar_product(displacement, product(&self.precision, displacement))
    }
}

/// The vectors about one source θ₀, at the first `reach` elements.
pub(crate) struct Basis {
    pub source: Source,
    /// The derivatives leave the mean phase out, so that a step of θ does not turn α.
    pub vectors: Matrix,
    /// The mean and the rms of the phase's derivative by each coordinate.
    means: [f64; 3],
    pub scales: [f64; 3],
}

impl Basis {
    pub fn new(aperture: &Aperture, source: Source, reach: usize) -> Self {
        let weights = &aperture.weights[..reach];
        let total = real_dot(weights, &vec![1.0; reach]).max(1e-30);
        let response = aperture.elements.response(&source, reach);
        let mut values = Vec::with_capacity(VECTORS * reach);
        values.extend_from_slice(&response);
        let mut means = [0.0; 3];
        let mut scales = [0.0; 3];
        for (axis, mut tangent) in
            aperture.elements.tangents(&source, reach).into_iter().enumerate()
        {
            let mean = real_dot(weights, &tangent) / total;
            for slope in &mut tangent {
                *slope -= mean;
            }
            let squares: Vec<f32> = tangent.iter().map(|slope| slope * slope).collect();
            means[axis] = mean.into();
            scales[axis] = (real_dot(weights, &squares) / total).sqrt().into();
            let turned =
                |(a, slope): (&Complex32, f32)| Complex32::new(-a.im * slope, a.re * slope);
            values.extend(response.iter().zip(tangent).map(turned));
        }
        Self { source, vectors: Matrix::new(reach, values), means, scales }
    }

    /// An excitation's product with each vector.
    fn products(&self, excitation: &[Complex32]) -> [Complex32; VECTORS] {
        let count = excitation.len().min(self.vectors.width());
        std::array::from_fn(|vector| dot(&self.vectors.row(vector)[..count], &excitation[..count]))
    }
}

/// Σ a·b, in eight sums so that none waits for another.
fn real_dot(a: &[f32], b: &[f32]) -> f32 {
    let (a_runs, a_tail) = a.as_chunks::<8>();
    let (b_runs, b_tail) = b.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for (a, b) in a_runs.iter().zip(b_runs) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.into_iter().chain(a_tail.iter().zip(b_tail).map(|(a, b)| a * b)).sum()
}

/// A path by way of the surface.
#[derive(Clone)]
pub(crate) struct FittedPath {
    pub gain: PathGain,
    /// θ.
    pub source: Source,
    pub anchor: Anchor,
    /// The number of the map's image that its anchor counts from, if it is tied to the user's place.
    pub image: Option<usize>,
    pub basis: Arc<Basis>,
    /// Each vector's product with each probe, on each tone.
    pub responses: [Vec<Complex32>; VECTORS],
}

impl FittedPath {
    /// At the first `reach` elements. Beyond them its signal counts as noise.
    pub fn new(
        aperture: &Aperture,
        source: Source,
        reach: usize,
        anchor: Anchor,
        gain: PathGain,
    ) -> Self {
        let basis = Arc::new(Basis::new(aperture, source, reach));
        Self { gain, source, anchor, image: None, basis, responses: Default::default() }
    }

    pub fn reach(&self) -> usize {
        self.basis.vectors.width()
    }

    /// |α|².
    pub fn power(&self) -> f64 {
        self.gain.value.norm_sqr()
    }

    /// The coefficient of each vector: 1, and θ − θ₀.
    pub fn shape(&self) -> [f64; VECTORS] {
        let [u, v, nearness] = self.source.offset_from(&self.basis.source);
        [1.0, u, v, nearness]
    }

    /// The mean squared phase that a `change` of θ makes.
    pub fn squared_phase(&self, change: &[f64]) -> f64 {
        change.iter().zip(self.basis.scales).map(|(change, scale)| (change * scale).powi(2)).sum()
    }

    /// The gain that goes with a(θ): moving the source turns the mean phase, which the vectors leave out.
    pub fn centred_gain(&self) -> Complex64 {
        let turn = scalar_product(self.source.offset_from(&self.basis.source), self.basis.means);
        self.gain.value * Complex64::cis(-turn)
    }

    /// Takes a new basis about θ, at `reach` elements.
    pub fn recentre(&mut self, aperture: &Aperture, reach: usize) {
        self.gain.value = self.centred_gain();
        self.basis = Arc::new(Basis::new(aperture, self.source, reach));
        self.forget_probes();
    }

    pub fn forget_probes(&mut self) {
        self.responses = Default::default();
    }

    /// Works out the responses to the probes that are new.
    pub fn catch_up(&mut self, model: &PathModel, record: &Observations) {
        let tones = &model.tones;
        for probe in &record.probes[self.responses[0].len() / tones.len()..] {
            let count = probe.excitation.len().min(self.reach());
            let lags = || sum(&model.lengths(&self.basis.source, count), &probe.delays);
            let mut at_nodes: [Vec<Complex32>; VECTORS] = Default::default();
            let excitations = tones.nodes.disperse(probe.excitation[..count].to_vec(), lags);
            for (node, excitation) in excitations.iter().enumerate() {
                for (vector, product) in self.basis.products(excitation).into_iter().enumerate() {
                    // A phase changes faster with the source at a higher frequency.
                    let ratio = if vector == 0 { 1.0 } else { tones.nodes.ratio(node) as f32 };
                    at_nodes[vector].push(product * ratio);
                }
            }
            for (responses, at_nodes) in self.responses.iter_mut().zip(&at_nodes) {
                responses.extend(tones.interpolate(at_nodes));
            }
        }
    }

    /// The power of a reading's probe that goes into the path's vectors, which are about orthogonal.
    pub fn captured(&self, reading: usize) -> f64 {
        let [u, v, nearness] = self.basis.scales;
        let parts = self.responses.iter().zip([1.0, u, v, nearness]);
        let powers = parts
            .map(|(own, scale)| f64::from(own[reading].norm_sqr()) / (scale * scale).max(1e-12));
        powers.sum::<f64>() / self.reach() as f64
    }

    /// What the pilots would read of it at a gain of 1.
    pub fn response(&self, tones: &Tones) -> Vec<Complex32> {
        let mut response = self.responses[0].clone();
        for (vector, coefficient) in self.responses.iter().zip(self.shape()).skip(1) {
            add_scaled(&mut response, (coefficient as f32).into(), vector);
        }
        tones.delay(&mut response, self.gain.delay);
        response
    }

    /// Appends the derivatives of its signal by its gain's parameters, and then by θ.
    pub fn add_slopes(&self, tones: &Tones, slopes: &mut Vec<Vec<Complex32>>) {
        self.gain.add_slopes(self.response(tones), tones, slopes);
        let gains = vec![narrow(self.gain.value); self.responses[0].len()];
        for vector in &self.responses[1..] {
            let mut slope = vector.clone();
            multiply(&mut slope, &gains, 1.0);
            tones.delay(&mut slope, self.gain.delay);
            slopes.push(slope);
        }
    }

    /// Its signal at the carrier under a new excitation.
    pub fn signal(&self, excitation: &[Complex32]) -> Complex32 {
        let products = self.basis.products(excitation).into_iter().zip(self.shape());
        narrow(self.gain.value) * products.map(|(u, shape)| u * shape as f32).sum::<Complex32>()
    }
}
