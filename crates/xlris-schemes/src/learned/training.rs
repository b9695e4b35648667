//! The `[training]` of a study: what any learner of a [`Predictor`](super::Predictor) is told.

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, within};
use xlris_geometry::Span;

/// The most samples that a dataset may hold.
const MAX_SAMPLES: usize = 10_000_000;

/// How the learning rate moves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Schedule {
    /// One rise and fall over all the epochs, which suits a short run.
    #[default]
    OneCycle,
    /// The paper's: halve after two epochs without a better validation accuracy, and stop below 10⁻⁶.
    Plateau,
}

/// Where the samples' labels come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Labels {
    /// The best codeword for the line of sight.
    Noiseless,
    /// The strongest reading of one noisy sweep, as in the paper's four steps.
    Sweep,
}

/// Where networks are trained.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Device {
    /// The CPU, with tuned kernels. Their products take bfloat16 factors where that is faster.
    #[default]
    Cpu,
    /// The same kernels, with single-precision factors on every CPU.
    // Studies of version 2 may have the other name.
    #[serde(alias = "cpu-portable")]
    CpuF32,
    /// The first NVIDIA GPU. Its products take TF32 factors where it has them.
    Cuda,
}

/// How much data networks get, and how they learn from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Training {
    /// The samples of an epoch. Every tenth validates, and a file with fewer is gone through
    /// repeatedly. Default: 20,000.
    pub samples: usize,
    /// The most passes over the samples. Default: 10.
    pub epochs: usize,
    /// The samples of a step. Default: 128.
    pub batch: usize,
    /// How the learning rate moves. The paper's `"plateau"` halves it after two epochs without a
    /// better validation accuracy, and stops below 10⁻⁶. Default: `"one-cycle"`.
    pub schedule: Schedule,
    /// The highest learning rate. Default: 0.002, or 0.005 for `"plateau"`.
    pub learning_rate: Option<f64>,
    /// Each epoch adds fresh noise to each sample, at an SNR in this range or at this one value.
    /// Under a link budget it counts from that budget's own SNR. Default: `[-10, 20]`; 0 under a
    /// link budget.
    pub snr_range_db: Option<Span>,
    /// With `"sweep"`, a label is the strongest reading of one noisy sweep, at an SNR from that range.
    /// A recording's labels are always its own sweeps'. Default: `"noiseless"`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<Labels>,
    /// Where the training runs: also `"cpu-f32"` to keep to single precision, or `"cuda"` for an
    /// NVIDIA GPU. Default: `"cpu"`.
    pub device: Device,
    /// Decides the first weights, the samples' order and their noise. A list trains again on the
    /// same samples, for the same test users. Default: the study's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
}

impl Default for Training {
    fn default() -> Self {
        Self {
            samples: 20_000,
            epochs: 10,
            batch: 128,
            schedule: Schedule::OneCycle,
            learning_rate: None,
            snr_range_db: None,
            labels: None,
            device: Device::Cpu,
            seed: None,
        }
    }
}

impl Training {
    /// The highest learning rate.
    pub fn peak_rate(&self) -> f64 {
        self.learning_rate.unwrap_or(if self.schedule == Schedule::Plateau { 0.005 } else { 0.002 })
    }

    /// The range of the samples' SNR, in dB.
    pub fn snr_range(&self) -> Span {
        self.snr_range_db.unwrap_or(Span::between(-10.0, 20.0))
    }

    /// Checks every value, and writes out the defaults.
    pub fn resolve(&mut self) -> Result<(), Invalid> {
        within("samples", self.samples, 10..=MAX_SAMPLES)?;
        within("epochs", self.epochs, 1..=100_000)?;
        within("batch", self.batch, 2..=65_536)?;
        self.learning_rate = Some(within("learning_rate", self.peak_rate(), 1e-6..=1.0)?);
        let snr_range = *self.snr_range_db.insert(self.snr_range());
        within("snr_range_db", snr_range.low, -100.0..=100.0)?;
        within("snr_range_db", snr_range.high, snr_range.low..=100.0)?;
        Ok(())
    }
}

/// What one epoch reached. The built-in networks' losses are cross-entropies in log₁₀, as in the
/// paper's (25).
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EpochSummary {
    /// The mean loss over the epoch's batches.
    pub loss: f64,
    /// The mean loss of the validation samples.
    pub validation_loss: f64,
    /// The share of the validation samples whose highest score is their label's.
    pub validation_accuracy: f64,
    /// The learning rate of the epoch's last step.
    pub learning_rate: f64,
}
