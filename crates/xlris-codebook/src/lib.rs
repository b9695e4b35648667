#![doc = include_str!("../README.md")]

mod alphabet;
mod beam;
mod codebook;
mod folding;
mod matrix;
mod screen;
mod sounder;

pub use alphabet::Alphabet;
pub use beam::Beam;
pub use codebook::{BookId, Codebook, Codebooks};
pub use folding::Folding;
pub use matrix::{Matrix, add_scaled, argmax, dot, inner, power, ranked, strongest};
pub use num_complex::Complex32;
pub use sounder::{Probe, ReadingKind, Readings, SoundError, Sounder};
