//! The `[paths]` of a study: what a ray tracer has found.

mod carrier;
mod config;
mod file;
mod wavefront;

pub use config::{PathsConfig, Reception};
