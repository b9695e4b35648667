//! What a figure keeps of one row's records.

use crate::distribution::Distribution;
use crate::metric::Quantity;
use crate::record::Record;
use crate::statistics::Estimate;
use crate::timeline::{TimeSums, TrackLog, Waypoint};
use crate::view::{MapView, PanelValues};

/// Takes in one row's records for one figure.
pub(crate) enum Gatherer {
    /// Every value, for their distribution function or for one percentile.
    Values {
        quantity: Quantity,
        percentile: Option<f64>,
        values: Vec<f32>,
    },
    /// The sum and the count in each cell.
    Cells {
        quantity: Quantity,
        view: MapView,
        sums: Vec<(f64, f64)>,
    },
    Times(TimeSums),
    Track(TrackLog),
}

/// What is left for the figure once the row has been scored.
#[derive(Clone, Debug)]
pub(crate) enum Gathered {
    Points(Vec<(f64, f64)>),
    Value(f64),
    Panels(Vec<PanelValues>),
    Estimates(Vec<(f64, Estimate)>),
    Track(Vec<Waypoint>),
}

impl Gatherer {
    pub fn of_values(quantity: &Quantity, percentile: Option<f64>, count: usize) -> Self {
        Self::Values { quantity: quantity.clone(), percentile, values: Vec::with_capacity(count) }
    }

    pub fn of_cells(quantity: &Quantity, view: MapView) -> Self {
        Self::Cells { quantity: quantity.clone(), view, sums: vec![(0.0, 0.0); view.cells()] }
    }

    /// As in a mean, a record that lacks the metric does not count.
    pub fn add(&mut self, record: &Record) {
        let known = |quantity| Some(record.value(quantity)).filter(|value| !value.is_nan());
        match self {
            Self::Times(sums) => sums.add(record),
            Self::Track(log) => log.add(record),
            Self::Values { quantity, values, .. } => {
                values.extend(known(quantity).map(|value| value as f32))
            }
            Self::Cells { quantity, view, sums } => {
                if let Some(value) = known(quantity)
                    && let Some(cell) = record.position.and_then(|position| view.cell_of(position))
                {
                    sums[cell].0 += value;
                    sums[cell].1 += 1.0;
                }
            }
        }
    }

    /// Nothing is left of a metric that no record has.
    pub fn finish(self) -> Option<Gathered> {
        match self {
            Self::Times(sums) => Some(Gathered::Estimates(sums.points())),
            Self::Track(log) => Some(Gathered::Track(log.waypoints)),
            Self::Values { values, .. } if values.is_empty() => None,
            Self::Values { percentile, values, .. } => {
                let distribution = Distribution::of(values);
                Some(match percentile {
                    Some(percent) => Gathered::Value(distribution.percentile(percent)),
                    None => Gathered::Points(distribution.steps()),
                })
            }
            Self::Cells { sums, .. } if sums.iter().all(|(_, count)| *count == 0.0) => None,
            Self::Cells { view, sums, .. } => {
                let values = view.rows_of(|cell| sums[cell].0 / sums[cell].1);
                Some(Gathered::Panels(vec![PanelValues {
                    title: String::new(),
                    values,
                    user: None,
                }]))
            }
        }
    }
}
