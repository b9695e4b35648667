//! The block of readings within a table's titles, headers and labels.

use std::collections::BTreeMap;
use std::ops::Range;

use super::cells::{Cell, Row};
use super::labels::{is_regular, numbered_columns, numeric_labels};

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
        let Block { rows, columns, width } = block(rows, header_rows, label_columns)?;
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
                            width
                        ));
                    }
                });
            }
            if let Some(extra) =
                (width..row.cells.len()).find(|&column| row.number(column).is_some())
            {
                return Err(format!(
                    "{} is one reading too many: the other rows have {} columns",
                    place(extra),
                    width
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

/// The rows and the columns that hold the readings.
struct Block<'a> {
    rows: &'a [Row],
    columns: Range<usize>,
    /// The cells of a whole row, labels after the readings included.
    width: usize,
}

fn block(
    rows: &[Row],
    header_rows: Option<usize>,
    label_columns: Option<usize>,
) -> Result<Block<'_>, String> {
    let given = header_rows.map(|count| rows.partition_point(|row| row.line <= count));
    let mut columns = numeric_columns(&rows[given.unwrap_or(0)..])
        .ok_or("holds no table of numbers: give each reading as one real number")?;
    columns.start = label_columns.unwrap_or(columns.start).min(columns.end - 1);
    let width = columns.end;
    let numbers = |row: &Row, columns: &Range<usize>| {
        columns.clone().filter_map(|column| row.number(column)).collect::<Vec<_>>()
    };
    let mut top = given.unwrap_or_else(|| text_rows(rows, &columns));
    // A corner without a number, beside numbers in order, is a header over a column of labels.
    let has_corner =
        |row: &Row| row.number(columns.start).is_none() && is_regular(&numbers(row, &columns));
    if given.is_none()
        && top + 1 < rows.len()
        && has_corner(&rows[top])
        && !is_regular(&numbers(&rows[top + 1], &(columns.start + 1..columns.end)))
    {
        top += 1;
    }
    let (header, mut rows) =
        (rows[..top].iter().rfind(|row| row.cells.len() > columns.len() / 2 + 1), &rows[top..]);

    if let Some(header) = header {
        // A column with a name and no readings is missing them, and leaving it out would shift the others.
        let is_empty = |column: usize| {
            rows.iter().all(|row| row.cells.get(column).is_none_or(|cell| *cell == Cell::Empty))
        };
        let is_lost =
            |column: usize| header.cells.get(column) == Some(&Cell::Text) && is_empty(column);
        columns = columns.start - usize::from(columns.start > 0 && is_lost(columns.start - 1))
            ..columns.end + usize::from(is_lost(columns.end));
        columns = numbered_columns(&header.names, columns);
    }
    let column = |offset: usize| {
        rows.iter()
            .skip(usize::from(header.is_none()))
            .filter_map(|row| row.number(columns.start + offset))
            .collect()
    };
    let labels = label_columns.map_or_else(|| numeric_labels(columns.len(), column).map(|labels| columns.start + labels), Ok).map_err(|offset| {
        let column = columns.start + offset + 1;
        format!("column {column} is in order, like a time or a number: set `label_columns` to {column} if it is a label, and to {} if it holds readings", column - 1)
    })?;
    columns.start = labels.min(columns.end - 1);
    if given.is_none() {
        rows = &rows[numeric_labels(rows.len(), |offset| numbers(&rows[offset], &columns)).map_err(|offset| {
            let line = rows[offset].line;
            format!("row {line} is in order, like a row of angles: set `header_rows` to {line} if it is a header, and to {} if it holds readings", line - 1)
        })?..];
    }
    Ok(Block { rows, width: width.max(columns.end), columns })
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
        words.len() > 1
            && numbers(row) == 0
            && words.iter().all(|word| *word == words[0])
            && !is_unit(&words[0])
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
