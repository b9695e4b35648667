//! A `[[figure]]`: which rows become which curves.

use serde::{Deserialize, Serialize};
use toml::{Table, Value};
use xlris_geometry::Invalid;

use crate::read::suggestion;
use crate::results::number;
use crate::{Estimate, Metric, Results, Row, Study, TrainingRow};

/// One plot of a study's results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Figure {
    /// A numeric key, a metric, or `epoch`.
    pub x: String,
    /// A metric or, against `epoch`, a column of the training table.
    pub y: String,
    /// The value, or the values, that a key must have. Rows without the key pass.
    #[serde(default, rename = "where")]
    pub filter: Table,
    /// Whether x is logarithmic. It is for `pilots` unless this says otherwise.
    pub log_x: Option<bool>,
    /// The caption.
    pub title: Option<String>,
}

/// The rows of one scheme variant.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    /// The scheme's name.
    pub scheme: String,
    /// The name, with the keys that tell this curve from the scheme's others.
    pub label: String,
    /// x and y, by rising x. A scheme that does not depend on x has none.
    pub points: Vec<(Option<f64>, Estimate)>,
}

impl Figure {
    /// The gain against the SNR, or against the pilots where there is no such axis.
    pub(crate) fn of_gain(study: &Study) -> Self {
        let x = if study.cases()[0].setting.snrs().len() > 1 { "snr_db" } else { "pilots" };
        Self {
            x: x.to_owned(),
            y: "gain".to_owned(),
            filter: Table::new(),
            log_x: None,
            title: None,
        }
    }

    /// Whether the x axis is logarithmic.
    pub fn is_log_x(&self) -> bool {
        self.log_x.unwrap_or(self.x == "pilots")
    }

    pub(crate) fn check(&self, study: &Study) -> Result<(), Invalid> {
        let rows: Vec<Row> = study
            .cases()
            .iter()
            .flat_map(|case| {
                case.variants.iter().map(|variant| case.row(variant, case.setting.snrs()[0]))
            })
            .collect();
        let keys = |keep: fn(&Value) -> bool| {
            let all = rows
                .iter()
                .flat_map(|row| &row.keys)
                .filter(|(_, value)| keep(value))
                .map(|(key, _)| key.as_str());
            all.collect::<std::collections::BTreeSet<_>>().into_iter()
        };
        let among = |key: &str, given: &str, known: Vec<&str>| match known.contains(&given) {
            true => Ok(()),
            false => Err(Invalid::new(
                key,
                format!(
                    "names {given:?}, which this study cannot draw there: {}",
                    suggestion(given, known.into_iter())
                ),
            )),
        };
        let has_channel = study.cases()[0].setting.recording.is_none();
        let metrics: Vec<&str> = Metric::ALL
            .into_iter()
            .filter(|metric| has_channel || !metric.needs_channel())
            .map(Metric::name)
            .collect();
        let epoch = (!study.jobs().is_empty()).then_some("epoch");
        among(
            "x",
            &self.x,
            keys(|value| number(value).is_some()).chain(metrics.clone()).chain(epoch).collect(),
        )?;
        among(
            "y",
            &self.y,
            if self.x == "epoch" { TrainingRow::COLUMNS.to_vec() } else { metrics },
        )?;
        self.filter
            .keys()
            .try_for_each(|key| among("where", key, keys(|_| true).chain(["scheme"]).collect()))?;
        if self.is_log_x()
            && study
                .rows()
                .any(|row| self.admits(&row) && row.number(&self.x).is_some_and(|x| x <= 0.0))
        {
            return Err(Invalid::new(
                "log_x",
                format!(
                    "cannot show `{}` at 0 or below: remove it, or those values with `where`",
                    self.x
                ),
            ));
        }
        for (key, wanted) in &self.filter {
            if !study.rows().any(|row| row.get(key).is_some() && self.admits(&row)) {
                return Err(Invalid::new(
                    "where",
                    format!("leaves no row with {key} = {wanted}: give values that the study runs"),
                ));
            }
        }
        Ok(())
    }

    fn admits(&self, row: &Row) -> bool {
        let matches = |own: &Value, wanted: &Value| {
            own == wanted || number(own).is_some_and(|own| Some(own) == number(wanted))
        };
        self.filter.iter().all(|(key, wanted)| {
            row.get(key).is_none_or(|own| {
                matches(&own, wanted)
                    || wanted
                        .as_array()
                        .is_some_and(|any| any.iter().any(|wanted| matches(&own, wanted)))
            })
        })
    }

    /// One curve for each scheme variant that is left, in the study's order.
    pub fn curves(&self, results: &Results) -> Vec<Curve> {
        let mut curves: Vec<Curve> = Vec::new();
        let mut add = |row: &Row, label: String, x: Option<f64>, y: Estimate| match curves
            .iter_mut()
            .rfind(|curve| curve.label == label)
        {
            Some(curve) => curve.points.push((x, y)),
            None => curves.push(Curve { scheme: row.scheme.clone(), label, points: vec![(x, y)] }),
        };
        if self.x == "epoch" {
            let column = TrainingRow::COLUMNS.iter().position(|name| *name == self.y).unwrap_or(0);
            for row in results.training.iter().filter(|row| self.admits(&row.user)) {
                let label = format!("{}, {} network", self.label(&row.user, "snr_db"), row.output);
                add(
                    &row.user,
                    label,
                    Some(row.epoch as f64),
                    Estimate { mean: row.values[column], ci95: None },
                );
            }
            return curves;
        }
        for row in results.rows.iter().filter(|row| self.admits(row)) {
            let Some(y) = Metric::named(&self.y).and_then(|metric| row.outcome.estimate(metric))
            else {
                continue;
            };
            match Metric::named(&self.x) {
                Some(metric) => add(
                    row,
                    self.label(row, cost_key(row)),
                    row.outcome.estimate(metric).map(|x| x.mean),
                    y,
                ),
                None => add(row, self.label(row, &self.x), row.number(&self.x), y),
            }
        }
        for curve in &mut curves {
            curve.points.sort_by(|a, b| a.0.unwrap_or(0.0).total_cmp(&b.0.unwrap_or(0.0)));
        }
        curves
    }

    /// Leaves out the key that runs along the curve, and those that `where` fixes.
    fn label(&self, row: &Row, along: &str) -> String {
        let is_open =
            |key: &&String| *key != along && self.filter.get(*key).is_none_or(Value::is_array);
        let assignment = |key: &String| {
            let value = row.get(key)?;
            let text = number(&value)
                .map(|number| number.to_string())
                .or(value.as_str().map(str::to_owned));
            Some(format!("{key} = {}", text.unwrap_or_else(|| value.to_string())))
        };
        let assignments: Vec<String> =
            row.varied.iter().filter(is_open).filter_map(assignment).collect();
        if assignments.is_empty() {
            row.scheme.clone()
        } else {
            format!("{} ({})", row.scheme, assignments.join(", "))
        }
    }
}

/// The scheme's key that runs along a curve over a metric: its budget, or else its first list.
fn cost_key(row: &Row) -> &str {
    let own = &row.varied[..row.own_varied];
    own.iter()
        .find(|key| ["budget", "every"].contains(&key.as_str()))
        .or(own.first())
        .map_or("", String::as_str)
}
