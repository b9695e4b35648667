//! Named arrays of numbers in .npy, .npz and .mat files.

mod file;
pub mod mat;
mod npy;
mod shape;

pub use file::{ArrayFile, array_values, is_array_file};
pub use shape::{ArrayHeader, row_major_position, squeezed};
