//! The posterior over paths for a user who moves.

mod cloud;
mod doppler;
mod particle;
mod samples;
mod tracker;

pub(crate) use cloud::particle_count;
pub(crate) use tracker::PathTracker;
