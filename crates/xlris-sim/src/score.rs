//! How good a beam is for one user.

/// What a beam brings, beside the most that the hardware could have brought.
///
/// Powers are without noise, and in the unit in which the noise's is 1/SNR. Over a band they are
/// means over the tones.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// |y|² = |d + Γᵀh|², over the whole channel.
    pub power: f64,
    /// The most that any beam of this hardware gives. A recording's hardware is its codebook.
    pub best_power: f64,
    /// `power` / `best_power`.
    pub efficiency: f64,
    /// |Γᵀc|² over the best near codeword's, on the line of sight c. Without a codebook there is none.
    pub gain: Option<f64>,
    /// |Γᵀc|² / N. A recording has no c.
    pub focus: Option<f64>,
    /// The power that the rate is computed from. A recording has no noise to set it against.
    pub signal_power: Option<f64>,
    /// That power on each tone of a wide band, and else nothing.
    pub tone_powers: Vec<f64>,
}

impl Score {
    /// The score of a beam that brings `power`, where nothing else is known.
    pub(crate) fn of_powers(power: f64, best_power: f64) -> Self {
        // A beam's sum is in `f32` and the best one's in `f64`, so the best may pass 1 by rounding.
        let efficiency = (power / best_power.max(f64::MIN_POSITIVE)).min(1.0);
        Self { power, best_power, efficiency, ..Self::default() }
    }

    /// log₂(1 + signal power · SNR), in bit/s/Hz. Over a band, its mean over the tones.
    pub fn rate(&self, snr_db: f64) -> Option<f64> {
        let snr = 10f64.powf(snr_db / 10.0);
        let rate = |power: f64| (power * snr).ln_1p() / std::f64::consts::LN_2;
        if self.tone_powers.is_empty() {
            return self.signal_power.map(rate);
        }
        let sum: f64 = self.tone_powers.iter().copied().map(rate).sum();
        Some(sum / self.tone_powers.len() as f64)
    }
}
