//! Conditions made real: the site that schemes see, and the users that they do not.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use xlris_base::Invalid;
use xlris_schemes::bayes::Hypotheses;
use xlris_schemes::{Site, TrainingSweeps};
use xlris_sim::{Replay, Simulator, Users};

use crate::conditions::Conditions;
use crate::data::UserFile;
use crate::fingerprint::Fingerprint;
use crate::last_scenario::SharedModel;
use crate::site::no_scenario;
use crate::sizes::Sizes;

/// Where training sweeps come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Prior {
    /// The training part of the study's file.
    Recording,
    /// Users simulated from the scenario.
    Scenario,
}

/// The site and the users of one case.
pub struct Experiment {
    site: Arc<SharedSite>,
    origin: UserSource,
    /// The scenario's own users, whatever file stands beside it.
    modelled: Option<Simulator>,
}

enum UserSource {
    Simulated(Simulator),
    Replayed(Replay),
}

/// A site with what schemes have worked out about it.
struct SharedSite {
    site: Site,
    fingerprint: Fingerprint,
    derived: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

impl Experiment {
    /// Builds the geometry. Codewords are made when they are first needed.
    pub fn open(conditions: &Conditions) -> Result<Self, Invalid> {
        LastSite::default().open(conditions)
    }

    /// What schemes may know.
    pub fn site(&self) -> &Site {
        &self.site.site
    }

    /// The training and test users.
    pub fn users(&self) -> &dyn Users {
        match &self.origin {
            UserSource::Simulated(simulator) => simulator,
            UserSource::Replayed(replay) => replay,
        }
    }

    /// The same users, if their channels are known.
    pub fn simulator(&self) -> Option<&Simulator> {
        match &self.origin {
            UserSource::Simulated(simulator) => Some(simulator),
            UserSource::Replayed(_) => None,
        }
    }

    /// Says how many users are about to be scored, which decides how their best codewords are found.
    pub(crate) fn expect_users(&self, count: usize) {
        if let Some(site) = self.site().geometry() {
            site.books().near.expect_labels(count);
        }
    }

    pub(crate) fn sizes(&self) -> Sizes {
        Sizes::of(self.site())
    }

    /// Whether the sweeps of `prior` are measured ones, and not worked out from channels.
    pub(crate) fn is_measured(&self, prior: Prior) -> bool {
        prior == Prior::Recording && self.simulator().is_none()
    }

    fn users_of(&self, prior: Prior) -> &dyn Users {
        match (prior, &self.modelled) {
            (Prior::Scenario, Some(modelled)) => modelled,
            _ => self.users(),
        }
    }

    pub(crate) fn sweep_count(&self, prior: Prior) -> usize {
        let users = self.users_of(prior);
        if self.is_measured(prior) {
            return users.training_users(usize::MAX);
        }
        users.training_users(Simulator::sweep_count(Sizes::of(users.site()).distinct))
    }

    pub(crate) fn sweeps(&self, prior: Prior) -> Result<TrainingSweeps, Invalid> {
        self.users_of(prior).training_sweeps()
    }

    /// Those of the site without a map.
    pub(crate) fn hypotheses(&self) -> Result<Arc<Hypotheses>, Invalid> {
        self.shared(|site| Ok(Hypotheses::new(site.geometric()?)))
    }

    /// The one `T` of this site, made when it is first asked for.
    pub(crate) fn shared<T: Send + Sync + 'static>(
        &self,
        make: impl FnOnce(&Site) -> Result<T, Invalid>,
    ) -> Result<Arc<T>, Invalid> {
        let mut derived = self.site.derived.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = derived.get(&TypeId::of::<T>())
            && let Ok(known) = known.clone().downcast()
        {
            return Ok(known);
        }
        let made = Arc::new(make(self.site())?);
        derived.insert(TypeId::of::<T>(), made.clone());
        Ok(made)
    }
}

/// Remembers the last site, which the next case often shares.
#[derive(Default)]
pub(crate) struct LastSite(Option<Arc<SharedSite>>);

impl LastSite {
    pub fn is_site_of(&self, conditions: &Conditions) -> bool {
        self.0.as_ref().is_some_and(|last| last.fingerprint.has_site_of(conditions.fingerprint()))
    }

    pub fn open(&mut self, conditions: &Conditions) -> Result<Experiment, Invalid> {
        // Another site is dropped first, so that two are never held at once.
        if !self.is_site_of(conditions) {
            self.0 = None;
        }
        let site = match self.0.take() {
            Some(last) => last,
            None => Arc::new(SharedSite {
                site: conditions.site()?,
                fingerprint: conditions.fingerprint().clone(),
                derived: Mutex::default(),
            }),
        };
        self.0 = Some(site.clone());

        let scenario = conditions.checked_scenario()?;
        let seed = conditions.seed();
        let mut modelled = None;
        if let (Some(scenario), Some(geometry)) = (&scenario, site.site.geometry()) {
            let impairments = conditions.impairments().clone();
            modelled = Some(Simulator::on_site(geometry.clone(), scenario, impairments, seed)?);
        }
        let origin = match &conditions.data.users {
            Some(UserFile::Recording(config, recording)) => {
                let sweeps = recording.content.clone();
                UserSource::Replayed(Replay::new(
                    site.site.clone(),
                    sweeps,
                    config.jitter_db,
                    seed,
                )?)
            }
            Some(UserFile::Channels(channels)) => {
                let geometry = site.site.geometric()?.clone();
                UserSource::Simulated(Simulator::imported(
                    geometry,
                    channels.content.clone(),
                    seed,
                )?)
            }
            Some(UserFile::Paths(paths)) => {
                let scenario = scenario.as_ref().ok_or_else(no_scenario)?;
                let traced =
                    conditions.scenarios.with_model(scenario, SharedModel(paths.content.clone()));
                let geometry = site.site.geometric()?.clone();
                let impairments = conditions.impairments().clone();
                UserSource::Simulated(Simulator::on_site(geometry, &traced, impairments, seed)?)
            }
            None => UserSource::Simulated(modelled.clone().ok_or_else(no_scenario)?),
        };
        let origin = match (origin, conditions.motion()) {
            (UserSource::Simulated(still), Some(&motion)) => {
                UserSource::Simulated(still.moving(motion)?)
            }
            (UserSource::Replayed(still), Some(motion)) => {
                UserSource::Replayed(still.in_episodes_of(motion.steps)?)
            }
            (origin, None) => origin,
        };
        Ok(Experiment { site, origin, modelled })
    }
}
