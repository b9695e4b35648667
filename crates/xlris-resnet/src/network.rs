//! Layers with their values, and the forward pass.

use candle_core::{Result, Tensor, Var};
use rand::rngs::ChaCha8Rng;
use xlris_channel::random::uniform;
use xlris_dataset::Device;

use crate::kernels::{self, After, Kernels};
use crate::layers::{Kind, Layer, Layers, Parameter, Shortcut, Unit};

/// The weight of each batch in a batch norm's running statistics.
const NORM_MOMENTUM: f32 = 0.1;

/// The classes over which an ordered head starts alike.
const HEAD_BLUR: usize = 3;

pub(crate) struct Network {
    pub layers: Layers,
    /// The value of each parameter.
    pub values: Vec<Tensor>,
    /// The running statistics of each parameter that belongs to a batch norm.
    pub running: Vec<Option<Tensor>>,
    pub kernels: &'static dyn Kernels,
    pub device: candle_core::Device,
}

/// What a pass in training mode needs, and what it leaves behind.
pub(crate) struct Learning {
    dropout: ChaCha8Rng,
    /// Each batch norm's parameter, its batch's statistics, and the rows that they were taken over.
    statistics: Vec<(usize, Tensor, usize)>,
}

impl Learning {
    pub fn new(dropout: ChaCha8Rng) -> Self {
        Self { dropout, statistics: Vec::new() }
    }
}

impl Network {
    /// A trainable network with PyTorch's default initial weights, but for an ordered head.
    pub fn random(layers: Layers, device: Device, rng: &mut ChaCha8Rng) -> Result<Self> {
        let (kernels, device) = kernels::open(device)?;
        let (mut values, mut running) = (Vec::new(), Vec::new());
        for Parameter { kind, shape, .. } in &layers.parameters {
            let mut within_bound = |fan_in: usize| -> Vec<f32> {
                (0..shape.0 * shape.1)
                    .map(|_| ((2.0 * uniform(rng) - 1.0) / (fan_in as f64).sqrt()) as f32)
                    .collect()
            };
            let pair =
                |first: f32, second: f32| [vec![first; shape.1], vec![second; shape.1]].concat();
            let initial: Vec<f32> = match kind {
                Kind::Weight { .. } if layers.ordered_head == Some(values.len()) => {
                    smooth_head(&within_bound(shape.0), shape.1)
                }
                Kind::Weight { window, .. } => within_bound(
                    shape.0 / window.live_taps.len() * window.kernel.0 * window.kernel.1,
                ),
                Kind::Bias { fan_in } => within_bound(*fan_in),
                Kind::Affine { scale } => pair(*scale, 0.0),
            };
            values.push(Var::from_vec(initial, *shape, &device)?.into_inner());
            running.push(
                matches!(kind, Kind::Affine { .. })
                    .then(|| Tensor::from_vec(pair(0.0, 1.0), *shape, &device))
                    .transpose()?,
            );
        }
        Ok(Self { layers, values, running, kernels, device })
    }

    /// A network for inference on the CPU.
    pub fn frozen(layers: Layers, values: &[Tensor], running: &[Option<Tensor>]) -> Result<Self> {
        let (kernels, device) = kernels::open(Device::Cpu)?;
        let freeze = |tensor: &Tensor| tensor.detach().to_device(&device);
        let values = values.iter().map(freeze).collect::<Result<_>>()?;
        let running = running
            .iter()
            .map(|statistics| statistics.as_ref().map(freeze).transpose())
            .collect::<Result<_>>()?;
        Ok(Self { layers, values, running, kernels, device })
    }

    /// Maps (positions · batch) × channels to batch × classes. Without `learning` it records no graph.
    pub fn forward(&self, input: Tensor, learning: Option<&mut Learning>) -> Result<Tensor> {
        let mut pass = Pass { network: self, learning };
        self.layers.layers.iter().try_fold(input, |x, layer| pass.apply(layer, x))
    }

    /// Moves the running statistics towards those of a training pass.
    pub fn remember(&mut self, learning: &mut Learning) -> Result<()> {
        for (affine, batch, rows) in learning.statistics.drain(..) {
            let unbiased = rows as f32 / (rows.max(2) - 1) as f32;
            let weights =
                Tensor::new(&[[NORM_MOMENTUM], [NORM_MOMENTUM * unbiased]], &self.device)?;
            if let Some(running) = &mut self.running[affine] {
                *running = ((&*running * f64::from(1.0 - NORM_MOMENTUM))?
                    + batch.broadcast_mul(&weights)?)?;
            }
        }
        Ok(())
    }
}

/// Inputs × classes weights that change slowly from class to class, and give no class a head start.
///
/// Neighbouring columns or rows of the grid then pull on the same features from the first step.
fn smooth_head(random: &[f32], classes: usize) -> Vec<f32> {
    let blurred = |row: &[f32], class: usize| {
        let near = class.saturating_sub(3 * HEAD_BLUR)..classes.min(class + 3 * HEAD_BLUR + 1);
        let share =
            |other: usize| (-0.5 * (other.abs_diff(class) as f32 / HEAD_BLUR as f32).powi(2)).exp();
        2.0 * near.clone().map(|other| share(other) * row[other]).sum::<f32>()
            / near.map(|other| share(other).powi(2)).sum::<f32>().sqrt()
    };
    let weights: Vec<f32> = random
        .chunks_exact(classes)
        .flat_map(|row| (0..classes).map(move |class| blurred(row, class)))
        .collect();
    let means: Vec<f32> = (0..classes)
        .map(|class| {
            weights[class..].iter().step_by(classes).sum::<f32>() * classes as f32
                / weights.len() as f32
        })
        .collect();
    weights.iter().zip(means.iter().cycle()).map(|(weight, mean)| weight - mean).collect()
}

struct Pass<'a> {
    network: &'a Network,
    learning: Option<&'a mut Learning>,
}

impl Pass<'_> {
    fn apply(&mut self, layer: &Layer, x: Tensor) -> Result<Tensor> {
        const BARE: After = After { shortcut: None, relu: false };
        let kernels = self.network.kernels;
        match layer {
            Layer::Block { units, shortcut } => {
                let shortcut = match shortcut {
                    Shortcut::None => None,
                    Shortcut::Identity => Some(x.clone()),
                    Shortcut::Projection(unit) => Some(self.unit(unit, &x, BARE)?),
                };
                (1..).zip(units).try_fold(x, |x, (number, unit)| {
                    self.unit(
                        unit,
                        &x,
                        After {
                            shortcut: shortcut.as_ref().filter(|_| number == units.len()),
                            relu: true,
                        },
                    )
                })
            }
            Layer::Norm { affine } => self.norm(*affine, &x, BARE),
            Layer::MaxPool(window) => kernels.max_pool(&x, window),
            Layer::AveragePool { positions: 1 } => Ok(x),
            Layer::AveragePool { positions } => x.reshape((*positions, (), x.dim(1)?))?.mean(0),
            Layer::Dropout { share } => self.dropout(x, *share),
            Layer::Linear { window, weight, bias } => kernels
                .convolve(&x, &self.value(*weight), window)?
                .broadcast_add(&self.value(*bias)),
        }
    }

    fn value(&self, parameter: usize) -> Tensor {
        let value = &self.network.values[parameter];
        if self.learning.is_some() { value.clone() } else { value.detach() }
    }

    fn unit(&mut self, unit: &Unit, x: &Tensor, after: After) -> Result<Tensor> {
        let convolved = self.network.kernels.convolve(x, &self.value(unit.weight), &unit.window)?;
        self.norm(unit.affine, &convolved, after)
    }

    fn norm(&mut self, affine: usize, x: &Tensor, after: After) -> Result<Tensor> {
        let running = self.network.running[affine].as_ref().filter(|_| self.learning.is_none());
        let (y, statistics) =
            self.network.kernels.normalise(x, &self.value(affine), running, after)?;
        if let Some(learning) = &mut self.learning {
            learning.statistics.push((affine, statistics, x.dim(0)?));
        }
        Ok(y)
    }

    fn dropout(&mut self, x: Tensor, share: f32) -> Result<Tensor> {
        let Some(learning) = &mut self.learning else { return Ok(x) };
        let keep = |_| {
            if uniform(&mut learning.dropout) < share.into() { 0.0 } else { 1.0 / (1.0 - share) }
        };
        let mask: Vec<f32> = (0..x.elem_count()).map(keep).collect();
        &x * Tensor::from_vec(mask, x.shape(), x.device())?
    }
}
