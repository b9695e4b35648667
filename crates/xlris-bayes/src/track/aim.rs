//! The tracker's next probes: of some beams that cover a part of the posterior, the most telling.
//!
//! A candidate covers the guesses nearest to one of them, and is pushed aside so that they lie on its
//! flank. So it is a beam beside the user while the posterior is narrow, and a sector while it is wide.

use num_complex::Complex32;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use xlris_base::random::uniform;
use xlris_base::resample;
use xlris_codebook::Beam;

use super::levels::SignalLevels;
use super::likelihood::mismatch;
use super::stage::{PlaceSample, StillInterval, squared_phase};
use super::waves::Waves;
use crate::source::Source;

/// The samples that stand for the posterior, and the beams that each probe is picked from.
const GUESSES: usize = 24;
const CANDIDATES: usize = 12;
/// A candidate is pushed aside by up to this rms phase, which is nearly to its first null.
const LONGEST_PUSH: f64 = 1.5;
/// Probes are made as if the path were clear with this probability at least.
const LEAST_CLEAR: f64 = 0.1;

/// `count` probes for one round of a stage.
pub(super) fn next_round(
    stage: &StillInterval,
    waves: &Waves,
    levels: &SignalLevels,
    count: usize,
    rng: &mut ChaCha8Rng,
) -> Vec<Beam> {
    let weights: Vec<f64> = stage
        .samples
        .iter()
        .map(|own| own.weight * (1.0 - own.blocked) + 1e-12 * own.weight)
        .collect();
    let numbers = resample(&weights, GUESSES, uniform(rng));
    let guesses: Vec<&PlaceSample> =
        numbers.into_iter().map(|number| &stage.samples[number]).collect();
    let spacing =
        guesses.iter().map(|guess| guess.spacing.min(2.0)).sum::<f64>() / guesses.len() as f64;
    let judge = Judge {
        scale: (levels.assumed_amplitude(rng) / levels.noise.sqrt()) as f32,
        direct: (levels.direct / levels.amplitude) as f32,
        spread: (levels.spread / levels.amplitude.powi(2)) as f32,
        mismatch: mismatch(spacing) as f32,
        has_phase: levels.has_phase && levels.coherence > 0.5 && spacing < 0.4,
        clear: weights.iter().sum::<f64>().clamp(LEAST_CLEAR, 1.0) as f32,
    };

    let mut signals: Vec<Vec<Complex32>> =
        guesses.iter().map(|guess| guess.signals.clone()).collect();
    let mut beams = Vec::with_capacity(count);
    for _ in 0..count {
        let before = judge.distances(&signals);
        let mut best = None;
        for _ in 0..CANDIDATES {
            let beam = candidate(&guesses, waves, rng);
            let mut after = signals.clone();
            for (signals, guess) in after.iter_mut().zip(&guesses) {
                signals
                    .extend(Waves::signals(&beam, &guess.channels).map(|own| own + guess.direct));
            }
            let confusion = judge.confusion(&before, &judge.distances(&after));
            if best.as_ref().is_none_or(|(least, _, _)| confusion < *least) {
                best = Some((confusion, beam, after));
            }
        }
        if let Some((_, beam, after)) = best {
            beams.push(beam);
            signals = after;
        }
    }
    beams
}

fn candidate(guesses: &[&PlaceSample], waves: &Waves, rng: &mut ChaCha8Rng) -> Beam {
    /// The deviation of a focused beam's own directions, in radians of rms phase.
    const FOCUSED: f64 = 0.6;
    let anchor = guesses[rng.random_range(0..guesses.len())];
    let other = guesses[rng.random_range(0..guesses.len())];
    let scales = waves.resolution.scales(&anchor.source);
    let distance = |source: &Source| squared_phase(scales, &anchor.source, source);
    let mut covered: Vec<Source> = guesses.iter().map(|guess| guess.source).collect();
    covered.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
    covered.truncate(rng.random_range(guesses.len() / 8..=3 * guesses.len() / 4).max(1));

    let mean = |value: &dyn Fn(&Source) -> f64| {
        covered.iter().map(value).sum::<f64>() / covered.len() as f64
    };
    let mut centre = anchor.source;
    centre.coordinates = std::array::from_fn(|axis| mean(&|source| source.coordinates[axis]));
    let deviations = std::array::from_fn(|axis| {
        let variance = mean(&|source| source.offset_from(&centre)[axis].powi(2));
        let gap = (0.25 * anchor.spacing.powi(2) - FOCUSED.powi(2)) / scales[axis].max(1.0).powi(2);
        (variance + gap).clamp(0.0, 1.0).sqrt()
    });

    // Where a few samples hold all the weight, any direction that the surface resolves will do.
    let mut away = anchor.source.offset_from(&other.source);
    if away == [0.0; 3] {
        away =
            scales.map(|scale| if scale > 1.0 { rng.random_range(-1.0..1.0) / scale } else { 0.0 });
    }
    let length: f64 = away.iter().zip(scales).map(|(away, scale)| (away * scale).powi(2)).sum();
    let push = rng.random_range(0.0..LONGEST_PUSH) / length.sqrt().max(1e-3);
    for (coordinate, away) in centre.coordinates.iter_mut().zip(away) {
        *coordinate += push * away;
    }
    waves.spread_beam(&centre, deviations)
}

/// Says how well some probes tell the guesses from one another, and from a blockage.
struct Judge {
    /// A/σ, |d|/A, S/A², and the share of a signal's power that counts as noise.
    scale: f32,
    direct: f32,
    spread: f32,
    mismatch: f32,
    has_phase: bool,
    /// The probability that the path is not blocked.
    clear: f32,
}

impl Judge {
    /// The squared distance between the readings of each two guesses, over the noise, at the phase
    /// that brings them closest. A blockage is one more guess, and the last. Rows hold the pairs below
    /// the diagonal.
    fn distances(&self, signals: &[Vec<Complex32>]) -> Vec<f32> {
        let count = signals[0].len();
        let seen = |&signal: &Complex32| {
            if self.has_phase {
                signal * self.scale
            } else {
                (signal.norm_sqr().sqrt() * self.scale).into()
            }
        };
        let mut values: Vec<Complex32> = signals.iter().flatten().map(seen).collect();
        values.resize(values.len() + count, (self.direct * self.scale).into());
        let row = |guess: usize| &values[guess * count..][..count];
        let size = |guess: usize| row(guess).iter().map(Complex32::norm_sqr).sum::<f32>().sqrt();
        let sizes: Vec<f32> = (0..=signals.len()).map(size).collect();
        let mismatch = self.mismatch / count.max(1) as f32;

        let mut distances = Vec::with_capacity(sizes.len() * signals.len() / 2);
        for (own, &a) in sizes.iter().enumerate() {
            for (other, &b) in sizes[..own].iter().enumerate() {
                let overlap: Complex32 =
                    row(own).iter().zip(row(other)).map(|(a, b)| a.conj() * b).sum();
                let energy = (a * a + b * b) / 2.0;
                let variance = 1.0 + mismatch * energy;
                let along = (a - b).powi(2) / (variance + self.spread * energy);
                distances.push(along + 2.0 * (a * b - overlap.norm_sqr().sqrt()) / variance);
            }
        }
        distances
    }

    /// Σᵢ pᵢ·ln Σⱼ pⱼ·k(dᵢⱼ²) over what a probe adds to the distances, with k(d²) ≈ exp(−d²/2). Its
    /// negative is about the information in that probe's reading.
    fn confusion(&self, before: &[f32], after: &[f32]) -> f32 {
        let guesses = (2 * after.len()).isqrt();
        let mut weights = vec![self.clear / guesses as f32; guesses];
        weights.push(1.0 - self.clear);
        let mut confused = weights.clone();
        let mut pairs = after.iter().zip(before);
        for own in 0..=guesses {
            for (other, (after, before)) in (0..own).zip(&mut pairs) {
                let likeness = (1.0 + (after - before).max(0.0) / 4.0).powi(-2);
                confused[own] += weights[other] * likeness;
                confused[other] += weights[own] * likeness;
            }
        }
        weights
            .iter()
            .zip(confused)
            .map(|(weight, confused)| weight * (confused + 1e-12).ln())
            .sum()
    }
}
