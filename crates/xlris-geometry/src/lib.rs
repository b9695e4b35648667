#![doc = include_str!("../README.md")]

mod array;
mod band;
pub mod directions;
mod grid;
mod lattice;
mod layout;
mod pattern;
mod point;
mod region;
mod resolution;
mod spacing;
mod span;
mod surface;
mod wavefront;

pub use array::{Array, Tiles};
pub use band::{Band, SPEED_OF_LIGHT, delay_phasors};
pub use grid::{Axis, Grid, GridShape, MAX_GRID_POINTS};
pub use lattice::{Lattice, MAX_ELEMENTS};
pub use layout::{Cascade, Layout};
pub use num_complex::Complex32;
pub use pattern::{Amplitudes, Horn};
pub use point::{MAX_COORDINATE_M, Point};
pub use region::{Frame, Region};
pub use resolution::resolving_cells;
pub use spacing::{Spacing, spacing};
pub use span::Span;
pub use surface::{Field, Surface};
pub use wavefront::Wavefront;
pub use xlris_base::Invalid;
