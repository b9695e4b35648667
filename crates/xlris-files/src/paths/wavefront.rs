//! The curvatures of a diffracted or scattered path, as a file gives them.
//!
//! After two edges only the curvatures at the surface's centre are exact. As for a reflection, a
//! path's coefficient is the same for all elements, so a shadow's boundary across the surface is
//! not rendered.

use xlris_geometry::{Point, Wavefront};

/// Lets through values that were printed with three digits.
pub const ROUNDING: f64 = 0.01;

/// The shape of the path from `source`. Radii of 0 mark a path of flat reflections, which needs none.
pub fn wavefront(
    radii_m: [f64; 2],
    edge: Option<Point>,
    source: Point,
) -> Result<Option<Wavefront>, String> {
    if radii_m == [0.0; 2] {
        return Ok(None);
    }
    let [shorter_m, longer_m] = radii_m;
    let length_m = source.norm();
    if !(0.0 < shorter_m && shorter_m <= longer_m && longer_m <= (1.0 + ROUNDING) * length_m) {
        return Err(format!(
            "is {length_m:.3} m long and has the `radii_m` {shorter_m:.3} and {longer_m:.3}: give \
             radii in metres, above 0 and up to the path's length, with the shorter first. Both \
             are 0 after flat reflections"
        ));
    }
    if shorter_m == longer_m {
        return Ok(Some(Wavefront { radii_m, edge: Point::ORIGIN }));
    }
    match edge {
        Some(edge) if (edge.norm() - 1.0).abs() <= ROUNDING => {
            Ok(Some(Wavefront { radii_m, edge: edge.direction() }))
        }
        _ => Err("has two different `radii_m`, as an edge's wave has: give a unit vector along \
                  that edge in `edges`"
            .to_owned()),
    }
}
