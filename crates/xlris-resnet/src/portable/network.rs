//! The forward pass, as a graph of candle's.

use std::collections::HashMap;

use candle_core::{Device, Result, Tensor};

use super::operations::{Gather, normalise, relu};
use crate::layers::{ConvolutionUnit, Layer, Layers, ParameterKind, Shortcut};
use crate::window::Window;

pub(super) struct CandleNetwork {
    pub layers: Layers,
    /// The value of each parameter.
    pub values: Vec<Tensor>,
    /// The running statistics of each parameter that belongs to a batch norm.
    pub running: Vec<Option<Tensor>>,
    convolutions: HashMap<Window, Gather>,
    pools: HashMap<Window, Gather>,
}

/// What one batch norm saw in one pass.
pub(super) struct BatchStatistics {
    pub affine: usize,
    pub mean: Tensor,
    /// Biased.
    pub variance: Tensor,
    pub rows: usize,
}

impl CandleNetwork {
    pub fn new(
        layers: &Layers,
        values: Vec<Tensor>,
        running: Vec<Option<Tensor>>,
        device: &Device,
    ) -> Result<Self> {
        let mut convolutions = HashMap::new();
        for parameter in &layers.parameters {
            if let ParameterKind::Weight { window, .. } = parameter.kind {
                convolutions.insert(window, Gather::for_convolution(window, device)?);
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
        Pass { network: self, statistics: None, dropout: None }.run(inputs)
    }

    /// The same by the batch's own statistics, and with a graph.
    pub fn train(
        &self,
        inputs: &Tensor,
        dropout: Option<Tensor>,
    ) -> Result<(Tensor, Vec<BatchStatistics>)> {
        let mut statistics = Vec::new();
        let logits =
            Pass { network: self, statistics: Some(&mut statistics), dropout }.run(inputs)?;
        Ok((logits, statistics))
    }
}

struct Pass<'a> {
    network: &'a CandleNetwork,
    /// Only in training.
    statistics: Option<&'a mut Vec<BatchStatistics>>,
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
        if self.statistics.is_some() { value.clone() } else { value.detach() }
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

    fn norm(&mut self, affine: usize, x: &Tensor) -> Result<Tensor> {
        let value = self.value(affine);
        if let (None, Some(running)) = (&self.statistics, &self.network.running[affine]) {
            let centred = x.broadcast_sub(&running.narrow(0, 0, 1)?)?;
            return normalise(&centred, &running.narrow(0, 1, 1)?, &value);
        }
        let mean = x.mean_keepdim(0)?;
        let centred = x.broadcast_sub(&mean)?;
        let variance = centred.sqr()?.mean_keepdim(0)?;
        if let Some(statistics) = &mut self.statistics {
            statistics.push(BatchStatistics {
                affine,
                mean: mean.detach(),
                variance: variance.detach(),
                rows: x.dim(0)?,
            });
        }
        normalise(&centred, &variance, &value)
    }
}
