//! Following a user who moves, with a few pilots a step. `docs/motion.md` describes the filter.

mod aim;
mod cloud;
mod combined;
mod follower;
mod levels;
mod likelihood;
mod particle;
mod stage;
mod tracker;
mod tuning;
mod waves;

pub use tracker::Tracker;
