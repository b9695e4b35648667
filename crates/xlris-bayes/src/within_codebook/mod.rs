//! Searches that stay within a codebook, and learn from other users' whole sweeps.

mod amplitude;
mod atlas;
mod conditioned;
mod mixture;
mod particles;
mod prior;
mod search;
mod shifted;
mod statistics;
mod tracker;

pub use amplitude::SimulatedPrior;
pub use mixture::RecordedPrior;
pub use prior::{Assessment, SweepPrior};
pub use search::{CodebookSearch, CodebookSearchConfig};
pub use tracker::CodebookTracker;
