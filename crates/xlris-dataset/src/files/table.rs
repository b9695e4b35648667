//! The block of readings within a table's titles, headers and labels.

use std::collections::BTreeMap;
use std::ops::Range;

use super::cells::{Cell, Row};

/// Fewer numbers than this can step evenly by chance.
const SHORTEST_AXIS: usize = 4;
/// Fewer readings than this can keep rising by chance.
const SHORTEST_CLOCK: usize = 20;

/// A matrix of numbers that knows where each came from.
pub(super) struct Table {
    /// Row by row.
    pub values: Vec<f64>,
    pub width: usize,
    /// Each row's number in the file.
    pub lines: Vec<usize>,
    /// The first column's number in the file.
    pub first_column: usize,
}

impl Table {
    /// Finds the numbers. `header_rows` and `label_columns` settle what the file leaves open.
    pub fn find(
        rows: &[Row],
        header_rows: Option<usize>,
        label_columns: Option<usize>,
    ) -> Result<Self, String> {
        let rows =
            &rows[header_rows.map_or(0, |count| rows.partition_point(|row| row.line <= count))..];
        let mut columns = numeric_columns(rows).ok_or("holds no table of numbers")?;
        columns.start = label_columns.unwrap_or(columns.start).min(columns.end - 1);
        let (header, mut rows) =
            rows.split_at(if header_rows.is_some() { 0 } else { text_rows(rows, &columns) });
        // A column with a name and no readings is missing them, and leaving it out would shift the others.
        let is_lost = |column: usize| {
            let is_named = header.last().is_some_and(|header| {
                header.cells.len() > columns.len() / 2 + 1
                    && header.cells.get(column) == Some(&Cell::Text)
            });
            is_named
                && rows
                    .iter()
                    .all(|row| row.cells.get(column).is_none_or(|cell| *cell == Cell::Empty))
        };
        let lost_first = label_columns.is_none() && columns.start > 0 && is_lost(columns.start - 1);
        columns = columns.start - usize::from(lost_first)
            ..columns.end + usize::from(is_lost(columns.end));
        let number = |row: &Row, column: usize| match row.cells.get(column) {
            Some(Cell::Number(value)) => Some(*value),
            _ => None,
        };
        if label_columns.is_none() {
            let column =
                |column: usize| rows.iter().skip(1).filter_map(|row| number(row, column)).collect();
            columns.start += numeric_labels(columns.len(), |offset| column(columns.start + offset)).map_err(|offset| {
                let column = columns.start + offset + 1;
                format!("column {column} only rises, like a time or a number: set `label_columns` to {column} if it is a label, and to {} if it holds readings", column - 1)
            })?;
        }
        if header_rows.is_none() {
            let row = |offset: usize| {
                columns.clone().filter_map(|column| number(&rows[offset], column)).collect()
            };
            rows = &rows[numeric_labels(rows.len(), row).map_err(|offset| {
                let line = rows[offset].line;
                format!("row {line} only rises, like a time or a number: set `header_rows` to {line} if it is a header, and to {} if it holds readings", line - 1)
            })?..];
        }

        let mut values = Vec::new();
        for row in rows {
            let place = |column: usize| format!("row {}, column {}", row.line, column + 1);
            for column in columns.clone() {
                values.push(match row.cells.get(column) {
                    Some(Cell::Number(value)) => *value,
                    Some(Cell::Text) => {
                        return Err(format!(
                            "{} is not a number: give the reading alone, or set `header_rows` or `label_columns` if it is none",
                            place(column)
                        ));
                    }
                    Some(Cell::Missing | Cell::Empty) => {
                        return Err(format!(
                            "{} has no reading: measure it again, or remove that sweep",
                            place(column)
                        ));
                    }
                    None => {
                        return Err(format!(
                            "{} has no reading: the row ends early, and the others have {} columns",
                            place(column),
                            columns.end
                        ));
                    }
                });
            }
            if let Some(extra) =
                (columns.end..row.cells.len()).find(|&column| number(row, column).is_some())
            {
                return Err(format!(
                    "{} is one reading too many: the other rows have {} columns",
                    place(extra),
                    columns.end
                ));
            }
        }
        if values.is_empty() {
            return Err("holds no table of numbers".to_owned());
        }
        let lines = rows.iter().map(|row| row.line).collect();
        Ok(Self { values, width: columns.len(), lines, first_column: columns.start + 1 })
    }

    /// Where entry `position` stands in the file.
    pub fn place(&self, position: usize) -> String {
        format!(
            "row {}, column {}",
            self.lines[position / self.width],
            self.first_column + position % self.width
        )
    }
}

/// From the first to the last column that holds readings, be they ever so few, and not words.
fn numeric_columns(rows: &[Row]) -> Option<Range<usize>> {
    let is_number = |cell: &Cell| matches!(cell, Cell::Number(_));
    let filled: Vec<&Row> = rows.iter().filter(|row| row.cells.iter().any(is_number)).collect();
    let mut ends = BTreeMap::new();
    for row in &filled {
        *ends.entry(row.cells.iter().rposition(|cell| *cell != Cell::Text)? + 1).or_insert(0) += 1;
    }
    let mut end = *ends.iter().max_by_key(|(_, count)| **count)?.0;
    let count = |column: usize, kind: &dyn Fn(&Cell) -> bool| {
        filled.iter().filter(|row| row.cells.get(column).is_some_and(kind)).count()
    };
    let is_label = |column: usize| {
        count(column, &|cell| matches!(cell, Cell::Number(_) | Cell::Missing))
            <= count(column, &|cell| *cell == Cell::Text)
    };
    let first = (0..end).find(|&column| !is_label(column))?;
    // Labels can mix words and numbers, as a name beside an angle does.
    let is_words = |column: usize| 2 * count(column, &|cell| *cell == Cell::Text) > filled.len();
    while is_words(end - 1) {
        end -= 1;
    }
    let start = (first..end)
        .rfind(|&column| is_words(column) && column - first < end - column)
        .map_or(first, |words| words + 1);
    (start < end).then_some(start..end)
}

/// The number of titles and headers in words.
fn text_rows(rows: &[Row], columns: &Range<usize>) -> usize {
    let count = |row: &Row, kind: fn(&Cell) -> bool| {
        row.cells.iter().take(columns.end).skip(columns.start).filter(|cell| kind(cell)).count()
    };
    let numbers = |row: &Row| count(row, |cell| matches!(cell, Cell::Number(_)));
    // One word all along a row is a unit, or else a meter's word for a failed reading.
    let is_failure = |row: &Row| {
        let words = row.names.get(columns.start..).unwrap_or_default();
        let is_unit = |word: &str| {
            ["db", "w", "lin", "rssi"].iter().any(|unit| word.contains(unit))
                && !word.contains("flow")
        };
        words.len() > 1 && words.iter().all(|word| *word == words[0]) && !is_unit(&words[0])
    };
    let is_header =
        |row: &Row| 2 * count(row, |cell| *cell == Cell::Text) > columns.len() && !is_failure(row);
    let is_title = |row: &Row| {
        row.cells.contains(&Cell::Text)
            && (numbers(row) == 0 && count(row, |_| true) < columns.len())
    };
    let first_full =
        rows.iter().position(|row| 2 * numbers(row) > columns.len()).unwrap_or(rows.len());
    // Below the last header, a row with few numbers is a row with missing readings.
    match rows[..first_full].iter().rposition(is_header) {
        Some(header) => header + 1,
        None => rows[..first_full].iter().take_while(|row| is_title(row)).count(),
    }
}

/// How many of the first lines (rows or columns) are labels written as numbers: indices, or the
/// angles of a grid. The error is a line that may be either.
fn numeric_labels(lines: usize, line: impl Fn(usize) -> Vec<f64>) -> Result<usize, usize> {
    let rises =
        |values: Vec<f64>| values.len() >= SHORTEST_CLOCK && values.is_sorted_by(|a, b| a < b);
    // Where every line is regular, the readings themselves are.
    let Some(labels) = (0..lines).position(|number| !is_axis(&line(number))) else { return Ok(0) };
    if labels + 1 < lines && rises(line(labels)) && !rises(line(labels + 1)) {
        Err(labels)
    } else {
        Ok(labels)
    }
}

/// Whether the values run through an evenly spaced axis, perhaps in turn with faster or slower axes.
fn is_axis(values: &[f64]) -> bool {
    let Some(hold) = values.iter().position(|value| *value != values[0]) else { return false };
    let steps: Vec<f64> = values.iter().step_by(hold).copied().collect();
    let (step, period) = (
        steps[1] - steps[0],
        steps[1..]
            .iter()
            .position(|value| *value == steps[0])
            .map_or(steps.len(), |again| again + 1),
    );
    let expected = |position: usize| steps[0] + step * (position / hold % period) as f64;
    // A constant line with one odd value is a floor with a peak.
    let is_long = values.len() >= SHORTEST_AXIS - 1
        && period >= 2
        && (period > 2 || values.len() >= 2 * hold.max(4) - 1);
    is_long
        && (values.len() >= 2 * SHORTEST_AXIS || values[0].abs() <= 2.0 || step.abs() >= 5.0)
        && values
            .iter()
            .enumerate()
            .all(|(position, value)| (value - expected(position)).abs() <= 0.02 * step.abs())
}
