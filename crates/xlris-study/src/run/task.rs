//! One row in one chunk of trials: the unit of scoring, and what the cache keeps of it.

use std::ops::Range;
use std::sync::Arc;

use xlris_schemes::{Alignment, Cost, Probe, Scheme};
use xlris_sim::{Aligner, Batch, Stepper};

use crate::metric::{Metrics, nmse_db, position_error_m};
use crate::record::TrialScores;
use crate::{Conditions, Experiment, Metric, Observer, Record, Result, Variant};

/// One row to score.
#[derive(Clone)]
pub(super) struct Task<'a> {
    pub conditions: &'a Conditions,
    pub experiment: &'a Experiment,
    pub variant: &'a Variant,
    pub aligner: Aligner<Arc<dyn Scheme>>,
    /// 1/σ².
    pub snr_db: f64,
}

/// One trial at one step, with the scheme's answers for its users.
struct AlignedStep<'a> {
    batch: &'a dyn Batch,
    alignment: &'a Alignment,
    /// For each tone, each user's, where they are served at once.
    sinrs: Option<Vec<Vec<f64>>>,
    trial: usize,
    step: usize,
    /// Where its users start in the batch.
    first_user: usize,
}

impl<'a> Task<'a> {
    /// The users of some trials, whom all rows of the case can share.
    pub fn batch(&self, trials: &Range<usize>) -> Box<dyn Batch + 'a> {
        self.experiment.users().batch(self.conditions.evaluation().plan(), trials.clone(), 0)
    }

    /// Its way through some `trials`.
    pub fn stepper(&self, trials: Range<usize>) -> Stepper<'_> {
        let user_count = self.conditions.evaluation().user_count;
        let aligner = self.aligner.map(|scheme| &**scheme);
        Stepper::start(aligner, self.experiment.site(), self.conditions.seed(), trials, user_count)
            .every(self.variant.every_steps)
    }

    /// Goes through all steps of the `trials`, whose users are the `batch`.
    pub fn measure(
        &self,
        batch: &mut dyn Batch,
        trials: &Range<usize>,
        with_tones: bool,
        observer: &dyn Observer,
    ) -> Result<Vec<TrialScores>> {
        let evaluation = self.conditions.evaluation();
        let mut stepper = self.stepper(trials.clone());
        let mut scores = vec![TrialScores::default(); trials.len()];
        for step in 0..self.conditions.steps() {
            let alignments = stepper.step(batch, self.snr_db);
            observer.carry_on()?;
            let alignments = alignments.map_err(|cause| self.variant.failure(cause))?;
            for (number, alignment) in alignments.iter().enumerate() {
                let mut sinrs = None;
                if evaluation.is_at_once() {
                    let precoder = evaluation.precoder;
                    sinrs = batch.sinrs(stepper.downlink(number, alignment, precoder, self.snr_db));
                }
                let trial = trials.start + number;
                let first_user = number * evaluation.user_count;
                let aligned = AlignedStep { batch, alignment, sinrs, trial, step, first_user };
                self.add_step(&mut scores[number], aligned, with_tones);
            }
        }
        Ok(scores)
    }

    fn add_step(&self, scores: &mut TrialScores, aligned: AlignedStep, with_tones: bool) {
        let AlignedStep { batch, alignment, sinrs, trial, step, first_user } = aligned;
        let conditions = self.conditions;
        let users = alignment.beams.len();
        let mut cost = alignment.cost;
        if sinrs.is_some() {
            // The precoder has taken one more pilot from each user.
            cost = Cost { pilots: cost.pilots + users, rounds: cost.rounds + 1 };
        }
        if step == 0 {
            scores.records.reserve_exact(users * conditions.steps());
        }
        for (user, beam) in alignment.beams.iter().enumerate() {
            let in_batch = first_user + user;
            let position = batch.position(in_batch);
            let estimate = alignment.positions[user];
            let sinrs: Option<Vec<f64>> =
                sinrs.as_ref().map(|tones| tones.iter().map(|users| users[user]).collect());
            let score = batch.score(in_batch, beam);
            let mut metrics =
                Metrics::of_user(conditions, self.snr_db, cost, &score, sinrs.as_deref());
            let channel = alignment.estimates[user].as_ref();
            let error = channel.and_then(|own| batch.estimate_error(in_batch, own));
            let error = error.filter(|error| error.channel_energy > 0.0);
            for (metric, value) in [
                (Metric::PositionErrorM, position_error_m(estimate, position)),
                (Metric::PositionBoundM, alignment.position_bounds_m[user]),
                (Metric::NmseDb, error.map(|own| nmse_db(own.error_energy / own.channel_energy))),
            ] {
                metrics[metric] = value.unwrap_or(f64::NAN);
            }
            let codeword =
                if let Probe::Word(book, index) = *beam { Some((book, index)) } else { None };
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
                codeword,
                best_codeword: conditions.has_codebook().then(|| batch.best_codeword(in_batch)),
                own_metrics: alignment.own_metrics[user].clone(),
                channel_energy: error.map(|error| error.channel_energy),
                metrics,
            });
            if with_tones {
                let tones = batch.tone_scores(in_batch, beam);
                scores.tones.resize(users, Vec::new());
                scores.tones[user].resize(tones.len(), Metrics::default());
                for (tone, mean) in scores.tones[user].iter_mut().enumerate() {
                    let sinr = sinrs.as_ref().map(|sinrs| &sinrs[tone..=tone]);
                    let part = Metrics::of_user(conditions, self.snr_db, cost, &tones[tone], sinr);
                    *mean = Metrics::of(|metric| {
                        mean[metric] + part[metric] / conditions.steps() as f64
                    });
                }
            }
        }
        let records = &mut scores.records[step * users..];
        let sum_rate = records.iter().map(|own| own.metrics[Metric::EffectiveRate]).sum();
        for record in records {
            record.metrics[Metric::SumRate] = sum_rate;
        }
    }
}
