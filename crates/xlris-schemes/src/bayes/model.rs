//! How readings may come about, and the evidence that each way gives a hypothesis.
//!
//! Under a hypothesis with responses u, the readings are y = α·u + β + noise. The gain α, the bypass β
//! and the noise power are Gaussian or scale-free and are integrated out, which leaves
//! p(y) ∝ (1 + ρ‖u‖²)⁻¹ · (‖y‖² − ρ|uᴴy|² / (1 + ρ‖u‖²))^−q, with β's share taken out of u and y.

use num_complex::Complex32;
use xlris_geometry::simd::ln;

use super::pack::{LANES, Lanes};
use super::tune;

/// One way for readings to come about, with what it has made of them so far.
#[derive(Clone, Debug)]
pub(super) struct Model {
    /// Whether a reading's phase means anything.
    pub is_coherent: bool,
    /// The estimate of β, and its variance over the noise's.
    bypass: (Complex32, f32),
    /// ‖y‖² without β's share.
    energy: f32,
    /// The logarithm of its prior and of the factors that all hypotheses share.
    log_factor: f32,
    steps: Vec<Step>,
    rho: f32,
    floor: f32,
    temper: f32,
    penalty: f32,
}

/// What one reading does to every hypothesis's sums.
#[derive(Clone, Copy, Debug)]
struct Step {
    /// The reading less the bypass that was expected.
    surprise: Complex32,
    /// One over the surprise's variance, in units of the noise's.
    weight: f32,
    /// The share of the surprise that is put down to the bypass.
    gain: f32,
}

/// One model's sums for sixteen hypotheses.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sums {
    /// ‖u‖².
    energy: Lanes,
    /// uᴴy.
    cross: (Lanes, Lanes),
    /// The part of u that looks like a bypass.
    level: (Lanes, Lanes),
}

/// A hypothesis's posterior of α and of the noise.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fit {
    pub gain: Complex32,
    pub gain_variance: f32,
    pub noise: f32,
    /// The bypass that goes with that gain.
    pub bypass: Complex32,
}

impl Model {
    /// The models for a receiver, the likeliest first.
    pub fn all(has_phase: bool) -> Vec<Self> {
        let model = |is_coherent, bypass_variance, prior: f32| Self {
            is_coherent,
            bypass: (Complex32::ZERO, bypass_variance),
            energy: 0.0,
            log_factor: prior.ln(),
            steps: Vec::new(),
            penalty: 1.0,
            rho: if is_coherent { tune("rho", 1.0) } else { tune("arho", 1.0) },
            floor: if is_coherent { tune("floor", 0.02) } else { tune("afloor", 0.02) },
            temper: if is_coherent { 1.0 } else { tune("atemper", 1.0) },
        };
        match has_phase {
            true => vec![
                model(true, 0.0, 1.0),
                model(true, tune("b", 100.0), tune("pb", 0.1)),
                model(false, tune("ab", 0.5), tune("pa", 0.1)),
            ],
            false => vec![
                model(false, tune("ab", 0.5), 1.0),
                model(false, tune("b", 100.0), tune("pb", 0.1)),
            ],
        }
    }

    /// The model whose evidence ranks hypotheses by |uᴴy|²/‖u‖², with the gain as a free parameter.
    pub fn least_squares(has_phase: bool) -> Self {
        Self {
            is_coherent: has_phase,
            bypass: (Complex32::ZERO, tune("mlb", 0.0)),
            rho: 1e3,
            floor: 1e-2,
            penalty: 0.0,
            ..Self::all(true).swap_remove(0)
        }
    }

    /// Takes a reading whose error has `variance` times the noise's power.
    pub fn read(&mut self, reading: Complex32, variance: f32) {
        let (bypass, doubt) = self.bypass;
        let surprise = if self.is_coherent { reading } else { reading.norm().into() } - bypass;
        let step =
            Step { surprise, weight: 1.0 / (doubt + variance), gain: doubt / (doubt + variance) };
        self.bypass = (bypass + surprise * step.gain, doubt * (1.0 - step.gain));
        self.energy += step.weight * surprise.norm_sqr();
        self.steps.push(step);
        // The densities are over complex readings, so that models with and without phase compare.
        let count = self.steps.len() as f32;
        self.log_factor += match self.is_coherent {
            true => (step.weight * (count - 1.0).max(1.0) / std::f32::consts::PI).ln(),
            false => {
                0.5 * (step.weight * (count / 2.0 - 0.75).max(0.3) / std::f32::consts::PI).ln()
                    - (std::f32::consts::TAU * reading.norm().max(1e-10)).ln()
            }
        };
    }

    /// Adds reading `number` to the sums of hypotheses whose responses to its probe are `re` and `im`.
    #[inline(always)]
    pub fn add(&self, number: usize, (mut re, mut im): (Lanes, Lanes), sums: &mut Sums) {
        let Step { surprise, weight, gain } = self.steps[number];
        if !self.is_coherent {
            for lane in 0..LANES {
                (re[lane], im[lane]) = ((re[lane] * re[lane] + im[lane] * im[lane]).sqrt(), 0.0);
            }
        }
        for lane in 0..LANES {
            let (re, im) = (re[lane] - sums.level.0[lane], im[lane] - sums.level.1[lane]);
            sums.level.0[lane] += gain * re;
            sums.level.1[lane] += gain * im;
            sums.energy[lane] += weight * (re * re + im * im);
            sums.cross.0[lane] += weight * (re * surprise.re + im * surprise.im);
            sums.cross.1[lane] += weight * (re * surprise.im - im * surprise.re);
        }
    }

    /// The part of each hypothesis's log evidence that all share.
    pub fn shared_evidence(&self) -> f32 {
        self.log_factor - self.freedom() * self.steps.len() as f32 * self.energy.max(1e-30).ln()
    }

    /// The rest of it.
    #[inline(always)]
    pub fn own_evidence(&self, sums: &Sums) -> Lanes {
        let (freedom, count, scale) = (
            self.freedom() * self.temper,
            self.steps.len() as f32,
            self.rho / self.energy.max(1e-30),
        );
        // An amplitude cannot fall where the response rises, unless a bypass opposes it.
        let lowest = if self.is_coherent || self.steps.first().is_some_and(|step| step.gain > 0.9) {
            f32::NEG_INFINITY
        } else {
            0.0
        };
        let mut evidence = [0.0; LANES];
        for lane in 0..LANES {
            let (re, im, size) =
                (sums.cross.0[lane], sums.cross.1[lane], 1.0 + self.rho * sums.energy[lane]);
            let re = if re > lowest { re } else { lowest };
            let unexplained = 1.0 + self.floor - scale * (re * re + im * im) / size;
            evidence[lane] = -freedom * (count * ln(unexplained) + self.penalty * ln(size));
        }
        evidence
    }

    pub fn fit(&self, sums: &Sums, lane: usize) -> Fit {
        let (cross, shrink) = (
            Complex32::new(sums.cross.0[lane], sums.cross.1[lane]),
            self.rho / (1.0 + self.rho * sums.energy[lane]),
        );
        let unexplained = (1.0 + self.floor) * self.energy - shrink * cross.norm_sqr();
        let noise = if self.energy > 0.0 { unexplained / self.steps.len() as f32 } else { 1.0 };
        let (gain, level) =
            (cross * shrink, Complex32::new(sums.level.0[lane], sums.level.1[lane]));
        Fit { gain, gain_variance: noise * shrink, noise, bypass: self.bypass.0 - gain * level }
    }

    /// An amplitude has half the freedom of a complex reading.
    #[inline(always)]
    fn freedom(&self) -> f32 {
        if self.is_coherent { 1.0 } else { 0.5 }
    }
}
