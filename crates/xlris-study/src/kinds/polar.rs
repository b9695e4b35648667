//! The kinds that sweep a polar codebook, or its directions.

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, within};
use xlris_schemes::estimation::DftRange;
use xlris_schemes::search::{Coverage, MAX_CANDIDATES, Polar, PolarConfig, TwoPhase};

use crate::{Context, Recipe, Registry};

/// As in the code of the authors of `two-phase`.
const DEFAULT_CANDIDATES: usize = 3;
/// `dft-range` starts its fits from rings this close. They cost it no pilots.
const FITTING_BETA: f64 = 0.7;

#[derive(Serialize, Deserialize)]
#[serde(default)]
struct TwoPhaseConfig {
    beta: f64,
    candidates: usize,
    oversampling: usize,
    coverage: Coverage,
    min_range_m: Option<f64>,
}

impl Default for TwoPhaseConfig {
    fn default() -> Self {
        let PolarConfig { beta, oversampling, coverage, min_range_m } = PolarConfig::default();
        Self { beta, candidates: DEFAULT_CANDIDATES, oversampling, coverage, min_range_m }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(default)]
struct DftRangeConfig {
    candidates: usize,
    oversampling: usize,
    coverage: Coverage,
}

impl Default for DftRangeConfig {
    fn default() -> Self {
        Self { candidates: DEFAULT_CANDIDATES, oversampling: 1, coverage: Coverage::Users }
    }
}

pub(super) fn register(registry: &mut Registry) {
    registry.register_for_any_grid("polar-sweep", polar_sweep);
    registry.register_for_any_grid("two-phase", two_phase);
    registry.register_for_any_grid("dft-range", dft_range);
}

fn polar_sweep(config: &mut PolarConfig, context: &Context) -> Result<Recipe, Invalid> {
    let polar = Polar::sampled(context.site().geometric()?, *config)?;
    let cost = polar.sweep_memory();
    Ok(Recipe::later(move |_| Ok(polar.sweep()?)).costing(cost))
}

fn two_phase(config: &mut TwoPhaseConfig, context: &Context) -> Result<Recipe, Invalid> {
    let TwoPhaseConfig { beta, candidates, oversampling, coverage, min_range_m } = *config;
    let sampling = PolarConfig { beta, oversampling, coverage, min_range_m };
    let polar = Polar::sampled(context.site().geometric()?, sampling)?;
    within("candidates", candidates, 1..=MAX_CANDIDATES)?;
    let cost = TwoPhase::memory(&polar);
    let recipe = Recipe::later(move |_| Ok(TwoPhase::new(polar.clone(), candidates)?));
    Ok(recipe.costing(cost))
}

fn dft_range(config: &mut DftRangeConfig, context: &Context) -> Result<Recipe, Invalid> {
    let DftRangeConfig { candidates, oversampling, coverage } = *config;
    let sampling = PolarConfig { beta: FITTING_BETA, oversampling, coverage, min_range_m: None };
    let polar = Polar::sampled(context.site().geometric()?, sampling)?;
    within("candidates", candidates, 1..=MAX_CANDIDATES)?;
    let cost = DftRange::memory(&polar);
    let recipe = Recipe::later(move |_| Ok(DftRange::new(polar.clone(), candidates)?));
    Ok(recipe.costing(cost))
}
