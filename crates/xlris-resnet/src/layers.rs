//! A network as plain data: its layers and their parameters, without any values.

use crate::window::{Size, Window};

/// The maps that a unit holds: the convolution's and the batch norm's.
const MAPS_OF_A_UNIT: usize = 2;
/// The maps that the last layer holds: the product, the logits, and two for the loss.
const MAPS_OF_THE_HEAD: usize = 4;

/// Added to a variance before its root, as in PyTorch.
pub(crate) const NORM_EPSILON: f32 = 1e-5;
/// The weight of each batch in a batch norm's running statistics, as in PyTorch.
pub(crate) const NORM_MOMENTUM: f32 = 0.1;

/// A trainable matrix.
#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    /// The layer's name in PyTorch.
    pub name: String,
    pub kind: ParameterKind,
    pub rows: usize,
    pub columns: usize,
}

impl Parameter {
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    pub fn is_affine(&self) -> bool {
        matches!(self.kind, ParameterKind::Affine { .. })
    }

    pub fn len(&self) -> usize {
        self.rows * self.columns
    }
}

#[derive(Clone, Debug)]
pub(crate) enum ParameterKind {
    /// (live taps · inputs) × outputs.
    Weight { window: Window, inputs: usize, module: TorchModule },
    /// 1 × outputs.
    Bias { fan_in: usize },
    /// 2 × channels: a batch norm's scales, which start at `scale`, over its shifts.
    Affine { scale: f32 },
}

/// What PyTorch would hold a weight in. It decides the axes of the saved tensor.
#[derive(Clone, Copy, Debug)]
pub(crate) enum TorchModule {
    Linear,
    Conv1d,
    Conv2d,
}

/// A convolution without bias, then batch norm. Each number is a position among the parameters.
#[derive(Clone, Debug)]
pub(crate) struct ConvolutionUnit {
    pub window: Window,
    pub weight: usize,
    pub affine: usize,
}

/// How a block's input joins its output. On a tape, a projection is the record of its unit.
#[derive(Clone, Debug)]
pub(crate) enum Shortcut<Unit = ConvolutionUnit> {
    None,
    Identity,
    Projection(Unit),
}

#[derive(Clone, Debug)]
pub(crate) enum Layer {
    /// Units with a ReLU after each. The shortcut joins before the last ReLU.
    Units {
        units: Vec<ConvolutionUnit>,
        shortcut: Shortcut,
    },
    Norm {
        affine: usize,
    },
    MaxPool(Window),
    AveragePool {
        positions: usize,
    },
    /// Multiplies by each example's own factors.
    Dropout,
    Linear {
        window: Window,
        weight: usize,
        bias: usize,
    },
}

/// Training drops this share of so many features, and scales the others up to make up for them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dropout {
    pub share: f32,
    pub features: usize,
}

/// Layers in order, with the shape of what comes out of the last.
#[derive(Clone, Debug)]
pub(crate) struct Layers {
    pub layers: Vec<Layer>,
    pub parameters: Vec<Parameter>,
    pub input_channels: usize,
    pub input_size: Size,
    pub size: Size,
    pub channels: usize,
    /// The values that one sample's maps hold, over all layers.
    pub activations: usize,
    /// The last layer's weights, if neighbouring classes are neighbours in space.
    pub ordered_head: Option<usize>,
    pub dropout: Option<Dropout>,
    unit_module: TorchModule,
}

impl Layers {
    pub fn new(size: Size, channels: usize, unit_module: TorchModule) -> Self {
        Self {
            layers: Vec::new(),
            parameters: Vec::new(),
            input_channels: channels,
            input_size: size,
            size,
            channels,
            activations: 0,
            ordered_head: None,
            dropout: None,
            unit_module,
        }
    }

    /// Declares a unit on the current maps, whose output becomes the current maps.
    pub fn unit(
        &mut self,
        conv: &str,
        norm: &str,
        window: Window,
        channels: usize,
    ) -> ConvolutionUnit {
        let weight = self.weight(conv, window, channels, self.unit_module);
        self.activations += MAPS_OF_A_UNIT * window.outputs() * channels;
        ConvolutionUnit { window, weight, affine: self.affine(norm) }
    }

    /// Appends one unit with its ReLU.
    pub fn plain(&mut self, conv: &str, norm: &str, window: Window, channels: usize) {
        let units = vec![self.unit(conv, norm, window, channels)];
        self.layers.push(Layer::Units { units, shortcut: Shortcut::None });
    }

    pub fn norm(&mut self, name: &str) {
        let affine = self.affine(name);
        self.layers.push(Layer::Norm { affine });
    }

    pub fn max_pool(&mut self, window: Window) {
        self.size = window.output;
        self.layers.push(Layer::MaxPool(window));
    }

    /// A network has at most one, where its maps have shrunk to a point.
    pub fn dropout(&mut self, share: f32) {
        self.dropout = Some(Dropout { share, features: self.channels });
        self.layers.push(Layer::Dropout);
    }

    pub fn average_pool(&mut self) {
        self.layers.push(Layer::AveragePool { positions: self.size.area() });
        self.size = Size::POINT;
    }

    /// Appends a product with a bias, and returns its weight's position among the parameters.
    pub fn linear(&mut self, name: &str, window: Window, outputs: usize) -> usize {
        let fan_in = self.channels;
        let weight = self.weight(name, window, outputs, TorchModule::Linear);
        let bias = self.declare(name, ParameterKind::Bias { fan_in }, 1, outputs);
        self.activations += MAPS_OF_THE_HEAD * outputs;
        self.layers.push(Layer::Linear { window, weight, bias });
        weight
    }

    pub fn live_weights(&self) -> usize {
        self.parameters.iter().map(Parameter::len).sum()
    }

    /// The multiply-adds of one sample's forward pass that meet data.
    pub fn multiply_adds(&self) -> usize {
        let mut count = 0;
        for parameter in &self.parameters {
            if let ParameterKind::Weight { window, inputs, .. } = &parameter.kind {
                count += window.pairs().count() * inputs * parameter.columns;
            }
        }
        count
    }

    fn weight(&mut self, name: &str, window: Window, outputs: usize, module: TorchModule) -> usize {
        let inputs = self.channels;
        self.size = window.output;
        self.channels = outputs;
        let kind = ParameterKind::Weight { window, inputs, module };
        self.declare(name, kind, window.taps() * inputs, outputs)
    }

    fn affine(&mut self, name: &str) -> usize {
        self.declare(name, ParameterKind::Affine { scale: 1.0 }, 2, self.channels)
    }

    fn declare(&mut self, name: &str, kind: ParameterKind, rows: usize, columns: usize) -> usize {
        self.parameters.push(Parameter { name: name.to_owned(), kind, rows, columns });
        self.parameters.len() - 1
    }
}
