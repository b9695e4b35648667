//! A network's parameters on the GPU, and what all its passes share.

use std::sync::Arc;

use cudarc::driver::CudaStream;

use super::memory::Packed;
use super::recorder::{WORKSPACE, new_stream};
use crate::Result;
use crate::engine::TrainingState;
use crate::layers::Layers;

/// Each [`Packed`] but the last has a list for each parameter.
pub(super) struct GpuNetwork {
    pub stream: Arc<CudaStream>,
    pub layers: Layers,
    /// Whether training rounds the factors of its products to TF32's ten bits.
    pub in_tf32: bool,
    pub values: Packed,
    pub running: Packed,
    pub gradients: Packed,
    pub first_moments: Packed,
    pub second_moments: Packed,
    pub workspaces: Packed,
}

impl GpuNetwork {
    pub fn new(layers: &Layers, state: &TrainingState, in_tf32: bool) -> Result<Self> {
        let stream = new_stream()?;
        Ok(Self {
            layers: layers.clone(),
            in_tf32,
            values: Packed::of(&stream, &state.weights.values)?,
            running: Packed::of(&stream, &state.weights.running)?,
            gradients: Packed::zeros(&stream, state.weights.values.iter().map(Vec::len))?,
            first_moments: Packed::of(&stream, &state.first_moments)?,
            second_moments: Packed::of(&stream, &state.second_moments)?,
            workspaces: Packed::zeros(&stream, [WORKSPACE; 2])?,
            stream,
        })
    }
}
