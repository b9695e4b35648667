//! How much of what the paths leave is signal that the beam misses, and how much is noise.
//!
//! To a new probe, weak echoes and faulty elements look just like noise. But they repeat when a probe
//! is repeated, and they fill only some of a band's taps. So a residual has the variance n + c·q·P, for the
//! noise power n, the known paths' power P and the missing share q. c is the probe's power that goes
//! elsewhere than to the known paths, and 0 for a repeat's difference or an empty tap. Both unknowns
//! are summed out over a grid.

use xlris_base::simd::{exp_negative, ln, vectorised};

use super::fit::{Evidence, PathFit};
use super::noise::Phases;
use super::path::GainOrigin;
use super::scan::Scan;
use crate::tuning;

/// The grid of q: its least point, which stands for all below, and the factor from each to the next.
const LEAST_SHARE: f64 = 0.002;
const SHARE_STEP: f64 = 1.5;
const SHARES: usize = 28;
/// The same for n, over the residuals' variance.
const LEAST_NOISE: f64 = 0.002;
const NOISE_STEP: f64 = 1.4;
const NOISES: usize = 22;
/// A scan picks the best of many cells, which absorbs so many values beyond the path's parameters.
const SCANNED_VALUES: f64 = 3.0;

/// A sum of squares, and as how many complex values it counts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Squares {
    pub sum: f64,
    pub freedom: f64,
    /// Σ freedom·c.
    pub exposure: f64,
}

impl Squares {
    fn add(&mut self, square: f64, freedom: f64, exposure: f64) {
        self.sum += square;
        self.freedom += freedom;
        self.exposure += freedom * exposure;
    }

    fn mean_exposure(self) -> f64 {
        self.exposure / self.freedom.max(f64::MIN_POSITIVE)
    }

    fn mean(self) -> f64 {
        (self.sum / self.freedom).max(1e-30)
    }

    /// ln of its likelihood under each of the `noises` beside a `missing` power, over that under the
    /// likeliest variance.
    #[inline(always)]
    fn log_likelihoods(self, noises: &[f64; NOISES], missing: f64) -> [f32; NOISES] {
        /// The errors are Gaussian only roughly, so no sum counts for more values than this.
        const MOST_FREEDOM: f64 = 100.0;
        let mut logs = [0.0; NOISES];
        if self.freedom > 0.0 {
            let [mean, heard] = [self.mean(), self.mean_exposure() * missing];
            for (log, noise) in logs.iter_mut().zip(noises) {
                let ratio = (mean / (noise + heard)).clamp(1e-30, 1e30) as f32;
                *log = self.freedom.min(MOST_FREEDOM) as f32 * (ln(ratio) - ratio + 1.0);
            }
        }
        logs
    }
}

/// What the readings say of n and q.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Leftover {
    /// Of the probes that mostly miss the known paths, of those that mostly hit them, and of the noise alone.
    pub residuals: Squares,
    pub aimed: Squares,
    pub noise: Squares,
    /// P in the taps that the residuals are from.
    pub power: f64,
}

impl Leftover {
    /// What a `fit` leaves at the taps of its strongest path.
    pub fn of_fit(data: Evidence, fit: &PathFit, power: f64) -> Self {
        let tones = &data.model.tones;
        let is_absent = fit.phases == Phases::Absent;
        let delay = fit.paths[fit.strongest()].gain.delay;
        let centre = if is_absent { 0.0 } else { delay - fit.noise.origin };
        let is_own = |tap: usize| tones.distance(tap as f64, centre) <= 0.5 + tones.spread / 4.0;
        let taps = (0..tones.len()).filter(|&tap| is_own(tap)).count().max(1);
        let direct: f64 = fit.directs.iter().map(|own| own.value.norm_sqr()).sum();

        let mut exposures = Vec::with_capacity(data.record.len());
        for (pilot, probe) in data.record.probes.iter().enumerate() {
            let taken: f64 = fit
                .paths
                .iter()
                .map(|path| path.captured(pilot * tones.len() + tones.len() / 2))
                .sum();
            exposures.push((probe.power - taken).max(0.1 * probe.power));
        }
        let mut residuals = Squares::default();
        let mut aimed = Squares::default();
        for (reading, error) in fit.misfit.errors.iter().enumerate() {
            let tap = reading % tones.len();
            if is_own(tap) {
                // A reading counts as far as its variance is that of a probe which misses the paths.
                let usual = fit.noise.taps[tap] + fit.noise.relative * direct;
                let share = (usual / fit.noise.variance(&fit.misfit, reading)).min(1.0);
                let square =
                    (share * f64::from(error.norm_sqr())).min(f64::from(tuning::GLITCH) * usual);
                let pilot = reading / tones.len();
                let is_aimed = exposures[pilot] < 0.5 * data.record.probes[pilot].power;
                let squares = if is_aimed { &mut aimed } else { &mut residuals };
                squares.add(
                    share * square,
                    share * fit.freedoms[reading] / 2.0,
                    share * exposures[pilot],
                );
            }
        }
        let picked = fit.paths.iter().filter(|path| path.gain.origin == GainOrigin::Scan).count();
        let absorbed = SCANNED_VALUES * picked as f64;
        let kept = residuals.freedom / (residuals.freedom + absorbed).max(1e-9);
        residuals.freedom *= kept;
        residuals.exposure *= kept;
        let noise = noise_squares(data, fit.phases, Some(fit.noise.floor));
        Self { residuals, aimed, noise, power: power * tones.len() as f64 / taps as f64 }
    }

    /// What the likely paths of a `scan` leave, before any is known.
    pub fn of_scan(data: Evidence, scan: &Scan) -> Self {
        let Some(model) = scan.model() else { return Self::default() };
        let tones = &data.model.tones;
        let averaged = tones.len() as f64 / tones.parts.count as f64;
        let freedom = f64::from(model.regression.freedom() * model.regression.count);
        let variance = f64::from(scan.noise()) * averaged;
        Self {
            residuals: Squares { sum: variance * freedom, freedom, exposure: freedom },
            aimed: Squares::default(),
            noise: noise_squares(data, model.phases, None),
            power: f64::from(scan.power()) * averaged,
        }
    }

    /// Adds the sums of `earlier` steps. Each fades as new values take its place, and not with time.
    pub fn after(mut self, earlier: &Self) -> Self {
        /// The values that a sum remembers.
        const MEMORY: f64 = 48.0;
        let mine = [&mut self.residuals, &mut self.aimed, &mut self.noise];
        for (own, earlier) in
            mine.into_iter().zip([earlier.residuals, earlier.aimed, earlier.noise])
        {
            let share = (-own.freedom / MEMORY).exp();
            own.add(share * earlier.sum, share * earlier.freedom, earlier.mean_exposure());
        }
        self
    }
}

/// From the empty taps, whose variance a fit may have as its `floor`, or else from the repeated probes.
fn noise_squares(data: Evidence, phases: Phases, floor: Option<f64>) -> Squares {
    let tones = &data.model.tones;
    let readings = &data.record.readings;
    let share = phases.dimensions() as f64 / 2.0;
    let mut squares = Squares::default();
    if let Some(quantile) = tones.noise_floor(readings) {
        let freedom = share * readings.len() as f64 / 4.0;
        let of_readings = f64::from(quantile) * if data.record.has_phase { 1.0 } else { 2.0 };
        squares.add(freedom * floor.unwrap_or(of_readings), freedom, 0.0);
        return squares;
    }
    for pilots in &data.record.repeats {
        let [first, second] = pilots.map(|pilot| &readings[pilot * tones.len()..][..tones.len()]);
        for (a, b) in first.iter().zip(second) {
            if phases.is_coherent() {
                squares.add(f64::from((a - b).norm_sqr()) / 2.0, 1.0, 0.0);
            } else {
                squares.add(f64::from(a.norm() - b.norm()).powi(2) / 2.0, 0.5, 0.0);
            }
        }
    }
    squares
}

/// What speaks for or against a missing share before the residuals do.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MissingPrior {
    /// The share of the known power that is in echoes. Those have weaker kin.
    pub echoes: f64,
    /// The share that the site's map expects.
    pub mapped: Option<f64>,
    /// A scan's evidence for one more path. If negative, it speaks against a large share.
    pub log_odds: f64,
}

impl MissingPrior {
    /// The weight of each q of the grid, where a scan looks for a path of the share `sought`.
    fn weights(self, sought: f64) -> [f64; SHARES] {
        let leading = tuning::LEADING_ECHO;
        // Even in ln q up to about 1, and ever rarer beyond.
        let mut weights = shares().map(|share| 1.0 / (1.0 + share));
        let rest: f64 = weights[1..].iter().sum();
        weights[0] = rest * tuning::CLEAN_SHARE / (1.0 - tuning::CLEAN_SHARE);
        let total: f64 = weights.iter().sum();
        for (weight, share) in weights.iter_mut().zip(shares()) {
            *weight /= total * (1.0 + (leading / 2.0 * self.echoes / share).powi(2));
            if let Some(mapped) = self.mapped {
                // Log-normal, with a deviation of one e-fold.
                let bell = (-0.5 * (share / mapped.max(0.005)).ln().powi(2)).exp();
                let stray = f64::from(tuning::STRAY_SHARE);
                *weight = stray * *weight + (1.0 - stray) * bell * SHARE_STEP.ln() / 2.5;
            }
            // Faulty elements are no path, and the scan would have met a strong path sooner.
            let faulty = f64::from(tuning::UNUSUAL);
            let strength = (leading * share / sought).min(3.0);
            *weight *= faulty + (1.0 - faulty) * (self.log_odds.min(0.0) * strength).exp();
        }
        weights
    }
}

/// The posterior of q.
#[derive(Clone, Debug)]
pub(crate) struct Missing {
    pub leftover: Leftover,
    weights: [f64; SHARES],
    /// E[n].
    pub noise: f64,
}

impl Missing {
    pub fn new(leftover: Leftover, prior: MissingPrior) -> Self {
        let Leftover { residuals, aimed, noise, power } = leftover;
        let freedom = residuals.freedom + aimed.freedom;
        let level =
            (if freedom > 1e-9 { (residuals.sum + aimed.sum) / freedom } else { power }).max(1e-30);
        let noises: [f64; NOISES] =
            std::array::from_fn(|step| level * LEAST_NOISE * NOISE_STEP.powi(step as i32));
        let noise_logs = noise.log_likelihoods(&noises, 0.0);
        let highest = noise_logs.into_iter().fold(f32::MIN, f32::max);
        let mut weights = prior.weights(f64::from(tuning::PATH_POWER) * level / power.max(1e-30));
        let mut mean_noise = 0.0;
        for (weight, share) in weights.iter_mut().zip(shares()) {
            let of_noises = vectorised(
                #[inline(always)]
                || {
                    let of_aimed = aimed.log_likelihoods(&noises, share * power);
                    let mut values = residuals.log_likelihoods(&noises, share * power);
                    for step in 0..NOISES {
                        let log = noise_logs[step] - highest + values[step] + of_aimed[step];
                        values[step] = exp_negative(log.min(0.0));
                    }
                    values
                },
            );
            let mut likelihood = 1e-30;
            for (variance, own) in noises.iter().zip(of_noises) {
                likelihood += f64::from(own);
                mean_noise += *weight * f64::from(own) * variance;
            }
            *weight *= likelihood;
        }
        let total: f64 = weights.iter().sum();
        Self { leftover, weights: weights.map(|weight| weight / total), noise: mean_noise / total }
    }

    /// The posterior of a `function` of q.
    pub fn of(&self, function: impl Fn(f64) -> f64) -> Outcomes {
        Outcomes { weights: self.weights, values: shares().map(function) }
    }

    /// E[q/(1 + q)], the share of all power that is missing.
    pub fn share(&self) -> f64 {
        self.of(|share| share / (1.0 + share)).mean()
    }

    /// The share of a residual's variance that is missing signal.
    pub fn heard(&self) -> f64 {
        let missing = self.of(|share| share).mean() * self.leftover.power;
        missing / (missing + self.noise).max(f64::MIN_POSITIVE)
    }
}

/// The values that something may have, each with its probability.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outcomes {
    weights: [f64; SHARES],
    values: [f64; SHARES],
}

impl Outcomes {
    pub fn mean(&self) -> f64 {
        self.expect(|value| value)
    }

    /// How far it is expected to fall short of a `target`.
    pub fn shortfall(&self, target: f64) -> f64 {
        self.expect(|value| (target - value).max(0.0))
    }

    fn expect(&self, function: impl Fn(f64) -> f64) -> f64 {
        self.weights.iter().zip(self.values).map(|(weight, value)| weight * function(value)).sum()
    }
}

fn shares() -> [f64; SHARES] {
    std::array::from_fn(|step| LEAST_SHARE * SHARE_STEP.powi(step as i32))
}
