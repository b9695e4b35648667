//! `[paths]` and `[channels]` in time order.

use num_complex::Complex32;
use xlris_files::export::{ArrayValues, Format, NamedArray};
use xlris_geometry::{Point, SPEED_OF_LIGHT};
use xlris_study::{Experiment, Registry, Study};

use super::PLAIN;
use crate::Desk;

const ROWS: usize = 120;
/// The rows without a path.
const OUTAGE: std::ops::Range<usize> = 70..74;

fn place(row: usize) -> Point {
    Point::new(0.015 * row as f64 - 0.9, 1.2, 0.0)
}

fn desk(keys: &str) -> Desk {
    let desk = Desk::new();
    let each = |value: fn(Point) -> Vec<f64>| {
        ArrayValues::Real((0..ROWS).map(place).flat_map(value).collect())
    };
    let gain = |row| if OUTAGE.contains(&row) { Complex32::ZERO } else { Complex32::ONE };
    let arrays = [
        NamedArray::new("gains", &[ROWS, 1], ArrayValues::Complex((0..ROWS).map(gain).collect())),
        NamedArray::new("delays_s", &[ROWS, 1], each(|at| vec![at.norm() / SPEED_OF_LIGHT])),
        NamedArray::new(
            "directions",
            &[ROWS, 1, 3],
            each(|at| <[f64; 3]>::from(at.direction()).into()),
        ),
        NamedArray::new("positions", &[ROWS, 3], each(|at| <[f64; 3]>::from(at).into())),
    ];
    Format::Npz.write(&desk.path("walk.npz"), &arrays).unwrap();
    let schemes = "scheme = [{ kind = 'bayes', budget = 2 }, { kind = 'oracle' }]";
    desk.write(
        "study.toml",
        format!("{PLAIN}evaluation.snr_db = 15\npaths.file = 'walk.npz'\n{schemes}\n{keys}"),
    );
    desk
}

#[test]
fn each_row_is_a_step_and_one_without_a_path_is_an_outage() {
    let desk = desk("motion.steps = 30");
    assert!(desk.ok("run study.toml --out out").contains("4 steps with no path"));
    let places = desk.numbers("out/trials.csv", "user_x_m");
    let efficiencies = desk.numbers("out/trials.csv", "efficiency");
    let rows = desk.numbers("out/trials.csv", "row");
    let tracked: Vec<usize> = (0..rows.len()).filter(|&line| rows[line] == 0.0).collect();
    assert_eq!(tracked.len(), 60);
    for (line, row) in tracked.into_iter().zip(ROWS / 2..) {
        assert!((places[line] - place(row).x).abs() < 1e-5);
        if OUTAGE.contains(&row) {
            assert_eq!(efficiencies[line], 0.0);
        } else if !(70..78).contains(&row) {
            assert!(efficiencies[line] > 0.8, "row {row}: {}", efficiencies[line]);
        }
    }
}

#[test]
fn what_a_file_cannot_do_is_refused() {
    for (keys, message) in [
        ("motion.speed_mps = 2", "`speed_mps` moves drawn users"),
        ("motion.steps = 61", "the file has 60 test rows"),
        ("motion = {}\npaths.split = 'alternate'", "`split` is \"alternate\""),
    ] {
        desk(keys).assert_refused("run study.toml", message);
    }
}

/// Twelve rows of `[channels]`, each with the same `strength` at all 32 elements.
fn desk_with_channels(strength: fn(usize) -> f32) -> Desk {
    let desk = Desk::new();
    let values = (0..12).flat_map(|row| [Complex32::from(strength(row)); 32]).collect();
    let channels = NamedArray::new("channels", &[12, 32], ArrayValues::Complex(values));
    Format::Npz.write(&desk.path("walk.npz"), &[channels]).unwrap();
    let keys = "channels = { file = 'walk.npz', element_order = 'column-by-column' }
motion.steps = 3
scheme = [{ kind = 'oracle' }]";
    desk.write("study.toml", PLAIN.replace("trials = 6", "trials = 2") + keys);
    desk
}

#[test]
fn channels_are_steps_and_an_export_has_each_episodes_first() {
    let desk = desk_with_channels(|row| 1.0 + row as f32);
    desk.ok("run study.toml --out out");
    let rates = desk.numbers("out/trials.csv", "rate");
    assert!(rates.len() >= 6 && rates[..6].is_sorted_by(|a, b| a < b), "{rates:?}");

    let study = Study::read(&desk.path("study.toml"), &Registry::default()).unwrap();
    let conditions = &study.only_case().unwrap().conditions;
    let experiment = Experiment::open(conditions).unwrap();
    let trials = conditions.evaluation().plan();
    let starts = experiment.simulator().unwrap().test_channels(trials, 0..2);
    let ratio = starts[1].cascaded[0].re / starts[0].cascaded[0].re;
    assert!((ratio - 10.0 / 7.0).abs() < 1e-5, "{ratio}");
}

#[test]
fn channels_with_a_step_that_has_no_path_are_refused() {
    desk_with_channels(|row| f32::from(row != 8)).assert_refused("run study.toml", "row 8");
}

#[test]
fn a_recorded_drive_scores_its_outages_and_counts_its_tail() {
    let desk = Desk::new();
    let sweep = |row: usize| match row {
        8 | 9 => "nan,nan,nan\n".to_owned(),
        _ => format!("-61.{row},-50.5,-6{}\n", row % 4),
    };
    desk.write("drive.csv", "b0,b1,b2\n".to_owned() + &(0..14).map(sweep).collect::<String>());
    let text =
        "recording = { file = 'drive.csv', unit = 'dbm', codewords = 'columns', floor = -90 }
motion.steps = 5
scheme = [{ kind = 'sweep' }, { kind = 'bayes', budget = 3 }]";
    desk.write("study.toml", text);
    desk.ok("run study.toml --out out");
    let mut efficiencies = desk.numbers("out/trials.csv", "efficiency");
    efficiencies.sort_by(f64::total_cmp);
    assert_eq!(efficiencies, [0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]);
    let warnings = desk.parse(text).unwrap().warnings();
    assert!(warnings[0].starts_with("left out 2 of the 7 test rows"), "{warnings:?}");
}
