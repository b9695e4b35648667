//! A channel that is the same across the band. Its tones then add nothing but SNR, its echoes all share
//! one tap, and the narrowband search is made for that.

use num_complex::Complex32;
use xlris_base::{dot, power};
use xlris_link::Readings;

use super::noise::ToneNoise;
use super::record::BandRecord;
use super::tones::Tones;

/// What counts as flat.
struct Limits {
    /// The most taps over which the surface spreads a response.
    spread: f64,
    /// The most power in all other taps, over the variance of the strongest tap's amplitude between
    /// pilots. A direct path is in no such variance, so it cannot hide a signal at another delay.
    elsewhere: f32,
}

/// A power meter cannot gate echoes out by their delay, so it gains less from the tones.
const COMPLEX_LIMITS: Limits = Limits { spread: 0.3, elsewhere: 0.2 };
const POWER_LIMITS: Limits = Limits { spread: 0.6, elsewhere: 1.0 };
/// The pilots that it takes to tell.
const FEWEST_PILOTS: usize = 4;
/// Noise alone seldom raises a mean power by this factor.
const CHANCE: f32 = 3.0;

/// How the tones of a flat channel make one reading.
#[derive(Clone)]
pub(crate) struct Combiner {
    /// It undoes the channel's delay.
    ramp: Vec<Complex32>,
}

impl Combiner {
    /// If the readings show a signal, and nearly all of it in one tap.
    pub(super) fn of(tones: &Tones, record: &BandRecord, noise: &ToneNoise) -> Option<Self> {
        let limits = if record.has_phase { COMPLEX_LIMITS } else { POWER_LIMITS };
        if tones.spread > limits.spread || record.len() < FEWEST_PILOTS {
            return None;
        }
        let turns = noise.alignment.iter().cycle();
        let taps =
            tones.to_taps(record.readings.iter().zip(turns).map(|(y, turn)| y * turn).collect());
        let pilots = record.len() as f32;
        let tap = |number: usize| taps[number..].iter().step_by(tones.len());
        let mean = tap(0).map(|value| value.norm()).sum::<f32>() / pilots;
        let variance = tap(0).map(|value| (value.norm() - mean).powi(2)).sum::<f32>() / pilots;
        let excess = |number: usize| {
            let mean = power(&tap(number).copied().collect::<Vec<_>>()) / pilots;
            (mean - CHANCE * noise.floor).max(0.0)
        };
        let elsewhere: f32 = (1..tones.len()).map(excess).sum();
        let is_flat = variance > CHANCE * noise.floor && elsewhere < limits.elsewhere * variance;
        if is_flat { Some(Self { ramp: noise.alignment.clone() }) } else { None }
    }

    /// One reading for each pilot: its signal at that delay, or its mean power.
    pub fn combine(&self, pilots: &[Readings]) -> Readings {
        let signal = |pilot: &Readings| match pilot {
            Readings::Complex(tones) => Some(dot(tones, &self.ramp) / tones.len() as f32),
            Readings::Power(_) => None,
        };
        match pilots.iter().map(signal).collect() {
            Some(signals) => Readings::Complex(signals),
            None => Readings::Power(
                pilots.iter().map(|pilot| pilot.clone().over_band(1).power(0)).collect(),
            ),
        }
    }
}
