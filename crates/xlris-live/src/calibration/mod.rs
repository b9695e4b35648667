//! Each element's unknown complex factor, from random probes at known places.
//!
//! At a place p, the beam Γ reads y = d + Σₙ Γₙ·gₙ·cₙ(p). The cascade c is what the site's geometry
//! expects, d is whatever does not switch, and g are the factors. Several places also part g from
//! the room's echoes, and give the mirrors that send them.

mod calibrator;
mod error;
mod factors;
mod fit;
mod places;
mod result;
mod room;
mod separation;
mod solver;

pub use calibrator::{CalibrationConfig, Calibrator, MAX_WEIGHTS, Survey, calibrate};
pub use error::CalibrationError;
pub use result::{Calibration, PlaceReport};
