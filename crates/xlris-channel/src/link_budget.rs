//! Watts and metres, in place of an SNR.

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, within};

/// The powers and the antennas at both ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LinkBudget {
    /// What the base station, or the whole array, sends. It lies within ±100.
    pub tx_power_dbm: f64,
    /// The peak gain of a horn that is aimed at the surface's centre, from −30 to 50. Default: 0.
    #[serde(default)]
    pub tx_gain_dbi: f64,
    /// The receiver's gain in every direction, from −30 to 60. Default: 0.
    #[serde(default)]
    pub rx_gain_dbi: f64,
    /// The noise power in one reading, from −200 to 0.
    pub noise_dbm: f64,
}

impl LinkBudget {
    /// Refuses values that no link has.
    pub fn check(&self) -> Result<(), Invalid> {
        within("tx_power_dbm", self.tx_power_dbm, -100.0..=100.0)?;
        within("tx_gain_dbi", self.tx_gain_dbi, -30.0..=50.0)?;
        within("rx_gain_dbi", self.rx_gain_dbi, -30.0..=60.0)?;
        within("noise_dbm", self.noise_dbm, -200.0..=0.0)?;
        Ok(())
    }

    /// √(Pₜ·Gᵣ/σ²): it turns a gain into an amplitude in units of the noise's.
    pub(crate) fn amplitude_over_noise(&self) -> f64 {
        10f64.powf((self.tx_power_dbm + self.rx_gain_dbi - self.noise_dbm) / 20.0)
    }
}
