//! Named arrays into .npz, .mat and .csv files. `docs/formats.md` describes their layout.

mod array;
mod csv;
mod format;
mod mat;
mod npz;

pub use array::{ArrayValues, NamedArray, Subject, description};
pub use format::{ExportError, Format};
