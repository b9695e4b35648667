#![doc = include_str!("../README.md")]

pub mod bayes;
mod error;
pub mod learned;
mod link;
pub mod prior;
mod scheme;
pub mod search;
mod site;
mod sweeps;

pub use error::{Error, Result};
pub use link::{Cost, Link, MAX_PILOTS};
pub use scheme::Scheme;
pub use site::Site;
pub use sweeps::Sweeps;
pub use xlris_codebook::{Beam, BookId, Probe, Readings, Sounder};
pub use xlris_geometry::Invalid;
