//! What a scheme is told of its site, and where its map comes from.

use std::sync::{Arc, OnceLock};

use xlris_base::Invalid;
use xlris_channel::{Path, Paths};
use xlris_geometry::{Amplitudes, Point};
use xlris_schemes::Geometric;
use xlris_schemes::bayes::Hypotheses;
use xlris_schemes::bayes::map::{MOST_MAPPED_USERS, MapParts, MappedUser, SiteMap};

use crate::experiment::Experiment;

/// What a scheme knows before a test user's first pilot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Told {
    /// The surface, the base station and the region, as all schemes do.
    Layout,
    /// The map that the scenario names.
    Map,
    /// The paths, channels or sweeps of training users.
    TrainingUsers,
    /// The test user's own channel or paths, as a bound does.
    Truth,
}

/// Where a scheme's map comes from.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum MapSource {
    /// The scenario's `map`.
    File(Arc<SiteMap>),
    /// All that the training users' paths or channels hold.
    TrainingUsers,
}

impl MapSource {
    pub(crate) fn told(&self) -> Told {
        match self {
            Self::File(_) => Told::Map,
            Self::TrainingUsers => Told::TrainingUsers,
        }
    }

    /// Learns the map.
    pub(crate) fn parts(&self, experiment: &Experiment) -> Result<MapParts, Invalid> {
        let site = experiment.site().geometric()?;
        let simulator = experiment.simulator().expect("only a recording's site is not geometric");
        if let Self::File(map) = self {
            return Ok(map.parts().clone());
        }
        let Some(users) = simulator.training_paths(MOST_MAPPED_USERS) else {
            return Ok(MapParts::of_mirrors(Vec::new()));
        };
        let users: Vec<MappedUser> = users.iter().map(|paths| mapped_user(site, paths)).collect();
        let parts = MapParts::learned(&users, site.layout().region());
        Ok(match simulator.lasting_illumination() {
            Some(hop) => parts.lit(site, hop, false),
            None => parts,
        })
    }
}

fn mapped_user(site: &Geometric, paths: &Paths) -> MappedUser {
    let arrival = |path: &Path| {
        let direction = path.source.direction();
        let has_pattern = site.optics().amplitudes == Amplitudes::Aperture;
        let pattern = if has_pattern { direction.y.max(0.0) } else { 1.0 };
        (centre_of_curvature(path), pattern * f64::from(path.gain.norm()).powi(2))
    };
    MappedUser { position: paths.position, paths: paths.outgoing.iter().map(arrival).collect() }
}

/// A scatterer's wave spreads from the scatterer, and an edge's has the mean of its two curvatures.
fn centre_of_curvature(path: &Path) -> Point {
    let Some(wavefront) = path.wavefront else { return path.source };
    let [shorter_m, longer_m] = wavefront.radii_m;
    path.source.direction() * (2.0 * shorter_m * longer_m / (shorter_m + longer_m))
}

/// A map, with the hypotheses that the searches which use it share.
pub(crate) struct MappedSite {
    pub map: Arc<SiteMap>,
    hypotheses: OnceLock<Arc<Hypotheses>>,
}

impl MappedSite {
    pub fn new(map: Arc<SiteMap>) -> Self {
        Self { map, hypotheses: OnceLock::new() }
    }

    pub fn hypotheses(&self, site: &Geometric) -> Arc<Hypotheses> {
        let make = || Arc::new(Hypotheses::with_map(site, self.map.clone()));
        self.hypotheses.get_or_init(make).clone()
    }
}
