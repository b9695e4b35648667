//! Positions in space.

use crate::{Invalid, within};

/// The largest coordinate in metres. Within it, `f64` resolves a phase at any allowed carrier.
pub const MAX_COORDINATE_M: f64 = 1e6;

/// A position in metres. The surface lies in the plane y = 0, centred on the origin.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    /// Along the surface's width, in metres.
    pub x: f64,
    /// Away from the surface, in metres.
    pub y: f64,
    /// Along the surface's height, in metres.
    pub z: f64,
}

impl Point {
    /// The point (x, y, z), in metres.
    pub const fn new(x: f64, y: f64, z: f64) -> Self {
        Self { x, y, z }
    }

    /// Distance from the origin, in metres.
    pub fn norm(self) -> f64 {
        (self.x * self.x + self.y * self.y + self.z * self.z).sqrt()
    }
}

impl std::ops::Sub for Point {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y, self.z - other.z)
    }
}

pub(crate) fn coordinate(key: &str, metres: f64) -> Result<f64, Invalid> {
    within(key, metres, -MAX_COORDINATE_M..=MAX_COORDINATE_M)
}
