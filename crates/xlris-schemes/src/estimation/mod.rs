//! Schemes that estimate the channel, or the user's place, from one round of fixed probes.

mod dft_range;
mod least_squares;
mod omp;
mod pattern;
mod terms;

pub use dft_range::DftRange;
pub use least_squares::LeastSquares;
pub use omp::{Omp, OmpConfig};
