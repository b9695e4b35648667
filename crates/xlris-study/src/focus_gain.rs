//! What an SNR leaves out. Papers differ in it by tens of dB, and seldom say so.

use serde::{Deserialize, Serialize};

/// The SNR of a focused beam at unit path gain, over the stated SNR, for N elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FocusGain {
    /// Channels and beams both have a norm of 1.
    #[serde(rename = "1")]
    One,
    /// Channels have a norm of 1, and each weight of a beam a modulus of 1.
    #[default]
    N,
    /// Each entry of a channel and of a beam has a modulus of 1.
    #[serde(rename = "N^2")]
    NSquared,
}

impl FocusGain {
    /// What turns a stated SNR into 1/σ², in dB: 10·log₁₀(gain / N).
    pub(crate) fn shift_db(self, elements: usize) -> f64 {
        let elements_db = 10.0 * (elements as f64).log10();
        match self {
            Self::One => -elements_db,
            Self::N => 0.0,
            Self::NSquared => elements_db,
        }
    }
}
