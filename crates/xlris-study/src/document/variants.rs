//! Lists where one value is expected, into one variant for each value.
//!
//! Only a config's type knows where it expects one value, and it may be an outside kind's. So a
//! table is decoded until it meets such a list, and then once more for each of the list's items.

use super::node::{Fault, Node, Pick};
use crate::parameters::{joined, last_part};

/// The most variants that a study may have, over all its schemes and cases.
pub const MAX_VARIANTS: usize = 10_000;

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
    let mut expansion = Expansion { table, path, decode, choices: Vec::new() };
    expansion.descend(Vec::new(), Vec::new(), 1)?;
    Ok(expansion.choices)
}

struct Expansion<'a, T, F> {
    table: Node<'a>,
    path: &'a str,
    decode: F,
    choices: Vec<Combination<T>>,
}

impl<T, F: Fn(Node) -> Result<T, Fault>> Expansion<'_, T, F> {
    /// `combinations` is the product of the lengths of the lists that `picks` are from.
    fn descend(
        &mut self,
        picks: Vec<Pick>,
        varied: Vec<String>,
        combinations: usize,
    ) -> Result<(), Fault> {
        let table = self.table.picking(&picks);
        let fault = match (self.decode)(table) {
            Ok(value) => {
                self.choices.push(Combination { value, picks, varied });
                return Ok(());
            }
            Err(fault) => fault,
        };
        let Some(keys) = &fault.list else { return Err(fault) };
        let path = joined(self.path, &keys.join("."));
        let list = keys.iter().try_fold(table, |node, key| node.get(key)).unwrap_or(table);
        let Some(items) = list.items() else { return Err(fault) };
        if items.is_empty() {
            let key = last_part(&path);
            return Err(list.fault(format!("`{key}` is an empty list: give at least one value")));
        }
        let combinations = combinations * items.len();
        for (number, item) in items.into_iter().enumerate() {
            let mut varied = varied.clone();
            for path in paths_set_by(item, &path) {
                if !varied.contains(&path) {
                    varied.push(path);
                }
            }
            if combinations <= MAX_VARIANTS {
                self.descend([&picks[..], &[list.pick(number)]].concat(), varied, combinations)?;
            }
            if combinations.max(self.choices.len()) > MAX_VARIANTS {
                return Err(too_many_variants(list, &path));
            }
        }
        Ok(())
    }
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
