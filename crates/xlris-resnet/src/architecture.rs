//! The networks of the paper and of its baselines.

use serde::{Deserialize, Serialize};

use crate::Input;
use crate::layers::{Kind, Layer, Layers, Shortcut};
use crate::window::Window;

/// A network's structure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Architecture {
    /// Table II: basic blocks of 64, 128, 256 and 256 channels, two of each.
    #[default]
    Resnet18,
    /// Table II: 3, 4, 6 and 3 bottlenecks that end in 256, 512, 1024 and 2048 channels.
    Resnet50,
    /// `Resnet18` without its shortcuts.
    Cnn,
    /// The paper's reference 23: magnitudes into three dense layers of 512.
    Fc,
    /// The paper's reference 20: two one-dimensional convolutions and a global maximum.
    Conv1d,
    /// Real and imaginary parts into dense layers.
    Mlp,
}

/// What a network learns to tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    /// s_x, the label modulo S_x.
    Column {
        /// S_x.
        columns: usize,
    },
    /// s_y, the label over S_x.
    Row {
        /// S_x.
        columns: usize,
        /// S_y.
        rows: usize,
    },
    /// Which distinct codewords have a high gain.
    Gain {
        /// Their number.
        codewords: usize,
    },
}

impl Target {
    /// The number of outputs.
    pub fn classes(self) -> usize {
        match self {
            Self::Column { columns } => columns,
            Self::Row { rows, .. } => rows,
            Self::Gain { codewords } => codewords,
        }
    }
}

/// All that fixes a network's shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Design {
    /// The structure.
    pub network: Architecture,
    /// How readings are prepared.
    pub input: Input,
    /// The readings of one user.
    pub probes: usize,
    /// What it tells.
    pub target: Target,
}

impl Design {
    /// The height and width of the input map.
    ///
    /// For the two-dimensional networks it is the most nearly square matrix that holds the readings
    /// row by row, padded with zeros where no pair of factors is within 1:2.
    pub fn input_shape(&self) -> (usize, usize) {
        match self.network {
            Architecture::Fc | Architecture::Mlp => (1, 1),
            Architecture::Conv1d => (1, self.probes),
            _ => {
                let factors = |cells: usize| {
                    (1..=cells.isqrt())
                        .rev()
                        .find(|&height| cells.is_multiple_of(height))
                        .map(|height| (height, cells / height))
                };
                (self.probes..)
                    .filter_map(factors)
                    .find(|(height, width)| *width <= 2 * height)
                    .unwrap_or((1, 1))
            }
        }
    }

    /// The parameters that ever meet data.
    pub fn live_weights(&self) -> usize {
        self.layers().parameters.iter().map(|parameter| parameter.shape.0 * parameter.shape.1).sum()
    }

    /// The multiply-adds of one forward pass for one user. A training step takes three times as many.
    pub fn multiply_adds(&self) -> usize {
        self.layers().multiply_adds()
    }

    /// About the most bytes that training with batches of `batch` holds, checkpoints included.
    pub fn training_bytes(&self, batch: usize) -> usize {
        4 * (10 * self.live_weights() + 2 * batch * self.layers().activations)
    }

    pub(crate) fn input_channels(&self) -> usize {
        match self.network {
            Architecture::Fc => self.probes,
            Architecture::Mlp => 2 * self.probes,
            _ => 2,
        }
    }

    pub(crate) fn layers(&self) -> Layers {
        let start =
            |kernel_axes| Layers::new(self.input_shape(), self.input_channels(), kernel_axes);
        let mut net = match self.network {
            Architecture::Resnet18 => {
                residual(start(2), [(2, 64), (2, 128), (2, 256), (2, 256)], false, true)
            }
            Architecture::Resnet50 => {
                residual(start(2), [(3, 64), (4, 128), (6, 256), (3, 512)], true, true)
            }
            Architecture::Cnn => {
                residual(start(2), [(2, 64), (2, 128), (2, 256), (2, 256)], false, false)
            }
            Architecture::Fc => dense(start(0), &[512, 512, 512]),
            Architecture::Mlp => dense(start(0), &[1024, 512, 512]),
            Architecture::Conv1d => one_dimensional(start(1)),
        };
        net.ordered_head =
            (!matches!(self.target, Target::Gain { .. })).then_some(net.parameters.len());
        net.linear("fc", self.target.classes());
        net
    }
}

/// `stages` are (blocks, width).
fn residual(
    mut net: Layers,
    stages: [(usize, usize); 4],
    bottleneck: bool,
    shortcuts: bool,
) -> Layers {
    net.plain("conv1", "bn1", Window::square(net.size, 7, 2), 64);
    net.max_pool(Window::square(net.size, 3, 2));
    for (stage, (blocks, width)) in (1..).zip(stages) {
        for block in 0..blocks {
            let stride = if stage > 1 && block == 0 { 2 } else { 1 };
            let convolutions: &[_] = if bottleneck {
                &[(1, 1, width), (3, stride, width), (1, 1, 4 * width)]
            } else {
                &[(3, stride, width), (3, 1, width)]
            };
            add_block(
                &mut net,
                &format!("layer{stage}.{block}"),
                convolutions,
                shortcuts.then_some(stride),
            );
        }
    }
    net.average_pool();
    net
}

/// `convolutions` are (kernel, stride, channels).
fn add_block(
    net: &mut Layers,
    name: &str,
    convolutions: &[(usize, usize, usize)],
    shortcut_stride: Option<usize>,
) {
    let (size, channels) = (net.size, net.channels);
    let mut units = Vec::new();
    for (number, &(kernel, stride, width)) in (1..).zip(convolutions) {
        let window = Window::square(net.size, kernel, stride);
        units.push(net.unit(
            &format!("{name}.conv{number}"),
            &format!("{name}.bn{number}"),
            window,
            width,
        ));
    }
    let shortcut = match shortcut_stride {
        None => Shortcut::None,
        Some(stride) => {
            // Sixteen bottlenecks learn in few epochs only if each starts as little more than its shortcut.
            if let [_, _, last] = &units[..] {
                net.parameters[last.affine].kind = Kind::Affine { scale: 0.2 };
            }
            if stride == 1 && channels == net.channels {
                Shortcut::Identity
            } else {
                let width = std::mem::replace(&mut net.channels, channels);
                let window = Window::square(size, 1, stride);
                Shortcut::Projection(net.unit(
                    &format!("{name}.downsample.0"),
                    &format!("{name}.downsample.1"),
                    window,
                    width,
                ))
            }
        }
    };
    net.layers.push(Layer::Block { units, shortcut });
}

fn dense(mut net: Layers, widths: &[usize]) -> Layers {
    for (number, &width) in (1..).zip(widths) {
        net.plain(
            &format!("linear{number}"),
            &format!("bn{number}"),
            Window::square((1, 1), 1, 1),
            width,
        );
    }
    net
}

fn one_dimensional(mut net: Layers) -> Layers {
    net.norm("bn0");
    net.plain("conv1", "bn1", Window::new(net.size, (1, 3), 3, (0, 1)), 64);
    net.plain("conv2", "bn2", Window::new(net.size, (1, 3), 1, (0, 1)), 256);
    net.max_pool(Window::new(net.size, net.size, 1, (0, 0)));
    net.layers.push(Layer::Dropout { share: 0.3 });
    net
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resnet18(probes: usize) -> Design {
        Design {
            network: Architecture::Resnet18,
            input: Input::Raw,
            probes,
            target: Target::Column { columns: 100 },
        }
    }

    #[test]
    fn readings_fill_the_most_nearly_square_matrix() {
        let shapes = [300, 512, 600, 200, 13, 1].map(|probes| resnet18(probes).input_shape());
        assert_eq!(shapes, [(15, 20), (16, 32), (24, 25), (10, 20), (3, 5), (1, 1)]);
    }

    #[test]
    fn only_live_taps_have_weights_and_work() {
        assert_eq!(resnet18(300).live_weights() / 100_000, 19);
        assert_eq!(resnet18(300).multiply_adds() / 1_000_000, 5);
    }
}
