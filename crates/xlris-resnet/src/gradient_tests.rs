//! Every operation's gradient against finite differences, and the two implementations against each other.

use std::sync::Arc;

use candle_core::{Result, Tensor, Var};
use xlris_channel::random::{Part, Purpose, Streams, normal, permutation};
use xlris_dataset::Device;

use crate::kernels::{After, Kernels};
use crate::network::{Learning, Network};
use crate::portable::Portable;
use crate::tuned::Tuned;
use crate::window::Window;
use crate::{Architecture, Design, Input, Target};

const SIZES: [(usize, usize); 6] = [(15, 20), (8, 10), (4, 5), (2, 3), (1, 2), (1, 1)];
const BATCH: usize = 3;

fn stream(number: u64) -> rand::rngs::ChaCha8Rng {
    Streams::new(1, Purpose::Network).stream(Part::Weights, number, 0)
}

fn tensor(values: Vec<f32>, columns: usize) -> Tensor {
    Tensor::from_vec(values, ((), columns), &candle_core::Device::Cpu).unwrap()
}

fn random(number: u64, rows: usize, columns: usize) -> Tensor {
    let mut rng = stream(number);
    tensor((0..rows * columns).map(|_| normal(&mut rng)).collect(), columns)
}

fn flat(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

fn dot(a: &Tensor, b: &Tensor) -> f64 {
    flat(a).iter().zip(flat(b)).map(|(&a, b)| f64::from(a) * f64::from(b)).sum()
}

fn assert_close(a: &Tensor, b: &Tensor, what: &str) {
    let difference = (a - b).unwrap();
    assert!(dot(&difference, &difference) <= 1e-6 * dot(a, a) + 1e-9, "{what}");
}

/// Checks that both implementations agree, and, given a step, that each gradient is the slope.
fn check(
    what: &str,
    inputs: &[Tensor],
    step: Option<f64>,
    operation: impl Fn(&dyn Kernels, &[Tensor]) -> Result<Tensor>,
) {
    let run = |kernels: &dyn Kernels| {
        let variables: Vec<Tensor> =
            inputs.iter().map(|input| Var::from_tensor(input).unwrap().into_inner()).collect();
        let output = operation(kernels, &variables).unwrap();
        let weights = random(90, output.dim(0).unwrap(), output.dim(1).unwrap());
        let gradients =
            kernels.backward(&(&output * &weights).unwrap().sum_all().unwrap()).unwrap();
        (
            output,
            weights,
            variables
                .iter()
                .map(|variable| gradients.get(variable).unwrap().clone())
                .collect::<Vec<_>>(),
        )
    };
    let ((output, weights, gradients), (portable_output, _, portable_gradients)) =
        (run(&Tuned), run(&Portable));
    assert_close(&output, &portable_output, what);
    for (number, (gradient, portable)) in gradients.iter().zip(&portable_gradients).enumerate() {
        assert_close(gradient, portable, what);
        let Some(step) = step else { continue };
        let direction = random(91, gradient.dim(0).unwrap(), gradient.dim(1).unwrap());
        let moved = |by: f64| {
            let mut inputs = inputs.to_vec();
            inputs[number] = (&inputs[number] + (&direction * by).unwrap()).unwrap();
            dot(&operation(&Tuned, &inputs).unwrap(), &weights)
        };
        let slope = (moved(step) - moved(-step)) / (2.0 * step);
        assert!(
            (slope - dot(gradient, &direction)).abs()
                < 0.01 * dot(gradient, gradient).sqrt() + 1e-3,
            "{what}: input {number}"
        );
    }
}

#[test]
fn convolution_is_the_plain_sum_over_a_padded_map() {
    for (size, kernel, stride) in
        SIZES.into_iter().flat_map(|size| [(size, 7, 2), (size, 3, 1), (size, 3, 2), (size, 1, 2)])
    {
        let window = Arc::new(Window::square(size, kernel, stride));
        let (x, full) = (random(1, window.inputs, 1), flat(&random(2, kernel * kernel, 1)));
        let live = tensor(window.live_taps.iter().map(|&tap| full[tap]).collect(), 1);
        let map = x.reshape((1, 1, size.0, size.1)).unwrap();
        let plain = map
            .conv2d(
                &tensor(full, 1).reshape((1, 1, kernel, kernel)).unwrap(),
                kernel / 2,
                stride,
                1,
                1,
            )
            .unwrap();
        assert_close(
            &Tuned.convolve(&x, &live, &window).unwrap(),
            &plain.reshape(((), 1)).unwrap(),
            &format!("{size:?} {kernel}"),
        );
    }
}

#[test]
fn convolution_gradients_are_right_on_the_odd_shapes() {
    let square = SIZES.into_iter().flat_map(|size| {
        [(7, 2), (3, 1), (3, 2), (1, 1), (1, 2)]
            .map(|(kernel, stride)| Window::square(size, kernel, stride))
    });
    for window in square
        .chain([3, 1].map(|stride| Window::new((1, 20), (1, 3), stride, (0, 1))))
        .map(Arc::new)
    {
        for channels in [2, 6] {
            let inputs = [
                random(1, window.inputs * BATCH, channels),
                random(2, window.live_taps.len() * channels, 5),
            ];
            check(&format!("{window:?}"), &inputs, Some(0.1), |kernels, t| {
                kernels.convolve(&t[0], &t[1], &window)
            });
        }
    }
}

#[test]
fn batch_norm_gradients_are_right_with_and_without_shortcut_and_relu() {
    for (size, relu) in SIZES.into_iter().flat_map(|size| [(size, false), (size, true)]) {
        let rows = size.0 * size.1 * BATCH;
        let inputs = [(random(1, rows, 11) + 2.0).unwrap(), random(2, 2, 11), random(3, rows, 11)];
        // A finite step would cross the ReLU's corner.
        let step = (!relu).then_some(0.003);
        for count in [2, 3] {
            check(&format!("{size:?} {relu} {count}"), &inputs[..count], step, |kernels, t| {
                Ok(kernels.normalise(&t[0], &t[1], None, After { shortcut: t.get(2), relu })?.0)
            });
        }
    }
}

#[test]
fn max_pool_gradients_are_right_and_ties_count_once() {
    for window in SIZES
        .into_iter()
        .flat_map(|size| [Window::square(size, 3, 2), Window::new(size, size, 1, (0, 0))])
        .map(Arc::new)
    {
        let count = window.inputs * BATCH * 2;
        let apart = tensor(
            permutation(&mut stream(1), count)
                .into_iter()
                .map(|rank| rank as f32 - 100.0)
                .collect(),
            2,
        );
        check(&format!("{window:?}"), &[apart], Some(0.1), |kernels, t| {
            kernels.max_pool(&t[0], &window)
        });
        check("ties", &[tensor(vec![1.0; count], 2)], None, |kernels, t| {
            kernels.max_pool(&t[0], &window)
        });
    }
}

#[test]
fn whole_networks_agree_between_the_two_implementations() {
    use Architecture::{Cnn, Conv1d, Fc, Mlp, Resnet18, Resnet50};
    for (network, probes) in [
        (Resnet18, 300),
        (Resnet18, 1200),
        (Cnn, 300),
        (Resnet50, 120),
        (Fc, 30),
        (Mlp, 30),
        (Conv1d, 31),
    ] {
        let design =
            Design { network, input: Input::Raw, probes, target: Target::Column { columns: 7 } };
        let (height, width) = design.input_shape();
        let [tuned, portable] = [Device::Cpu, Device::CpuPortable].map(|device| {
            let network = Network::random(design.layers(), device, &mut stream(1)).unwrap();
            let input = random(2, height * width * 8, design.input_channels());
            let logits = network.forward(input, Some(&mut Learning::new(stream(3)))).unwrap();
            let gradients = network
                .kernels
                .backward(&(&logits * random(4, 8, 7)).unwrap().sum_all().unwrap())
                .unwrap();
            let all: Vec<f32> = network
                .values
                .iter()
                .flat_map(|value| flat(gradients.get(value).unwrap()))
                .collect();
            (logits, tensor(all, 1))
        });
        assert_close(&tuned.0, &portable.0, &format!("{network:?}"));
        // A unit that rounding tips over its ReLU moves the gradient by more than rounding does.
        let cosine = dot(&tuned.1, &portable.1)
            / (dot(&tuned.1, &tuned.1) * dot(&portable.1, &portable.1)).sqrt();
        assert!(cosine > 0.995, "{network:?}: {cosine}");
    }
}
