//! The kinds that need neither a geometry nor a codebook.

use serde::{Deserialize, Serialize};
use xlris_base::Invalid;
use xlris_schemes::model_free::{Csm, Greedy};

use crate::context::Context;
use crate::recipe::Recipe;
use crate::registry::Registry;

/// Without noise `csm` then has about 0.6 of the best beam's power.
const DEFAULT_SAMPLES_AN_ELEMENT: usize = 4;
/// As in Lai et al., arXiv 2305.18998.
const DEFAULT_GROUPS: usize = 3;

#[derive(Serialize, Deserialize)]
struct GreedyConfig {
    budget: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct CsmConfig {
    budget: Option<usize>,
    groups: Option<usize>,
}

pub(super) fn register(registry: &mut Registry) {
    registry.register_for_any_grid("greedy", greedy);
    registry.register_for_any_grid("csm", csm);
}

fn greedy(config: &mut GreedyConfig, context: &Context) -> Result<Recipe, Invalid> {
    let site = context.site().geometric()?;
    let budget = *config.budget.get_or_insert(Greedy::pilots_for_lines(site));
    Ok(Recipe::ready(Greedy::new(site, budget)?))
}

fn csm(config: &mut CsmConfig, context: &Context) -> Result<Recipe, Invalid> {
    let elements = context.site().geometric()?.elements();
    let budget = *config.budget.get_or_insert(DEFAULT_SAMPLES_AN_ELEMENT * elements);
    let groups = *config.groups.get_or_insert(DEFAULT_GROUPS);
    let scheme = Csm::new(budget, groups)?;
    let cost = scheme.memory(context.site().geometric()?);
    Ok(Recipe::ready(scheme).costing(cost))
}
