//! The kinds that estimate the channel.

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, within};
use xlris_schemes::estimation::{LeastSquares, Omp, OmpConfig};
use xlris_schemes::search::{Coverage, Polar, PolarConfig};
use xlris_schemes::{ReadingKind, SchemeMemory};
use xlris_sim::Oracle;

use super::shared::{BudgetConfig, OpenBudgetConfig};
use crate::{Context, Recipe, Registry};

/// The dictionaries that `omp` tries, best first. It takes the first of at most [`QUICK_WEIGHTS`].
const DICTIONARIES: [(Coverage, usize); 3] =
    [(Coverage::HalfSpace, 2), (Coverage::Users, 2), (Coverage::Users, 1)];
/// Atoms × elements that take some seconds to prepare.
const QUICK_WEIGHTS: f64 = (1u64 << 29) as f64;
const MAX_ORACLE_BUDGET: usize = 1 << 16;

#[derive(Serialize, Deserialize)]
#[serde(default)]
struct OmpKindConfig {
    budget: usize,
    paths: usize,
    off_grid: bool,
    beta: f64,
    oversampling: Option<usize>,
    coverage: Option<Coverage>,
    min_range_m: Option<f64>,
    learn: bool,
}

impl Default for OmpKindConfig {
    fn default() -> Self {
        let OmpConfig { budget, paths, off_grid } = OmpConfig::default();
        let PolarConfig { beta, min_range_m, .. } = PolarConfig::default();
        Self {
            budget,
            paths,
            off_grid,
            beta,
            oversampling: None,
            coverage: None,
            min_range_m,
            learn: true,
        }
    }
}

pub(super) fn register(registry: &mut Registry) {
    registry.register_for_any_grid("least-squares", least_squares);
    registry.register_for_any_grid("omp", omp);
    registry.register_for_any_grid("oracle-ls", oracle_ls);
}

fn least_squares(config: &mut OpenBudgetConfig, context: &Context) -> Result<Recipe, Invalid> {
    let site = context.site().geometric()?;
    let pilots = LeastSquares::pilots(site, config.budget)?;
    let budget = Some(*config.budget.get_or_insert(pilots));
    let cost = LeastSquares::memory(site, pilots);
    let recipe =
        Recipe::later(move |build| Ok(LeastSquares::new(build.site().geometric()?, budget)?));
    Ok(recipe.costing(cost))
}

fn oracle_ls(config: &mut BudgetConfig, context: &Context) -> Result<Recipe, Invalid> {
    let budget = within("budget", config.budget, 1..=MAX_ORACLE_BUDGET)?;
    let site = context.site().geometric()?;
    let lack = if !context.has_paths() {
        "is told each user's paths, and [channels] or a [recording] has none"
    } else if site.tone_readings() == ReadingKind::Power {
        "needs each reading's phase, and this receiver gives only powers"
    } else {
        // Its probes, and for a few dozen paths their readings in both precisions.
        let values = 2 * site.elements() + 100 * site.band().tones();
        let trial_bytes = SchemeMemory::of_beams(budget, values).bytes;
        let cost = SchemeMemory { trial_bytes, ..SchemeMemory::default() };
        return Ok(Recipe::by_scorer(Oracle::LeastSquares { budget }).costing(cost));
    };
    Err(Invalid::new("kind", format!("is \"oracle-ls\", which {lack}: take `omp`")))
}

fn omp(keys: &mut OmpKindConfig, context: &Context) -> Result<Recipe, Invalid> {
    let config = OmpConfig { budget: keys.budget, paths: keys.paths, off_grid: keys.off_grid };
    let polar = dictionary(keys, context)?;
    config.check(&polar)?;
    let cost = Omp::memory(&polar, config);
    let recipe = Recipe::later(move |build| {
        let map = build.map().unwrap_or_default();
        Ok(Omp::with_map(polar.clone(), config, &map, &mut build.rng())?)
    });
    Ok(recipe.mapped(context.map_source(keys.learn)).costing(cost))
}

/// Fills in the keys that are left out.
fn dictionary(keys: &mut OmpKindConfig, context: &Context) -> Result<Polar, Invalid> {
    let site = context.site().geometric()?;
    let choices = DICTIONARIES.map(|(coverage, oversampling)| PolarConfig {
        beta: keys.beta,
        oversampling: keys.oversampling.unwrap_or(oversampling),
        coverage: keys.coverage.unwrap_or(coverage),
        min_range_m: keys.min_range_m,
    });
    let mut chosen = choices[0];
    for choice in choices {
        chosen = choice;
        if Omp::weights(&Polar::sampled(site, choice)?) <= QUICK_WEIGHTS {
            break;
        }
    }
    keys.oversampling = Some(chosen.oversampling);
    keys.coverage = Some(chosen.coverage);
    Polar::sampled(site, chosen)
}
