//! Each engine against the plain network, and its gradients against that network's slopes.

use std::ops::Range;

use rand::rngs::ChaCha8Rng;
use xlris_base::random::{Part, Purpose, Streams, normal};
use xlris_schemes::learned::Device;

use crate::adam::AdamStep;
use crate::device::engine;
use crate::engine::{Engine, Minibatch, TrainingState, Weights};
use crate::examples::dropout_factors;
use crate::initial::initial_weights;
use crate::layers::{Layer, Layers, Shortcut, TorchModule};
use crate::plain_network::{Lists, PlainNetwork, in_double, join};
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

/// One device's engine in single precision, and as it trains by default.
#[derive(Clone, Copy)]
struct Engines {
    single: Build,
    fastest: Build,
}

type Build = fn(&Layers, &TrainingState) -> Box<dyn Engine>;

const CPU: Engines = Engines {
    single: |layers, state| engine(Device::CpuF32, layers, state).unwrap(),
    fastest: |layers, state| engine(Device::Cpu, layers, state).unwrap(),
};

#[cfg(feature = "cuda")]
const GPU: Engines = Engines {
    single: |layers, state| Box::new(crate::cuda::Cuda::new(layers, state, false).unwrap()),
    fastest: |layers, state| engine(Device::Cuda, layers, state).unwrap(),
};

/// Makes two tests of each function.
macro_rules! on_each_device {
    ($($check:ident),*) => {$(
        mod $check {
            #[test]
            fn on_the_cpu() {
                super::$check(super::CPU);
            }

            #[cfg(feature = "cuda")]
            #[test]
            #[ignore = "needs an NVIDIA GPU"]
            fn on_the_gpu() {
                super::$check(super::GPU);
            }
        }
    )*};
}

on_each_device!(
    convolution_is_the_plain_sum_over_a_padded_map,
    convolution_gradients_are_right_on_the_odd_shapes,
    gradients_are_right_across_the_cuts_between_pieces,
    unit_gradients_are_right_with_each_shortcut,
    the_first_convolution_is_right_on_the_patches_of_its_input,
    max_pool_gradients_are_right_and_ties_count_once,
    adam_takes_the_steps_of_its_equations,
    whole_networks_are_right
);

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

fn in_single(lists: &Lists) -> Vec<f32> {
    lists.iter().flatten().map(|&value| value as f32).collect()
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

    fn step(&self, build: Build, weights: &Weights) -> StepResult {
        let mut engine = build(&self.layers, &TrainingState::before_any_step(weights.clone()));
        engine.train(&self.batch, STANDSTILL).unwrap();
        let loss = engine.take_loss().unwrap() / self.batch.inputs.len() as f64;
        StepResult { loss, state: engine.state().unwrap() }
    }

    fn gradients(&self, build: Build) -> Vec<Vec<f32>> {
        self.step(build, &self.weights).state.first_moments
    }

    fn logits(&self, build: Build, weights: &Weights) -> Vec<f32> {
        let state = TrainingState::before_any_step(weights.clone());
        build(&self.layers, &state).logits(&self.batch.inputs).unwrap().concat()
    }

    fn plain(&self) -> PlainNetwork<'_> {
        let values = in_double(&self.weights.values);
        let running = in_double(&self.weights.running);
        PlainNetwork { layers: &self.layers, batch: &self.batch, values, running }
    }

    /// The loss, the running statistics and the logits that follow from those. Gives the gradients.
    fn check_outputs(&self, engines: Engines, what: &str) -> Vec<Vec<f32>> {
        let StepResult { loss, state } = self.step(engines.single, &self.weights);
        let mut plain = self.plain();
        assert!((loss / plain.loss() - 1.0).abs() < 1e-4, "{what}");
        assert_close(&state.weights.running.concat(), &in_single(&plain.running), 1e-4, what);
        let logits = self.logits(engines.fastest, &state.weights);
        assert_close(&logits, &in_single(&plain.logits(false)), 1e-4, what);
        state.first_moments
    }

    /// ‖g − ∇L‖² = E (g·d − the slope of L along d)², for normal d over some `parameters`.
    fn check_slopes(
        &self,
        gradients: &[Vec<f32>],
        parameters: Range<usize>,
        tolerance: f64,
        what: &str,
    ) {
        const DIRECTIONS: u64 = 4;
        /// So short that it hardly ever crosses the corner of a ReLU or of a maximum.
        const DISTANCE: f64 = 1e-9;
        let gradient = gradients[parameters.clone()].concat();
        let mut squares = 0.0;
        for number in 0..DIRECTIONS {
            let mut rng = stream(2 + number);
            let mut direction = vec![Vec::new(); gradients.len()];
            for parameter in parameters.clone() {
                direction[parameter] = random(&mut rng, gradients[parameter].len());
            }
            let [ahead, behind] = [DISTANCE, -DISTANCE].map(|distance| {
                let mut moved = self.plain();
                join(&mut moved.values, &in_double(&direction), |value, d| value + distance * d);
                moved.loss()
            });
            let slope = (ahead - behind) / (2.0 * DISTANCE);
            squares += (slope - dot(&gradient, &direction.concat())).powi(2);
        }
        let distance = (squares / DIRECTIONS as f64).sqrt();
        let length = dot(&gradient, &gradient).sqrt();
        assert!(distance <= tolerance * (length + 0.01), "{what}: {distance} of {length}");
    }

    fn check(&self, engines: Engines, what: &str) {
        let gradients = self.check_outputs(engines, what);
        for number in 0..gradients.len() {
            let what = format!("{what}, parameter {number}");
            self.check_slopes(&gradients, number..number + 1, 1e-3, &what);
        }
    }

    /// Only for smooth layers: rounding would cross the corner of a ReLU or of a maximum.
    fn check_rounding(&self, engines: Engines, what: &str) {
        // bfloat16 keeps eight bits.
        let fastest = self.gradients(engines.fastest);
        for (single, fastest) in self.gradients(engines.single).iter().zip(fastest) {
            assert_close(single, &fastest, 0.03, what);
        }
    }
}

fn convolution_is_the_plain_sum_over_a_padded_map(engines: Engines) {
    for size in SIZES {
        for (kernel, stride) in [(7, 2), (3, 1), (3, 2), (1, 2)] {
            let window = Window::square(size, kernel, stride);
            let mut layers = Layers::new(size, 1, TorchModule::Conv2d);
            layers.linear("only", window, 1);
            let taps = random(&mut stream(2), kernel * kernel);
            let live = (0..window.taps()).map(|tap| taps[window.place_in_kernel(tap)]).collect();
            let weights = Weights { values: vec![live, vec![0.0]], running: vec![Vec::new(); 2] };
            let trial = Trial::new(layers, 1);

            let margin = kernel / 2;
            let mut padded = vec![vec![0.0; size.width + 2 * margin]; size.height + 2 * margin];
            for (row, values) in trial.batch.inputs[0].chunks(size.width).enumerate() {
                padded[margin + row][margin..][..size.width].copy_from_slice(values);
            }
            let mut plain = Vec::new();
            for rows in padded.windows(kernel).step_by(stride) {
                for left in (0..size.width).step_by(stride) {
                    let patch = rows.iter().flat_map(|row| &row[left..left + kernel]);
                    plain.push(patch.zip(&taps).map(|(value, tap)| value * tap).sum());
                }
            }
            let logits = trial.logits(engines.fastest, &weights);
            assert_close(&logits, &plain, 1e-5, &format!("{window:?}"));
        }
    }
}

fn convolution_gradients_are_right_on_the_odd_shapes(engines: Engines) {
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
        trial.check(engines, &format!("{window:?}"));
        trial.check_rounding(engines, &format!("{window:?}"));
    }
}

fn gradients_are_right_across_the_cuts_between_pieces(engines: Engines) {
    let size = Size::new(2, 3);
    for (samples, inputs, outputs) in [(64, 64, 128), (71, 67, 130), (133, 130, 33), (5600, 2, 3)] {
        let trial = Trial::around(size, inputs, samples, |layers| {
            layers.linear("tested", Window::square(size, 3, 1), outputs);
            layers.average_pool();
            layers.dropout(0.3);
        });
        trial.check(engines, &format!("{samples} samples"));
        trial.check_rounding(engines, &format!("{samples} samples"));
    }
}

fn unit_gradients_are_right_with_each_shortcut(engines: Engines) {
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
            trial.check(engines, &format!("{size:?} {kind}"));
            let [single, fastest] = [engines.single, engines.fastest].map(|on| trial.gradients(on));
            assert!(cosine(&single.concat(), &fastest.concat()) > 0.95, "{size:?} {kind}");
        }
    }
}

fn the_first_convolution_is_right_on_the_patches_of_its_input(engines: Engines) {
    for size in SIZES {
        let mut layers = Layers::new(size, 3, TorchModule::Conv2d);
        layers.plain("conv", "bn", Window::square(size, 7, 2), 6);
        layers.linear("last", Window::global(layers.size), CLASSES);
        Trial::new(layers, 5).check(engines, &format!("{size:?}"));
    }
}

fn max_pool_gradients_are_right_and_ties_count_once(engines: Engines) {
    for size in SIZES {
        for window in [Window::square(size, 3, 2), Window::global(size)] {
            let mut trial = Trial::around(size, 2, 3, |layers| layers.max_pool(window));
            trial.check(engines, &format!("{window:?}"));
            for (level, input) in trial.batch.inputs.iter_mut().enumerate() {
                input.fill(level as f32);
            }
            // Within a sample all inputs stay equal, so there is no corner to cross.
            trial.check(engines, &format!("ties in {window:?}"));
            trial.check_rounding(engines, &format!("ties in {window:?}"));
        }
    }
}

fn adam_takes_the_steps_of_its_equations(engines: Engines) {
    const RATE: f32 = 0.01;
    let trial = Trial::around(Size::new(2, 3), 70, 9, |_| ());
    let state = TrainingState::before_any_step(trial.weights.clone());
    let mut engine = (engines.single)(&trial.layers, &state);
    let mut w = trial.weights.values.concat();
    let [mut m, mut v] = [vec![0.0; w.len()], vec![0.0; w.len()]];
    for number in 1..=3 {
        let before = engine.state().unwrap().weights;
        let g = trial.step(engines.single, &before).state.first_moments.concat();
        for (i, g) in g.into_iter().enumerate() {
            m[i] = 0.9 * m[i] + 0.1 * g;
            v[i] = 0.999 * v[i] + 0.001 * g * g;
            let spread = (v[i] / (1.0 - 0.999f32.powi(number))).sqrt();
            w[i] -= RATE * m[i] / (1.0 - 0.9f32.powi(number)) / (spread + 1e-8);
        }
        engine.train(&trial.batch, AdamStep::new(number as usize, RATE.into(), 0.9)).unwrap();
    }
    let state = engine.state().unwrap();
    assert_ne!(state.weights.values, trial.weights.values);
    assert_close(&state.weights.values.concat(), &w, 1e-4, "values");
    assert_close(&state.first_moments.concat(), &m, 1e-3, "m");
    assert_close(&state.second_moments.concat(), &v, 1e-3, "v");
}

fn whole_networks() -> impl Iterator<Item = (Architecture, Trial)> {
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
    cases.into_iter().map(|(network, probes)| {
        let target = Target::Column { columns: 7 };
        (network, Trial::new(Design { network, input: Input::Raw, probes, target }.layers(), 8))
    })
}

fn whole_networks_are_right(engines: Engines) {
    for (network, trial) in whole_networks() {
        let what = format!("{network:?}");
        let gradients = trial.check_outputs(engines, &what);
        // A unit that rounding tips over its ReLU moves the gradient by more than rounding does.
        trial.check_slopes(&gradients, 0..gradients.len(), 0.1, &what);
        let [single, fastest] =
            [engines.single, engines.fastest].map(|build| trial.step(build, &trial.weights).loss);
        assert!((fastest / single - 1.0).abs() < 0.03, "{what}: {fastest} for {single}");
    }
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs an NVIDIA GPU"]
fn whole_networks_have_the_cpus_gradients_on_the_gpu() {
    for (network, trial) in whole_networks() {
        let [cpu, gpu] = [CPU, GPU].map(|engines| trial.gradients(engines.single));
        for (number, (cpu, gpu)) in cpu.iter().zip(&gpu).enumerate() {
            assert_close(cpu, gpu, 0.1, &format!("{network:?}, parameter {number}"));
        }
    }
}
