#![doc = include_str!("../README.md")]

mod cache;
mod cli;
mod cluster;
mod describe;
mod error;
pub mod export;
mod interrupts;
mod live;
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
pub use run::{run_into, run_into_recording};
pub use selection::named_variant;

/// Training frees and takes large buffers at every step, and this allocator keeps them.
#[cfg(feature = "allocator")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
