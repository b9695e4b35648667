//! The tuned operations' share of the backward pass.
//!
//! candle adds every gradient to a tensor of zeros, and does large additions on one pool of
//! spinning threads under one lock, so two trainings would wait for each other. A tuned operation's
//! output therefore enters candle's graph as a leaf, and this tape carries its gradient on.

use std::cell::RefCell;

use candle_core::backprop::GradStore;
use candle_core::{Device, Result, Tensor, Var};

use super::storage::read;

/// The gradient of each of an operation's inputs, where it has one.
pub(super) type Gradients = [Option<Vec<f32>>; 3];

type Backward = Box<dyn Fn([&[f32]; 5]) -> Gradients>;

struct Entry {
    inputs: [Tensor; 3],
    output: Tensor,
    backward: Backward,
}

thread_local! {
    static TAPE: RefCell<Vec<Entry>> = const { RefCell::new(Vec::new()) };
}

/// Makes `output`, of `columns` columns, a function of three inputs.
///
/// `backward` gets the inputs, the output and the output's gradient. An operation with fewer inputs
/// repeats one, and gives it no second gradient.
pub(super) fn record(
    inputs: [&Tensor; 3],
    output: Vec<f32>,
    columns: usize,
    backward: impl Fn([&[f32]; 5]) -> Gradients + 'static,
) -> Result<Tensor> {
    let shape = (output.len() / columns, columns);
    if !inputs.iter().any(|input| input.track_op()) {
        return Tensor::from_vec(output, shape, &Device::Cpu);
    }
    let output = Var::from_vec(output, shape, &Device::Cpu)?.into_inner();
    let entry = Entry {
        inputs: inputs.map(Tensor::clone),
        output: output.clone(),
        backward: Box::new(backward),
    };
    TAPE.with_borrow_mut(|tape| tape.push(entry));
    Ok(output)
}

/// Runs candle's backward pass and this thread's tape in turn, and empties the tape.
pub(super) fn backward(loss: &Tensor) -> Result<GradStore> {
    let mut store = loss.backward()?;
    for Entry { inputs, output, backward } in TAPE.take().into_iter().rev() {
        let Some(gradient) = store.remove(&output) else { continue };
        let [a, b, c] = &inputs;
        for (input, values) in inputs.iter().zip(read([a, b, c, &output, &gradient], backward)?) {
            let Some(mut values) = values.filter(|_| input.track_op()) else { continue };
            if let Some(earlier) = store.remove(input) {
                read([&earlier], |[earlier]| {
                    values.iter_mut().zip(earlier).for_each(|(sum, g)| *sum += g)
                })?;
            }
            let gradient = Tensor::from_vec(values, input.shape(), &Device::Cpu)?;
            if input.is_variable() {
                store.insert(input, gradient);
            } else {
                // The input came from candle's own operations, such as a mean.
                store.extend((input * gradient)?.sum_all()?.backward()?)?;
            }
        }
    }
    Ok(store)
}
