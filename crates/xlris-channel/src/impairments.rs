//! Hardware that is not ideal.

use num_complex::Complex32;
use rand::rngs::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use xlris_base::random::{Part, Purpose, Streams, normal, permutation, uniform, unit_phasor};
use xlris_base::simd::wrapped_phasor;
use xlris_base::{Invalid, within};
use xlris_geometry::{Point, Region};

use crate::blockage::Blockage;
use crate::model::UserId;

/// Departures from the model, drawn afresh for each episode unless they last, and told to no scheme.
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
    /// Whether the four keys above are drawn once for all users, the training users too, and not
    /// for each trial.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lasting: bool,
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
            lasting: false,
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

    /// Those of them that last, which are all that training users meet.
    pub fn lasting_part(&self) -> Self {
        if !self.lasting {
            return Self::default();
        }
        Self {
            phase_error_deg: self.phase_error_deg,
            dead_share: self.dead_share,
            base_station_error_m: self.base_station_error_m,
            random_base_station: self.random_base_station,
            lasting: true,
            ..Self::default()
        }
    }

    /// The random numbers of one of the surface's faults. Those that last are the first test episode's.
    fn fault_stream(&self, fault: u64, streams: Streams, id: UserId) -> ChaCha8Rng {
        if self.lasting {
            return streams.for_purpose(Purpose::Test).stream(Part::SurfaceFaults, fault, 0);
        }
        streams.stream(Part::SurfaceFaults, fault, id.episode as u64)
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
            let mut rng = self.fault_stream(2, streams, id);
            place = region.uniform_point(std::array::from_fn(|_| uniform(&mut rng)));
        }
        if self.base_station_error_m > 0.0 {
            let way = unit_phasor(&mut self.fault_stream(1, streams, id));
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
        let mut rng = self.fault_stream(0, streams, id);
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
