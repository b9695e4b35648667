//! Lists where one value is expected, into one variant for each value.

use super::document::{Content, Node};
use super::{Fault, MAX_VARIANTS};
use crate::study::flattened;

/// One choice from each list.
pub(super) struct Choice<T> {
    pub value: T,
    /// The table with the choices in place of the lists.
    pub node: Node,
    /// The keys that were lists, in the file's order.
    pub varied: Vec<String>,
}

/// Decodes `node` once for each combination, the first list slowest.
pub(super) fn expand<T>(
    node: &Node,
    decode: &mut dyn FnMut(&Node) -> Result<T, Fault>,
) -> Result<Vec<Choice<T>>, Fault> {
    let mut choices = Vec::new();
    descend(node.clone(), Vec::new(), 1, decode, &mut choices)?;
    Ok(choices)
}

fn descend<T>(
    node: Node,
    varied: Vec<String>,
    combinations: usize,
    decode: &mut dyn FnMut(&Node) -> Result<T, Fault>,
    choices: &mut Vec<Choice<T>>,
) -> Result<(), Fault> {
    let fault = match decode(&node) {
        Ok(value) => {
            choices.push(Choice { value, node, varied });
            return Ok(());
        }
        Err(fault) => fault,
    };
    let path = fault.list.clone().unwrap_or_default();
    let list = path.iter().try_fold(&node, |node, key| node.get(key));
    let (Some(key), Some(Node { line, content: Content::List(items) })) = (path.last(), list)
    else {
        return Err(fault);
    };
    if items.is_empty() {
        return Err(Fault::at(*line, format!("`{key}` is an empty list: give at least one value")));
    }
    if combinations * items.len() > MAX_VARIANTS {
        return Err(too_many(*line, key));
    }
    for item in items {
        let mut varied = varied.clone();
        match item.value().as_table() {
            Some(table) => varied.extend(flattened(table).into_iter().map(|(key, _)| key)),
            None if varied.contains(key) => {}
            None => varied.push(key.clone()),
        }
        descend(node.replaced(&path, item), varied, combinations * items.len(), decode, choices)?;
        if choices.len() > MAX_VARIANTS {
            return Err(too_many(*line, key));
        }
    }
    Ok(())
}

pub(super) fn too_many(line: usize, key: &str) -> Fault {
    Fault::at(
        line,
        format!(
            "`{key}` takes the study past the limit of {MAX_VARIANTS} variants: shorten the lists, or split the study"
        ),
    )
}
