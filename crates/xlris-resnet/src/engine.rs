//! What trains a network. The CPU and the GPU each have an implementation.

use crate::Result;
use crate::adam::AdamStep;

/// All that a trained network needs. Each list has a matrix for each parameter, row by row.
#[derive(Clone, Default)]
pub(crate) struct Weights {
    pub values: Vec<Vec<f32>>,
    /// A batch norm's running means over its variances. Other parameters have none.
    pub running: Vec<Vec<f32>>,
}

/// All that a training needs to go on.
#[derive(Clone, Default)]
pub(crate) struct TrainingState {
    pub weights: Weights,
    /// Adam's m.
    pub first_moments: Vec<Vec<f32>>,
    /// Adam's v.
    pub second_moments: Vec<Vec<f32>>,
}

impl TrainingState {
    pub fn before_any_step(weights: Weights) -> Self {
        let zeros: Vec<Vec<f32>> =
            weights.values.iter().map(|values| vec![0.0; values.len()]).collect();
        Self { weights, first_moments: zeros.clone(), second_moments: zeros }
    }
}

/// Each list has an entry for each sample.
#[derive(Default)]
pub(crate) struct Minibatch {
    /// Positions × channels.
    pub inputs: Vec<Vec<f32>>,
    /// The share of each class in the loss.
    pub targets: Vec<Vec<f32>>,
    /// What dropout multiplies each feature by. Empty in a network without it.
    pub dropout: Vec<Vec<f32>>,
}

pub(crate) trait Engine: Send + Sync {
    /// One step of Adam on the batch's mean cross-entropy.
    fn train(&mut self, batch: &Minibatch, step: AdamStep) -> Result<()>;

    /// The sum of the samples' cross-entropies, each before its step, since the last call.
    fn take_loss(&mut self) -> Result<f64>;

    /// Samples × classes, by the running statistics and without dropout.
    fn logits(&mut self, inputs: &[Vec<f32>]) -> Result<Vec<Vec<f32>>>;

    fn state(&self) -> Result<TrainingState>;
}
