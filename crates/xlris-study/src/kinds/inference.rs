//! The kinds that infer where the user is.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, within};
use xlris_schemes::bayes::{
    Bayes, BayesConfig, Lessons, MAX_BUDGET, MOST_TRAINING_USERS, ParametricConfig, ParametricMl,
    RandomProbes, Tracker,
};
use xlris_schemes::within_codebook::{
    CodebookSearch, CodebookSearchConfig, CodebookTracker, RecordedPrior, SimulatedPrior,
};
use xlris_schemes::{BookId, SchemeMemory, Site};

use super::shared::{BudgetConfig, DEFAULT_BUDGET};
use super::survey::survey_of;
use crate::context::Context;
use crate::experiment::Prior;
use crate::map_source::{MapSource, Told};
use crate::recipe::{BuildContext, Recipe};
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
    /// With `[motion]`, false searches from nothing at each step, with `budget`. `together` needs
    /// that. Default: true.
    track: Option<bool>,
    /// The probes before each feedback. Default: 1.
    probes_per_round: usize,
    /// The search stops once it expects this `efficiency`, such as 0.95.
    stop_at: Option<f64>,
    /// Whether it answers with any beam, and not with a codeword. Default: true; false with a
    /// `prior` or a recording.
    off_grid: Option<bool>,
    /// Whether each probe is aimed at all users who share the surface. Default: false.
    together: bool,
    /// Whether it learns the site's map from the training users of `[paths]`, `[channels]` or a room,
    /// where it has no `map` and makes no survey. Default: true.
    learn: bool,
    /// It learns from the noisy pilots of so many training users alone, and from no channel or path.
    /// Default: no survey.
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
    if let (None, Site::Geometric(site)) = (prior, context.site()) {
        search.check()?;
        if !off_grid {
            site.codebook()?;
        }
        let elements = context.sizes().elements;
        let mut teachers = 0;
        let map = context.map_source(false).or(survey).or(context.map_source(config.learn));
        if map == Some(MapSource::TrainingUsers) {
            let most = MOST_TRAINING_USERS.min(MOST_TRAINING_VALUES / elements);
            teachers = context.listed_training_users().unwrap_or(0).min(most);
        }
        let users = context.user_count();
        let longest = BayesConfig { budget: budget.max(first_budget.unwrap_or(0)), ..search };
        let mut cost = Bayes::memory(site, longest, users, teachers);
        cost.shared_bytes += map.as_ref().map_or(0.0, |map| map.bytes(elements));
        let make = move |build: &BuildContext| -> xlris_schemes::Result<Bayes> {
            let hypotheses = build.hypotheses()?;
            let scheme = Bayes::sharing(hypotheses.clone(), search)?;
            match build.training_channels(teachers) {
                Some(channels) if teachers > 0 => {
                    Ok(scheme.taught(Arc::new(Lessons::new(&hypotheses, &channels)?))?)
                }
                _ => Ok(scheme),
            }
        };
        let Some(first_budget) = first_budget else {
            return Ok(Recipe::later(make).mapped(map).costing(cost));
        };
        Tracker::check(&search, first_budget)?;
        let recipe = Recipe::later(move |build| Ok(Tracker::new(make(build)?, first_budget)?));
        return Ok(recipe.mapped(map).costing(Tracker::memory(site, cost, users)));
    }

    let prior = *config.prior.insert(context.prior(prior)?);
    context.site().codewords(BookId::Near)?;
    for (key, is_set) in
        [("off_grid", off_grid), ("together", together), ("survey_users", survey.is_some())]
    {
        if is_set {
            let problem =
                "needs free beams, and a search with a `prior` has only codewords: remove it";
            return Err(Invalid::new(key, problem));
        }
    }
    let search = CodebookSearchConfig { budget, probes_per_round, stop_at };
    search.check()?;
    let opening_budget = first_budget.unwrap_or(budget);
    within("first_budget", opening_budget, 1..=CodebookSearchConfig::MAX_BUDGET)?;
    let mut cost = cost_within_codebook(context, prior);
    let recipe = if !context.is_measured(prior) {
        Recipe::later(move |build| {
            let sweeps = build.sweeps(prior)?;
            let scheme = CodebookSearch::new(SimulatedPrior::new(&sweeps), &sweeps, search)?;
            Ok(scheme.with_first_budget(opening_budget)?)
        })
    } else if first_budget.is_some() {
        cost = CodebookTracker::memory(cost, context.user_count());
        Recipe::later(move |build| {
            let sweeps = build.sweeps(prior)?;
            Ok(CodebookTracker::new(&sweeps, build.site().shape(), search, opening_budget)?)
        })
    } else {
        Recipe::later(move |build| {
            let sweeps = build.sweeps(prior)?;
            let mixture = RecordedPrior::mixture(&sweeps, build.site().shape());
            Ok(CodebookSearch::new(mixture, &sweeps, search)?)
        })
    };
    Ok(recipe.told(Told::TrainingUsers).costing(cost))
}

fn gaussian(config: &mut GaussianConfig, context: &Context) -> Result<Recipe, Invalid> {
    let budget = *config.budget.get_or_insert(DEFAULT_BUDGET);
    let prior = *config.prior.insert(context.prior(config.prior)?);
    let search = CodebookSearchConfig::of_budget(budget);
    search.check()?;
    let recipe = Recipe::later(move |build| {
        let sweeps = build.sweeps(prior)?;
        let gaussian = RecordedPrior::gaussian(&sweeps, build.site().shape());
        Ok(CodebookSearch::new(gaussian, &sweeps, search)?)
    });
    Ok(recipe.told(Told::TrainingUsers).costing(cost_within_codebook(context, prior)))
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

fn cost_within_codebook(context: &Context, prior: Prior) -> SchemeMemory {
    CodebookSearchConfig::memory(context.sweep_count(prior), context.sizes().distinct)
}
