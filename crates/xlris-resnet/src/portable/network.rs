//! The forward pass, as a graph of candle's.

use std::collections::HashMap;

use candle_core::{Device, Result, Tensor, Var};

use super::operations::{Gather, blend, normalise, relu};
use crate::engine::Weights;
use crate::layers::{ConvolutionUnit, Layer, Layers, NORM_MOMENTUM, ParameterKind, Shortcut};
use crate::window::Window;

/// The running means over the running variances, by the position of their batch norm's parameter.
type RunningStatistics = HashMap<usize, Tensor>;

pub(super) struct CandleNetwork {
    pub layers: Layers,
    /// The value of each parameter.
    pub values: Vec<Tensor>,
    pub running: RunningStatistics,
    convolutions: HashMap<Window, Gather>,
    pools: HashMap<Window, Gather>,
}

impl CandleNetwork {
    pub fn new(layers: &Layers, weights: &Weights, device: &Device) -> Result<Self> {
        let mut values = Vec::new();
        let mut running = HashMap::new();
        let mut convolutions = HashMap::new();
        for (number, parameter) in layers.parameters.iter().enumerate() {
            let shape = parameter.shape();
            values.push(Var::from_slice(&weights.values[number], shape, device)?.into_inner());
            if let ParameterKind::Weight { window, .. } = parameter.kind {
                convolutions.insert(window, Gather::for_convolution(window, device)?);
            } else if parameter.is_affine() {
                running
                    .insert(number, Tensor::from_slice(&weights.running[number], shape, device)?);
            }
        }
        let mut pools = HashMap::new();
        for layer in &layers.layers {
            if let &Layer::MaxPool(window) = layer {
                pools.insert(window, Gather::for_max_pool(window, device)?);
            }
        }
        Ok(Self { layers: layers.clone(), values, running, convolutions, pools })
    }

    /// Batch × (positions · channels) to batch × classes, by the running statistics.
    pub fn infer(&self, inputs: &Tensor) -> Result<Tensor> {
        Pass { network: self, updated: None, dropout: None }.run(inputs)
    }

    /// The same by the batch's own statistics, which move the running ones, and with a graph.
    pub fn train(&mut self, inputs: &Tensor, dropout: Option<Tensor>) -> Result<Tensor> {
        let mut updated = HashMap::new();
        let logits = Pass { network: self, updated: Some(&mut updated), dropout }.run(inputs)?;
        self.running = updated;
        Ok(logits)
    }
}

struct Pass<'a> {
    network: &'a CandleNetwork,
    /// Only in training.
    updated: Option<&'a mut RunningStatistics>,
    dropout: Option<Tensor>,
}

impl Pass<'_> {
    fn run(mut self, inputs: &Tensor) -> Result<Tensor> {
        let layers = &self.network.layers;
        let mut x = inputs.reshape(((), layers.input_channels))?;
        for layer in &layers.layers {
            x = self.apply(layer, x)?;
        }
        Ok(x)
    }

    fn apply(&mut self, layer: &Layer, x: Tensor) -> Result<Tensor> {
        match layer {
            Layer::Units { units, shortcut } => self.units(units, shortcut, x),
            Layer::Norm { affine } => self.norm(*affine, &x),
            Layer::MaxPool(window) => self.network.pools[window].max_pool(&x),
            Layer::AveragePool { positions: 1 } => Ok(x),
            Layer::AveragePool { positions } => x.reshape(((), *positions, x.dim(1)?))?.mean(1),
            Layer::Dropout => match &self.dropout {
                Some(factors) => x * factors,
                None => Ok(x),
            },
            Layer::Linear { window, weight, bias } => {
                self.convolve(&x, window, *weight)?.broadcast_add(&self.value(*bias))
            }
        }
    }

    fn value(&self, parameter: usize) -> Tensor {
        let value = &self.network.values[parameter];
        if self.updated.is_some() { value.clone() } else { value.detach() }
    }

    fn convolve(&self, x: &Tensor, window: &Window, weight: usize) -> Result<Tensor> {
        self.network.convolutions[window].convolve(x, &self.value(weight))
    }

    fn units(
        &mut self,
        units: &[ConvolutionUnit],
        shortcut: &Shortcut,
        mut x: Tensor,
    ) -> Result<Tensor> {
        let shortcut = match shortcut {
            Shortcut::None => None,
            Shortcut::Identity => Some(x.clone()),
            Shortcut::Projection(unit) => Some(self.unit(unit, &x)?),
        };
        for (number, unit) in (1..).zip(units) {
            x = self.unit(unit, &x)?;
            if let Some(shortcut) = &shortcut
                && number == units.len()
            {
                x = (x + shortcut)?;
            }
            x = relu(&x)?;
        }
        Ok(x)
    }

    fn unit(&mut self, unit: &ConvolutionUnit, x: &Tensor) -> Result<Tensor> {
        self.norm(unit.affine, &self.convolve(x, &unit.window, unit.weight)?)
    }

    /// In training, running ← (1 − m) · running + m · batch, with the batch's variance made unbiased.
    fn norm(&mut self, affine: usize, x: &Tensor) -> Result<Tensor> {
        let value = self.value(affine);
        let running = &self.network.running[&affine];
        let Some(updated) = &mut self.updated else {
            let centred = x.broadcast_sub(&running.narrow(0, 0, 1)?)?;
            return normalise(&centred, &running.narrow(0, 1, 1)?, &value);
        };
        let mean = x.mean_keepdim(0)?;
        let centred = x.broadcast_sub(&mean)?;
        let variance = centred.sqr()?.mean_keepdim(0)?;
        let rows = x.dim(0)?;
        let unbiased = (variance.detach() * (rows as f64 / (rows.max(2) - 1) as f64))?;
        let of_batch = Tensor::cat(&[mean.detach(), unbiased], 0)?;
        updated.insert(affine, blend(running, &of_batch, 1.0 - NORM_MOMENTUM)?);
        normalise(&centred, &variance, &value)
    }
}
