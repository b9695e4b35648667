//! Hardware that is not ideal.

use num_complex::Complex32;
use serde::{Deserialize, Serialize};
use xlris_base::random::{Part, Streams, normal, permutation, uniform, unit_phasor};
use xlris_base::simd::wrapped_phasor;
use xlris_base::{Invalid, within};
use xlris_geometry::{Point, Region};

use crate::blockage::Blockage;
use crate::model::UserId;

/// Departures from the model, drawn afresh for each episode and told to no scheme.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Impairments {
    /// The rms of a fixed Gaussian phase error on each element, in degrees.
    pub phase_error_deg: f64,
    /// The share of the elements that reflects nothing.
    pub dead_share: f64,
    /// How far the base station is from its nominal place, horizontally, in metres.
    pub base_station_error_m: f64,
    /// Whether the base station is anywhere in the users' region, whatever its nominal place.
    pub random_base_station: bool,
    /// The user is uniform within this many metres above and below the region.
    pub height_error_m: f64,
    /// A factor on every reading, noise included.
    pub reading_scale: f64,
    /// The power of a direct path, in dB against the user's focused beam.
    pub direct_path_db: Option<f64>,
    /// The rms step of the receiver's phase at each pilot, in degrees. 180 is as good as random.
    pub phase_drift_deg: f64,
    /// With `[motion]`, a table by which the line of sight is blocked now and then.
    pub blockage: Option<Blockage>,
}

impl Default for Impairments {
    fn default() -> Self {
        Self {
            phase_error_deg: 0.0,
            dead_share: 0.0,
            base_station_error_m: 0.0,
            random_base_station: false,
            height_error_m: 0.0,
            reading_scale: 1.0,
            direct_path_db: None,
            phase_drift_deg: 0.0,
            blockage: None,
        }
    }
}

impl Impairments {
    /// Refuses values that mean nothing, or that would leave the range of `f32` readings.
    pub fn check(&self) -> Result<(), Invalid> {
        within("phase_error_deg", self.phase_error_deg, 0.0..=360.0)?;
        within("dead_share", self.dead_share, 0.0..=0.99)?;
        within("base_station_error_m", self.base_station_error_m, 0.0..=1000.0)?;
        within("height_error_m", self.height_error_m, 0.0..=1000.0)?;
        within("reading_scale", self.reading_scale, 1e-9..=1e9)?;
        within("direct_path_db", self.direct_path_db.unwrap_or(0.0), -100.0..=40.0)?;
        within("phase_drift_deg", self.phase_drift_deg, 0.0..=360.0)?;
        self.blockage.as_ref().map_or(Ok(()), Blockage::check)
    }

    /// The key that moves the base station, if one does.
    pub fn base_station_key(&self) -> Option<&'static str> {
        if self.random_base_station {
            Some("random_base_station")
        } else if self.base_station_error_m > 0.0 {
            Some("base_station_error_m")
        } else {
            None
        }
    }

    /// Where the base station really is.
    pub(crate) fn base_station(
        &self,
        nominal: Point,
        region: &Region,
        streams: Streams,
        id: UserId,
    ) -> Point {
        let mut place = nominal;
        if self.random_base_station {
            let mut rng = streams.stream(Part::SurfaceFaults, 2, id.episode as u64);
            place = region.uniform_point(std::array::from_fn(|_| uniform(&mut rng)));
        }
        if self.base_station_error_m > 0.0 {
            let way = unit_phasor(&mut streams.stream(Part::SurfaceFaults, 1, id.episode as u64));
            place.x += self.base_station_error_m * f64::from(way.re);
            place.y += self.base_station_error_m * f64::from(way.im);
        }
        place
    }

    /// Where a user who was drawn at `position` really is.
    pub(crate) fn user_position(&self, mut position: Point, streams: Streams, id: UserId) -> Point {
        if self.height_error_m > 0.0 {
            let mut rng = streams.stream(Part::UserFaults, 2 * id.user as u64, id.episode as u64);
            position.z += self.height_error_m * (2.0 * uniform(&mut rng) - 1.0);
        }
        position
    }

    /// What each element multiplies its reflection by, unless all are perfect.
    pub(crate) fn element_factors(
        &self,
        elements: usize,
        streams: Streams,
        id: UserId,
    ) -> Option<Vec<Complex32>> {
        if self.phase_error_deg == 0.0 && self.dead_share == 0.0 {
            return None;
        }
        let mut rng = streams.stream(Part::SurfaceFaults, 0, id.episode as u64);
        let mut factors = Vec::with_capacity(elements);
        for _ in 0..elements {
            factors
                .push(wrapped_phasor(f64::from(normal(&mut rng)) * self.phase_error_deg / 360.0));
        }
        let dead = ((self.dead_share * elements as f64).round() as usize).min(elements - 1);
        for &element in &permutation(&mut rng, elements)[..dead] {
            factors[element] = Complex32::ZERO;
        }
        Some(factors)
    }
}
