#![doc = include_str!("../README.md")]

mod adam;
mod architecture;
mod error;
mod features;
mod file;
#[cfg(test)]
mod gradient_tests;
mod kernels;
mod layers;
mod model;
mod network;
mod portable;
mod schedule;
mod trainer;
mod tuned;
mod window;

pub use architecture::{Architecture, Design, Target};
pub use error::{Error, Result};
pub use features::Input;
pub use kernels::check_device;
pub use model::Model;
pub use trainer::{Epoch, Trainer};
