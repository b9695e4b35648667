#![doc = include_str!("../README.md")]

mod cli;
mod cluster;
mod describe;
pub mod export;
mod live;
mod output;
mod progress;
mod reproduce;
mod run;
mod templates;

pub use cli::{main, only_case};
pub use run::run_into;
