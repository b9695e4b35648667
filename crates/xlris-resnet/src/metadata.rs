//! All that a model's file holds beside its weights.

use serde::{Deserialize, Serialize};
use xlris_schemes::ReadingKind;
use xlris_schemes::learned::EpochSummary;

use crate::Design;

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
