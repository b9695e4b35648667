#![doc = include_str!("../README.md")]

pub mod calibration;
mod connection;
mod driver;
mod error;
mod external;
mod group;
mod log;
mod peer;
mod program;
pub mod protocol;
mod remote;
mod tracking;
mod verdict;
mod warning;

pub use driver::{Driver, DriverConfig};
pub use error::{Error, Result};
pub use external::ExternalScheme;
pub use group::kill_all_programs;
pub use log::Log;
pub use program::ProgramConfig;
pub use remote::check_address;
pub use tracking::{Step, Tracking};
pub use verdict::{AlignConfig, BeamLoss, Cause, MOST_CHECKS, Verdict, align};
pub use warning::cascade_warning;
