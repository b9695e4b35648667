//! A training's state as a file.

use crate::Result;
use crate::engine::TrainingState;
use crate::file::{self, Tensors};
use crate::layers::Layers;
use crate::metadata::Metadata;

const FORMAT: &str = "checkpoint 1";

pub(crate) fn encode(metadata: &Metadata, mut state: TrainingState) -> Result<Vec<u8>> {
    let mut tensors = Tensors::default();
    for (number, (shape, values)) in slots(&metadata.design.layers(), &mut state).enumerate() {
        tensors.insert(number.to_string(), shape.to_vec(), std::mem::take(values));
    }
    file::encode(FORMAT, metadata, &tensors)
}

pub(crate) fn decode(bytes: &[u8]) -> Result<(Metadata, TrainingState)> {
    let (metadata, mut tensors) = file::decode(FORMAT, bytes)?;
    let layers = metadata.design.layers();
    let mut state = TrainingState::default();
    let TrainingState { weights, first_moments, second_moments } = &mut state;
    for list in [&mut weights.values, &mut weights.running, first_moments, second_moments] {
        list.resize(layers.parameters.len(), Vec::new());
    }
    for (number, (shape, values)) in slots(&layers, &mut state).enumerate() {
        *values = tensors.take(&number.to_string(), &shape)?;
    }
    Ok((metadata, state))
}

/// The file's order: the values, the running statistics, then each parameter's two moments.
fn slots<'a>(
    layers: &Layers,
    state: &'a mut TrainingState,
) -> std::vec::IntoIter<([usize; 2], &'a mut Vec<f32>)> {
    let shapes = || layers.parameters.iter().map(|parameter| parameter.shape().into());
    let mut slots: Vec<_> = shapes().zip(&mut state.weights.values).collect();
    for (parameter, running) in layers.parameters.iter().zip(&mut state.weights.running) {
        if parameter.is_affine() {
            slots.push((parameter.shape().into(), running));
        }
    }
    let moments = state.first_moments.iter_mut().zip(&mut state.second_moments);
    for (shape, (first, second)) in shapes().zip(moments) {
        slots.extend([(shape, first), (shape, second)]);
    }
    slots.into_iter()
}
