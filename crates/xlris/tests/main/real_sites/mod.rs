//! Sites beyond the paper's: traced paths, watts, rooms, and real layouts and states.

mod exports;
mod kinds;
mod positions;
mod traced;
mod trajectories;

use std::f64::consts::{PI, TAU};
use std::num::NonZero;
use std::sync::Arc;

use num_complex::{Complex32, Complex64};
use xlris::export::{ArrayValues, NamedArray, Request, What};
use xlris_files::export::Format;
use xlris_geometry::{Point, SPEED_OF_LIGHT};
use xlris_study::{Cache, Metric, Registry, Runner, Silent, Study};

use crate::Desk;

const WAVELENGTH_M: f64 = SPEED_OF_LIGHT / 28e9;
const BASE_STATION: Point = Point::new(0.3, 0.5, 0.1);
const COLUMNS: usize = 8;
const ROWS: usize = 4;
const TRACED_USERS: usize = 12;

/// Dotted keys, so that any site is these lines and some more.
const PLAIN: &str = "scenario.carrier_ghz = 28
scenario.base_station_m = [0.3, 0.5, 0.1]
scenario.surface.columns = 8
scenario.surface.rows = 4
scenario.users = { x_m = [-1, 1], y_m = [1, 2], step_m = 0.25 }
evaluation.trials = 6
training = { samples = 20, epochs = 1 }
";
const LINK: &str = "scenario.link.tx_power_dbm = 20\nscenario.link.noise_dbm = -100\n";
const PATHS: &str = "paths.file = 'users.npz'\n";
const HOPS: &str = "paths.base_station_file = 'hop.npz'\npaths.direct_file = 'direct.npz'\n";
const ROOM: &str =
    "scenario.room = { x_m = [-2, 2], y_m = [-0.1, 3], z_m = [-1, 1], direct_path = true }\n";
const TILES: &str = "scenario.surface.tile_columns = 4\nscenario.surface.tile_gap_m = 0.008\n";
const UNEQUAL_STATES: &str = "scenario.surface.phase_bits = 1
scenario.surface.state_amplitudes = [0.9, 0.5]
";
/// Its codewords have elements off.
const ON_OR_OFF: &str = "scenario.surface.phase_states_deg = [0, 0]
scenario.surface.state_amplitudes = [0.8, 0]
";
const OVERSIZED: &str = "a grid past the limit";

/// The head of a study for each kind of site, by name.
fn sites() -> Vec<(&'static str, String)> {
    let with = |keys: &[&str]| format!("{PLAIN}{}", keys.concat());
    let unnumbered = PLAIN.replace("scenario.surface.", "# ");
    let radiating = PLAIN.replace("base_station_m = [0.3, 0.5, 0.1]", "transmitter = 'array'");
    vec![
        ("paths", with(&[PATHS])),
        ("all hops traced", with(&[PATHS, HOPS, LINK])),
        ("link", with(&[LINK, "scenario.link.tx_gain_dbi = 15\n"])),
        ("room", with(&[ROOM, LINK, "scenario.readings = 'power'\n"])),
        ("tiles", with(&[TILES])),
        ("flat", with(&["scenario.surface.positions = 'flat.csv'\n"])),
        ("curved", format!("{unnumbered}scenario.surface.positions = 'curved.csv'\n")),
        ("array", format!("{radiating}{PATHS}{LINK}")),
        ("unequal states", with(&[UNEQUAL_STATES])),
        ("on or off", with(&[ON_OR_OFF])),
        ("switchable", with(&["scenario.surface.can_switch_off = true\n"])),
        (OVERSIZED, PLAIN.replace("step_m = 0.25", "step_m = 0.0001")),
    ]
}

/// A desk with all the files that the sites name.
fn desk() -> Desk {
    let desk = Desk::new();
    let users = (0..TRACED_USERS).map(user);
    desk.write_rays("users.npz", users.clone().map(|user| [user, floor_image(user)]));
    desk.write_rays("hop.npz", [[BASE_STATION, floor_image(BASE_STATION)]]);
    let from_base_station = |user| [user - BASE_STATION, floor_image(user) - BASE_STATION];
    desk.write_rays("direct.npz", users.map(from_base_station));
    desk.write_positions("flat.csv", 0.0);
    desk.write_positions("curved.csv", 20.0);
    desk
}

fn user(number: usize) -> Point {
    Point::new(0.15 * number as f64 - 0.8, 1.1 + 0.07 * number as f64, 0.0)
}

fn floor_image(point: Point) -> Point {
    Point::new(point.x, point.y, -2.0 - point.z)
}

/// Element n of the lattice, bent back by `bend` · x².
fn element(n: usize, bend: f64) -> Point {
    let place =
        |index: usize, count: usize| (index as f64 - (count - 1) as f64 / 2.0) * WAVELENGTH_M / 2.0;
    let x = place(n / ROWS, COLUMNS);
    Point::new(x, -bend * x * x, place(n % ROWS, ROWS))
}

/// Friis's λ/(4π·r) · exp(−j·2π·r/λ).
fn free_space(distance_m: f64) -> Complex64 {
    Complex64::from_polar(WAVELENGTH_M / (4.0 * PI * distance_m), -TAU * distance_m / WAVELENGTH_M)
}

impl Desk {
    /// A row of free-space paths for each pair of image points.
    fn write_rays(&self, name: &str, rows: impl IntoIterator<Item = [Point; 2]>) {
        let mut gains = Vec::new();
        let mut delays_s = Vec::new();
        let mut directions = Vec::new();
        for image in rows.into_iter().flatten() {
            let gain = free_space(image.norm());
            gains.push(Complex32::new(gain.re as f32, gain.im as f32));
            delays_s.push(image.norm() / SPEED_OF_LIGHT);
            directions.extend(<[f64; 3]>::from(image.direction()));
        }
        let height = gains.len() / 2;
        let arrays = [
            NamedArray::new("gains", &[height, 2], ArrayValues::Complex(gains)),
            NamedArray::new("delays_s", &[height, 2], ArrayValues::Real(delays_s)),
            NamedArray::new("directions", &[height, 2, 3], ArrayValues::Real(directions)),
        ];
        Format::Npz.write(&self.path(name), &arrays).unwrap();
    }

    fn write_positions(&self, name: &str, bend: f64) {
        let mut text = "x_m,y_m,z_m\n".to_owned();
        for n in 0..COLUMNS * ROWS {
            let Point { x, y, z } = element(n, bend);
            text += &format!("{x},{y},{z}\n");
        }
        self.write(name, text);
    }

    fn parse(&self, text: &str) -> Result<Study, String> {
        Study::parse(text, &self.path("study.toml"), &Registry::default())
            .map_err(|error| error.to_string())
    }

    #[track_caller]
    fn study(&self, text: &str) -> Study {
        self.parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
    }

    /// The mean of a metric in each row.
    fn means(&self, text: &str, metric: Metric) -> Vec<f64> {
        let cache = Cache::new(self.path("cache"));
        let mut runner = Runner::new(cache, NonZero::new(1), Arc::new(Silent)).unwrap();
        let results = runner.run(&self.study(text));
        let rows = results.unwrap_or_else(|error| panic!("{error}\n{text}")).rows;
        rows.iter().map(|row| row.outcome.estimate(metric).unwrap().mean).collect()
    }

    fn export(&self, text: &str, what: What) -> Result<Vec<NamedArray>, String> {
        xlris::export::arrays(&self.study(text), &Request::of(what), &Silent)
            .map_err(|error| error.to_string())
    }
}

/// The values of a complex array, or none if there is no such array.
fn complex(arrays: &[NamedArray], name: &str) -> Vec<Complex64> {
    match arrays.iter().find(|array| array.name == name) {
        Some(NamedArray { content: ArrayValues::Complex(values), .. }) => {
            values.iter().map(|&value| xlris_base::widen(value)).collect()
        }
        _ => Vec::new(),
    }
}

/// ‖found − expected‖ / ‖expected‖.
fn relative_error(found: &[Complex64], expected: &[Complex64]) -> f64 {
    assert_eq!(found.len(), expected.len());
    let error: f64 = found.iter().zip(expected).map(|(a, b)| (a - b).norm_sqr()).sum();
    (error / expected.iter().map(Complex64::norm_sqr).sum::<f64>()).sqrt()
}
