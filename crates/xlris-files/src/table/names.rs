//! What a header calls each column, or a column of labels each row.

use std::collections::{HashMap, HashSet};

/// Words for where and when a sweep was taken, or where a codeword points.
const COORDINATES: &str = "x y z t time timestamp index id sweep codeword lat latitude lon longitude \
                           angle azimuth az elevation el theta phi distance range";

#[derive(Default)]
pub struct Names {
    /// One for each line, or none at all.
    pub all: Vec<String>,
    /// How many names have each stem.
    stems: HashMap<String, usize>,
    /// Whether at least half of the names differ from another only in their numbers.
    pub are_numbered: bool,
}

impl Names {
    /// Of several lists of names, the one that tells most of the `lines` apart. Words win a tie.
    pub fn best_of(lists: impl Iterator<Item = Vec<String>>, lines: &[usize]) -> Self {
        let distinct = |list: &Vec<String>| {
            let names = lines.iter().map(|&line| &list[line]).filter(|name| !name.is_empty());
            names.collect::<HashSet<_>>().len()
        };
        let has_words = |list: &[String]| list[lines[lines.len() / 2]].parse::<f32>().is_err();
        let lists = lists.filter(|list| 2 * distinct(list) >= lines.len().max(3));
        let mut names = Self {
            all: lists.max_by_key(|list| (distinct(list), has_words(list))).unwrap_or_default(),
            ..Self::default()
        };
        for &line in lines {
            if let Some(stem) = names.stem(line) {
                *names.stems.entry(stem).or_default() += 1;
            }
        }
        let numbered: usize = names.stems.values().filter(|&&count| count > 1).sum();
        names.are_numbered = numbered > 0 && 2 * numbered >= lines.len();
        names
    }

    pub fn of(&self, line: usize) -> &str {
        self.all.get(line).map_or("", String::as_str)
    }

    /// The letters of a name that has a digit.
    pub fn stem(&self, line: usize) -> Option<String> {
        let name = self.of(line).to_lowercase();
        name.contains(char::is_numeric).then(|| name.matches(char::is_alphabetic).collect())
    }

    pub fn is_numbered(&self, line: usize) -> bool {
        self.stem(line).and_then(|stem| self.stems.get(&stem)).is_some_and(|&count| count > 1)
    }

    pub fn is_odd(&self, line: usize) -> bool {
        self.are_numbered && !self.is_numbered(line)
    }

    /// As `x`, `rx1_y` and `Time (s)` are, and `angle 10` beside `angle 20` is not.
    pub fn is_coordinate(&self, line: usize) -> bool {
        let name = self.of(line).to_lowercase();
        let mut words = name.split(|letter: char| !letter.is_alphabetic());
        !self.is_numbered(line) && words.any(|word| COORDINATES.split(' ').any(|it| it == word))
    }
}
