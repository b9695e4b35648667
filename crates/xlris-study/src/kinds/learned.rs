//! The kinds that need a trained network.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, within};
use xlris_resnet::{Architecture, Design, Input, Target};
use xlris_schemes::learned::{Joint, Separate};
use xlris_schemes::{Scheme, Site};

use crate::{Context, Learner, Network, ProbeSet, Recipe, RecipeCost, Registry, TrainingSpec};

/// The paper's D, K and L.
const DEFAULT_EVERY: usize = 20;
const DEFAULT_TOP_X: usize = 2;
const DEFAULT_TOP_Y: usize = 5;
/// As many as PNBT has on the paper's grid.
const DEFAULT_PROBES: usize = 300;

/// A config of the keys that every learned kind has, and of one kind's own.
///
/// `#[serde(flatten)]` would hide the common keys from the reader.
macro_rules! config {
    ($name:ident { $($key:ident),* }) => {
        #[derive(Default, Serialize, Deserialize)]
        #[serde(default)]
        struct $name {
            network: Option<Architecture>,
            input: Input,
            $($key: Option<usize>,)*
            models: Option<PathBuf>,
            transfer: bool,
        }

        impl $name {
            fn networks(&mut self, default: Architecture, probes: ProbeSet) -> NetworkKeys<'_> {
                NetworkKeys {
                    architecture: *self.network.get_or_insert(default),
                    input: self.input,
                    probes,
                    models: self.models.as_deref(),
                    transfer: self.transfer,
                }
            }
        }
    };
}

config!(FbtConfig {});
config!(PnbtConfig { every });
config!(ImprovedPnbtConfig { every, top_x, top_y });
config!(JointConfig { probes, shortlist });

pub(super) fn register(registry: &mut Registry) {
    registry.register("fbt", fbt);
    registry.register("pnbt", pnbt);
    registry.register("improved-pnbt", improved_pnbt);
    registry.register("joint", joint);
}

fn fbt(config: &mut FbtConfig, context: &Context) -> Result<Recipe, Invalid> {
    config.networks(Architecture::Resnet18, ProbeSet::Far).separate(context, 1, 1)
}

fn pnbt(config: &mut PnbtConfig, context: &Context) -> Result<Recipe, Invalid> {
    let probes = ProbeSet::Every(*config.every.get_or_insert(DEFAULT_EVERY));
    config.networks(Architecture::Resnet18, probes).separate(context, 1, 1)
}

fn improved_pnbt(config: &mut ImprovedPnbtConfig, context: &Context) -> Result<Recipe, Invalid> {
    let shape = context.site().shape();
    let probes = ProbeSet::Every(*config.every.get_or_insert(DEFAULT_EVERY));
    let top_x = *config.top_x.get_or_insert(DEFAULT_TOP_X.min(shape.x));
    let top_y = *config.top_y.get_or_insert(DEFAULT_TOP_Y.min(shape.y));
    within("top_x", top_x, 1..=shape.x)?;
    within("top_y", top_y, 1..=shape.y)?;
    config.networks(Architecture::Resnet18, probes).separate(context, top_x, top_y)
}

fn joint(config: &mut JointConfig, context: &Context) -> Result<Recipe, Invalid> {
    let codewords = context.sizes().distinct;
    let probes = ProbeSet::Spread(*config.probes.get_or_insert(DEFAULT_PROBES.min(codewords)));
    let shortlist = within("shortlist", *config.shortlist.get_or_insert(1), 1..=codewords)?;
    let make = move |site: &Site, networks: &[Network]| {
        Joint::new(site, &networks[0].words, networks[0].predictor.clone(), shortlist)
    };
    let outputs = [("joint", Target::Gain { codewords })];
    config.networks(Architecture::Mlp, probes).recipe(context, &outputs, make)
}

/// What a scheme's networks have in common.
struct NetworkKeys<'a> {
    architecture: Architecture,
    input: Input,
    probes: ProbeSet,
    models: Option<&'a Path>,
    transfer: bool,
}

impl NetworkKeys<'_> {
    /// One network for the grid's column and one for its row, with a shortlist of their best.
    fn separate(&self, context: &Context, top_x: usize, top_y: usize) -> Result<Recipe, Invalid> {
        let shape = context.site().shape();
        let outputs = [
            ("x", Target::Column { columns: shape.x }),
            ("y", Target::Row { columns: shape.x, rows: shape.y }),
        ];
        self.recipe(context, &outputs, move |_, networks| {
            let x = &networks[0];
            let y = &networks[1];
            Separate::new(&x.words, x.predictor.clone(), y.predictor.clone())
                .with_shortlist(top_x, top_y)
        })
    }

    /// `make` gets a network for each of `outputs`, trained or from the folder of saved models.
    fn recipe<S: Scheme + 'static>(
        &self,
        context: &Context,
        outputs: &[(&'static str, Target)],
        make: impl Fn(&Site, &[Network]) -> S + Send + Sync + 'static,
    ) -> Result<Recipe, Invalid> {
        let probes = self.probes.count(context.site())?;
        let mut model_bytes = 0.0;
        let mut specs = Vec::new();
        for &(output, target) in outputs {
            let design = Design { network: self.architecture, input: self.input, probes, target };
            model_bytes += design.cost(context.training()).model_bytes;
            specs.push(TrainingSpec::new(context.site(), output, self.probes, design)?);
        }
        let Some(folder) = self.models else {
            let recipe = Recipe::later(move |build| Ok(make(build.site(), build.networks())));
            return Ok(recipe.training(specs));
        };

        let mut networks = Vec::new();
        for spec in &specs {
            networks.push(context.saved_network(folder, spec, self.transfer)?);
        }
        let recipe = Recipe::later(move |build| Ok(make(build.site(), &networks)));
        Ok(recipe.costing(RecipeCost { bytes: model_bytes, ..RecipeCost::default() }))
    }
}
