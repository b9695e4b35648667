//! A trained network.

use xlris_schemes::learned::{Predictor, Scores};
use xlris_schemes::{ReadingKind, Readings};

use crate::engine::Weights;
use crate::features::features;
use crate::metadata::Metadata;
use crate::tuned::{CpuNetwork, Threads};
use crate::{Design, EpochSummary, Error, Result, file, torch};

const FORMAT: &str = "model 1";

/// A trained network, run on the caller's thread in single precision.
pub struct Model {
    metadata: Metadata,
    network: CpuNetwork,
}

impl Model {
    pub(crate) fn new(metadata: Metadata, weights: &Weights) -> Self {
        Self { network: CpuNetwork::new(&metadata.design.layers(), weights), metadata }
    }

    /// Its shape.
    pub fn design(&self) -> &Design {
        &self.metadata.design
    }

    /// The scenario, seed and probes of its dataset, as JSON.
    pub fn trained_on(&self) -> &str {
        &self.metadata.trained_on
    }

    /// One entry for each epoch that ran.
    pub fn history(&self) -> &[EpochSummary] {
        &self.metadata.history
    }

    /// The logits: users × classes.
    pub fn logits(&self, users: &[Readings]) -> Result<Vec<Vec<f32>>> {
        let mut inputs = Vec::with_capacity(users.len());
        for readings in users {
            self.check(readings)?;
            inputs.push(features(self.design(), self.metadata.unit, readings));
        }
        Ok(self.network.logits(&inputs, Threads::One))
    }

    /// A safetensors file with PyTorch's names and layouts. Equal models give equal bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let tensors = torch::to_tensors(&self.design().layers(), &self.network.weights());
        file::encode(FORMAT, &self.metadata, &tensors)
    }

    /// Reads what [`Self::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (metadata, tensors) = file::decode(FORMAT, bytes)?;
        let weights = torch::from_tensors(&metadata.design.layers(), tensors)?;
        Ok(Self::new(metadata, &weights))
    }

    fn check(&self, readings: &Readings) -> Result<()> {
        if readings.len() == self.design().probes && readings.kind() == self.metadata.readings {
            return Ok(());
        }
        let name = |kind| if kind == ReadingKind::Power { "power" } else { "complex" };
        Err(Error::Mismatch(format!(
            "the network was trained on {} {} readings and got {} {} ones: make `readings` in \
             [scenario] say what the receiver reports",
            self.design().probes,
            name(self.metadata.readings),
            readings.len(),
            name(readings.kind()),
        )))
    }
}

impl Predictor for Model {
    fn scores(&self, users: &[Readings]) -> xlris_schemes::Result<Scores> {
        self.logits(users).map(Scores::from).map_err(xlris_schemes::Error::other)
    }
}
