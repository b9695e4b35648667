//! The metrics that a scheme records, and what a table can hold of them.

use std::collections::BTreeSet;

use crate::parameters::last_part;
use crate::{Case, Record, Results};

const MAX_NAMES: usize = 64;
const MAX_NAME_LETTERS: usize = 64;

/// Refuses those of a `case`'s records that no column could hold.
pub(super) fn check<'a>(
    records: impl Iterator<Item = &'a Record>,
    case: &Case,
) -> Result<(), String> {
    let mut names = BTreeSet::new();
    for (name, value) in records.flat_map(|record| &record.own_metrics) {
        if value.is_infinite() {
            return Err(format!("it recorded {value} as {name:?}: give a finite number, or NaN"));
        }
        if !names.insert(name) {
            continue;
        }
        let letters = name.chars().count();
        let problem = if names.len() > MAX_NAMES {
            format!("is past the limit of {MAX_NAMES} names: use the same ones for every user")
        } else if !(1..=MAX_NAME_LETTERS).contains(&letters) || name.contains(char::is_control) {
            format!("is no name: give one line of 1 to {MAX_NAME_LETTERS} letters")
        } else if is_taken(name, case) {
            "is a column that xlris fills: take another name".to_owned()
        } else {
            continue;
        };
        return Err(format!("it recorded {name:?}, which {problem}"));
    }
    Ok(())
}

fn is_taken(name: &str, case: &Case) -> bool {
    let of_variants = case.variants.iter().flat_map(|variant| &variant.parameters.varied);
    name.ends_with("_ci95")
        || Results::default().columns().iter().any(|column| column.name == name)
        || Record::columns().iter().any(|column| column.name == name)
        || of_variants.chain(&case.parameters.varied).any(|path| last_part(path) == name)
}
