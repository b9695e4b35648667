#![doc = include_str!("../README.md")]

mod alphabet;
mod argmax_bound;
mod band;
mod beam;
mod beamspace;
mod best_beam;
mod blocks;
#[cfg(test)]
mod bound_tests;
mod bounded_sweep;
mod bundle;
mod codebook;
mod codewords;
mod column_basis;
pub mod conventions;
mod elimination;
mod numbering;
mod polar_point;
mod state;

pub use alphabet::Alphabet;
pub use band::{BandChannel, Goal, best_band_beam, best_flat_beam, mean_power};
pub use beam::Beam;
pub use best_beam::{best_beam, best_power};
pub use bounded_sweep::BoundedSweep;
pub use codebook::{BookId, Codebook, Codebooks, Responses, Selection};
pub use column_basis::ColumnBasis;
pub use polar_point::{PolarPoint, unit_range_m};
pub use xlris_base::{Complex32, Matrix};
