//! Rectangles of codeword indices.

use std::ops::Range;

use xlris_geometry::GridShape;

/// The cells s_x in `x` and s_y in `y`.
#[derive(Clone, Debug)]
pub(super) struct Rectangle {
    pub x: Range<usize>,
    pub y: Range<usize>,
}

impl Rectangle {
    pub fn whole(shape: GridShape) -> Self {
        Self { x: 0..shape.x, y: 0..shape.y }
    }

    /// The index of the middle cell.
    pub fn middle(&self, shape: GridShape) -> u32 {
        shape.index(self.x.start + self.x.len() / 2, self.y.start + self.y.len() / 2)
    }

    /// The cells of a grid that are at most `reach` from the `centre`, along x and along y.
    pub fn around(centre: u32, reach: [usize; 2], shape: GridShape) -> Self {
        let (x, y) = shape.cell(centre);
        Self {
            x: x.saturating_sub(reach[0])..shape.x.min(x + reach[0] + 1),
            y: y.saturating_sub(reach[1])..shape.y.min(y + reach[1] + 1),
        }
    }

    /// Parts of `width` × `height` cells. Those at the far edges may be smaller.
    pub fn parts_of_size(&self, width: usize, height: usize) -> Vec<Self> {
        let cut = |range: &Range<usize>, size| {
            range.clone().step_by(size).map(|start| start..(start + size).min(range.end)).collect()
        };
        cross(cut(&self.x, width), cut(&self.y, height))
    }

    /// At most `count` parts, as many and as nearly square as fit.
    pub fn split(&self, count: usize) -> Vec<Self> {
        let width = self.x.len();
        let height = self.y.len();
        let down = |across: usize| (count / across).min(height);
        let diagonal = |across: usize| {
            (width as f64 / across as f64).hypot(height as f64 / down(across) as f64)
        };
        let across = (1..=width.min(count))
            .min_by(|&a, &b| diagonal(a).total_cmp(&diagonal(b)))
            .unwrap_or(1);
        cross(equal_parts(&self.x, across), equal_parts(&self.y, down(across)))
    }
}

fn equal_parts(range: &Range<usize>, parts: usize) -> Vec<Range<usize>> {
    let edge = |part: usize| range.start + part * range.len() / parts;
    (0..parts).map(|part| edge(part)..edge(part + 1)).collect()
}

fn cross(columns: Vec<Range<usize>>, rows: Vec<Range<usize>>) -> Vec<Rectangle> {
    let mut parts = Vec::new();
    for y in &rows {
        parts.extend(columns.iter().map(|x| Rectangle { x: x.clone(), y: y.clone() }));
    }
    parts
}
