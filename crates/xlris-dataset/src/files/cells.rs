//! Delimited text into rows of cells.

use std::io::Read;
use std::path::Path;

use super::{MAX_LINE_BYTES, open};

/// The rows that decide which separator a file uses.
const SAMPLED_ROWS: usize = 20;

/// A row further down is a header only if it has no number.
const HEADER_ROWS: usize = 20;
/// Labels of a spreadsheet's own rows and columns, which would pass for a very strong codeword or sweep.
const SUMMARIES: [&str; 6] = ["total", "sum", "mean", "average", "max", "min"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cell {
    Number(f64),
    Empty,
    /// A word for nothing, such as NaN.
    Missing,
    Text,
}

pub(super) struct Row {
    /// Counted from 1, as an editor does.
    pub line: usize,
    /// Without the empty cells at its end.
    pub cells: Vec<Cell>,
    /// The same cells in lower case, where the row may be a header.
    pub names: Vec<String>,
}

impl Row {
    pub fn number(&self, column: usize) -> Option<f64> {
        if let Some(Cell::Number(value)) = self.cells.get(column) { Some(*value) } else { None }
    }
}

/// The rows that hold anything.
pub(super) fn rows(path: &Path) -> Result<Vec<Row>, String> {
    let mut bytes = Vec::new();
    open(path)?.read_to_end(&mut bytes).map_err(|cause| format!("cannot be read: {cause}"))?;
    let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
    if text.contains('\0') {
        return Err("is not text, or is UTF-16 without a byte-order mark: save it as CSV in UTF-8"
            .to_owned());
    }
    if let Some(line) = text.lines().position(|line| line.len() > MAX_LINE_BYTES) {
        return Err(format!(
            "row {} is longer than the limit of {MAX_LINE_BYTES} bytes: put codewords in rows",
            line + 1
        ));
    }
    let separator = separator(&text);
    let (mut rows, mut marks) = (Vec::new(), [None, None]);
    for record in records(&text, separator) {
        let record = record.map_err(|cause| cause.to_string())?;
        // A record's position is where the reader began to look for it, before any empty lines.
        let line = record.position().map_or(0, |start| {
            start.line() as usize
                + text[start.byte() as usize..].bytes().take_while(|&byte| byte == b'\n').count()
        });
        let mut fields: Vec<&str> =
            record.iter().filter(|field| separator != b' ' || !field.is_empty()).collect();
        fields.truncate(
            fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1),
        );
        let cells: Vec<Cell> = fields.iter().map(|field| cell(field)).collect();
        for (field, _) in
            fields.iter().zip(&cells).skip(1).filter(|(_, cell)| matches!(cell, Cell::Number(_)))
        {
            for (first, mark) in marks.iter_mut().zip(['.', ',']) {
                if first.is_none() && field.contains(mark) {
                    *first = Some(format!("`{field}` in row {line}"));
                }
            }
        }
        let is_summary = |field: &&str| {
            SUMMARIES.iter().any(|word| word.eq_ignore_ascii_case(field.trim_end_matches(':')))
        };
        if let Some(column) = fields.iter().position(is_summary).filter(|_| cells.len() > 2) {
            return Err(format!(
                "row {line}, column {} says `{}`, so its row or column is no measurement: remove that",
                column + 1,
                fields[column]
            ));
        }
        if !cells.is_empty() {
            let may_be_header = rows.len() < HEADER_ROWS
                || !cells.iter().any(|cell| matches!(cell, Cell::Number(_)));
            rows.push(Row {
                line,
                cells,
                names: fields
                    .iter()
                    .filter(|_| may_be_header)
                    .map(|field| field.to_lowercase())
                    .collect(),
            });
        }
    }
    match marks {
        [Some(point), Some(comma)] => Err(format!(
            "has both {point} and {comma}, so one mark may stand for thousands: use one decimal mark and no other"
        )),
        _ => Ok(rows),
    }
}

fn records(text: &str, separator: u8) -> csv::StringRecordsIntoIter<&[u8]> {
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes())
        .into_records()
}

/// The separator that turns most of the last rows into numbers. Labels may hold any of the others.
fn separator(text: &str) -> u8 {
    let filled = text.lines().rev().filter(|line| line.contains(|c: char| c.is_ascii_digit()));
    let sample = filled.take(SAMPLED_ROWS).collect::<Vec<_>>().join("\n");
    let score = |separator: &u8| {
        let (mut numbers, mut texts) = (0i64, 0i64);
        for field in records(&sample, *separator)
            .flatten()
            .flat_map(|record| record.iter().map(cell).collect::<Vec<_>>())
        {
            numbers += i64::from(matches!(field, Cell::Number(_)));
            texts += i64::from(field == Cell::Text);
        }
        if numbers == 0 { i64::MIN } else { 2 * numbers - texts }
    };
    // Of equal scores the last wins.
    [b' ', b',', b'|', b'\t', b';'].into_iter().max_by_key(score).unwrap_or(b',')
}

fn cell(field: &str) -> Cell {
    const NOTHING: [&str; 8] = ["-", "?", "na", "n/a", "#n/a", "null", "none", "--"];
    // A comma at either end is a separator that was passed over, and no decimal mark.
    let inner = !field.starts_with(',') && !field.ends_with(',');
    let local = || field.replace(',', ".").replace('−', "-").parse().ok().filter(|_| inner);
    match field.parse::<f64>().ok().or_else(local) {
        Some(value) if value.is_finite() => Cell::Number(value),
        Some(_) => Cell::Missing,
        None if field.is_empty() => Cell::Empty,
        None if NOTHING.iter().any(|word| word.eq_ignore_ascii_case(field)) => Cell::Missing,
        None => Cell::Text,
    }
}
