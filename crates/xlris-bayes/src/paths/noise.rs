//! What a model leaves of the readings, and how likely that is.
//!
//! Whatever a model lacks has a delay, so errors are judged tap by tap. One at tap t, beside a signal s
//! there, follows Student's t with the variance σₜ² + μ·|s|². So a glitch, or a path that has not been
//! found, bends no other path, and an echo at another delay costs a path nothing.

use std::f64::consts::{PI, TAU};

use num_complex::{Complex32, Complex64};
use xlris_base::{narrow, widen};

use super::record::Observations;
use super::regression::ln_gamma;
use crate::tones::Tones;
use crate::tuning;

/// μ starts at that of a meter which reads whole decibels, and stays within these.
const FIRST_RELATIVE_ERROR: f64 = 1e-3;
const RELATIVE_ERRORS: [f64; 2] = [1e-5, 0.1];
/// The real values as which the band's floor counts in each tap's variance.
const FLOOR_FREEDOM: f64 = 6.0;

/// What the readings' phases are worth.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Phases {
    Stable,
    /// All pilots share one that is unknown, as those of a later step do.
    Shared,
    /// Each pilot has an unknown one, which its tones share.
    Drifting,
    /// Only amplitudes count.
    Absent,
}

impl Phases {
    /// Those of a receiver whose phase does not hold. On one tone that leaves only the amplitude.
    pub fn unstable(tones: &Tones, has_phase: bool) -> Self {
        if has_phase && tones.len() > 1 { Self::Drifting } else { Self::Absent }
    }

    /// Whether one pilot's phase compares with another's.
    pub fn is_coherent(self) -> bool {
        matches!(self, Self::Stable | Self::Shared)
    }

    /// The real values in one reading.
    pub fn dimensions(self) -> usize {
        if self == Self::Absent { 1 } else { 2 }
    }

    /// The readings that share each unknown phase, of `all`.
    pub fn run(self, tones: usize, all: usize) -> Option<usize> {
        match self {
            Self::Shared if all > 0 => Some(all),
            Self::Drifting => Some(tones),
            _ => None,
        }
    }
}

/// The variances of the errors.
#[derive(Clone, Debug)]
pub(crate) struct NoiseModel {
    /// σₜ².
    pub taps: Vec<f64>,
    /// μ.
    pub relative: f64,
    /// σ² where nothing is missing. Each σₜ² is drawn towards it, as by so many real values.
    pub floor: f64,
    pub floor_freedom: f64,
    /// The delay of tap 0.
    pub origin: f64,
}

/// The readings against one signal.
#[derive(Clone, Default)]
pub(crate) struct Misfit {
    /// s on each tone of each pilot.
    pub signals: Vec<Complex32>,
    /// The readings less s, once they are turned to its phase where theirs is unknown.
    pub residuals: Vec<Complex32>,
    /// The errors and what was expected, at each tap. Those of amplitudes are real.
    pub errors: Vec<Complex32>,
    pub expected: Vec<Complex32>,
    /// What a change of s is multiplied by before its real part changes an amplitude.
    slopes: Vec<Complex32>,
    /// ln of the density of the phases that are unknown.
    log_phases: f64,
}

impl NoiseModel {
    pub fn new(tones: &Tones, variance: f64, origin: f64) -> Self {
        Self {
            taps: vec![variance; tones.len()],
            relative: FIRST_RELATIVE_ERROR,
            floor: variance,
            floor_freedom: if tones.len() > 1 { FLOOR_FREEDOM } else { 1.0 },
            origin,
        }
    }

    /// σ² on a tone, without what is missing at only some delays.
    pub fn on_tone(&self) -> f64 {
        if self.taps.len() > 1 { self.floor } else { self.taps[0] }
    }

    /// The variance of one of a misfit's errors.
    pub fn variance(&self, misfit: &Misfit, reading: usize) -> f64 {
        self.taps[reading % self.taps.len()]
            + self.relative * f64::from(misfit.expected[reading].norm_sqr())
    }

    /// Each error's weight in iteratively reweighted least squares: (ν + d)/(ν + z²) · 2/v.
    pub fn weights(&self, misfit: &Misfit, phases: Phases) -> Vec<f64> {
        let tails = tuning::TAILS;
        let mut weights = Vec::with_capacity(misfit.errors.len());
        for (reading, error) in misfit.errors.iter().enumerate() {
            let precision = 2.0 / self.variance(misfit, reading);
            let square = precision * f64::from(error.norm_sqr());
            weights.push(precision * (tails + phases.dimensions() as f64) / (tails + square));
        }
        weights
    }

    /// Starts each tap's variance from its mean squared error.
    pub fn restart(&mut self, misfit: &Misfit, phases: Phases) {
        let tones = self.taps.len();
        let freedom = (phases.dimensions() * misfit.errors.len() / tones) as f64;
        for (tap, variance) in self.taps.iter_mut().enumerate() {
            let squares = misfit.errors[tap..].iter().step_by(tones).map(Complex32::norm_sqr);
            *variance = (2.0 * f64::from(squares.sum::<f32>()) + self.floor_freedom * self.floor)
                / (freedom + self.floor_freedom);
        }
    }

    /// Scales each variance by the ratio of the squares that it accounts for to the freedom that is
    /// left for those, as in MacKay's evidence framework. None falls below `least`.
    pub fn learn(&mut self, misfit: &Misfit, weights: &[f64], freedoms: &[f64], least: f64) {
        let tones = self.taps.len();
        let prior = |ratio: f64, freedom: f64| [freedom * ratio.min(3.0), freedom];
        let mut sums: Vec<[f64; 2]> =
            self.taps.iter().map(|own| prior(self.floor / own, self.floor_freedom)).collect();
        let mut relative = prior(FIRST_RELATIVE_ERROR / self.relative, 1.0);
        for (reading, error) in misfit.errors.iter().enumerate() {
            let own = [weights[reading] * f64::from(error.norm_sqr()), freedoms[reading]];
            let share = self.taps[reading % tones] / self.variance(misfit, reading);
            for part in 0..2 {
                sums[reading % tones][part] += share * own[part];
                relative[part] += (1.0 - share) * own[part];
            }
        }
        for (variance, [squares, freedom]) in self.taps.iter_mut().zip(sums) {
            *variance = (*variance * squares / freedom).max(least);
        }
        self.relative = (self.relative * relative[0] / relative[1])
            .clamp(RELATIVE_ERRORS[0], RELATIVE_ERRORS[1]);
        if tones > 1 {
            // The likeliest scale of the variances' inverse-gamma prior is their harmonic mean.
            self.floor = tones as f64 / self.taps.iter().map(|own| own.recip()).sum::<f64>();
        }
    }

    /// ln of the density of the readings as complex values, and over a band of the taps' variances.
    pub fn log_likelihood(&self, misfit: &Misfit, phases: Phases) -> f64 {
        let tails = tuning::TAILS;
        let half = phases.dimensions() as f64 / 2.0;
        let exponent = tails / 2.0 + half;
        let constant = f64::from(ln_gamma(exponent as f32) - ln_gamma(tails as f32 / 2.0));
        let mut sum = misfit.log_phases;
        for (reading, error) in misfit.errors.iter().enumerate() {
            let scale = tails * self.variance(misfit, reading) / 2.0;
            let square = f64::from(error.norm_sqr());
            sum += constant - half * (PI * scale).ln() - exponent * (square / scale).ln_1p();
        }
        if self.taps.len() > 1 {
            for variance in &self.taps {
                let ratio = self.floor / variance;
                sum -= self.floor_freedom / 2.0 * (ratio - ratio.ln() - 1.0);
            }
        }
        sum
    }
}

impl Misfit {
    pub fn new(
        signals: Vec<Complex32>,
        record: &Observations,
        phases: Phases,
        noise: &NoiseModel,
        tones: &Tones,
    ) -> Self {
        let mut misfit = Self { expected: signals.clone(), signals, ..Self::default() };
        if phases == Phases::Absent {
            misfit.compare_amplitudes(record, noise);
            hartley(&mut misfit.errors, tones);
            hartley(&mut misfit.expected, tones);
            return misfit;
        }
        misfit.residuals.clone_from(&record.readings);
        misfit.errors.clone_from(&record.readings);
        tones.to_taps(&mut misfit.errors, noise.origin);
        tones.to_taps(&mut misfit.expected, noise.origin);
        if let Some(run) = phases.run(tones.len(), record.readings.len()) {
            misfit.turn_readings(run, noise);
        }
        for reading in 0..misfit.signals.len() {
            misfit.residuals[reading] -= misfit.signals[reading];
            misfit.errors[reading] -= misfit.expected[reading];
        }
        misfit
    }

    /// The mean amplitude of a signal in noise is about √(|s|² + σ²/2), and p(y) = p(|y|)/(2π·|y|).
    fn compare_amplitudes(&mut self, record: &Observations, noise: &NoiseModel) {
        let background = noise.on_tone() as f32 / 2.0;
        for (reading, expected) in record.readings.iter().zip(&mut self.expected) {
            let amplitude = (expected.norm_sqr() + background).sqrt();
            let read = reading.norm_sqr().max(1e-14).sqrt();
            self.errors.push((read - amplitude).into());
            self.residuals.push(*expected * ((read - amplitude) / amplitude));
            self.slopes.push(expected.conj() / amplitude);
            self.log_phases -= (TAU * f64::from(read)).ln();
            *expected = amplitude.into();
        }
    }

    /// Turns each `run` of readings by its likeliest phase. With κ = |Σ 2·conj(y)·s/v|, the integral
    /// over that phase is I₀(κ)·exp(−κ) ≈ (1 + 2π·κ)^−½ times the peak.
    fn turn_readings(&mut self, run: usize, noise: &NoiseModel) {
        for first in (0..self.errors.len()).step_by(run) {
            let mut pull = Complex64::ZERO;
            for reading in first..first + run {
                pull += widen(self.errors[reading]).conj() * widen(self.expected[reading]) * 2.0
                    / noise.variance(self, reading);
            }
            self.log_phases -= 0.5 * (TAU * pull.norm()).ln_1p();
            let turn = narrow(Complex64::cis(pull.arg()));
            for reading in first..first + run {
                self.errors[reading] *= turn;
                self.residuals[reading] *= turn;
            }
        }
    }

    /// What a small `change` of the signals does to what is expected at the taps.
    pub fn as_read(&self, change: &mut [Complex32], noise: &NoiseModel, tones: &Tones) {
        if self.slopes.is_empty() {
            return tones.to_taps(change, noise.origin);
        }
        for (change, slope) in change.iter_mut().zip(&self.slopes) {
            *change = (*change * slope).re.into();
        }
        hartley(change, tones);
    }
}

/// Turns real tones into as many real taps of the same power.
fn hartley(values: &mut [Complex32], tones: &Tones) {
    tones.to_taps(values, 0.0);
    for value in values {
        *value = (value.re + value.im).into();
    }
}
