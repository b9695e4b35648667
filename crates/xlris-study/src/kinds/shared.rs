//! What several kinds have in common.

use serde::{Deserialize, Serialize};
use xlris_schemes::{PROBES_AT_ONCE, Readings};

use crate::context::Context;
use crate::recipe::RecipeCost;
use crate::sizes::COMPLEX_BYTES;

/// The pilots of a scheme that takes a budget and is given none.
pub(super) const DEFAULT_BUDGET: usize = 16;

/// One reading of a training sweep.
pub(super) const POWER_BYTES: f64 = size_of::<f32>() as f64;

/// The config of a kind whose only key is its budget.
#[derive(Serialize, Deserialize)]
#[serde(default)]
pub(super) struct BudgetConfig {
    pub budget: usize,
}

impl Default for BudgetConfig {
    fn default() -> Self {
        Self { budget: DEFAULT_BUDGET }
    }
}

/// What it takes to hold `beams` beams.
pub(super) fn sweep_of_own_beams(beams: usize, context: &Context) -> RecipeCost {
    let weights = beams as f64 * context.sizes().elements as f64;
    RecipeCost { bytes: COMPLEX_BYTES * weights, ..RecipeCost::default() }
}

/// What it takes to send `pilots` beams that are made as they are needed, and to hold their readings.
pub(super) fn lazy_round(pilots: usize, context: &Context) -> RecipeCost {
    /// The scheme's commands, and the hardware's with their coefficients.
    const BEAM_COPIES: f64 = 3.0;
    let beams = BEAM_COPIES * (PROBES_AT_ONCE * context.sizes().elements) as f64;
    // Each reading has its noise beside it.
    let values = 2.0 * (pilots * context.site().tones()) as f64;
    let trial_bytes =
        COMPLEX_BYTES * (beams + values) + (2 * pilots * size_of::<Readings>()) as f64;
    RecipeCost { trial_bytes, ..RecipeCost::default() }
}
