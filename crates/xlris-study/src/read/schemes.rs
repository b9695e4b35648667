//! The `[[scheme]]` tables, under one case after another.

use std::sync::Arc;

use itertools::Itertools;
use serde::Deserialize;
use toml::Table;
use xlris_base::{Invalid, within};
use xlris_channel::MAX_STEPS;

use super::resolved::Defaults;
use crate::document::{Combination, Fault, Node, VisibleKeys, decode, expand, too_many_variants};
use crate::parameters::SCHEME;
use crate::{Context, Parameters, Registry, SchemeStyle, Variant};

const HEAD: &[&str] = &["kind", "name", "every_steps"];
const STYLE: &[&str] = &["colour", "marker", "dash"];
const HEAD_AND_STYLE: &[&str] = &["kind", "name", "every_steps", "colour", "marker", "dash"];
const KIND: &str = "scheme.kind";
const NAME: &str = "scheme.name";
const MAX_NAME_LETTERS: usize = 200;

/// The keys that every scheme has.
#[derive(Deserialize)]
struct HeadConfig {
    kind: String,
    name: Option<String>,
    every_steps: Option<usize>,
}

pub(super) struct SchemeReader<'a> {
    tables: Vec<Node<'a>>,
    registry: &'a Registry,
    /// The most variants that one case may have.
    limit: usize,
    /// For each table, over all the cases so far.
    pub defaults: Vec<Defaults>,
}

impl<'a> SchemeReader<'a> {
    pub fn new(tables: Vec<Node<'a>>, registry: &'a Registry, limit: usize) -> Self {
        let defaults = tables.iter().map(|_| Defaults::default()).collect();
        Self { tables, registry, limit, defaults }
    }

    /// The variants of the case that is written in `case`.
    pub fn read(&mut self, case: Node, context: &Context) -> Result<Vec<Variant>, Fault> {
        let mut variants = Vec::new();
        for (&table, defaults) in self.tables.iter().zip(&mut self.defaults) {
            // Lists make no variants here, which would differ in nothing but their look.
            let style = SchemeStyle::new(decode(table.showing(VisibleKeys::Only(STYLE)))?)
                .map_err(|invalid| table.blame(&invalid))?;
            let check = |table: Node| check(table, case, style, self.registry, context);
            for Combination { value, mut varied, .. } in expand(table, SCHEME, check)? {
                if variants.len() == self.limit {
                    let path = varied.last().map_or(SCHEME, String::as_str);
                    return Err(too_many_variants(table, path));
                }
                let (mut variant, config) = value;
                // Names, and kinds that serve as names, already have the first column.
                varied
                    .retain(|path| path != NAME && (path != KIND || variant.name != variant.kind));
                Arc::make_mut(&mut variant.parameters).varied = varied;
                variants.push(variant);
                defaults.keep_common(config);
            }
        }
        tell_namesakes_apart(&mut variants);
        Ok(variants)
    }
}

/// One variant, and its config with the defaults that its kind has filled in.
fn check(
    table: Node,
    case: Node,
    style: SchemeStyle,
    registry: &Registry,
    context: &Context,
) -> Result<(Variant, Table), Fault> {
    if table.get("kind").is_none() {
        return Err(table.fault("this scheme has no `kind`: add one, such as kind = \"sweep\""));
    }
    let HeadConfig { kind, name, every_steps } = decode(table.showing(VisibleKeys::Only(HEAD)))?;
    let check_kind = registry.kind(&kind).map_err(|invalid| table.blame(&invalid))?;
    let name = name.unwrap_or_else(|| kind.clone());
    let is_too_long = name.chars().count() > MAX_NAME_LETTERS;
    if is_too_long || name.trim().is_empty() || name.contains(char::is_control) {
        let message = format!("`name` must be one line of 1 to {MAX_NAME_LETTERS} letters");
        return Err(table.get("name").unwrap_or(table).fault(message));
    }

    let every_steps =
        check_period(every_steps, context).map_err(|invalid| table.blame(&invalid))?;

    let (mut config, recipe) =
        check_kind(table.showing(VisibleKeys::AllBut(HEAD_AND_STYLE)), context)
            .map_err(|fault| naming_kind(fault, table, &kind))?;
    if context.motion().is_some() {
        config.insert("every_steps".to_owned(), (every_steps as i64).into());
    }
    let mut parameters = Parameters::of(SCHEME, &config);
    let recipe = recipe.map_err(|invalid| {
        // A key of the scheme's own that is left at its default may have a namesake in the case.
        let is_own = parameters.get(&invalid.key).is_some();
        let of_case = if is_own { None } else { case.find(&invalid.key) };
        table.find(&invalid.key).or(of_case).unwrap_or(table).fault(invalid.to_string())
    })?;
    parameters.add(KIND.to_owned(), kind.as_str().into());
    parameters.add(SCHEME.to_owned(), name.as_str().into());

    let seen: Option<Vec<String>> = context.seen.take().into_iter().collect();
    let model = context.conditions.data.model.as_ref();
    let is_repeatable = recipe.is_timed
        && registry.repeatable.contains(&kind)
        && model.is_none_or(|model| registry.repeatable.contains(&model.kind));
    let variant = Variant {
        source: registry.sources.get(&kind).copied(),
        score_inputs: if is_repeatable { seen } else { None },
        parameters: Arc::new(parameters),
        name,
        kind,
        every_steps,
        style,
        recipe,
    };
    Ok((variant, config))
}

/// Where a table lists several kinds, the line does not tell which of them refuses a key.
fn naming_kind(mut fault: Fault, table: Node, kind: &str) -> Fault {
    if table.picking(&[]).get("kind").is_some_and(|kinds| kinds.value().is_array()) {
        fault.message = format!("with kind = {kind:?}, {}", fault.message);
    }
    fault
}

fn check_period(every_steps: Option<usize>, context: &Context) -> Result<usize, Invalid> {
    if every_steps.is_some() && context.motion().is_none() {
        let problem = "needs steps, and this study has one: add a [motion], or remove it";
        return Err(Invalid::new("every_steps", problem));
    }
    within("every_steps", every_steps.unwrap_or(1), 1..=MAX_STEPS)
}

/// Schemes of one name vary in whatever keys they differ in.
fn tell_namesakes_apart(variants: &mut [Variant]) {
    for group in variants.iter_mut().into_group_map_by(|variant| variant.name.clone()).into_values()
    {
        let differences =
            group.iter().flat_map(|other| group[0].parameters.differences(&other.parameters));
        let differing: Vec<String> = differences.unique().map(str::to_owned).collect();
        for variant in group {
            let varied = &mut Arc::make_mut(&mut variant.parameters).varied;
            *varied = varied.iter().chain(&differing).unique().cloned().collect();
        }
    }
}
