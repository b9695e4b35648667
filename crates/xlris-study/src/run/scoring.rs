//! Every scheme against the same users, a chunk at a time.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use xlris_geometry::Point;
use xlris_schemes::Alignment;
use xlris_sim::Batch;

use super::ledger::Ledger;
use super::steps::Task;
use crate::bins::{BinSums, Binning, Bins};
use crate::case::Case;
use crate::error::{Error, Result};
use crate::experiment::Experiment;
use crate::forecast::{ROWS_A_PASS, WAITING_RECORDS, WAITING_TRIALS};
use crate::metric::{Metric, Metrics, Trial, position_error_m};
use crate::observer::Observer;
use crate::record::{Answered, Record};
use crate::results::Outcome;
use crate::statistics::{GroupedSums, Moments};

pub(super) struct Scorer<'a> {
    pub case: &'a Case,
    pub experiment: &'a Experiment,
    pub observer: &'a dyn Observer,
    pub keeps_trials: bool,
    pub makes_records: bool,
    pub bins: Vec<Bins>,
}

/// Lays the figures' binnings over an experiment's users. Reading has refused users without a place.
pub(super) fn bins_over(experiment: &Experiment, binnings: &[Binning]) -> Vec<Bins> {
    let Some(simulator) = experiment.simulator() else { return Vec::new() };
    let Some(site) = experiment.site().geometry() else { return Vec::new() };
    binnings.iter().map(|&binning| Bins::new(binning, simulator, site.layout())).collect()
}

pub(super) struct Chunk {
    /// One for each task.
    measured: Vec<Measured>,
    positions: Vec<Point>,
}

/// One task's trials in one chunk.
#[derive(Clone, Default)]
struct Measured {
    trials: Vec<Metrics<f64>>,
    /// The one metric that some users or steps may lack, with each trial as a group.
    position_errors: GroupedSums,
    /// The bins of each binning.
    binned: Vec<Vec<BinSums>>,
    /// Each trial's, step by step, if they are made.
    records: Vec<Vec<Record>>,
}

/// One task's trials so far.
#[derive(Clone, Default)]
struct Tally {
    moments: Metrics<Moments>,
    position_errors: GroupedSums,
    each_trial: Vec<Metrics<f64>>,
    binned: Vec<Vec<BinSums>>,
}

impl Chunk {
    /// Trial by trial, so that their order does not depend on the chunks' size.
    fn enter_records(&self, enter: &mut dyn FnMut(usize, &Record) -> Result<()>) -> Result<()> {
        for trial in 0..self.measured[0].records.len() {
            for (task, measured) in self.measured.iter().enumerate() {
                for record in &measured.records[trial] {
                    enter(task, record)?;
                }
            }
        }
        Ok(())
    }
}

impl Scorer<'_> {
    /// With records, the `tasks` are all the case's rows, and the `ledger` gets those.
    pub fn score(&self, tasks: &[Task], ledger: &mut Ledger) -> Result<Vec<Arc<Outcome>>> {
        let mut outcomes = Vec::new();
        for pass in tasks.chunks(ROWS_A_PASS) {
            let first_row = outcomes.len();
            let mut enter = |task: usize, record: &Record| ledger.add(first_row + task, record);
            outcomes.extend(self.pass(pass, pass.len() as f64 / tasks.len() as f64, &mut enter)?);
        }
        Ok(outcomes)
    }

    /// Goes through all trials for some tasks, which are `share` of the stage.
    ///
    /// Chunks have a fixed size and are summed in order, so the threads change no digit.
    fn pass(
        &self,
        tasks: &[Task],
        share: f64,
        enter: &mut dyn FnMut(usize, &Record) -> Result<()>,
    ) -> Result<Vec<Arc<Outcome>>> {
        let trials = self.case.conditions.trials();
        let size = self.case.chunk_trials();
        let chunks: Vec<Range<usize>> =
            (0..trials).step_by(size).map(|first| first..trials.min(first + size)).collect();
        let threads = rayon::current_num_threads();
        let workers = self.case.scoring_stage().workers(threads);
        // A bin's sums take about as much room as a trial's metrics.
        let bins: usize = self.bins.iter().map(|bins| bins.binning.count).sum();
        let mut waiting = WAITING_TRIALS / ((size + bins) * tasks.len());
        if self.makes_records {
            waiting = waiting.min(WAITING_RECORDS / (self.case.chunk_records() * tasks.len()));
        }
        let at_once = if workers < threads { workers } else { waiting.max(workers) };

        let empty = Tally { binned: self.empty_sums(), ..Tally::default() };
        let mut tallies = vec![empty; tasks.len()];
        let mut positions = Vec::new();
        let score_chunk = |chunk: &Range<usize>| {
            let scored = self.chunk(tasks, chunk.clone())?;
            self.observer.advance(share * chunk.len() as f64 / trials as f64);
            Ok(scored)
        };
        for group in chunks.chunks(at_once) {
            let scored: Vec<Chunk> =
                group.par_iter().with_max_len(1).map(score_chunk).collect::<Result<_>>()?;
            for chunk in scored {
                chunk.enter_records(enter)?;
                for (tally, measured) in tallies.iter_mut().zip(chunk.measured) {
                    self.add(tally, measured);
                }
                if self.keeps_trials {
                    positions.extend(chunk.positions);
                }
            }
        }
        let positions: Arc<[Point]> = positions.into();
        Ok(tallies.into_iter().map(|tally| self.outcome(tally, positions.clone())).collect())
    }

    fn empty_sums(&self) -> Vec<Vec<BinSums>> {
        self.bins.iter().map(Bins::empty_sums).collect()
    }

    fn add(&self, tally: &mut Tally, measured: Measured) {
        for trial in &measured.trials {
            for &metric in Metric::ALL {
                tally.moments[metric].add(trial[metric]);
            }
        }
        tally.position_errors.merge(&measured.position_errors);
        let all_sums = tally.binned.iter_mut().flatten();
        for (sums, more) in all_sums.zip(measured.binned.iter().flatten()) {
            sums.merge(more);
        }
        if self.keeps_trials {
            tally.each_trial.extend(measured.trials);
        }
    }

    fn outcome(&self, tally: Tally, positions: Arc<[Point]>) -> Arc<Outcome> {
        let conditions = &self.case.conditions;
        let mut estimates = Metrics::default();
        for &metric in Metric::ALL {
            if !metric.is_measured_under(conditions) {
                continue;
            }
            let estimate = tally.moments[metric].estimate();
            if !estimate.mean.is_nan() {
                estimates[metric] = Some(estimate);
            } else if metric == Metric::PositionErrorM {
                estimates[metric] = tally.position_errors.estimate();
            }
        }
        let mut binned = Vec::new();
        for (bins, sums) in self.bins.iter().zip(&tally.binned) {
            if estimates[bins.binning.metric].is_some() {
                binned.push((bins.binning, sums.iter().filter_map(BinSums::point).collect()));
            }
        }
        let each_trial = tally.each_trial;
        Arc::new(Outcome { trials: conditions.trials(), estimates, each_trial, binned, positions })
    }

    pub fn chunk(&self, tasks: &[Task], trials: Range<usize>) -> Result<Chunk> {
        let user_count = self.case.conditions.evaluation().user_count;
        let plan = self.case.conditions.evaluation().plan();
        let mut batch = self.experiment.users().batch(plan, trials.clone(), 0);
        // Variants that share a network then follow one another with the same readings.
        let mut order: Vec<usize> = (0..tasks.len()).collect();
        let snr_db = |number: usize| tasks[number].snr_db.unwrap_or(0.0);
        order.sort_by(|&a, &b| snr_db(a).total_cmp(&snr_db(b)));

        let mut measured = vec![Measured::default(); tasks.len()];
        for number in order {
            measured[number] = self.measure(&tasks[number], &mut *batch, trials.clone())?;
        }
        let first_users = (0..trials.len()).map(|trial| trial * user_count);
        Ok(Chunk {
            measured,
            positions: first_users.filter_map(|user| batch.position(user)).collect(),
        })
    }

    /// One task's metrics in each trial of a batch: the means over its users and steps.
    fn measure(
        &self,
        task: &Task,
        batch: &mut dyn Batch,
        trials: Range<usize>,
    ) -> Result<Measured> {
        let evaluation = self.case.conditions.evaluation();
        let noise_dbm = self.case.conditions.link_budget().map(|budget| budget.noise_dbm);
        let mut stepper = task.stepper(self.case, self.experiment, trials.clone());
        // Of each trial's users at each step.
        let mut metrics = vec![Vec::new(); trials.len()];
        let mut positions = vec![Vec::new(); trials.len()];
        // Of each user on each tone, as the mean over the steps.
        let mut tones = vec![Vec::new(); trials.len() * evaluation.user_count];
        let mut records = vec![Vec::new(); trials.len()];
        let steps = self.case.conditions.steps();
        for step in 0..steps {
            let aligned = stepper.step(batch, task.pilot_snr_db());
            if self.observer.is_stopped() {
                return Err(Error::Stopped);
            }
            let alignments =
                aligned.map_err(|cause| Error::Scheme { name: task.name.to_owned(), cause })?;
            for (number, alignment) in alignments.into_iter().enumerate() {
                let Alignment { beams, cost, beliefs, positions: estimates, .. } = alignment;
                let trial = Trial { evaluation, noise_dbm, snr_db: task.snr_db, cost };
                for (user, (beam, (belief, estimate))) in (number * evaluation.user_count..)
                    .zip(beams.iter().zip(beliefs.into_iter().zip(estimates)))
                {
                    let error_m = position_error_m(estimate, batch.position(user));
                    let score = batch.score(user, beam);
                    let own = Metrics::of_user(&trial, &score, error_m);
                    if self.makes_records {
                        let answer = Answered { batch, user, beam, belief, estimate, metrics: own };
                        records[number].push(answer.record(
                            &self.case.conditions,
                            trials.start + number,
                            step,
                        ));
                    }
                    metrics[number].push(own);
                    positions[number].push(batch.position(user));
                    if self.bins.iter().any(Bins::is_across_tones) {
                        let scores = batch.tone_scores(user, beam);
                        tones[user].resize(scores.len(), Metrics::default());
                        for (mean, score) in tones[user].iter_mut().zip(&scores) {
                            mean.add_part(&Metrics::of_user(&trial, score, error_m), steps);
                        }
                    }
                }
            }
        }

        for users in records.iter_mut().flat_map(|own| own.chunks_mut(evaluation.user_count)) {
            Record::complete(users, &self.case.conditions);
        }
        let mut measured = Measured { binned: self.empty_sums(), records, ..Measured::default() };
        let tones = tones.chunks(evaluation.user_count);
        for ((metrics, positions), tones) in metrics.iter().zip(&positions).zip(tones) {
            for (bins, sums) in self.bins.iter().zip(&mut measured.binned) {
                bins.add_trial(sums, positions, metrics);
                bins.add_tones(sums, tones, metrics);
            }
            measured
                .position_errors
                .add_known(metrics.iter().map(|own| own[Metric::PositionErrorM]));
            measured.trials.push(Metrics::mean_of(metrics));
        }
        Ok(measured)
    }
}
