//! `[paths]` in a study.

use std::f64::consts::PI;
use std::path::Path;

use num_complex::Complex64;
use xlris::export::What;
use xlris_geometry::Point;
use xlris_study::Metric::Efficiency;

use super::{
    BASE_STATION, COLUMNS, HOPS, LINK, PATHS, PLAIN, ROOM, ROWS, TRACED_USERS, complex, desk,
    element, floor_image, free_space, relative_error, user,
};
use crate::Desk;

/// What an element of area λ²/4 gets from an antenna and its image in the floor.
fn hop(antenna: Point, element: Point) -> Complex64 {
    let mut sum = Complex64::ZERO;
    for image in [antenna, floor_image(antenna)] {
        let towards = image - element;
        sum += free_space(towards.norm()) * (PI * towards.direction().y).sqrt();
    }
    sum
}

#[test]
fn traced_hops_arrive_in_milliwatts_as_from_their_image_points() {
    // 20 dBm into an antenna of 2 dBi.
    let sent = 10f64.powf(22.0 / 20.0);
    let mut channels = Vec::new();
    let mut direct = Vec::new();
    for user in (1..TRACED_USERS).step_by(2).map(user) {
        for element in (0..COLUMNS * ROWS).map(|n| element(n, 0.0)) {
            channels.push(sent * hop(BASE_STATION, element) * hop(user, element));
        }
        let wave = |image: Point| free_space((image - BASE_STATION).norm());
        direct.push(sent * (wave(user) + wave(floor_image(user))));
    }
    let text = format!("{PLAIN}{PATHS}{HOPS}{LINK}scenario.link.tx_gain_dbi = 2");
    let arrays = desk().export(&text, What::Channels).unwrap();
    assert!(relative_error(&complex(&arrays, "channels"), &channels) < 1e-4);
    assert!(relative_error(&complex(&arrays, "direct"), &direct) < 1e-4);
}

#[test]
fn keys_that_cannot_hold_for_traced_paths_are_refused() {
    let desk = desk();
    let direct = "paths.direct_file = 'direct.npz'\n";
    let horn = format!("{LINK}scenario.link.tx_gain_dbi = 3\n");
    let moved = "impairments.base_station_error_m = 0.1\n";
    for (keys, message) in [
        ([HOPS, &horn], "`tx_gain_dbi` makes a horn, and `base_station_file`"),
        ([direct, &horn], "`tx_gain_dbi` makes a horn, and `direct_file`"),
        ([HOPS, moved], "`base_station_error_m` moves the base station"),
        ([direct, "impairments.random_base_station = true"], "was traced from one place"),
        (["", "impairments.height_error_m = 1"], "`height_error_m` moves drawn users"),
        (["", "scenario.channel.fading = 'rayleigh'"], "`fading` belongs to drawn paths"),
        (["", "scenario.score = 'line-of-sight'"], "`score`"),
        (["", ROOM], "both give the paths"),
        ([direct, "paths.test_file = 'users.npz'"], "add `test_direct_file`"),
        ([direct, "paths.test_direct_file = 'direct.npz'"], "goes with `test_file`"),
        (["paths.split = 0.5\n", "paths.test_file = 'users.npz'"], "keep one"),
    ] {
        let error = desk.parse(&format!("{PLAIN}{PATHS}{}", keys.concat())).err();
        assert!(error.as_ref().is_some_and(|error| error.contains(message)), "{error:?}");
    }
    // A hop in free space takes both.
    desk.study(&format!("{PLAIN}{PATHS}{horn}{moved}"));
}

#[test]
fn impairments_reach_traced_users_and_the_resolved_study_reruns() {
    let desk = desk();
    let text = format!(
        "{PLAIN}{PATHS}impairments.phase_error_deg = [0, 60]
evaluation.snr_db = 30
scheme = [{{ kind = 'sweep' }}]"
    );
    let efficiencies = desk.means(&text, Efficiency);
    assert!(efficiencies[1] < 0.7 * efficiencies[0], "{efficiencies:?}");
    let study = desk.study(&text);
    assert_eq!(study.inputs(), [desk.path("users.npz")]);
    assert_eq!(Desk::new().means(study.resolved(), Efficiency), efficiencies);
}

#[test]
fn the_fingerprint_follows_all_that_alters_a_training_sample() {
    let desk = desk();
    desk.write_rays("near.npz", [[user(0), floor_image(user(0))]]);
    desk.write_rays("far.npz", [[user(11), floor_image(user(11))]]);
    let fingerprint = |keys: &[&str]| {
        let study = desk.study(&format!("{PLAIN}{PATHS}{}", keys.concat()));
        study.cases()[0].conditions.fingerprint().clone()
    };
    for key in HOPS.lines().chain(["paths.split = 0.5"]) {
        assert_ne!(fingerprint(&[]), fingerprint(&[key]), "{key}");
    }
    let near = "paths.test_file = 'near.npz'";
    let far = "paths.test_file = 'far.npz'";
    // The test users share in the common scale, which a link budget does without.
    assert_ne!(fingerprint(&[near]), fingerprint(&[far]));
    assert_eq!(fingerprint(&[LINK, near]), fingerprint(&[LINK, far]));
}

#[test]
fn the_template_reads_a_file_and_says_so() {
    let desk = desk();
    desk.write("study.toml", desk.ok("init paths").replace("paths.npz", "users.npz"));
    let said = desk.ok("describe study.toml");
    assert!(said.contains("24 paths of 12 users from users.npz; 6 train and 6 test"), "{said}");
}

#[test]
fn the_furnished_room_runs_from_the_command_alone() {
    let desk = Desk::new();
    desk.ok("init traced --out in/traced.toml");
    let datasets = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../datasets");
    let mut files = desk.contents("in");
    let study = String::from_utf8(files.remove("traced.toml").unwrap()).unwrap();
    assert_eq!(files.len(), 3);
    for (name, bytes) in files {
        assert!(bytes == std::fs::read(datasets.join(&name)).unwrap(), "{name} is a stale copy");
    }
    let said = desk.ok("describe in/traced.toml");
    assert!(said.contains("300 train and 300 test"), "{said}");

    // A study that is printed has its files in this folder.
    assert_eq!(desk.ok("init traced"), study);
    let keys = ["test_file", "[motion]", "step_s", "steps"];
    let walks = keys.iter().fold(study, |text, key| text.replace(&format!("# {key}"), key));
    desk.write("walks.toml", walks);
    let said = desk.ok("describe walks.toml");
    assert!(said.contains("600 train and 900 test"), "{said}");
}
