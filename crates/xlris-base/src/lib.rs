#![doc = include_str!("../README.md")]

mod invalid;
mod matrix;
mod order;
pub mod random;
pub mod simd;
mod statistics;
mod vector;

pub use invalid::{Invalid, refuse_given, within};
pub use matrix::Matrix;
pub use num_complex::{Complex32, Complex64};
pub use order::{argmax, ranked, strongest};
pub use statistics::{log_sum, median, middles, resample};
pub use vector::{add_scaled, dot, energy, inner, multiply, narrow, power, widen};
