//! Conditions made real: the site that schemes see, and the users that they do not.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use xlris_base::Invalid;
use xlris_geometry::Point;
use xlris_schemes::bayes::Hypotheses;
use xlris_schemes::{Site, TrainingSweeps};
use xlris_sim::{Replay, Scenario, Simulator, Users};

use crate::data::UserFile;
use crate::last::Last;
use crate::site::no_scenario;
use crate::{Conditions, Fingerprint, Sizes};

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
pub(crate) struct SharedSite {
    site: Site,
    derived: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

/// The last site, which the next case often shares.
pub(crate) type LastSite = Last<Fingerprint, Arc<SharedSite>>;

impl Experiment {
    /// Builds the geometry. Codewords are made when they are first needed.
    pub fn open(conditions: &Conditions) -> Result<Self, Invalid> {
        Self::sharing(conditions, &LastSite::default())
    }

    pub(crate) fn sharing(conditions: &Conditions, last_site: &LastSite) -> Result<Self, Invalid> {
        let shared = last_site.get(conditions.fingerprint().of_site(), || {
            Ok(Arc::new(SharedSite { site: conditions.site()?, derived: Mutex::default() }))
        })?;
        let site = &shared.site;
        let seed = conditions.seed();
        let simulate = |scenario: &Scenario| {
            let impairments = conditions.impairments().clone();
            Simulator::on_site(
                site.geometry().ok_or_else(no_scenario)?.clone(),
                scenario,
                impairments,
                seed,
            )
        };
        let modelled = conditions.checked_scenario()?.as_deref().map(simulate).transpose()?;
        let mut simulator = match conditions.data.user_file() {
            None => modelled.clone().ok_or_else(no_scenario)?,
            Some(UserFile::Channels(channels)) => {
                Simulator::imported(site.geometric()?.clone(), channels.clone(), seed)?
            }
            Some(UserFile::Paths(paths)) => {
                let config = conditions.scenario().ok_or_else(no_scenario)?;
                simulate(&*conditions.data.scenario(config, Some(paths.clone()))?)?
            }
            Some(UserFile::Recording(sweeps)) => {
                let jitter_db = conditions.recording().map_or(0.0, |config| config.jitter_db);
                let mut replay = Replay::new(site.clone(), sweeps.clone(), jitter_db, seed)?;
                if let Some(motion) = conditions.motion() {
                    replay = replay.in_episodes_of(motion.steps)?;
                }
                return Ok(Self { site: shared, origin: UserSource::Replayed(replay), modelled });
            }
        };
        if let Some(&motion) = conditions.motion() {
            simulator = simulator.moving(motion)?;
        }
        Ok(Self { site: shared, origin: UserSource::Simulated(simulator), modelled })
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

    /// Where the test users are, if they are a list that says so.
    pub(crate) fn listed_positions(&self) -> Option<Vec<Point>> {
        let simulator = self.simulator()?;
        simulator.test_position(0)?;
        Some((0..simulator.counts()?.test).filter_map(|row| simulator.test_position(row)).collect())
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
