//! The scheme: the one loop, over whichever posterior suits what is known of the site.

use std::sync::Arc;

use xlris_base::{Invalid, within};
use xlris_link::{Link, Probe, Result, Scheme, Session, Site};

use crate::adaptive::Adaptive;
use crate::config::{BayesConfig, MAX_BUDGET};
use crate::examples::{ExamplePosterior, Examples};
use crate::hypotheses::Hypotheses;
use crate::path_posterior::{PathPosterior, PathPrior};
use crate::sweeps::{SweepPosterior, Sweeps};

/// Probes where its posterior is uncertain, and answers with the best beam for that. It knows neither the
/// noise power nor the unit of the readings, and reports a [`Belief`](xlris_link::Belief).
#[derive(Clone)]
pub struct Bayes {
    prior: SearchPrior,
    config: BayesConfig,
}

#[derive(Clone)]
enum SearchPrior {
    Paths(Arc<PathPrior>),
    Examples(Arc<Examples>),
    Sweeps(Arc<Sweeps>),
}

impl Bayes {
    /// The search over paths, for a site of known geometry. It finds out by itself whether the readings'
    /// phase is stable, and whether there is a direct path.
    pub fn new(site: &Site, config: BayesConfig) -> std::result::Result<Self, Invalid> {
        Self::sharing(Arc::new(Hypotheses::new(site.geometric()?)), config)
    }

    /// The same for the site that `hypotheses` were made for, with their map if they have one.
    pub fn sharing(
        hypotheses: Arc<Hypotheses>,
        config: BayesConfig,
    ) -> std::result::Result<Self, Invalid> {
        config.check_at(&hypotheses.site)?;
        let prior = SearchPrior::Paths(Arc::new(PathPrior::new(hypotheses)));
        Ok(Self { prior, config })
    }

    /// The search over other users' channels, for a site that paths do not describe.
    pub fn by_examples(
        examples: Arc<Examples>,
        config: BayesConfig,
    ) -> std::result::Result<Self, Invalid> {
        config.check_at(examples.site())?;
        Ok(Self { prior: SearchPrior::Examples(examples), config })
    }

    /// The search over other users' sweeps, which probes codewords by their indices alone.
    pub fn within_codebook(
        sweeps: Arc<Sweeps>,
        config: BayesConfig,
    ) -> std::result::Result<Self, Invalid> {
        config.check()?;
        within("budget", config.budget, 1..=Sweeps::MAX_BUDGET)?;
        Ok(Self { prior: SearchPrior::Sweeps(sweeps), config })
    }

    /// With a `first_budget`, its posteriors last from step to step.
    fn session(&self, first_budget: Option<usize>, lead: f64) -> Box<dyn Session + '_> {
        let config = self.config;
        match &self.prior {
            SearchPrior::Paths(prior) => Box::new(Adaptive::new(config, first_budget, move || {
                PathPosterior::new(prior, config, lead)
            })),
            SearchPrior::Examples(examples) => {
                Box::new(Adaptive::new(config, first_budget, move || {
                    ExamplePosterior::new(examples, config.off_grid)
                }))
            }
            SearchPrior::Sweeps(sweeps) => {
                Box::new(Adaptive::new(config, first_budget, move || SweepPosterior::new(sweeps)))
            }
        }
    }
}

impl Scheme for Bayes {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        Ok(self.session(None, 0.0).align(std::slice::from_mut(link))?.remove(0))
    }

    fn start(&self) -> Option<Box<dyn Session + '_>> {
        if self.config.together { Some(self.session(None, 0.0)) } else { None }
    }

    fn budget(&self) -> Option<usize> {
        Some(self.config.budget)
    }

    fn uses_previous(&self) -> bool {
        true
    }
}

/// A search that keeps its posterior through an episode, and so follows users who move.
#[derive(Clone)]
pub struct Tracker {
    search: Bayes,
    first_budget: usize,
    lead_steps: f64,
}

impl Tracker {
    /// The first step has `first_budget` pilots, and each later one the budget of the `search`. A beam
    /// serves until the next step, and so is made for half a step after its pilots.
    pub fn new(search: Bayes, first_budget: usize) -> std::result::Result<Self, Invalid> {
        let is_swept = matches!(search.prior, SearchPrior::Sweeps(_));
        within(
            "first_budget",
            first_budget,
            1..=if is_swept { Sweeps::MAX_BUDGET } else { MAX_BUDGET },
        )?;
        Ok(Self { search, first_budget, lead_steps: 0.5 })
    }

    /// The same for channels that hold through each step, as the rows of a file do.
    pub fn without_lead(self) -> Self {
        Self { lead_steps: 0.0, ..self }
    }

    fn session(&self) -> Box<dyn Session + '_> {
        self.search.session(Some(self.first_budget), self.lead_steps)
    }
}

impl Scheme for Tracker {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        Ok(self.session().align(std::slice::from_mut(link))?.remove(0))
    }

    fn start(&self) -> Option<Box<dyn Session + '_>> {
        Some(self.session())
    }

    fn budget(&self) -> Option<usize> {
        self.search.budget()
    }

    fn first_budget(&self) -> Option<usize> {
        Some(self.first_budget)
    }

    fn uses_previous(&self) -> bool {
        true
    }
}
