//! How well a path explains some readings. Its pattern u holds what each probe would read of it.

use num_complex::Complex32;
use xlris_base::{inner, power};
use xlris_link::Readings;

/// The readings y, or |y| where they have no phase, with the strongest scaled to 1.
pub(super) fn scaled(readings: &Readings) -> Vec<Complex32> {
    let peak = readings.amplitude(readings.strongest()).norm().max(f32::MIN_POSITIVE);
    (0..readings.len()).map(|position| readings.amplitude(position) / peak).collect()
}

/// |uᴴy|²/‖u‖²: the energy of y that the best multiple of u explains.
pub(super) fn coherent_match(pattern: &[Complex32], readings: &[Complex32]) -> f32 {
    inner(pattern, readings).norm_sqr() / power(pattern).max(f32::MIN_POSITIVE)
}

/// cov(|u|, |y|)²/var(|u|), up to a factor: what a·|u| + b explains of |y| beyond a constant, with a ≥ 0.
/// b takes up the noise's floor.
pub(super) fn amplitude_match(pattern: &[Complex32], amplitudes: &[f32]) -> f32 {
    let count = pattern.len() as f32;
    let mut sum = 0.0;
    let mut product = 0.0;
    for (value, amplitude) in pattern.iter().zip(amplitudes) {
        let size = value.norm_sqr().sqrt();
        sum += size;
        product += size * amplitude;
    }
    let covariance = product - sum * amplitudes.iter().sum::<f32>() / count;
    // Rounding must not let a flat pattern explain anything.
    let variance = (1.0 + 1e-4) * power(pattern) - sum * sum / count;
    covariance.max(0.0).powi(2) / variance.max(f32::MIN_POSITIVE)
}
