//! What all work on a study is done with.

use std::num::NonZero;
use std::sync::Arc;

use crate::experiment::LastSite;
use crate::{Cache, Case, Experiment, Observer, Result};

/// Runs studies. Its results depend neither on the threads, the cache's state nor other schemes.
pub struct Runner {
    pub(super) cache: Cache,
    pub(super) pool: rayon::ThreadPool,
    pub(super) observer: Arc<dyn Observer>,
    pub(super) last_site: LastSite,
    pub(super) keeps_trials: bool,
    pub(super) is_on_real_surface: bool,
}

impl Runner {
    /// A runner on `threads` threads, or on every core.
    pub fn new(
        cache: Cache,
        threads: Option<NonZero<usize>>,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads_or_all(threads)).build()?;
        Ok(Self {
            cache,
            pool,
            observer,
            last_site: LastSite::default(),
            keeps_trials: false,
            is_on_real_surface: false,
        })
    }

    /// Keeps every trial's metrics, for paired comparisons.
    pub fn keeping_trials(self) -> Self {
        Self { keeps_trials: true, ..self }
    }

    /// Has [`Self::scheme`] refuse a simulated survey, and leave the BS–RIS hop out of a map from
    /// paths: no model of a real room is exact enough for the phases of that hop's echoes.
    pub fn on_real_surface(self) -> Self {
        Self { is_on_real_surface: true, ..self }
    }

    /// It prepares for all of the case's users, so that a share of them gets the same bits.
    pub(super) fn experiment_to_score(&self, case: &Case) -> Result<Experiment> {
        let experiment = Experiment::sharing(&case.conditions, &self.last_site)?;
        experiment.expect_users(case.records_a_row());
        Ok(experiment)
    }
}

/// The `threads` that are given, or else one for each core.
pub fn threads_or_all(threads: Option<NonZero<usize>>) -> usize {
    threads.or(std::thread::available_parallelism().ok()).map_or(1, NonZero::get)
}
