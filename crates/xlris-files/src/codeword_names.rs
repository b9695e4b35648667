//! The order that their names give to a file's codewords.

use std::collections::HashMap;

use crate::load::{Load, quoted};
use crate::text::simplified;

/// The names of a file's codewords, and the place in the file of each index.
pub(crate) struct CodewordOrder {
    /// By index. Empty if the file has none, or none but the indices themselves.
    pub names: Vec<String>,
    pub places: Vec<usize>,
}

impl CodewordOrder {
    /// Names that count, such as `b0`, `b1`, `b10`, `b2`, give the indices. Others keep their places.
    pub fn new(load: &mut Load, names: Vec<String>, count: usize) -> Self {
        let mut order = Self { names, places: (0..count).collect() };
        let Some((stem, numbers)) = counted_names(&order.names) else { return order };
        let mut ranks: Vec<usize> = (0..count).collect();
        ranks.sort_by_key(|&place| numbers[place]);
        order.rearrange(&ranks);
        let mut pairs = ranks.windows(2).map(|pair| [numbers[pair[0]], numbers[pair[1]]]);
        if let Some([before, _]) = pairs.find(|[before, after]| before + 1 != *after) {
            load.warn(&format!(
                "has no codeword with the number {}, so the later ones' indices fall behind their \
                 names",
                before + 1
            ));
        } else if ["", "codeword"].contains(&stem.as_str()) {
            order.names.clear();
        }
        order
    }

    /// Gives each codeword the index that its name has among the names of `other`, which is `whose`.
    pub fn follow(&mut self, load: &mut Load, other: &[String], whose: &str) -> Result<(), String> {
        let own: Vec<String> = self.names.iter().map(|name| simplified(name)).collect();
        let other: Vec<String> = other.iter().map(|name| simplified(name)).collect();
        if own.len() != other.len() || own == other {
            return Ok(());
        }
        let mut indices: HashMap<&String, usize> = own.iter().zip(0..).collect();
        let found: Vec<Option<usize>> = other.iter().map(|name| indices.remove(name)).collect();
        if let Some(ranks) = found.iter().copied().collect::<Option<Vec<usize>>>() {
            self.rearrange(&ranks);
            return Ok(());
        }
        // Two files may spell their numbers differently, or count from 0 and from 1.
        if counts_up(&own) && counts_up(&other) {
            return Ok(());
        }
        let first = (0..own.len()).find(|&index| own[index] != other[index]).unwrap_or(0);
        let difference = format!(
            "calls codeword {first} (counted from 0) {}, and {whose} calls it {}",
            quoted(&own[first]),
            quoted(&other[first])
        );
        if own.iter().chain(&other).any(|name| name.contains(char::REPLACEMENT_CHARACTER)) {
            return Err(format!(
                "{difference}, with letters that are not UTF-8: save both as UTF-8"
            ));
        }
        if found.iter().zip(0..).any(|(own, index)| own.is_some_and(|own| own != index)) {
            return Err(format!(
                "{difference}, and their names do not pair off: give both the same codewords, under \
                 the same names"
            ));
        }
        load.warn(&format!("{difference}, so the codewords are matched by their places"));
        Ok(())
    }

    fn rearrange(&mut self, ranks: &[usize]) {
        self.names = ranks.iter().map(|&rank| self.names[rank].clone()).collect();
        self.places = ranks.iter().map(|&rank| self.places[rank]).collect();
    }
}

/// The common stem and the numbers of names that count from 0 or 1, in any order and with few holes.
fn counted_names(names: &[String]) -> Option<(String, Vec<usize>)> {
    let mut common = None;
    let mut numbers = Vec::new();
    for name in names.iter().map(|name| simplified(name)) {
        let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        numbers.push(name[stem.len()..].parse().ok()?);
        if *common.get_or_insert_with(|| stem.to_owned()) != stem {
            return None;
        }
    }
    let mut sorted = numbers.clone();
    sorted.sort_unstable();
    let is_dense = *sorted.first()? <= 1 && *sorted.last()? <= names.len() + names.len() / 4;
    (is_dense && sorted.is_sorted_by(|a, b| a < b)).then_some((common?, numbers))
}

fn counts_up(names: &[String]) -> bool {
    counted_names(names).is_some_and(|(_, numbers)| numbers.is_sorted_by(|a, b| a + 1 == *b))
}
