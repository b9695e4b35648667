//! A run's results in a short table.

use xlris_report::{Cell, Table};
use xlris_study::{Figure, Metric, Results, Row};

use crate::output::cell;

/// Where the whole table is.
pub(super) const RESULTS_FILE: &str = "results.csv";
const SNR_DB: &str = "snr_db";
const TX_POWER_DBM: &str = "tx_power_dbm";

const MOST_DECIMALS: usize = 9;
/// The most rows that the terminal gets.
const SUMMARY_ROWS: usize = 40;
/// With more rows than this, the terminal gets those of one SNR or transmit power.
const ROWS_AT_ALL_SNRS: usize = 20;
/// The SNR that the documentation quotes its figures at.
const SUMMARY_SNR_DB: f64 = 10.0;

/// A few rows for the terminal.
pub(crate) fn summary(figures: &[Figure], results: &Results) -> String {
    let mut shown: Vec<&Row> = results.rows.iter().collect();
    if shown.len() > ROWS_AT_ALL_SNRS {
        if has_snr(results) {
            keep_nearest(&mut shown, SNR_DB, SUMMARY_SNR_DB);
        } else {
            let powers = shown.iter().filter_map(|row| row.number(TX_POWER_DBM));
            if let Some([_, median]) = xlris_base::middles(powers) {
                keep_nearest(&mut shown, TX_POWER_DBM, median);
            }
        }
        shown.truncate(SUMMARY_ROWS);
    }
    let table = short_table(figures, results, &shown);
    match rest_note(results, shown.len()) {
        Some(note) => format!("{table}{note}\n"),
        None => table.to_string(),
    }
}

/// Keeps the rows whose `key` is nearest to `wanted`, and those without the key.
fn keep_nearest(rows: &mut Vec<&Row>, key: &str, wanted: f64) {
    let distance = |row: &&Row| Some((row.number(key)? - wanted).abs());
    let nearest = rows.iter().filter_map(distance).fold(f64::INFINITY, f64::min);
    rows.retain(|row| distance(row).is_none_or(|own| own == nearest));
}

pub(super) fn rest_note(results: &Results, shown: usize) -> Option<String> {
    match results.rows.len() - shown {
        0 => None,
        rest => Some(format!("and {rest} more rows in {RESULTS_FILE}")),
    }
}

pub(super) fn has_snr(results: &Results) -> bool {
    results.rows.iter().any(|row| row.get(SNR_DB).is_some())
}

pub(super) fn has_metric(results: &Results, metric: Metric) -> bool {
    results.rows.iter().any(|row| row.outcome.estimate(metric).is_some())
}

/// Whether a short table has `gain`: under the paper's scoring, or where a figure draws it. Elsewhere
/// the best codeword for the line of sight is no yardstick.
pub(super) fn shows_gain(figures: &[Figure], results: &Results) -> bool {
    let is_drawn = figures.iter().any(|figure| figure.metrics().contains(&Metric::Gain.name()));
    let is_papers = |row: &Row| row.get("scenario.score") == Some("line-of-sight".into());
    has_metric(results, Metric::Gain) && (is_drawn || results.rows.iter().all(is_papers))
}

/// The columns that follow the efficiency: the metrics that most readers want, and all that are drawn.
fn metric_columns(
    figures: &[Figure],
    results: &Results,
    rows: &[&Row],
) -> Vec<(String, Vec<Cell>)> {
    let is_shared = results.rows.iter().any(|row| row.number("user_count") > Some(1.0));
    let mut usual = vec![
        (Metric::GapDb, 2),
        (Metric::Gain, 3),
        (Metric::ReceivedDbm, 1),
        (Metric::Pilots, 1),
        (Metric::Rounds, 1),
        (if is_shared { Metric::SumRate } else { Metric::EffectiveRate }, 2),
    ];
    usual.retain(|(metric, _)| *metric != Metric::Gain || shows_gain(figures, results));

    let mut columns: Vec<(String, Vec<Cell>)> = Vec::new();
    let mut add = |name: &str, digits: Option<usize>, value: &dyn Fn(&Row) -> Option<f64>| {
        let is_new = name != Metric::Efficiency.name() && columns.iter().all(|own| own.0 != name);
        if is_new && results.rows.iter().any(|row| value(row).is_some()) {
            let digits =
                digits.unwrap_or(enough_decimals(rows.iter().filter_map(|row| value(row))));
            let cells = rows.iter().map(|row| decimals(value(row), digits));
            columns.push((name.to_owned(), cells.collect()));
        }
    };
    for (metric, digits) in usual {
        add(metric.name(), Some(digits), &|row| Some(row.outcome.estimate(metric)?.mean));
    }
    for figure in figures {
        for name in figure.metrics() {
            add(name, None, &|row| Some(row.outcome.named(name)?.mean));
        }
        if let Some(percent) = figure.config.percentile {
            add(&format!("{}_p{percent}", figure.y), None, &|row| figure.percentile_of(row));
        }
    }
    columns
}

/// The keys that vary, and the metrics.
pub(super) fn short_table(figures: &[Figure], results: &Results, rows: &[&Row]) -> Table {
    let keys = results.key_columns();
    let has_snr = has_snr(results);
    let metrics = metric_columns(figures, results, rows);
    let mut columns = vec!["scheme"];
    columns.extend(keys.iter().map(|key| key.name.as_str()));
    if has_snr {
        columns.push(SNR_DB);
    }
    columns.extend([Metric::Efficiency.name(), "±"]);
    columns.extend(metrics.iter().map(|(name, _)| name.as_str()));

    let mut table = Table::new(&columns, []);
    for (number, row) in rows.iter().enumerate() {
        let mut cells = vec![Cell::text(&row.scheme)];
        cells.extend(keys.iter().map(|key| cell(key.cell(row))));
        if has_snr {
            cells.push(cell(row.get(SNR_DB)));
        }
        let efficiency = row.outcome.estimate(Metric::Efficiency);
        cells.push(decimals(efficiency.map(|estimate| estimate.mean), 3));
        cells.push(decimals(efficiency.and_then(|estimate| estimate.ci95), 3));
        cells.extend(metrics.iter().map(|(_, column)| column[number].clone()));
        table.rows.push(cells);
    }
    table
}

/// So that the smallest of the `values` has two digits.
fn enough_decimals(values: impl Iterator<Item = f64>) -> usize {
    let least = values.filter(|value| *value != 0.0).map(f64::abs).fold(1.0, f64::min);
    ((1.0 - least.log10().floor()) as usize).clamp(2, MOST_DECIMALS)
}

fn decimals(value: Option<f64>, digits: usize) -> Cell {
    value.map_or(Cell::empty(), |value| Cell::Number(format!("{value:.digits$}")))
}
