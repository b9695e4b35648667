//! From signals to readings.

use num_complex::Complex32;
use xlris_channel::{Receiver, noise_amplitude};
use xlris_link::Readings;

use crate::truth::Truth;

/// One user's receiver, at one SNR.
pub(crate) struct Meter {
    receiver: Receiver,
    sigma: f32,
    slot: usize,
}

impl Meter {
    pub fn new(receiver: Receiver) -> Self {
        Self { receiver, sigma: 0.0, slot: 0 }
    }

    /// Starts again at slot 0, and so meets the same noise.
    pub fn restart(&mut self, snr_db: f64) {
        self.sigma = noise_amplitude(snr_db);
        self.slot = 0;
    }

    /// One reading for each probe: as the site's receiver reports it, or over a band the mean power.
    pub fn read(&mut self, truth: &Truth, user: usize, signals: Vec<Complex32>) -> Readings {
        let received = self.receive(truth.direct(user), signals);
        match truth.site.band().tones() {
            1 => Readings::of(truth.site.readings(), received),
            tones => Readings::of_band(&received, tones),
        }
    }

    /// Each probe's readings on all tones.
    pub fn read_tones(
        &mut self,
        truth: &Truth,
        user: usize,
        signals: Vec<Complex32>,
    ) -> Vec<Readings> {
        let received = self.receive(truth.direct(user), signals);
        Readings::of(truth.site.tone_readings(), received).by_probe(truth.site.band().tones())
    }

    /// The strongest of the `count` readings of a near sweep, where bounds find it more quickly.
    pub fn strongest(&mut self, truth: &Truth, user: usize, count: usize) -> Option<u32> {
        // A user's bounds hold for one stretch of its noise, and for signals that do not turn.
        if self.slot > 0 || self.receiver.drifts() {
            return None;
        }
        let index = truth.strongest(user, self.sigma, self.receiver.unit_noise(0, count))?;
        self.slot = count;
        Some(index)
    }

    /// yₖ = dₖ + signalₖ + noise, with each probe's tones side by side.
    fn receive(&mut self, direct: &[Complex32], mut signals: Vec<Complex32>) -> Vec<Complex32> {
        add_direct(&mut signals, direct);
        self.receiver.read(self.slot, self.sigma, &mut signals);
        self.slot += signals.len() / direct.len();
        signals
    }
}

/// signalₖ += dₖ, with each probe's tones side by side.
pub fn add_direct(signals: &mut [Complex32], direct: &[Complex32]) {
    match *direct {
        [Complex32::ZERO] => {}
        // On its own, one tone runs in vectors.
        [direct] => signals.iter_mut().for_each(|signal| *signal += direct),
        _ => signals.iter_mut().zip(direct.iter().cycle()).for_each(|(signal, d)| *signal += d),
    }
}
