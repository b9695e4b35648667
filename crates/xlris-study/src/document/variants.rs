//! Lists where one value is expected, into one variant for each value.
//!
//! Only a config's type knows where it expects one value, and it may be an outside kind's. So a
//! table is decoded until it meets such a list, and then once more for each of the list's items.

use itertools::Itertools;

use super::node::{Fault, Node, Pick};
use crate::parameters::{joined, last_part};

/// The most variants that a study may have, over all its schemes and cases.
pub(crate) const MAX_VARIANTS: usize = 10_000;

/// One item from each list.
pub(crate) struct Combination<T> {
    pub value: T,
    pub picks: Vec<Pick>,
    /// The paths of the keys that were lists, in the file's order.
    pub varied: Vec<String>,
}

/// Decodes the table at `path` once for each combination, the first list slowest.
pub(crate) fn expand<T>(
    table: Node,
    path: &str,
    decode: impl Fn(Node) -> Result<T, Fault>,
) -> Result<Vec<Combination<T>>, Fault> {
    let mut choices = Vec::new();
    // Picks and paths that are still to be decoded, with the product of their lists' lengths.
    let mut open = vec![(Vec::new(), Vec::new(), 1)];
    while let Some((picks, varied, combinations)) = open.pop() {
        let table = table.picking(&picks);
        let fault = match decode(table) {
            Ok(value) => {
                choices.push(Combination { value, picks, varied });
                continue;
            }
            Err(fault) => fault,
        };
        let Some(keys) = &fault.list else { return Err(fault) };
        let path = joined(path, &keys.join("."));
        let list = keys.iter().try_fold(table, |node, key| node.get(key)).unwrap_or(table);
        let Some(items) = list.items() else { return Err(fault) };
        if items.is_empty() {
            let key = last_part(&path);
            return Err(list.fault(format!("`{key}` is an empty list: give at least one value")));
        }
        let combinations = combinations * items.len();
        if combinations.max(choices.len() + open.len() + items.len()) > MAX_VARIANTS {
            return Err(too_many_variants(list, &path));
        }
        for (number, item) in items.into_iter().enumerate().rev() {
            let varied = varied.iter().cloned().chain(paths_set_by(item, &path)).unique().collect();
            open.push(([&picks[..], &[list.pick(number)]].concat(), varied, combinations));
        }
    }
    Ok(choices)
}

/// A table in a list varies each of its keys, and any other item the list's own.
fn paths_set_by(item: Node, path: &str) -> Vec<String> {
    if !item.value().is_table() {
        return vec![path.to_owned()];
    }
    let entries = item.entries().into_iter();
    entries.flat_map(|(key, node)| paths_set_by(node, &joined(path, key))).collect()
}

pub(crate) fn too_many_variants(node: Node, path: &str) -> Fault {
    node.fault(format!(
        "`{}` takes the study past the limit of {MAX_VARIANTS} variants: shorten the lists, or \
         split the study",
        last_part(path)
    ))
}
