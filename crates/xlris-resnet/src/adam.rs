//! Adam, with moments that can be saved.
//!
//! m ← β₁·m + (1 − β₁)·g,  v ← β₂·v + (1 − β₂)·g²,  w ← w − rate · m / (√v · root_correction + ε)

/// The constants of one step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AdamStep {
    pub beta1: f32,
    /// The learning rate over the first moment's bias, 1 − β₁ᵗ.
    pub rate: f32,
    /// One over the root of the second moment's bias, 1 − β₂ᵗ.
    pub root_correction: f32,
}

impl AdamStep {
    /// PyTorch's default.
    pub const BETA2: f32 = 0.999;
    /// PyTorch's default.
    pub const EPSILON: f32 = 1e-8;

    /// Step `number`, counted from 1.
    pub fn new(number: usize, learning_rate: f64, beta1: f64) -> Self {
        let bias = |beta: f64| 1.0 - beta.powf(number as f64);
        Self {
            beta1: beta1 as f32,
            rate: (learning_rate / bias(beta1)) as f32,
            root_correction: bias(Self::BETA2.into()).sqrt().recip() as f32,
        }
    }
}
