//! One place from each particle, weighed by the readings of a step.
//!
//! The readings are y = exp(jφ)·(α·g + o) + noise, where g is the place's response, α the leading path's
//! gain and o what all other paths bring. α and o are Gaussian about their forecasts, and φ is unknown.

use num_complex::{Complex32, Complex64};
use rand::rngs::ChaCha8Rng;
use xlris_base::random::uniform;
use xlris_base::{argmax, dot, narrow, resample, widen};
use xlris_geometry::Point;

use super::cloud::Cloud;
use crate::paths::{PathModel, ProbeTarget, SentProbe};
use crate::source::{Covariance, Source, add_outer};
use crate::tuning;

/// No particle is narrowed below this rms phase. A beam that is off by it loses 0.6%.
const FINEST: f64 = 0.08;
/// The probability that a step's readings are a glitch.
const GLITCH_PROBABILITY: f64 = 1e-3;

struct PlaceSample {
    place: Point,
    source: Source,
    /// The rms phase to the nearest other sample.
    spacing: f64,
    /// Its response in each part of the band, and that to each probe so far.
    waves: Vec<Vec<Complex32>>,
    signals: Vec<Complex32>,
    /// Its posterior, and the probability that its path is blocked.
    weight: f64,
    blocked: f64,
    /// The likeliest exp(jφ).
    turn: Complex32,
}

/// One reading, with the mean of o, and the variance of o and the noise together.
#[derive(Clone, Copy)]
pub(super) struct LeadReading {
    pub value: Complex32,
    pub others: Complex32,
    pub variance: f64,
}

/// The forecast of α, and the probability that the phase holds through a step.
#[derive(Clone, Copy)]
pub(super) struct LeadForecast {
    pub gain: Complex64,
    pub variance: f64,
    pub coherence: f64,
}

pub(super) struct PlaceSamples {
    all: Vec<PlaceSample>,
    /// ln of how much likelier the readings are than without the path.
    pub log_evidence: f64,
    /// The probability that the phase has held.
    pub coherence: f64,
}

/// The posterior's heaviest mode.
#[derive(Clone, Copy, Default)]
pub(super) struct Focus {
    pub source: Source,
    pub covariance: Covariance,
    /// The share of the best beam's power that a beam on it should get.
    pub served: f64,
    /// The probability that the path is not blocked.
    pub clear: f64,
    /// The source's velocity, and its deviation across the line of sight.
    pub velocity: Point,
    pub speed_deviation: f64,
    /// About the probability that it moves by less than a wavelength a step.
    pub slow: f64,
}

impl Focus {
    /// Whether the path has just been heard about there.
    pub fn is_in_sight(&self) -> bool {
        self.clear > 0.5 && self.served > 0.5
    }
}

impl PlaceSamples {
    /// Draws each particle's sample, and narrows the particle to the gap that it fills among them.
    pub fn new(model: &PathModel, cloud: &mut Cloud, coherence: f64, rng: &mut ChaCha8Rng) -> Self {
        let sights: Vec<_> = cloud.particles.iter().map(|own| cloud.sight(own.place())).collect();
        let mut draws = Vec::with_capacity(sights.len());
        for (particle, sight) in cloud.particles.iter().zip(&sights) {
            draws.push(particle.draw(sight.axes, rng));
        }
        let sources: Vec<Source> = draws.iter().map(|draw| Source::at(draw.place)).collect();
        let spacings = spacings(cloud.resolution.scales(&Source::default()), &sources);
        let mut all = Vec::with_capacity(sources.len());
        for (number, particle) in cloud.particles.iter_mut().enumerate() {
            particle.narrow(&draws[number], sights[number].sizes(spacings[number].max(FINEST)));
            all.push(PlaceSample {
                place: draws[number].place,
                source: sources[number],
                spacing: spacings[number],
                waves: model.waves(&sources[number], model.aperture().len(), &model.tones.parts),
                signals: Vec::new(),
                weight: particle.weight,
                blocked: particle.blocked,
                turn: Complex32::ONE,
            });
        }
        Self { all, log_evidence: 0.0, coherence }
    }

    /// Works out each sample's response to a new probe.
    pub fn hear(&mut self, model: &PathModel, probe: &SentProbe) {
        let excitations =
            model.tones.parts.disperse(probe.excitation.to_vec(), || probe.delays.to_vec());
        for sample in &mut self.all {
            for (wave, excitation) in sample.waves.iter().zip(&excitations) {
                sample.signals.push(dot(&wave[..excitation.len()], excitation));
            }
        }
    }

    /// Weighs the samples by all `readings` of the step.
    pub fn weigh(&mut self, cloud: &Cloud, readings: &[LeadReading], lead: LeadForecast) {
        let nothing = vec![Complex32::ZERO; readings.len()];
        let blockage = account(readings, &nothing, lead, 0.0).log_likelihood;
        let mut glitch = 0.0;
        for reading in readings {
            let power = f64::from(reading.value.norm_sqr());
            glitch -= power / (power + reading.variance) + (power + reading.variance).ln();
        }
        let mut logs = Vec::with_capacity(self.all.len());
        let mut coherences = Vec::with_capacity(self.all.len());
        for (sample, particle) in self.all.iter_mut().zip(&cloud.particles) {
            let lit = account(readings, &sample.signals, lead, sample.spacing);
            let (log, shares) = either([
                (1.0 - particle.blocked, lit.log_likelihood),
                (particle.blocked, blockage),
                (GLITCH_PROBABILITY, glitch),
            ]);
            sample.blocked = (shares[1] + shares[2] * particle.blocked).min(1.0);
            sample.turn = lit.turn;
            logs.push(log);
            coherences.push(shares[0] * lit.coherence_change);
        }
        let highest = logs.iter().copied().fold(f64::MIN, f64::max);
        for ((sample, particle), log) in self.all.iter_mut().zip(&cloud.particles).zip(logs) {
            sample.weight = particle.weight * (log - highest).exp() + f64::MIN_POSITIVE;
        }
        let total: f64 = self.all.iter().map(|sample| sample.weight).sum();
        self.coherence = lead.coherence;
        for (sample, change) in self.all.iter_mut().zip(coherences) {
            sample.weight /= total;
            self.coherence += sample.weight * change;
        }
        self.log_evidence = highest + total.ln() - blockage;
    }

    /// Hands the posterior to the particles.
    pub fn close(&self, cloud: &mut Cloud, is_in_sight: bool) {
        let mut log_acceleration = 0.0;
        for (particle, sample) in cloud.particles.iter_mut().zip(&self.all) {
            particle.weight = sample.weight;
            particle.blocked = sample.blocked;
            log_acceleration += particle.weight * particle.acceleration.ln();
        }
        if is_in_sight {
            cloud.acceleration = Some(log_acceleration.exp());
        }
    }

    /// The heaviest mode so many `steps` ahead.
    pub fn focus(&self, cloud: &Cloud, steps: f64) -> Focus {
        const STARTS: usize = 8;
        const SHIFTS: usize = 2;
        let weights: Vec<f64> = self.all.iter().map(|sample| sample.weight).collect();
        let mut ahead = Vec::with_capacity(weights.len());
        for (sample, particle) in self.all.iter().zip(&cloud.particles) {
            ahead.push(Source::at(sample.place + particle.velocity() * steps));
        }
        // What a beam on `source` brings each sample: about exp(−phase²), with the tails of its side lobes.
        let served = |source: &Source| -> Vec<f64> {
            let scales = cloud.resolution.scales(source);
            let share =
                |other: &Source| (1.0 + source.squared_phase_to(other, scales) / 2.0).powi(-2);
            ahead.iter().zip(&weights).map(|(other, weight)| weight * share(other)).collect()
        };
        let starts = resample(&weights, STARTS, 0.5);
        let masses = starts.iter().map(|&start| served(&ahead[start]).iter().sum::<f64>() as f32);
        let mut focus = Focus {
            source: ahead[starts.get(argmax(masses)).copied().unwrap_or(0)],
            ..Focus::default()
        };
        for _ in 0..SHIFTS {
            let shares = served(&focus.source);
            let total: f64 = shares.iter().sum();
            focus.source.coordinates = std::array::from_fn(|axis| {
                let parts = ahead.iter().zip(&shares);
                parts.map(|(other, share)| share * other.coordinates[axis]).sum::<f64>() / total
            });
        }
        let shares = served(&focus.source);
        let total: f64 = shares.iter().sum();
        let mut squares = 0.0;
        for ((other, share), particle) in ahead.iter().zip(&shares).zip(&cloud.particles) {
            add_outer(&mut focus.covariance, share / total, other.offset_from(&focus.source));
            focus.velocity = focus.velocity + particle.velocity() * (share / total);
            focus.slow += share / total / (1.0 + particle.squared_speed().powi(2));
            squares += share / total * particle.velocity().dot(particle.velocity());
        }
        focus.speed_deviation = (squares - focus.velocity.dot(focus.velocity)).max(0.0).sqrt();
        focus.served = total.min(1.0);
        focus.clear = self.all.iter().map(|sample| sample.weight * (1.0 - sample.blocked)).sum();
        focus
    }

    /// So many samples of where the path is if it is not blocked, for a probe to tell apart.
    pub fn targets(
        &self,
        count: usize,
        lead: LeadForecast,
        noise: f64,
        rng: &mut ChaCha8Rng,
    ) -> Vec<ProbeTarget> {
        let weights: Vec<f64> =
            self.all.iter().map(|own| own.weight * (1.0 + 1e-12 - own.blocked)).collect();
        let mut targets = Vec::new();
        for same in resample(&weights, count, uniform(rng)).chunk_by(|a, b| a == b) {
            let sample = &self.all[same[0]];
            targets.push(ProbeTarget {
                source: sample.source,
                weight: same.len() as f32 / count as f32,
                gain: narrow(lead.gain) * sample.turn,
                gain_variance: tuning::GAIN_INTEREST
                    * (lead.variance + mismatch(sample.spacing) * lead.gain.norm_sqr()) as f32,
                direct: Complex32::ZERO,
                noise: noise as f32,
                waves: sample.waves.clone(),
            });
        }
        targets
    }
}

/// The share of the signal's power by which a sample is off, where samples are `spacing` apart.
fn mismatch(spacing: f64) -> f64 {
    0.005 + 0.2 * spacing * spacing / (1.0 + spacing * spacing)
}

/// ln Σ prior·likelihood of some accounts, and each one's posterior.
fn either<const COUNT: usize>(accounts: [(f64, f64); COUNT]) -> (f64, [f64; COUNT]) {
    let possible = accounts.iter().filter(|(prior, _)| *prior > 0.0);
    let highest = possible.map(|(_, log)| *log).fold(f64::MIN, f64::max);
    let weights = accounts.map(|(prior, log)| prior * (log - highest).min(0.0).exp());
    let total: f64 = weights.iter().sum();
    (highest + total.ln(), weights.map(|weight| weight / total))
}

/// How well one place explains the readings.
struct LeadAccount {
    log_likelihood: f64,
    turn: Complex32,
    /// The probability that the phase has held, less its prior.
    coherence_change: f64,
}

/// The gain keeps to its forecast or has leapt, and the phase has held or not.
fn account(
    readings: &[LeadReading],
    signals: &[Complex32],
    lead: LeadForecast,
    spacing: f64,
) -> LeadAccount {
    let count = readings.len() as f64;
    let power = lead.gain.norm_sqr();
    let strength = signals.iter().zip(readings).map(|(g, y)| {
        power * f64::from(g.norm_sqr())
            + f64::from((y.value - y.others).norm_sqr().min(y.value.norm_sqr()))
    });
    let excess = mismatch(spacing) * strength.sum::<f64>() / (2.0 * count);
    let leapt = LeadForecast { gain: lead.gain / 2.0, variance: power, ..lead };
    let fade = tuning::FADE;
    let amplitudes = [lead, leapt].map(|gain| of_amplitudes(readings, signals, gain, excess));
    let unphased = either([(1.0 - fade, amplitudes[0]), (fade, amplitudes[1])]).0;
    if lead.coherence == 0.0 {
        return LeadAccount {
            log_likelihood: unphased,
            turn: Complex32::ONE,
            coherence_change: 0.0,
        };
    }
    let [(steady, turn), (faded, _)] =
        [lead, leapt].map(|gain| of_phasors(readings, signals, gain, excess));
    // Between samples that are far apart, a wide beam's phase turns many times.
    let prior = lead.coherence / (1.0 + (2.0 * spacing).powi(4));
    let (log_likelihood, shares) =
        either([(prior * (1.0 - fade), steady), (prior * fade, faded), (1.0 - prior, unphased)]);
    LeadAccount { log_likelihood, turn, coherence_change: 1.0 - shares[2] - prior }
}

/// With m = ᾱ·g + ō and C = V + S·g·gᴴ, ln p(y) = ln I₀(2·|mᴴC⁻¹y|) − yᴴC⁻¹y − mᴴC⁻¹m − ln det C.
/// Also gives the likeliest exp(jφ).
fn of_phasors(
    readings: &[LeadReading],
    signals: &[Complex32],
    lead: LeadForecast,
    excess: f64,
) -> (f64, Complex32) {
    let mut squares = 0.0;
    let mut energy = 0.0;
    let mut volume = 0.0;
    let [mut overlap, mut signal_read, mut signal_mean] = [Complex64::ZERO; 3];
    for (reading, &signal) in readings.iter().zip(signals) {
        let precision = (reading.variance + excess).recip();
        let signal = widen(signal);
        let read = widen(reading.value);
        let mean = lead.gain * signal + widen(reading.others);
        squares += precision * (read.norm_sqr() + mean.norm_sqr());
        energy += precision * signal.norm_sqr();
        volume -= precision.ln();
        overlap += mean.conj() * read * precision;
        signal_read += signal.conj() * read * precision;
        signal_mean += signal.conj() * mean * precision;
    }
    let share = lead.variance / (1.0 + lead.variance * energy);
    squares -= share * (signal_read.norm_sqr() + signal_mean.norm_sqr());
    overlap -= signal_mean.conj() * signal_read * share;
    let size = overlap.norm_sqr().sqrt();
    let log = log_bessel(2.0 * size) - squares - volume - (lead.variance * energy).ln_1p();
    (log, narrow(overlap / size.max(f64::MIN_POSITIVE)))
}

/// Each |y| is Rician about |α·g + ō|, and the modulus of α is integrated out by Laplace's method.
fn of_amplitudes(
    readings: &[LeadReading],
    signals: &[Complex32],
    lead: LeadForecast,
    excess: f64,
) -> f64 {
    let unit = lead.gain / lead.gain.norm_sqr().sqrt().max(f64::MIN_POSITIVE);
    let mut curvature = lead.variance.recip();
    let mut slope = 0.0;
    for (reading, &signal) in readings.iter().zip(signals) {
        let variance = reading.variance + excess;
        let mean = lead.gain * widen(signal) + widen(reading.others);
        let size = mean.norm_sqr().sqrt().max(f64::MIN_POSITIVE);
        let lever = (mean.conj() * unit * widen(signal)).re / size;
        let read = (f64::from(reading.value.norm_sqr()) - variance / 2.0).max(0.0).sqrt();
        curvature += lever * lever / variance;
        slope += lever * (read - size) / variance;
    }
    let change = slope / curvature;
    let mut log = -change * change / lead.variance - 0.5 * (curvature * lead.variance).ln();
    for (reading, &signal) in readings.iter().zip(signals) {
        let variance = reading.variance + excess;
        let mean = ((lead.gain + unit * change) * widen(signal) + widen(reading.others)).norm_sqr();
        let read = f64::from(reading.value.norm_sqr());
        log += log_bessel(2.0 * (read * mean).sqrt() / variance)
            - (read + mean) / variance
            - variance.ln();
    }
    log
}

/// ln I₀(x), to within 0.09: s − 1 − ½·ln s with s = √(1 + x²).
fn log_bessel(x: f64) -> f64 {
    let s = (1.0 + x * x).sqrt();
    s - 1.0 - 0.5 * s.ln()
}

/// The rms phase from each source to the nearest other one. One set of `scales` serves all, so that the
/// loop over the pairs runs in vectors.
fn spacings(scales: [f64; 3], sources: &[Source]) -> Vec<f64> {
    let [u, v, nearness]: [Vec<f32>; 3] = std::array::from_fn(|axis| {
        sources.iter().map(|source| (source.coordinates[axis] * scales[axis]) as f32).collect()
    });
    let mut nearest = vec![f32::MAX; sources.len()];
    for own in 0..sources.len() {
        let kept = nearest[own];
        let here = [u[own], v[own], nearness[own]];
        for (((nearest, u), v), nearness) in nearest.iter_mut().zip(&u).zip(&v).zip(&nearness) {
            let square =
                (u - here[0]).powi(2) + (v - here[1]).powi(2) + (nearness - here[2]).powi(2);
            *nearest = if square < *nearest { square } else { *nearest };
        }
        nearest[own] = kept;
    }
    nearest.into_iter().map(|square| f64::from(square).sqrt()).collect()
}
