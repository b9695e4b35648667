//! A run's results in a short table.

use xlris_report::{Cell, Table};
use xlris_study::{Metric, Results, Row};

use crate::output::cell;

/// Where the whole table is.
pub(super) const RESULTS_FILE: &str = "results.csv";
const SNR_DB: &str = "snr_db";
const TX_POWER_DBM: &str = "tx_power_dbm";

/// The most rows that the terminal gets.
const SUMMARY_ROWS: usize = 40;
/// With more rows than this, the terminal gets those of one SNR or transmit power.
const ROWS_AT_ALL_SNRS: usize = 20;
/// The SNR that the documentation quotes its figures at.
const SUMMARY_SNR_DB: f64 = 10.0;

/// A few rows for the terminal.
pub(crate) fn summary(results: &Results) -> String {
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
    let table = short_table(results, &shown);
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

/// The metrics that follow the efficiency in a short table, each with its decimals.
fn short_metrics(results: &Results) -> Vec<(Metric, usize)> {
    let is_shared = results.rows.iter().any(|row| row.number("user_count") > Some(1.0));
    let mut metrics = vec![
        (Metric::GapDb, 2),
        (Metric::Gain, 3),
        (Metric::ReceivedDbm, 1),
        (Metric::Pilots, 1),
        (Metric::Rounds, 1),
        (if is_shared { Metric::SumRate } else { Metric::EffectiveRate }, 2),
    ];
    metrics.retain(|(metric, _)| has_metric(results, *metric));
    metrics
}

/// The keys that vary, and the few metrics that most readers want.
pub(super) fn short_table(results: &Results, rows: &[&Row]) -> Table {
    let keys = results.key_columns();
    let has_snr = has_snr(results);
    let metrics = short_metrics(results);
    let mut columns = vec!["scheme"];
    columns.extend(keys.iter().map(|key| key.name.as_str()));
    if has_snr {
        columns.push(SNR_DB);
    }
    columns.extend([Metric::Efficiency.name(), "±"]);
    columns.extend(metrics.iter().map(|(metric, _)| metric.name()));

    let mut table = Table::new(&columns, []);
    for row in rows {
        let mut cells = vec![Cell::text(&row.scheme)];
        cells.extend(keys.iter().map(|key| cell(key.cell(row))));
        if has_snr {
            cells.push(cell(row.get(SNR_DB)));
        }
        let efficiency = row.outcome.estimate(Metric::Efficiency);
        cells.push(decimals(efficiency.map(|estimate| estimate.mean), 3));
        cells.push(decimals(efficiency.and_then(|estimate| estimate.ci95), 3));
        for &(metric, digits) in &metrics {
            let mean = row.outcome.estimate(metric).map(|estimate| estimate.mean);
            cells.push(decimals(mean, digits));
        }
        table.rows.push(cells);
    }
    table
}

fn decimals(value: Option<f64>, digits: usize) -> Cell {
    value.map_or(Cell::empty(), |value| Cell::Number(format!("{value:.digits$}")))
}
