//! Hardware that is not ideal.

use num_complex::Complex32;
use rand::rngs::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use xlris_geometry::simd::wrapped_phasor;
use xlris_geometry::{Invalid, within};

use crate::random::{normal, permutation};

/// Departures from the model, drawn afresh for each trial and told to no scheme.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Impairments {
    /// The rms of a fixed Gaussian phase error on each element, in degrees.
    pub phase_error_deg: f64,
    /// The share of the elements that reflects nothing.
    pub dead_share: f64,
    /// How far the base station is from its nominal place, horizontally, in metres.
    pub base_station_error_m: f64,
    /// The user is uniform within this many metres above and below the region.
    pub height_error_m: f64,
    /// A factor on every reading, noise included.
    pub reading_scale: f64,
    /// The power of a path that bypasses the surface, in dB against the trial's focused beam.
    pub direct_path_db: Option<f64>,
    /// The rms step of the receiver's phase at each pilot, in degrees.
    pub phase_drift_deg: f64,
}

impl Default for Impairments {
    fn default() -> Self {
        Self {
            phase_error_deg: 0.0,
            dead_share: 0.0,
            base_station_error_m: 0.0,
            height_error_m: 0.0,
            reading_scale: 1.0,
            direct_path_db: None,
            phase_drift_deg: 0.0,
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
        Ok(())
    }

    /// What each element multiplies its reflection by, unless all are perfect.
    pub(crate) fn element_factors(
        &self,
        elements: usize,
        rng: &mut ChaCha8Rng,
    ) -> Option<Vec<Complex32>> {
        if self.phase_error_deg == 0.0 && self.dead_share == 0.0 {
            return None;
        }
        let mut factors: Vec<Complex32> = (0..elements)
            .map(|_| wrapped_phasor(f64::from(normal(rng)) * self.phase_error_deg / 360.0))
            .collect();
        let dead = ((self.dead_share * elements as f64).round() as usize).min(elements - 1);
        for &element in &permutation(rng, elements)[..dead] {
            factors[element] = Complex32::ZERO;
        }
        Some(factors)
    }
}
