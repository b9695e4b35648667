//! A few pilots during which a user counts as still: one sample of each particle, weighed by them.

use num_complex::Complex32;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use xlris_base::random::uniform;
use xlris_base::random::{normal, unit_phasor};
use xlris_base::{argmax, resample};
use xlris_codebook::Beam;
use xlris_geometry::Point;
use xlris_link::Readings;

use super::cloud::{Cloud, sizes};
use super::levels::{LevelStatistics, SignalLevels};
use super::likelihood::ReadingHypothesis;
use super::tuning::TUNING;
use super::waves::Waves;
use crate::source::Source;

/// The probability that a stage's readings are a glitch.
const GLITCH: f64 = 1e-3;
/// A beam serves for a step, so it is aimed this many steps ahead.
const LEAD: f64 = 0.5;

pub(super) struct PlaceSample {
    place: Point,
    pub source: Source,
    /// The rms phase to the nearest other sample.
    pub spacing: f64,
    pub channels: Vec<Vec<Complex32>>,
    /// The direct path over the gain A, and what it teaches if this sample is right.
    pub direct: Complex32,
    lesson: LevelStatistics,
    /// What each probe so far brings on each tone, with the direct path.
    pub signals: Vec<Complex32>,
    /// Its posterior, and the probability that its path is blocked.
    pub weight: f64,
    pub blocked: f64,
}

pub(super) struct StillInterval {
    pub samples: Vec<PlaceSample>,
    readings: Vec<Complex32>,
    lesson: LevelStatistics,
    /// ln of how much likelier the readings are than without the path.
    log_evidence: f64,
}

/// Where a beam should point.
#[derive(Clone, Copy)]
pub(super) struct Focus {
    pub source: Source,
    /// The direct path over the gain A.
    pub direct: Complex32,
    /// The share of the best beam's power that it should get.
    pub efficiency: f64,
    /// The probability that the path is not blocked.
    pub clear: f64,
    pub log_evidence: f64,
}

impl StillInterval {
    /// Draws each particle's sample, and narrows the particle to the gap that it fills among them.
    pub fn open(
        cloud: &mut Cloud,
        waves: &Waves,
        levels: &SignalLevels,
        rng: &mut ChaCha8Rng,
    ) -> Self {
        let sights: Vec<_> = cloud.particles.iter().map(|own| waves.sight(own.place())).collect();
        let mut draws = Vec::with_capacity(sights.len());
        for (particle, sight) in cloud.particles.iter().zip(&sights) {
            draws.push(particle.draw(sight.axes, rng));
        }
        let sources: Vec<Source> = draws.iter().map(|draw| Source::at(draw.place)).collect();
        let spacings = spacings(waves, &sources);

        let mut samples = Vec::with_capacity(sources.len());
        for (number, particle) in cloud.particles.iter_mut().enumerate() {
            let draw = &draws[number];
            let phase = spacings[number].max(TUNING.finest);
            particle.narrow(draw, sizes(sights[number].scales, draw.place.norm(), phase));
            let (direct, lesson) = draw_direct(&mut particle.direct, levels, rng);
            samples.push(PlaceSample {
                // On a band's tones it has other phases, and counts as noise.
                direct: if waves.site.band().is_wide() { Complex32::ZERO } else { direct },
                lesson,
                place: draw.place,
                source: sources[number],
                spacing: spacings[number],
                channels: waves.channels(&sources[number]),
                signals: Vec::new(),
                weight: particle.weight,
                blocked: particle.blocked,
            });
        }
        Self {
            samples,
            readings: Vec::new(),
            lesson: LevelStatistics::default(),
            log_evidence: 0.0,
        }
    }

    /// Takes in one round, and weighs the samples by all readings of the stage.
    pub fn observe(
        &mut self,
        cloud: &Cloud,
        waves: &Waves,
        levels: &mut SignalLevels,
        round: &[(Beam, Readings)],
    ) {
        for (beam, readings) in round {
            self.readings.extend(waves.select(readings));
            for sample in &mut self.samples {
                let signals = Waves::signals(beam, &sample.channels);
                sample.signals.extend(signals.map(|signal| signal + sample.direct));
            }
        }
        levels.allow(&self.readings);

        let blockage = levels.of_blockage(&self.readings);
        let glitch = levels.of_glitch(&self.readings);
        let mut accounts = Vec::with_capacity(self.samples.len());
        for (sample, particle) in self.samples.iter_mut().zip(&cloud.particles) {
            let lit = levels.of_source(&self.readings, &sample.signals, sample.spacing);
            let (account, shares) = ReadingHypothesis::either([
                (1.0 - particle.blocked, lit),
                (particle.blocked, blockage),
                (GLITCH, glitch),
            ]);
            sample.blocked = (shares[1] + shares[2] * particle.blocked).min(1.0);
            accounts.push(account);
        }

        let highest = accounts.iter().map(|own| own.log_likelihood).fold(f64::MIN, f64::max);
        let mut total = 0.0;
        for ((sample, particle), own) in
            self.samples.iter_mut().zip(&cloud.particles).zip(&accounts)
        {
            sample.weight =
                particle.weight * (own.log_likelihood - highest).exp() + f64::MIN_POSITIVE;
            total += sample.weight;
        }
        self.lesson = LevelStatistics::default();
        for (sample, account) in self.samples.iter_mut().zip(&accounts) {
            sample.weight /= total;
            self.lesson.add(sample.weight, &account.lesson);
            self.lesson.add(sample.weight * account.lesson.lit, &sample.lesson);
        }
        self.log_evidence = highest + total.ln() - blockage.log_likelihood;
    }

    /// Hands the posterior to the cloud, and the lesson to the levels.
    pub fn close(self, cloud: &mut Cloud, levels: &mut SignalLevels, is_in_sight: bool) {
        let mut log_agitation = 0.0;
        for (particle, sample) in cloud.particles.iter_mut().zip(&self.samples) {
            particle.weight = sample.weight;
            particle.blocked = sample.blocked;
            log_agitation += particle.weight * particle.agitation.ln();
        }
        if is_in_sight {
            cloud.agitation = Some(log_agitation.exp());
        }
        levels.learn(&self.lesson, is_in_sight);
    }

    /// The mean of the posterior's heaviest mode, half a step ahead.
    pub fn focus(&self, cloud: &Cloud, waves: &Waves, rng: &mut ChaCha8Rng) -> Focus {
        const STARTS: usize = 8;
        const SHIFTS: usize = 2;
        let weights: Vec<f64> = self.samples.iter().map(|sample| sample.weight).collect();
        let mut ahead = Vec::with_capacity(weights.len());
        for (sample, particle) in self.samples.iter().zip(&cloud.particles) {
            ahead.push(Source::at(sample.place + particle.velocity() * LEAD));
        }
        // What a beam on `source` brings each sample: about exp(−phase²), with the tails of its side lobes.
        let served = |source: &Source| -> Vec<f64> {
            let scales = waves.resolution.scales(source);
            let share =
                |other: &Source| (1.0 + squared_phase(scales, source, other) / 2.0).powi(-2);
            ahead.iter().zip(&weights).map(|(other, weight)| weight * share(other)).collect()
        };
        let starts = resample(&weights, STARTS, uniform(rng));
        let masses = starts.iter().map(|&start| served(&ahead[start]).iter().sum::<f64>() as f32);
        let mut source = ahead[starts[argmax(masses)]];
        for _ in 0..SHIFTS {
            let shares = served(&source);
            let total: f64 = shares.iter().sum();
            source.coordinates = std::array::from_fn(|axis| {
                let parts = ahead.iter().zip(&shares);
                parts.map(|(other, share)| share * other.coordinates[axis]).sum::<f64>() / total
            });
        }
        Focus {
            source,
            direct: self.samples.iter().map(|sample| sample.direct * sample.weight as f32).sum(),
            efficiency: served(&source).iter().sum::<f64>().min(1.0),
            clear: self.samples.iter().map(|sample| sample.weight * (1.0 - sample.blocked)).sum(),
            log_evidence: self.log_evidence,
        }
    }
}

impl Focus {
    /// Whether the user has just been heard about there.
    pub fn is_in_sight(&self) -> bool {
        self.clear > 0.5 && self.efficiency > 0.5
    }
}

/// The direct path over A, at about the last `phase` or at a new one, and what it teaches if it is right.
fn draw_direct(
    phase: &mut Complex32,
    levels: &SignalLevels,
    rng: &mut ChaCha8Rng,
) -> (Complex32, LevelStatistics) {
    const SCATTER: f32 = 0.12;
    let is_still = rng.random_bool(levels.stillness);
    *phase = if is_still {
        Complex32::cis(phase.arg() + SCATTER * normal(rng))
    } else {
        unit_phasor(rng)
    };
    let change = SCATTER * normal(rng);
    let lesson = LevelStatistics {
        direct_change: change.into(),
        stillness: f64::from(is_still) - levels.stillness,
        ..LevelStatistics::default()
    };
    (*phase * (1.0 + change) * (levels.direct / levels.amplitude) as f32, lesson)
}

/// The mean squared phase between two sources, at the `scales` of one of them.
pub(super) fn squared_phase(scales: [f64; 3], a: &Source, b: &Source) -> f64 {
    a.offset_from(b).iter().zip(scales).map(|(offset, scale)| (offset * scale).powi(2)).sum()
}

/// The rms phase from each source to the nearest other one.
fn spacings(waves: &Waves, sources: &[Source]) -> Vec<f64> {
    // One set of scales serves all, so that the loop over the pairs runs in vectors.
    let scales = waves.resolution.scales(&Source::default());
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
