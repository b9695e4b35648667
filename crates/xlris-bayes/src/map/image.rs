//! Where a path seems to come from, for a user at any place.

use xlris_geometry::Point;

/// The image T·p = L·p + s of a user at p: in a product of mirrors, or with L = 0 a fixed scatterer.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Image {
    /// The rows of L.
    pub linear: [Point; 3],
    /// s, in metres.
    pub shift: Point,
    /// The deviation of the true image from T·p along each axis, in metres.
    pub error_m: f64,
}

impl Image {
    /// The user itself.
    pub const LINE_OF_SIGHT: Self = Self {
        linear: [
            Point { x: 1.0, y: 0.0, z: 0.0 },
            Point { x: 0.0, y: 1.0, z: 0.0 },
            Point { x: 0.0, y: 0.0, z: 1.0 },
        ],
        shift: Point::ORIGIN,
        error_m: 0.0,
    };

    /// T·p, in metres.
    pub fn of(&self, place: Point) -> Point {
        Point::from(self.linear.map(|row| row.dot(place))) + self.shift
    }

    /// 1/‖T·p‖², which stays finite among the elements.
    pub(super) fn spreading(&self, place: Point) -> f64 {
        const LEAST_M2: f64 = 1e-6;
        let source = self.of(place);
        source.dot(source).max(LEAST_M2).recip()
    }

    /// Whether the two are the same but for rounding.
    pub(super) fn coincides_with(&self, other: &Self) -> bool {
        let is_same = |a: Point, b: Point| (a - b).dot(a - b) < 1e-8;
        is_same(self.shift, other.shift)
            && self.linear.iter().zip(other.linear).all(|(&a, b)| is_same(a, b))
    }
}
