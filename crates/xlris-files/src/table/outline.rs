//! Where a table's numbers start, and how wide it is.

use std::collections::BTreeMap;

use super::line_set::LineSet;
use super::sheet::{Axis, Sheet};
use super::verdict::{Verdict, lines_that};
use crate::text::{Cell, is_unit};

/// What a study says about one axis.
#[derive(Clone, Copy)]
pub struct Bounds<'a> {
    /// `header_rows` or `label_columns`.
    pub leading: Option<usize>,
    /// `data_rows` or `data_columns`.
    pub data: Option<&'a LineSet>,
}

/// What a glance at a table shows.
pub struct Outline {
    /// The rows with numbers, from the first that is at least half full of them.
    pub body: Vec<usize>,
    /// The row after the last one above the body that has words over most of its numbers.
    pub below_header: usize,
    pub width: usize,
    pub numeric_width: usize,
    /// `width`, or more if the header names more.
    pub column_count: usize,
}

impl Outline {
    pub fn of(sheet: &Sheet, bounds: Bounds) -> Option<Self> {
        let numeric_columns = |row: usize| {
            let is_number =
                move |&at: &usize| sheet.cell(Axis::Rows, row, at).is_some_and(Cell::is_number);
            (0..sheet.row_length(row)).filter(is_number)
        };
        let mut counts = Vec::new();
        for row in 0..sheet.height() {
            let number = sheet.number(Axis::Rows, row);
            let is_allowed = match bounds.data {
                Some(data) => data.contains(number),
                None => number > bounds.leading.unwrap_or(0),
            };
            counts.push(if is_allowed { numeric_columns(row).count() } else { 0 });
        }
        let fullest = counts.iter().copied().max()?;
        let first = counts.iter().position(|count| 2 * count > fullest)?;
        let body: Vec<usize> = (first..sheet.height()).filter(|&row| counts[row] > 0).collect();
        let mut lengths: BTreeMap<usize, usize> = BTreeMap::new();
        for &row in &body {
            *lengths.entry(sheet.row_length(row)).or_default() += 1;
        }
        let (width, _) = lengths.into_iter().max_by_key(|&(_, rows)| rows)?;

        let mut header = None;
        for row in 0..first {
            let words = numeric_columns(first).filter_map(|at| sheet.text(Axis::Rows, row, at));
            let words: Vec<&str> = words.collect();
            // One word all along a row below the header is a meter's for a failed reading.
            let is_failure = header.is_some()
                && words.len() > 1
                && words.iter().all(|word| *word == words[0] && !is_unit(word));
            if 2 * words.len() > counts[first] && !is_failure {
                header = Some(row);
            }
        }
        let mut outline = Self {
            body,
            below_header: header.map_or(0, |header| header + 1),
            width,
            numeric_width: (numeric_columns(first).next_back()? + 1).min(width),
            column_count: width,
        };
        let named = sheet.row_length(header.unwrap_or(first));
        if outline.fits(named) && (header.is_some() || first + 1 < sheet.height()) {
            outline.column_count = width.max(named);
        }
        Some(outline)
    }

    /// Whether a row of this length has its cells over the columns. R leaves out the corner, and
    /// spaces may split each name in two.
    fn fits(&self, length: usize) -> bool {
        (self.numeric_width..=self.width + self.width / 2).contains(&length)
    }

    /// The lines of the other axis that may hold the names of the lines of `axis`.
    pub fn labels(&self, sheet: &Sheet, axis: Axis, other: &[Verdict]) -> Vec<usize> {
        let mut labels = lines_that(other, Verdict::is_passed_over);
        if axis == Axis::Columns {
            labels.retain(|&row| self.fits(sheet.row_length(row)));
        }
        labels
    }
}
