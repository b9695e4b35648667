//! How well a path explains some readings. Its pattern u holds what each probe would read of it.

use num_complex::Complex32;
use xlris_base::{Matrix, inner, power};
use xlris_link::Readings;

/// The readings' |y|, with the strongest scaled to 1, and what they were divided by.
pub(super) fn scaled_amplitudes(readings: &Readings) -> (Vec<f32>, f32) {
    let peak = readings.amplitude(readings.strongest()).norm().max(f32::MIN_POSITIVE);
    let scaled = |position| (readings.amplitude(position) / peak).norm();
    ((0..readings.len()).map(scaled).collect(), peak)
}

/// Σₖ |uᴴyₖ|²/‖u‖²: the energy that the best multiples of u explain of the `readings`, which have a
/// row yₖ for each tone. The `patterns` hold the u of one equal part of the band after another.
pub(super) fn simultaneous_match(patterns: &[Complex32], readings: &Matrix) -> f32 {
    let parts = patterns.len() / readings.width();
    let edge = |part: usize| part * readings.height() / parts;
    let mut explained = 0.0;
    for (part, pattern) in patterns.chunks_exact(readings.width()).enumerate() {
        let overlap = |tone| inner(pattern, readings.row(tone)).norm_sqr();
        let overlaps: f32 = (edge(part)..edge(part + 1)).map(overlap).sum();
        explained += overlaps / power(pattern).max(f32::MIN_POSITIVE);
    }
    explained
}

/// The chance that a pattern with a gain on each of K `tones` explains the `share` ρ of n + 1
/// `readings` of mere noise. That is the tail of a beta distribution:
///
/// ```text
/// P = Σ C(n, j)·ρʲ·(1 − ρ)ⁿ⁻ʲ over j < K, which on one tone is (1 − ρ)ⁿ.
/// ```
pub(super) fn noise_chance(share: f32, tones: usize, readings: usize) -> f64 {
    if readings <= tones {
        return 1.0;
    }
    let n = (readings - 1) as f64;
    let share = f64::from(share).clamp(1e-12, 1.0 - 1e-12);
    let mut log_term = n * (1.0 - share).ln();
    let mut chance = 0.0;
    for j in 0..tones {
        chance += log_term.exp();
        log_term += ((n - j as f64) / (j + 1) as f64 * share / (1.0 - share)).ln();
    }
    chance
}

/// |α| in |y|² = |α|²·|u|² + b, by regression, with |u|² the mean over the rows of the `patterns`.
pub(super) fn amplitude_gain(patterns: &Matrix, amplitudes: &[f32]) -> f32 {
    let mean = power(patterns.values()) / patterns.values().len() as f32;
    let mut covariance = 0.0;
    let mut variance = 0.0;
    for (probe, amplitude) in amplitudes.iter().enumerate() {
        let own: f32 = patterns.rows().map(|pattern| pattern[probe].norm_sqr()).sum();
        let deviation = own / patterns.height() as f32 - mean;
        covariance += deviation * amplitude * amplitude;
        variance += deviation * deviation;
    }
    if variance > 0.0 { (covariance / variance).max(0.0).sqrt() } else { 0.0 }
}

/// cov(|u|, |y|)²/var(|u|), up to a factor: what a·|u| + b explains of |y| beyond a constant, with a ≥ 0.
/// b takes up the noise's floor. Where the `pattern` is of several parts of a band, |u|² is their sum.
pub(super) fn amplitude_match(pattern: &[Complex32], amplitudes: &[f32]) -> f32 {
    let count = amplitudes.len() as f32;
    let mut sum = 0.0;
    let mut product = 0.0;
    for (probe, amplitude) in amplitudes.iter().enumerate() {
        let parts = pattern[probe..].iter().step_by(amplitudes.len());
        let size = parts.map(Complex32::norm_sqr).sum::<f32>().sqrt();
        sum += size;
        product += size * amplitude;
    }
    let covariance = product - sum * amplitudes.iter().sum::<f32>() / count;
    // Rounding must not let a flat pattern explain anything.
    let variance = (1.0 + 1e-4) * power(pattern) - sum * sum / count;
    covariance.max(0.0).powi(2) / variance.max(f32::MIN_POSITIVE)
}
