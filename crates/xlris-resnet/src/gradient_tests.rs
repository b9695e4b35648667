//! The tuned kernels against plain sums, against finite differences and against the portable path.

use candle_core::Tensor;
use rand::rngs::ChaCha8Rng;
use xlris_base::random::{Part, Purpose, Streams, normal};
use xlris_schemes::learned::Device;

use crate::adam::AdamStep;
use crate::device::engine;
use crate::engine::{Minibatch, TrainingState, Weights};
use crate::examples::dropout_factors;
use crate::initial::initial_weights;
use crate::layers::{Layer, Layers, Shortcut, TorchModule};
use crate::window::{Size, Window};
use crate::{Architecture, Design, Input, Target};

/// The maps that 300 readings shrink through.
const SIZES: [Size; 6] = [
    Size::new(15, 20),
    Size::new(8, 10),
    Size::new(4, 5),
    Size::new(2, 3),
    Size::new(1, 2),
    Size::POINT,
];
const CLASSES: usize = 3;
/// Leaves the weights as they are, and the gradient in the first moments.
const STANDSTILL: AdamStep = AdamStep { beta1: 0.0, rate: 0.0, root_correction: 1.0 };

fn stream(number: u64) -> ChaCha8Rng {
    Streams::new(1, Purpose::Network).stream(Part::Scheme, number, 0)
}

fn random(rng: &mut ChaCha8Rng, count: usize) -> Vec<f32> {
    (0..count).map(|_| normal(rng)).collect()
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

fn cosine(a: &[f32], b: &[f32]) -> f64 {
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

#[track_caller]
fn assert_close(a: &[f32], b: &[f32], tolerance: f64, what: &str) {
    assert_eq!(a.len(), b.len(), "{what}");
    let difference: Vec<f32> = a.iter().zip(b).map(|(a, b)| a - b).collect();
    let distance = dot(&difference, &difference).sqrt();
    let length = dot(a, a).sqrt();
    assert!(distance <= tolerance * (length + 0.01), "{what}: {distance} of {length}");
}

/// A network with its weights, and one batch.
struct Trial {
    layers: Layers,
    weights: Weights,
    batch: Minibatch,
}

/// What one step leaves.
struct StepResult {
    /// The batch's mean.
    loss: f64,
    state: TrainingState,
}

impl Trial {
    fn new(layers: Layers, samples: usize) -> Self {
        let mut rng = stream(1);
        let mut weights = initial_weights(&layers, &mut rng);
        for (parameter, values) in layers.parameters.iter().zip(&mut weights.values) {
            // At their first values, a scale or a shift could be forgotten unnoticed.
            if parameter.is_affine() {
                for value in values {
                    *value += 0.1 * normal(&mut rng);
                }
            }
        }
        let mut batch = Minibatch::default();
        for _ in 0..samples {
            batch.inputs.push(random(&mut rng, layers.input_size.area() * layers.input_channels));
            let draws = random(&mut rng, layers.channels);
            batch
                .targets
                .push(draws.iter().map(|draw| draw.powi(2) / draws.len() as f32).collect());
            batch.dropout.extend(layers.dropout.map(|dropout| dropout_factors(dropout, &mut rng)));
        }
        Self { layers, weights, batch }
    }

    /// Some layers between a batch norm, whose gradient needs theirs by their input, and a product
    /// that weighs each position differently.
    fn around(size: Size, channels: usize, samples: usize, add: impl Fn(&mut Layers)) -> Self {
        let mut layers = Layers::new(size, channels, TorchModule::Conv2d);
        layers.norm("first");
        add(&mut layers);
        layers.linear("last", Window::global(layers.size), CLASSES);
        Self::new(layers, samples)
    }

    fn step(&self, device: Device, weights: &Weights, step: AdamStep) -> StepResult {
        let state = TrainingState::before_any_step(weights.clone());
        let mut engine = engine(device, &self.layers, &state).unwrap();
        engine.train(&[(self.batch.clone(), step)]).unwrap();
        let loss = engine.take_loss().unwrap() / self.batch.inputs.len() as f64;
        StepResult { loss, state: engine.state().unwrap() }
    }

    fn gradients(&self, device: Device) -> Vec<Vec<f32>> {
        self.step(device, &self.weights, STANDSTILL).state.first_moments
    }

    fn logits(&self, device: Device, weights: &Weights) -> Vec<f32> {
        let state = TrainingState::before_any_step(weights.clone());
        engine(device, &self.layers, &state).unwrap().logits(&self.batch.inputs).unwrap().concat()
    }

    /// The loss, the running statistics and the logits that follow from those.
    fn check_outputs(&self, what: &str) -> [Vec<Vec<f32>>; 2] {
        let [tuned, portable] = [Device::CpuF32, Device::CpuPortable]
            .map(|device| self.step(device, &self.weights, STANDSTILL));
        assert!((tuned.loss / portable.loss - 1.0).abs() < 1e-4, "{what}");
        let weights = &tuned.state.weights;
        let running = portable.state.weights.running.concat();
        assert_close(&weights.running.concat(), &running, 1e-4, what);
        let logits = self.logits(Device::CpuPortable, weights);
        assert_close(&self.logits(Device::Cpu, weights), &logits, 1e-4, what);
        [tuned.state.first_moments, portable.state.first_moments]
    }

    fn check_against_portable(&self, what: &str) {
        let [tuned, portable] = self.check_outputs(what);
        for (number, (tuned, portable)) in tuned.iter().zip(&portable).enumerate() {
            assert_close(tuned, portable, 1e-3, &format!("{what}, parameter {number}"));
        }
    }

    /// Only for smooth layers: a finite step would cross the corner of a ReLU or of a maximum.
    fn check_slopes_and_rounding(&self, what: &str) {
        const DISTANCE: f32 = 1e-3;
        let gradients = self.gradients(Device::CpuF32);
        for (number, gradient) in gradients.iter().enumerate() {
            let direction = random(&mut stream(2), gradient.len());
            let loss_at = |distance: f32| {
                let mut moved = self.weights.clone();
                for (value, direction) in moved.values[number].iter_mut().zip(&direction) {
                    *value += distance * direction;
                }
                self.step(Device::CpuF32, &moved, STANDSTILL).loss
            };
            let slope = (loss_at(DISTANCE) - loss_at(-DISTANCE)) / f64::from(2.0 * DISTANCE);
            let tolerance = 0.01 * dot(gradient, gradient).sqrt() + 5e-4;
            assert!((slope - dot(gradient, &direction)).abs() < tolerance, "{what}: {number}");
        }
        // bfloat16 keeps eight bits.
        for (single, fastest) in gradients.iter().zip(self.gradients(Device::Cpu)) {
            assert_close(single, &fastest, 0.03, what);
        }
    }
}

#[test]
fn convolution_is_the_plain_sum_over_a_padded_map() {
    for size in SIZES {
        for (kernel, stride) in [(7, 2), (3, 1), (3, 2), (1, 2)] {
            let window = Window::square(size, kernel, stride);
            let mut layers = Layers::new(size, 1, TorchModule::Conv2d);
            layers.linear("only", window, 1);
            let taps = random(&mut stream(2), kernel * kernel);
            let live = (0..window.taps()).map(|tap| taps[window.place_in_kernel(tap)]).collect();
            let weights = Weights { values: vec![live, vec![0.0]], running: vec![Vec::new(); 2] };
            let trial = Trial::new(layers, 1);

            let tensor = |values: &[f32], height, width| {
                Tensor::from_slice(values, (1, 1, height, width), &candle_core::Device::Cpu)
            };
            let map = tensor(&trial.batch.inputs[0], size.height, size.width).unwrap();
            let full = tensor(&taps, kernel, kernel).unwrap();
            let plain = map.conv2d(&full, kernel / 2, stride, 1, 1).unwrap();
            let plain = plain.flatten_all().unwrap().to_vec1().unwrap();
            assert_close(
                &trial.logits(Device::Cpu, &weights),
                &plain,
                1e-5,
                &format!("{window:?}"),
            );
        }
    }
}

#[test]
fn convolution_gradients_are_right_on_the_odd_shapes() {
    let line = Size::new(1, 20);
    let mut windows = vec![Window::along_width(line, 3, 3), Window::along_width(line, 3, 1)];
    for size in SIZES {
        for (kernel, stride) in [(7, 2), (3, 1), (3, 2), (1, 1), (1, 2)] {
            windows.push(Window::square(size, kernel, stride));
        }
    }
    for window in windows {
        let trial = Trial::around(window.input, 3, 3, |layers| {
            layers.linear("tested", window, 5);
        });
        trial.check_against_portable(&format!("{window:?}"));
        trial.check_slopes_and_rounding(&format!("{window:?}"));
    }
}

#[test]
fn gradients_are_right_across_the_cuts_between_pieces() {
    let size = Size::new(2, 3);
    for (samples, inputs, outputs) in [(64, 64, 128), (71, 67, 130), (133, 130, 33)] {
        let trial = Trial::around(size, inputs, samples, |layers| {
            layers.linear("tested", Window::square(size, 3, 1), outputs);
            layers.average_pool();
            layers.dropout(0.3);
        });
        trial.check_against_portable(&format!("{samples} samples"));
        trial.check_slopes_and_rounding(&format!("{samples} samples"));
    }
}

#[test]
fn unit_gradients_are_right_with_each_shortcut() {
    const CHANNELS: usize = 11;
    for size in SIZES {
        for kind in ["none", "identity", "projection"] {
            let trial = Trial::around(size, CHANNELS, 5, |layers| {
                let mut unit =
                    |kernel| layers.unit("conv", "bn", Window::square(size, kernel, 1), CHANNELS);
                let units = vec![unit(3), unit(3)];
                let shortcut = match kind {
                    "none" => Shortcut::None,
                    "identity" => Shortcut::Identity,
                    _ => Shortcut::Projection(unit(1)),
                };
                layers.layers.push(Layer::Units { units, shortcut });
            });
            trial.check_against_portable(&format!("{size:?} {kind}"));
            let [single, fastest] = [Device::CpuF32, Device::Cpu].map(|on| trial.gradients(on));
            assert!(cosine(&single.concat(), &fastest.concat()) > 0.95, "{size:?} {kind}");
        }
    }
}

#[test]
fn the_first_convolution_is_right_on_the_patches_of_its_input() {
    for size in SIZES {
        let mut layers = Layers::new(size, 3, TorchModule::Conv2d);
        layers.plain("conv", "bn", Window::square(size, 7, 2), 6);
        layers.linear("last", Window::global(layers.size), CLASSES);
        Trial::new(layers, 5).check_against_portable(&format!("{size:?}"));
    }
}

#[test]
fn max_pool_gradients_are_right_and_ties_count_once() {
    for size in SIZES {
        for window in [Window::square(size, 3, 2), Window::global(size)] {
            let mut trial = Trial::around(size, 2, 3, |layers| layers.max_pool(window));
            trial.check_against_portable(&format!("{window:?}"));
            for (level, input) in trial.batch.inputs.iter_mut().enumerate() {
                input.fill(level as f32);
            }
            trial.check_against_portable(&format!("ties in {window:?}"));
            // Within a sample all inputs stay equal, so there is no corner to cross.
            trial.check_slopes_and_rounding(&format!("ties in {window:?}"));
        }
    }
}

#[test]
fn adam_takes_the_same_steps_on_both_paths() {
    let trial = Trial::around(Size::new(2, 3), 70, 9, |_| ());
    let steps = [1, 2, 3].map(|number| (trial.batch.clone(), AdamStep::new(number, 0.01, 0.9)));
    let [tuned, portable] = [Device::CpuF32, Device::CpuPortable].map(|device| {
        let state = TrainingState::before_any_step(trial.weights.clone());
        let mut engine = engine(device, &trial.layers, &state).unwrap();
        engine.train(&steps).unwrap();
        engine.state().unwrap()
    });
    let values = tuned.weights.values.concat();
    assert_ne!(values, trial.weights.values.concat());
    assert_close(&values, &portable.weights.values.concat(), 1e-4, "values");
    assert_close(&tuned.first_moments.concat(), &portable.first_moments.concat(), 1e-3, "m");
    assert_close(&tuned.second_moments.concat(), &portable.second_moments.concat(), 1e-3, "v");
}

#[test]
fn whole_networks_agree_between_the_two_implementations() {
    use Architecture::{Cnn, Conv1d, Fc, Mlp, Resnet18, Resnet50};
    let cases = [
        (Resnet18, 300),
        (Resnet18, 1200),
        (Cnn, 300),
        (Resnet50, 120),
        (Fc, 30),
        (Mlp, 30),
        (Conv1d, 31),
    ];
    for (network, probes) in cases {
        let target = Target::Column { columns: 7 };
        let trial = Trial::new(Design { network, input: Input::Raw, probes, target }.layers(), 8);
        let [tuned, portable] = trial.check_outputs(&format!("{network:?}"));
        // A unit that rounding tips over its ReLU moves the gradient by more than rounding does.
        let agreement = cosine(&tuned.concat(), &portable.concat());
        assert!(agreement > 0.995, "{network:?}: {agreement}");
        let [single, fastest] = [Device::CpuF32, Device::Cpu]
            .map(|device| trial.step(device, &trial.weights, STANDSTILL).loss);
        assert!((fastest / single - 1.0).abs() < 0.03, "{network:?}: {fastest} for {single}");
    }
}
