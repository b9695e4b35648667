//! From signals to readings.

use num_complex::Complex32;
use xlris_channel::{Receiver, noise_amplitude};
use xlris_link::Readings;

use crate::truth::{Truth, add_direct};

/// One user's receiver, at one SNR.
pub(crate) struct Meter {
    pub receiver: Receiver,
    pub sigma: f32,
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

    /// y = d + signal + noise, as the site's receiver reports it, with each probe's tones side by side.
    pub fn read(&mut self, truth: &Truth, user: usize, mut signals: Vec<Complex32>) -> Readings {
        let direct = truth.direct(user);
        add_direct(&mut signals, direct);
        self.receiver.read(self.slot, self.sigma, &mut signals);
        self.slot += signals.len() / direct.len();
        Readings::of(truth.site.tone_readings(), signals)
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
}
