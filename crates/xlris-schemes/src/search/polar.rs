//! Beams by direction and range, as the near-field literature samples them.
//!
//! The rule for the rings is that of a line of antennas. On a plane the directions are a grid in
//! x/r and z/r, and the side that looks longer sets the rings. With one direction to a beam width,
//! the best beam loses about a quarter of the power.

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, within};
use xlris_codebook::{PolarPoint, unit_range_m};
use xlris_geometry::MAX_COORDINATE_M;
use xlris_geometry::directions::{Coverage, Direction, Directions};
use xlris_link::{Geometric, Probe, SchemeMemory};

use super::sweep::Sweep;

const MAX_RINGS: usize = 256;
const MAX_OVERSAMPLING: usize = 8;

/// How a [`Polar`] codebook samples directions and ranges.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PolarConfig {
    /// Cui and Dai's β. A smaller one gives more rings. Default: 1.2.
    pub beta: f64,
    /// The directions to a beam width along each axis, up to 8. Default: 1.
    pub oversampling: usize,
    /// The region's directions; or `"half-plane"` for every x/r, or `"half-space"` for every z/r
    /// too. Default: `"users"`.
    pub coverage: Coverage,
    /// No ring is closer than this. Default: about where 99.5% of the users are further out.
    pub min_range_m: Option<f64>,
}

impl Default for PolarConfig {
    fn default() -> Self {
        Self { beta: 1.2, oversampling: 1, coverage: Coverage::Users, min_range_m: None }
    }
}

/// Cui and Dai's codebook, arXiv 2108.07581: each direction θ, focused at infinity and on the rings
/// r = D²·(1 − θ²)/(2·λ·β²·s) for s = 1, 2, …
#[derive(Clone, Debug)]
pub struct Polar {
    pub(crate) site: Geometric,
    pub(crate) directions: Directions,
    config: PolarConfig,
}

impl Polar {
    /// The codebook of a site's users, with one direction to a beam width.
    pub fn new(site: &Geometric, beta: f64) -> Result<Self, Invalid> {
        Self::sampled(site, PolarConfig { beta, ..PolarConfig::default() })
    }

    /// The codebook that `config` describes.
    pub fn sampled(site: &Geometric, config: PolarConfig) -> Result<Self, Invalid> {
        within("beta", config.beta, 0.2..=10.0)?;
        within("oversampling", config.oversampling, 1..=MAX_OVERSAMPLING)?;
        if let Some(range_m) = config.min_range_m {
            within("min_range_m", range_m, 0.001..=MAX_COORDINATE_M)?;
        }
        let directions = Directions::new(site.layout(), config.coverage, config.oversampling);
        Ok(Self { site: site.clone(), directions, config })
    }

    /// The number of its directions.
    pub fn directions(&self) -> usize {
        self.directions.count()
    }

    /// The number of its beams.
    pub fn beams(&self) -> usize {
        self.directions.all().map(|direction| 1 + self.ring_count(direction)).sum()
    }

    /// The scheme that tries every beam.
    pub fn sweep(&self) -> Result<Sweep, Invalid> {
        Sweep::over(self.places().map(|place| self.probe(place)).collect())
    }

    /// The same sampling of only the users' directions, unless that is what it is.
    pub(crate) fn narrowed(&self) -> Option<Self> {
        if self.config.coverage == Coverage::Users {
            return None;
        }
        Self::sampled(&self.site, PolarConfig { coverage: Coverage::Users, ..self.config }).ok()
    }

    /// Where each beam focuses.
    pub(crate) fn places(&self) -> impl Iterator<Item = PolarPoint> {
        self.directions.all().flat_map(|direction| self.along(direction))
    }

    /// Infinity, then the rings of one direction.
    pub(crate) fn along(&self, direction: Direction) -> impl Iterator<Item = PolarPoint> {
        let rings = 0..=self.ring_count(direction);
        rings.map(move |ring| PolarPoint { direction, spread: ring as f64 * self.ring_spread() })
    }

    /// The plane wave towards each direction: a DFT codebook.
    pub(crate) fn far_probes(&self) -> Vec<Probe> {
        self.directions.all().map(|direction| self.probe(PolarPoint::far(direction))).collect()
    }

    pub(crate) fn probe(&self, place: PolarPoint) -> Probe {
        Probe::Beam(self.site.focus(place, [0.0; 2]))
    }

    /// The spread that each ring adds.
    fn ring_spread(&self) -> f64 {
        2.0 * self.config.beta.powi(2)
    }

    fn ring_count(&self, direction: Direction) -> usize {
        let first_m = unit_range_m(self.site.layout(), direction) / self.ring_spread();
        let count = match self.config.min_range_m {
            Some(range_m) => (first_m / range_m).floor(),
            None => (first_m / self.directions.closest_m).round(),
        };
        (count as usize).min(MAX_RINGS)
    }

    /// The memory of [`Self::sweep`].
    pub fn sweep_memory(&self) -> SchemeMemory {
        SchemeMemory::of_beams(self.beams(), self.site.elements())
    }
}
