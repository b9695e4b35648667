#![doc = include_str!("../README.md")]

mod adam;
mod architectures;
mod checkpoint;
#[cfg(feature = "cuda")]
mod cuda;
mod design;
mod device;
mod engine;
mod error;
mod examples;
mod features;
mod file;
#[cfg(test)]
mod gradient_tests;
mod initial;
mod layers;
mod loss;
mod metadata;
mod model;
#[cfg(test)]
mod plain_network;
mod schedule;
mod torch;
mod trainer;
mod tuned;
mod window;

pub use design::{Architecture, Design, Input, Target};
pub use device::{check_device, trains_in_bf16};
pub use error::{Error, Result};
pub use model::Model;
pub use trainer::Trainer;
pub use xlris_schemes::learned::{Device, EpochSummary, Schedule, Training};
