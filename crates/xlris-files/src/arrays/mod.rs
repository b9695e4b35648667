//! Named arrays of numbers in .npy, .npz and .mat files.

mod file;
mod mat;
mod npy;
mod shape;

pub use file::array_values;
pub(super) use file::{ArrayFile, is_array_file};
pub(crate) use shape::row_major_position;
pub(super) use shape::squeezed;
