//! Training in candle's own operations, for any device. candle derives the gradients.
//!
//! A GPU waits longer for a launch or a transfer than for these tiny maps. So many batches go to
//! the device at once, nothing comes back during an epoch, and Adam treats all weights as one vector.

mod network;
mod operations;

use candle_core::{D, Device, Tensor};
use candle_nn::ops::log_softmax;

use self::network::CandleNetwork;
use self::operations::blend;
use crate::Result;
use crate::adam::AdamStep;
use crate::engine::{Engine, Minibatch, TrainingState, Weights};
use crate::layers::Layers;

/// One transfer holds about this many values, or one batch.
const VALUES_A_TRANSFER: usize = 1 << 22;
/// A run can be stopped only between two transfers.
const MOST_BATCHES_A_TRANSFER: usize = 16;

pub(crate) struct Portable {
    network: CandleNetwork,
    /// Adam's m, of all parameters in a row.
    first_moments: Tensor,
    /// Adam's v, likewise.
    second_moments: Tensor,
    loss: Tensor,
}

impl Portable {
    pub fn new(layers: &Layers, state: &TrainingState, device: Device) -> Result<Self> {
        Ok(Self {
            network: CandleNetwork::new(layers, &state.weights, &device)?,
            first_moments: Tensor::new(state.first_moments.concat(), &device)?,
            second_moments: Tensor::new(state.second_moments.concat(), &device)?,
            loss: Tensor::new(0f32, &device)?,
        })
    }

    /// Samples × values on the device, in one transfer.
    fn upload<'a>(&self, samples: impl Iterator<Item = &'a Vec<f32>>) -> Result<Tensor> {
        let mut count = 0;
        let mut values = Vec::new();
        for sample in samples {
            count += 1;
            values.extend_from_slice(sample);
        }
        Ok(Tensor::from_vec(values, (count, ()), self.loss.device())?)
    }

    fn adam(&mut self, loss: &Tensor, step: AdamStep) -> Result<()> {
        let store = loss.backward()?;
        let mut gradients = Vec::new();
        for value in &self.network.values {
            let gradient = store.get(value).map_or_else(|| value.zeros_like(), |g| Ok(g.detach()));
            gradients.push(gradient?.flatten_all()?);
        }
        let gradient = Tensor::cat(&gradients, 0)?;
        self.first_moments = blend(&self.first_moments, &gradient, step.beta1)?;
        self.second_moments = blend(&self.second_moments, &gradient.sqr()?, AdamStep::BETA2)?;
        let roots = self.second_moments.sqrt()?;
        let spread = roots.affine(step.root_correction.into(), AdamStep::EPSILON.into())?;
        let change = ((&self.first_moments * f64::from(step.rate))? / spread)?;
        for (value, change) in self.network.values.iter().zip(self.split(&change)?) {
            value.slice_set(&(value.detach() - change)?, 0, 0)?;
        }
        Ok(())
    }

    /// Each parameter's part of a vector of all, without a copy.
    fn split(&self, all: &Tensor) -> Result<Vec<Tensor>> {
        let mut start = 0;
        let mut parts = Vec::new();
        for value in &self.network.values {
            parts.push(all.narrow(0, start, value.elem_count())?.reshape(value.shape())?);
            start += value.elem_count();
        }
        Ok(parts)
    }
}

impl Engine for Portable {
    fn batches_at_once(&self, batch: usize) -> usize {
        let layers = &self.network.layers;
        let sample = layers.input_size.area() * layers.input_channels + layers.channels;
        (VALUES_A_TRANSFER / (batch * sample)).clamp(1, MOST_BATCHES_A_TRANSFER)
    }

    fn train(&mut self, steps: &[(Minibatch, AdamStep)]) -> Result<()> {
        let inputs = self.upload(steps.iter().flat_map(|(batch, _)| &batch.inputs))?;
        let targets = self.upload(steps.iter().flat_map(|(batch, _)| &batch.targets))?;
        let mut dropout = None;
        if self.network.layers.dropout.is_some() {
            dropout = Some(self.upload(steps.iter().flat_map(|(batch, _)| &batch.dropout))?);
        }
        let mut first = 0;
        for (batch, step) in steps {
            let count = batch.inputs.len();
            let own = |all: &Tensor| all.narrow(0, first, count);
            let factors = dropout.as_ref().map(own).transpose()?;
            let logits = self.network.train(&own(&inputs)?, factors)?;
            let likelihood = (log_softmax(&logits, D::Minus1)? * own(&targets)?)?.sum_all()?;
            self.loss = (&self.loss - likelihood.detach())?;
            self.adam(&(likelihood * (-1.0 / count as f64))?, *step)?;
            first += count;
        }
        Ok(())
    }

    fn take_loss(&mut self) -> Result<f64> {
        let loss = self.loss.to_scalar::<f32>()?;
        self.loss = self.loss.zeros_like()?;
        Ok(loss.into())
    }

    fn logits(&self, inputs: &[Vec<f32>]) -> Result<Vec<Vec<f32>>> {
        Ok(self.network.infer(&self.upload(inputs.iter())?)?.to_vec2()?)
    }

    fn state(&self) -> Result<TrainingState> {
        let download = |tensor: &Tensor| Ok(tensor.flatten_all()?.to_vec1()?);
        let download_all = |tensors: &[Tensor]| tensors.iter().map(download).collect::<Result<_>>();
        let mut running = vec![Vec::new(); self.network.values.len()];
        for (&affine, statistics) in &self.network.running {
            running[affine] = download(statistics)?;
        }
        Ok(TrainingState {
            weights: Weights { values: download_all(&self.network.values)?, running },
            first_moments: download_all(&self.split(&self.first_moments)?)?,
            second_moments: download_all(&self.split(&self.second_moments)?)?,
        })
    }
}
