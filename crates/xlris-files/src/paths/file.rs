//! One file of traced paths: its arrays, their shapes, and each path's values.

use num_complex::{Complex32, Complex64};
use xlris_channel::Path;
use xlris_geometry::{Point, SPEED_OF_LIGHT};

use super::wavefront::{ROUNDING, wavefront};
use crate::arrays::{ArrayFile, ArrayHeader, squeezed};
use crate::load::Load;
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
    /// Empty if the file has none.
    pub positions: Vec<[f64; 3]>,
    pub states_its_carrier: bool,
}

impl PathFile {
    pub fn read(load: &mut Load, kind: PathRows, wavelength_m: f64) -> Result<Self, String> {
        if !["npz", "mat"].contains(&load.input.extension().as_str()) {
            load.input.refuse_touchstone()?;
            return Err("is not a .npz or .mat file, as paths must be".into());
        }
        let held_before = load.report.held_bytes;
        let file = ArrayFile::open(load.input)?;
        let states_its_carrier = check_stated_carrier(&file, SPEED_OF_LIGHT / wavelength_m, load)?;
        let arrays = Arrays::read(&file, kind, load)?;
        let path_count = arrays.gains.iter().filter(|&&gain| gain != Complex32::ZERO).count();
        let height = arrays.gains.len() / arrays.width;
        let row_bytes = size_of::<Vec<Path>>() + size_of::<Point>();
        let kept_bytes = path_count * size_of::<Path>() + height * row_bytes;
        load.reserve(kept_bytes)?;

        let rows =
            (0..height).map(|row| arrays.row(row, wavelength_m)).collect::<Result<_, _>>()?;
        load.release_to(held_before + kept_bytes);
        Ok(Self { rows, positions: arrays.positions, states_its_carrier })
    }
}

/// A file's arrays, each with its last axis fastest.
#[derive(Default)]
struct Arrays {
    /// The paths in a row, padding included.
    width: usize,
    gains: Vec<Complex32>,
    delays_s: Vec<f64>,
    // Each of these is empty if the file lacks it.
    directions: Vec<[f64; 3]>,
    positions: Vec<[f64; 3]>,
    radii_m: Vec<[f64; 2]>,
    edges: Vec<[f64; 3]>,
}

impl Arrays {
    fn read(file: &ArrayFile, kind: PathRows, load: &mut Load) -> Result<Self, String> {
        let shape @ [height, width] = rows_and_paths(file, kind)?;
        let narrowed = |value: Complex64| Complex32::new(value.re as f32, value.im as f32);
        let gains = file.values("gains", load, narrowed)?.unwrap_or_default();
        let delays_s = tuples::<1>(file, "delays_s", &shape, load)?.into_flattened();
        let mut arrays = Self { width, gains, delays_s, ..Self::default() };
        if kind == PathRows::Direct {
            return Ok(arrays);
        }
        arrays.directions = tuples(file, "directions", &shape, load)?;
        if kind == PathRows::Users && file.has("positions") {
            arrays.positions = tuples(file, "positions", &[height], load)?;
        }
        if file.has("radii_m") {
            arrays.radii_m = tuples(file, "radii_m", &shape, load)?;
        }
        if file.has("edges") {
            if arrays.radii_m.is_empty() {
                return Err("has `edges` and no `radii_m`, which place them: save both".into());
            }
            arrays.edges = tuples(file, "edges", &shape, load)?;
        }
        Ok(arrays)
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
        if let Some(&position) = self.positions.get(place / self.width) {
            check_position(position.into(), delay_s)?;
        }
        let direction = Point::from(self.directions.get(place).copied().unwrap_or([0.0, 1.0, 0.0]));
        if !(1.0 - ROUNDING..=1.0 + ROUNDING).contains(&direction.norm()) {
            return Err(format!(
                "has a direction of length {:.3}: `directions` must be unit vectors, not angles or \
                 points",
                direction.norm()
            ));
        }
        let mut path = Path::of_ray(gain, delay_s, direction, wavelength_m);
        if let Some(&radii_m) = self.radii_m.get(place) {
            let edge = self.edges.get(place).copied().map(Point::from);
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
fn rows_and_paths(file: &ArrayFile, kind: PathRows) -> Result<[usize; 2], String> {
    let header = header(file, "gains")?;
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

/// The array `name`, which must have `N` real numbers at each place of `axes`. Axes of length one do
/// not count.
fn tuples<const N: usize>(
    file: &ArrayFile,
    name: &str,
    axes: &[usize],
    load: &mut Load,
) -> Result<Vec<[f64; N]>, String> {
    let header = header(file, name)?;
    let shape = [axes, &squeezed(&[N])].concat();
    if squeezed(&header.shape) != squeezed(&shape) {
        return Err(format!(
            "has `{name}` of the shape {:?}, where its `gains` need {shape:?}",
            header.shape
        ));
    }
    if header.is_complex {
        return Err(format!("has complex `{name}`: save real numbers"));
    }
    let reals = file.reals(name, load)?.unwrap_or_default();
    load.reserve(size_of_val(&reals[..]))?;
    Ok(reals.as_chunks().0.to_vec())
}

fn header(file: &ArrayFile, name: &str) -> Result<ArrayHeader, String> {
    if !file.has(name) {
        return Err(format!(
            "has no array `{name}`: paths are `gains`, `delays_s` and, but for direct ones, \
             `directions`"
        ));
    }
    file.header(name).map_err(|problem| format!("`{name}` {problem}"))
}
