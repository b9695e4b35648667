//! A network as plain data: its layers and their parameters, without any values.

use std::sync::Arc;

use crate::window::{Size, Window};

/// A trainable tensor.
#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    /// The layer's name in PyTorch.
    pub name: String,
    pub kind: Kind,
    /// Rows × columns, as it is held here.
    pub shape: (usize, usize),
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    /// (live taps · inputs) × outputs. PyTorch's tensor has `kernel_axes` axes after outputs and inputs.
    Weight { window: Arc<Window>, kernel_axes: usize },
    /// 1 × outputs.
    Bias { fan_in: usize },
    /// 2 × channels: a batch norm's scales, which start at `scale`, over its shifts.
    Affine { scale: f32 },
}

/// A convolution without bias, then batch norm. Each number is a position among the parameters.
#[derive(Clone, Debug)]
pub(crate) struct Unit {
    pub window: Arc<Window>,
    pub weight: usize,
    pub affine: usize,
}

#[derive(Clone, Debug)]
pub(crate) enum Shortcut {
    None,
    Identity,
    Projection(Unit),
}

#[derive(Clone, Debug)]
pub(crate) enum Layer {
    /// Units with a ReLU after each. The shortcut joins before the last ReLU.
    Block {
        units: Vec<Unit>,
        shortcut: Shortcut,
    },
    Norm {
        affine: usize,
    },
    MaxPool(Arc<Window>),
    AveragePool {
        positions: usize,
    },
    Dropout {
        share: f32,
    },
    Linear {
        window: Arc<Window>,
        weight: usize,
        bias: usize,
    },
}

/// Layers in order, with the shape of what comes out of the last.
#[derive(Clone, Debug)]
pub(crate) struct Layers {
    pub layers: Vec<Layer>,
    pub parameters: Vec<Parameter>,
    pub size: Size,
    pub channels: usize,
    /// The values that one sample's maps hold, over all layers.
    pub activations: usize,
    /// The last layer's weights, if neighbouring classes are neighbours in space.
    pub ordered_head: Option<usize>,
    /// The axes of a kernel in PyTorch: 2 for `Conv2d`, 1 for `Conv1d` and 0 for `Linear`.
    kernel_axes: usize,
}

impl Layers {
    pub fn new(size: Size, channels: usize, kernel_axes: usize) -> Self {
        Self {
            layers: Vec::new(),
            parameters: Vec::new(),
            size,
            channels,
            activations: 0,
            ordered_head: None,
            kernel_axes,
        }
    }

    /// Declares a unit on the current maps, whose output becomes the current maps.
    pub fn unit(&mut self, conv: &str, norm: &str, window: Window, channels: usize) -> Unit {
        let window = Arc::new(window);
        let weight = self.weight(conv, &window, channels, self.kernel_axes);
        self.activations += 2 * window.outputs() * channels;
        Unit { window, weight, affine: self.affine(norm) }
    }

    /// Appends one unit with its ReLU.
    pub fn plain(&mut self, conv: &str, norm: &str, window: Window, channels: usize) {
        let units = vec![self.unit(conv, norm, window, channels)];
        self.layers.push(Layer::Block { units, shortcut: Shortcut::None });
    }

    pub fn norm(&mut self, name: &str) {
        let affine = self.affine(name);
        self.layers.push(Layer::Norm { affine });
    }

    pub fn max_pool(&mut self, window: Window) {
        self.size = window.output;
        self.layers.push(Layer::MaxPool(Arc::new(window)));
    }

    pub fn average_pool(&mut self) {
        self.layers.push(Layer::AveragePool { positions: self.size.0 * self.size.1 });
        self.size = (1, 1);
    }

    pub fn linear(&mut self, name: &str, outputs: usize) {
        let (window, fan_in) = (Arc::new(Window::square((1, 1), 1, 1)), self.channels);
        let weight = self.weight(name, &window, outputs, 0);
        let bias = self.declare(name, Kind::Bias { fan_in }, (1, outputs));
        self.activations += 4 * outputs;
        self.layers.push(Layer::Linear { window, weight, bias });
    }

    /// The multiply-adds of one sample's forward pass that meet data.
    pub fn multiply_adds(&self) -> usize {
        let count = |parameter: &Parameter| match &parameter.kind {
            Kind::Weight { window, .. } => {
                window.pairs() * parameter.shape.0 / window.live_taps.len() * parameter.shape.1
            }
            _ => 0,
        };
        self.parameters.iter().map(count).sum()
    }

    fn weight(
        &mut self,
        name: &str,
        window: &Arc<Window>,
        channels: usize,
        kernel_axes: usize,
    ) -> usize {
        let shape = (window.live_taps.len() * self.channels, channels);
        (self.size, self.channels) = (window.output, channels);
        self.declare(name, Kind::Weight { window: window.clone(), kernel_axes }, shape)
    }

    fn affine(&mut self, name: &str) -> usize {
        self.declare(name, Kind::Affine { scale: 1.0 }, (2, self.channels))
    }

    fn declare(&mut self, name: &str, kind: Kind, shape: (usize, usize)) -> usize {
        self.parameters.push(Parameter { name: name.to_owned(), kind, shape });
        self.parameters.len() - 1
    }
}
