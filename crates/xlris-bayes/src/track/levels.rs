//! How strong a user's path, the direct path and the noise are, in the readings' own unit.
//!
//! They start from the first search's readings, and go on by online expectation–maximisation.

use std::f32::consts::TAU;

use num_complex::Complex32;
use rand::rngs::ChaCha8Rng;
use xlris_base::random::uniform;
use xlris_base::{median, widen};
use xlris_codebook::mean_power;

use super::tuning::TUNING;

/// Keeps readings that are all zero from being divided by.
pub(super) const TINY: f64 = 1e-90;
/// The SNR of a focused beam below which a search for it is hopeless.
const LEAST_FOCUSED_SNR: f64 = 30.0;
/// The direct path is kept above this share of the noise's amplitude, from where it can grow.
const LEAST_DIRECT: f64 = 0.2;

#[derive(Clone, Copy, Debug)]
pub(super) struct SignalLevels {
    /// A and S, the mean size of the path's gain and its variance from stage to stage.
    pub amplitude: f64,
    pub spread: f64,
    /// From 0 to 1: how little A is to be trusted, since the user has not been heard for long.
    pub doubt: f64,
    /// |d|, and the probability that its phase against the path holds from step to step.
    pub direct: f64,
    pub stillness: f64,
    /// σ², and the stages that it rests on.
    pub noise: f64,
    pub stages: f64,
    /// Whether the readings have phases, and the probability that those hold through a stage.
    pub has_phase: bool,
    pub coherence: f64,
    /// What the best beam brings of a path of gain 1.
    pub focused_amplitude: f64,
}

/// What some readings say of the levels, under one hypothesis or on average.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LevelStatistics {
    /// The probability that the path was there. The next two are multiplied by it.
    pub lit: f64,
    /// The change of |α| from A, over A, and its mean square.
    pub change: f64,
    pub squared_change: f64,
    /// The shares by which |d| and σ² are too small.
    pub direct_change: f64,
    pub excess: f64,
    /// Whether each of the two phases held, less the probability of that.
    pub stillness: f64,
    pub coherence: f64,
}

impl LevelStatistics {
    pub fn add(&mut self, weight: f64, other: &Self) {
        self.lit += weight * other.lit;
        self.change += weight * other.change;
        self.squared_change += weight * other.squared_change;
        self.direct_change += weight * other.direct_change;
        self.excess += weight * other.excess;
        self.stillness += weight * other.stillness;
        self.coherence += weight * other.coherence;
    }
}

impl SignalLevels {
    /// From the readings of a search that found nothing.
    pub fn guessed(readings: &[Complex32], has_phase: bool, focused_amplitude: f64) -> Self {
        let noise = mean_power(readings).max(TINY) / 2.0;
        let power = noise * (LEAST_FOCUSED_SNR / focused_amplitude.powi(2)).max(1.0);
        Self {
            amplitude: power.sqrt(),
            spread: power,
            doubt: 1.0,
            direct: LEAST_DIRECT * noise.sqrt(),
            stillness: 0.5,
            noise,
            stages: 2.0,
            has_phase,
            coherence: 0.5,
            focused_amplitude,
        }
    }

    /// Fits |y| = A·|g + d/A| to a search's readings and their `signals` at the source that it found.
    /// Also gives d/A.
    pub fn fitted(
        self,
        readings: &[Complex32],
        signals: &[Complex32],
        may_have_direct: bool,
    ) -> (Self, Complex32) {
        const MEDIAN_SQUARED_NORMAL: f64 = 0.455;
        const SIZES: i32 = 16;
        const PHASES: usize = 24;
        let unit = mean_power(readings).max(TINY);
        // A, and each reading's squared error in units of their mean power.
        let fit = |direct: Complex32| {
            let pairs = || {
                readings
                    .iter()
                    .zip(signals)
                    .map(move |(&y, g)| (widen(y).norm(), widen(g + direct).norm()))
            };
            let energy: f64 = pairs().map(|(_, g)| g * g).sum();
            let amplitude = pairs().map(|(y, g)| y * g).sum::<f64>() / energy.max(TINY);
            (amplitude, pairs().map(move |(y, g)| ((y - amplitude * g).powi(2) / unit) as f32))
        };
        // A direct path must halve the squares to count.
        let mut least = fit(Complex32::ZERO).1.sum::<f32>() / 2.0;
        let mut direct = Complex32::ZERO;
        for size in 0..if may_have_direct { SIZES } else { 0 } {
            for phase in 0..PHASES {
                let size = 4.0 * self.focused_amplitude as f32 * 0.72f32.powi(size);
                let tried = Complex32::from_polar(size, TAU * phase as f32 / PHASES as f32);
                let squares = fit(tried).1.sum();
                if squares < least {
                    least = squares;
                    direct = tried;
                }
            }
        }
        let (amplitude, squares) = fit(direct);
        let mut levels = Self {
            amplitude,
            spread: (0.15 * amplitude).powi(2),
            doubt: 0.0,
            direct: amplitude * f64::from(direct.norm()),
            noise: 2.0 * unit * f64::from(median(squares)) / MEDIAN_SQUARED_NORMAL,
            stages: 6.0,
            ..self
        };
        levels.bound();
        (levels, direct)
    }

    /// The A that probes are made for. In doubt it is drawn anew each time, down to the least that
    /// could be found, since a weak user is heard only by narrow beams.
    pub fn assumed_amplitude(&self, rng: &mut ChaCha8Rng) -> f64 {
        let least = (LEAST_FOCUSED_SNR * self.noise).sqrt() / self.focused_amplitude;
        self.amplitude * (least / self.amplitude).min(1.0).powf(self.doubt * uniform(rng).sqrt())
    }

    /// No beam brings more than the best one, so a reading above that raises A at once.
    pub fn allow(&mut self, readings: &[Complex32]) {
        const MARGIN: f64 = 1.5;
        for &reading in readings {
            let signal = widen(reading).norm() - MARGIN * self.direct - 3.0 * self.noise.sqrt();
            self.amplitude = self.amplitude.max(signal / self.focused_amplitude / MARGIN);
        }
    }

    /// Takes in a stage's mean lesson.
    pub fn learn(&mut self, lesson: &LevelStatistics, is_in_sight: bool) {
        /// The bounds of S/A².
        const SPREADS: [f64; 2] = [0.002, 0.5];
        /// σ² is about the mean of so many stages, none of which counts for more than this.
        const NOISE_STAGES: f64 = 20.0;
        const MOST_EXCESS: f64 = 3.0;
        let rate = TUNING.learning_rate;
        let old = self.spread / self.amplitude.powi(2);
        let spread = old + rate * (lesson.squared_change - lesson.lit * old);
        self.amplitude *= 1.0 + (rate + self.doubt / 2.0) * lesson.change;
        self.spread = spread.clamp(SPREADS[0], SPREADS[1]) * self.amplitude.powi(2);
        self.doubt =
            if is_in_sight { 0.7 * self.doubt } else { (self.doubt + TUNING.doubt).min(1.0) };
        self.direct *= 1.0 + 2.5 * rate * lesson.direct_change.min(1.0);
        self.stillness = (self.stillness + 2.0 * rate * lesson.stillness).clamp(0.05, 0.9);
        self.coherence = (self.coherence + rate * lesson.coherence).clamp(0.02, 0.98);
        self.stages = (self.stages + 1.0).min(NOISE_STAGES);
        self.noise *= 1.0 + lesson.excess.min(MOST_EXCESS) / self.stages;
        self.bound();
    }

    fn bound(&mut self) {
        self.noise = self.noise.max(1e-4 * self.amplitude.powi(2)).max(TINY);
        self.amplitude = self.amplitude.max(1e-3 * self.noise.sqrt());
        self.spread = self.spread.max(TINY * TINY);
        self.direct = self.direct.max(LEAST_DIRECT * self.noise.sqrt());
    }
}
