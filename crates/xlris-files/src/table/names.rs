//! What a header says about each column, or a column of labels about each row.

use std::collections::{HashMap, HashSet};

use super::sheet::{Axis, Sheet};
use crate::text::Cell;

/// Words for where and when a sweep was taken, or where a codeword points.
const COORDINATES: &str = "x y z t time timestamp index id sweep codeword lat latitude lon longitude \
                           angle azimuth az elevation el theta phi distance range";
/// The lines that decide which line of labels names them.
const SAMPLED_LINES: usize = 64;

pub struct Names<'a> {
    sheet: &'a Sheet,
    axis: Axis,
    /// The line of the other axis that holds the names.
    source: Option<usize>,
    /// How many lines have each pattern, of the names with a digit.
    patterns: HashMap<String, usize>,
    /// Whether at least half of the names differ from another only in their numbers.
    pub are_numbered: bool,
}

impl<'a> Names<'a> {
    /// Takes the names of `lines` from the one of `labels` that tells most of them apart.
    pub fn new(sheet: &'a Sheet, axis: Axis, lines: &[usize], labels: &[usize]) -> Self {
        let sample = &lines[..lines.len().min(SAMPLED_LINES)];
        let mut best = (sample.len().div_ceil(2).max(2), 0);
        let mut source = None;
        for &label in labels {
            let mut distinct: HashSet<String> =
                sample.iter().map(|&line| name(sheet, axis, line, label)).collect();
            distinct.remove("");
            let texts = sample.iter().filter_map(|&line| sheet.text(axis, line, label)).count();
            if (distinct.len(), texts) >= best {
                best = (distinct.len(), texts);
                source = Some(label);
            }
        }
        let mut names = Self { sheet, axis, source, patterns: HashMap::new(), are_numbered: false };
        for &line in lines {
            let name = names.of(line);
            if has_digit(&name) {
                *names.patterns.entry(pattern(&name)).or_default() += 1;
            }
        }
        let numbered: usize = names.patterns.values().filter(|&&count| count > 1).sum();
        names.are_numbered = numbered > 0 && 2 * numbered >= lines.len();
        names
    }

    pub fn exist(&self) -> bool {
        self.source.is_some()
    }

    /// Empty if the line has none.
    pub fn of(&self, line: usize) -> String {
        self.source.map_or(String::new(), |source| name(self.sheet, self.axis, line, source))
    }

    /// Whether the name differs from several others only in its numbers.
    pub fn is_numbered(&self, line: usize) -> bool {
        let name = self.of(line);
        has_digit(&name) && self.patterns.get(&pattern(&name)).is_some_and(|&count| count > 1)
    }

    pub fn is_odd(&self, line: usize) -> bool {
        self.are_numbered && !self.is_numbered(line)
    }

    /// As `x`, `rx1_y` and `Time (s)` are, and `angle 10` beside `angle 20` is not.
    pub fn is_coordinate(&self, line: usize) -> bool {
        let name = self.of(line).to_lowercase();
        let mut words = name.split(|letter: char| !letter.is_alphabetic());
        !self.is_numbered(line)
            && words.any(|word| COORDINATES.split(' ').any(|known| known == word))
    }
}

fn name(sheet: &Sheet, axis: Axis, line: usize, source: usize) -> String {
    match sheet.cell(axis, line, source) {
        Some(Cell::Number(value)) => (value as f32).to_string(),
        _ => sheet.text(axis, line, source).unwrap_or_default().to_owned(),
    }
}

pub fn has_digit(name: &str) -> bool {
    name.contains(|letter: char| letter.is_numeric())
}

/// A name's letters.
fn pattern(name: &str) -> String {
    name.to_lowercase().replace(|letter: char| !letter.is_alphabetic(), "")
}
