//! All that a model's file holds beside its weights.

use serde::{Deserialize, Serialize};
use xlris_schemes::ReadingKind;

use crate::Design;

/// What one epoch reached. Losses are cross-entropies in log₁₀, as in the paper's (25).
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EpochSummary {
    /// The mean loss over the epoch's batches.
    pub loss: f64,
    /// The mean loss of the validation samples.
    pub validation_loss: f64,
    /// The share of the validation samples whose highest score is their label's.
    pub validation_accuracy: f64,
    /// The learning rate of the epoch's last step.
    pub learning_rate: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Metadata {
    pub design: Design,
    pub readings: ReadingKind,
    /// What raw readings are divided by.
    pub unit: f32,
    /// The dataset's description: scenario, seed and probes.
    pub trained_on: String,
    pub history: Vec<EpochSummary>,
}
