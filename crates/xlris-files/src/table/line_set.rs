//! Rows or columns, written as one picks pages to print.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// Rows or columns counted from 1, such as `"2-13, 15, 17-"`. A range without an end goes on to the
/// last line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct LineSet(Vec<RangeInclusive<usize>>);

impl LineSet {
    pub(crate) fn contains(&self, number: usize) -> bool {
        self.0.iter().any(|range| range.contains(&number))
    }

    /// The lines that are flagged, from all lines in rising order. A range also spans the numbers
    /// that are not listed, which are blank lines.
    pub(super) fn flagged(lines: impl Iterator<Item = (usize, bool)>) -> Self {
        let mut ranges: Vec<RangeInclusive<usize>> = Vec::new();
        let mut is_open = false;
        for (number, is_flagged) in lines {
            match ranges.last_mut() {
                Some(last) if is_flagged && is_open => *last = *last.start()..=number,
                _ if is_flagged => ranges.push(number..=number),
                _ => {}
            }
            is_open = is_flagged;
        }
        Self(ranges)
    }

    pub(super) fn range_count(&self) -> usize {
        self.0.len()
    }
}

impl TryFrom<String> for LineSet {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let ranges: Option<Vec<_>> = text.split(',').map(parse_range).collect();
        ranges.map(Self).ok_or_else(|| {
            format!("{text:?} is no list of lines: count from 1, as in \"2-13, 15, 17-\"")
        })
    }
}

fn parse_range(text: &str) -> Option<RangeInclusive<usize>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let first: usize = first.trim().parse().ok()?;
    let last = if last.trim().is_empty() { usize::MAX } else { last.trim().parse().ok()? };
    (1..=last).contains(&first).then_some(first..=last)
}

impl From<LineSet> for String {
    fn from(lines: LineSet) -> Self {
        lines.to_string()
    }
}

impl fmt::Display for LineSet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, range) in self.0.iter().enumerate() {
            write!(f, "{}{}", if index == 0 { "" } else { ", " }, range.start())?;
            match *range.end() {
                usize::MAX => f.write_str("-")?,
                last if last > *range.start() => write!(f, "-{last}")?,
                _ => {}
            }
        }
        Ok(())
    }
}
