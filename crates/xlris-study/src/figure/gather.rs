//! What a figure keeps of one row's records.

use super::bins::Bins;
use super::distribution::Distribution;
use super::view::{MapView, PanelValues};
use crate::metric::Quantity;
use crate::record::TrialScores;
use crate::{MeanEstimate, Record};

/// Takes in one row's records for one figure.
#[derive(Clone)]
pub(crate) enum Gatherer<'a> {
    /// Every value of the row's `count` records, for their distribution function or one percentile.
    Values { quantity: &'a Quantity, percentile: Option<f64>, count: usize, values: Vec<f32> },
    /// The sum and the count in each cell.
    Cells { quantity: &'a Quantity, view: MapView, sums: Vec<(f64, f64)> },
    /// The means in bins.
    Bins(Bins),
    /// The first user of a `trial`, after each `stride` of steps.
    Track { trial: usize, stride: usize, records: Vec<Record> },
}

/// What is left for the figure once the row has been scored.
#[derive(Clone, Debug)]
pub(crate) enum Gathered {
    Points(Vec<(f64, MeanEstimate)>),
    Value(f64),
    Panels(Vec<PanelValues>),
    Track(Vec<Record>),
}

impl Gatherer<'_> {
    /// As in a mean, a record that lacks the metric does not count.
    pub fn add(&mut self, trial: &TrialScores) {
        match self {
            Self::Bins(bins) => bins.add(trial),
            Self::Track { trial: wanted, stride, records } => {
                let of_user =
                    trial.records.iter().filter(|own| own.trial == *wanted && own.user == 0);
                records.extend(of_user.step_by(*stride).cloned());
            }
            Self::Values { quantity, values, count, .. } => {
                values.reserve_exact(*count - values.len());
                let all = trial.records.iter().map(|record| record.value(quantity) as f32);
                values.extend(all.filter(|value| !value.is_nan()));
            }
            Self::Cells { quantity, view, sums } => {
                for record in &trial.records {
                    if let Some((value, weight)) = record.term(quantity)
                        && let Some(cell) =
                            record.position.and_then(|position| view.cell_of(position))
                    {
                        sums[cell].0 += value;
                        sums[cell].1 += weight;
                    }
                }
            }
        }
    }

    /// Nothing is left of a metric that no record has.
    pub fn finish(self) -> Option<Gathered> {
        match self {
            Self::Bins(bins) => Some(Gathered::Points(bins.points())),
            Self::Track { records, .. } => Some(Gathered::Track(records)),
            Self::Values { values, .. } if values.is_empty() => None,
            Self::Values { percentile, values, .. } => {
                let distribution = Distribution::of(values);
                let point = |(x, share)| (x, MeanEstimate::exact(share));
                Some(match percentile {
                    Some(percent) => Gathered::Value(distribution.percentile(percent)),
                    None => Gathered::Points(distribution.steps().into_iter().map(point).collect()),
                })
            }
            Self::Cells { sums, .. } if sums.iter().all(|(_, count)| *count == 0.0) => None,
            Self::Cells { quantity, view, sums } => {
                let mean = |cell: usize| MeanEstimate::exact(sums[cell].0 / sums[cell].1);
                let values = view.rows_of(|cell| quantity.shown(mean(cell)).mean);
                let panel = PanelValues { title: String::new(), values, user: None };
                Some(Gathered::Panels(vec![panel]))
            }
        }
    }
}
