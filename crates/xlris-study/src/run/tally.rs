//! From a row's scores, chunk by chunk, to its means and intervals.

use std::collections::BTreeMap;

use itertools::Itertools;
use xlris_geometry::Point;
use xlris_schemes::PosteriorKind;

use crate::metric::{Metrics, Quantity};
use crate::record::TrialScores;
use crate::statistics::{GroupedSums, Moments};
use crate::{Metric, Outcome};

/// What is kept of one row's trials: first of a chunk's, and then of all so far.
#[derive(Clone, Default)]
pub(super) struct RowTally {
    /// Each trial's means over its users and steps.
    trials: Vec<Metrics<f64>>,
    /// Where each trial's first user started.
    positions: Vec<Point>,
    /// Of the trials that have been merged into it.
    moments: Metrics<Moments>,
    /// For [`Metric::POOLED`] and the scheme's own metrics, with each trial as a group.
    pooled: BTreeMap<Quantity, GroupedSums>,
    posteriors: BTreeMap<PosteriorKind, usize>,
    /// A chunk's own, if they are wanted.
    pub scores: Vec<TrialScores>,
}

impl RowTally {
    pub fn of(chunk: Vec<TrialScores>, keeps_scores: bool) -> Self {
        let mut tally = Self::default();
        for TrialScores { records, .. } in &chunk {
            let names = records.iter().flat_map(|record| record.own_metrics.keys()).unique();
            let own = names.cloned().map(Quantity::Own);
            for quantity in Metric::POOLED.into_iter().map(Quantity::Metric).chain(own) {
                let mut sums = GroupedSums::default();
                sums.add_group(records.iter().filter_map(|record| record.term(&quantity)));
                if sums.count() > 0.0 {
                    tally.pooled.entry(quantity).or_default().merge(&sums);
                }
            }
            for kind in records.iter().filter_map(|record| record.posterior) {
                *tally.posteriors.entry(kind).or_default() += 1;
            }
            let sum = |metric| records.iter().map(|record| record.metrics[metric]).sum::<f64>();
            tally.trials.push(Metrics::of(|metric| sum(metric) / records.len() as f64));
            tally.positions.extend(records[0].position);
        }
        if keeps_scores {
            tally.scores = chunk;
        }
        tally
    }

    /// Adds the next `chunk`.
    pub fn merge(&mut self, chunk: Self, keeps_trials: bool) {
        for trial in &chunk.trials {
            for &metric in Metric::ALL {
                self.moments[metric].add(trial[metric]);
            }
        }
        for (quantity, sums) in chunk.pooled {
            self.pooled.entry(quantity).or_default().merge(&sums);
        }
        for (kind, count) in chunk.posteriors {
            *self.posteriors.entry(kind).or_default() += count;
        }
        if keeps_trials {
            self.trials.extend(chunk.trials);
            self.positions.extend(chunk.positions);
        }
    }

    /// After all `trials`. A metric that is not measured has been NaN in each.
    pub fn outcome(self, trials: usize) -> Outcome {
        let mean = |metric| Some(self.moments[metric].estimate()).filter(|own| !own.mean.is_nan());
        let mut estimates = Metrics::of(mean);
        let mut own_estimates = BTreeMap::new();
        for (quantity, sums) in self.pooled {
            let estimate = sums.estimate().map(|mean| quantity.shown(mean));
            match quantity {
                Quantity::Metric(metric) => estimates[metric] = estimate,
                Quantity::Own(name) => own_estimates.extend(estimate.map(|own| (name, own))),
            }
        }
        Outcome {
            trials,
            estimates,
            own_estimates,
            posteriors: self.posteriors,
            each_trial: self.trials,
            positions: self.positions,
        }
    }
}
