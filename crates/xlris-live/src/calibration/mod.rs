//! Each element's unknown complex factor, from random probes at known places.
//!
//! At a place p, the beam Γ reads y = d + Σₙ Γₙ·gₙ·cₙ(p). The cascade c is what the site's geometry
//! expects, d is whatever does not switch, and g are the factors. Several places also part g from
//! the room's echoes, and give the mirrors that send them.
//!
//! A calibration is refused in four cases.
//!
//! - The fit predicts less than half of the variation of the readings that it was not given.
//! - The factors' errors are above 7.5% of their power. That figure is linearised, and near the
//!   threshold the true errors are up to twice as large.
//! - A place has a squared correlation below 50% with the first. It may lie 4.6° from where it was
//!   said to be, and from three places on its weaker echoes are taken out first.
//! - Power readings of a panel with two states fit both the true phases and their conjugates, and
//!   neither the geometry nor a second place decides.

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
