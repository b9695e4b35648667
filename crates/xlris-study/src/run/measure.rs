//! One row in one chunk of trials: the unit of scoring, and what the cache keeps of it.

use std::ops::Range;

use xlris_schemes::{Alignment, Cost, Probe};
use xlris_sim::Batch;

use super::own_metrics;
use super::steps::Task;
use crate::case::Case;
use crate::error::{Error, Result};
use crate::experiment::Experiment;
use crate::metric::{Metric, Metrics, TrialTerms, nmse_db, position_error_m};
use crate::observer::Observer;
use crate::record::{Record, TrialScores};

pub(super) struct Measurer<'a> {
    pub case: &'a Case,
    pub experiment: &'a Experiment,
    pub observer: &'a dyn Observer,
    /// Whether a figure needs each tone's scores.
    pub with_tones: bool,
}

impl<'a> Measurer<'a> {
    /// The users of some trials, whom all rows can share.
    pub fn batch(&self, trials: &Range<usize>) -> Box<dyn Batch + 'a> {
        let plan = self.case.conditions.evaluation().plan();
        self.experiment.users().batch(plan, trials.clone(), 0)
    }

    /// Takes one task through all steps of the `trials`, whose users are the `batch`.
    pub fn measure(
        &self,
        task: &Task,
        batch: &mut dyn Batch,
        trials: &Range<usize>,
    ) -> Result<Vec<TrialScores>> {
        let mut stepper = task.stepper(self.case, self.experiment, trials.clone());
        let mut scores: Vec<TrialScores> = trials.clone().map(|_| TrialScores::default()).collect();
        let failure = |cause| Error::Scheme { name: task.name.to_owned(), cause };
        for step in 0..self.case.conditions.steps() {
            let aligned = stepper.step(batch, task.pilot_snr_db());
            if self.observer.is_stopped() {
                return Err(Error::Stopped);
            }
            for (number, alignment) in aligned.map_err(failure)?.iter().enumerate() {
                let trial = trials.start + number;
                let first_user = number * alignment.beams.len();
                let evaluation = self.case.conditions.evaluation();
                let mut sinrs = None;
                if evaluation.is_at_once() {
                    let snr_db = task.pilot_snr_db();
                    sinrs = batch.sinrs(stepper.downlink(
                        number,
                        alignment,
                        evaluation.precoder,
                        snr_db,
                    ));
                }
                let sinrs = sinrs.as_deref();
                let aligned = AlignedStep { batch, alignment, sinrs, trial, step, first_user };
                self.add_step(&mut scores[number], &aligned, task.snr_db);
            }
        }
        own_metrics::check(scores.iter().flat_map(|trial| &trial.records), self.case)
            .map_err(|problem| failure(xlris_schemes::Error::other(problem)))?;
        Ok(scores)
    }

    fn add_step(&self, scores: &mut TrialScores, aligned: &AlignedStep, snr_db: Option<f64>) {
        let AlignedStep { batch, alignment, sinrs, trial, step, first_user } = *aligned;
        let conditions = &self.case.conditions;
        let mut cost = alignment.cost;
        if sinrs.is_some() {
            // The precoder has taken one more pilot from each user.
            cost = Cost { pilots: cost.pilots + alignment.beams.len(), rounds: cost.rounds + 1 };
        }
        let common = TrialTerms {
            evaluation: conditions.evaluation(),
            noise_dbm: conditions.link_budget().map(|budget| budget.noise_dbm),
            snr_db,
            cost,
        };
        if step == 0 {
            scores.records.reserve_exact(alignment.beams.len() * conditions.steps());
        }
        for (user, beam) in alignment.beams.iter().enumerate() {
            let in_batch = first_user + user;
            let position = batch.position(in_batch);
            let estimate = alignment.positions[user];
            let sinrs: Option<Vec<f64>> =
                sinrs.map(|tones| tones.iter().map(|users| users[user]).collect());
            let mut metrics =
                Metrics::of_user(&common, &batch.score(in_batch, beam), sinrs.as_deref());
            let error = alignment.estimates[user]
                .as_ref()
                .and_then(|own| batch.estimate_error(in_batch, own));
            let error = error.filter(|error| error.channel_energy > 0.0);
            for (metric, value) in [
                (Metric::PositionErrorM, position_error_m(estimate, position)),
                (Metric::PositionBoundM, alignment.position_bounds_m[user]),
                (Metric::NmseDb, error.map(|own| nmse_db(own.error_energy / own.channel_energy))),
            ] {
                metrics[metric] = value.unwrap_or(f64::NAN);
            }
            scores.records.push(Record {
                row: 0,
                trial,
                step,
                time_s: conditions.motion().map(|motion| step as f64 * motion.step_s),
                user,
                position,
                is_blocked: batch.is_blocked(in_batch),
                estimate,
                expected_efficiency: alignment.beliefs[user].map(|belief| belief.efficiency),
                posterior: alignment.beliefs[user].and_then(|belief| belief.posterior),
                codeword: if let Probe::Word(book, index) = *beam {
                    Some((book, index))
                } else {
                    None
                },
                best_codeword: conditions.has_codebook().then(|| batch.best_codeword(in_batch)),
                own_metrics: alignment.own_metrics[user].clone(),
                channel_energy: error.map(|error| error.channel_energy),
                metrics,
            });
            if self.with_tones {
                let tones = batch.tone_scores(in_batch, beam);
                scores.tones.resize(alignment.beams.len(), Vec::new());
                scores.tones[user].resize(tones.len(), Metrics::default());
                for (tone, mean) in scores.tones[user].iter_mut().enumerate() {
                    let sinr = sinrs.as_ref().map(|sinrs| &sinrs[tone..=tone]);
                    mean.add_part(
                        &Metrics::of_user(&common, &tones[tone], sinr),
                        conditions.steps(),
                    );
                }
            }
        }
    }
}

/// One trial at one step, with the scheme's answers for its users.
struct AlignedStep<'a> {
    batch: &'a dyn Batch,
    alignment: &'a Alignment,
    /// For each tone, each user's, where they are served at once.
    sinrs: Option<&'a [Vec<f64>]>,
    trial: usize,
    step: usize,
    /// Where its users start in the batch.
    first_user: usize,
}
