//! From a row's scores, chunk by chunk, to its means and intervals.

use std::collections::BTreeMap;

use xlris_geometry::Point;

use super::measure::TrialScores;
use super::own_metrics::own_names;
use crate::bins::{BinSums, Binning, Bins};
use crate::case::Case;
use crate::conditions::Conditions;
use crate::experiment::Experiment;
use crate::metric::{Metric, Metrics};
use crate::record::Record;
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
    /// The one metric that some users or steps may lack, with each trial as a group.
    position_errors: GroupedSums,
    /// The scheme's own metrics, likewise.
    own_sums: BTreeMap<String, GroupedSums>,
    /// The bins of each binning.
    binned: Vec<Vec<BinSums>>,
    /// Each trial's, if they are wanted.
    pub records: Vec<Vec<Record>>,
}

pub(super) struct Summariser<'a> {
    conditions: &'a Conditions,
    bins: Vec<Bins>,
    keeps_trials: bool,
}

impl<'a> Summariser<'a> {
    /// Lays the figures' binnings over the users. Reading has refused them for users without a place.
    pub fn new(
        case: &'a Case,
        experiment: &Experiment,
        binnings: &[Binning],
        keeps_trials: bool,
    ) -> Self {
        let mut bins = Vec::new();
        if let (Some(simulator), Some(site)) =
            (experiment.simulator(), experiment.site().geometry())
        {
            bins.extend(
                binnings.iter().map(|own| Bins::new(own.clone(), simulator, site.layout())),
            );
        }
        Self { conditions: &case.conditions, bins, keeps_trials }
    }

    pub fn needs_tones(&self) -> bool {
        self.bins.iter().any(Bins::is_across_tones)
    }

    pub fn bin_count(&self) -> usize {
        self.bins.iter().map(|bins| bins.binning.count).sum()
    }

    pub fn empty(&self) -> RowTally {
        RowTally { binned: self.bins.iter().map(Bins::empty_sums).collect(), ..RowTally::default() }
    }

    /// The tally of one chunk.
    pub fn tally(&self, chunk: Vec<TrialScores>, with_records: bool) -> RowTally {
        let mut tally = self.empty();
        for TrialScores { mut records, tones } in chunk {
            for (bins, sums) in self.bins.iter().zip(&mut tally.binned) {
                bins.add_trial(sums, &records);
                bins.add_tones(sums, &tones, &records);
            }
            let values = |metric: Metric| records.iter().map(move |record| record.metrics[metric]);
            tally.position_errors.add_known(values(Metric::PositionErrorM));
            for name in own_names(&records) {
                let values = records.iter().filter_map(|own| own.own_metrics.get(name).copied());
                tally.own_sums.entry(name.clone()).or_default().add_known(values);
            }
            let mut means = Metrics::default();
            for &metric in Metric::ALL {
                means[metric] = values(metric).sum::<f64>() / records.len() as f64;
            }
            tally.trials.push(means);
            if self.keeps_trials {
                tally.positions.extend(records[0].position);
            }
            if with_records {
                for users in records.chunks_mut(self.conditions.evaluation().user_count) {
                    Record::complete(users, self.conditions);
                }
                tally.records.push(records);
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
        total.position_errors.merge(&chunk.position_errors);
        for (name, sums) in chunk.own_sums {
            total.own_sums.entry(name).or_default().merge(&sums);
        }
        for (sums, more) in total.binned.iter_mut().flatten().zip(chunk.binned.iter().flatten()) {
            sums.merge(more);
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
            let estimate = total.moments[metric].estimate();
            if !estimate.mean.is_nan() {
                estimates[metric] = Some(estimate);
            } else if metric == Metric::PositionErrorM {
                estimates[metric] = total.position_errors.estimate();
            }
        }
        let own_sums = total.own_sums.into_iter();
        let mut outcome = Outcome {
            trials: self.conditions.trials(),
            estimates,
            own_estimates: own_sums
                .filter_map(|(name, own)| Some((name, own.estimate()?)))
                .collect(),
            each_trial: total.trials,
            binned: Vec::new(),
            positions: total.positions.into(),
        };
        for (bins, sums) in self.bins.iter().zip(&total.binned) {
            if outcome.of(&bins.binning.quantity).is_some() {
                let points = sums.iter().filter_map(BinSums::point).collect();
                outcome.binned.push((bins.binning.clone(), points));
            }
        }
        outcome
    }
}
