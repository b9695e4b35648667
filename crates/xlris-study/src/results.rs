//! What a study found.

use std::sync::Arc;

use toml::Value;
use xlris_geometry::Point;

use crate::{Estimate, Keys};

/// What is measured in each trial.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// |φᵀc|² / |w*ᵀc|², the paper's (43).
    Gain,
    /// |φᵀc|² / N.
    Focus,
    /// The share of users with a gain of at least −1 dB.
    Within1Db,
    /// log₂(1 + |φᵀc|²/σ²) in bit/s/Hz, the paper's (42).
    Rate,
    /// max(0, 1 − (pilots + rounds · feedback slots) / T) · rate in bit/s/Hz, the paper's (44).
    EffectiveRate,
    /// Probes made.
    Pilots,
    /// Batches of probes.
    Rounds,
    /// −10·log₁₀(gain), at most 100 dB.
    LossDb,
}

impl Metric {
    /// In the order of the columns.
    pub const ALL: [Self; 8] = [
        Self::Gain,
        Self::Focus,
        Self::Within1Db,
        Self::Rate,
        Self::EffectiveRate,
        Self::Pilots,
        Self::Rounds,
        Self::LossDb,
    ];

    /// Its column.
    pub fn name(self) -> &'static str {
        ["gain", "focus", "within_1db", "rate", "effective_rate", "pilots", "rounds", "loss_db"]
            [self as usize]
    }

    /// The metric of a column.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|metric| metric.name() == name)
    }

    /// Whether a recording lacks it.
    pub fn needs_channel(self) -> bool {
        matches!(self, Self::Focus | Self::Rate | Self::EffectiveRate)
    }
}

/// The metrics of one variant at one SNR.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The trials behind each mean.
    pub trials: usize,
    pub(crate) estimates: [Option<Estimate>; 8],
    pub(crate) each_trial: Vec<[f64; 8]>,
    /// Where each trial's first user was, under [`Runner::keeping_trials`](crate::Runner::keeping_trials).
    pub positions: Arc<[Point]>,
}

impl Outcome {
    /// A metric's mean, unless it needs a channel and there is none.
    pub fn estimate(&self, metric: Metric) -> Option<Estimate> {
        self.estimates[metric as usize]
    }

    /// A metric in each trial, under [`Runner::keeping_trials`](crate::Runner::keeping_trials).
    pub fn each_trial(&self, metric: Metric) -> impl Iterator<Item = f64> {
        self.each_trial.iter().map(move |trial| trial[metric as usize])
    }
}

/// One variant at one SNR.
#[derive(Clone, Debug)]
pub struct Row {
    /// The scheme's name.
    pub scheme: String,
    /// Every setting behind it, `snr_db` included.
    pub keys: Keys,
    /// The keys that tell it from other rows of its scheme.
    pub varied: Vec<String>,
    /// How many of those, from the first, are the scheme's own.
    pub(crate) own_varied: usize,
    /// Its metrics.
    pub outcome: Arc<Outcome>,
}

impl Row {
    /// A setting, or the scheme's name under `scheme`.
    pub fn get(&self, key: &str) -> Option<Value> {
        if key == "scheme" {
            return Some(self.scheme.as_str().into());
        }
        self.keys.iter().find(|(own, _)| own == key).map(|(_, value)| value.clone())
    }

    /// A setting that is a number.
    pub fn number(&self, key: &str) -> Option<f64> {
        self.get(key).as_ref().and_then(number)
    }
}

pub(crate) fn number(value: &Value) -> Option<f64> {
    value.as_float().or(value.as_integer().map(|whole| whole as f64))
}

/// One epoch of one network. Losses are cross-entropies in log₁₀.
#[derive(Clone, Debug)]
pub struct TrainingRow {
    /// The first variant that uses the network, without an outcome.
    pub user: Row,
    /// What the network tells: `x`, `y` or `joint`.
    pub output: &'static str,
    /// Counted from 1.
    pub epoch: usize,
    /// In the order of [`Self::COLUMNS`].
    pub values: [f64; 4],
}

impl TrainingRow {
    /// The names of the values.
    pub const COLUMNS: [&str; 4] =
        ["loss", "validation_loss", "validation_accuracy", "learning_rate"];
}

/// Named columns. An empty cell is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// The header.
    pub columns: Vec<String>,
    /// Each as long as the header.
    pub rows: Vec<Vec<Option<Value>>>,
}

/// What a study found.
#[derive(Clone, Debug, Default)]
pub struct Results {
    /// In the study's order: cases, then variants, then SNRs.
    pub rows: Vec<Row>,
    /// Each network's epochs.
    pub training: Vec<TrainingRow>,
}

impl Results {
    /// The keys that vary, but for those that always have a column.
    pub fn varying_keys(&self) -> Vec<String> {
        let mut keys = Vec::new();
        for key in self.rows.iter().flat_map(|row| &row.varied) {
            if !keys.contains(key) && !["snr_db", "trials"].contains(&key.as_str()) {
                keys.push(key.clone());
            }
        }
        keys
    }

    /// The table of `results.csv`.
    pub fn table(&self) -> Table {
        let keys = self.varying_keys();
        let mut columns: Vec<String> = ["scheme", "snr_db", "trials"]
            .into_iter()
            .chain(Metric::ALL.map(Metric::name))
            .map(str::to_owned)
            .collect();
        columns.extend(Metric::ALL.map(|metric| format!("{}_ci95", metric.name())));
        // A setting of an outside scheme may have a metric's name.
        columns.extend(keys.iter().map(|key| {
            if Metric::named(key).is_some() { format!("{key}_setting") } else { key.clone() }
        }));
        let cells = |row: &Row| {
            let estimates = Metric::ALL.map(|metric| row.outcome.estimate(metric));
            let means = estimates.map(|estimate| Some(rounded(estimate?.mean)));
            let intervals = estimates.map(|estimate| Some(rounded(estimate?.ci95?)));
            let head =
                [row.get("scheme"), row.get("snr_db"), Some((row.outcome.trials as i64).into())];
            head.into_iter()
                .chain(means)
                .chain(intervals)
                .chain(keys.iter().map(|key| row.get(key)))
                .collect()
        };
        Table { columns, rows: self.rows.iter().map(cells).collect() }
    }

    /// The table of `training.csv`.
    pub fn training_table(&self) -> Table {
        let mut keys = vec!["network".to_owned()];
        keys.extend(self.varying_keys().into_iter().filter(|key| key != "network"));
        let columns = ["scheme", "output", "epoch"]
            .into_iter()
            .chain(TrainingRow::COLUMNS)
            .map(str::to_owned)
            .chain(keys.clone())
            .collect();
        let cells = |row: &TrainingRow| {
            let head =
                [row.user.get("scheme"), Some(row.output.into()), Some((row.epoch as i64).into())];
            head.into_iter()
                .chain(row.values.map(|value| Some(rounded(value))))
                .chain(keys.iter().map(|key| row.user.get(key)))
                .collect()
        };
        Table { columns, rows: self.training.iter().map(cells).collect() }
    }
}

/// Seven digits, which is all that sums of `f32` readings have.
pub(crate) fn rounded(value: f64) -> Value {
    (format!("{value:.6e}").parse().unwrap_or(value) + 0.0).into()
}
