//! Schemes that need no training and keep the strongest reading.

mod blind;
mod hierarchical;
mod multi_resolution;
mod neighbours;
mod polar;
mod rainbow;
mod rectangle;
mod sweep;
mod two_phase;

pub use blind::{Blind, RandomPhases};
pub use hierarchical::{Hierarchical, HierarchicalConfig};
pub use multi_resolution::MultiResolution;
pub use neighbours::Neighbours;
pub use polar::{Polar, PolarConfig};
pub use rainbow::{Rainbow, RainbowConfig};
pub use sweep::Sweep;
pub use two_phase::{MAX_CANDIDATES, TwoPhase};
pub use xlris_geometry::directions::Coverage;
