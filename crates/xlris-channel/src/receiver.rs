//! What the receiver does to a pilot.

use num_complex::Complex32;
use rand::rngs::ChaCha8Rng;
use xlris_base::multiply;
use xlris_base::random::{Part, Streams, complex_normals, normal};
use xlris_base::simd::{vectorised, wrapped_phasor};

use crate::impairments::Impairments;
use crate::model::UserId;

/// σ = 10^(−SNR/20): the SNR is 1/σ², before the surface's gain.
pub fn noise_amplitude(snr_db: f64) -> f32 {
    10f64.powf(-snr_db / 20.0) as f32
}

/// signal ← scale · (signal + σ · noise), for draws of CN(0, 1).
pub fn add_noise(signals: &mut [Complex32], unit_noise: &[Complex32], sigma: f32, scale: f32) {
    let pairs = signals.iter_mut().zip(unit_noise);
    vectorised(
        #[inline(always)]
        move || {
            // Copies of its own, which no store can change.
            let sigma = sigma;
            let scale = scale;
            for (signal, noise) in pairs {
                *signal = (*signal + noise * sigma) * scale;
            }
        },
    );
}

/// One user's receiver at one step.
///
/// Its noise and phase belong to the pilot's slot, so every scheme and SNR meets the same draws.
#[derive(Debug)]
pub struct Receiver {
    noise_rng: ChaCha8Rng,
    unit_noise: Vec<Complex32>,
    drift_rng: ChaCha8Rng,
    drift_turns: f64,
    phase_turns: f64,
    rotations: Vec<Complex32>,
    scale: f32,
    tones: usize,
}

impl Receiver {
    /// The receiver of one user.
    pub fn new(impairments: &Impairments, streams: Streams, id: UserId) -> Self {
        Self {
            noise_rng: streams.stream(Part::Noise, id.stream_index(), id.episode as u64),
            unit_noise: Vec::new(),
            drift_rng: streams.stream(Part::Drift, id.stream_index(), id.episode as u64),
            drift_turns: impairments.phase_drift_deg / 360.0,
            phase_turns: 0.0,
            rotations: Vec::new(),
            scale: impairments.reading_scale as f32,
            tones: 1,
        }
    }

    /// The same receiver, which reads each slot on `tones`: each with its own noise, all with one phase.
    pub fn with_tones(self, tones: usize) -> Self {
        Self { tones, ..self }
    }

    /// Whether its phase moves from slot to slot.
    pub fn drifts(&self) -> bool {
        self.drift_turns > 0.0
    }

    /// Its factor on every reading.
    pub fn scale(&self) -> f32 {
        self.scale
    }

    /// The CN(0, 1) noise of `count` slots from `first_slot` on, with each one's tones side by side.
    pub fn unit_noise(&mut self, first_slot: usize, count: usize) -> &[Complex32] {
        let missing = ((first_slot + count) * self.tones).saturating_sub(self.unit_noise.len());
        if missing > 0 {
            self.unit_noise
                .extend(complex_normals(&mut self.noise_rng, missing.next_multiple_of(32)));
        }
        &self.unit_noise[first_slot * self.tones..][..count * self.tones]
    }

    /// Turns the signals of consecutive slots into readings: scale · (drift · signal + σ · noise).
    pub fn read(&mut self, first_slot: usize, sigma: f32, signals: &mut [Complex32]) {
        let slots = signals.len() / self.tones;
        if self.drifts() {
            while self.rotations.len() < first_slot + slots {
                self.phase_turns += self.drift_turns * f64::from(normal(&mut self.drift_rng));
                self.rotations.push(wrapped_phasor(self.phase_turns));
            }
            let rotations = &self.rotations[first_slot..][..slots];
            if self.tones == 1 {
                multiply(signals, rotations, 1.0);
            } else {
                for (number, signal) in signals.iter_mut().enumerate() {
                    *signal *= rotations[number / self.tones];
                }
            }
        }
        let scale = self.scale;
        let noise = self.unit_noise(first_slot, slots);
        add_noise(signals, noise, sigma, scale);
    }
}
