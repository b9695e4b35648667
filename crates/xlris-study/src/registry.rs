//! The kinds of scheme that a study may name.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::Table;
use xlris_geometry::Invalid;

use crate::read::{Fault, Node, decode, suggestion};
use crate::{Context, Recipe, kinds};

type Builder =
    dyn Fn(&Node, &Context) -> Result<Result<(Table, Recipe), Invalid>, Fault> + Send + Sync;

/// Kinds of scheme by name. The default holds the built-in ones.
pub struct Registry(BTreeMap<String, Box<Builder>>);

impl Default for Registry {
    fn default() -> Self {
        let mut registry = Self(BTreeMap::new());
        kinds::register_all(&mut registry);
        registry
    }
}

impl Registry {
    /// Adds a kind, or replaces one.
    ///
    /// `build` gets the keys of one `[[scheme]]` variant as its own settings, a struct with named
    /// fields. It checks them and may fill in defaults, which then show in the resolved study. It
    /// runs before any work starts, so it leaves anything slow to the [`Recipe`].
    pub fn register<S: DeserializeOwned + Serialize>(
        &mut self,
        kind: &str,
        build: impl Fn(&mut S, &Context) -> Result<Recipe, Invalid> + Send + Sync + 'static,
    ) {
        let builder = move |node: &Node, context: &Context| {
            let mut settings: S = decode(node, &["kind", "name"])?;
            Ok(build(&mut settings, context).and_then(|recipe| {
                let table = Table::try_from(&settings).map_err(|cause| {
                    Invalid::new("kind", format!("has settings that are no TOML table: {cause}"))
                })?;
                Ok((table, recipe))
            }))
        };
        self.0.insert(kind.to_owned(), Box::new(builder));
    }

    pub(crate) fn builder(&self, kind: &str) -> Result<&Builder, Invalid> {
        let unknown = || {
            Invalid::new(
                "kind",
                format!("is {kind:?}: {}", suggestion(kind, self.0.keys().map(String::as_str))),
            )
        };
        self.0.get(kind).map(Box::as_ref).ok_or_else(unknown)
    }
}
