//! The rectangle that a map shows, and the values in its cells.

use xlris_codebook::Beam;
use xlris_geometry::{Point, Span};
use xlris_schemes::Geometric;

/// A side that the users do not spread along gets this share of the other.
const LEAST_SIDE_SHARE: f64 = 0.2;
/// The most places in a cell at which a narrow beam is looked for.
const MOST_PLACES_A_CELL: usize = 8;
/// A very large surface gets fewer, so that its picture sums about this many elements' waves.
const MOST_WAVES: usize = 1 << 29;

/// One picture of a map.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PanelValues {
    /// What tells it from the map's others.
    pub title: String,
    /// The rows of its [`MapView`], the lowest first. A cell without a value has NaN.
    pub values: Vec<Vec<f64>>,
    /// Where its one user is, along the view's axes.
    pub user: Option<(f64, f64)>,
}

/// A rectangle along two of the site's axes, cut into cells that are about square.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MapView {
    /// Across and up: 0 for x, 1 for y and 2 for z.
    axes: [usize; 2],
    spans: [Span; 2],
    columns: usize,
    rows: usize,
}

impl MapView {
    /// The box `bounds` from above, or from the front or the side if only that shows it as an area.
    /// It is one cell so far.
    pub fn of(bounds: [Span; 3]) -> Self {
        let axes = match bounds.map(|span| span.length() > 0.0) {
            [true, false, true] => [0, 2],
            [false, true, true] => [1, 2],
            _ => [0, 1],
        };
        let spans = axes.map(|axis| bounds[axis]);
        let mut longer = spans[0].length().max(spans[1].length());
        if longer == 0.0 {
            longer = spans[0].low.hypot(spans[1].low).max(1.0);
        }
        let spread = |span: Span| match span.length() {
            0.0 => widened(span, LEAST_SIDE_SHARE * longer / 2.0),
            _ => span,
        };
        Self { axes, spans: spans.map(spread), columns: 1, rows: 1 }
    }

    /// The same with a margin of this share of its longer side, and with the surface's centre in it
    /// if it `holds_surface`. The margin stops at the surface's plane.
    pub(crate) fn padded(self, share: f64, holds_surface: bool) -> Self {
        let mut spans = self.spans;
        if holds_surface {
            spans = spans.map(|span| Span::between(span.low.min(0.0), span.high.max(0.0)));
        }
        let margin = share * spans[0].length().max(spans[1].length());
        for (span, axis) in spans.iter_mut().zip(self.axes) {
            let is_in_front = axis == 1 && span.low >= 0.0;
            *span = widened(*span, margin);
            if is_in_front {
                span.low = span.low.max(0.0);
            }
        }
        Self { spans, ..self }
    }

    /// The same with those ends that are given.
    pub(crate) fn limited(self, limits: [Option<Span>; 2]) -> Self {
        Self { spans: [0, 1].map(|side| limits[side].unwrap_or(self.spans[side])), ..self }
    }

    /// The same with `cells` cells along its longer side.
    pub fn divided(self, cells: usize) -> Self {
        let longer = self.spans[0].length().max(self.spans[1].length());
        let count = |span: Span| ((cells as f64 * span.length() / longer).round() as usize).max(1);
        Self { columns: count(self.spans[0]), rows: count(self.spans[1]), ..self }
    }

    /// The names of its axes, such as `x_m`.
    pub fn names(&self) -> [&'static str; 2] {
        self.axes.map(|axis| ["x_m", "y_m", "z_m"][axis])
    }

    /// Its edges across and up, in metres.
    pub fn spans(&self) -> [Span; 2] {
        self.spans
    }

    /// The number of its cells.
    pub fn cells(&self) -> usize {
        self.columns * self.rows
    }

    pub(crate) fn place_of(&self, point: Point) -> (f64, f64) {
        let coordinates = <[f64; 3]>::from(point);
        (coordinates[self.axes[0]], coordinates[self.axes[1]])
    }

    /// The cell of a point, counted along the rows, unless it lies outside.
    pub fn cell_of(&self, point: Point) -> Option<usize> {
        let index = |place: f64, span: Span, count: usize| {
            let share = (place - span.low) / span.length();
            (0.0..=1.0).contains(&share).then(|| ((share * count as f64) as usize).min(count - 1))
        };
        let (across, up) = self.place_of(point);
        let column = index(across, self.spans[0], self.columns)?;
        Some(index(up, self.spans[1], self.rows)? * self.columns + column)
    }

    /// A value for each cell, as rows.
    pub fn rows_of(&self, value: impl Fn(usize) -> f64) -> Vec<Vec<f64>> {
        let row =
            |row: usize| (0..self.columns).map(|own| value(row * self.columns + own)).collect();
        (0..self.rows).map(row).collect()
    }

    /// A beam's focus |φᵀc(p)|² / N in each cell of the plane through the point `level`.
    ///
    /// Where the beam is narrower than a cell, the cell has the most along a line across the beam.
    pub fn focus(&self, site: &Geometric, beam: &Beam, level: Point) -> Vec<Vec<f64>> {
        let layout = site.layout();
        let beam_width = layout.surface().wavelength_m() / layout.array().diagonal_m();
        let cell_m = self.spans[0].length() / self.columns as f64;
        let most_places =
            (MOST_WAVES / self.cells() / site.elements()).clamp(1, MOST_PLACES_A_CELL);
        self.rows_of(|cell| {
            let centre = self.centre_of(cell, level);
            let places = (2.0 * cell_m / (beam_width * centre.norm())).ceil();
            let places = places.clamp(1.0, most_places as f64);
            let sideways = Point::new(centre.y, -centre.x, 0.0).direction();
            let mut most = 0.0f32;
            for place in 0..places as usize {
                let point = centre + sideways * (cell_m * ((place as f64 + 0.5) / places - 0.5));
                let cascade = layout.cascade_to(point, site.optics().field);
                most = most.max(beam.response(&cascade).norm_sqr());
            }
            f64::from(most) / site.elements() as f64
        })
    }

    fn centre_of(&self, cell: usize, level: Point) -> Point {
        let share = |index: usize, count: usize| (index as f64 + 0.5) / count as f64;
        let mut point = <[f64; 3]>::from(level);
        point[self.axes[0]] = self.spans[0].at_share(share(cell % self.columns, self.columns));
        point[self.axes[1]] = self.spans[1].at_share(share(cell / self.columns, self.rows));
        point.into()
    }
}

fn widened(span: Span, margin: f64) -> Span {
    Span::between(span.low - margin, span.high + margin)
}

/// From the least to the most of some `values`.
pub(super) fn span_of(values: impl Iterator<Item = f64>) -> Span {
    let nothing = Span::between(f64::INFINITY, f64::NEG_INFINITY);
    values.fold(nothing, |span, value| Span::between(span.low.min(value), span.high.max(value)))
}
