//! What several kinds have in common.

use serde::{Deserialize, Serialize};

/// The pilots of a scheme that takes a budget and is given none.
pub(super) const DEFAULT_BUDGET: usize = 16;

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

/// The same where the default depends on the site.
#[derive(Serialize, Deserialize)]
pub(super) struct OpenBudgetConfig {
    pub budget: Option<usize>,
}
