//! A curve's markers. Unlike kuva's they are hollow, so that curves which coincide all show.

use std::f64::consts::TAU;
use std::fmt::Write;

use kuva::plot::scatter::MarkerShape;
use kuva::render::render::{PathData, Primitive};

use crate::Style;

// Lengths in the SVG's pixels.
const RADIUS: f64 = 4.2;
const STROKE_WIDTH: f64 = 1.2;
/// At this size, a polygon of so many corners is a circle.
const CIRCLE_CORNERS: usize = 20;

enum MarkerForm {
    Outline,
    Solid,
    /// A stroke from the centre to each corner.
    Spokes,
}

/// The style's marker at each of `places`, unless it has none.
pub(crate) fn markers(style: Style, places: &[(f64, f64)]) -> Option<Primitive> {
    if style.is_bound() || places.is_empty() {
        return None;
    }
    // The corners, the first one's angle from the top in turns, and a size that looks like the others'.
    let (corners, turn, size, form) = match style.marker() {
        MarkerShape::Square => (4, 0.125, 1.15, MarkerForm::Outline),
        MarkerShape::Triangle => (3, 0.0, 1.2, MarkerForm::Outline),
        MarkerShape::TriangleDown => (3, 0.5, 1.2, MarkerForm::Outline),
        MarkerShape::Diamond => (4, 0.0, 1.2, MarkerForm::Outline),
        MarkerShape::Cross => (4, 0.125, 1.25, MarkerForm::Spokes),
        MarkerShape::Plus => (4, 0.0, 1.25, MarkerForm::Spokes),
        MarkerShape::Pentagon => (3, 0.25, 0.85, MarkerForm::Solid),
        MarkerShape::Star => (CIRCLE_CORNERS, 0.0, 0.6, MarkerForm::Solid),
        _ => (CIRCLE_CORNERS, 0.0, 1.0, MarkerForm::Outline),
    };
    let mut path = String::new();
    for &(x, y) in places {
        for corner in 0..corners {
            let (sine, cosine) = (TAU * (turn + corner as f64 / corners as f64)).sin_cos();
            let start = match form {
                MarkerForm::Spokes => format!("M{x:.2} {y:.2}L"),
                _ => if corner == 0 { "M" } else { "L" }.to_owned(),
            };
            let radius = size * RADIUS;
            let _ = write!(path, "{start}{:.2} {:.2}", x + radius * sine, y - radius * cosine);
        }
        if !matches!(form, MarkerForm::Spokes) {
            path.push('Z');
        }
    }
    Some(Primitive::Path(Box::new(PathData {
        d: path,
        fill: matches!(form, MarkerForm::Solid).then(|| style.colour().into()),
        stroke: style.colour().into(),
        stroke_width: STROKE_WIDTH,
        opacity: None,
        stroke_dasharray: None,
    })))
}
