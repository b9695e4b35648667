//! Positions and directions in space.

use std::ops::{Add, Mul, Sub};

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, within};

/// The largest coordinate in metres. Within it, `f64` resolves a phase at any allowed carrier.
pub const MAX_COORDINATE_M: f64 = 1e6;

/// A position in metres. The surface is centred on the origin, and faces +y.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// Along the surface's width, in metres.
    pub x: f64,
    /// Away from the surface, in metres.
    pub y: f64,
    /// Along the surface's height, in metres.
    pub z: f64,
}

impl Point {
    /// The surface's centre.
    pub const ORIGIN: Self = Self::new(0.0, 0.0, 0.0);

    /// The point (x, y, z), in metres.
    pub const fn new(x: f64, y: f64, z: f64) -> Self {
        Self { x, y, z }
    }

    /// The scalar product.
    #[inline(always)]
    pub fn dot(self, other: Self) -> f64 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    /// Distance from the origin, in metres.
    #[inline(always)]
    pub fn norm(self) -> f64 {
        self.dot(self).sqrt()
    }

    /// The unit vector from the origin towards this point. The origin gives itself.
    pub fn direction(self) -> Self {
        let range = self.norm().max(f64::MIN_POSITIVE);
        Self::new(self.x / range, self.y / range, self.z / range)
    }

    /// Passes a point whose coordinates all lie within [`MAX_COORDINATE_M`].
    pub fn checked(self, key: &str) -> Result<Self, Invalid> {
        for metres in <[f64; 3]>::from(self) {
            coordinate(key, metres)?;
        }
        Ok(self)
    }
}

impl From<[f64; 3]> for Point {
    fn from([x, y, z]: [f64; 3]) -> Self {
        Self { x, y, z }
    }
}

impl From<Point> for [f64; 3] {
    fn from(point: Point) -> Self {
        [point.x, point.y, point.z]
    }
}

impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y, self.z + other.z)
    }
}

impl Sub for Point {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y, self.z - other.z)
    }
}

impl Mul<f64> for Point {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f64) -> Self {
        Self::new(self.x * factor, self.y * factor, self.z * factor)
    }
}

pub(crate) fn coordinate(key: &str, metres: f64) -> Result<f64, Invalid> {
    within(key, metres, -MAX_COORDINATE_M..=MAX_COORDINATE_M)
}
