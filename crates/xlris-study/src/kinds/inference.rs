//! The kinds that infer where the user is.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, within};
use xlris_schemes::bayes::{
    Bayes, BayesConfig, Examples, MAX_BUDGET, ParametricConfig, ParametricMl, RandomProbes, Sweeps,
    Tracker,
};
use xlris_schemes::{BookId, Scheme, SchemeMemory, Site};

use super::shared::{BudgetConfig, DEFAULT_BUDGET};
use super::survey::survey_of;
use crate::context::Context;
use crate::experiment::Prior;
use crate::map_source::{MapSource, Told};
use crate::recipe::Recipe;
use crate::registry::Registry;

/// The least default of `first_budget`. With fewer, a user at 0 dB is often not found at once.
const FIRST_BUDGET: usize = 24;
/// The most values of the training channels that `bayes` learns from.
const MOST_TRAINING_VALUES: usize = 1 << 23;

#[derive(Serialize, Deserialize)]
#[serde(default)]
struct BayesKindConfig {
    /// The most pilots for one user. With `[motion]`, it holds for each step after the first.
    /// Default: 16.
    budget: usize,
    /// With `[motion]`, the pilots of the first step. Default: 24, or `budget` if that is more.
    first_budget: Option<usize>,
    /// With `[motion]`, whether it keeps its posterior from step to step. Default: true.
    track: Option<bool>,
    /// The probes before each feedback. Default: 1.
    probes_per_round: usize,
    /// The search stops once it expects this `efficiency`, such as 0.95. If it answers with a
    /// codeword, this is a share of the best codeword's power.
    stop_at: Option<f64>,
    /// Whether it answers with any beam, and not with a codeword. Default: true; false with a
    /// `prior` or a recording.
    off_grid: Option<bool>,
    /// Whether each probe is aimed at all users who share the surface. Default: false.
    together: bool,
    /// Whether it learns the site's map from the training users of a room, `[paths]` or
    /// `[channels]`. A `map` or a survey takes precedence. Default: true.
    learn: bool,
    /// The training users of a survey, which learns the map from their noisy pilots alone. Default:
    /// no survey.
    survey_users: Option<usize>,
    /// The random probes that each of them reads. Default: 64.
    survey_pilots: Option<usize>,
    /// With `"recording"` or `"scenario"` it keeps within the codebook, and learns from those
    /// sweeps. Default: `"recording"` with a recording.
    prior: Option<Prior>,
}

impl Default for BayesKindConfig {
    fn default() -> Self {
        let BayesConfig { budget, probes_per_round, stop_at, together, .. } =
            BayesConfig::default();
        Self {
            budget,
            first_budget: None,
            track: None,
            probes_per_round,
            stop_at,
            off_grid: None,
            together,
            learn: true,
            survey_users: None,
            survey_pilots: None,
            prior: None,
        }
    }
}

impl BayesKindConfig {
    /// The first step's budget, if the scheme tracks its user.
    fn resolve_tracking(&mut self, context: &Context) -> Result<Option<usize>, Invalid> {
        if context.has_steps() && *self.track.get_or_insert(true) {
            let first_budget = *self.first_budget.get_or_insert(self.budget.max(FIRST_BUDGET));
            return within("first_budget", first_budget, 1..=MAX_BUDGET).map(Some);
        }
        if self.track == Some(true) {
            return Err(Invalid::new("track", "needs steps: add a [motion], or remove it"));
        }
        if self.first_budget.is_some() {
            let problem = "is for a search that tracks: remove it, or leave `track` true and add \
                           a [motion]. Only `align --track` needs none";
            return Err(Invalid::new("first_budget", problem));
        }
        Ok(None)
    }
}

#[derive(Serialize, Deserialize)]
struct GaussianConfig {
    budget: Option<usize>,
    prior: Option<Prior>,
}

#[derive(Serialize, Deserialize)]
struct ParametricKindConfig {
    budget: Option<usize>,
    /// True, but in a study of format 1.
    off_grid: Option<bool>,
    direct_path: Option<bool>,
}

pub(super) fn register(registry: &mut Registry) {
    registry.register_for_any_grid("bayes", |config: &mut BayesKindConfig, context| {
        let recipe = bayes(config, context)?;
        Ok(if config.track == Some(false) { recipe.afresh() } else { recipe })
    });
    registry.register("gaussian", gaussian);
    registry.register("random-probes", random_probes);
    registry.register_for_any_grid("parametric-ml", parametric_ml);
}

fn bayes(config: &mut BayesKindConfig, context: &Context) -> Result<Recipe, Invalid> {
    let BayesKindConfig { budget, probes_per_round, stop_at, together, prior, .. } = *config;
    let first_budget = config.resolve_tracking(context)?;
    let has_free_beams = prior.is_none() && context.site().geometric().is_ok();
    let off_grid = *config.off_grid.get_or_insert(has_free_beams);
    let search = BayesConfig { budget, probes_per_round, stop_at, off_grid, together };
    let survey = survey_of(config.survey_users, &mut config.survey_pilots, context)?;
    let is_listed = context.listed_training_users().is_some();
    let finish = move |search: Bayes| -> xlris_schemes::Result<Arc<dyn Scheme>> {
        let Some(first_budget) = first_budget else { return Ok(Arc::new(search)) };
        let tracker = Tracker::new(search, first_budget)?;
        Ok(Arc::new(if is_listed { tracker.without_lead() } else { tracker }))
    };
    if let (None, Site::Geometric(site)) = (prior, context.site()) {
        search.check_at(site)?;
        let map = context.map_source(false).or(survey).or(context.map_source(config.learn));
        let mut examples = 0;
        if map == Some(MapSource::TrainingUsers) {
            let most = Examples::MOST.min(MOST_TRAINING_VALUES / context.sizes().elements);
            examples = context.listed_training_users().unwrap_or(0).min(most);
        }
        let recipe = Recipe::later_of_any_type(move |build| {
            let hypotheses = build.hypotheses()?;
            let channels = if examples > 0 { build.training_channels(examples) } else { None };
            match channels
                .and_then(|channels| Examples::if_better_than_paths(&hypotheses, &channels))
            {
                Some(examples) => finish(Bayes::by_examples(Arc::new(examples), search)?),
                None => finish(Bayes::sharing(hypotheses, search)?),
            }
        });
        let mut cost = Bayes::memory(site, search, first_budget, context.user_count(), examples);
        cost.shared_bytes += map.as_ref().map_or(0.0, |map| map.bytes(context.sizes().elements));
        return Ok(recipe.mapped(map).costing(cost));
    }

    let prior = *config.prior.insert(context.prior(prior)?);
    context.site().codewords(BookId::Near)?;
    if off_grid || survey.is_some() {
        let problem = "needs free beams, and a search with a `prior` has only codewords: remove it";
        return Err(Invalid::new(if off_grid { "off_grid" } else { "survey_users" }, problem));
    }
    search.check()?;
    within("budget", budget, 1..=Sweeps::MAX_BUDGET)?;
    within("first_budget", first_budget.unwrap_or(budget), 1..=Sweeps::MAX_BUDGET)?;
    let is_measured = context.is_measured(prior);
    let recipe = Recipe::later_of_any_type(move |build| {
        let sweeps = build.sweeps(prior)?;
        let sweeps = if is_measured {
            Sweeps::recorded(sweeps, build.site().shape())
        } else {
            Sweeps::simulated(sweeps)
        };
        finish(Bayes::within_codebook(Arc::new(sweeps), search)?)
    });
    let followed = if first_budget.is_some() { context.user_count() } else { 0 };
    Ok(recipe.told(Told::TrainingUsers).costing(cost_within_codebook(context, prior, followed)))
}

fn gaussian(config: &mut GaussianConfig, context: &Context) -> Result<Recipe, Invalid> {
    let budget =
        within("budget", *config.budget.get_or_insert(DEFAULT_BUDGET), 1..=Sweeps::MAX_BUDGET)?;
    let prior = *config.prior.insert(context.prior(config.prior)?);
    let search = BayesConfig { budget, off_grid: false, ..BayesConfig::default() };
    let recipe = Recipe::later(move |build| {
        let sweeps = Sweeps::gaussian(build.sweeps(prior)?, build.site().shape());
        Ok(Bayes::within_codebook(Arc::new(sweeps), search)?)
    });
    Ok(recipe.told(Told::TrainingUsers).costing(cost_within_codebook(context, prior, 0)))
}

fn random_probes(config: &mut BudgetConfig, context: &Context) -> Result<Recipe, Invalid> {
    let budget = within("budget", config.budget, 1..=MAX_BUDGET)?;
    let recipe = Recipe::later(move |build| {
        Ok(RandomProbes::new(build.hypotheses()?, budget, &mut build.rng())?)
    });
    Ok(recipe.costing(RandomProbes::memory(context.site().geometric()?, budget)))
}

fn parametric_ml(keys: &mut ParametricKindConfig, context: &Context) -> Result<Recipe, Invalid> {
    let config = ParametricConfig {
        budget: *keys.budget.get_or_insert(DEFAULT_BUDGET),
        off_grid: *keys.off_grid.get_or_insert(context.format() > 1),
        direct_path: *keys.direct_path.get_or_insert(false),
    };
    let site = context.site().geometric()?;
    if !config.off_grid {
        site.codebook()?;
    }
    within("budget", config.budget, 1..=MAX_BUDGET)?;
    let recipe = Recipe::later(move |build| Ok(ParametricMl::new(build.hypotheses()?, config)?));
    Ok(recipe.costing(ParametricMl::memory(site, config)))
}

fn cost_within_codebook(context: &Context, prior: Prior, followed: usize) -> SchemeMemory {
    Sweeps::memory(context.sweep_count(prior), context.sizes().distinct, followed)
}
