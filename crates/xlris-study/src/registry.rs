//! The kinds of scheme and of channel model that a study may name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::Table;
use xlris_base::Invalid;
use xlris_channel::ChannelModel;
use xlris_schemes::BookId;

use crate::channel_model::{CHANNEL_MODEL, PendingModel};
use crate::document::{Fault, Node, decode};
use crate::suggestion::suggestion;
use crate::{ChannelModelContext, Context, Recipe};

/// A variant's config with the defaults that its kind has filled in, and its recipe unless it is refused.
type CheckedKeys = (Table, Result<Recipe, Invalid>);
type Kind = dyn Fn(Node, &Context) -> Result<CheckedKeys, Fault> + Send + Sync;
type ModelKind = dyn Fn(Node) -> Result<PendingModel, Fault> + Send + Sync;

/// Kinds of scheme and of channel model, by name. The default holds the built-in schemes.
pub struct Registry {
    pub(crate) kinds: BTreeMap<String, Box<Kind>>,
    channel_models: BTreeMap<String, Box<ModelKind>>,
    pub(crate) repeatable: BTreeSet<String>,
    pub(crate) sources: BTreeMap<String, &'static str>,
}

impl Registry {
    pub(crate) fn empty() -> Self {
        Self {
            kinds: BTreeMap::new(),
            channel_models: BTreeMap::new(),
            repeatable: BTreeSet::new(),
            sources: BTreeMap::new(),
        }
    }

    /// Lets the cache keep the scores of a kind of scheme or of channel model that was registered before.
    ///
    /// That is a promise: in one build of the program, the kind depends on nothing but its config, as
    /// that is serialised, and on what its contexts give it. It reads no variable of the environment,
    /// no clock and no file of its own, and has captured no value that differs from run to run.
    pub fn declare_repeatable(&mut self, kind: &str) {
        self.repeatable.insert(kind.to_owned());
    }

    /// Names the publication that a kind follows, for reports. The kind was registered before.
    pub fn cite(&mut self, kind: &str, source: &'static str) {
        self.sources.insert(kind.to_owned(), source);
    }

    /// Adds a kind, or replaces one. It is refused where the grid is too large for a near codebook.
    ///
    /// `check` gets the keys of one `[[scheme]]` variant as its own config, a struct with named
    /// fields. It may fill in defaults, which then show in the resolved study. It runs before any
    /// work starts, so it leaves anything slow to the [`Recipe`].
    ///
    /// `#[serde(flatten)]` hides fields from the reader, which then neither makes variants of their
    /// lists nor refuses unknown keys.
    pub fn register<C: DeserializeOwned + Serialize>(
        &mut self,
        kind: &str,
        check: impl Fn(&mut C, &Context) -> Result<Recipe, Invalid> + Send + Sync + 'static,
    ) {
        self.register_for_any_grid(kind, move |config: &mut C, context| {
            if let Err(reason) = context.site().codewords(BookId::Near) {
                let problem = format!("needs the near codebook, and there is none: {reason}");
                return Err(Invalid::new("kind", problem));
            }
            check(config, context)
        });
    }

    /// As [`Self::register`], for a kind that can do without the near codebook.
    pub fn register_for_any_grid<C: DeserializeOwned + Serialize>(
        &mut self,
        kind: &str,
        check: impl Fn(&mut C, &Context) -> Result<Recipe, Invalid> + Send + Sync + 'static,
    ) {
        let decode_and_check = move |node: Node, context: &Context| {
            let mut config: C = decode(node)?;
            let recipe = check(&mut config, context);
            let config = Table::try_from(&config).map_err(|cause| {
                node.fault(format!("this `kind` has a config that is no TOML table: {cause}"))
            })?;
            Ok((config, recipe))
        };
        self.repeatable.remove(kind);
        self.sources.remove(kind);
        self.kinds.insert(kind.to_owned(), Box::new(decode_and_check));
    }

    /// Adds a kind of `[channel_model]`, or replaces one. Its paths take the place of the drawn ones.
    ///
    /// `make` gets the table's other keys as its own config, as in [`Self::register`], once for each
    /// case. The kind and the keys name the model in caches and saved networks, so a model whose
    /// law changes needs a new kind or a new key.
    pub fn register_channel_model<C, M>(
        &mut self,
        kind: &str,
        make: impl Fn(&mut C, &ChannelModelContext) -> Result<M, Invalid> + Send + Sync + 'static,
    ) where
        C: DeserializeOwned + Serialize + 'static,
        M: ChannelModel + 'static,
    {
        let name = kind.to_owned();
        let make = Arc::new(make);
        let decode_keys = move |node: Node| {
            let mut config: C = decode(node)?;
            let make = make.clone();
            let make_model = move |context: &ChannelModelContext| {
                let model: Arc<dyn ChannelModel> = Arc::new(make(&mut config, context)?);
                let keys = Table::try_from(&config).map_err(|cause| {
                    let problem = format!("has a config that is no TOML table: {cause}");
                    Invalid::new(CHANNEL_MODEL, problem)
                })?;
                Ok((model, keys))
            };
            Ok(PendingModel { kind: name.clone(), make: Box::new(make_model) })
        };
        self.repeatable.remove(kind);
        self.channel_models.insert(kind.to_owned(), Box::new(decode_keys));
    }

    pub(crate) fn channel_model(&self, name: &str) -> Result<&ModelKind, Invalid> {
        if let Some(kind) = self.channel_models.get(name) {
            return Ok(kind);
        }
        let known: Vec<&str> = self.channel_models.keys().map(String::as_str).collect();
        let advice = if known.is_empty() {
            "this program has registered no channel model, so run the one that brings it".to_owned()
        } else {
            suggestion(name, &known)
        };
        Err(Invalid::new("kind", format!("is {name:?}: {advice}")))
    }

    pub(crate) fn kind(&self, name: &str) -> Result<&Kind, Invalid> {
        if let Some(kind) = self.kinds.get(name) {
            return Ok(kind);
        }
        let known: Vec<&str> = self.kinds.keys().map(String::as_str).collect();
        Err(Invalid::new("kind", format!("is {name:?}: {}", suggestion(name, &known))))
    }
}
