//! The networks of the paper and of its baselines, up to their last layer.

use crate::layers::{Layer, Layers, ParameterKind, Shortcut, TorchModule};
use crate::window::{Size, Window};

/// The channels after a ResNet's first convolution.
const STEM_CHANNELS: usize = 64;
/// A bottleneck ends in this many times its width.
const BOTTLENECK_EXPANSION: usize = 4;
/// The first scale of a bottleneck's last batch norm. Sixteen bottlenecks learn in few epochs only
/// if each starts as little more than its shortcut.
const BOTTLENECK_START: f32 = 0.2;
/// The share of its features that the one-dimensional baseline drops in training.
const DROPOUT_SHARE: f32 = 0.3;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BlockKind {
    /// Two 3 × 3 convolutions.
    Basic,
    /// A 3 × 3 convolution between two of 1 × 1.
    Bottleneck,
}

/// A stem, four stages of blocks, and an average. Each later stage starts by halving the map.
pub(crate) struct Resnet {
    pub block: BlockKind,
    /// The blocks of each stage.
    pub depths: [usize; 4],
    /// The channels of each stage's 3 × 3 convolutions.
    pub widths: [usize; 4],
    pub has_shortcuts: bool,
}

pub(crate) const RESNET18: Resnet = Resnet {
    block: BlockKind::Basic,
    depths: [2, 2, 2, 2],
    widths: [64, 128, 256, 256],
    has_shortcuts: true,
};

pub(crate) const RESNET50: Resnet = Resnet {
    block: BlockKind::Bottleneck,
    depths: [3, 4, 6, 3],
    widths: [64, 128, 256, 512],
    has_shortcuts: true,
};

impl Resnet {
    pub fn layers(&self, size: Size, channels: usize) -> Layers {
        let mut net = Layers::new(size, channels, TorchModule::Conv2d);
        net.plain("conv1", "bn1", Window::square(net.size, 7, 2), STEM_CHANNELS);
        net.max_pool(Window::square(net.size, 3, 2));
        for stage in 0..self.depths.len() {
            for block in 0..self.depths[stage] {
                let stride = if stage > 0 && block == 0 { 2 } else { 1 };
                let name = format!("layer{}.{block}", stage + 1);
                self.add_block(&mut net, &name, self.widths[stage], stride);
            }
        }
        net.average_pool();
        net
    }

    fn add_block(&self, net: &mut Layers, name: &str, width: usize, stride: usize) {
        let input_size = net.size;
        let input_channels = net.channels;
        // Each convolution's kernel, stride and channels.
        let convolutions = match self.block {
            BlockKind::Basic => vec![(3, stride, width), (3, 1, width)],
            BlockKind::Bottleneck => {
                vec![(1, 1, width), (3, stride, width), (1, 1, BOTTLENECK_EXPANSION * width)]
            }
        };
        let mut units = Vec::new();
        for (number, (kernel, stride, channels)) in (1..).zip(convolutions) {
            let window = Window::square(net.size, kernel, stride);
            let conv_name = format!("{name}.conv{number}");
            let norm_name = format!("{name}.bn{number}");
            units.push(net.unit(&conv_name, &norm_name, window, channels));
        }
        if self.block == BlockKind::Bottleneck {
            let last_norm = units[units.len() - 1].affine;
            net.parameters[last_norm].kind = ParameterKind::Affine { scale: BOTTLENECK_START };
        }

        let shortcut = if !self.has_shortcuts {
            Shortcut::None
        } else if stride == 1 && input_channels == net.channels {
            Shortcut::Identity
        } else {
            // The projection starts again from the block's input.
            let output_channels = net.channels;
            net.channels = input_channels;
            let window = Window::square(input_size, 1, stride);
            let conv_name = format!("{name}.downsample.0");
            let norm_name = format!("{name}.downsample.1");
            Shortcut::Projection(net.unit(&conv_name, &norm_name, window, output_channels))
        };
        net.layers.push(Layer::Units { units, shortcut });
    }
}

pub(crate) fn dense(inputs: usize, widths: &[usize]) -> Layers {
    let mut net = Layers::new(Size::POINT, inputs, TorchModule::Linear);
    for (number, &width) in (1..).zip(widths) {
        let window = Window::pointwise(net.size);
        net.plain(&format!("linear{number}"), &format!("bn{number}"), window, width);
    }
    net
}

pub(crate) fn one_dimensional(size: Size, channels: usize) -> Layers {
    let mut net = Layers::new(size, channels, TorchModule::Conv1d);
    net.norm("bn0");
    net.plain("conv1", "bn1", Window::along_width(net.size, 3, 3), 64);
    net.plain("conv2", "bn2", Window::along_width(net.size, 3, 1), 256);
    net.max_pool(Window::global(net.size));
    net.dropout(DROPOUT_SHARE);
    net
}
