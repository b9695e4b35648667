//! The verdicts and the gains behind them, as tables.

use xlris_report::{Cell, Table};
use xlris_study::{MeanEstimate, Metric, Results};

use super::claims::JudgedClaim;
use super::reading::PaperReading;

/// Each reading with the claims that were judged under it.
pub(super) type ByReading = [(&'static PaperReading, Vec<JudgedClaim>)];

pub(super) fn claims(claims: &[JudgedClaim]) -> Table {
    let mut rows = Vec::new();
    for JudgedClaim { text, criterion, seeds, judgement, .. } in claims {
        let verdict = judgement.verdict.name();
        let words = [text, &*judgement.measured, verdict, criterion, &seeds.to_string()];
        rows.push(words.map(Cell::text).into_iter().chain(cells(judgement.margin)).collect());
    }
    let columns =
        ["claim", "measured", "verdict", "criterion", "training seeds", "margin", "margin_ci95"];
    Table::new(&columns, rows)
}

/// The verdicts alone, for the terminal.
pub(super) fn summary(claims: &[JudgedClaim]) -> Table {
    let mut rows = Vec::new();
    for claim in claims {
        rows.push(vec![Cell::text(claim.judgement.verdict.name()), Cell::text(claim.text)]);
    }
    Table::new(&["verdict", "claim"], rows)
}

/// A row for each reading and claim.
pub(super) fn readings(readings: &ByReading) -> Table {
    let mut rows = Vec::new();
    for (reading, claims) in readings {
        for JudgedClaim { text, judgement, .. } in claims {
            let words = [&*reading.name, text, judgement.verdict.name()];
            rows.push(words.map(Cell::text).into_iter().chain(cells(judgement.margin)).collect());
        }
    }
    Table::new(&["reading", "claim", "verdict", "margin", "margin_ci95"], rows)
}

/// A row for each claim, and a column for each reading.
pub(super) fn claims_by_reading(readings: &ByReading) -> Table {
    let mut columns = vec!["claim"];
    columns.extend(readings.iter().map(|(reading, _)| reading.name.as_str()));
    let mut rows = Vec::new();
    for (number, claim) in readings[0].1.iter().enumerate() {
        let mut row = vec![Cell::text(claim.text)];
        for (_, claims) in readings {
            row.push(Cell::text(claims[number].judgement.verdict.name()));
        }
        rows.push(row);
    }
    Table::new(&columns, rows)
}

/// The gain of each scheme at each SNR.
pub(super) fn gains<'a>(runs: impl IntoIterator<Item = (&'a PaperReading, &'a Results)>) -> Table {
    let mut rows = Vec::new();
    for (reading, results) in runs {
        for row in &results.rows {
            let mut line = vec![Cell::text(&reading.name), Cell::text(&row.scheme)];
            for key in ["block_x", "snr_db"] {
                line.push(row.number(key).map_or(Cell::empty(), Cell::number));
            }
            line.extend(cells(Some(MeanEstimate::of(row.outcome.each_trial(Metric::Gain)))));
            rows.push(line);
        }
    }
    Table::new(&["reading", "scheme", "block_x", "snr_db", "gain", "gain_ci95"], rows)
}

fn cells(estimate: Option<MeanEstimate>) -> [Cell; 2] {
    let values = [estimate.map(|own| own.mean), estimate.and_then(|own| own.ci95)];
    values.map(|value| value.map_or(Cell::empty(), |value| Cell::single(value as f32)))
}
