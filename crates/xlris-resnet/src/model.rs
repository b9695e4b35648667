//! A trained network, and its file.

use candle_core::{Device, Tensor};
use serde::{Deserialize, Serialize};
use xlris_codebook::{ReadingKind, Readings};
use xlris_schemes::learned::{Predictor, Scores};

use crate::features::features;
use crate::file::{self, Tensors};
use crate::layers::{Kind, Parameter};
use crate::network::Network;
use crate::window::Window;
use crate::{Design, Epoch, Error, Result};

const FORMAT: &str = "model 1";

/// All that a model's file holds beside its weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Card {
    pub design: Design,
    pub readings: ReadingKind,
    /// What raw readings are divided by.
    pub unit: f32,
    /// The dataset's description: scenario, seed and probes.
    pub trained_on: String,
    pub history: Vec<Epoch>,
}

/// A trained network, run on the CPU.
pub struct Model {
    pub(crate) card: Card,
    pub(crate) network: Network,
}

impl Model {
    /// Its shape.
    pub fn design(&self) -> &Design {
        &self.card.design
    }

    /// The scenario, seed and probes of its dataset, as JSON.
    pub fn trained_on(&self) -> &str {
        &self.card.trained_on
    }

    /// One entry for each epoch that ran.
    pub fn history(&self) -> &[Epoch] {
        &self.card.history
    }

    /// The logits: users × classes.
    pub fn logits(&self, users: &[Readings]) -> Result<Vec<Vec<f32>>> {
        let Card { design, readings: kind, unit, .. } = &self.card;
        if let Some(other) = users
            .iter()
            .find(|readings| readings.len() != design.probes || readings.kind() != *kind)
        {
            let name = |kind| if kind == ReadingKind::Power { "power" } else { "complex" };
            return Err(Error::Mismatch(format!(
                "the network was trained on {} {} readings and got {} {} ones: make `readings` in [scenario] say what the receiver reports",
                design.probes,
                name(*kind),
                other.len(),
                name(other.kind()),
            )));
        }
        if users.is_empty() {
            return Ok(Vec::new());
        }
        let input = Tensor::from_vec(
            features(design, *unit, users),
            ((), design.input_channels()),
            &Device::Cpu,
        )?;
        Ok(self.network.forward(input, None)?.to_vec2()?)
    }

    /// A safetensors file with PyTorch's names and layouts. Taps that touch only padding are 0.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut tensors = Tensors::new();
        let Network { layers, values, running, .. } = &self.network;
        for ((Parameter { name, kind, shape }, value), running) in
            layers.parameters.iter().zip(values).zip(running)
        {
            let mut put = |part: &str, shape: Vec<usize>, values: Vec<f32>| {
                tensors.insert(format!("{name}.{part}"), (shape, values))
            };
            let mut rows: Vec<Vec<f32>> = value.to_vec2()?;
            if let Kind::Weight { window, kernel_axes } = kind {
                let inputs = shape.0 / window.live_taps.len();
                let axes =
                    [&[shape.1, inputs], &[window.kernel.0, window.kernel.1][2 - kernel_axes..]]
                        .concat();
                let mut full = vec![0.0; axes.iter().product()];
                torch_order(window, *shape, |row, column, position| {
                    full[position] = rows[row][column]
                });
                put("weight", axes, full);
                continue;
            }
            rows.extend(running.as_ref().map(Tensor::to_vec2).transpose()?.into_iter().flatten());
            for (part, row) in row_names(kind).iter().zip(rows) {
                put(part, vec![shape.1], row);
            }
        }
        file::encode(FORMAT, &self.card, &tensors)
    }

    /// Reads what [`Self::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (card, mut tensors): (Card, _) = file::decode(FORMAT, bytes)?;
        let layers = card.design.layers();
        let (mut values, mut running) = (Vec::new(), Vec::new());
        for Parameter { name, kind, shape } in &layers.parameters {
            let mut take =
                |part: &str, count| file::take(&mut tensors, &format!("{name}.{part}"), count);
            let mut flat = Vec::new();
            if let Kind::Weight { window, .. } = kind {
                let full = take(
                    "weight",
                    shape.0 / window.live_taps.len() * shape.1 * window.kernel.0 * window.kernel.1,
                )?;
                flat.resize(shape.0 * shape.1, 0.0);
                torch_order(window, *shape, |row, column, position| {
                    flat[row * shape.1 + column] = full[position]
                });
            }
            for part in row_names(kind) {
                flat.extend(take(part, shape.1)?);
            }
            let statistics = flat.split_off(shape.0 * shape.1);
            values.push(Tensor::from_vec(flat, *shape, &Device::Cpu)?);
            running.push(
                (!statistics.is_empty())
                    .then(|| Tensor::from_vec(statistics, *shape, &Device::Cpu))
                    .transpose()?,
            );
        }
        Ok(Self { card, network: Network::frozen(layers, &values, &running)? })
    }
}

/// PyTorch's name for each row of a parameter, then of its running statistics.
fn row_names(kind: &Kind) -> &'static [&'static str] {
    match kind {
        Kind::Weight { .. } => &[],
        Kind::Bias { .. } => &["bias"],
        Kind::Affine { .. } => &["weight", "bias", "running_mean", "running_var"],
    }
}

/// Visits each weight by its row and column here, and its position in outputs × inputs × taps.
fn torch_order(
    window: &Window,
    (rows, columns): (usize, usize),
    mut visit: impl FnMut(usize, usize, usize),
) {
    let (inputs, taps) = (rows / window.live_taps.len(), window.kernel.0 * window.kernel.1);
    // A strip of columns at a time keeps both layouts in the cache.
    for strip in (0..columns).step_by(16) {
        for input in 0..inputs {
            for (live, &tap) in window.live_taps.iter().enumerate() {
                for column in strip..columns.min(strip + 16) {
                    visit(live * inputs + input, column, (column * inputs + input) * taps + tap);
                }
            }
        }
    }
}

impl Predictor for Model {
    fn scores(&self, users: &[Readings]) -> xlris_schemes::Result<Scores> {
        self.logits(users).map(Scores::from).map_err(xlris_schemes::Error::other)
    }
}
