//! Adam, with moments that can be saved. candle's own hides them.

use candle_core::backprop::GradStore;
use candle_core::{Result, Tensor};

use crate::network::Network;

/// The constants of one step: w −= rate · m / (√v · root_correction + ε).
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub beta1: f32,
    /// The learning rate over the first moment's bias.
    pub rate: f32,
    /// One over the root of the second moment's bias.
    pub root_correction: f32,
}

impl Step {
    pub const BETA2: f32 = 0.999;
    pub const EPSILON: f32 = 1e-8;

    /// Step `number`, counted from 1.
    pub fn new(number: usize, learning_rate: f64, beta1: f64) -> Self {
        let bias = |beta: f64| 1.0 - beta.powf(number as f64);
        Self {
            beta1: beta1 as f32,
            rate: (learning_rate / bias(beta1)) as f32,
            root_correction: bias(Self::BETA2.into()).sqrt().recip() as f32,
        }
    }
}

pub(crate) struct Adam {
    /// The first and second moment of each parameter.
    pub moments: Vec<[Tensor; 2]>,
}

impl Adam {
    pub fn new(network: &Network) -> Result<Self> {
        let moments =
            network.values.iter().map(|value| Ok([value.zeros_like()?, value.zeros_like()?]));
        Ok(Self { moments: moments.collect::<Result<_>>()? })
    }

    pub fn update(&self, network: &Network, gradients: &GradStore, step: Step) -> Result<()> {
        for (value, moments) in network.values.iter().zip(&self.moments) {
            if let Some(gradient) = gradients.get(value) {
                network.kernels.adam(value, gradient, moments, step)?;
            }
        }
        Ok(())
    }
}
