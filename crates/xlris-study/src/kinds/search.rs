//! The kinds that go by their strongest readings and fit no model, and the references.

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, within};
use xlris_codebook::BookId;
use xlris_schemes::model_free::{Csm, Greedy};
use xlris_schemes::search::{
    Blind, Hierarchical, HierarchicalConfig, MultiResolution, Neighbours, Rainbow, RainbowConfig,
    RandomPhases, Sweep,
};
use xlris_schemes::{MAX_PILOTS, Scheme};
use xlris_sim::{Oracle, PerfectBeam};

use super::shared::{BudgetConfig, OpenBudgetConfig};
use crate::{Context, Recipe, Registry};

/// Without noise `csm` then has about 0.6 of the best beam's power.
const DEFAULT_SAMPLES_AN_ELEMENT: usize = 4;
/// As in Lai et al., arXiv 2305.18998.
const DEFAULT_GROUPS: usize = 3;
/// A square of three by three.
const DEFAULT_NEIGHBOURS: usize = 9;

#[derive(Serialize, Deserialize)]
struct EmptyConfig {}

#[derive(Serialize, Deserialize)]
struct PerfectConfig {
    beam: Option<PerfectBeam>,
}

#[derive(Serialize, Deserialize)]
struct CsmConfig {
    budget: Option<usize>,
    groups: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct NeighboursConfig {
    budget: Option<usize>,
    /// Whether it searches the far-field codebook, and not the near one.
    far: Option<bool>,
}

pub(super) fn register(registry: &mut Registry) {
    registry
        .register("oracle", |_: &mut EmptyConfig, _| Ok(Recipe::by_scorer(Oracle::BestCodeword)));
    registry.register_for_any_grid("perfect", perfect);
    registry.register("blind", blind);
    registry.register_for_any_grid("random-phases", random_phases);
    registry.register_for_any_grid("no-surface", no_surface);
    registry.register("sweep", sweep);
    registry.register_for_any_grid("far-sweep", far_sweep);
    registry.register("subset", subset);
    registry.register("hierarchical", hierarchical);
    registry.register_for_any_grid("multi-resolution", multi_resolution);
    registry.register_for_any_grid("rainbow", rainbow);
    registry.register_for_any_grid("neighbours", neighbours);
    registry.register_for_any_grid("greedy", greedy);
    registry.register_for_any_grid("csm", csm);
}

fn perfect(config: &mut PerfectConfig, _: &Context) -> Result<Recipe, Invalid> {
    Ok(Recipe::by_scorer(Oracle::BestBeam(config.beam.unwrap_or_default())))
}

fn blind(_: &mut EmptyConfig, context: &Context) -> Result<Recipe, Invalid> {
    let prior = context.prior(None)?;
    let cost = Blind::memory(context.sweep_count(prior), context.sizes().distinct);
    Ok(Recipe::later(move |build| Ok(Blind::new(&build.sweeps(prior)?))).costing(cost))
}

fn random_phases(_: &mut EmptyConfig, context: &Context) -> Result<Recipe, Invalid> {
    context.site().geometric()?;
    Ok(Recipe::ready(RandomPhases))
}

fn no_surface(_: &mut EmptyConfig, context: &Context) -> Result<Recipe, Invalid> {
    if !context.has_paths() || context.site().geometric()?.layout().base_station().is_none() {
        let problem = "is \"no-surface\", which leaves the direct path from a base station. An array, \
                       [channels] and a [recording] have none: remove it";
        return Err(Invalid::new("kind", problem));
    }
    Ok(Recipe::by_scorer(Oracle::NoSurface))
}

fn sweep(_: &mut EmptyConfig, _: &Context) -> Result<Recipe, Invalid> {
    Ok(Recipe::later(|build| Ok(Sweep::of(build.site(), BookId::Near)?)))
}

fn far_sweep(_: &mut EmptyConfig, context: &Context) -> Result<Recipe, Invalid> {
    Ok(Recipe::ready(Sweep::of(context.site(), BookId::Far)?))
}

fn subset(config: &mut BudgetConfig, _: &Context) -> Result<Recipe, Invalid> {
    let budget = within("budget", config.budget, 1..=MAX_PILOTS)?;
    Ok(Recipe::later(move |build| Ok(Sweep::subset(build.site(), budget)?)))
}

fn hierarchical(config: &mut HierarchicalConfig, context: &Context) -> Result<Recipe, Invalid> {
    config.resolve()?;
    let cost = Hierarchical::memory(context.site(), config);
    let config = config.clone();
    let recipe = Recipe::later(move |build| Ok(Hierarchical::new(build.site(), config.clone())?));
    Ok(recipe.costing(cost))
}

fn multi_resolution(config: &mut OpenBudgetConfig, context: &Context) -> Result<Recipe, Invalid> {
    let scheme = MultiResolution::new(context.site().geometric()?, config.budget)?;
    config.budget = config.budget.or(scheme.budget());
    Ok(Recipe::ready(scheme))
}

fn rainbow(config: &mut RainbowConfig, context: &Context) -> Result<Recipe, Invalid> {
    let site = context.site().geometric()?;
    let scheme = Rainbow::new(site, *config)?;
    config.sectors = Some(scheme.sectors());
    let cost = scheme.memory();
    Ok(Recipe::ready(scheme).costing(cost))
}

fn neighbours(config: &mut NeighboursConfig, context: &Context) -> Result<Recipe, Invalid> {
    let budget = *config.budget.get_or_insert(DEFAULT_NEIGHBOURS);
    let book = if *config.far.get_or_insert(false) { BookId::Far } else { BookId::Near };
    if !context.has_steps() {
        let problem = "is \"neighbours\", which needs steps: add a [motion], use `align --track`, or \
                       take `sweep`";
        return Err(Invalid::new("kind", problem));
    }
    Ok(Recipe::ready(Neighbours::new(context.site(), book, budget)?))
}

fn greedy(config: &mut OpenBudgetConfig, context: &Context) -> Result<Recipe, Invalid> {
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
