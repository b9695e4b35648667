//! What a scheme is told of its site, and where its map comes from.

use std::sync::{Arc, OnceLock};

use xlris_channel::{Path, Paths};
use xlris_geometry::{Amplitudes, Point};
use xlris_schemes::bayes::Hypotheses;
use xlris_schemes::bayes::map::{MOST_MAPPED_USERS, MapParts, MappedUser, PilotSurvey, SiteMap};
use xlris_schemes::{Connect, Geometric, SchemeMemory};

use crate::Experiment;

/// The most training channels that a map is learned from, and the most values in them.
const MOST_CHANNELS: usize = 256;
const MOST_CHANNEL_VALUES: usize = 1 << 20;

/// What a scheme knows before a test user's first pilot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Told {
    /// The surface, the base station and the region, as all schemes do.
    Layout,
    /// The map that the scenario names.
    GivenMap,
    /// A map from the paths or channels of training users.
    LearnedMap,
    /// A map from the noisy pilots of training users.
    Survey,
    /// The readings of training users, with their labels.
    TrainingUsers,
    /// The test user's own channel or paths, as a bound does.
    Truth,
}

impl Told {
    /// Its cell in the column `told`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Layout => "layout",
            Self::GivenMap => "given map",
            Self::LearnedMap => "learned map",
            Self::Survey => "survey",
            Self::TrainingUsers => "training users",
            Self::Truth => "truth",
        }
    }
}

/// Where a scheme's map comes from.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum MapSource {
    /// The scenario's `map`.
    File(Arc<SiteMap>),
    /// All that the training users' paths or channels hold.
    TrainingUsers,
    /// The noisy pilots of training users, at the SNR of the row.
    Survey {
        /// How many users.
        users: usize,
        /// The pilots of each.
        pilots: usize,
    },
}

impl MapSource {
    pub(crate) fn told(&self) -> Told {
        match self {
            Self::File(_) => Told::GivenMap,
            Self::TrainingUsers => Told::LearnedMap,
            Self::Survey { .. } => Told::Survey,
        }
    }

    /// The memory that learning it takes beside the site's hypotheses, on a surface of so many `elements`.
    pub fn bytes(&self, elements: usize) -> f64 {
        let Self::Survey { users, pilots } = *self else { return 0.0 };
        // Each probe is held, and the law of the faults takes about as much as this many more.
        const FAULTS: usize = 150;
        SchemeMemory::of_beams((users + 3) * (pilots + 2) + FAULTS, elements).bytes
    }

    /// Learns the map. Only a survey meets noise, at `snr_db`.
    pub(crate) fn parts(
        &self,
        experiment: &Experiment,
        snr_db: f64,
    ) -> xlris_schemes::Result<MapParts> {
        let site = experiment.site().geometric()?;
        let simulator = experiment.simulator().expect("only a recording's site is not geometric");
        if let Self::File(map) = self {
            return Ok(map.parts().clone());
        }
        if let Self::Survey { users, pilots } = *self {
            let mut survey = PilotSurvey::new(experiment.hypotheses()?);
            for mut user in simulator.surveyed_users(users, snr_db) {
                survey.sound(&mut user.link(), pilots)?;
            }
            return Ok(survey.finish());
        }
        let Some(users) = simulator.training_paths(MOST_MAPPED_USERS) else {
            let users = MOST_CHANNELS.min(MOST_CHANNEL_VALUES / site.elements());
            return Ok(MapParts::of_channels(
                experiment.hypotheses()?,
                &simulator.training_channels(users),
            ));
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
