//! How likely a stage's readings are for one source, and what they then say of the levels.
//!
//! The readings are y = α·g + noise, where g holds each probe's signal Γᵀh and the direct path. The gain
//! is α = A·exp(jφ) + CN(0, S), with a phase φ that is new in every stage.

use num_complex::{Complex32, Complex64};
use xlris_base::widen;
use xlris_codebook::mean_power;

use super::levels::{LevelStatistics, SignalLevels, TINY};
use super::tuning::TUNING;

/// One way in which the readings may have come about.
#[derive(Clone, Copy, Debug)]
pub(super) struct ReadingHypothesis {
    /// ln p(readings), up to a constant.
    pub log_likelihood: f64,
    pub lesson: LevelStatistics,
}

/// A prior of α.
#[derive(Clone, Copy)]
struct Gain {
    amplitude: f64,
    spread: f64,
}

/// The share of the signal's power by which a sample is off, where samples are `spacing` radians of rms
/// phase apart.
pub(super) fn mismatch(spacing: f64) -> f64 {
    let [dense, sparse] = TUNING.mismatch;
    dense + sparse * spacing * spacing / (1.0 + spacing * spacing)
}

impl ReadingHypothesis {
    /// One of several `accounts` holds, each with its prior. Also gives each one's posterior.
    pub fn either<const COUNT: usize>(accounts: [(f64, Self); COUNT]) -> (Self, [f64; COUNT]) {
        let possible = accounts.iter().filter(|(prior, _)| *prior > 0.0);
        let highest = possible.map(|(_, own)| own.log_likelihood).fold(f64::MIN, f64::max);
        let weights =
            accounts.map(|(prior, own)| prior * (own.log_likelihood - highest).min(0.0).exp());
        let total: f64 = weights.iter().sum();
        let shares = weights.map(|weight| weight / total);
        let mut lesson = LevelStatistics::default();
        for (share, (_, own)) in shares.iter().zip(&accounts) {
            lesson.add(*share, &own.lesson);
        }
        (Self { log_likelihood: highest + total.ln(), lesson }, shares)
    }
}

impl SignalLevels {
    /// The readings as the direct path and noise alone.
    pub fn of_blockage(&self, readings: &[Complex32]) -> ReadingHypothesis {
        let spread = (0.2 * self.direct).powi(2);
        let alone = Self { amplitude: self.direct, spread, doubt: 0.0, ..*self };
        let account = alone.of_source(readings, &vec![Complex32::ONE; readings.len()], 0.0);
        let LevelStatistics { change, excess, .. } = account.lesson;
        ReadingHypothesis {
            lesson: LevelStatistics { direct_change: change, excess, ..LevelStatistics::default() },
            ..account
        }
    }

    /// The readings as a glitch of any size, which tells nothing of the user, and hints at more noise.
    pub fn of_glitch(&self, readings: &[Complex32]) -> ReadingHypothesis {
        let variance = self.noise + mean_power(readings);
        let each = mean_power(readings) / variance + variance.ln();
        let lesson = LevelStatistics { excess: 1.0, ..LevelStatistics::default() };
        ReadingHypothesis { log_likelihood: -(readings.len() as f64) * each, lesson }
    }

    /// The readings as those of a source with these `signals`, whose path is steady or else has faded.
    pub fn of_source(
        &self,
        readings: &[Complex32],
        signals: &[Complex32],
        spacing: f64,
    ) -> ReadingHypothesis {
        let faded_share = TUNING.fade + self.doubt / 2.0;
        let power = self.amplitude.powi(2);
        let strength = (power * mean_power(signals) + mean_power(readings)) / 2.0;
        let variance = self.noise + mismatch(spacing) * strength;
        let steady = Gain { amplitude: self.amplitude, spread: self.spread };
        let faded = Gain { amplitude: 0.5 * self.amplitude, spread: 0.5 * power };
        let under = |fit: &dyn Fn(Gain) -> ReadingHypothesis| {
            ReadingHypothesis::either([(1.0 - faded_share, fit(steady)), (faded_share, fit(faded))])
                .0
        };

        let unphased = under(&|gain| self.of_amplitudes(readings, signals, gain, variance));
        if !self.has_phase || readings.len() == 1 {
            return unphased;
        }
        // Between samples that are far apart, a wide beam's phase turns many times.
        let prior = self.coherence / (1.0 + (2.0 * spacing).powi(4));
        let phased = under(&|gain| self.of_phasors(readings, signals, gain, variance));
        let (mut account, shares) =
            ReadingHypothesis::either([(prior, phased), (1.0 - prior, unphased)]);
        account.lesson.coherence = shares[0] - prior;
        account
    }

    /// With G = ‖g‖², the part z of y along g is Rician about A·√G with the variance v + S·G, and the
    /// rest is noise of the variance v.
    fn of_phasors(
        &self,
        readings: &[Complex32],
        signals: &[Complex32],
        gain: Gain,
        variance: f64,
    ) -> ReadingHypothesis {
        let count = readings.len() as f64;
        let energy = count * mean_power(signals) + TINY;
        let overlap: Complex64 =
            readings.iter().zip(signals).map(|(&y, &g)| widen(y) * widen(g).conj()).sum();
        let along = (overlap.norm_sqr() / energy).sqrt();
        let rest = (count * mean_power(readings) - along * along) / variance;
        let widened = variance + gain.spread * energy;
        let (log_density, _) = rice(along, gain.amplitude * energy.sqrt(), widened);
        let amplitude = (gain.amplitude * variance + gain.spread * along * energy.sqrt()) / widened;
        ReadingHypothesis {
            log_likelihood: log_density - widened.ln() - rest - (count - 1.0) * variance.ln(),
            lesson: self.lesson(
                amplitude,
                gain.spread * variance / widened,
                (rest + 1.0) / count,
                variance,
            ),
        }
    }

    /// Each |y| is Rician about |α|·|g|, and |α| is integrated out by Laplace's method.
    fn of_amplitudes(
        &self,
        readings: &[Complex32],
        signals: &[Complex32],
        gain: Gain,
        variance: f64,
    ) -> ReadingHypothesis {
        let count = readings.len() as f64;
        let pairs = || {
            let pairs = readings.iter().zip(signals);
            pairs.map(|(&y, &g)| (widen(y).norm_sqr(), widen(g).norm_sqr()))
        };
        let energy = count * mean_power(signals);
        let overlap: f64 = pairs().map(|(y, g)| ((y - variance / 2.0).max(0.0) * g).sqrt()).sum();
        let widened = variance + gain.spread * energy;
        let amplitude = (gain.amplitude * variance + gain.spread * overlap) / widened;
        let mut log_likelihood = -(amplitude - gain.amplitude).powi(2) / gain.spread
            - 0.5 * (widened / variance).ln()
            - count * variance.ln();
        let mut misfit = 0.5 * (1.0 - variance / widened);
        for (y, g) in pairs() {
            let (log_density, square) = rice(y.sqrt(), amplitude * g.sqrt(), variance);
            log_likelihood += log_density;
            misfit += square;
        }
        let lesson =
            self.lesson(amplitude, gain.spread * variance / widened, misfit / count, variance);
        ReadingHypothesis { log_likelihood, lesson }
    }

    /// From the posterior's |α| and S, and the mean squared error in units of the `variance`.
    fn lesson(&self, amplitude: f64, spread: f64, misfit: f64, variance: f64) -> LevelStatistics {
        let change = amplitude / self.amplitude - 1.0;
        LevelStatistics {
            lit: 1.0,
            change,
            squared_change: 2.0 * change * change + spread / self.amplitude.powi(2),
            excess: (misfit - 1.0) * self.noise / variance,
            ..LevelStatistics::default()
        }
    }
}

/// For y = m·exp(jφ) + CN(0, v) with |y| = r: ln of v times y's density, and E|y − m·exp(jφ)|²/v.
///
/// The first is −(r² + m²)/v + ln I₀(x) at x = 2·r·m/v. With s = √(1 + x²), ln I₀(x) is within 0.09
/// of s − 1 − ½·ln s, whose derivative stands for I₁/I₀.
fn rice(reading: f64, mean: f64, variance: f64) -> (f64, f64) {
    let x = 2.0 * reading * mean / variance;
    let s = (1.0 + x * x).sqrt();
    let squares = (reading * reading + mean * mean) / variance;
    (s - 1.0 - 0.5 * s.ln() - squares, squares - x * x * (s - 0.5) / (s * s))
}
