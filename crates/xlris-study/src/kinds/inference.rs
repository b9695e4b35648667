//! The kinds that infer where the user is.

use serde::{Deserialize, Serialize};
use xlris_geometry::{Invalid, within};
use xlris_schemes::bayes::{
    Bayes, BayesSettings, Hypotheses, MAX_BUDGET, ParametricMl, ParametricSettings, RandomProbes,
};
use xlris_schemes::prior::{self, CodebookSearch, RecordedPrior, SimulatedPrior};

use super::{Budget, DEFAULT_BUDGET};
use crate::run::Sizes;
use crate::{Context, Prior, Recipe, Registry};

#[derive(Serialize, Deserialize)]
#[serde(default)]
struct BayesKeys {
    budget: usize,
    probes_per_round: usize,
    stop_at: Option<f64>,
    off_grid: bool,
    together: bool,
    prior: Option<Prior>,
}

impl Default for BayesKeys {
    fn default() -> Self {
        let BayesSettings { budget, probes_per_round, stop_at, off_grid, together } =
            BayesSettings::default();
        Self { budget, probes_per_round, stop_at, off_grid, together, prior: None }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct GaussianKeys {
    budget: Option<usize>,
    prior: Option<Prior>,
}

pub(super) fn register(registry: &mut Registry) {
    registry.register("bayes", bayes);
    registry.register("gaussian", |keys: &mut GaussianKeys, context| {
        let settings = BayesSettings {
            budget: *keys.budget.get_or_insert(DEFAULT_BUDGET),
            ..BayesSettings::default()
        };
        let source = *keys.prior.insert(context.prior(keys.prior)?);
        let recipe = Recipe::later(move |workshop| {
            let sweeps = workshop.sweeps(source);
            Ok(CodebookSearch::new(
                RecordedPrior::gaussian(&sweeps, workshop.site().shape()),
                &sweeps,
                settings,
            )?)
        });
        within_codebook(recipe, context, &settings)
    });
    registry.register("random-probes", |keys: &mut Budget, context| {
        let budget = within("budget", keys.budget, 1..=MAX_BUDGET)?;
        let recipe = Recipe::later(move |workshop| {
            Ok(RandomProbes::new(
                workshop.site(),
                workshop.shared(Hypotheses::new)?,
                budget,
                &mut workshop.rng(),
            )?)
        });
        over_hypotheses(recipe, context, budget, budget)
    });
    registry.register("parametric-ml", |settings: &mut ParametricSettings, context| {
        let (settings, columns) = (*settings, context.site().for_beams()?.0.surface().columns());
        let recipe = Recipe::later(move |workshop| {
            Ok(ParametricMl::new(workshop.site(), workshop.shared(Hypotheses::new)?, settings)?)
        });
        over_hypotheses(
            recipe,
            context,
            within("budget", settings.budget, 1..=MAX_BUDGET)?,
            columns,
        )
    });
}

fn bayes(keys: &mut BayesKeys, context: &Context) -> Result<Recipe, Invalid> {
    let BayesKeys { budget, probes_per_round, stop_at, off_grid, together, .. } = *keys;
    let settings = BayesSettings { budget, probes_per_round, stop_at, off_grid, together };
    if keys.prior.is_none() && context.site().takes_beams() {
        settings.check()?;
        let recipe = Recipe::later(move |workshop| {
            Ok(Bayes::new(workshop.shared(Hypotheses::new)?, settings)?)
        });
        return over_hypotheses(recipe, context, budget, budget);
    }
    let source = *keys.prior.insert(context.prior(keys.prior)?);
    let recipe = if source == Prior::Recording && !context.site().takes_beams() {
        Recipe::later(move |workshop| {
            let sweeps = workshop.sweeps(source);
            Ok(CodebookSearch::new(
                RecordedPrior::mixture(&sweeps, workshop.site().shape()),
                &sweeps,
                settings,
            )?)
        })
    } else {
        Recipe::later(move |workshop| {
            let sweeps = workshop.sweeps(source);
            Ok(CodebookSearch::new(SimulatedPrior::new(&sweeps), &sweeps, settings)?)
        })
    };
    within_codebook(recipe, context, &settings)
}

/// The cost of a scheme that spends `budget` pilots on the site's hypotheses, and holds `beams` beams.
fn over_hypotheses(
    recipe: Recipe,
    context: &Context,
    budget: usize,
    beams: usize,
) -> Result<Recipe, Invalid> {
    let (shared, elements) = (
        Hypotheses::memory_bytes(context.site())? as f64,
        Sizes::of(context.world).elements as f64,
    );
    Ok(recipe
        .sharing(shared)
        .costing(16.0 * beams as f64 * elements, budget as f64 * (shared / 2.0 + 1e6)))
}

fn within_codebook(
    recipe: Recipe,
    context: &Context,
    settings: &BayesSettings,
) -> Result<Recipe, Invalid> {
    prior::check(settings)?;
    let (codewords, budget) = (Sizes::of(context.world).distinct as f64, settings.budget as f64);
    let sweeps = context
        .world
        .source()
        .sizes()
        .map_or((1.7e7 / codewords).min(4096.0), |(training, _)| training as f64);
    Ok(recipe.costing(12.0 * sweeps * codewords, 50.0 * budget.powi(3) * (codewords + sweeps)))
}
