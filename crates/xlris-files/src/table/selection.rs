//! The lines of one axis that hold readings, and that in words.

use super::line_set::LineSet;
use super::names::Names;
use super::sheet::TableAxis;
use crate::load::{counted, quoted};

/// The most lines in doubt, or ranges passed over, that a message lists.
const LISTED: usize = 4;
/// For each axis: the word for one line, and its two keys.
const WORDS: [[&str; 3]; 2] =
    [["row", "header_rows", "data_rows"], ["column", "label_columns", "data_columns"]];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Readings,
    Labels,
    /// With the reason, worded to follow the line's number.
    InDoubt(&'static str),
}

pub struct LineSelection {
    pub axis: TableAxis,
    /// Each line's number for the user, counted from 1.
    pub numbers: Vec<usize>,
    pub roles: Vec<Role>,
    pub names: Names,
}

impl LineSelection {
    pub fn lines(&self, role: Role) -> Vec<usize> {
        (0..self.roles.len()).filter(|&line| self.roles[line] == role).collect()
    }

    pub fn readings(&self) -> Vec<usize> {
        self.lines(Role::Readings)
    }

    fn line_set(&self, test: fn(Role) -> bool) -> LineSet {
        LineSet::flagged(self.numbers.iter().zip(&self.roles).map(|(&at, &role)| (at, test(role))))
    }

    /// The lines in doubt, with the setting that passes them over and the one that reads them.
    pub fn doubt(&self) -> Option<String> {
        let [noun, leading_key, data_key] = WORDS[self.axis as usize];
        let mut doubts: Vec<(usize, &str)> = Vec::new();
        for (line, &role) in self.roles.iter().enumerate() {
            if let Role::InDoubt(reason) = role {
                doubts.push((line, reason));
            }
        }
        let first = doubts.first()?.0;
        // Those before the readings have a key of their own, and are settled first.
        let leading =
            doubts.iter().zip(first..).take_while(|(doubt, line)| doubt.0 == *line).count();
        let last = first + leading - 1;
        let are_leading = self.readings().first() > Some(&last);
        if are_leading {
            doubts.truncate(leading);
        }
        let mut reasons = Vec::new();
        for &(line, reason) in doubts.iter().take(LISTED) {
            let name = self.names.of(line);
            let name = if name.is_empty() { String::new() } else { format!(" ({})", quoted(name)) };
            reasons.push(format!("{noun} {}{name} {reason}", self.numbers[line]));
        }
        if doubts.len() > LISTED {
            reasons.push(format!("so do {} more", doubts.len() - LISTED));
        }
        let [without, including] = if are_leading {
            [self.numbers[last], self.numbers[first] - 1].map(|it| format!("{leading_key} = {it}"))
        } else {
            [|role| role == Role::Readings, |role| role != Role::Labels]
                .map(|test| format!("{data_key} = \"{}\"", self.line_set(test)))
        };
        Some(format!(
            "{}: set `{without}` to pass over what is no reading, or `{including}` to read it",
            reasons.join(", and ")
        ))
    }

    pub fn passed_over(&self) -> Option<String> {
        let [noun, ..] = WORDS[self.axis as usize];
        let lines = self.line_set(|role| role == Role::Labels);
        match self.lines(Role::Labels).len() {
            0 => None,
            1 => Some(format!("{noun} {lines}")),
            _ if lines.range_count() <= LISTED => Some(format!("{noun}s {lines}")),
            count => Some(counted(count, noun)),
        }
    }
}
