//! What a figure keeps of one row's records.

use crate::bins::Bins;
use crate::distribution::Distribution;
use crate::metric::Quantity;
use crate::record::TrialScores;
use crate::statistics::MeanEstimate;
use crate::track::{TrackLog, Waypoint};
use crate::view::{MapView, PanelValues};

/// Takes in one row's records for one figure.
#[derive(Clone)]
pub(crate) enum Gatherer {
    /// Every value, for their distribution function or for one percentile.
    Values {
        quantity: Quantity,
        percentile: Option<f64>,
        values: Vec<f32>,
        /// The row's records.
        count: usize,
    },
    /// The sum and the count in each cell.
    Cells {
        quantity: Quantity,
        view: MapView,
        sums: Vec<(f64, f64)>,
    },
    Bins(Bins),
    Track(TrackLog),
}

/// What is left for the figure once the row has been scored.
#[derive(Clone, Debug)]
pub(crate) enum Gathered {
    Points(Vec<(f64, MeanEstimate)>),
    Value(f64),
    Panels(Vec<PanelValues>),
    Track(Vec<Waypoint>),
}

impl Gatherer {
    pub fn of_values(quantity: &Quantity, percentile: Option<f64>, count: usize) -> Self {
        Self::Values { quantity: quantity.clone(), percentile, values: Vec::new(), count }
    }

    pub fn of_cells(quantity: &Quantity, view: MapView) -> Self {
        Self::Cells { quantity: quantity.clone(), view, sums: vec![(0.0, 0.0); view.cells()] }
    }

    /// As in a mean, a record that lacks the metric does not count.
    pub fn add(&mut self, trial: &TrialScores) {
        match self {
            Self::Bins(bins) => bins.add(trial),
            Self::Track(log) => trial.records.iter().for_each(|record| log.add(record)),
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
            Self::Track(log) => Some(Gathered::Track(log.waypoints)),
            Self::Values { values, .. } if values.is_empty() => None,
            Self::Values { percentile, values, .. } => {
                let distribution = Distribution::of(values);
                let point = |(x, share)| (x, MeanEstimate { mean: share, ci95: None });
                Some(match percentile {
                    Some(percent) => Gathered::Value(distribution.percentile(percent)),
                    None => Gathered::Points(distribution.steps().into_iter().map(point).collect()),
                })
            }
            Self::Cells { sums, .. } if sums.iter().all(|(_, count)| *count == 0.0) => None,
            Self::Cells { quantity, view, sums } => {
                let mean =
                    |cell: usize| MeanEstimate { mean: sums[cell].0 / sums[cell].1, ci95: None };
                let values = view.rows_of(|cell| quantity.shown(mean(cell)).mean);
                let panel = PanelValues { title: String::new(), values, user: None };
                Some(Gathered::Panels(vec![panel]))
            }
        }
    }
}
