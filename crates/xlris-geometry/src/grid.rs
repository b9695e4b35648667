//! The users' region and the grid of cells that divides it.

use crate::point::coordinate;
use crate::{Invalid, MAX_COORDINATE_M, Point, Span, within};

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
    fn new(key: &str, span: Span, step_key: &str, step: f64) -> Result<Self, Invalid> {
        let (low, high) = (coordinate(key, span.low)?, coordinate(key, span.high)?);
        if low > high {
            return Err(Invalid::new(
                key,
                format!("runs from {low} down to {high}: put the lower end first"),
            ));
        }
        if !(step > 0.0 && step.is_finite()) {
            return Err(Invalid::new(step_key, format!("is {step}: give a step above 0")));
        }
        if low == high {
            return Ok(Self { span, cells: 1 });
        }
        let cells = (high - low) / step;
        if cells > MAX_GRID_POINTS as f64 {
            return Err(too_many_points(step_key, cells));
        }
        if cells < 0.5 || (cells - cells.round()).abs() > 1e-9 * cells {
            let (length, fitting) = (high - low, (high - low) / cells.round().max(1.0));
            let problem = format!(
                "is {step}, which does not divide the {length} that `{key}` spans: try {fitting}"
            );
            return Err(Invalid::new(step_key, problem));
        }
        Ok(Self { span, cells: cells.round() as usize })
    }

    /// The coordinate `cells` cells above the lower end.
    pub fn at(&self, cells: f64) -> f64 {
        self.span.low + cells * ((self.span.high - self.span.low) / self.cells as f64)
    }
}

fn too_many_points(step_key: &str, points: f64) -> Invalid {
    let problem = format!(
        "makes {points:.3e} grid points and the limit is {MAX_GRID_POINTS}: take a larger step"
    );
    Invalid::new(step_key, problem)
}

/// What a grid's three axes measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frame {
    /// x, y and z in metres.
    Cartesian,
    /// Degrees from the surface's normal towards +x, horizontal range in metres, and z in metres.
    Polar,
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
    frame: Frame,
    axes: [Axis; 3],
}

impl Grid {
    /// A box, in cells of `step_m` along each axis that is not fixed.
    pub fn cartesian(x_m: Span, y_m: Span, z_m: Span, step_m: f64) -> Result<Self, Invalid> {
        let axis = |key, span| Axis::new(key, span, "step_m", step_m);
        Self::new(Frame::Cartesian, [axis("x_m", x_m)?, axis("y_m", y_m)?, axis("z_m", z_m)?])
    }

    /// A sector of a ring: x = range · sin(angle), y = range · cos(angle).
    pub fn polar(
        angle_deg: Span,
        range_m: Span,
        z_m: Span,
        step_deg: f64,
        step_m: f64,
    ) -> Result<Self, Invalid> {
        within("angle_deg", angle_deg.low, -180.0..=180.0)?;
        within("angle_deg", angle_deg.high, -180.0..=180.0)?;
        within("range_m", range_m.low, 0.0..=MAX_COORDINATE_M)?;
        let angle = Axis::new("angle_deg", angle_deg, "step_deg", step_deg)?;
        let axis = |key, span| Axis::new(key, span, "step_m", step_m);
        Self::new(Frame::Polar, [angle, axis("range_m", range_m)?, axis("z_m", z_m)?])
    }

    fn new(frame: Frame, axes: [Axis; 3]) -> Result<Self, Invalid> {
        let points: f64 = axes.iter().map(|axis| axis.cells as f64).product();
        if points > MAX_GRID_POINTS as f64 {
            return Err(too_many_points("step_m", points));
        }
        Ok(Self { frame, axes })
    }

    /// What the axes measure.
    pub fn frame(&self) -> Frame {
        self.frame
    }

    /// The three axes, fastest first.
    pub fn axes(&self) -> &[Axis; 3] {
        &self.axes
    }

    /// The indices as a matrix.
    pub fn shape(&self) -> GridShape {
        GridShape { x: self.axes[0].cells, y: self.axes[1].cells * self.axes[2].cells }
    }

    /// The centre of cell `index`, in cells from the region's lower corner.
    pub fn centre(&self, index: u32) -> [f64; 3] {
        let (s_x, slow) = self.shape().cell(index);
        [s_x, slow % self.axes[1].cells, slow / self.axes[1].cells].map(|cell| cell as f64 + 0.5)
    }

    /// Grid point `index`.
    pub fn point(&self, index: u32) -> Point {
        self.point_at(self.centre(index))
    }

    /// The point that lies `cells` cells from the region's lower corner along each axis.
    pub fn point_at(&self, cells: [f64; 3]) -> Point {
        self.place(std::array::from_fn(|axis| self.axes[axis].at(cells[axis])))
    }

    /// The size of the cells around `p`, relative to other cells: a sector's grow with the range.
    pub fn cell_weight(&self, p: Point) -> f64 {
        match self.frame {
            Frame::Cartesian => 1.0,
            Frame::Polar => p.x.hypot(p.y).max(1e-9),
        }
    }

    /// Turns three numbers uniform in 0…1 into a point uniform over the region.
    pub fn uniform_point(&self, shares: [f64; 3]) -> Point {
        let mut coordinates: [f64; 3] =
            std::array::from_fn(|axis| self.axes[axis].span.at_share(shares[axis]));
        if self.frame == Frame::Polar {
            let Span { low, high } = self.axes[1].span;
            coordinates[1] = Span::between(low * low, high * high).at_share(shares[1]).sqrt();
        }
        self.place(coordinates)
    }

    /// `count` points that cover the region evenly, without a lattice that could alias with the grid.
    pub fn spread_points(&self, count: usize) -> impl Iterator<Item = Point> {
        // Halton's sequence: each coordinate is the index's digits in a prime base, mirrored.
        let mirrored = |mut index: usize, base: usize| {
            let (mut share, mut place) = (0.0, 1.0);
            while index > 0 {
                place /= base as f64;
                share += place * (index % base) as f64;
                index /= base;
            }
            share
        };
        (1..=count)
            .map(move |index| self.uniform_point([2, 3, 5].map(|base| mirrored(index, base))))
    }

    fn place(&self, [first, second, z]: [f64; 3]) -> Point {
        match self.frame {
            Frame::Cartesian => Point::new(first, second, z),
            Frame::Polar => {
                Point::new(second * first.to_radians().sin(), second * first.to_radians().cos(), z)
            }
        }
    }
}
