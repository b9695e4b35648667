//! The grid of cells that divides the users' region.

use xlris_base::Invalid;

use crate::point::Point;
use crate::region::{Frame, Region};
use crate::span::Span;

/// The most points that a grid may have.
pub const MAX_GRID_POINTS: usize = 1_000_000;

/// One coordinate of a region, divided into equal cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    /// The coordinate's range, in metres or degrees.
    pub span: Span,
    /// The number of cells; 1 where the coordinate is fixed.
    pub cells: usize,
}

impl Axis {
    /// The coordinate `cells` cells above the lower end.
    pub fn at(&self, cells: f64) -> f64 {
        self.span.low + cells * self.step()
    }

    /// The size of a cell, in metres or degrees.
    pub fn step(&self) -> f64 {
        self.span.length() / self.cells as f64
    }
}

/// Codeword indices seen as a matrix: index = s_y · `x` + s_x.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GridShape {
    /// S_x, the length of the fast axis.
    pub x: usize,
    /// S_y, the length of the slow axis. Layers in z follow one another along it.
    pub y: usize,
}

impl GridShape {
    /// S_x · S_y.
    pub fn points(self) -> usize {
        self.x * self.y
    }

    /// The index of the cell (s_x, s_y).
    pub fn index(self, s_x: usize, s_y: usize) -> u32 {
        (s_y * self.x + s_x) as u32
    }

    /// The cell (s_x, s_y) of an index.
    pub fn cell(self, index: u32) -> (usize, usize) {
        (index as usize % self.x, index as usize / self.x)
    }
}

/// A region of users, with a grid point at the centre of each cell. The first axis runs fastest.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    region: Region,
    cells: [usize; 3],
}

impl Grid {
    /// A box, in cells of `step_m` along each axis that is not fixed.
    pub fn cartesian(x_m: Span, y_m: Span, z_m: Span, step_m: f64) -> Result<Self, Invalid> {
        Self::stepped(Region::new(Frame::Cartesian, [x_m, y_m, z_m])?, [step_m; 3])
    }

    /// A sector of a ring, in cells of `step_deg` by `step_m`.
    pub fn polar(
        angle_deg: Span,
        range_m: Span,
        z_m: Span,
        step_deg: f64,
        step_m: f64,
    ) -> Result<Self, Invalid> {
        let region = Region::new(Frame::Polar, [angle_deg, range_m, z_m])?;
        Self::stepped(region, [step_deg, step_m, step_m])
    }

    fn stepped(region: Region, steps: [f64; 3]) -> Result<Self, Invalid> {
        let mut cells = [1; 3];
        for axis in 0..3 {
            cells[axis] = Self::cells_of_step(&region, axis, steps[axis])?;
        }
        Self::new(region, cells)
    }

    /// The cells that `step` makes along one axis of a region. It must divide that axis's range.
    pub fn cells_of_step(region: &Region, axis: usize, step: f64) -> Result<usize, Invalid> {
        let key = region.frame().keys()[axis];
        let step_key = if key == "angle_deg" { "step_deg" } else { "step_m" };
        if !(step > 0.0 && step.is_finite()) {
            return Err(Invalid::new(step_key, format!("is {step}: give a step above 0")));
        }
        let length = region.spans()[axis].length();
        if length == 0.0 {
            return Ok(1);
        }
        let cells = length / step;
        if cells < 0.5 || (cells - cells.round()).abs() > 1e-9 * cells {
            // Twelve digits hide the rounding of a difference, and still divide well enough.
            let short = |value: f64| format!("{value:.11e}").parse().unwrap_or(value);
            let [length, fitting] = [length, length / cells.round().max(1.0)].map(short);
            let problem = format!(
                "is {step}, which does not divide the {length} that `{key}` spans: try {fitting}, or \
                 remove the key"
            );
            return Err(Invalid::new(step_key, problem));
        }
        Ok(cells.round() as usize)
    }

    /// A region with so many cells along each axis, and at least one.
    pub fn new(region: Region, cells: [usize; 3]) -> Result<Self, Invalid> {
        let cells = cells.map(|count| count.max(1));
        let points: f64 = cells.iter().map(|&count| count as f64).product();
        if points > MAX_GRID_POINTS as f64 {
            let problem = format!(
                "makes {points:.3e} grid points and the limit is {MAX_GRID_POINTS}: take a larger step"
            );
            return Err(Invalid::new("step_m", problem));
        }
        Ok(Self { region, cells })
    }

    /// What it divides.
    pub fn region(&self) -> &Region {
        &self.region
    }

    /// The three axes, fastest first.
    pub fn axes(&self) -> [Axis; 3] {
        std::array::from_fn(|axis| Axis {
            span: self.region.spans()[axis],
            cells: self.cells[axis],
        })
    }

    /// The indices as a matrix.
    pub fn shape(&self) -> GridShape {
        GridShape { x: self.cells[0], y: self.cells[1] * self.cells[2] }
    }

    /// Grid point `index`.
    pub fn point(&self, index: u32) -> Point {
        let (s_x, slow) = self.shape().cell(index);
        let cell = [s_x, slow % self.cells[1], slow / self.cells[1]];
        self.point_at(cell.map(|cell| cell as f64 + 0.5))
    }

    /// Every grid point, by rising index.
    pub fn points(&self) -> impl ExactSizeIterator<Item = Point> {
        (0..self.shape().points() as u32).map(|index| self.point(index))
    }

    /// The point that lies `cells` cells from the region's lower corner along each axis.
    pub fn point_at(&self, cells: [f64; 3]) -> Point {
        let axes = self.axes();
        self.region.frame().point(std::array::from_fn(|axis| axes[axis].at(cells[axis])))
    }
}
