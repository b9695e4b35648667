#![doc = include_str!("../README.md")]

mod grid;
mod invalid;
mod layout;
mod point;
pub mod simd;
mod span;
mod surface;

pub use grid::{Axis, Frame, Grid, GridShape, MAX_GRID_POINTS};
pub use invalid::{Invalid, within};
pub use layout::{Cascade, Field, Layout};
pub use num_complex::Complex32;
pub use point::{MAX_COORDINATE_M, Point};
pub use span::Span;
pub use surface::{MAX_ELEMENTS, SPEED_OF_LIGHT, Surface};
