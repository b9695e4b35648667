//! Every scheme against the same users, a chunk at a time.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use xlris_channel::random::{Part, Purpose, Streams};
use xlris_codebook::Probe;
use xlris_dataset::{Batch, Score};
use xlris_geometry::Point;
use xlris_schemes::{Cost, Link, Scheme};

use crate::statistics::Moments;
use crate::{Case, Error, Metric, Observer, Outcome, Result, World};

/// The most trial results that wait to be summed.
const WAITING_TRIALS: usize = 1 << 21;

/// One row to score.
pub(super) struct Task<'a> {
    pub name: &'a str,
    /// The oracle has none.
    pub scheme: Option<Arc<dyn Scheme>>,
    pub snr_db: Option<f64>,
}

pub(super) struct Scorer<'a> {
    pub case: &'a Case,
    pub world: &'a World,
    pub observer: &'a dyn Observer,
    pub keeps_trials: bool,
}

struct Chunk {
    /// Each task's metrics in each trial.
    metrics: Vec<Vec<[f64; 8]>>,
    positions: Vec<Point>,
}

impl Scorer<'_> {
    /// Chunks have a fixed size and are summed in order, so `workers` changes no digit.
    pub fn score(&self, tasks: &[Task], workers: usize) -> Result<Vec<Outcome>> {
        if tasks.is_empty() {
            return Ok(Vec::new());
        }
        let (trials, size) = (self.case.setting.trials(), self.case.chunk_trials());
        let chunks: Vec<Range<usize>> =
            (0..trials).step_by(size).map(|first| first..trials.min(first + size)).collect();
        let at_once = if workers < rayon::current_num_threads() {
            workers
        } else {
            (WAITING_TRIALS / (size * tasks.len())).max(workers)
        };
        let mut sums = vec![([Moments::default(); 8], Vec::new()); tasks.len()];
        let mut positions = Vec::new();
        for group in chunks.chunks(at_once) {
            let scored: Vec<Chunk> = group
                .par_iter()
                .with_max_len(1)
                .map(|trials| self.chunk(tasks, trials.clone()))
                .collect::<Result<_>>()?;
            for chunk in scored {
                for ((moments, kept), metrics) in sums.iter_mut().zip(chunk.metrics) {
                    metrics.iter().for_each(|trial| {
                        moments.iter_mut().zip(trial).for_each(|(sum, &value)| sum.add(value))
                    });
                    kept.extend(metrics.into_iter().filter(|_| self.keeps_trials));
                }
                positions.extend(chunk.positions.into_iter().filter(|_| self.keeps_trials));
            }
        }
        let (positions, has_channel): (Arc<[Point]>, _) =
            (positions.into(), self.case.setting.recording.is_none());
        let outcome = |(moments, each_trial): ([Moments; 8], _)| {
            let estimates = Metric::ALL.map(|metric| {
                (has_channel || !metric.needs_channel())
                    .then(|| moments[metric as usize].estimate())
            });
            Outcome { trials, estimates, each_trial, positions: positions.clone() }
        };
        Ok(sums.into_iter().map(outcome).collect())
    }

    fn chunk(&self, tasks: &[Task], trials: Range<usize>) -> Result<Chunk> {
        let user_count = self.case.setting.evaluation().user_count;
        let mut batch =
            self.world.source().batch(self.world.site().books(), trials.clone(), user_count);
        let mut metrics = vec![Vec::new(); tasks.len()];
        // Variants that share a network then follow one another with the same readings.
        let mut order: Vec<usize> = (0..tasks.len()).collect();
        order.sort_by(|a, b| {
            tasks[*a].snr_db.unwrap_or(0.0).total_cmp(&tasks[*b].snr_db.unwrap_or(0.0))
        });
        for number in order {
            let task = &tasks[number];
            let aligned = self.align(task, &mut *batch, trials.clone());
            if self.observer.is_stopped() {
                return Err(Error::Stopped);
            }
            let (answers, costs) =
                aligned.map_err(|cause| Error::Scheme { name: task.name.to_owned(), cause })?;
            let scores: Vec<Score> = answers
                .iter()
                .enumerate()
                .map(|(user, answer)| batch.score(user, answer))
                .collect();
            metrics[number] = scores
                .chunks(user_count)
                .zip(costs)
                .map(|(scores, cost)| self.metrics(scores, cost, task.snr_db))
                .collect();
        }
        self.observer.advance(trials.len() as f64 / self.case.setting.trials() as f64);
        Ok(Chunk {
            metrics,
            positions: (0..trials.len())
                .filter_map(|trial| batch.position(trial * user_count))
                .collect(),
        })
    }

    /// Each user's beam, and each trial's cost.
    fn align(
        &self,
        task: &Task,
        batch: &mut dyn Batch,
        trials: Range<usize>,
    ) -> xlris_schemes::Result<(Vec<Probe>, Vec<Cost>)> {
        let (site, user_count) = (self.world.site(), self.case.setting.evaluation().user_count);
        let users = trials.len() * user_count;
        let Some(scheme) = &task.scheme else {
            return Ok((
                (0..users).map(|user| Probe::near(batch.best(user))).collect(),
                vec![Cost::default(); trials.len()],
            ));
        };
        let streams = Streams::new(self.case.setting.seed(), Purpose::Test);
        let mut sounders = batch.sounders(task.snr_db.unwrap_or(0.0));
        let mut links = Vec::new();
        for (user, sounder) in sounders.iter_mut().enumerate() {
            let trial = (trials.start + user / user_count) as u64;
            let link = Link::new(
                site,
                sounder.as_mut(),
                streams.stream(Part::Scheme, (user % user_count) as u64, trial),
            )
            .with_budget(scheme.budget());
            links.push(if user_count > 1 { link.sharing(trial) } else { link });
        }
        let answers = scheme.align_all(&mut links)?;
        if answers.len() != users {
            return Err(xlris_schemes::Error::other(format!(
                "it gave {} beams for {users} users",
                answers.len()
            )));
        }
        let admitted = answers
            .iter()
            .map(|answer| site.admit(answer))
            .collect::<xlris_schemes::Result<_>>()?;
        Ok((admitted, links.chunks(user_count).map(Link::shared_cost).collect()))
    }

    /// The mean over a trial's users, in the order of [`Metric::ALL`].
    fn metrics(&self, scores: &[Score], cost: Cost, snr_db: Option<f64>) -> [f64; 8] {
        let evaluation = self.case.setting.evaluation();
        let (pilots, rounds, snr) =
            (cost.pilots as f64, cost.rounds as f64, 10f64.powf(snr_db.unwrap_or(0.0) / 10.0));
        let useful_share = (1.0
            - (pilots + rounds * evaluation.feedback_slots) / evaluation.coherence_slots)
            .max(0.0);
        let mut sums = [0.0; 8];
        for score in scores {
            let (gain, array_gain) =
                (f64::from(score.gain), f64::from(score.array_gain.unwrap_or(0.0)));
            let (rate, loss_db) = (
                (array_gain * snr).ln_1p() / std::f64::consts::LN_2,
                -10.0 * gain.max(1e-10).log10(),
            );
            let focus = array_gain / self.case.sizes.elements.max(1) as f64;
            let metrics = [
                gain,
                focus,
                f64::from(u8::from(loss_db <= 1.0)),
                rate,
                useful_share * rate,
                pilots,
                rounds,
                loss_db,
            ];
            sums.iter_mut().zip(metrics).for_each(|(sum, value)| *sum += value);
        }
        sums.map(|sum| sum / scores.len() as f64)
    }
}
