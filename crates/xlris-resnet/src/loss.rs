//! What training lowers.

use std::sync::LazyLock;

use xlris_base::argmax;
use xlris_base::simd::{exp_negative, vectorised};
use xlris_dataset::Sample;

use crate::Target;

/// A codeword's share of the joint target goes with its gain to this power.
const GAIN_SHARPNESS: i32 = 8;
/// Keeps a sample whose gains are all 0 from dividing by 0.
const LEAST_TOTAL_WEIGHT: f32 = 1e-6;
/// A sum runs in this many parts, which fill a vector.
const PARTS: usize = 16;

/// Gains are stored in 255ths.
static WEIGHT_OF_GAIN: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|gain| (gain as f32 / 255.0).powi(GAIN_SHARPNESS)));

/// The output that should be the highest for `sample`.
pub(crate) fn class(target: Target, sample: &Sample) -> usize {
    match target {
        Target::Column { columns } => sample.label as usize % columns,
        Target::Row { columns, .. } => sample.label as usize / columns,
        Target::Gain { .. } => argmax(sample.gains.iter().map(|&gain| gain.into())),
    }
}

/// p_k, the share of class k in the loss: 1 at the sample's column or row, or gain_k⁸ / Σ gain⁸.
pub(crate) fn shares(target: Target, sample: &Sample) -> Vec<f32> {
    if let Target::Gain { .. } = target {
        let weight_of = &*WEIGHT_OF_GAIN;
        let weights: Vec<f32> = sample.gains.iter().map(|&gain| weight_of[gain as usize]).collect();
        let scale = sum(&weights).max(LEAST_TOTAL_WEIGHT).recip();
        return weights.into_iter().map(|weight| weight * scale).collect();
    }
    let class = class(target, sample);
    (0..target.classes()).map(|other| f32::from(other == class)).collect()
}

pub(crate) struct CrossEntropy {
    /// −Σ_k p_k · ln softmax(logits)_k
    pub loss: f32,
    /// Its gradient by the logits: softmax(logits) · Σ p − p.
    pub gradient: Vec<f32>,
}

pub(crate) fn cross_entropy(logits: &[f32], shares: &[f32]) -> CrossEntropy {
    vectorised(
        #[inline(always)]
        move || {
            let highest = fold(logits, f32::NEG_INFINITY, f32::max);
            let mut terms = vec![0.0; logits.len()];
            let mut gradient = vec![0.0; logits.len()];
            for (weight, logit) in gradient.iter_mut().zip(logits) {
                *weight = exp_negative(logit - highest);
            }
            let total = sum(&gradient);
            let log_total = total.ln();
            for ((term, logit), share) in terms.iter_mut().zip(logits).zip(shares) {
                *term = share * (highest - logit + log_total);
            }
            let scale = sum(shares) / total;
            for (weight, share) in gradient.iter_mut().zip(shares) {
                *weight = *weight * scale - share;
            }
            CrossEntropy { loss: sum(&terms), gradient }
        },
    )
}

#[inline(always)]
fn sum(values: &[f32]) -> f32 {
    fold(values, 0.0, |sum, value| sum + value)
}

#[inline(always)]
fn fold(values: &[f32], start: f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let (chunks, rest) = values.as_chunks::<PARTS>();
    let mut parts = [start; PARTS];
    for chunk in chunks {
        for (part, &value) in parts.iter_mut().zip(chunk) {
            *part = join(*part, value);
        }
    }
    parts.iter().chain(rest).fold(start, |joined, &value| join(joined, value))
}
