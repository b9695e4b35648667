//! Training on an NVIDIA GPU, with cuBLAS for the products and `kernels.cu` for the rest.
//!
//! On these tiny maps a GPU waits longer for a launch than for the work. So a whole step is recorded
//! once for each size of batch, and then costs one transfer and one launch. The host makes the next
//! batch meanwhile, with the same noise as for any other device.

mod memory;
mod network;
mod pass;
mod recorder;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use self::network::GpuNetwork;
use self::pass::Pass;
use crate::Result;
use crate::adam::AdamStep;
use crate::engine::{Engine, Minibatch, TrainingState, Weights};
use crate::layers::Layers;

pub(crate) struct Cuda {
    /// By their samples, and by whether they train.
    passes: BTreeMap<(usize, bool), Pass>,
    network: GpuNetwork,
}

impl Cuda {
    pub fn new(layers: &Layers, state: &TrainingState, in_tf32: bool) -> Result<Self> {
        Ok(Self { passes: BTreeMap::new(), network: GpuNetwork::new(layers, state, in_tf32)? })
    }

    /// Starts a pass on the lists of its feed, and does not wait for it.
    fn start(&mut self, samples: usize, trains: bool, feed: &[Vec<f32>]) -> Result<&Pass> {
        let pass = match self.passes.entry((samples, trains)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Pass::record(&self.network, samples, trains)?),
        };
        pass.feed.write(feed)?;
        pass.graph.launch(&self.network.stream)?;
        Ok(pass)
    }
}

impl Drop for Cuda {
    /// The memory may be freed by a thread that has never met the GPU.
    fn drop(&mut self) {
        let _ = self.network.stream.context().bind_to_thread();
    }
}

impl Engine for Cuda {
    fn train(&mut self, batch: &Minibatch, step: AdamStep) -> Result<()> {
        let step = vec![step.beta1, step.rate, step.root_correction];
        let feed = [batch.inputs.concat(), batch.targets.concat(), batch.dropout.concat(), step];
        self.start(batch.inputs.len(), true, &feed).map(drop)
    }

    fn take_loss(&mut self) -> Result<f64> {
        let mut total = 0.0;
        for (&(_, trains), pass) in &mut self.passes {
            if trains {
                total += pass.output.read()?[0].iter().copied().map(f64::from).sum::<f64>();
                pass.output.write(&[])?;
            }
        }
        Ok(total)
    }

    fn logits(&mut self, inputs: &[Vec<f32>]) -> Result<Vec<Vec<f32>>> {
        let all = self.start(inputs.len(), false, &[inputs.concat()])?.output.read()?.remove(0);
        Ok(all.chunks(all.len() / inputs.len()).map(<[f32]>::to_vec).collect())
    }

    fn state(&self) -> Result<TrainingState> {
        let network = &self.network;
        Ok(TrainingState {
            weights: Weights { values: network.values.read()?, running: network.running.read()? },
            first_moments: network.first_moments.read()?,
            second_moments: network.second_moments.read()?,
        })
    }
}
