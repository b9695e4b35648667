//! The readings of a table: the rule applied to both axes, under the keys that settle them.

use super::messages::{no_table, passed_over, refuse_doubts, refuse_log};
use super::names::Names;
use super::outline::{Bounds, Outline};
use super::rule::Lines;
use super::sheet::{Axis, Sheet};
use super::signs::Unit;
use super::verdict::{Verdict, lines_that};

/// Each axis is judged where it crosses the other's readings. The verdicts settle in two rounds,
/// unless both axes have numbers for labels.
const ROUNDS: usize = 3;
/// A log seldom has more numbers in a row than this, besides its labels.
const LOG_COLUMNS: usize = 3;

/// What is known of a table before its lines are judged.
pub struct Table<'a> {
    pub sheet: &'a Sheet,
    /// The axis whose lines are codewords.
    pub codewords: Axis,
    pub unit: Unit,
    pub row_bounds: Bounds<'a>,
    pub column_bounds: Bounds<'a>,
    /// Whether xlris recorded it.
    pub is_own: bool,
}

/// The rows and the columns that hold readings.
pub struct Block {
    /// Their lines in the file, counted from 1.
    pub row_numbers: Vec<usize>,
    /// Counted from 0.
    pub columns: Vec<usize>,
    /// The cells in most rows, and the cells up to the first full row's last number.
    pub width: usize,
    pub numeric_width: usize,
    /// What was passed over, for the summary.
    pub passed_over: Vec<String>,
}

impl Table<'_> {
    pub fn block(&self) -> Result<Block, String> {
        let sheet = self.sheet;
        let outline = Outline::of(sheet, self.row_bounds).ok_or_else(no_table)?;
        let [rows, columns] = self.verdicts(&outline);
        let kept_rows = lines_that(&rows, Verdict::is_kept);
        let kept_columns = lines_that(&columns, Verdict::is_kept);
        let headers = outline.labels(sheet, Axis::Columns, &rows);
        let column_names = Names::new(sheet, Axis::Columns, &kept_columns, &headers);
        let labels = outline.labels(sheet, Axis::Rows, &columns);
        let row_names = Names::new(sheet, Axis::Rows, &kept_rows, &labels);

        let most_columns = if self.codewords == Axis::Columns { LOG_COLUMNS } else { 1 };
        let is_narrow = lines_that(&columns, Verdict::is_readings).len() <= most_columns;
        if is_narrow && !column_names.are_numbered && self.column_bounds.data.is_none() {
            refuse_log(sheet, &kept_rows, &columns)?;
        }
        refuse_doubts(sheet, Axis::Columns, &columns, &column_names)?;
        refuse_doubts(sheet, Axis::Rows, &rows, &row_names)?;
        if kept_rows.is_empty() || kept_columns.is_empty() {
            return Err(no_table());
        }
        let passed =
            [passed_over(sheet, Axis::Rows, &rows), passed_over(sheet, Axis::Columns, &columns)];
        Ok(Block {
            row_numbers: kept_rows.iter().map(|&row| sheet.number(Axis::Rows, row)).collect(),
            columns: kept_columns,
            width: outline.width,
            numeric_width: outline.numeric_width,
            passed_over: passed.into_iter().flatten().collect(),
        })
    }

    /// On the rows, and on the columns.
    fn verdicts(&self, outline: &Outline) -> [Vec<Verdict>; 2] {
        let mut rows = vec![Verdict::PassedOver; self.sheet.height()];
        for &row in &outline.body {
            rows[row] = Verdict::Readings;
        }
        let mut columns = Vec::new();
        for _ in 0..ROUNDS {
            let judged = self.judge(Axis::Columns, &rows, outline);
            if judged == columns {
                break;
            }
            columns = judged;
            if !columns.contains(&Verdict::Readings) {
                break;
            }
            rows = self.judge(Axis::Rows, &columns, outline);
            if !rows.contains(&Verdict::Readings) {
                break;
            }
        }
        [rows, columns]
    }

    /// The verdicts on the lines of `axis`, given those on the `other`.
    fn judge(&self, axis: Axis, other: &[Verdict], outline: &Outline) -> Vec<Verdict> {
        let sheet = self.sheet;
        let (bounds, mut range) = match axis {
            Axis::Rows => (self.row_bounds, outline.below_header..sheet.height()),
            Axis::Columns => (self.column_bounds, 0..outline.column_count),
        };
        let numbers = (0..range.end).map(|line| sheet.number(axis, line));
        if let Some(data) = bounds.data {
            return numbers.map(|number| Verdict::certain(data.contains(number))).collect();
        }
        if let Some(leading) = bounds.leading {
            range.start = numbers.take_while(|&number| number <= leading).count();
        }
        let lines = Lines {
            sheet,
            axis,
            range,
            has_fixed_start: bounds.leading.is_some(),
            across: &lines_that(other, Verdict::is_readings),
            labels: &outline.labels(sheet, axis, other),
            are_codewords: axis == self.codewords,
            unit: self.unit,
            is_own: self.is_own,
        };
        lines.judge()
    }
}
