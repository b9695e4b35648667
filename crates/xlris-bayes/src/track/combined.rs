//! A search's beam for several paths, which the filter's one path does not describe.
//!
//! The paths' phases turn within a wavelength of motion. So one pilot of each step reads that beam, and it
//! serves only while it is stronger than the beam for one path.

use xlris_base::Complex32;
use xlris_codebook::Beam;
use xlris_link::{Link, Probe, Result};

use super::waves::Waves;
use crate::source::Source;

/// The share of the last ratio in the running mean.
const RATE: f64 = 0.3;

pub(super) struct Combined {
    pub beam: Beam,
    /// The running mean of its power over that of the beam for one path.
    advantage: f64,
    /// What it read in this step, if it has been read.
    power: Option<f64>,
}

impl Combined {
    /// Unless `beam` is hardly more than that for the one `source`.
    pub fn new(beam: Beam, source: &Source, waves: &Waves) -> Option<Self> {
        const ONE_PATH: f64 = 0.95;
        const HOPE: f64 = 1.1;
        let power = |beam: &Beam| waves.power(beam, source, Complex32::ZERO);
        let single = waves.best_beam(source, Complex32::ZERO, 1.0);
        if power(&beam) > ONE_PATH * power(&single) {
            return None;
        }
        Some(Self { beam, advantage: HOPE, power: None })
    }

    /// Spends one pilot on it.
    pub fn read(&mut self, link: &mut Link) -> Result<()> {
        self.power = Some(link.sound(&[Probe::Beam(self.beam.clone())])?.power(0).into());
        Ok(())
    }

    /// Sets its reading against the `single` power that the beam for one path would read, and says
    /// whether it should serve this step.
    pub fn weigh(&mut self, single: f64) -> bool {
        const SUDDEN_LOSS: f64 = 0.85;
        let Some(power) = self.power else { return false };
        self.advantage += RATE * ((power / single).min(2.0) - self.advantage);
        self.advantage > 1.0 && power > SUDDEN_LOSS * single
    }

    /// Whether it is no longer worth its pilot.
    pub fn is_outdone(&self) -> bool {
        self.advantage < 0.95
    }

    /// Takes the beam of a `newer` search, if that has read stronger.
    pub fn renew(&mut self, newer: Self) {
        if newer.power > self.power {
            self.beam = newer.beam;
        }
    }
}
