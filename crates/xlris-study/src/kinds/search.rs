//! The kinds that keep their strongest reading, and the two bounds.

use serde::{Deserialize, Serialize};
use xlris_codebook::BookId;
use xlris_geometry::{Invalid, within};
use xlris_schemes::MAX_PILOTS;
use xlris_schemes::search::{Blind, Hierarchical, HierarchicalSettings, Polar, Sweep, TwoPhase};

use super::{Budget, NoSettings};
use crate::run::Sizes;
use crate::{Context, Recipe, Registry};

/// What one reading costs the simulator, in operations.
const READING_FLOPS: f64 = 150.0;

/// Cui and Dai's β.
const BETA: f64 = 1.2;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct PolarKeys {
    beta: Option<f64>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct TwoPhaseKeys {
    beta: Option<f64>,
    candidates: Option<usize>,
}

/// The polar codebook, and the number of its weights.
fn polar(beta: &mut Option<f64>, context: &Context) -> Result<(Polar, f64), Invalid> {
    let (layout, polar) =
        (context.site().for_beams()?.0, Polar::new(context.site(), *beta.get_or_insert(BETA))?);
    let weights = polar.count(layout) as f64 * layout.surface().elements() as f64;
    Ok((polar, weights))
}

pub(super) fn register(registry: &mut Registry) {
    registry.register("polar-sweep", |keys: &mut PolarKeys, context| {
        let (polar, weights) = polar(&mut keys.beta, context)?;
        Ok(Recipe::later(move |workshop| Ok(polar.sweep(workshop.site())?))
            .costing(8.0 * weights, 16.0 * weights))
    });
    registry.register("two-phase", |keys: &mut TwoPhaseKeys, context| {
        let (polar, candidates) = (
            polar(&mut keys.beta, context)?.0,
            within("candidates", *keys.candidates.get_or_insert(3), 1..=1000)?,
        );
        let weights = polar.directions() as f64 * Sizes::of(context.world).elements as f64;
        Ok(Recipe::later(move |workshop| {
            Ok(TwoPhase::new(workshop.site(), polar.clone(), candidates)?)
        })
        .costing(8.0 * weights, 32.0 * weights))
    });
    registry.register("oracle", |_: &mut NoSettings, _| Ok(Recipe::oracle()));
    registry.register("blind", |_: &mut NoSettings, context| {
        let prior = context.prior(None)?;
        Ok(Recipe::later(move |workshop| Ok(Blind::new(&workshop.sweeps(prior)))))
    });
    registry.register("sweep", |_: &mut NoSettings, context| {
        let codewords = context.site().shape().points() as f64;
        Ok(Recipe::later(|workshop| Ok(Sweep::of(workshop.site(), BookId::Near)?))
            .costing(0.0, READING_FLOPS * codewords))
    });
    registry.register("far-sweep", |_: &mut NoSettings, context| {
        let elements = context.site().for_beams()?.1.far.len() as f64;
        Ok(Recipe::later(|workshop| Ok(Sweep::of(workshop.site(), BookId::Far)?))
            .costing(0.0, elements * (READING_FLOPS + elements)))
    });
    registry.register("subset", |settings: &mut Budget, _| {
        let budget = within("budget", settings.budget, 1..=MAX_PILOTS)?;
        Ok(Recipe::later(move |workshop| Ok(Sweep::subset(workshop.site(), budget)?)))
    });
    registry.register("hierarchical", |settings: &mut HierarchicalSettings, context| {
        settings.resolve()?;
        let (sizes, settings) = (Sizes::of(context.world), settings.clone());
        let blocks = settings
            .budget
            .unwrap_or(
                sizes.codewords / (settings.block_x.unwrap_or(1) * settings.block_y.unwrap_or(1)),
            )
            .min(sizes.codewords);
        let weights = blocks as f64 * sizes.elements as f64;
        Ok(Recipe::later(move |workshop| Ok(Hierarchical::new(workshop.site(), settings.clone())?))
            .costing(8.0 * weights, 16.0 * weights))
    });
}
