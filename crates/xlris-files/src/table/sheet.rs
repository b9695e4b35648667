//! A whole table in four bytes a cell: exact enough to tell labels from readings, and dropped
//! before the readings are read in full precision.

use std::collections::BTreeMap;

use xlris_base::middles;

use crate::arrays::ArrayFile;
use crate::load::{Load, row_bytes};
use crate::text::{CellValue, for_each_row};

/// No name needs more to be told from another.
const KEPT_LETTERS: usize = 48;
/// A text's key, its `String` and its share of a half-full node of the map.
const TEXT_BYTES: usize = 80;
/// What the rule keeps about each row and column: its name, its level and its role.
const LINE_BYTES: usize = 96;

// The cells that are no numbers.
const EMPTY: f32 = f32::NAN;
const MISSING: f32 = f32::NEG_INFINITY;
const TEXT: f32 = f32::INFINITY;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableAxis {
    Rows,
    Columns,
}

/// Where a table's numbers are.
pub struct Outline {
    /// The rows with numbers below the header.
    pub body: Vec<usize>,
    /// The header is the last row with different words over most numbers of the first row that is more
    /// than half as full of them as any.
    pub below_header: usize,
    /// The cells in most rows of the body, or in the header if it names more.
    pub columns: usize,
}

#[derive(Default)]
pub struct Sheet {
    rows: Vec<Vec<f32>>,
    /// Each row's line in the file.
    row_numbers: Vec<usize>,
    /// By row and column.
    texts: BTreeMap<(usize, usize), String>,
}

impl Sheet {
    /// Comments above the numbers are rows of text, as they may name the columns. Others are dropped.
    pub fn of_text(load: &mut Load) -> Result<Self, String> {
        let mut sheet = Self::default();
        let mut has_numbers = false;
        let mut widest = 0;
        for_each_row(load.input, |row| {
            if row.is_comment && has_numbers {
                return Ok(());
            }
            let width = row.fields.len();
            let new_lines = 1 + width.saturating_sub(widest);
            widest = widest.max(width);
            load.reserve(row_bytes::<f32>(width) + new_lines * LINE_BYTES)?;
            // Dashes between a header and the numbers are a row of units, and no lost readings.
            let is_units = !has_numbers
                && !sheet.rows.is_empty()
                && row.fields.iter().all(|field| *field == "-");
            let mut cells = Vec::with_capacity(width);
            for (column, field) in row.fields.iter().enumerate() {
                let cell = if row.is_comment || is_units {
                    CellValue::Text
                } else {
                    CellValue::parse(field)
                };
                if cell == CellValue::Text {
                    let text: String = field.chars().take(KEPT_LETTERS).collect();
                    load.reserve(TEXT_BYTES + text.len())?;
                    sheet.texts.insert((sheet.rows.len(), column), text);
                }
                has_numbers |= cell.is_number();
                cells.push(packed(cell));
            }
            sheet.rows.push(cells);
            sheet.row_numbers.push(row.line);
            Ok(())
        })?;
        Ok(sheet)
    }

    pub fn of_array(
        file: &ArrayFile,
        name: &str,
        [height, width]: [usize; 2],
        load: &mut Load,
    ) -> Result<Self, String> {
        load.reserve_rows::<f32>(height, width)?;
        load.reserve((height + width) * LINE_BYTES)?;
        let mut rows = vec![vec![EMPTY; width]; height];
        file.for_each_value(name, |position, value| {
            rows[position / width][position % width] = packed(CellValue::of(value.re));
            Ok(())
        })?;
        Ok(Self { rows, row_numbers: (1..=height).collect(), texts: BTreeMap::new() })
    }

    pub(super) fn height(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn lines<'a>(&'a self, axis: TableAxis, across: &'a [usize]) -> SheetLines<'a> {
        SheetLines { sheet: self, axis, across }
    }

    /// Of the rows whose number `allows`.
    pub(super) fn outline(&self, allows: impl Fn(usize) -> bool) -> Option<Outline> {
        let numeric = |row: usize| {
            (0..self.rows[row].len()).filter(move |&at| self.rows[row][at].is_finite())
        };
        let mut body: Vec<usize> = (0..self.height()).collect();
        body.retain(|&row| allows(self.row_numbers[row]) && numeric(row).count() > 0);
        let fullest = body.iter().map(|&row| numeric(row).count()).max()?;
        let first = *body.iter().find(|&&row| 2 * numeric(row).count() > fullest)?;
        let across: Vec<usize> = numeric(first).collect();
        let header = (0..first).rfind(|&row| {
            let words = self.lines(TableAxis::Rows, &across).words(row);
            2 * words.len() > across.len() && words.iter().any(|word| *word != words[0])
        });
        body.retain(|&row| Some(row) > header);
        let [_, width] = middles(body.iter().map(|&row| self.rows[row].len()))?;
        let named = self.rows[header.unwrap_or(first)].len();
        let columns = if is_split(named, width) { width } else { width.max(named) };
        Some(Outline { body, below_header: header.map_or(0, |header| header + 1), columns })
    }
}

fn packed(cell: CellValue) -> f32 {
    match cell {
        CellValue::Number(value) => (value as f32).clamp(f32::MIN, f32::MAX),
        CellValue::Empty => EMPTY,
        CellValue::Missing => MISSING,
        CellValue::Text => TEXT,
    }
}

/// Whether a row of this length is too long for `width` columns, as when spaces split each name.
fn is_split(length: usize, width: usize) -> bool {
    length > width + width / 2
}

/// The rows or the columns of a sheet, where they cross some lines of the other axis.
#[derive(Clone, Copy)]
pub(super) struct SheetLines<'a> {
    pub sheet: &'a Sheet,
    pub axis: TableAxis,
    pub across: &'a [usize],
}

impl<'a> SheetLines<'a> {
    /// A line's number for the user, counted from 1.
    pub fn number(&self, line: usize) -> usize {
        if self.axis == TableAxis::Rows { self.sheet.row_numbers[line] } else { line + 1 }
    }

    /// A cell, and its text if it holds words.
    pub fn cell(&self, line: usize, across: usize) -> (CellValue, &'a str) {
        let (row, column) =
            if self.axis == TableAxis::Rows { (line, across) } else { (across, line) };
        match self.sheet.rows[row].get(column).copied().unwrap_or(EMPTY) {
            TEXT => {
                (CellValue::Text, self.sheet.texts.get(&(row, column)).map_or("", String::as_str))
            }
            value if value.is_nan() => (CellValue::Empty, ""),
            value => (CellValue::of(value.into()), ""),
        }
    }

    pub fn cells(&self, line: usize) -> impl Iterator<Item = (CellValue, &'a str)> {
        self.across.iter().map(move |&across| self.cell(line, across))
    }

    pub fn numbers(&self, line: usize) -> Vec<f64> {
        self.cells(line).filter_map(|(cell, _)| cell.number()).collect()
    }

    pub fn words(&self, line: usize) -> Vec<&'a str> {
        self.cells(line)
            .filter(|(cell, _)| *cell == CellValue::Text)
            .map(|(_, word)| word)
            .collect()
    }

    /// Whether it has numbers, and no more words than those.
    pub fn is_numeric(&self, line: usize) -> bool {
        self.numbers(line).len() >= self.words(line).len().max(1)
    }

    /// Whether it is no title, which ends before the readings do.
    pub fn is_whole(&self, line: usize) -> bool {
        self.axis == TableAxis::Columns || self.across.last() < Some(&self.sheet.rows[line].len())
    }

    /// What the line `label` of the other axis calls each of `count` lines. A row calls nothing if its
    /// cells do not stand over the numbers, as where R leaves out the corner.
    pub fn names(&self, label: usize, count: usize) -> Option<Vec<String>> {
        if self.axis == TableAxis::Columns {
            let length = self.sheet.rows[label].len();
            let last_number =
                self.sheet.rows[*self.across.first()?].iter().rposition(|it| it.is_finite());
            if last_number >= Some(length) || is_split(length, count) {
                return None;
            }
        }
        let name = |line: usize| match self.cell(line, label) {
            (CellValue::Number(value), _) => (value as f32).to_string(),
            (_, word) => word.to_owned(),
        };
        Some((0..count).map(name).collect())
    }
}
