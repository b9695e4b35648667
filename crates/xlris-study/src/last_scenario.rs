//! Checking a scenario once for all the cases that share it.

use std::fmt;
use std::sync::Arc;

use xlris_base::{Invalid, Matrix};
use xlris_channel::ChannelModel;
use xlris_geometry::Point;
use xlris_sim::{Scenario, ScenarioConfig};

/// A model that takes the place of the scenario's drawn paths. Equal ones are the same object.
#[derive(Clone)]
pub(crate) struct SharedModel(pub Arc<dyn ChannelModel>);

impl PartialEq for SharedModel {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for SharedModel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("SharedModel")
    }
}

/// Remembers the last scenario that was checked, which the next case often shares.
#[derive(Default)]
pub(crate) struct LastScenario {
    checked: Option<CheckedScenario>,
    remodelled: Option<(SharedModel, Arc<Scenario>)>,
}

struct CheckedScenario {
    config: ScenarioConfig,
    elements: Option<Arc<[Point]>>,
    factors: Option<Arc<Matrix>>,
    scenario: Arc<Scenario>,
}

impl LastScenario {
    /// The scenario with its own law of paths. `elements` are those that its `positions` names,
    /// and `factors` those of its `calibration`.
    pub fn check(
        &mut self,
        config: &ScenarioConfig,
        elements: Option<Arc<[Point]>>,
        factors: Option<Arc<Matrix>>,
    ) -> Result<Arc<Scenario>, Invalid> {
        if let Some(last) = &self.checked
            && last.config == *config
            && last.elements == elements
            && last.factors == factors
        {
            return Ok(last.scenario.clone());
        }
        // The last one is dropped first, so that two are never held at once.
        *self = Self::default();
        let scenario =
            Arc::new(Scenario::with_files(config, elements.as_deref(), factors.as_deref())?);
        self.checked = Some(CheckedScenario {
            config: config.clone(),
            elements,
            factors,
            scenario: scenario.clone(),
        });
        Ok(scenario)
    }

    /// The `scenario` that was just checked, with its paths from `model`.
    pub fn with_model(&mut self, scenario: &Scenario, model: SharedModel) -> Arc<Scenario> {
        if let Some((last, remodelled)) = &self.remodelled
            && *last == model
        {
            return remodelled.clone();
        }
        let remodelled = Arc::new(scenario.with_model(model.0.clone()));
        self.remodelled = Some((model, remodelled.clone()));
        remodelled
    }
}
