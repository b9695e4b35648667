//! A whole table in four bytes a cell: exact enough to tell labels from readings, and dropped
//! before the readings are read in full precision.

use std::collections::BTreeMap;

use crate::arrays::ArrayFile;
use crate::input::Input;
use crate::report::{Memory, row_bytes};
use crate::text::{Cell, for_each_row};

/// No name needs more to be told from another.
const KEPT_LETTERS: usize = 48;
/// A text's key, its `String` and its share of a half-full node of the map.
const TEXT_BYTES: usize = 80;
/// What the rule keeps about each row and column: counts, levels and verdicts.
const LINE_BYTES: usize = 96;

// The cells that are no numbers.
const EMPTY: f32 = f32::NAN;
const MISSING: f32 = f32::NEG_INFINITY;
const TEXT: f32 = f32::INFINITY;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    Rows,
    Columns,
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
    pub fn of_text(input: Input, memory: &mut Memory) -> Result<Self, String> {
        let mut sheet = Self::default();
        let mut has_numbers = false;
        let mut widest = 0;
        for_each_row(input, |row| {
            if row.is_comment && has_numbers {
                return Ok(());
            }
            let width = row.fields.len();
            let new_lines = 1 + width.saturating_sub(widest);
            widest = widest.max(width);
            memory.reserve(row_bytes::<f32>(width) + new_lines * LINE_BYTES)?;
            let mut cells = Vec::with_capacity(width);
            for (column, field) in row.fields.iter().enumerate() {
                let cell = if row.is_comment { Cell::Text } else { Cell::parse(field) };
                if cell == Cell::Text {
                    let text: String = field.chars().take(KEPT_LETTERS).collect();
                    memory.reserve(TEXT_BYTES + text.len())?;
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
        file: &mut ArrayFile,
        name: &str,
        [height, width]: [usize; 2],
        memory: &mut Memory,
    ) -> Result<Self, String> {
        memory.reserve_rows::<f32>(height, width)?;
        memory.reserve((height + width) * LINE_BYTES)?;
        let mut rows = vec![vec![EMPTY; width]; height];
        file.for_each_value(name, |position, value| {
            rows[position / width][position % width] = packed(Cell::of(value.re));
            Ok(())
        })?;
        Ok(Self { rows, row_numbers: (1..=height).collect(), texts: BTreeMap::new() })
    }

    pub(super) fn height(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn row_length(&self, row: usize) -> usize {
        self.rows[row].len()
    }

    /// A line's number for the user, counted from 1.
    pub(super) fn number(&self, axis: Axis, line: usize) -> usize {
        match axis {
            Axis::Rows => self.row_numbers[line],
            Axis::Columns => line + 1,
        }
    }

    /// The cell where `line` of `axis` crosses line `across` of the other, unless the row ends early.
    pub(super) fn cell(&self, axis: Axis, line: usize, across: usize) -> Option<Cell> {
        let (row, column) = row_and_column(axis, line, across);
        Some(match *self.rows[row].get(column)? {
            TEXT => Cell::Text,
            MISSING => Cell::Missing,
            value if value.is_nan() => Cell::Empty,
            value => Cell::Number(value.into()),
        })
    }

    pub(super) fn text(&self, axis: Axis, line: usize, across: usize) -> Option<&str> {
        self.texts.get(&row_and_column(axis, line, across)).map(String::as_str)
    }

    /// The numbers where a line crosses the lines `across`.
    pub(super) fn numbers(&self, axis: Axis, line: usize, across: &[usize]) -> Vec<f64> {
        let mut numbers = Vec::new();
        for &across in across {
            if let Some(Cell::Number(value)) = self.cell(axis, line, across) {
                numbers.push(value);
            }
        }
        numbers
    }

    pub fn corner(&self) -> &str {
        self.text(Axis::Rows, 0, 0).unwrap_or_default()
    }
}

fn row_and_column(axis: Axis, line: usize, across: usize) -> (usize, usize) {
    match axis {
        Axis::Rows => (line, across),
        Axis::Columns => (across, line),
    }
}

fn packed(cell: Cell) -> f32 {
    match cell {
        Cell::Number(value) => (value as f32).clamp(f32::MIN, f32::MAX),
        Cell::Empty => EMPTY,
        Cell::Missing => MISSING,
        Cell::Text => TEXT,
    }
}
