//! Sweeps from a table, in text or in an array.

use super::config::{Orientation, RecordingConfig};
use super::mark::is_marked;
use super::meter::{PowerParser, UNDETECTED, check_codeword_count};
use crate::arrays::{ArrayFile, is_array_file, squeezed};
use crate::input::changed;
use crate::load::Load;
use crate::table::{LineRule, LineSelection, Sheet};
use crate::text::{CellValue, TextRow, for_each_row};

/// A log seldom has more columns than this.
const LOG_COLUMNS: usize = 5;

pub struct TableReader<'a> {
    pub config: &'a RecordingConfig,
    pub orientation: Orientation,
    pub is_in_time_order: bool,
    pub meter: &'a mut PowerParser,
}

/// Where a table's readings are, and room for them.
struct FoundTable {
    /// The rows' lines in the file, counted from 1.
    row_numbers: Vec<usize>,
    /// Counted from 0, of `width` in all.
    columns: Vec<usize>,
    width: usize,
    codeword_names: Vec<String>,
    sweeps: Vec<Vec<f32>>,
}

impl TableReader<'_> {
    /// The sweeps, and the codewords' names if they have any.
    pub fn read(self, load: &mut Load) -> Result<(Vec<Vec<f32>>, Vec<String>), String> {
        let table =
            if is_array_file(load.input) { self.read_array(load) } else { self.read_text(load) }?;
        Ok((table.sweeps, table.codeword_names))
    }

    fn read_text(self, load: &mut Load) -> Result<FoundTable, String> {
        let held_bytes = load.report.held_bytes;
        let sheet = Sheet::of_text(load)?;
        let mut table = self.prepare(load, sheet, is_marked(load.input), held_bytes)?;
        let mut rows_read = 0;
        let mut least_width = None;
        for_each_row(load.input, |row| {
            if table.row_numbers.get(rows_read) != Some(&row.line) {
                return Ok(());
            }
            if self.config.data_columns.is_none() {
                check_length(row, &mut least_width, table.width)?;
            }
            for (slot, &column) in table.columns.iter().enumerate() {
                let field = row.fields.get(column).ok_or_else(|| ends_early(row))?;
                let power = self.meter.read_field(field);
                let power = power.map_err(|problem| format!("{} {problem}", row.place(column)))?;
                self.store(&mut table.sweeps, rows_read, slot, power);
            }
            rows_read += 1;
            Ok(())
        })?;
        if rows_read < table.row_numbers.len() {
            return Err(changed());
        }
        Ok(table)
    }

    fn read_array(self, load: &mut Load) -> Result<FoundTable, String> {
        let file = ArrayFile::open(load.input)?;
        let name = file.choose(self.config.array.as_deref(), "sweeps", load)?;
        let header = file.header(&name)?;
        if header.is_complex {
            return Err("holds complex values: save their power, abs(y)**2".to_owned());
        }
        let height = self.height(&header.shape)?;
        let width = header.count()? / height;
        let held_bytes = load.report.held_bytes;
        let sheet = Sheet::of_array(&file, &name, [height, width], load)?;
        let mut table = self.prepare(load, sheet, false, held_bytes)?;
        file.for_each_value(&name, |position, value| {
            let number = position / width + 1;
            let column = position % width;
            if let Ok(row) = table.row_numbers.binary_search(&number)
                && let Ok(slot) = table.columns.binary_search(&column)
            {
                let power = self.meter.read(CellValue::of(value.re)).map_err(|problem| {
                    format!("row {number}, column {} (counted from 1) {problem}", column + 1)
                })?;
                self.store(&mut table.sweeps, row, slot, power);
            }
            Ok(())
        })?;
        Ok(table)
    }

    /// The rows of an array. Of more than two axes, `grid` says how many are the codewords': the
    /// first ones if codewords are rows, and the last ones if they are columns.
    fn height(&self, shape: &[usize]) -> Result<usize, String> {
        let axes = squeezed(shape);
        match (&axes[..], shape) {
            ([_, _, _, ..], _) => {}
            ([height, _], _) | (_, [height, _, ..]) => return Ok(*height),
            _ => return Err(format!("has the shape {shape:?}: save a matrix")),
        }
        let mut choices = Vec::new();
        for cut in 1..axes.len() {
            let (rows, columns) = axes.split_at(cut);
            let (sweeps, codewords) = self.oriented(rows, columns);
            let count: usize = codewords.iter().product();
            let fast = codewords[codewords.len() - 1];
            let grid = [count / fast, fast];
            let fits = |given: [usize; 2]| given[0].checked_mul(given[1]) == Some(count);
            if self.config.grid.is_some_and(fits) {
                return Ok(rows.iter().product());
            }
            let sweeps: usize = sweeps.iter().product();
            choices.push(format!("`grid = {grid:?}` for {sweeps} sweeps of {count} codewords"));
        }
        Err(format!(
            "has the shape {shape:?}, so say which axes hold the codewords: set {}. They are the \
             first axes with `codewords = \"rows\"`, and the last with `\"columns\"`",
            choices.join(", or ")
        ))
    }

    /// Finds the readings, and trades the sheet for room to hold them.
    fn prepare(
        &self,
        load: &mut Load,
        sheet: Sheet,
        are_own: bool,
        held_bytes: usize,
    ) -> Result<FoundTable, String> {
        let config = self.config;
        let rule = |orientation, leading, data| {
            let are_codewords = orientation == self.orientation;
            let are_steps = self.is_in_time_order && !are_codewords;
            LineRule { leading, data, are_codewords, are_steps, are_own, unit: config.unit }
        };
        let rules = [
            rule(Orientation::Rows, config.header_rows, config.data_rows.as_ref()),
            rule(Orientation::Columns, config.label_columns, config.data_columns.as_ref()),
        ];
        let [rows, columns] = LineRule::select(&sheet, rules)?;
        drop(sheet);
        load.release_to(held_bytes);
        if let Some(doubt) = columns.doubt().or_else(|| rows.doubt()) {
            if columns.roles.len() > LOG_COLUMNS || columns.names.are_numbered {
                return Err(doubt);
            }
            return Err(format!(
                "{doubt}. A log with one reading a row takes `codeword_column` and \
                 `reading_column` in place of `codewords`"
            ));
        }
        let passed: Vec<String> =
            [&rows, &columns].into_iter().filter_map(LineSelection::passed_over).collect();
        if !passed.is_empty() {
            load.note(format!("passed over {}", passed.join(" and ")));
        }
        let (by_sweep, by_codeword) = self.oriented(&rows, &columns);
        let [sweeps, codewords] = [by_sweep, by_codeword].map(|lines| lines.readings().len());
        check_codeword_count(codewords, "codewords")?;
        load.reserve_rows::<f32>(sweeps, codewords)?;
        let names =
            by_codeword.readings().into_iter().filter_map(|at| by_codeword.names.all.get(at));
        Ok(FoundTable {
            row_numbers: rows.readings().into_iter().map(|row| rows.numbers[row]).collect(),
            columns: columns.readings(),
            width: columns.roles.len(),
            codeword_names: names.cloned().collect(),
            sweeps: vec![vec![UNDETECTED; codewords]; sweeps],
        })
    }

    fn store(&self, sweeps: &mut [Vec<f32>], row: usize, column: usize, power: f32) {
        let (sweep, codeword) = self.oriented(row, column);
        sweeps[sweep][codeword] = power;
    }

    /// What belongs to the rows and to the columns, as the sweeps' and the codewords'.
    fn oriented<T>(&self, row: T, column: T) -> (T, T) {
        match self.orientation {
            Orientation::Columns => (row, column),
            Orientation::Rows => (column, row),
        }
    }
}

/// In a ragged row any reading may have slipped into another's column. No row may end before the
/// first one's last number does, which is at `least_width`.
fn check_length(
    row: &TextRow,
    least_width: &mut Option<usize>,
    width: usize,
) -> Result<(), String> {
    let last_number = row.fields.iter().rposition(|field| CellValue::parse(field).is_number());
    let numeric_width = last_number.map_or(0, |last| last + 1);
    if numeric_width > width {
        return Err(format!(
            "{} is one reading too many: most rows have {width} columns. Mend the row, or set \
             `data_columns`",
            row.place(numeric_width - 1)
        ));
    }
    if row.fields.len() < *least_width.get_or_insert(numeric_width) {
        return Err(ends_early(row));
    }
    Ok(())
}

fn ends_early(row: &TextRow) -> String {
    format!(
        "{} has no reading, as the row ends early: mend it, or leave it out with `data_rows` or \
         `data_columns`",
        row.place(row.fields.len())
    )
}
