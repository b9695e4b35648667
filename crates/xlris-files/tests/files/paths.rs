//! Traced paths, and the elements' positions.

use std::f64::consts::TAU;
use std::path::Path;

use num_complex::{Complex32, Complex64};
use xlris_base::random::Purpose;
use xlris_channel::TracedModel;
use xlris_files::export::{ArrayValues, Format, NamedArray};
use xlris_files::{LoadReport, PathsConfig, Reception, Split, element_positions};
use xlris_geometry::{Point, SPEED_OF_LIGHT, Wavefront};

use crate::{MEMORY_BYTES, assert_refused, folder_with};

const UNSCALED: Reception = Reception {
    wavelength_m: 0.01,
    base_station: None,
    has_link_budget: false,
    is_in_time_order: false,
};
const IN_WATTS: Reception = Reception { has_link_budget: true, ..UNSCALED };
const GAIN: Complex32 = Complex32::new(0.0, 1e-4);

/// The arrays of a file with two places for paths in each row.
#[derive(Clone)]
struct Rays {
    gains: Vec<Complex32>,
    delays_s: Vec<f64>,
    directions: Vec<f64>,
}

impl Rays {
    /// Row u has one path of 2 + u metres, and then padding as Sionna RT writes it.
    fn new(rows: usize) -> Self {
        let mut rays = Self { gains: Vec::new(), delays_s: Vec::new(), directions: Vec::new() };
        for row in 0..rows {
            rays.gains.extend([GAIN, Complex32::ZERO]);
            rays.delays_s.extend([(2 + row) as f64 / SPEED_OF_LIGHT, -1.0]);
            rays.directions.extend([0.6, 0.8, 0.0, 0.0, 0.0, 0.0]);
        }
        rays
    }

    fn arrays(&self) -> Vec<NamedArray> {
        let rows = self.gains.len() / 2;
        vec![
            NamedArray::new("gains", &[rows, 2], ArrayValues::Complex(self.gains.clone())),
            NamedArray::new("delays_s", &[rows, 2], ArrayValues::Real(self.delays_s.clone())),
            NamedArray::new(
                "directions",
                &[rows, 2, 3],
                ArrayValues::Real(self.directions.clone()),
            ),
        ]
    }
}

/// Saves each file, and loads the table that has `keys` beside the first.
fn load_files(
    keys: PathsConfig,
    files: &[(&str, Vec<NamedArray>)],
    reception: Reception,
) -> Result<(TracedModel, String), String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, arrays) in files {
        let path = folder.path().join(name);
        Format::of(&path).unwrap().write(&path, arrays).unwrap();
    }
    let config = PathsConfig { file: files[0].0.into(), ..keys };
    let loaded = config.load(folder.path(), reception, MEMORY_BYTES);
    let said = |report: LoadReport| report.summary + &report.warnings.concat();
    loaded.map(|(model, report)| (model, said(report))).map_err(|error| error.problem)
}

fn load(arrays: Vec<NamedArray>, reception: Reception) -> Result<(TracedModel, String), String> {
    load_files(PathsConfig::default(), &[("a.npz", arrays)], reception)
}

fn lengths_m(model: &TracedModel, purpose: Purpose) -> Vec<f64> {
    model.users(purpose).iter().map(|user| user.outgoing[0].source.norm().round()).collect()
}

#[test]
fn a_path_comes_from_its_image_point_and_keeps_its_gain() {
    let (model, said) = load(Rays::new(4).arrays(), UNSCALED).unwrap();
    assert_eq!(said, "Read 4 paths of 4 users from a.npz; 2 train and 2 test.");
    let [path] = model.users(Purpose::Test)[1].outgoing[..] else { panic!("padding was kept") };
    assert!((path.source - Point::new(3.0, 4.0, 0.0)).norm() < 1e-9);
    assert!((path.at_origin(UNSCALED.wavelength_m) - GAIN).norm() < 1e-9);
}

#[test]
fn users_whom_the_surface_cannot_reach_are_left_out_with_their_direct_paths() {
    let mut rays = Rays::new(5);
    rays.gains[2] = Complex32::ZERO;
    rays.directions[2 * 6 + 1] = -0.8;
    let keys = PathsConfig { direct_file: Some("d.mat".into()), ..PathsConfig::default() };
    let files = [("a.npz", rays.arrays()), ("d.mat", Rays::new(5).arrays()[..2].to_vec())];

    let (model, said) = load_files(keys.clone(), &files, UNSCALED).unwrap();
    assert!(said.contains("4 users from a.npz (left out 1 user with no path); 5 direct"), "{said}");
    assert_eq!(lengths_m(&model, Purpose::Training), [2.0, 5.0]);
    assert_eq!(lengths_m(&model, Purpose::Test), [4.0, 6.0]);

    let (model, said) = load_files(keys, &files, IN_WATTS).unwrap();
    assert!(said.contains("left out 2 users with no path from in front"), "{said}");
    assert_eq!(lengths_m(&model, Purpose::Test), [5.0]);
    assert_eq!(model.users(Purpose::Test)[0].direct[0].source.norm().round(), 5.0);
}

#[test]
fn the_hop_and_the_test_users_have_files_of_their_own() {
    // MATLAB's `squeeze` leaves the hop's directions as paths × 3.
    let mut hop = Rays::new(1).arrays();
    hop[2].shape = vec![2, 3];
    let keys = PathsConfig {
        test_file: Some("t.npz".into()),
        base_station_file: Some("b.mat".into()),
        ..PathsConfig::default()
    };
    let mut files =
        [("a.npz", Rays::new(3).arrays()), ("t.npz", Rays::new(1).arrays()), ("b.mat", hop)];
    let (model, _) = load_files(keys.clone(), &files, UNSCALED).unwrap();
    assert_eq!(lengths_m(&model, Purpose::Training), [2.0, 3.0, 4.0]);
    assert_eq!(lengths_m(&model, Purpose::Test), [2.0]);
    assert!((model.incoming().unwrap()[0].source - Point::new(1.2, 1.6, 0.0)).norm() < 1e-9);

    files[2] = ("b.npz", Rays::new(2).arrays());
    let keys = PathsConfig { base_station_file: Some("b.npz".into()), ..keys };
    assert_refused(load_files(keys, &files, UNSCALED), "share one BS–RIS hop");
}

#[test]
fn values_that_cannot_be_meant_are_refused_with_their_place() {
    type Change = fn(&mut Rays);
    let changes: [(Change, &str); 7] = [
        (|rays| rays.delays_s[2] = 0.0, "count from the first path"),
        (|rays| rays.delays_s[2] = 10.0, "looks like nanoseconds"),
        (|rays| rays.delays_s[2] = -1.0, "if it is padding"),
        (|rays| rays.delays_s[2] = f64::NAN, "if it is padding"),
        (|rays| rays.directions[6] = 3.0, "must be unit vectors"),
        (|rays| rays.directions[6] = f64::NAN, "must be unit vectors"),
        (|rays| rays.gains[2].re = f32::NAN, "pad `gains` with 0"),
    ];
    for (change, message) in changes {
        let mut rays = Rays::new(2);
        change(&mut rays);
        assert_refused(load(rays.arrays(), UNSCALED), message);
        assert_refused(load(rays.arrays(), UNSCALED), "row 1, path 0");
    }

    let mut normalised = Rays::new(2);
    normalised.gains[0] = Complex32::new(2.0, 0.0);
    assert!(load(normalised.arrays(), UNSCALED).is_ok());
    assert_refused(load(normalised.arrays(), IN_WATTS), "more than was sent");

    let mut arrays = Rays::new(2).arrays();
    arrays.push(NamedArray::new("positions", &[2, 3], ArrayValues::Real(vec![50.0; 6])));
    assert_refused(load(arrays, UNSCALED), "from the surface's centre");
}

/// Two users, of whom the second has its path of 3 m bent in some way.
fn with_curvatures(radii_m: [f64; 2], edge: Option<[f64; 3]>) -> Vec<NamedArray> {
    let mut arrays = Rays::new(2).arrays();
    let radii_m = [[0.0; 2], [f64::NAN; 2], radii_m, [f64::NAN; 2]].concat();
    arrays.push(NamedArray::new("radii_m", &[2, 2, 2], ArrayValues::Real(radii_m)));
    if let Some(edge) = edge {
        let edges = [[0.0; 3], [0.0; 3], edge, [0.0; 3]].concat();
        arrays.push(NamedArray::new("edges", &[2, 2, 3], ArrayValues::Real(edges)));
    }
    arrays
}

#[test]
fn curvatures_change_neither_the_delay_nor_the_gain_at_the_centre() {
    let (plain, _) = load(Rays::new(2).arrays(), UNSCALED).unwrap();
    for (name, radii_m, edge) in
        [("a.npz", [1.0, 3.0], Some([0.0, 0.0, 1.0])), ("a.mat", [1.0, 1.0], None)]
    {
        let files = [(name, with_curvatures(radii_m, edge))];
        let (model, _) = load_files(PathsConfig::default(), &files, UNSCALED).unwrap();
        assert_eq!(model.users(Purpose::Training), plain.users(Purpose::Training));
        let mut path = model.users(Purpose::Test)[0].outgoing[0];
        let edge = edge.unwrap_or_default().into();
        assert_eq!(path.wavefront.take(), Some(Wavefront { radii_m, edge }));
        assert_eq!(path, plain.users(Purpose::Test)[0].outgoing[0]);
    }
}

#[test]
fn curvatures_that_no_path_has_are_refused() {
    let upright = Some([0.0, 0.0, 1.0]);
    for radii_m in [[3.0, 1.0], [1000.0, 3000.0], [0.0, 3.0], [f64::NAN; 2]] {
        let loaded = load(with_curvatures(radii_m, upright), UNSCALED);
        assert_refused(
            loaded,
            "row 1, path 0 (counted from 0) is 3.000 m long and has the `radii_m`",
        );
    }
    for edge in [None, Some([0.0; 3]), Some([f64::NAN; 3])] {
        assert_refused(load(with_curvatures([1.0, 3.0], edge), UNSCALED), "along that edge");
    }
    let mut arrays = with_curvatures([1.0, 3.0], upright);
    arrays.remove(3);
    assert_refused(load(arrays, UNSCALED), "has `edges` and no `radii_m`");
}

#[test]
fn shapes_that_disagree_are_refused() {
    let mut arrays = Rays::new(4).arrays();
    arrays[1].shape = vec![2, 4];
    assert_refused(
        load(arrays, UNSCALED),
        "`delays_s` of the shape [2, 4], where its `gains` need [4, 2]",
    );

    let mut arrays = Rays::new(4).arrays();
    arrays[2].shape = vec![4, 3, 2];
    assert_refused(load(arrays, UNSCALED), "`directions` of the shape [4, 3, 2]");

    let mut arrays = Rays::new(4).arrays();
    arrays[0].content = ArrayValues::Real(vec![1.0; 8]);
    assert_refused(load(arrays, UNSCALED), "real `gains`");
    assert_refused(load(Rays::new(4).arrays()[..2].to_vec(), UNSCALED), "no array `directions`");

    let keys = PathsConfig { direct_file: Some("d.npz".into()), ..PathsConfig::default() };
    let files = [("a.npz", Rays::new(4).arrays()), ("d.npz", Rays::new(3).arrays())];
    assert_refused(load_files(keys, &files, UNSCALED), "has 3 rows and a.npz has 4");
}

/// Lines of sight in free space at `carrier_hz`, each times a `factor`, and then the users' `places`.
fn lines_of_sight(
    places: &[Point],
    carrier_hz: f64,
    factor: impl Fn(f64) -> Complex64,
) -> Vec<NamedArray> {
    let gain = |place: &Point| {
        let turns = carrier_hz * place.norm() / SPEED_OF_LIGHT;
        let gain = Complex64::from_polar(0.5 / (TAU * turns), -TAU * turns) * factor(turns);
        Complex32::new(gain.re as f32, gain.im as f32)
    };
    let each =
        |value: fn(&Point) -> Vec<f64>| ArrayValues::Real(places.iter().flat_map(value).collect());
    let users = places.len();
    vec![
        NamedArray::new(
            "gains",
            &[users, 1],
            ArrayValues::Complex(places.iter().map(gain).collect()),
        ),
        NamedArray::new("delays_s", &[users, 1], each(|at| vec![at.norm() / SPEED_OF_LIGHT])),
        NamedArray::new(
            "directions",
            &[users, 3],
            each(|at| <[f64; 3]>::from(at.direction()).into()),
        ),
        NamedArray::new("positions", &[users, 3], each(|&at| <[f64; 3]>::from(at).into())),
    ]
}

fn walk(step: fn(usize) -> usize) -> Vec<Point> {
    (0..40).map(|row| Point::new(0.137 * step(row) as f64 - 2.0, 3.0, -0.5)).collect()
}

#[test]
fn another_carrier_is_refused_whether_it_is_stated_or_a_line_of_sight_reveals_it() {
    let own_hz = SPEED_OF_LIGHT / UNSCALED.wavelength_m;
    let places = walk(|row| row);
    let said = |arrays: &[NamedArray]| load(arrays.to_vec(), UNSCALED).map(|(_, said)| said);
    let other = lines_of_sight(&places, 3.5e9, |_| Complex64::ONE);
    assert_refused(said(&other), "a carrier of 3.500 GHz");
    assert_refused(said(&other[..3]), "a carrier of 3.500 GHz");
    // Without the carrier's phase, a scale may be behind the gains' size.
    let unturned = lines_of_sight(&places, 3.5e9, |turns| Complex64::cis(TAU * turns));
    assert!(said(&unturned).unwrap().contains("a carrier of 3.500 GHz"));
    for scale in [1.0, -1.0, 300.0] {
        let own = lines_of_sight(&places, own_hz, |_| scale.into());
        assert!(!said(&own).unwrap().contains("carrier"), "{scale}");
    }

    let stating = |hz| {
        [&unturned[..], &[NamedArray::new("carrier_hz", &[], ArrayValues::Real(vec![hz]))]].concat()
    };
    assert_refused(said(&stating(28e9)), "a carrier of 28 GHz");
    assert!(!said(&stating(own_hz)).unwrap().contains("carrier"));
}

#[test]
fn rows_that_jump_and_a_hop_from_elsewhere_get_a_warning() {
    let traced =
        |places: &[Point]| lines_of_sight(places, SPEED_OF_LIGHT / 0.01, |_| Complex64::ONE);
    let station = Point::new(1.0, 3.0, 1.0);
    let said = |places: Vec<Point>, told: Point| {
        let keys = PathsConfig {
            split: Some(Split::First(0.2)),
            base_station_file: Some("b.npz".into()),
            ..PathsConfig::default()
        };
        let reception = Reception { is_in_time_order: true, base_station: Some(told), ..UNSCALED };
        let files = [("a.npz", traced(&places)), ("b.npz", traced(&[station]))];
        load_files(keys, &files, reception).unwrap().1
    };
    assert!(said(walk(|row| row), station).ends_with("8 train and 32 test."));
    assert!(said(walk(|row| row * 17 % 40), station).contains("no trajectory"));
    assert!(said(walk(|row| row), station * 1.1).contains("comes from [1.000, 3.000, 1.000]"));
}

fn positions(text: &str) -> Result<Vec<Point>, String> {
    let read = element_positions(folder_with("a.csv", text).path(), Path::new("a.csv"));
    read.map(|(points, _)| points).map_err(|error| error.problem)
}

#[test]
fn positions_are_read_as_spreadsheets_and_numpy_save_them() {
    let expected = [Point::new(-0.005, 0.0, 0.25), Point::new(0.005, 0.001, 0.25)];
    for text in [
        "x_m,y_m,z_m\n-0.005,0,0.25\n0.005,0.001,0.25\n",
        "\u{feff}Panel A\r\n\r\nid;Z_m;X_m;Y_m\r\n1;0,25;-0,005;0\r\n2;0,25;0,005;0,001\r\n;;;\r\n",
        "x_m,y_m,z_m\n[m],[m],[m]\n-0.005 m,0,0.25\n0.005m,0.001,0.25\n",
        "# x_m y_m z_m\n-5e-03 0e+00 2.5e-01\n5e-03 1e-03 2.5e-01\n",
    ] {
        assert_eq!(positions(text).unwrap(), expected, "{text}");
    }
    assert_refused(positions("x_m,y_m,z_m\n5 mm,0,0\n"), "is not a number: `5 mm`");
    assert_refused(positions("x_mm,y_mm,z_mm\n-5,0,250\n"), "has no column `x_m`");
    assert_refused(positions("x_m,y_m,z_m\n0,0,0\n1,,0\n"), "row 3, column 2 (`y_m`)");
}
