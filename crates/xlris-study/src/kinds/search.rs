//! The kinds that keep their strongest reading, and the two bounds.

use xlris_codebook::BookId;
use xlris_geometry::within;
use xlris_schemes::MAX_PILOTS;
use xlris_schemes::search::{Blind, Hierarchical, HierarchicalSettings, Sweep};

use super::{Budget, NoSettings};
use crate::run::Sizes;
use crate::{Recipe, Registry};

/// What one reading costs the simulator, in operations.
const READING_FLOPS: f64 = 500.0;

pub(super) fn register(registry: &mut Registry) {
    registry.register("oracle", |_: &mut NoSettings, _| Ok(Recipe::oracle()));
    registry.register("blind", |_: &mut NoSettings, context| {
        let prior = context.prior(None)?;
        Ok(Recipe::later(move |workshop| Ok(Blind::new(&workshop.sweeps(prior)))))
    });
    registry.register("sweep", |_: &mut NoSettings, context| {
        let codewords = context.site().shape().points() as f64;
        Ok(Recipe::later(|workshop| Ok(Sweep::of(workshop.site(), BookId::Near)?))
            .costing(16.0 * codewords, READING_FLOPS * codewords))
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
