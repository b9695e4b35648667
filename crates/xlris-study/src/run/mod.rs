//! Running a study: training, then scoring.

mod maps;
mod measure;
mod networks;
mod own_metrics;
mod router;
mod rows;
mod score_key;
mod scoring;
mod steps;
mod tally;
mod timing;
mod training;
mod user_map;

use std::collections::HashSet;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use xlris_dataset::Dataset;
use xlris_schemes::bayes::map::SiteMap;
use xlris_schemes::{PosteriorKind, Scheme};
use xlris_sim::Aligner;

use self::maps::CaseMaps;
use self::measure::Measurer;
use self::networks::LoadedNetworks;
use self::router::RecordRouter;
use self::rows::CaseRows;
use self::scoring::Scorer;
use self::tally::Summariser;
pub use self::timing::Timing;
use self::training::JobTrainer;
use crate::cache::{Cache, ScoreStore};
use crate::case::{Case, Variant};
use crate::error::Result;
use crate::experiment::{Experiment, LastSite};
use crate::figure::Figure;
use crate::job::Job;
use crate::observer::Observer;
use crate::record::RecordSink;
use crate::results::{Results, Row, TrainingRow};
use crate::study::Study;

/// Runs studies. Its results depend neither on the threads, the cache's state nor other schemes.
pub struct Runner {
    cache: Cache,
    pool: rayon::ThreadPool,
    observer: Arc<dyn Observer>,
    last_site: LastSite,
    keeps_trials: bool,
    is_on_real_surface: bool,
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

    /// Where a job's model is kept.
    pub fn model_path(&self, job: &Job) -> PathBuf {
        networks::model_path(&self.cache, job)
    }

    /// Whether the cache holds a job's model, whole.
    pub fn is_trained(&self, job: &Job) -> bool {
        networks::read(&self.model_path(job), job).is_some()
    }

    /// Opens a job's dataset, after making it if the cache lacks it.
    pub fn dataset(&mut self, job: &Job) -> Result<Dataset> {
        let experiment = self.last_site.open(&job.case.conditions)?;
        self.trainer().dataset(job, &experiment)
    }

    /// Trains the networks that the cache lacks, one on each thread.
    pub fn train(&mut self, jobs: &[Job]) -> Result<()> {
        let missing: Vec<Job> = jobs.iter().copied().filter(|job| !self.is_trained(job)).collect();
        for job in &missing {
            job.spec.learner.check_machine(job.case.conditions.training())?;
        }
        let mut labelled = HashSet::new();
        for job in &missing {
            if labelled.insert(job.dataset_key()) {
                self.dataset(job)?;
            }
        }
        self.trainer().train(missing)
    }

    fn trainer(&self) -> JobTrainer<'_> {
        JobTrainer { cache: &self.cache, pool: &self.pool, observer: &*self.observer }
    }

    /// Trains and scores what the cache lacks, and gives the results of every variant.
    pub fn run(&mut self, study: &Study) -> Result<Results> {
        self.run_with(study, None)
    }

    /// The same, and hands `sink` each user's record as the run goes, in an order that no thread changes.
    pub fn run_recording(&mut self, study: &Study, sink: &mut RecordSink) -> Result<Results> {
        self.run_with(study, Some(sink))
    }

    fn run_with(&mut self, study: &Study, mut sink: Option<&mut RecordSink>) -> Result<Results> {
        self.train(&study.jobs())?;
        let mut results = Results { names: study.names.clone(), ..Results::default() };
        let mut listed = HashSet::new();
        let with_records = sink.is_some() || study.figures().iter().any(Figure::needs_records);
        let needs_tones = study.figures().iter().any(Figure::needs_tones);
        let store = ScoreStore::open(&self.cache);
        for (number, case) in (1..).zip(study.cases()) {
            let experiment = self.last_site.open(&case.conditions)?;
            experiment.expect_users(case.records_a_row());
            let mut networks = LoadedNetworks::new(self.cache.clone());
            for job in case.variants.iter().flat_map(|variant| case.jobs(variant)) {
                if listed.insert(job.key()) {
                    results.training.extend(training_rows(&job, &mut networks)?);
                }
            }

            let sink = sink.as_deref_mut();
            let mut router =
                RecordRouter::open(case, &experiment, study.figures(), results.rows.len(), sink);
            let with_tones = needs_tones && experiment.simulator().is_some();
            let observer = &*self.observer;
            let scorer = Scorer {
                measurer: Measurer { case, experiment: &experiment, observer, with_tones },
                summariser: Summariser {
                    conditions: &case.conditions,
                    keeps_trials: self.keeps_trials,
                    with_records,
                    with_tones,
                },
                keys: score_key::of_rows(case, &mut networks)?,
                store: &store,
                pool: &self.pool,
                recalled: AtomicUsize::new(0),
            };
            let mut rows = CaseRows::new(case, &experiment, &mut networks, &self.observer);
            let title = match study.cases().len() {
                1 => "scoring".to_owned(),
                count => format!("scoring case {number} of {count}"),
            };
            let outcomes = scorer.score(&title, &mut rows, &mut router)?;
            let scored = outcomes.into_iter().zip(router.close());
            for ((variant, keys), (outcome, gathered)) in case.rows().zip(scored) {
                results.rows.push(Row { scheme: variant.name.clone(), outcome, keys, gathered });
            }
        }
        if let Some(warning) = dropped_maps(&results.rows) {
            self.observer.remark(&warning);
        }
        if let Some(cause) = store.refusal() {
            self.observer.remark(&format!("note: a rerun will score some trials again: {cause}"));
        }
        Ok(results)
    }

    /// The map of the site that a variant uses, if it uses one. A survey is made at the first SNR.
    pub fn map(&mut self, case: &Case, variant: &Variant) -> Result<Option<Arc<SiteMap>>> {
        let experiment = self.last_site.open(&case.conditions)?;
        let mapped = CaseMaps::new(case, &experiment, &self.cache).of(variant, 0)?;
        Ok(mapped.map(|mapped| mapped.map.clone()))
    }

    /// One variant, trained and ready to align users at its experiment's site. `oracle` and
    /// `perfect` are none.
    pub fn scheme(
        &mut self,
        case: &Case,
        variant: &Variant,
    ) -> Result<(Experiment, Option<Arc<dyn Scheme>>)> {
        self.train(&case.jobs(variant).collect::<Vec<_>>())?;
        let experiment = self.last_site.open(&case.conditions)?;
        let mut networks = LoadedNetworks::new(self.cache.clone());
        let mut rows = CaseRows::new(case, &experiment, &mut networks, &self.observer);
        rows.maps.is_on_real_surface = self.is_on_real_surface;
        match rows.build(variant, 0)? {
            Aligner::Scheme(scheme) => Ok((experiment, Some(scheme))),
            Aligner::Oracle(_) => Ok((experiment, None)),
        }
    }
}

/// A warning of the row in which most users dropped their map, unless none did.
fn dropped_maps(rows: &[Row]) -> Option<String> {
    let dropped = |row: &Row| row.outcome.posteriors.get(&PosteriorKind::MapDropped).copied();
    let worst = rows.iter().max_by_key(|row| dropped(row))?;
    Some(format!(
        "warning: the readings contradicted the map of `{}` in up to {} of a row's {} alignments, \
         which went on without it: see the column `posterior` of trials.csv",
        worst.scheme,
        dropped(worst)?,
        worst.outcome.posteriors.values().sum::<usize>()
    ))
}

fn training_rows(job: &Job, networks: &mut LoadedNetworks) -> Result<Vec<TrainingRow>> {
    let mut rows = Vec::new();
    for (number, epoch) in (1..).zip(networks.get(job)?.history) {
        rows.push(TrainingRow {
            scheme: job.variant.name.clone(),
            output: job.output(),
            number,
            epoch,
            keys: job.case.row_keys(job.variant, None),
        });
    }
    Ok(rows)
}

/// The `threads` that are given, or else one for each core.
pub fn threads_or_all(threads: Option<NonZero<usize>>) -> usize {
    threads.or(std::thread::available_parallelism().ok()).map_or(1, NonZero::get)
}
