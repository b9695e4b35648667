//! Schemes that need no training and keep the strongest reading.

mod blind;
mod hierarchical;
mod lattice;
pub(crate) mod polar;
mod sweep;
mod two_phase;

pub use blind::Blind;
pub use hierarchical::{Hierarchical, HierarchicalSettings};
pub use polar::Polar;
pub use sweep::Sweep;
pub use two_phase::TwoPhase;
