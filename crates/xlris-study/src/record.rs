//! One user's result at one step, which leaves the runner as soon as its turn comes.

use serde::{Deserialize, Serialize};
use toml::Value;
use xlris_geometry::Point;
use xlris_schemes::{BookId, OwnMetrics, PosteriorKind};

use crate::column::whole;
use crate::metric::{Metrics, Quantity};
use crate::{Column, Metric};

/// What takes a run's records. An error ends the run.
pub type RecordSink<'a> = dyn FnMut(&Record) -> std::io::Result<()> + Send + 'a;

/// One user at one step of one trial, under one row of the results: a line of `trials.csv`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// Its index in [`Results::rows`](crate::Results::rows).
    pub row: usize,
    /// Counted from 0. All rows of a case meet the same users in the same trial.
    pub trial: usize,
    /// Counted from 0. Without motion there is one.
    pub step: usize,
    /// When the step starts, in seconds, if there is motion.
    pub time_s: Option<f64>,
    /// Among the trial's users, from 0.
    pub user: usize,
    /// Where the user is, if that is known.
    pub position: Option<Point>,
    /// Whether its line of sight is blocked.
    pub is_blocked: bool,
    /// Where the scheme believes it is, if it says.
    pub estimate: Option<Point>,
    /// The efficiency that the scheme expects, if it says.
    pub expected_efficiency: Option<f64>,
    /// What the search's posterior was over in the end, if the scheme is `bayes`.
    pub posterior: Option<PosteriorKind>,
    /// The scheme's answer, if that is a codeword.
    pub codeword: Option<(BookId, u32)>,
    /// The near codeword that `gain` is measured against, if there is a codebook.
    pub best_codeword: Option<u32>,
    /// What the scheme has [recorded](xlris_schemes::Link::record).
    pub own_metrics: OwnMetrics,
    /// ‖h‖² over all tones, if the scheme gives an estimate: its weight in a mean of `nmse_db`.
    pub channel_energy: Option<f64>,
    /// NaN where it is not measured.
    pub(crate) metrics: Metrics<f64>,
}

/// All that is measured in one trial. Every table and figure is made from these.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct TrialScores {
    /// Step by step and user by user.
    pub records: Vec<Record>,
    /// Each user's metrics on each tone, as means over the steps. Empty unless they were asked for.
    pub tones: Vec<Vec<Metrics<f64>>>,
}

impl Record {
    /// A metric, if it is measured. `pilots`, `rounds` and `sum_rate` are those of all the step's users.
    pub fn metric(&self, metric: Metric) -> Option<f64> {
        Some(self.metrics[metric]).filter(|value| !value.is_nan())
    }

    /// NaN where it is not measured.
    pub(crate) fn value(&self, quantity: &Quantity) -> f64 {
        match quantity {
            Quantity::Metric(metric) => self.metrics[*metric],
            Quantity::Own(name) => self.own_metrics.get(name).copied().unwrap_or(f64::NAN),
        }
    }

    /// What it adds to a mean of the metric, and with which weight. The NMSE is a ratio of sums.
    pub(crate) fn term(&self, quantity: &Quantity) -> Option<(f64, f64)> {
        let value = Some(self.value(quantity)).filter(|value| !value.is_nan())?;
        match (quantity, self.channel_energy) {
            (Quantity::Metric(Metric::NmseDb), Some(energy)) => {
                Some((energy * 10f64.powf(value / 10.0), energy))
            }
            _ => Some((value, 1.0)),
        }
    }

    /// The columns of `trials.csv`, but for the scheme's name, its own metrics and the keys. All but
    /// `posterior` hold numbers.
    pub fn columns() -> Vec<Column<Self>> {
        let mut columns = vec![
            Column::new("row", |own: &Self| Some(whole(own.row))),
            Column::new("trial", |own: &Self| Some(whole(own.trial))),
            Column::new("step", |own: &Self| Some(whole(own.step))),
            Column::new("time_s", |own: &Self| own.time_s.map(Value::Float)),
            Column::new("user", |own: &Self| Some(whole(own.user))),
        ];
        columns.extend(point_columns("user", |own| own.position));
        columns.push(Column::new("blocked", |own: &Self| Some(whole(own.is_blocked.into()))));
        columns.extend(point_columns("estimate", |own| own.estimate));
        let expected = |own: &Self| own.expected_efficiency.map(Value::Float);
        columns.push(Column::new("expected_efficiency", expected));
        for (name, wanted) in [("codeword", BookId::Near), ("far_codeword", BookId::Far)] {
            columns.push(Column::new(name, move |own: &Self| {
                let (book, index) = own.codeword?;
                (book == wanted).then(|| index.into())
            }));
        }
        columns.push(Column::new("best_codeword", |own: &Self| own.best_codeword.map(Value::from)));
        for &metric in Metric::ALL {
            // Adding 0 turns −0 into 0.
            let cell = move |own: &Self| Some(Value::Float(own.metric(metric)? + 0.0));
            columns.push(Column::new(metric.name(), cell));
        }
        columns.push(Column::new("posterior", |own: &Self| Value::try_from(own.posterior?).ok()));
        columns
            .push(Column::new("channel_energy", |own: &Self| own.channel_energy.map(Value::Float)));
        columns
    }
}

fn point_columns(name: &str, point: fn(&Record) -> Option<Point>) -> Vec<Column<Record>> {
    let mut columns = Vec::new();
    for (axis, letter) in ["x", "y", "z"].into_iter().enumerate() {
        let cell =
            move |record: &Record| Some(Value::Float(<[f64; 3]>::from(point(record)?)[axis]));
        columns.push(Column::new(&format!("{name}_{letter}_m"), cell));
    }
    columns
}
