//! The `[[scheme]]` tables of one case.

use serde::Deserialize;
use toml::Table;

use super::{Fault, Node, decode, variants};
use crate::study::flattened;
use crate::{Context, Registry, Variant};

const HEAD: [&str; 2] = ["kind", "name"];
const MAX_NAME_LETTERS: usize = 200;

#[derive(Deserialize)]
struct Head {
    kind: String,
    name: Option<String>,
}

pub(super) struct Schemes {
    pub variants: Vec<Variant>,
    /// Each variant's settings with their defaults, after the number of its table.
    pub resolved: Vec<(usize, Table)>,
}

pub(super) fn read(
    nodes: &[Node],
    case: &Node,
    registry: &Registry,
    context: &Context,
    limit: usize,
) -> Result<Schemes, Fault> {
    let mut schemes = Schemes { variants: Vec::new(), resolved: Vec::new() };
    for (number, node) in nodes.iter().enumerate() {
        let mut build = |node: &Node| {
            if node.get("kind").is_none() {
                return Err(Fault::at(
                    node.line,
                    "this scheme has no `kind`: add one, such as kind = \"sweep\"".to_owned(),
                ));
            }
            let Head { kind, name } = decode(&node.filtered(|key| HEAD.contains(&key)), &[])?;
            let name = name.unwrap_or_else(|| kind.clone());
            if name.trim().is_empty()
                || name.chars().count() > MAX_NAME_LETTERS
                || name.contains(char::is_control)
            {
                let line = node.line_of("name").unwrap_or(node.line);
                return Err(Fault::at(
                    line,
                    format!("`name` must be one line of 1 to {MAX_NAME_LETTERS} letters"),
                ));
            }
            let blame = |invalid: &xlris_geometry::Invalid| match (
                node.line_of(&invalid.key),
                case.line_of(&invalid.key),
            ) {
                (None, Some(_)) => case.blame(invalid),
                _ => node.blame(invalid),
            };
            let builder = registry.builder(&kind).map_err(|invalid| blame(&invalid))?;
            let (settings, recipe) = builder(&node.filtered(|key| !HEAD.contains(&key)), context)?
                .map_err(|invalid| blame(&invalid))?;
            Ok((kind, name, settings, recipe))
        };
        for choice in variants::expand(node, &mut build)? {
            if schemes.variants.len() == limit {
                return Err(variants::too_many(
                    node.line,
                    choice.varied.last().map_or("scheme", String::as_str),
                ));
            }
            let (kind, name, settings, recipe) = choice.value;
            // Names, and kinds that serve as names, already have the first column.
            let varied = choice
                .varied
                .into_iter()
                .filter(|key| key != "name" && (key != "kind" || name != kind))
                .collect();
            let mut keys = flattened(&settings);
            keys.push(("kind".to_owned(), kind.as_str().into()));
            schemes.variants.push(Variant { name, kind, keys, varied, recipe });
            schemes.resolved.push((number, settings));
        }
    }
    tell_namesakes_apart(&mut schemes.variants);
    Ok(schemes)
}

/// Schemes of one name vary in whatever keys they differ in.
fn tell_namesakes_apart(variants: &mut [Variant]) {
    let mut order: Vec<usize> = (0..variants.len()).collect();
    order.sort_by(|a, b| variants[*a].name.cmp(&variants[*b].name));
    let groups: Vec<Vec<usize>> =
        order.chunk_by(|a, b| variants[*a].name == variants[*b].name).map(<[_]>::to_vec).collect();
    for group in groups {
        let mut differing: Vec<String> = Vec::new();
        for &number in &group {
            let (first, other) = (&variants[group[0]].keys, &variants[number].keys);
            for (key, _) in first
                .iter()
                .filter(|entry| !other.contains(entry))
                .chain(other.iter().filter(|entry| !first.contains(entry)))
            {
                if !differing.contains(key) {
                    differing.push(key.clone());
                }
            }
        }
        for number in group {
            let varied = &mut variants[number].varied;
            let missing: Vec<String> =
                differing.iter().filter(|key| !varied.contains(key)).cloned().collect();
            varied.extend(missing);
        }
    }
}
