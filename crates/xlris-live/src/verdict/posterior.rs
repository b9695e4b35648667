//! What readings of random beams say about a beam's loss. The parent module derives it.
//!
//! Amplitudes count in units of the beam's own. A random beam reads |d + w|, where d is what does not
//! switch, and w is complex Gaussian: the surface's scatter c² and the receiver's noise σ². The beam
//! adds 1 − d, and the best beam would add √G·c.

use std::f64::consts::TAU;
use std::ops::RangeInclusive;

use xlris_base::middles;

/// The variance of ln |y| in one reading: (0.3 dB)², as rounding to whole dB brings.
const METER_VARIANCE: f64 = 0.0012;
/// The density of ln |y| for a glitch: one reading in 200, anywhere within 50 dB.
const GLITCH_DENSITY: f64 = 0.001;
/// The same for a jump of the level: one step in 30, anywhere within 10 dB.
const JUMP_DENSITY: f64 = 0.03;
/// The power of jitter passes this many times its mean once in 50.
const JITTER_LUCK: f64 = 4.0;
/// σ² / (c² + σ²), with its prior weight. Most searches need random beams above the noise.
const NOISE_SHARES: [(f64, f64); 5] =
    [(0.02, 0.6), (0.2, 0.15), (0.5, 0.1), (0.8, 0.075), (0.97, 0.075)];
/// The prior of d is flat up to 1.5 times the random beams' median, with a quarter of its weight at 0.
const DIRECT_STEPS: u32 = 48;
const WEIGHT_OF_NO_DIRECT: f64 = DIRECT_STEPS as f64 / 3.0;
/// The prior of c² + σ² is flat over these dB, counted from that median.
const VARIANCE_DB: RangeInclusive<i32> = -42..=12;

/// The readings of one beam's checks, each over the beam's own amplitude at the time.
#[derive(Default)]
pub(super) struct CheckAmplitudes {
    /// The first reading of each random beam.
    pub randoms: Vec<f64>,
    /// The second readings of the first few of those.
    pub repeats: Vec<f64>,
    /// ln of each of the beam's own amplitudes over the one before.
    pub steps: Vec<f64>,
}

/// What the surface's beams give, over c². It is unknown for a controller's own codewords.
#[derive(Clone, Copy)]
pub(super) struct SurfaceGain {
    /// G, the best beam's power.
    pub gain: f64,
    /// The power of the luckiest random beam.
    pub luck: f64,
}

/// What a beam must reach, besides adding more than chance.
#[derive(Clone, Copy)]
pub(super) struct Requirement {
    /// 1 > (d + √G·c) / 2: it is within 6 dB of the best beam.
    pub limits_loss: bool,
    /// After few readings, d is left out of both beams, and c² counts as d²/20 at least.
    pub is_early: bool,
}

/// One point of the grid.
struct CheckLevels {
    /// |d|.
    direct: f64,
    /// c².
    scatter: f64,
    /// σ².
    noise: f64,
}

impl CheckLevels {
    /// All that varies between two readings of a random beam: σ², and the meter's error.
    fn jitter(&self) -> f64 {
        self.noise + 2.0 * METER_VARIANCE * self.direct.powi(2)
    }

    /// With V = c² + jitter and ρ = c²/V, a first reading is Rice(d, V), a second one is about
    /// Rice(d + ρ·(first − d), (1 − ρ²)·V), and a step is Gaussian with the variance of two readings.
    fn likelihood(&self, read: &CheckAmplitudes) -> f64 {
        let variance = self.scatter + self.jitter();
        let correlation = self.scatter / variance;
        let mut likelihood = 1.0;
        for &first in &read.randoms {
            likelihood *= rice(first, self.direct, variance) + GLITCH_DENSITY;
        }
        for (&first, &second) in read.randoms.iter().zip(&read.repeats) {
            let centre = self.direct + correlation * (first - self.direct);
            let unexplained = (1.0 - correlation.powi(2)) * variance;
            likelihood *= rice(second, centre, unexplained) + GLITCH_DENSITY;
        }
        let of_step = self.noise + 2.0 * METER_VARIANCE;
        for step in &read.steps {
            let gaussian = (-step * step / (2.0 * of_step)).exp() / (TAU * of_step).sqrt();
            likelihood *= gaussian + JUMP_DENSITY;
        }
        likelihood
    }

    /// 1 − d ≤ √(2G)·c: no beam adds more than the best one, with 3 dB allowed for an error in G.
    fn is_possible(&self, SurfaceGain { gain, .. }: SurfaceGain) -> bool {
        1.0 - self.direct <= (2.0 * gain * self.scatter).sqrt()
    }

    /// (1 − d)² > luck·c² + 4·jitter, and whatever else is required.
    fn meets(&self, benchmark: Option<SurfaceGain>, requirement: Requirement, read: usize) -> bool {
        let by_jitter = JITTER_LUCK * self.jitter();
        let Some(SurfaceGain { gain, luck }) = benchmark else {
            // A controller's own codewords differ by design, so only jitter counts as chance. Its noise
            // averages out as more than the first four are `read`, and the meter's rounding does not.
            let others = (self.direct.powi(2) + self.scatter).sqrt();
            let averaged = self.noise * (1.0 - 4.0 / read as f64);
            return 1.0 - others > (by_jitter - JITTER_LUCK * averaged).sqrt();
        };
        let Requirement { limits_loss, is_early } = requirement;
        let scatter = self.scatter.max(if is_early { self.direct.powi(2) / 20.0 } else { 0.0 });
        let help = if is_early { 0.0 } else { self.direct };
        let added = 1.0 - self.direct;
        let is_near_best = 2.0 * (help + added) > help + (gain * scatter).sqrt();
        added > (luck * scatter + by_jitter).sqrt() && (is_near_best || !limits_loss)
    }
}

/// The probability of each d, c and σ on a grid.
pub(super) struct LossPosterior {
    benchmark: Option<SurfaceGain>,
    readings: usize,
    grid: Vec<(CheckLevels, f64)>,
}

impl LossPosterior {
    /// There is none before a random beam has been read.
    pub fn new(read: &CheckAmplitudes, benchmark: Option<SurfaceGain>) -> Option<Self> {
        // However weak the random beams read, the grid must reach levels that are possible.
        let least = benchmark.map_or(0.0, |benchmark| 0.5 / benchmark.gain.sqrt());
        let [_, median] = middles(read.randoms.iter().copied())?;
        let unit = median.max(least);
        let mut grid = Vec::new();
        for step in 0..=DIRECT_STEPS {
            let direct = 1.5 * unit * f64::from(step) / f64::from(DIRECT_STEPS);
            let direct_prior = if step == 0 { WEIGHT_OF_NO_DIRECT } else { 1.0 };
            for level_db in VARIANCE_DB {
                let variance = unit * unit * 10f64.powf(f64::from(level_db) / 10.0);
                for (share, noise_prior) in NOISE_SHARES {
                    let noise = share * variance;
                    let levels = CheckLevels { direct, scatter: variance - noise, noise };
                    if benchmark.is_none_or(|benchmark| levels.is_possible(benchmark)) {
                        let weight = direct_prior * noise_prior * levels.likelihood(read);
                        grid.push((levels, weight));
                    }
                }
            }
        }
        let total: f64 = grid.iter().map(|(_, weight)| weight).sum();
        for (_, weight) in &mut grid {
            *weight /= total;
        }
        Some(Self { benchmark, readings: read.randoms.len() + read.repeats.len(), grid })
    }

    /// The probability that the beam adds more than chance, and meets the requirement.
    pub fn probability(&self, requirement: Requirement) -> f64 {
        let is_met =
            |levels: &CheckLevels| levels.meets(self.benchmark, requirement, self.readings);
        self.grid.iter().filter(|(levels, _)| is_met(levels)).map(|(_, weight)| weight).sum()
    }

    /// The `quantiles` of the loss, 20·log₁₀(d + √G·c), if G is known. None is below 0.
    pub fn loss_db(&self, quantiles: [f64; 3]) -> Option<[f64; 3]> {
        let gain = self.benchmark?.gain;
        let mut bests = Vec::new();
        for (levels, weight) in &self.grid {
            bests.push((levels.direct + (gain * levels.scatter).sqrt(), *weight));
        }
        bests.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut below = 0.0;
        for (_, weight) in &mut bests {
            below += *weight;
            *weight = below;
        }
        Some(quantiles.map(|quantile| {
            let (best, _) = bests[bests.partition_point(|(_, below)| *below < quantile)];
            20.0 * best.max(1.0).log10()
        }))
    }
}

/// The density of ln x where x = |m + w| and w ~ CN(0, V): 2x²/V · exp(−(x² + m²)/V) · I₀(2xm/V).
fn rice(amplitude: f64, centre: f64, variance: f64) -> f64 {
    let gaussian = (-(amplitude - centre).powi(2) / variance).exp();
    let bessel = scaled_i0(2.0 * amplitude * centre / variance);
    2.0 * amplitude * amplitude / variance * gaussian * bessel
}

/// I₀(z)·exp(−z) to 1%, by a rational function that joins its limits at 0 and at infinity.
fn scaled_i0(z: f64) -> f64 {
    let square = z * z;
    let rational = (1.0 + 0.24273 * square) / (1.0 + 0.43023 * square);
    (1.0 + (-2.0 * z).exp()) / 2.0 * rational / (1.0 + square / 4.0).sqrt().sqrt()
}
