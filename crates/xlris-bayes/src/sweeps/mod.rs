//! The posterior over other users' whole sweeps, for a search that keeps within a codebook.

mod amplitude;
mod atlas;
mod conditioned;
mod mixture;
mod particles;
mod posterior;
mod prior;
mod shifted;
mod statistics;

pub(crate) use posterior::SweepPosterior;
pub use posterior::Sweeps;
