//! The directions that a codebook covers.

use serde::{Deserialize, Serialize};

use crate::layout::Layout;
use crate::point::Point;
use crate::span::Span;

const SAMPLED_USERS: usize = 1 << 14;
/// This share of the users is left out of the extremes: they stand next to the surface.
const CLOSEST_SHARE: f64 = 0.005;
/// On a lattice, directions repeat after one for each element. Elsewhere they do not, and this many
/// for each are enough for a mean pitch of 8 λ.
const MOST_DIRECTIONS_AN_ELEMENT: usize = 16;

/// Which directions a codebook has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Coverage {
    /// Those of the users' region.
    #[default]
    Users,
    /// Every x/r, at the users' z/r. For a single column, every z/r.
    HalfPlane,
    /// Every x/r and z/r.
    HalfSpace,
}

/// One direction from the elements' centroid.
#[derive(Clone, Copy, Debug)]
pub struct Direction {
    /// x/r: Cui and Dai's θ.
    pub sine: f64,
    /// z/r.
    pub elevation: f64,
}

impl Direction {
    /// Its unit vector, in front of the surface.
    pub fn vector(self) -> Point {
        let depth = (1.0 - self.sine * self.sine - self.elevation * self.elevation).max(0.0).sqrt();
        Point::new(self.sine, depth, self.elevation)
    }
}

/// The surface's width and height, in metres.
pub fn apertures_m(layout: &Layout) -> [f64; 2] {
    let outline = layout.array().outline();
    [outline.columns as f64 * outline.pitch_m, outline.rows as f64 * outline.row_pitch_m]
}

/// λ/aperture, in x/r and in z/r.
pub fn beam_widths(layout: &Layout) -> [f64; 2] {
    apertures_m(layout).map(|aperture_m| layout.surface().wavelength_m() / aperture_m)
}

/// A grid of directions, numbered with the sine running fastest.
#[derive(Clone, Debug)]
pub struct Directions {
    /// The columns' x/r.
    pub sines: Vec<f64>,
    /// Users in one plane have a single one, that of the plane.
    pub elevations: Vec<f64>,
    /// The sines and the elevations that the grid stands for.
    pub spans: [Span; 2],
    /// How close the users come, in metres.
    pub closest_m: f64,
}

impl Directions {
    /// Orthogonal directions, a beam width apart, that cover the users.
    pub fn of_users(layout: &Layout) -> Self {
        Self::new(layout, Coverage::Users, 1)
    }

    /// `oversampling` directions to a beam width.
    pub fn new(layout: &Layout, coverage: Coverage, oversampling: usize) -> Self {
        let users = layout.region().spread_points(SAMPLED_USERS);
        let users: Vec<Point> = users.map(|user| user - layout.array().centroid()).collect();
        let span =
            |value: fn(Point) -> f64, share| span_of(users.iter().copied().map(value), share);
        let mut spans =
            [span(|user| user.direction().x, 0.0), span(|user| user.direction().z, CLOSEST_SHARE)];
        let outline = layout.array().outline();
        let whole = Span::between(-1.0, 1.0);
        match coverage {
            Coverage::Users => {}
            Coverage::HalfPlane if outline.columns > 1 => spans[0] = whole,
            Coverage::HalfPlane | Coverage::HalfSpace => spans = [whole; 2],
        }

        let widths = beam_widths(layout);
        let is_lattice = layout.array().lattice().is_some();
        let most_an_element = if is_lattice { 1 } else { MOST_DIRECTIONS_AN_ELEMENT };
        let [sines, elevations] = [0, 1].map(|axis| {
            let elements = [outline.columns, outline.rows][axis];
            if elements == 1 {
                spans[axis] = Span::at(0.0);
            }
            let step = widths[axis] / oversampling as f64;
            cover(spans[axis], step, elements * most_an_element * oversampling)
        });
        Self { sines, elevations, spans, closest_m: span(Point::norm, CLOSEST_SHARE).low }
    }

    /// The number of directions.
    pub fn count(&self) -> usize {
        self.sines.len() * self.elevations.len()
    }

    /// The numbers of sines and of elevations.
    pub fn shape(&self) -> [usize; 2] {
        [self.sines.len(), self.elevations.len()]
    }

    /// The axis with more directions.
    pub fn longer_axis(&self) -> usize {
        usize::from(self.elevations.len() > self.sines.len())
    }

    /// The column and the row of a direction.
    pub fn cell(&self, number: usize) -> [usize; 2] {
        [number % self.sines.len(), number / self.sines.len()]
    }

    /// The inverse of [`Self::cell`].
    pub fn number(&self, [column, row]: [usize; 2]) -> usize {
        row * self.sines.len() + column
    }

    /// The direction of a cell.
    pub fn at(&self, [column, row]: [usize; 2]) -> Direction {
        Direction { sine: self.sines[column], elevation: self.elevations[row] }
    }

    /// Every direction, in the order of their numbers.
    pub fn all(&self) -> impl Iterator<Item = Direction> {
        (0..self.count()).map(|number| self.at(self.cell(number)))
    }

    /// Up to `count` directions around a cell, along the longer axis.
    pub fn around(&self, middle: [usize; 2], count: usize) -> impl Iterator<Item = Direction> {
        let axis = self.longer_axis();
        let indices = middle[axis].saturating_sub(count / 2)..self.shape()[axis];
        indices.take(count).map(move |index| {
            let mut cell = middle;
            cell[axis] = index;
            self.at(cell)
        })
    }
}

/// The span of some values, without a `share` of them at each end.
pub fn span_of(values: impl Iterator<Item = f64>, share: f64) -> Span {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    let skipped = (share * values.len() as f64) as usize;
    Span::between(values[skipped], values[values.len() - 1 - skipped])
}

/// The median of some indices, rounded down. Between two peaks it lies in the dip.
pub fn middle_index(indices: Vec<usize>) -> usize {
    let [lower, upper] = xlris_base::middles(indices).unwrap_or_default();
    lower.midpoint(upper)
}

/// At most `most` values a `step` apart, about the middle of a span.
fn cover(span: Span, step: f64, most: usize) -> Vec<f64> {
    let count = ((span.length() / step - 1e-6).ceil() as usize).clamp(1, most);
    let from_middle = |number: usize| number as f64 - (count - 1) as f64 / 2.0;
    (0..count).map(|number| span.at_share(0.5) + from_middle(number) * step).collect()
}
