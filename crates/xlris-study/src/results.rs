//! What a study found.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use toml::Value;
use xlris_geometry::Point;
use xlris_schemes::PosteriorKind;

use crate::column::{Column, whole};
use crate::gather::Gathered;
use crate::learner::{EPOCH_COLUMNS, Epoch};
use crate::map_source::Told;
use crate::metric::{Metric, Metrics, Quantity};
use crate::parameters::{FIXED_COLUMNS, KeyNames, Parameters, SCHEME, SNR_DB, ends_in, number};
use crate::statistics::MeanEstimate;
use crate::style::SchemeStyle;

/// The metrics of one variant at one SNR.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The trials behind each mean.
    pub trials: usize,
    pub(crate) estimates: Metrics<Option<MeanEstimate>>,
    pub(crate) own_estimates: BTreeMap<String, MeanEstimate>,
    pub(crate) each_trial: Vec<Metrics<f64>>,
    /// How many of its users and steps ended with each posterior of `bayes`.
    pub posteriors: BTreeMap<PosteriorKind, usize>,
    /// Where each trial's first user was, if trials are [kept](crate::Runner::keeping_trials).
    pub positions: Arc<[Point]>,
}

impl Outcome {
    /// A metric's mean, unless it needs a channel, codebook, link budget or position that is lacking.
    pub fn estimate(&self, metric: Metric) -> Option<MeanEstimate> {
        self.estimates[metric]
    }

    /// The same by the metric's column, which may be one that the scheme has recorded.
    pub fn named(&self, name: &str) -> Option<MeanEstimate> {
        match Metric::named(name) {
            Some(metric) => self.estimate(metric),
            None => self.own_estimates.get(name).copied(),
        }
    }

    pub(crate) fn of(&self, quantity: &Quantity) -> Option<MeanEstimate> {
        self.named(quantity.name())
    }

    /// A metric in each trial, if the runner [keeps trials](crate::Runner::keeping_trials).
    pub fn each_trial(&self, metric: Metric) -> impl Iterator<Item = f64> {
        self.each_trial.iter().map(move |trial| trial[metric])
    }
}

/// The values behind a row, which it shares with the other rows of its variant and of its case.
#[derive(Clone, Debug)]
pub(crate) struct RowKeys {
    pub variant: Arc<Parameters>,
    pub case: Arc<Parameters>,
    pub style: SchemeStyle,
    pub snr_db: Option<f64>,
    /// Whether its case has other SNRs.
    pub snr_varies: bool,
    pub told: Told,
    /// Whether its case has a scheme that is told something else, and is no bound.
    pub told_varies: bool,
    pub survey_pilots: Option<usize>,
}

impl RowKeys {
    pub fn at(&self, path: &str) -> Option<Value> {
        if path == SNR_DB {
            return self.snr_db.map(Value::from);
        }
        self.variant.at(path).or_else(|| self.case.at(path)).cloned()
    }

    pub fn number_at(&self, path: &str) -> Option<f64> {
        number(&self.at(path)?)
    }

    /// The paths that tell it from other rows of its scheme: the scheme's own, then the case's.
    pub fn varied(&self) -> Vec<&str> {
        let mut paths: Vec<&str> =
            self.variant.varied.iter().chain(&self.case.varied).map(String::as_str).collect();
        if self.snr_varies && !paths.contains(&SNR_DB) {
            paths.push(SNR_DB);
        }
        paths
    }
}

/// One variant at one SNR.
#[derive(Clone, Debug)]
pub struct Row {
    /// The scheme's name.
    pub scheme: String,
    /// Its metrics.
    pub outcome: Arc<Outcome>,
    pub(crate) keys: RowKeys,
    /// What figures have kept of its users, by their numbers.
    pub(crate) gathered: Vec<(usize, Gathered)>,
}

impl Row {
    /// What its scheme knew before a test user's first pilot.
    pub fn told(&self) -> Told {
        self.keys.told
    }

    /// The value at a dotted path, or else the first whose path ends in `key`, the scheme's own
    /// before its case's. The scheme's name is under `scheme`.
    pub fn get(&self, key: &str) -> Option<Value> {
        if let Some(path) = FIXED_COLUMNS.iter().find(|path| ends_in(path, key)) {
            return self.keys.at(path);
        }
        let by_ending = || self.keys.variant.get(key).or_else(|| self.keys.case.get(key)).cloned();
        self.keys.at(key).or_else(by_ending)
    }

    /// The same, if it is a number.
    pub fn number(&self, key: &str) -> Option<f64> {
        number(&self.get(key)?)
    }

    /// How its scheme asks to be drawn.
    pub fn style(&self) -> SchemeStyle {
        self.keys.style
    }
}

/// One epoch of one network.
#[derive(Clone, Debug)]
pub struct TrainingRow {
    /// The name of the first scheme that uses the network.
    pub scheme: String,
    /// What the network tells: `x`, `y` or `joint`.
    pub output: &'static str,
    /// Counted from 1.
    pub number: usize,
    /// Its losses.
    pub epoch: Epoch,
    pub(crate) keys: RowKeys,
}

/// What a study found.
#[derive(Clone, Debug, Default)]
pub struct Results {
    /// In the study's order: cases, then variants, then SNRs.
    pub rows: Vec<Row>,
    /// Each network's epochs.
    pub training: Vec<TrainingRow>,
    pub(crate) names: KeyNames,
}

impl Results {
    /// The columns of `results.csv`, over [`Self::rows`].
    pub fn columns(&self) -> Vec<Column<Row>> {
        let mut columns = vec![
            Column::new("scheme", |row: &Row| row.keys.at(SCHEME)),
            Column::new("snr_db", |row: &Row| row.keys.at(SNR_DB)),
            Column::new("trials", |row: &Row| Some(whole(row.outcome.trials))),
        ];
        let built_in = Metric::ALL.iter().map(|metric| metric.name());
        let metrics: Vec<&str> = built_in.chain(self.own_metrics()).collect();
        for &metric in &metrics {
            let name = metric.to_owned();
            let mean = move |row: &Row| Some(rounded(row.outcome.named(&name)?.mean));
            columns.push(Column::new(metric, mean));
        }
        for &metric in &metrics {
            let name = metric.to_owned();
            let interval = move |row: &Row| Some(rounded(row.outcome.named(&name)?.ci95?));
            columns.push(Column::new(&format!("{metric}_ci95"), interval));
        }
        columns.extend([
            Column::new("told", |row: &Row| Some(row.told().name().into())),
            Column::new("survey_pilots", |row: &Row| {
                Some(whole(row.keys.survey_pilots.unwrap_or(0)))
            }),
            Column::new("posterior", |row: &Row| {
                let commonest = row.outcome.posteriors.iter().max_by_key(|(_, count)| **count)?;
                Value::try_from(commonest.0).ok()
            }),
        ]);
        self.add_key_columns(&mut columns, self.varied_paths(), |row| &row.keys);
        columns
    }

    /// The names of the metrics that schemes have [recorded](xlris_schemes::Link::record).
    pub fn own_metrics(&self) -> BTreeSet<&str> {
        let names = self.rows.iter().flat_map(|row| row.outcome.own_estimates.keys());
        names.map(String::as_str).collect()
    }

    /// A column for each key that varies, but for `snr_db` and `trials`.
    pub fn key_columns(&self) -> Vec<Column<Row>> {
        let mut columns = self.columns();
        columns.split_off(columns.len() - self.varied_paths().len())
    }

    /// The columns of `training.csv`, over [`Self::training`].
    pub fn training_columns(&self) -> Vec<Column<TrainingRow>> {
        const NETWORK: &str = "scheme.network";
        let mut columns = vec![
            Column::new("scheme", |row: &TrainingRow| row.keys.at(SCHEME)),
            Column::new("output", |row: &TrainingRow| Some(row.output.into())),
            Column::new("epoch", |row: &TrainingRow| Some(whole(row.number))),
        ];
        for (name, value) in EPOCH_COLUMNS {
            let cell = move |row: &TrainingRow| Some(rounded(value(&row.epoch)));
            columns.push(Column::new(name, cell));
        }
        let mut paths = vec![NETWORK];
        paths.extend(self.varied_paths().into_iter().filter(|path| *path != NETWORK));
        self.add_key_columns(&mut columns, paths, |row| &row.keys);
        columns
    }

    /// The paths that vary, but for those that always have a column.
    fn varied_paths(&self) -> Vec<&str> {
        let mut paths = Vec::new();
        for path in self.rows.iter().flat_map(|row| row.keys.varied()) {
            if !paths.contains(&path) && !FIXED_COLUMNS.contains(&path) {
                paths.push(path);
            }
        }
        paths
    }

    fn add_key_columns<R: 'static>(
        &self,
        columns: &mut Vec<Column<R>>,
        paths: Vec<&str>,
        keys: fn(&R) -> &RowKeys,
    ) {
        for path in paths {
            let short = self.names.short(path);
            let name = if columns.iter().all(|column| column.name != short) {
                short.to_owned()
            } else if Metric::named(short).is_some() || short == "survey_pilots" {
                format!("{short}_setting")
            } else {
                path.to_owned()
            };
            let path = path.to_owned();
            columns.push(Column::new(&name, move |row| keys(row).at(&path)));
        }
    }
}

/// Seven digits, which is all that sums of `f32` readings have. Adding 0 turns −0 into 0.
fn rounded(value: f64) -> Value {
    Value::Float(format!("{value:.6e}").parse().unwrap_or(value) + 0.0)
}
