//! Sweeps from a table, in text or in an array.

use super::config::{Orientation, RecordingConfig};
use super::mark::MARK;
use super::meter::{Meter, UNDETECTED, check_codeword_count};
use crate::arrays::{ArrayFile, is_array_file, squeezed};
use crate::input::{Input, changed};
use crate::report::Memory;
use crate::table::{Axis, Block, Bounds, Sheet, Table};
use crate::text::{Cell, Row, for_each_row};

pub struct TableReader<'a> {
    pub config: &'a RecordingConfig,
    pub orientation: Orientation,
    pub meter: &'a mut Meter,
    pub memory: &'a mut Memory,
    pub notes: &'a mut Vec<String>,
}

impl TableReader<'_> {
    pub fn read(self, input: Input) -> Result<Vec<Vec<f32>>, String> {
        if is_array_file(input) { self.read_array(input) } else { self.read_text(input) }
    }

    fn read_text(mut self, input: Input) -> Result<Vec<Vec<f32>>, String> {
        let held_bytes = self.memory.held_bytes();
        let sheet = Sheet::of_text(input, self.memory)?;
        let (block, mut sweeps) = self.prepare(sheet, held_bytes)?;
        let mut rows_read = 0;
        for_each_row(input, |row| {
            if block.row_numbers.get(rows_read) != Some(&row.line) {
                return Ok(());
            }
            if self.config.data_columns.is_none() {
                check_length(row, &block)?;
            }
            for (slot, &column) in block.columns.iter().enumerate() {
                let field = row.fields.get(column).ok_or_else(|| ends_early(row))?;
                let power = self.meter.read_field(field);
                let power = power.map_err(|problem| format!("{} {problem}", row.place(column)))?;
                self.store(&mut sweeps, rows_read, slot, power);
            }
            rows_read += 1;
            Ok(())
        })?;
        if rows_read < block.row_numbers.len() {
            return Err(changed());
        }
        Ok(sweeps)
    }

    /// Axes after the first are flattened, the last fastest.
    fn read_array(mut self, input: Input) -> Result<Vec<Vec<f32>>, String> {
        let mut file = ArrayFile::open(input, self.memory)?;
        let name = file.choose(self.config.array.as_deref(), "sweeps", self.notes)?;
        let header = file.header(&name)?;
        if header.is_complex {
            return Err("holds complex values: save their power, abs(y)**2".to_owned());
        }
        let height = match (&squeezed(&header.shape)[..], &header.shape[..]) {
            ([height, _, ..], _) | (_, [height, _, ..]) => *height,
            (_, shape) => return Err(format!("has the shape {shape:?}: save a matrix")),
        };
        let width = header.count()? / height;
        let held_bytes = self.memory.held_bytes();
        let sheet = Sheet::of_array(&mut file, &name, [height, width], self.memory)?;
        let (block, mut sweeps) = self.prepare(sheet, held_bytes)?;
        file.for_each_value(&name, |position, value| {
            let number = position / width + 1;
            let column = position % width;
            if let Ok(row) = block.row_numbers.binary_search(&number)
                && let Ok(slot) = block.columns.binary_search(&column)
            {
                let power = self.meter.read(Cell::of(value.re)).map_err(|problem| {
                    format!("row {number}, column {} (counted from 1) {problem}", column + 1)
                })?;
                self.store(&mut sweeps, row, slot, power);
            }
            Ok(())
        })?;
        Ok(sweeps)
    }

    /// Finds the readings, and trades the sheet for room to hold them.
    fn prepare(
        &mut self,
        sheet: Sheet,
        held_bytes: usize,
    ) -> Result<(Block, Vec<Vec<f32>>), String> {
        let config = self.config;
        let table = Table {
            sheet: &sheet,
            codewords: match self.orientation {
                Orientation::Rows => Axis::Rows,
                Orientation::Columns => Axis::Columns,
            },
            unit: config.unit,
            row_bounds: Bounds { leading: config.header_rows, data: config.data_rows.as_ref() },
            column_bounds: Bounds {
                leading: config.label_columns,
                data: config.data_columns.as_ref(),
            },
            is_own: sheet.corner().starts_with(MARK),
        };
        let block = table.block()?;
        drop(sheet);
        self.memory.release_to(held_bytes);
        if !block.passed_over.is_empty() {
            self.notes.push(format!("passed over {}", block.passed_over.join(" and ")));
        }
        let (sweeps, codewords) = self.oriented(block.row_numbers.len(), block.columns.len());
        check_codeword_count(codewords, "codewords")?;
        self.memory.reserve_rows::<f32>(sweeps, codewords)?;
        Ok((block, vec![vec![UNDETECTED; codewords]; sweeps]))
    }

    fn store(&self, sweeps: &mut [Vec<f32>], row: usize, column: usize, power: f32) {
        let (sweep, codeword) = self.oriented(row, column);
        sweeps[sweep][codeword] = power;
    }

    /// A row and a column as a sweep and a codeword.
    fn oriented(&self, row: usize, column: usize) -> (usize, usize) {
        match self.orientation {
            Orientation::Columns => (row, column),
            Orientation::Rows => (column, row),
        }
    }
}

/// In a ragged row any reading may have slipped into another's column.
fn check_length(row: &Row, block: &Block) -> Result<(), String> {
    if row.fields.len() < block.numeric_width {
        return Err(ends_early(row));
    }
    match (block.width..row.fields.len()).find(|&at| Cell::parse(row.fields[at]).is_number()) {
        Some(extra) => Err(format!(
            "{} is one reading too many: most rows have {} columns. Mend the row, or set \
             `data_columns`",
            row.place(extra),
            block.width
        )),
        None => Ok(()),
    }
}

fn ends_early(row: &Row) -> String {
    format!(
        "{} has no reading, as the row ends early: mend it, or leave it out with `data_rows` or \
         `data_columns`",
        row.place(row.fields.len())
    )
}
