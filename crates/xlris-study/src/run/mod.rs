//! Running a study: training, then scoring.

mod forecast;
mod job;
mod scoring;
#[cfg(feature = "resnet")]
mod training;

use std::collections::HashMap;
use std::num::NonZero;
use std::sync::Arc;

pub use forecast::Forecast;
pub(crate) use forecast::Sizes;
pub use job::Job;
pub(crate) use job::{Lesson, Trained};
use serde_json::json;
use xlris_schemes::Scheme;
#[cfg(feature = "resnet")]
pub(crate) use {job::ProbeSet, training::Provenance};

use crate::world::Places;
use crate::{
    Cache, Case, Error, Outcome, Result, Results, Study, TrainingRow, Variant, Workshop, World,
};

/// Watches a run, from any thread.
pub trait Observer: Send + Sync {
    /// A stage starts. The one before has ended.
    fn begin(&self, _title: &str) {}

    /// This share of the stage has just been done.
    fn advance(&self, _share: f64) {}

    /// The stage has ended.
    fn end(&self) {}

    /// Whether the run should stop as soon as it can.
    fn is_stopped(&self) -> bool {
        false
    }
}

/// An observer that shows nothing and never stops a run.
pub struct Silent;

impl Observer for Silent {}

/// Runs studies. Its results do not depend on the threads, on the cache's state or on other schemes.
pub struct Runner {
    #[cfg_attr(not(feature = "resnet"), expect(dead_code))]
    cache: Cache,
    pool: rayon::ThreadPool,
    observer: Arc<dyn Observer>,
    places: Places,
    /// Outcomes with their trials, where those are kept.
    remembered: Option<HashMap<String, Arc<Outcome>>>,
}

impl Runner {
    /// A runner on `threads` threads, or on every core.
    pub fn new(
        cache: Cache,
        threads: Option<NonZero<usize>>,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let threads = threads.or(std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        Ok(Self { cache, pool, observer, places: Places::default(), remembered: None })
    }

    /// Keeps every trial's metrics, for paired comparisons, and reuses rows that an earlier study ran.
    pub fn keeping_trials(self) -> Self {
        Self { remembered: Some(HashMap::new()), ..self }
    }

    /// Trains what the cache lacks, and scores every variant.
    pub fn run(&mut self, study: &Study) -> Result<Results> {
        self.train(&study.jobs())?;
        let (mut results, mut listed) = (Results::default(), std::collections::HashSet::new());
        for (number, case) in (1..).zip(study.cases()) {
            let (world, mut models) = (self.places.open(&case.setting)?, HashMap::new());
            for job in case.all_jobs().filter(|job| listed.insert(job.key())) {
                let history = (1..).zip(self.trained(&job, &mut models)?.history);
                results.training.extend(history.map(|(epoch, values)| TrainingRow {
                    user: case.row(job.variant, None),
                    output: job.output(),
                    epoch,
                    values,
                }));
            }
            let title = if study.cases().len() > 1 {
                format!("scoring case {number} of {}", study.cases().len())
            } else {
                "scoring".to_owned()
            };
            self.observer.begin(&title);
            let outcomes = self.outcomes(case, &world, &mut models);
            self.observer.end();
            results.rows.extend(
                case.rows().zip(outcomes?).map(|(row, outcome)| crate::Row { outcome, ..row }),
            );
        }
        Ok(results)
    }

    /// One variant, trained and ready to align users at its world's site. The oracle is no scheme.
    pub fn scheme(
        &mut self,
        case: &Case,
        variant: &Variant,
    ) -> Result<(World, Option<Arc<dyn Scheme>>)> {
        self.train(&case.jobs(variant).collect::<Vec<_>>())?;
        let world = self.places.open(&case.setting)?;
        let scheme = self.build(case, variant, &world, &mut HashMap::new())?;
        Ok((world, scheme))
    }

    fn build(
        &self,
        case: &Case,
        variant: &Variant,
        world: &World,
        models: &mut HashMap<String, Trained>,
    ) -> Result<Option<Arc<dyn Scheme>>> {
        if self.observer.is_stopped() {
            return Err(Error::Stopped);
        }
        let trained =
            case.jobs(variant).map(|job| self.trained(&job, models)).collect::<Result<_>>()?;
        let workshop =
            Workshop { world, seed: case.setting.seed(), trained, observer: self.observer.clone() };
        let made = variant.recipe.make.as_ref().map(|make| make(&workshop));
        made.transpose().map_err(|cause| Error::Scheme { name: variant.name.clone(), cause })
    }

    /// The outcome of each variant at each SNR.
    fn outcomes(
        &mut self,
        case: &Case,
        world: &World,
        models: &mut HashMap<String, Trained>,
    ) -> Result<Vec<Arc<Outcome>>> {
        let setting = &case.setting;
        let evaluation = crate::Evaluation { snr_db: None, ..setting.evaluation().clone() };
        let shared = json!([
            setting.description(),
            setting.seed(),
            setting.impairments(),
            evaluation,
            setting.training()
        ])
        .to_string();
        // The description says nothing of a file's test users.
        let known = self.remembered.as_ref().filter(|_| !setting.reads_files());
        let (mut rows, mut tasks) = (Vec::new(), Vec::new());
        for variant in &case.variants {
            let mut scheme = None;
            for snr_db in setting.snrs() {
                let key = format!("{shared}{:?}{snr_db:?}", variant.keys);
                let outcome = known.and_then(|known| known.get(&key)).cloned();
                if outcome.is_none() {
                    if scheme.is_none() {
                        scheme = Some(self.build(case, variant, world, models)?);
                    }
                    tasks.push(scoring::Task {
                        name: &variant.name,
                        scheme: scheme.clone().flatten(),
                        snr_db,
                    });
                }
                rows.push((key, outcome));
            }
        }
        let scorer = scoring::Scorer {
            case,
            world,
            observer: &*self.observer,
            keeps_trials: self.remembered.is_some(),
        };
        let workers = case.scoring_workers(self.pool.current_num_threads());
        let mut fresh =
            self.pool.install(|| scorer.score(&tasks, workers))?.into_iter().map(Arc::new);
        let outcome = |(key, known): (String, Option<Arc<Outcome>>)| {
            let outcome = known.or_else(|| fresh.next())?;
            self.remembered
                .iter_mut()
                .for_each(|remembered| drop(remembered.insert(key.clone(), outcome.clone())));
            Some(outcome)
        };
        Ok(rows.into_iter().filter_map(outcome).collect())
    }
}

#[cfg(not(feature = "resnet"))]
impl Runner {
    /// Without the `resnet` feature there is nothing to train.
    pub fn train(&mut self, _: &[Job]) -> Result<()> {
        Ok(())
    }

    fn trained(&self, _: &Job, _: &mut HashMap<String, Trained>) -> Result<Trained> {
        unreachable!("only the learned kinds have jobs")
    }
}
