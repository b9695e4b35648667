//! A network's forward pass in plain loops and double precision, for the tests to hold engines to.

use crate::engine::Minibatch;
use crate::layers::{ConvolutionUnit, Layer, Layers, NORM_EPSILON, NORM_MOMENTUM, Shortcut};
use crate::window::Window;

/// (samples · positions) × channels, or a list for each parameter.
pub(crate) type Lists = Vec<Vec<f64>>;

pub(crate) fn in_double(lists: &[Vec<f32>]) -> Lists {
    lists.iter().map(|list| list.iter().copied().map(f64::from).collect()).collect()
}

pub(crate) struct PlainNetwork<'a> {
    pub layers: &'a Layers,
    pub batch: &'a Minibatch,
    pub values: Lists,
    pub running: Lists,
}

impl PlainNetwork<'_> {
    /// The batch's mean of −Σ_k p_k · ln softmax(logits)_k in training, which moves the running statistics.
    pub fn loss(&mut self) -> f64 {
        let mut loss = 0.0;
        for (logits, shares) in self.logits(true).iter().zip(&self.batch.targets) {
            let log_total = logits.iter().map(|logit| logit.exp()).sum::<f64>().ln();
            for (logit, &share) in logits.iter().zip(shares) {
                loss += f64::from(share) * (log_total - logit);
            }
        }
        loss / self.batch.inputs.len() as f64
    }

    pub fn logits(&mut self, trains: bool) -> Lists {
        let inputs = in_double(&self.batch.inputs).concat();
        let mut x: Lists = inputs.chunks(self.layers.input_channels).map(<[f64]>::to_vec).collect();
        for layer in &self.layers.layers {
            x = self.apply(layer, x, trains);
        }
        x
    }

    fn apply(&mut self, layer: &Layer, mut x: Lists, trains: bool) -> Lists {
        match *layer {
            Layer::Units { ref units, ref shortcut } => {
                let bypass = match shortcut {
                    Shortcut::None => Vec::new(),
                    Shortcut::Identity => x.clone(),
                    Shortcut::Projection(unit) => self.unit(unit, &x, trains),
                };
                for (number, unit) in (1..).zip(units) {
                    x = self.unit(unit, &x, trains);
                    if number == units.len() {
                        join(&mut x, &bypass, |value, bypass| value + bypass);
                    }
                    for value in x.iter_mut().flatten() {
                        *value = value.max(0.0);
                    }
                }
                x
            }
            Layer::Norm { affine } => self.norm(affine, x, trains),
            Layer::MaxPool(window) => {
                let lowest = vec![f64::NEG_INFINITY; x[0].len()];
                slide(&x, window, &lowest, |y, _, x| join_row(y, x, f64::max))
            }
            Layer::AveragePool { positions } => {
                let mean = |rows: &[Vec<f64>], c| {
                    rows.iter().map(|row| row[c]).sum::<f64>() / positions as f64
                };
                let means = |rows| (0..x[0].len()).map(|c| mean(rows, c)).collect();
                x.chunks(positions).map(means).collect()
            }
            Layer::Dropout => {
                if trains {
                    join(&mut x, &in_double(&self.batch.dropout), |value, factor| value * factor);
                }
                x
            }
            Layer::Linear { window, weight, bias } => {
                self.convolve(&x, window, weight, &self.values[bias])
            }
        }
    }

    fn unit(&mut self, unit: &ConvolutionUnit, x: &Lists, trains: bool) -> Lists {
        let zeros = vec![0.0; self.layers.parameters[unit.weight].columns];
        let y = self.convolve(x, unit.window, unit.weight, &zeros);
        self.norm(unit.affine, y, trains)
    }

    /// y(output) = bias + Σ_tap x(input) · W(tap)
    fn convolve(&self, x: &Lists, window: Window, weight: usize, bias: &[f64]) -> Lists {
        slide(x, window, bias, |y, tap, x| {
            let weights = self.values[weight].chunks(bias.len()).skip(tap * x.len());
            for (x, weights) in x.iter().zip(weights) {
                join_row(y, weights, |y, weight| y + x * weight);
            }
        })
    }

    /// y = γ · (x − μ) / √(σ² + ε) + β
    fn norm(&mut self, affine: usize, mut x: Lists, trains: bool) -> Lists {
        let rows = x.len() as f64;
        let channels = x[0].len();
        let values = &self.values[affine];
        let running = &mut self.running[affine];
        for c in 0..channels {
            let mut mean = running[c];
            let mut variance = running[channels + c];
            if trains {
                mean = x.iter().map(|row| row[c]).sum::<f64>() / rows;
                variance = x.iter().map(|row| (row[c] - mean).powi(2)).sum::<f64>() / rows;
                for (place, new) in [(c, mean), (channels + c, variance * rows / (rows - 1.0))] {
                    running[place] += f64::from(NORM_MOMENTUM) * (new - running[place]);
                }
            }
            let scale = values[c] / (variance + f64::from(NORM_EPSILON)).sqrt();
            for row in &mut x {
                row[c] = scale * (row[c] - mean) + values[channels + c];
            }
        }
        x
    }
}

/// Each output begins as `start`, and then takes in the tap and the input of each of its pairs.
fn slide(
    x: &Lists,
    window: Window,
    start: &[f64],
    take: impl Fn(&mut [f64], usize, &[f64]),
) -> Lists {
    let mut y = Vec::new();
    for sample in x.chunks(window.inputs()) {
        let mut outputs = vec![start.to_vec(); window.outputs()];
        for pair in window.pairs() {
            take(&mut outputs[pair.output], pair.tap, &sample[pair.input]);
        }
        y.extend(outputs);
    }
    y
}

pub(crate) fn join(own: &mut Lists, others: &Lists, how: impl Fn(f64, f64) -> f64) {
    for (own, others) in own.iter_mut().zip(others) {
        join_row(own, others, &how);
    }
}

fn join_row(own: &mut [f64], others: &[f64], how: impl Fn(f64, f64) -> f64) {
    for (own, &other) in own.iter_mut().zip(others) {
        *own = how(*own, other);
    }
}
