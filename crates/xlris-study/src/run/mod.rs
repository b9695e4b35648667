//! Running a study: training, then scoring.

mod ledger;
mod memo;
mod networks;
mod portrait;
mod scoring;
mod steps;
mod timing;
mod training;

use std::collections::HashSet;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use xlris_dataset::Dataset;
use xlris_schemes::Scheme;

use self::ledger::Ledger;
use self::memo::Memo;
use self::networks::Networks;
use self::portrait::Portrait;
use self::scoring::Scorer;
use self::steps::Task;

pub use self::timing::Timing;
use self::training::Trainer;
use crate::bins::Binning;
use crate::cache::Cache;
use crate::case::{Case, Variant};
use crate::error::{Error, Result};
use crate::experiment::{Experiment, LastSite};
use crate::figure::Figure;
use crate::job::Job;
use crate::observer::Observer;
use crate::recipe::BuildContext;
use crate::record::RecordSink;
use crate::results::{Outcome, Results, Row, TrainingRow};
use crate::study::Study;
use xlris_sim::Answer;

/// Runs studies. Its results depend neither on the threads, the cache's state nor other schemes.
pub struct Runner {
    cache: Cache,
    pool: rayon::ThreadPool,
    observer: Arc<dyn Observer>,
    last_site: LastSite,
    /// Outcomes with their trials, where those are kept.
    memo: Option<Memo>,
}

impl Runner {
    /// A runner on `threads` threads, or on every core.
    pub fn new(
        cache: Cache,
        threads: Option<NonZero<usize>>,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads_or_all(threads)).build()?;
        Ok(Self { cache, pool, observer, last_site: LastSite::default(), memo: None })
    }

    /// Keeps every trial's metrics, for paired comparisons, and reuses an earlier study's rows.
    pub fn keeping_trials(self) -> Self {
        Self { memo: Some(Memo::default()), ..self }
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

    fn trainer(&self) -> Trainer<'_> {
        Trainer { cache: &self.cache, pool: &self.pool, observer: &*self.observer }
    }

    /// Trains what the cache lacks, and scores every variant.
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
        let binnings: Vec<Binning> = study.figures().iter().filter_map(Figure::binning).collect();
        for (number, case) in (1..).zip(study.cases()) {
            let experiment = self.last_site.open(&case.conditions)?;
            let mut networks = Networks::new(self.cache.clone());
            for job in case.variants.iter().flat_map(|variant| case.jobs(variant)) {
                if listed.insert(job.key()) {
                    results.training.extend(training_rows(&job, &mut networks)?);
                }
            }

            self.observer.begin(&match study.cases().len() {
                1 => "scoring".to_owned(),
                count => format!("scoring case {number} of {count}"),
            });
            let mut ledger =
                Ledger::open(case, study.figures(), results.rows.len(), sink.as_deref_mut());
            let outcomes = self.outcomes(case, &experiment, &binnings, &mut networks, &mut ledger);
            self.observer.end();
            let scored = outcomes?.into_iter().zip(ledger.close());
            for ((variant, keys), (outcome, gathered)) in case.rows().zip(scored) {
                results.rows.push(Row { scheme: variant.name.clone(), outcome, keys, gathered });
            }
        }
        Ok(results)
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
        let mut networks = Networks::new(self.cache.clone());
        match self.build(case, variant, &experiment, &mut networks)? {
            Answer::Scheme(scheme) => Ok((experiment, Some(scheme))),
            Answer::BestCodeword | Answer::BestBeam(_) => Ok((experiment, None)),
        }
    }

    fn build(
        &self,
        case: &Case,
        variant: &Variant,
        experiment: &Experiment,
        networks: &mut Networks,
    ) -> Result<Answer<Arc<dyn Scheme>>> {
        if self.observer.is_stopped() {
            return Err(Error::Stopped);
        }
        let make = match &variant.recipe.make {
            Answer::Scheme(make) => make,
            Answer::BestCodeword => return Ok(Answer::BestCodeword),
            Answer::BestBeam(beam) => return Ok(Answer::BestBeam(*beam)),
        };
        let context = BuildContext {
            experiment,
            seed: case.conditions.seed(),
            networks: case.jobs(variant).map(|job| networks.get(&job)).collect::<Result<_>>()?,
            observer: &self.observer,
        };
        match make(&context) {
            Ok(scheme) => Ok(Answer::Scheme(scheme)),
            Err(cause) => Err(Error::Scheme { name: variant.name.clone(), cause }),
        }
    }

    /// The outcome of each variant at each SNR.
    fn outcomes(
        &mut self,
        case: &Case,
        experiment: &Experiment,
        binnings: &[Binning],
        networks: &mut Networks,
        ledger: &mut Ledger,
    ) -> Result<Vec<Arc<Outcome>>> {
        let makes_records = ledger.wants_records();
        let mut known = Vec::new();
        let mut tasks = Vec::new();
        for variant in &case.variants {
            let mut unscored = Vec::new();
            for &snr_db in case.conditions.snrs() {
                let outcome = self.memo.as_ref().and_then(|memo| memo.get(case, variant, snr_db));
                let outcome =
                    outcome.filter(|known| !makes_records && known.is_binned_by(binnings));
                if outcome.is_none() {
                    unscored.push(snr_db);
                }
                known.push(outcome);
            }
            if !unscored.is_empty() {
                let answer = self.build(case, variant, experiment, networks)?;
                for snr_db in unscored {
                    tasks.push(Task::new(case, variant, answer.clone(), snr_db));
                }
            }
        }

        if makes_records {
            let portray = |(row, task)| ledger.portray(row, &Portrait { case, experiment, task });
            self.pool.install(|| tasks.iter().enumerate().try_for_each(portray))?;
        }
        let scorer = Scorer {
            case,
            experiment,
            observer: &*self.observer,
            keeps_trials: self.memo.is_some(),
            makes_records,
            bins: scoring::bins_over(experiment, binnings),
        };
        let mut scored = self.pool.install(|| scorer.score(&tasks, ledger))?.into_iter();
        let outcomes: Vec<Arc<Outcome>> =
            known.into_iter().filter_map(|known| known.or_else(|| scored.next())).collect();
        if let Some(memo) = &mut self.memo {
            memo.add(case, &outcomes);
        }
        Ok(outcomes)
    }
}

fn training_rows(job: &Job, networks: &mut Networks) -> Result<Vec<TrainingRow>> {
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
