//! Running a study: training, then scoring.

mod builder;
mod networks;
mod own_metrics;
mod runner;
mod score_key;
mod scoring;
mod shares;
mod spare_threads;
mod tally;
mod task;
mod timing;
mod training;
mod user_map;

use std::collections::HashSet;
use std::sync::Arc;

use xlris_schemes::bayes::map::SiteMap;
use xlris_schemes::{PosteriorKind, Scheme};
use xlris_sim::Aligner;

use self::builder::SchemeBuilder;
pub use self::runner::{Runner, threads_or_all};
use self::scoring::{Scorer, scoring_title};
pub(crate) use self::spare_threads::SpareThreads;
pub use self::timing::Timing;
use crate::cache::ScoreStore;
use crate::{Case, Experiment, RecordSink, Result, Results, Row, Study, TrainingRow, Variant};

impl Runner {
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
        let store = ScoreStore::open(&self.cache);
        for (number, case) in (1..).zip(study.cases()) {
            let experiment = self.experiment_to_score(case)?;
            let mut builder = SchemeBuilder::new(self, case, &experiment);
            for job in case.all_jobs().filter(|job| listed.insert(job.key())) {
                for (number, epoch) in (1..).zip(builder.network(&job)?.history) {
                    let row = case.row(job.variant, None);
                    results.training.push(TrainingRow { row, output: job.output(), number, epoch });
                }
            }
            let title = scoring_title(study, number);
            let scorer = Scorer::new(&mut builder, study.figures(), &store, sink.is_some())?;
            scorer.score(&title, &mut builder, sink.as_deref_mut(), &mut results.rows)?;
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
        let experiment = Experiment::sharing(&case.conditions, &self.last_site)?;
        let mut builder = SchemeBuilder::new(self, case, &experiment);
        let mapped = builder.map(variant, case.pilot_snr_db(case.conditions.snrs()[0]))?;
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
        let experiment = Experiment::sharing(&case.conditions, &self.last_site)?;
        let mut builder = SchemeBuilder::new(self, case, &experiment);
        match builder.build(variant, case.conditions.snrs()[0])?.aligner {
            Aligner::Scheme(scheme) => Ok((experiment, Some(scheme))),
            Aligner::Oracle(_) => Ok((experiment, None)),
        }
    }
}

/// A warning of the row in which most users dropped their map, unless chance explains it.
fn dropped_maps(rows: &[Row]) -> Option<String> {
    /// Up to this share of the users drop a map that is right.
    const BY_CHANCE: f64 = 0.02;
    let counts = rows.iter().filter_map(|row| {
        let posteriors = &row.outcome.posteriors;
        let dropped = *posteriors.get(&PosteriorKind::MapDropped)?;
        let all: usize = posteriors.values().sum();
        (dropped as f64 > 1.0 + BY_CHANCE * all as f64).then_some((dropped, all, &row.scheme))
    });
    let (dropped, all, scheme) = counts.max_by_key(|(dropped, ..)| *dropped)?;
    Some(format!(
        "warning: the readings contradicted the map of `{scheme}` in up to {dropped} of a row's \
         {all} alignments, which went on without it: see the column `posterior` of trials.csv"
    ))
}
