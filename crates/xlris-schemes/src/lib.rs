#![doc = include_str!("../README.md")]

pub mod estimation;
pub mod learned;
pub mod model_free;
pub mod search;

pub use xlris_bayes as bayes;
pub use xlris_link::*;
