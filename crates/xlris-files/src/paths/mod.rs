//! The `[paths]` of a study: what a ray tracer has found.

mod config;
mod file;

pub use config::{PathsConfig, Reception};
