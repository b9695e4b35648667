//! How far an estimate of a channel is from the truth.

use num_complex::{Complex32, Complex64};
use xlris_base::{energy, widen};

/// One user's part of the NMSE, over all tones and in the channel's unit.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct EstimateError {
    /// ‖ĥ − h‖².
    pub error_energy: f64,
    /// ‖h‖².
    pub channel_energy: f64,
}

impl EstimateError {
    /// Of an `estimate` in a `unit`. Where its phase is free, each `stretch` of it is first turned by
    /// the best one, which is that of ĥᴴh.
    pub(crate) fn of(
        estimate: &[Complex32],
        unit: f32,
        channel: &[Complex32],
        stretch: Option<usize>,
    ) -> Self {
        let length = stretch.unwrap_or(channel.len());
        let mut error_energy = 0.0;
        for (estimate, channel) in estimate.chunks(length).zip(channel.chunks(length)) {
            let pairs =
                || estimate.iter().zip(channel).map(|(&own, &truth)| (widen(own), widen(truth)));
            let mut factor = Complex64::from(f64::from(unit).recip());
            if stretch.is_some() {
                let overlap: Complex64 = pairs().map(|(own, truth)| own.conj() * truth).sum();
                factor *= Complex64::cis(overlap.arg());
            }
            error_energy +=
                pairs().map(|(own, truth)| (own * factor - truth).norm_sqr()).sum::<f64>();
        }
        Self { error_energy, channel_energy: energy(channel) }
    }
}
