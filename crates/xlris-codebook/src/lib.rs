#![doc = include_str!("../README.md")]

mod alphabet;
mod beam;
mod codebook;
mod matrix;
mod sounder;

pub use alphabet::Alphabet;
pub use beam::Beam;
pub use codebook::{BookId, Codebook, Codebooks};
pub use matrix::{Matrix, add_scaled, argmax, dot, inner, power, ranked};
pub use num_complex::Complex32;
pub use sounder::{Probe, ReadingKind, Readings, SoundError, Sounder};
