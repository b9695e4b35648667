#![doc = include_str!("../README.md")]

mod labeller;
mod sample;
mod stored;

pub use labeller::{Labeller, NoisySweeps};
pub use sample::Sample;
pub use stored::{Dataset, DatasetWriter, Header};
pub use xlris_link::Words;
pub use xlris_sim::Noise;
