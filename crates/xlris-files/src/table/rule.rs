//! The rule: pass over what the file marks as labels, and refuse what is in doubt.

use super::doubt::{Gap, LineComparison, MARGIN, PATTERN, Unit};
use super::line_set::LineSet;
use super::names::Names;
use super::selection::{LineSelection, Role};
use super::sheet::{Sheet, SheetLines, TableAxis};
use crate::text::{CellValue, is_unit};

const NO_TABLE: &str = "holds no table of numbers: write each reading as one plain number, such as \
                        -61.5, and set `data_rows` and `data_columns` if they look like labels";

/// The rule for the rows or for the columns, with what the study says of them.
#[derive(Clone, Copy)]
pub struct LineRule<'a> {
    /// `header_rows` or `label_columns`.
    pub leading: Option<usize>,
    /// `data_rows` or `data_columns`.
    pub data: Option<&'a LineSet>,
    pub are_codewords: bool,
    /// Whether they are sweeps, each the step after the last.
    pub are_steps: bool,
    /// Whether xlris recorded them. Their numbers are then readings, whatever they look like.
    pub are_own: bool,
    pub unit: Unit,
}

impl LineRule<'_> {
    /// The role of each row and of each column.
    pub fn select(
        sheet: &Sheet,
        [by_row, by_column]: [Self; 2],
    ) -> Result<[LineSelection; 2], String> {
        let outline = sheet.outline(|number| by_row.allows(number)).ok_or(NO_TABLE)?;
        let mut columns =
            by_column.numeric(sheet.lines(TableAxis::Columns, &outline.body), 0..outline.columns);
        let below_header = outline.below_header..sheet.height();
        let mut rows =
            by_row.numeric(sheet.lines(TableAxis::Rows, &columns.readings()), below_header);
        // An index of the columns names them, and then one of the rows names those.
        by_row.pass_over_labels(sheet, &mut rows, &columns)?;
        by_column.pass_over_labels(sheet, &mut columns, &rows)?;
        by_row.pass_over_labels(sheet, &mut rows, &columns)?;
        by_column.examine(sheet, &mut columns, &rows, 0)?;
        if columns.doubt().is_none() {
            by_row.examine(sheet, &mut rows, &columns, outline.below_header)?;
        }
        Ok([rows, columns])
    }

    fn allows(&self, number: usize) -> bool {
        self.data.map_or(number > self.leading.unwrap_or(0), |data| data.contains(number))
    }

    /// Passes over words, and what the keys leave out.
    fn numeric(&self, lines: SheetLines, range: std::ops::Range<usize>) -> LineSelection {
        let numbers: Vec<usize> = (0..range.end).map(|line| lines.number(line)).collect();
        let mut roles = vec![Role::Labels; range.end];
        for line in (0..range.end).filter(|&line| self.allows(numbers[line])) {
            if self.data.is_some() || (range.contains(&line) && lines.is_numeric(line)) {
                roles[line] = Role::Readings;
            }
        }
        LineSelection { axis: lines.axis, numbers, roles, names: Names::default() }
    }

    /// Passes over a header that comes again, and at either edge an index. Beside numbered names
    /// it also passes over a coordinate there, and a first line that has no name.
    fn pass_over_labels(
        &self,
        sheet: &Sheet,
        own: &mut LineSelection,
        other: &LineSelection,
    ) -> Result<(), String> {
        let across = other.readings();
        let lines = sheet.lines(own.axis, &across);
        let numeric = own.readings();
        let middle = *numeric.get(numeric.len() / 2).ok_or(NO_TABLE)?;
        let labels = other.lines(Role::Labels).into_iter();
        own.names =
            Names::best_of(labels.filter_map(|it| lines.names(it, own.roles.len())), &numeric);
        if self.data.is_some() {
            return Ok(());
        }
        // Among readings that are small and whole, a few that count may be readings too.
        let is_small = |value: &f64| value.fract() == 0.0 && (0.0..10.0).contains(value);
        let may_be_readings =
            self.are_own || (across.len() < PATTERN && lines.numbers(middle).iter().any(is_small));
        let is_label = |&&line: &&usize| {
            let is_unnamed = line == 0 && own.names.of(line).is_empty();
            (is_index(&lines.numbers(line)) && !may_be_readings)
                || (own.names.are_numbered && (own.names.is_coordinate(line) || is_unnamed))
        };
        let leading = numeric.iter().take_while(|line| self.leading.is_none() && is_label(line));
        let leading = leading.count();
        let trailing = numeric.iter().rev().take_while(is_label).count();
        let first = *numeric.get(leading).ok_or(NO_TABLE)?;
        for (rank, &line) in numeric.iter().enumerate() {
            if rank < leading
                || rank + trailing >= numeric.len()
                || repeats_header(lines, line, first)
            {
                own.roles[line] = Role::Labels;
            }
        }
        Ok(())
    }

    /// Finds the lines in doubt, and those whose readings were lost.
    fn examine(
        &self,
        sheet: &Sheet,
        own: &mut LineSelection,
        other: &LineSelection,
        start: usize,
    ) -> Result<(), String> {
        let across = other.readings();
        let lines = sheet.lines(own.axis, &across);
        let numeric = own.readings();
        let (&first, &last) = numeric.first().zip(numeric.last()).ok_or(NO_TABLE)?;
        if self.data.is_none() {
            self.doubt_numbers(own, lines, numeric);
            for line in start..own.roles.len() {
                if self.allows(own.numbers[line]) && !lines.is_numeric(line) {
                    own.roles[line] =
                        self.without_numbers(&own.names, lines, line, [start, first, last]);
                }
            }
        }
        Ok(())
    }

    /// Any line may lie far above the rest. The other signs are sought from either edge inwards, up
    /// to the first line that shows none.
    fn doubt_numbers(&self, own: &mut LineSelection, lines: SheetLines, mut inward: Vec<usize>) {
        let others = LineComparison::new(lines, &inward, self.unit);
        for &line in inward.iter().filter(|&&line| !self.are_own && others.is_far_above(line)) {
            own.roles[line] = Role::InDoubt("lies far above the other readings");
        }
        for is_leading in [false, true] {
            inward.reverse();
            for (depth, &line) in inward.iter().enumerate().take(inward.len().div_ceil(2)) {
                let names = &own.names;
                // Sweeps are named more freely: a first one may be a `reference`, and any one a date.
                let is_free = !self.are_codewords && (is_leading || names.stem(line).is_some());
                // A name like the others' outweighs a pattern in a few values.
                let is_long = lines.across.len() >= PATTERN;
                let is_telling = is_long || names.of(line).is_empty();
                let gap = match (self.are_codewords && is_telling, is_long) {
                    (true, true) => Gap::Narrow,
                    (true, false) => Gap::Wide,
                    (false, _) => Gap::Widest,
                };
                let doubt = if names.is_coordinate(line) || (names.is_odd(line) && !is_free) {
                    "is named unlike the others"
                } else if self.are_own {
                    break;
                } else if others.is_unlike(line, gap) {
                    "holds numbers unlike the others"
                } else if is_telling && others.is_in_order(line, is_leading) {
                    "is in order, like a time or an angle"
                } else if depth <= MARGIN && others.sums_up(&inward[depth..]) {
                    "is a sum, a mean or an extreme of the rest"
                } else {
                    break;
                };
                let is_settled = is_leading && self.leading.is_some();
                own.roles[line] = if is_settled { Role::Readings } else { Role::InDoubt(doubt) };
            }
        }
    }

    /// A line that stands for lost readings counts as readings, so that nothing shifts: its cells are
    /// then refused, or take the floor. `first` and `last` have numbers, and `start` follows the header.
    fn without_numbers(
        &self,
        names: &Names,
        lines: SheetLines,
        line: usize,
        [start, first, last]: [usize; 3],
    ) -> Role {
        let is_inside = line < last && (line > first || self.leading.is_some());
        let words = lines.words(line);
        let is_lost = if let Some(word) = words.first() {
            let is_failure = names.is_numbered(line) && words.iter().all(|other| other == word);
            (is_inside || is_failure) && !is_unit(word) && !repeats_header(lines, line, first)
        } else if lines.cells(line).any(|(cell, _)| cell == CellValue::Missing) {
            is_inside || !names.is_odd(line)
        } else if !names.of(line).is_empty() {
            names.is_numbered(line) || (!names.are_numbered && (is_inside || lines.is_whole(line)))
        } else if !self.are_codewords && !self.are_steps {
            false
        } else if line < first && self.leading.is_some() {
            true
        } else if is_inside || (line == start && line + 1 == first && names.all.is_empty()) {
            return Role::InDoubt("is empty, like readings that were lost");
        } else {
            false
        };
        if is_lost { Role::Readings } else { Role::Labels }
    }
}

/// Whether the values count up from 0 or from 1, perhaps after a corner.
fn is_index(values: &[f64]) -> bool {
    [values, values.get(1..).unwrap_or_default()].iter().any(|values| {
        matches!(values, [0.0 | 1.0, _, ..]) && values.is_sorted_by(|a, b| *b == a + 1.0)
    })
}

/// Whether a `line` after `first` equals a header just before it, as in files that were appended.
fn repeats_header(lines: SheetLines, line: usize, first: usize) -> bool {
    let is_filled = |(cell, _): (CellValue, &str)| cell.is_number() || cell == CellValue::Text;
    let mut headers = (0..first).rev().take(MARGIN + 1);
    line > first
        && headers.any(|it| lines.cells(line).eq(lines.cells(it)) && lines.cells(it).any(is_filled))
}
