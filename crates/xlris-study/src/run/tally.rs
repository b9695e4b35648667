//! From a row's scores, chunk by chunk, to its means and intervals.

use std::collections::BTreeMap;

use xlris_geometry::Point;
use xlris_schemes::PosteriorKind;

use super::own_metrics::own_names;
use crate::conditions::Conditions;
use crate::metric::{Metric, Metrics, Quantity};
use crate::record::{Record, TrialScores};
use crate::results::Outcome;
use crate::statistics::{GroupedSums, Moments};

/// What is kept of one row's trials: first of a chunk's, and then of all so far.
#[derive(Clone, Default)]
pub(super) struct RowTally {
    /// Each trial's means over its users and steps.
    trials: Vec<Metrics<f64>>,
    /// Where each trial's first user started.
    positions: Vec<Point>,
    /// Of the trials that have been merged into it.
    moments: Metrics<Moments>,
    /// For each of [`Metric::POOLED`], with each trial as a group.
    pooled: [GroupedSums; Metric::POOLED.len()],
    /// The scheme's own metrics, likewise.
    own_sums: BTreeMap<String, GroupedSums>,
    posteriors: BTreeMap<PosteriorKind, usize>,
    /// Each trial's, if they are wanted.
    pub scores: Vec<TrialScores>,
}

pub(super) struct Summariser<'a> {
    pub conditions: &'a Conditions,
    pub keeps_trials: bool,
    /// Whether figures or the caller need the records, and each tone's scores with them.
    pub with_records: bool,
    pub with_tones: bool,
}

impl Summariser<'_> {
    /// The tally of one chunk.
    pub fn tally(&self, chunk: Vec<TrialScores>) -> RowTally {
        let mut tally = RowTally::default();
        for TrialScores { mut records, tones } in chunk {
            let values = |metric: Metric| records.iter().map(move |record| record.metrics[metric]);
            for (sums, metric) in tally.pooled.iter_mut().zip(Metric::POOLED) {
                sums.add_terms(
                    records.iter().filter_map(|record| record.term(&Quantity::Metric(metric))),
                );
            }
            for name in own_names(&records) {
                let values = records.iter().filter_map(|own| own.own_metrics.get(name).copied());
                tally
                    .own_sums
                    .entry(name.clone())
                    .or_default()
                    .add_terms(values.map(|value| (value, 1.0)));
            }
            for kind in records.iter().filter_map(|record| record.posterior) {
                *tally.posteriors.entry(kind).or_default() += 1;
            }
            let mut means = Metrics::default();
            for &metric in Metric::ALL {
                means[metric] = values(metric).sum::<f64>() / records.len() as f64;
            }
            tally.trials.push(means);
            if self.keeps_trials {
                tally.positions.extend(records[0].position);
            }
            if self.with_records {
                for users in records.chunks_mut(self.conditions.evaluation().user_count) {
                    Record::complete(users, self.conditions);
                }
                let tones = if self.with_tones { tones } else { Vec::new() };
                tally.scores.push(TrialScores { records, tones });
            }
        }
        tally
    }

    /// Adds the next `chunk` to a row's `total`.
    pub fn merge(&self, total: &mut RowTally, chunk: RowTally) {
        for trial in &chunk.trials {
            for &metric in Metric::ALL {
                total.moments[metric].add(trial[metric]);
            }
        }
        for (sums, more) in total.pooled.iter_mut().zip(&chunk.pooled) {
            sums.merge(more);
        }
        for (name, sums) in chunk.own_sums {
            total.own_sums.entry(name).or_default().merge(&sums);
        }
        for (kind, count) in chunk.posteriors {
            *total.posteriors.entry(kind).or_default() += count;
        }
        if self.keeps_trials {
            total.trials.extend(chunk.trials);
            total.positions.extend(chunk.positions);
        }
    }

    pub fn outcome(&self, total: RowTally) -> Outcome {
        let mut estimates = Metrics::default();
        for &metric in Metric::ALL {
            if !metric.is_measured_under(self.conditions) {
                continue;
            }
            estimates[metric] = match Metric::POOLED.iter().position(|&own| own == metric) {
                Some(slot) => {
                    total.pooled[slot].estimate().map(|mean| Quantity::Metric(metric).shown(mean))
                }
                None => Some(total.moments[metric].estimate()).filter(|own| !own.mean.is_nan()),
            };
        }
        let own_sums = total.own_sums.into_iter();
        Outcome {
            trials: self.conditions.trials(),
            estimates,
            own_estimates: own_sums
                .filter_map(|(name, own)| Some((name, own.estimate()?)))
                .collect(),
            posteriors: total.posteriors,
            each_trial: total.trials,
            positions: total.positions.into(),
        }
    }
}
