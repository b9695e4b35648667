//! A run's trials, gathered into the rows of a table.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

/// The lines that agree in all keys.
pub struct TrialGroup {
    pub keys: Vec<String>,
    /// The column `row` of `trials.csv`, which shows whether the keys tell all rows apart.
    number: Option<String>,
    /// For each trial, the known values of each metric: one for each step and user.
    trials: BTreeMap<u64, Vec<Vec<f64>>>,
}

impl TrialGroup {
    /// Each trial's mean of a metric, or NaN where it is not known.
    pub fn values(&self, metric: usize) -> Vec<f64> {
        self.trials.values().map(|metrics| mean(&metrics[metric])).collect()
    }
}

pub fn rows(text: &str, keys: &[String], metrics: &[String]) -> Result<Vec<TrialGroup>> {
    let mut rows: Vec<TrialGroup> = Vec::new();
    for line in csv::Reader::from_reader(text.as_bytes()).deserialize() {
        let line: BTreeMap<String, String> = line?;
        let cell = |name: &str| line.get(name).with_context(|| format!("no column is `{name}`"));
        // A key has no column where it does not vary, as in a short form.
        let own_keys: Vec<String> =
            keys.iter().map(|key| line.get(key).cloned().unwrap_or_default()).collect();
        let number = line.get("row").cloned();
        let position = rows.iter().position(|row| row.keys == own_keys).unwrap_or(rows.len());
        if position == rows.len() {
            rows.push(TrialGroup {
                keys: own_keys,
                number: number.clone(),
                trials: BTreeMap::new(),
            });
        }
        let row = &mut rows[position];
        ensure!(row.number == number, "two rows are {:?}: name more `keys`", row.keys);

        let no_values = vec![Vec::new(); metrics.len()];
        let trial = row.trials.entry(cell("trial")?.parse()?).or_insert(no_values);
        for (values, metric) in trial.iter_mut().zip(metrics) {
            if !cell(metric)?.is_empty() {
                values.push(cell(metric)?.parse()?);
            }
        }
    }
    ensure!(!rows.is_empty() && !metrics.is_empty(), "there are no trials, or no `metrics`");
    Ok(rows)
}

/// A CSV text with each row's keys and trials, and each metric's mean, interval and median.
pub fn table(rows: &[TrialGroup], keys: &[String], metrics: &[String]) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let mut header = [keys, &["trials".to_owned()]].concat();
    for metric in metrics {
        header.extend(["", "_ci95", "_median"].map(|ending| format!("{metric}{ending}")));
    }
    writer.write_record(header)?;
    for row in rows {
        let mut cells = [&row.keys[..], &[row.trials.len().to_string()]].concat();
        for metric in 0..metrics.len() {
            let values = row.values(metric);
            for number in [mean(&values), ci95(&values), median(&values)] {
                cells.push(if number.is_nan() { String::new() } else { rounded(number) });
            }
        }
        writer.write_record(cells)?;
    }
    Ok(writer.into_inner()?)
}

pub fn rounded(number: f64) -> String {
    ((number * 1e4).round() / 1e4).to_string()
}

pub fn known(values: &[f64]) -> Vec<f64> {
    values.iter().copied().filter(|value| !value.is_nan()).collect()
}

/// Of the known values, as are the others below. Without any it is NaN.
pub fn mean(values: &[f64]) -> f64 {
    let values = known(values);
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn median(values: &[f64]) -> f64 {
    let mut values = known(values);
    values.sort_by(f64::total_cmp);
    let count = values.len();
    mean(&values[count.saturating_sub(1) / 2..count.min(count / 2 + 1)])
}

/// t·s/√n, with the quantile t of Student's distribution from its series in 1/(n − 1).
pub fn ci95(values: &[f64]) -> f64 {
    let values = known(values);
    let freedom = values.len() as f64 - 1.0;
    if freedom < 1.0 {
        return f64::NAN;
    }
    let mean = mean(&values);
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / freedom;
    let quantile = 1.96 + (2.372 + (2.823 + 2.556 / freedom) / freedom) / freedom;
    quantile * (variance / values.len() as f64).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRIALS: &str = "scheme,row,trial,gain,error\n\
        a,0,0,0.1,\na,0,0,0.3,\na,0,1,0.4,\nb,1,0,1,7\na,0,2,0.4,\na,0,3,0.6,\na,0,4,0.9,\n";

    #[test]
    fn a_table_counts_a_trials_steps_as_one_and_leaves_the_unknown_empty() {
        let keys = ["scheme".to_owned()];
        let metrics = ["gain".to_owned(), "error".to_owned()];
        let table = table(&rows(TRIALS, &keys, &metrics).unwrap(), &keys, &metrics).unwrap();
        let table = String::from_utf8(table).unwrap();
        // The exact quantile gives an interval of 0.3285.
        assert!(table.ends_with("a,5,0.5,0.3277,0.4,,,\nb,1,1,,1,7,,7\n"), "{table}");
    }

    #[test]
    fn keys_that_do_not_tell_two_rows_apart_are_refused() {
        assert!(rows(TRIALS, &[], &["gain".to_owned()]).is_err());
    }
}
