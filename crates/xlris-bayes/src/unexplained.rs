//! How much of what a fit leaves is signal that the beam misses, and how much is noise.
//!
//! To a new probe, weak echoes and faulty elements look just like noise. But they repeat when a probe
//! is repeated, and noise does not. So the residual's variance is n + q·P, for the noise power n, the
//! power P of the paths that have been found and the missing share q, and the difference between two
//! readings of one probe has the variance 2·n. Both unknowns are summed out over a grid.

use xlris_base::simd::{exp_negative, ln};

use crate::fit::PathFit;
use crate::record::Observations;
use crate::tuning::TUNING;

/// The grid of q, as its least point, its factor and its number of points.
const SHARES: (f64, f64, i32) = (0.002, 1.5, 20);
/// The same for n, over the residual's variance.
const NOISES: (f64, f64, i32) = (0.002, 1.4, 22);

/// The least q stands for all below it, and has the weight of this many points: a third of the prior.
const CLEAN_WEIGHT: f64 = 8.0;

/// What a fit leaves, divided into its parts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unexplained {
    /// E[n] and E[q]·P.
    pub noise: f64,
    pub power: f64,
    /// The share of the best beam's power that is expected to be lost to it.
    pub loss: f64,
    /// The rms of that share. A search that stopped by the mean would stop on its lucky readings.
    pub risk: f64,
}

impl Unexplained {
    /// `log_odds` is the scan's evidence for one more path. If negative, it speaks against a large q.
    pub fn new(fit: &PathFit, record: &Observations, log_odds: f64) -> Self {
        let (residual, freedom) = fit.residual(record);
        let noises = noise_likelihoods(&repeats(fit, record), residual);
        let power = fit.power();
        // Echoes that have been found have weaker kin.
        let strongest = fit.paths.iter().map(|path| path.gain().norm_sqr()).fold(0.0, f64::max);
        let echoes = 1.0 - strongest / power;
        // Beside one path alone, about half as much is hidden.
        let richness = (echoes / f64::from(TUNING.echo_power)).min(1.0);
        let hidden = TUNING.hidden_power * (1.0 + richness) / 2.0;
        let mut total = f64::MIN_POSITIVE;
        let mut sums = Self { noise: 0.0, power: 0.0, loss: 0.0, risk: 0.0 };
        for step in 0..SHARES.2 {
            let share = SHARES.0 * SHARES.1.powi(step);
            // The scan looks for a path of power ρ·σ², and would have met a stronger one sooner.
            let sought = f64::from(TUNING.path_power) * residual / power;
            let strength = (TUNING.leading_echo * share / sought).min(3.0);
            let diffuse = f64::from(TUNING.unusual);
            let unseen = diffuse + (1.0 - diffuse) * (log_odds.min(0.0) * strength).exp();
            let mut prior = if step == 0 { CLEAN_WEIGHT } else { (1.0 + share).powi(-2) };
            prior /= 1.0 + (TUNING.leading_echo / 2.0 * echoes / share).powi(2);
            let loss = hidden * share / (1.0 + hidden * share);
            for (noise, log) in &noises {
                // A fit with many readings is still only a model, so the likelihood is kept broad.
                let ratio = residual / (noise + share * power);
                let log =
                    log + freedom.min(20.0) * f64::from(ln(ratio as f32) - ratio as f32 + 1.0);
                let weight = prior * unseen * f64::from(exp_negative(log.min(0.0) as f32));
                total += weight;
                sums.noise += weight * noise;
                sums.power += weight * share * power;
                sums.loss += weight * loss;
                sums.risk += weight * loss * loss;
            }
        }
        Self {
            noise: sums.noise / total,
            power: sums.power / total,
            loss: sums.loss / total,
            risk: (sums.risk / total).sqrt(),
        }
    }
}

/// Each n of the grid, with ln of its likelihood over the likeliest's.
fn noise_likelihoods(repeats: &[Repeat], residual: f64) -> Vec<(f64, f64)> {
    let mut noises = Vec::new();
    for step in 0..NOISES.2 {
        let noise = residual * NOISES.0 * NOISES.1.powi(step);
        let mut log = 0.0;
        for repeat in repeats {
            let variance = noise + repeat.relative_variance;
            log -= repeat.freedom * ((variance / residual).ln() + repeat.square / variance);
        }
        noises.push((noise, log));
    }
    let highest = noises.iter().map(|(_, log)| *log).fold(f64::MIN, f64::max);
    noises.iter().map(|(noise, log)| (*noise, log - highest)).collect()
}

/// Two readings of one probe.
struct Repeat {
    /// Half their squared difference, which has the mean n + μ·|s|².
    square: f64,
    /// μ·|s|².
    relative_variance: f64,
    /// 1 for complex readings, and ½ for amplitudes.
    freedom: f64,
}

fn repeats(fit: &PathFit, record: &Observations) -> Vec<Repeat> {
    let mut repeats = Vec::with_capacity(record.repeats.len());
    for &[first, second] in &record.repeats {
        if second >= fit.readings() {
            break;
        }
        let [a, b] = [first, second].map(|reading| record.readings[reading]);
        let square =
            if fit.is_coherent { (a - b).norm_sqr() / 2.0 } else { (a.norm() - b.norm()).powi(2) };
        repeats.push(Repeat {
            square: square.into(),
            relative_variance: fit.noise() * f64::from(fit.account(first).weight.recip() - 1.0),
            freedom: if fit.is_coherent { 1.0 } else { 0.5 },
        });
    }
    repeats
}
