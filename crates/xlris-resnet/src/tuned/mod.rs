//! The networks on the CPU, with kernels of their own and gradients by hand.
//!
//! Products take most of a step, and the rest waits for the memory. So batch norm takes its sums,
//! and Adam its step, on each piece while that is in the cache, and no whole gradient is ever
//! stored. A layer of ResNet-18 has as few as 8 pieces, which bounds what more threads can gain.

mod backward;
mod bf16;
mod convolution;
mod forward;
mod maps;
mod matrix;
mod norm;
mod parameters;
mod pool;
mod prefetch;
mod product;
mod row;
mod rows;
mod tape;
mod threads;
mod tiles;

use self::backward::{Backward, Gradient};
use self::forward::Forward;
pub(crate) use self::parameters::CpuNetwork;
pub(crate) use self::product::Precision;
use self::row::PanelRow;
use self::rows::PanelRows;
pub(crate) use self::threads::Threads;
use crate::Result;
use crate::adam::AdamStep;
use crate::engine::{Engine, Minibatch, TrainingState};
use crate::layers::Layers;
use crate::loss::cross_entropy;

impl CpuNetwork {
    /// Samples × classes, always in single precision.
    pub fn logits(&self, inputs: &[Vec<f32>], threads: Threads) -> Vec<Vec<f32>> {
        let precision = Precision::Single;
        let forward = Forward { network: self, precision, threads, training: None };
        let (logits, _) = forward.run(inputs);
        (0..inputs.len()).map(|sample| logits.of_sample(sample)).collect()
    }
}

/// A network in training, on the threads of the caller's pool.
pub(crate) struct Tuned {
    network: CpuNetwork,
    precision: Precision,
    loss: f64,
}

impl Tuned {
    pub fn new(layers: &Layers, state: &TrainingState, precision: Precision) -> Self {
        let mut network = CpuNetwork::new(layers, &state.weights);
        for (number, matrix) in network.values.iter_mut().enumerate() {
            matrix.write(|block| &mut block.first_moments, &state.first_moments[number]);
            matrix.write(|block| &mut block.second_moments, &state.second_moments[number]);
            for block in &mut matrix.blocks {
                block.round(precision);
            }
        }
        Self { network, precision, loss: 0.0 }
    }
}

impl Engine for Tuned {
    fn train(&mut self, batch: &Minibatch, step: AdamStep) -> Result<()> {
        let network = &mut self.network;
        let precision = self.precision;
        let dropout = &batch.dropout[..];
        let threads = Threads::Pool;
        let (logits, tape) =
            Forward { network, precision, threads, training: Some(dropout) }.run(&batch.inputs);

        let shape = logits.shape;
        let losses = threads.map(shape.batch, |sample| {
            cross_entropy(&logits.of_sample(sample), &batch.targets[sample])
        });
        drop(logits);
        self.loss += losses.iter().map(|sample| f64::from(sample.loss)).sum::<f64>();
        let share = 1.0 / shape.batch as f32;
        let gradient = Gradient::new(shape, |place| {
            let losses = &losses[shape.samples(place)];
            PanelRows::from_fn(losses.len(), |sample| {
                let row = PanelRow::of_panel(&losses[sample].gradient, place.panel);
                PanelRow::from_fn(|c| row[c] * share)
            })
        });
        Backward { network, precision, dropout, step }.run(tape, gradient);
        Ok(())
    }

    fn take_loss(&mut self) -> Result<f64> {
        Ok(std::mem::take(&mut self.loss))
    }

    fn logits(&mut self, inputs: &[Vec<f32>]) -> Result<Vec<Vec<f32>>> {
        Ok(self.network.logits(inputs, Threads::Pool))
    }

    fn state(&self) -> Result<TrainingState> {
        let matrices = || self.network.values.iter();
        Ok(TrainingState {
            weights: self.network.weights(),
            first_moments: matrices().map(|all| all.read(|block| &block.first_moments)).collect(),
            second_moments: matrices().map(|all| all.read(|block| &block.second_moments)).collect(),
        })
    }
}
