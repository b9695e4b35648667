#![doc = include_str!("../README.md")]

mod cache;
mod cli;
mod cluster;
mod describe;
mod error;
pub mod export;
mod interrupts;
mod lab;
mod machine;
mod output;
mod progress;
mod reproduce;
mod run;
mod selection;
mod templates;
mod time_forecast;

pub use cli::main;
pub use error::{Error, Result};
pub use run::{figure_warnings, run_into, run_into_recording};
pub use selection::named_variant;
pub use xlris_base as base;
pub use xlris_bayes as bayes;
pub use xlris_channel as channel;
pub use xlris_codebook as codebook;
pub use xlris_dataset as dataset;
pub use xlris_files as files;
pub use xlris_geometry as geometry;
pub use xlris_link as link;
pub use xlris_live as live;
pub use xlris_report as report;
#[cfg(feature = "networks")]
pub use xlris_resnet as resnet;
pub use xlris_schemes as schemes;
pub use xlris_sim as sim;
pub use xlris_study as study;

/// The program of the guide to the crates runs as a test.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/guides/crates.md")]
struct CratesGuide;

/// Training frees and takes large buffers at every step, and this allocator keeps them.
#[cfg(feature = "allocator")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
