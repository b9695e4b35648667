//! Channels in other programs' conventions.

use npyz::Order;
use num_complex::Complex32;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use xlris_files::conventions::{ElementOrder, FirstColumn, FirstRow, PhaseSign};
use xlris_files::{ChannelsConfig, LoadReport, Split};
use xlris_geometry::{Band, Field, Layout, Point, Surface};
use xlris_sim::ImportedChannels;

use crate::{MEMORY_BYTES, assert_refused, folder_with, layout_of, npy, transposed};

const COLUMNS: usize = 16;
const ROWS: usize = 8;
const ELEMENTS: usize = COLUMNS * ROWS;
const USERS: usize = 40;

type Users = Vec<Vec<Complex32>>;

fn layout() -> Layout {
    layout_of(Surface::new(COLUMNS, ROWS, 28.0, 0.5).unwrap())
}

/// A line of sight with the share `direct` of the power, and echoes from all sides with the rest.
fn users(direct: f32) -> Users {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let layout = layout();
    let echo = ((1.0 - direct) / ELEMENTS as f32).sqrt();
    let mut users = Vec::new();
    for _ in 0..USERS {
        let place = Point::new(rng.random_range(-1.0..1.0), rng.random_range(1.0..2.0), -0.6);
        let mut channel = layout.cascade_to(place, Field::Near);
        for value in &mut channel {
            let phase = rng.random_range(0.0..std::f32::consts::TAU);
            *value = *value * direct.sqrt() + Complex32::from_polar(echo, phase);
        }
        users.push(channel);
    }
    users
}

fn saved(users: &Users, axes: &[u64]) -> Vec<u8> {
    npy(&[&[users.len() as u64], axes].concat(), Order::C, users.concat())
}

fn plain() -> ChannelsConfig {
    ChannelsConfig { file: "a.npy".into(), ..ChannelsConfig::default() }
}

fn load(config: &ChannelsConfig, bytes: &[u8]) -> Result<(ImportedChannels, LoadReport), String> {
    config
        .load(folder_with("a.npy", bytes).path(), &layout(), false, MEMORY_BYTES)
        .map_err(|error| error.problem)
}

#[track_caller]
fn assert_reads_as(config: &ChannelsConfig, bytes: &[u8], users: &Users) {
    let (read, _) = load(config, bytes).unwrap();
    let mean_power =
        users.concat().iter().map(Complex32::norm_sqr).sum::<f32>() / users.len() as f32;
    assert_eq!(read.training().height() + read.test().height(), users.len());
    for (user, expected) in users.iter().enumerate() {
        let row = [&read.training(), &read.test()][user % 2].row(user / 2);
        let errors = row.iter().zip(expected).map(|(a, b)| (a - b / mean_power.sqrt()).norm());
        assert!(errors.fold(0.0, f32::max) < 1e-5, "user {user}");
    }
}

/// Each user's values, with the element `element(place)` at each place.
fn reordered(users: &Users, element: impl Fn(usize) -> usize) -> Users {
    users.iter().map(|user| (0..ELEMENTS).map(|place| user[element(place)]).collect()).collect()
}

#[test]
fn another_convention_is_refused_by_name_and_its_key_undoes_it() {
    for direct in [1.0, 0.5] {
        let users = users(direct);
        let by_row = reordered(&users, |place| place % COLUMNS * ROWS + place / COLUMNS);
        let from_top = reordered(&users, |place| place / ROWS * ROWS + ROWS - 1 - place % ROWS);
        let mirrored =
            reordered(&users, |place| (COLUMNS - 1 - place / ROWS) * ROWS + place % ROWS);
        let right = ChannelsConfig { first_column: Some(FirstColumn::Right), ..plain() };
        let conjugated =
            users.iter().map(|user| user.iter().map(Complex32::conj).collect()).collect();
        let row_by_row = ChannelsConfig { element_order: Some(ElementOrder::RowByRow), ..plain() };
        let top = ChannelsConfig { first_row: Some(FirstRow::Top), ..plain() };
        let minus = ChannelsConfig { phase_sign: Some(PhaseSign::Minus), ..plain() };
        let as_it_is =
            ChannelsConfig { element_order: Some(ElementOrder::ColumnByColumn), ..plain() };
        for (file, key, config) in [
            (&by_row, "with `element_order = \"row-by-row\"`,", &row_by_row),
            (&from_top, "with `first_row = \"top\"`,", &top),
            (&mirrored, "with `first_column = \"right\"`,", &right),
            (&conjugated, "with `phase_sign = \"minus\"`,", &minus),
        ] {
            let bytes = saved(file, &[ELEMENTS as u64]);
            assert_refused(load(&plain(), &bytes).map(drop), key);
            assert_reads_as(config, &bytes, &users);
            assert_reads_as(&as_it_is, &bytes, file);
        }
        let cube = saved(&by_row, &[ROWS as u64, COLUMNS as u64]);
        assert_refused(load(&plain(), &cube).map(drop), "set `element_order = \"row-by-row\"`");
        assert_reads_as(&row_by_row, &cube, &users);
    }
}

#[test]
fn a_line_of_sight_and_an_echoing_room_are_read_as_they_are() {
    for direct in [1.0, 0.3, 0.0] {
        let users = users(direct);
        assert_reads_as(&plain(), &saved(&users, &[1, 1, ELEMENTS as u64, 1]), &users);
        assert_reads_as(&plain(), &saved(&users, &[COLUMNS as u64, ROWS as u64]), &users);
    }
}

#[test]
fn users_with_no_path_are_left_out_and_counted() {
    let users = users(1.0);
    let mut file = users.clone();
    file.insert(3, vec![Complex32::ZERO; ELEMENTS]);
    file.insert(8, vec![f32::NAN.into(); ELEMENTS]);
    let bytes = saved(&file, &[ELEMENTS as u64]);
    assert_reads_as(&plain(), &bytes, &users);
    let (_, report) = load(&plain(), &bytes).unwrap();
    assert!(report.summary.contains("40 users from a.npy (left out 2 users with no path)"));
    assert_eq!(report.held_bytes, USERS * ELEMENTS * size_of::<Complex32>());

    file[1][5] = f32::NAN.into();
    let damaged = saved(&file, &[ELEMENTS as u64]);
    assert_refused(load(&plain(), &damaged).map(drop), "row 1, element 5 (counted from 0)");
    let tight = plain().load(folder_with("a.npy", &bytes).path(), &layout(), false, 1e4);
    assert_refused(tight.map(drop).map_err(|error| error.problem), "`memory_gb`");
}

#[test]
fn only_channels_that_no_focus_explains_get_a_warning() {
    for (direct, is_poor) in [(1.0, false), (0.5, false), (0.05, true), (0.0, true)] {
        let (_, report) = load(&plain(), &saved(&users(direct), &[ELEMENTS as u64])).unwrap();
        let is_said = report.warnings.iter().any(|it| it.contains("fits the scenario poorly"));
        assert_eq!((is_said, report.warnings.len()), (is_poor, usize::from(is_poor)), "{direct}");
    }
}

#[test]
fn users_in_no_order_are_no_trajectory() {
    let warnings = |users: &Users| {
        let config = ChannelsConfig { split: Some(Split::First(0.2)), ..plain() };
        let bytes = saved(users, &[ELEMENTS as u64]);
        config
            .load(folder_with("a.npy", &bytes).path(), &layout(), true, MEMORY_BYTES)
            .unwrap()
            .1
            .warnings
    };
    let place = |step: usize| Point::new(0.04 * step as f64 - 0.8, 1.5, -0.6);
    let walk = (0..USERS).map(|step| layout().cascade_to(place(step), Field::Near)).collect();
    assert!(warnings(&walk).is_empty());
    assert!(warnings(&users(1.0))[0].contains("no trajectory"));
}

#[test]
fn a_bands_tones_may_come_before_the_elements_or_after_them() {
    for tones in [5, 16] {
        let array = Surface::new(4, 4, 28.0, 0.5).unwrap().array().clone();
        let layout = layout_of(Surface::of(array, Band::new(28.0, 0.4, tones).unwrap()));
        let by_tone = |p: Point| -> Users {
            let delay = |tone: usize| Complex32::cis(-3.0 * p.norm() as f32 * tone as f32);
            let rows = layout.tones().map(|at| at.cascade_to(p, Field::Near)).enumerate();
            rows.map(|(tone, row)| row.iter().map(|value| value * delay(tone)).collect()).collect()
        };
        let users: Vec<Users> = layout.region().spread_points(USERS).map(by_tone).collect();
        let first: Users = users.iter().map(|user| user.concat()).collect();
        let last: Users = users.iter().map(|user| transposed(user).concat()).collect();
        let load = |users: &Users, axes: &[u64]| {
            let loaded = plain().load(
                folder_with("a.npy", saved(users, axes)).path(),
                &layout,
                false,
                MEMORY_BYTES,
            );
            loaded.map(|(read, _)| read).map_err(|error| error.problem)
        };
        let count = tones as u64;
        let expected = load(&first, &[count, 16]).unwrap();
        assert_eq!(load(&first, &[1, count, 4, 4]).as_ref(), Ok(&expected));
        assert_eq!(load(&last, &[4, 4, count]).as_ref(), Ok(&expected));
        if tones == 16 {
            assert_refused(load(&last, &[1, 16, count]), "swap the axes");
        } else {
            assert_eq!(load(&last, &[1, 16, count]), Ok(expected));
        }
    }
}
