//! How far apart an array's elements are, from their positions alone.

use crate::array::Array;
use crate::point::Point;

/// Elements whose neighbours are looked at. The median over them passes over edges and gaps.
const SAMPLED_ELEMENTS: usize = 31;

/// What is typical of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spacing {
    /// The distance to the nearest neighbour, in metres.
    pub nearest_m: f64,
    /// The area that each has to itself, in m². On a lattice it is pitch × row pitch.
    pub cell_area_m2: f64,
}

/// The medians of the distance to the nearest neighbour, and of the parallelogram that this one spans
/// with the nearest neighbour in another direction.
pub fn spacing(array: &Array) -> Spacing {
    let count = array.elements().min(SAMPLED_ELEMENTS);
    let mut distances = Vec::with_capacity(count);
    let mut areas = Vec::with_capacity(count);
    for sample in 0..count {
        let own = array.element(sample * array.elements() / count);
        let offsets = || array.points().map(move |other| other - own).filter(|v| v.norm() > 0.0);
        let first = shortest(offsets()).unwrap_or_default();
        let sine = |other: Point| (1.0 - first.direction().dot(other.direction()).powi(2)).sqrt();
        let across_m = match shortest(offsets().filter(|&other| sine(other) > 0.5)) {
            Some(second) => second.norm() * sine(second),
            None => first.norm(),
        };
        distances.push(first.norm());
        areas.push(first.norm() * across_m);
    }
    let [_, nearest_m] = xlris_base::middles(distances).unwrap_or_default();
    let [_, cell_area_m2] = xlris_base::middles(areas).unwrap_or_default();
    Spacing { nearest_m, cell_area_m2 }
}

fn shortest(offsets: impl Iterator<Item = Point>) -> Option<Point> {
    offsets.min_by(|a, b| a.dot(*a).total_cmp(&b.dot(*b)))
}
