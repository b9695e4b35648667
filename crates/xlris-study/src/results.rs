//! What a study found.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use toml::Value;
use xlris_geometry::Point;
use xlris_schemes::PosteriorKind;

use crate::column::whole;
use crate::figure::Gathered;
use crate::learner::EPOCH_COLUMNS;
use crate::metric::Metrics;
use crate::parameters::{FIXED_COLUMNS, KeyNames, SCHEME, SNR_DB, ends_in, number};
use crate::{Column, Epoch, MeanEstimate, Metric, Parameters, SchemeStyle, Told};

/// The kinds that bound the others, and spend no pilots.
const BOUND_KINDS: [&str; 5] = ["perfect", "oracle", "blind", "no-surface", "random-phases"];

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
    pub positions: Vec<Point>,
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

    /// A metric in each trial, if the runner [keeps trials](crate::Runner::keeping_trials).
    pub fn each_trial(&self, metric: Metric) -> impl Iterator<Item = f64> {
        self.each_trial.iter().map(move |trial| trial[metric])
    }
}

/// One variant at one SNR.
#[derive(Clone, Debug)]
pub struct Row {
    /// The scheme's name.
    pub scheme: String,
    /// Its metrics.
    pub outcome: Arc<Outcome>,
    /// What its scheme knew before a test user's first pilot.
    pub told: Told,
    /// Whether its case has a scheme that is told something else, and is no bound.
    pub(crate) told_varies: bool,
    /// Over all users of its scheme's survey.
    pub(crate) survey_pilots: usize,
    pub(crate) variant: Arc<Parameters>,
    pub(crate) case: Arc<Parameters>,
    pub(crate) style: SchemeStyle,
    pub(crate) snr_db: Option<f64>,
    /// Whether its case has other SNRs.
    pub(crate) snr_varies: bool,
    /// What figures have kept of its users, by their numbers.
    pub(crate) gathered: BTreeMap<usize, Gathered>,
}

impl Row {
    /// The value at a dotted path, or else the first whose path ends in `key`, the scheme's own
    /// before its case's. The scheme's name is under `scheme`.
    pub fn get(&self, key: &str) -> Option<Value> {
        if let Some(path) = FIXED_COLUMNS.iter().find(|path| ends_in(path, key)) {
            return self.at(path);
        }
        self.at(key).or_else(|| self.variant.get(key).or_else(|| self.case.get(key)).cloned())
    }

    /// The same, if it is a number.
    pub fn number(&self, key: &str) -> Option<f64> {
        number(&self.get(key)?)
    }

    /// How its scheme asks to be drawn.
    pub fn style(&self) -> SchemeStyle {
        self.style
    }

    pub(crate) fn at(&self, path: &str) -> Option<Value> {
        if path == SNR_DB {
            return self.snr_db.map(Value::from);
        }
        self.variant.at(path).or_else(|| self.case.at(path)).cloned()
    }

    pub(crate) fn number_at(&self, path: &str) -> Option<f64> {
        number(&self.at(path)?)
    }

    /// The paths that tell it from other rows of its scheme: the scheme's own, then the case's.
    pub(crate) fn varied(&self) -> impl Iterator<Item = &str> {
        let listed = self.variant.varied.iter().chain(&self.case.varied).map(String::as_str);
        listed.chain(self.snr_varies.then_some(SNR_DB)).unique()
    }
}

/// One epoch of one network.
#[derive(Clone, Debug)]
pub struct TrainingRow {
    /// The name and the keys of the first scheme that uses the network.
    pub row: Row,
    /// What the network tells: `x`, `y` or `joint`.
    pub output: &'static str,
    /// Counted from 1.
    pub number: usize,
    /// Its losses.
    pub epoch: Epoch,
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
            Column::new("scheme", |row: &Row| row.at(SCHEME)),
            Column::new("snr_db", |row: &Row| row.at(SNR_DB)),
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
            Column::new("told", |row: &Row| Some(row.told.name().into())),
            Column::new("survey_pilots", |row: &Row| Some(whole(row.survey_pilots))),
            Column::new("posterior", |row: &Row| {
                let commonest = row.outcome.posteriors.iter().max_by_key(|(_, count)| **count)?;
                Value::try_from(commonest.0).ok()
            }),
        ]);
        self.add_key_columns(&mut columns, self.varied_paths(), |row| row);
        columns
    }

    /// The names of the metrics that schemes have [recorded](xlris_schemes::Link::record).
    pub fn own_metrics(&self) -> BTreeSet<&str> {
        let names = self.rows.iter().flat_map(|row| row.outcome.own_estimates.keys());
        names.map(String::as_str).collect()
    }

    /// The names of the schemes that bound the others. A name that another kind shares is none.
    pub fn bounds(&self) -> HashSet<&str> {
        let is_bound =
            |row: &&Row| BOUND_KINDS.iter().any(|&own| row.get("scheme.kind") == Some(own.into()));
        let mut names: HashSet<&str> = self.rows.iter().map(|row| row.scheme.as_str()).collect();
        for row in self.rows.iter().filter(|row| !is_bound(row)) {
            names.remove(row.scheme.as_str());
        }
        names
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
            Column::new("scheme", |own: &TrainingRow| own.row.at(SCHEME)),
            Column::new("output", |row: &TrainingRow| Some(row.output.into())),
            Column::new("epoch", |row: &TrainingRow| Some(whole(row.number))),
        ];
        for (name, value) in EPOCH_COLUMNS {
            let cell = move |row: &TrainingRow| Some(rounded(value(&row.epoch)));
            columns.push(Column::new(name, cell));
        }
        let mut paths = vec![NETWORK];
        paths.extend(self.varied_paths().into_iter().filter(|path| *path != NETWORK));
        self.add_key_columns(&mut columns, paths, |own| &own.row);
        columns
    }

    /// The paths that vary, but for those that always have a column.
    fn varied_paths(&self) -> Vec<&str> {
        let paths = self.rows.iter().flat_map(Row::varied).unique();
        paths.filter(|path| !FIXED_COLUMNS.contains(path)).collect()
    }

    fn add_key_columns<R: 'static>(
        &self,
        columns: &mut Vec<Column<R>>,
        paths: Vec<&str>,
        row_of: fn(&R) -> &Row,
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
            columns.push(Column::new(&name, move |own| row_of(own).at(&path)));
        }
    }
}

/// Seven digits, which is all that sums of `f32` readings have. Adding 0 turns −0 into 0.
fn rounded(value: f64) -> Value {
    Value::Float(format!("{value:.6e}").parse().unwrap_or(value) + 0.0)
}
