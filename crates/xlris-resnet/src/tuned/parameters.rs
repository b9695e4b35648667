//! Layers with their values.

use super::matrix::BlockMatrix;
use crate::engine::Weights;
use crate::layers::{Layer, Layers, ParameterKind};
use crate::window::Window;

/// A network that can be run.
pub(crate) struct CpuNetwork {
    /// The first convolution, if the network starts with one, is pointwise here.
    pub layers: Layers,
    /// That convolution's own window, whose patches are the input.
    pub input_window: Window,
    /// The value of each parameter.
    pub(super) values: Vec<BlockMatrix>,
    /// The running statistics of each parameter that belongs to a batch norm.
    pub(super) running: Vec<Option<BlockMatrix>>,
}

impl CpuNetwork {
    pub fn new(layers: &Layers, weights: &Weights) -> Self {
        let mut layers = layers.clone();
        let input_window = unfold_first_convolution(&mut layers);
        let mut values = Vec::new();
        let mut running = Vec::new();
        for (number, parameter) in layers.parameters.iter().enumerate() {
            values.push(BlockMatrix::new(parameter, &weights.values[number]));
            let statistics = || BlockMatrix::new(parameter, &weights.running[number]);
            running.push(parameter.is_affine().then(statistics));
        }
        Self { layers, input_window, values, running }
    }

    pub fn weights(&self) -> Weights {
        let values = |matrix: &BlockMatrix| matrix.read(|block| &block.values);
        let running =
            |matrix: &Option<BlockMatrix>| matrix.as_ref().map(values).unwrap_or_default();
        Weights {
            values: self.values.iter().map(values).collect(),
            running: self.running.iter().map(running).collect(),
        }
    }
}

/// Returns the window whose patches the layers now take. Their weights keep their order.
fn unfold_first_convolution(layers: &mut Layers) -> Window {
    let Some(Layer::Units { units, .. }) = layers.layers.first_mut() else {
        return Window::pointwise(layers.input_size);
    };
    let unit = &mut units[0];
    let own_window = unit.window;
    unit.window = Window::pointwise(own_window.output);
    let parameter = &mut layers.parameters[unit.weight];
    if let ParameterKind::Weight { window, inputs, .. } = &mut parameter.kind {
        *window = unit.window;
        *inputs = parameter.rows;
    }
    own_window
}
