//! `scenario.users`.

use serde::{Deserialize, Serialize};
use xlris_base::Invalid;
use xlris_geometry::{Frame, Grid, MAX_GRID_POINTS, Region, Span, Surface, resolving_cells};

use super::keys::needed;

/// The most weights in the codebook of a grid that nobody asked for. `gain` compares every user with
/// every codeword, and past this that takes longer than all else.
const MAX_DEFAULT_WEIGHTS: f64 = (1u64 << 31) as f64;

/// A box by `x_m` and `y_m`, or a sector by `angle_deg` and `range_m`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UsersConfig {
    /// A box's extent along the surface, as `[low, high]` or one value.
    pub x_m: Option<Span>,
    /// Its extent away from the surface.
    pub y_m: Option<Span>,
    /// Or a sector's angles, from the surface's normal towards +x.
    pub angle_deg: Option<Span>,
    /// Its horizontal distances from the surface's centre.
    pub range_m: Option<Span>,
    /// A height, or `[low, high]` for a region with depth. Default: 0.
    pub z_m: Option<Span>,
    /// The size of a cell, which must divide each range. Default: follows the beam's width; 1 in a
    /// preset.
    pub step_m: Option<f64>,
    /// The width of a sector's cell, likewise. Default: follows the beam's width.
    pub step_deg: Option<f64>,
}

impl UsersConfig {
    pub(super) fn is_sector(&self) -> bool {
        self.angle_deg.is_some() || self.range_m.is_some() || self.step_deg.is_some()
    }

    pub(crate) fn region(&self) -> Result<Region, Invalid> {
        let z_m = self.z_m.unwrap_or(Span::at(0.0));
        if !self.is_sector() {
            let example = "users = { x_m = [-5, 5], y_m = [1, 9] }";
            let x_m = needed(self.x_m, "users.x_m", example)?;
            let y_m = needed(self.y_m, "users.y_m", example)?;
            return Region::new(Frame::Cartesian, [x_m, y_m, z_m]).map_err(in_users);
        }
        if self.x_m.or(self.y_m).is_some() {
            let problem = "mixes a box (`x_m`, `y_m`) with a sector (`angle_deg`, `range_m`, \
                           `step_deg`): keep one";
            return Err(Invalid::new("users", problem));
        }
        let example = "users = { angle_deg = [-60, 60], range_m = [2, 20] }";
        let angle_deg = needed(self.angle_deg, "angle_deg", example)?;
        let range_m = needed(self.range_m, "range_m", example)?;
        Region::new(Frame::Polar, [angle_deg, range_m, z_m]).map_err(in_users)
    }

    /// The grid of the near codebook. Past its limit that is a refusal, for whatever needs the
    /// codebook, beside a grid that only stands for the region.
    pub(crate) fn grid(&self, surface: &Surface) -> Result<(Grid, Option<Invalid>), Invalid> {
        let region = self.region()?;
        let first_step = if self.is_sector() { self.step_deg } else { self.step_m };
        let mut given = [None; 3];
        for (axis, step) in [first_step, self.step_m, self.step_m].into_iter().enumerate() {
            if let Some(step) = step {
                given[axis] = Some(Grid::cells_of_step(&region, axis, step)?);
            }
        }
        let grid = match given {
            [Some(first), Some(second), Some(third)] => Grid::new(region, [first, second, third]),
            _ => resolving_grid(surface, region, given),
        };
        match grid {
            Ok(grid) => Ok((grid, None)),
            Err(too_large) => Ok((Grid::new(region, [1, 2, 1])?, Some(too_large))),
        }
    }
}

/// A room has keys of the same names.
fn in_users(invalid: Invalid) -> Invalid {
    Invalid { key: format!("users.{}", invalid.key), ..invalid }
}

fn resolving_grid(
    surface: &Surface,
    region: Region,
    given: [Option<usize>; 3],
) -> Result<Grid, Invalid> {
    let mut cells = resolving_cells(surface, &region, given);
    let depth = region.spans()[1];
    if given[1].is_none() && depth.low < 0.0 && depth.low == -depth.high {
        // An even number keeps the grid out of the surface's plane.
        cells[1] = 2.0 * (cells[1] / 2.0).ceil();
    }
    let points: f64 = cells.iter().product();
    let most = (MAX_DEFAULT_WEIGHTS / surface.elements() as f64).min(MAX_GRID_POINTS as f64);
    if points > most {
        let problem = format!(
            "needs {points:.2e} codewords to match this surface's resolution, and the limit is \
             {most:.0}: give it a `step_m` (and a sector a `step_deg`), or make it smaller"
        );
        return Err(Invalid::new("users", problem));
    }
    Grid::new(region, cells.map(|count| count as usize))
}
