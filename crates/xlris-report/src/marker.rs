//! A curve's markers. Unlike kuva's they are hollow, so that curves which coincide all show.

use std::f64::consts::TAU;
use std::fmt::Write;

use kuva::render::render::{PathData, Primitive};

use self::MarkerForm::{Outline, Solid, Spokes};

// Lengths in the SVG's pixels.
const RADIUS: f64 = 4.2;
const STROKE_WIDTH: f64 = 1.2;
/// At this size, a polygon of so many corners is a circle.
const CIRCLE_CORNERS: usize = 20;

#[derive(Clone, Copy)]
enum MarkerForm {
    Outline,
    Solid,
    /// A stroke from the centre to each corner.
    Spokes,
}

/// A regular polygon.
pub(crate) struct Marker {
    pub name: &'static str,
    corners: usize,
    /// The first corner's angle from the top, in turns.
    turn: f64,
    /// What makes it look as large as the others.
    size: f64,
    form: MarkerForm,
}

pub(crate) const MARKERS: [Marker; 9] = [
    Marker { name: "circle", corners: CIRCLE_CORNERS, turn: 0.0, size: 1.0, form: Outline },
    Marker { name: "square", corners: 4, turn: 0.125, size: 1.15, form: Outline },
    Marker { name: "triangle", corners: 3, turn: 0.0, size: 1.2, form: Outline },
    Marker { name: "diamond", corners: 4, turn: 0.0, size: 1.2, form: Outline },
    Marker { name: "triangle-down", corners: 3, turn: 0.5, size: 1.2, form: Outline },
    Marker { name: "cross", corners: 4, turn: 0.125, size: 1.25, form: Spokes },
    Marker { name: "plus", corners: 4, turn: 0.0, size: 1.25, form: Spokes },
    Marker { name: "arrow", corners: 3, turn: 0.25, size: 0.85, form: Solid },
    Marker { name: "dot", corners: CIRCLE_CORNERS, turn: 0.0, size: 0.6, form: Solid },
];

impl Marker {
    pub fn at(&self, places: &[(f64, f64)], colour: &str) -> Option<Primitive> {
        if places.is_empty() {
            return None;
        }
        let Self { corners, turn, size, form, .. } = *self;
        let mut path = String::new();
        for &(x, y) in places {
            for corner in 0..corners {
                let (sine, cosine) = (TAU * (turn + corner as f64 / corners as f64)).sin_cos();
                let start = match form {
                    Spokes => format!("M{x:.2} {y:.2}L"),
                    _ => if corner == 0 { "M" } else { "L" }.to_owned(),
                };
                let radius = size * RADIUS;
                let _ = write!(path, "{start}{:.2} {:.2}", x + radius * sine, y - radius * cosine);
            }
            if !matches!(form, Spokes) {
                path.push('Z');
            }
        }
        Some(Primitive::Path(Box::new(PathData {
            d: path,
            fill: matches!(form, Solid).then(|| colour.into()),
            stroke: colour.into(),
            stroke_width: STROKE_WIDTH,
            opacity: None,
            stroke_dasharray: None,
        })))
    }
}
