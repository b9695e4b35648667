//! Rectangles of codeword indices.

use std::ops::Range;

use xlris_geometry::GridShape;

/// The cells s_x in `x` and s_y in `y`.
#[derive(Clone, Debug)]
pub(super) struct Block {
    pub x: Range<usize>,
    pub y: Range<usize>,
}

impl Block {
    pub fn whole(shape: GridShape) -> Self {
        Self { x: 0..shape.x, y: 0..shape.y }
    }

    /// The index of the middle cell.
    pub fn middle(&self, shape: GridShape) -> u32 {
        shape.index(self.x.start + self.x.len() / 2, self.y.start + self.y.len() / 2)
    }

    /// Blocks of `width` × `height` cells. Those at the far edges may be smaller.
    pub fn tiles(&self, width: usize, height: usize) -> Vec<Self> {
        let cut = |range: &Range<usize>, size| {
            range.clone().step_by(size).map(|start| start..(start + size).min(range.end)).collect()
        };
        cross(cut(&self.x, width), cut(&self.y, height))
    }

    /// At most `count` blocks, as many and as nearly square as fit.
    pub fn split(&self, count: usize) -> Vec<Self> {
        let (width, height) = (self.x.len(), self.y.len());
        let diagonal = |&(across, down): &(usize, usize)| {
            (width as f64 / across as f64).hypot(height as f64 / down as f64)
        };
        let options = (1..=width.min(count)).map(|across| (across, (count / across).min(height)));
        let (across, down) =
            options.min_by(|a, b| diagonal(a).total_cmp(&diagonal(b))).unwrap_or((1, 1));
        let cut = |range: &Range<usize>, parts: usize| {
            let edge = |part: usize| range.start + part * range.len() / parts;
            (0..parts).map(|part| edge(part)..edge(part + 1)).collect()
        };
        cross(cut(&self.x, across), cut(&self.y, down))
    }
}

fn cross(columns: Vec<Range<usize>>, rows: Vec<Range<usize>>) -> Vec<Block> {
    rows.iter().flat_map(|y| columns.iter().map(|x| Block { x: x.clone(), y: y.clone() })).collect()
}
