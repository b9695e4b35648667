//! The built-in kinds. They enter the registry as an outsider's would.

mod command;
mod inference;
#[cfg(feature = "resnet")]
mod learned;
mod search;

use serde::{Deserialize, Serialize};

use crate::Registry;

pub(crate) fn register_all(registry: &mut Registry) {
    search::register(registry);
    inference::register(registry);
    command::register(registry);
    #[cfg(feature = "resnet")]
    learned::register(registry);
}

#[derive(Serialize, Deserialize)]
struct NoSettings {}

/// The pilots of a scheme that takes a budget and is given none.
const DEFAULT_BUDGET: usize = 16;

#[derive(Serialize, Deserialize)]
#[serde(default)]
struct Budget {
    budget: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { budget: DEFAULT_BUDGET }
    }
}
