//! Checking a scenario once for all the cases that share it.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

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

/// The last scenario of a study that was checked, which the next case often shares. Its clones share
/// it, so reading and running a case check it once.
#[derive(Clone, Default)]
pub(crate) struct LastScenario(Arc<Mutex<Option<CheckedScenario>>>);

impl fmt::Debug for LastScenario {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("LastScenario")
    }
}

struct CheckedScenario {
    config: ScenarioConfig,
    elements: Option<Arc<[Point]>>,
    factors: Option<Arc<Matrix>>,
    scenario: Arc<Scenario>,
    /// The last model that took the place of its own, with what the two gave.
    remodelled: Option<(SharedModel, Arc<Scenario>)>,
}

impl LastScenario {
    /// The scenario with its own law of paths. `elements` are those that its `positions` names,
    /// and `factors` those of its `calibration`.
    pub fn check(
        &self,
        config: &ScenarioConfig,
        elements: Option<Arc<[Point]>>,
        factors: Option<Arc<Matrix>>,
    ) -> Result<Arc<Scenario>, Invalid> {
        let mut checked = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(last) = &*checked
            && last.config == *config
            && last.elements == elements
            && last.factors == factors
        {
            return Ok(last.scenario.clone());
        }
        // The last one is dropped first, so that two are never held at once.
        *checked = None;
        let scenario =
            Arc::new(Scenario::with_files(config, elements.as_deref(), factors.as_deref())?);
        *checked = Some(CheckedScenario {
            config: config.clone(),
            elements,
            factors,
            scenario: scenario.clone(),
            remodelled: None,
        });
        Ok(scenario)
    }

    /// A `scenario` with its paths from `model`.
    pub fn with_model(&self, scenario: &Arc<Scenario>, model: SharedModel) -> Arc<Scenario> {
        let remodel = || Arc::new(scenario.with_model(model.0.clone()));
        let mut checked = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // Another thread may have checked another case's since.
        let Some(last) = checked.as_mut().filter(|last| Arc::ptr_eq(&last.scenario, scenario))
        else {
            return remodel();
        };
        last.remodelled.take_if(|(known, _)| *known != model);
        last.remodelled.get_or_insert_with(|| (model.clone(), remodel())).1.clone()
    }
}
