//! What a receiver does to a noiseless signal.

use num_complex::Complex32;
use rand::rngs::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use xlris_base::random::{complex_normals, uniform, unit_phasor};
use xlris_channel::{add_noise, noise_amplitude};
use xlris_geometry::Span;
use xlris_link::{ReadingKind, Readings};

/// What stands between a noiseless sample and a reading. Its variants are those of the dataset format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Noise {
    /// CN(0, σ²) on each signal, then a receiver of this kind.
    Thermal(ReadingKind),
    /// A Gaussian error on each power.
    Jitter {
        /// Its rms, in dB.
        db: f32,
    },
    /// CN(0, σ²) on each tone, then the mean power of each probe's tones.
    Band {
        /// K.
        tones: u16,
    },
}

impl Noise {
    /// What the readings hold.
    pub fn kind(self) -> ReadingKind {
        match self {
            Self::Thermal(kind) => kind,
            Self::Jitter { .. } | Self::Band { .. } => ReadingKind::Power,
        }
    }

    /// The signals that a sample has for each probe.
    pub fn tones(self) -> usize {
        match self {
            Self::Band { tones } => usize::from(tones).max(1),
            Self::Thermal(_) | Self::Jitter { .. } => 1,
        }
    }

    /// Reads `signals` once, at one SNR drawn uniformly from `snr_range_db`.
    ///
    /// A channel's common phase is uniform, so it is drawn afresh too.
    pub fn read(self, signals: &[Complex32], snr_range_db: Span, rng: &mut ChaCha8Rng) -> Readings {
        let sigma = noise_amplitude(snr_range_db.at_share(uniform(rng)));
        let unit_noise = complex_normals(rng, signals.len());
        match self {
            Self::Thermal(kind) => {
                let turn = unit_phasor(rng);
                let mut turned: Vec<Complex32> =
                    signals.iter().map(|signal| signal * turn).collect();
                add_noise(&mut turned, &unit_noise, sigma, 1.0);
                Readings::of(kind, turned)
            }
            Self::Band { .. } => {
                let mut noisy = signals.to_vec();
                add_noise(&mut noisy, &unit_noise, sigma, 1.0);
                Readings::of(ReadingKind::Power, noisy).over_band(signals.len() / self.tones())
            }
            Self::Jitter { db } => {
                let pairs = signals.iter().zip(unit_noise);
                Readings::Power(pairs.map(|(y, noise)| jittered(y.norm_sqr(), db, noise)).collect())
            }
        }
    }
}

/// `power` with a Gaussian error of `db` rms, taken from one draw of CN(0, 1).
pub(crate) fn jittered(power: f32, db: f32, unit_noise: Complex32) -> f32 {
    power * 10f32.powf(db * unit_noise.re * std::f32::consts::SQRT_2 / 10.0)
}
