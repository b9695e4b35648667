//! One file of traced paths: its arrays, their shapes, and each path's values.

use num_complex::{Complex32, Complex64};
use xlris_channel::Path;
use xlris_geometry::{Point, SPEED_OF_LIGHT};

use super::wavefront::{ROUNDING, wavefront};
use crate::arrays::{ArrayFile, squeezed};
use crate::input::InputFile;
use crate::report::MemoryBudget;
use crate::stated::check_stated_carrier;

/// 300 km. Any delay in nanoseconds or microseconds is above it.
const LONGEST_DELAY_S: f64 = 1e-3;
/// A path shorter than this many wavelengths is a first delay that was taken away, with its rounding.
const SHORTEST_WAVELENGTHS: f64 = 0.01;

/// What the rows of a file are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PathRows {
    /// Each user's paths from the surface.
    Users,
    /// The one BS–RIS hop.
    BaseStation,
    /// Each user's paths from the base station, which need no directions.
    Direct,
}

/// The paths of each row of a file, without the padding.
pub struct PathFile {
    pub rows: Vec<Vec<Path>>,
    pub positions: Option<Vec<Point>>,
    pub states_its_carrier: bool,
}

impl PathFile {
    pub fn read(
        input: InputFile,
        kind: PathRows,
        wavelength_m: f64,
        memory: &mut MemoryBudget,
    ) -> Result<Self, String> {
        if !input.has_extension("npz") && !input.has_extension("mat") {
            input.refuse_touchstone()?;
            return Err("is not a .npz or .mat file, as paths must be".to_owned());
        }
        let held_before = memory.held_bytes();
        let mut file = ArrayFile::open(input, memory)?;
        let states_its_carrier =
            check_stated_carrier(&mut file, SPEED_OF_LIGHT / wavelength_m, memory)?;
        let arrays = Arrays::read(&mut file, kind, memory)?;
        drop(file);
        let path_count = arrays.gains.iter().filter(|&&gain| gain != Complex32::ZERO).count();
        let height = arrays.gains.len() / arrays.width;
        let row_bytes = size_of::<Vec<Path>>() + size_of::<Point>();
        let kept_bytes = path_count * size_of::<Path>() + height * row_bytes;
        memory.reserve(kept_bytes)?;

        let mut rows = Vec::with_capacity(height);
        for row in 0..height {
            rows.push(arrays.row(row, wavelength_m)?);
        }
        memory.release_to(held_before + kept_bytes);
        Ok(Self { rows, positions: arrays.positions, states_its_carrier })
    }
}

/// A file's arrays, each with its last axis fastest.
struct Arrays {
    /// The paths in a row, padding included.
    width: usize,
    gains: Vec<Complex32>,
    delays_s: Vec<f64>,
    directions: Option<Vec<Point>>,
    positions: Option<Vec<Point>>,
    /// Two for each path.
    radii_m: Option<Vec<f64>>,
    edges: Option<Vec<Point>>,
}

impl Arrays {
    fn read(
        file: &mut ArrayFile,
        kind: PathRows,
        memory: &mut MemoryBudget,
    ) -> Result<Self, String> {
        let [height, width] = rows_and_paths(file, kind)?;
        memory.reserve(height * width * size_of::<Complex32>())?;
        let mut gains = vec![Complex32::ZERO; height * width];
        file.for_each_value("gains", |place, Complex64 { re, im }| {
            gains[place] = Complex32::new(re as f32, im as f32);
            Ok(())
        })?;

        let delays_s = reals(file, "delays_s", &[height, width], memory)?;
        let mut directions = None;
        if kind != PathRows::Direct {
            directions = Some(points(file, "directions", &[height, width, 3], memory)?);
        }
        let mut positions = None;
        if kind == PathRows::Users && file.has("positions") {
            positions = Some(points(file, "positions", &[height, 3], memory)?);
        }
        let mut radii_m = None;
        let mut edges = None;
        if kind != PathRows::Direct && file.has("radii_m") {
            radii_m = Some(reals(file, "radii_m", &[height, width, 2], memory)?);
        }
        if kind != PathRows::Direct && file.has("edges") {
            if radii_m.is_none() {
                return Err("has `edges` and no `radii_m`, which place them: save both".to_owned());
            }
            edges = Some(points(file, "edges", &[height, width, 3], memory)?);
        }
        Ok(Self { width, gains, delays_s, directions, positions, radii_m, edges })
    }

    fn row(&self, row: usize, wavelength_m: f64) -> Result<Vec<Path>, String> {
        let mut paths = Vec::new();
        for column in 0..self.width {
            let place = row * self.width + column;
            if self.gains[place] == Complex32::ZERO {
                continue;
            }
            let path = self.path(place, wavelength_m).map_err(|problem| {
                format!("row {row}, path {column} (counted from 0) {problem}")
            })?;
            paths.push(path);
        }
        paths.shrink_to_fit();
        Ok(paths)
    }

    fn path(&self, place: usize, wavelength_m: f64) -> Result<Path, String> {
        let gain = self.gains[place];
        if !gain.is_finite() {
            return Err("has a gain that is not finite: pad `gains` with 0".to_owned());
        }
        let delay_s = self.delays_s[place];
        check_delay(delay_s, wavelength_m)?;
        if let Some(positions) = &self.positions {
            check_position(positions[place / self.width], delay_s)?;
        }
        let mut direction = Point::new(0.0, 1.0, 0.0);
        if let Some(directions) = &self.directions {
            direction = directions[place];
        }
        if !(1.0 - ROUNDING..=1.0 + ROUNDING).contains(&direction.norm()) {
            return Err(format!(
                "has a direction of length {:.3}: `directions` must be unit vectors, not angles or \
                 points",
                direction.norm()
            ));
        }
        let mut path = Path::of_ray(gain, delay_s, direction, wavelength_m);
        if let Some(radii_m) = &self.radii_m {
            let radii_m = [radii_m[2 * place], radii_m[2 * place + 1]];
            let edge = self.edges.as_ref().map(|edges| edges[place]);
            path.wavefront = wavefront(radii_m, edge, path.source)?;
        }
        Ok(path)
    }
}

fn check_delay(delay_s: f64, wavelength_m: f64) -> Result<(), String> {
    if !delay_s.is_finite() || delay_s < 0.0 {
        return Err(format!(
            "has a gain, and the delay {delay_s}: give its delay in seconds, or a gain of 0 if it \
             is padding"
        ));
    }
    if delay_s * SPEED_OF_LIGHT < SHORTEST_WAVELENGTHS * wavelength_m {
        return Err(format!(
            "has the delay {delay_s:e} s, so `delays_s` seems to count from the first path: give \
             whole delays, as Sionna RT's `cir(normalize_delays=False)` does"
        ));
    }
    if delay_s > LONGEST_DELAY_S {
        return Err(format!(
            "has the delay {delay_s:.3} s, which looks like nanoseconds or microseconds: give \
             `delays_s` in seconds"
        ));
    }
    Ok(())
}

/// No path is shorter than the straight line.
fn check_position(position: Point, delay_s: f64) -> Result<(), String> {
    let distance_m = position.norm();
    if !distance_m.is_finite() {
        return Err("belongs to a user whose position is not finite".to_owned());
    }
    let length_m = delay_s * SPEED_OF_LIGHT;
    if length_m < (1.0 - ROUNDING) * distance_m {
        return Err(format!(
            "is {length_m:.3} m long and its user {distance_m:.3} m away: give whole delays, and \
             `positions` in metres from the surface's centre"
        ));
    }
    Ok(())
}

/// The shape of `gains`. One axis alone is the base station's row, or else one path for each user.
fn rows_and_paths(file: &mut ArrayFile, kind: PathRows) -> Result<[usize; 2], String> {
    require(file, "gains")?;
    let header = file.header("gains").map_err(|problem| format!("`gains` {problem}"))?;
    if !header.is_complex {
        return Err("has real `gains`, and a path has a phase: save them as complex".to_owned());
    }
    let shape = &header.shape;
    match (kind, &shape[..]) {
        (PathRows::BaseStation, &[paths] | &[1, paths]) => Ok([1, paths]),
        (PathRows::BaseStation, _) => Err(format!(
            "has `gains` of the shape {shape:?}, and all users share one BS–RIS hop: save 1 × paths"
        )),
        (_, &[users]) => Ok([users, 1]),
        (_, &[users, paths]) => Ok([users, paths]),
        _ => Err(format!("has `gains` of the shape {shape:?}: save users × paths")),
    }
}

/// The array `name`, which must have `shape` but for axes of length one.
fn reals(
    file: &mut ArrayFile,
    name: &str,
    shape: &[usize],
    memory: &mut MemoryBudget,
) -> Result<Vec<f64>, String> {
    require(file, name)?;
    let header = file.header(name).map_err(|problem| format!("`{name}` {problem}"))?;
    if squeezed(&header.shape) != squeezed(shape) {
        return Err(format!(
            "has `{name}` of the shape {:?}, where its `gains` need {shape:?}",
            header.shape
        ));
    }
    if header.is_complex {
        return Err(format!("has complex `{name}`: save real numbers"));
    }
    Ok(file.reals(name, memory)?.unwrap_or_default())
}

fn points(
    file: &mut ArrayFile,
    name: &str,
    shape: &[usize],
    memory: &mut MemoryBudget,
) -> Result<Vec<Point>, String> {
    let coordinates = reals(file, name, shape, memory)?;
    memory.reserve(size_of_val(&coordinates[..]))?;
    Ok(coordinates.chunks_exact(3).map(|xyz| Point::new(xyz[0], xyz[1], xyz[2])).collect())
}

fn require(file: &ArrayFile, name: &str) -> Result<(), String> {
    if file.has(name) {
        return Ok(());
    }
    Err(format!(
        "has no array `{name}`: paths are `gains`, `delays_s` and, but for direct ones, `directions`"
    ))
}
