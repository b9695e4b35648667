//! Schemes that need no training and keep the strongest reading.

mod blind;
mod hierarchical;
mod lattice;
mod sweep;

pub use blind::Blind;
pub use hierarchical::{Hierarchical, HierarchicalSettings};
pub use sweep::Sweep;
