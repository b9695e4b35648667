//! A map's file: exported, typed by hand, stored by an earlier release, and wrong.

use std::sync::Arc;

use xlris_geometry::Point;
use xlris_schemes::bayes::map::SiteMap;
use xlris_study::{Cache, Registry, Runner, Silent, Study};

use crate::Desk;
use crate::fixtures::{desk_of, fixture};

const ROOM: &str = "
scheme = [{ kind = 'bayes', budget = 8 }, { kind = 'far-sweep' }]
evaluation = { snr_db = 10, trials = 4 }
[scenario]
carrier_ghz = 28
base_station_m = [-1, 1.5, 0.5]
surface = { columns = 8, rows = 4 }
users = { x_m = [-2.5, 2.5], y_m = [2, 6], z_m = -0.5 }
room = { x_m = [-3, 3], y_m = [0, 7], z_m = [-1.5, 1.5] }
";
const FLOOR: &str = "[[mirror]]\nnormal = [0, 0, 1]\noffset_m = -1.5\n";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("room.toml", ROOM);
    desk.write("told.toml", format!("{ROOM}map = 'site.toml'"));
    desk
}

fn map_of(desk: &Desk, study: &str) -> Arc<SiteMap> {
    let study = Study::read(&desk.path(study), &Registry::default()).unwrap();
    let mut runner = Runner::new(Cache::new(desk.path("cache")), None, Arc::new(Silent)).unwrap();
    let case = &study.cases()[0];
    runner.map(case, &case.variants[0]).unwrap().unwrap()
}

#[test]
fn an_exported_map_reads_back_as_it_was_learned_or_cached() {
    let desk = desk();
    assert!(desk.ok("export room.toml map --out site.toml").contains("6 mirrors and the BS–RIS"));
    let learned = map_of(&desk, "room.toml");
    assert_eq!(desk.listing("cache/scores").len(), 1);
    assert_eq!(map_of(&desk, "room.toml"), learned);
    let read = map_of(&desk, "told.toml");
    let place = Point::new(1.0, 3.0, -0.5);
    assert_eq!(
        (read.images(), read.powers_at(place)),
        (learned.images(), learned.powers_at(place))
    );
    let [read, learned] = [&read, &learned].map(|map| map.illumination().unwrap());
    assert!(xlris_base::inner(read, learned).re > 0.99999);
}

#[test]
fn results_say_what_each_scheme_was_told_and_follow_an_edit_of_the_map() {
    let desk = desk();
    desk.write("site.toml", FLOOR);
    desk.ok("run told.toml --out out");
    let rows = desk.table("out/results.csv");
    assert_eq!([&rows[0]["told"], &rows[1]["told"]], ["given map", "layout"]);
    assert!(desk.read("out/figure1.svg").contains("bayes (given map)"));
    assert!(
        desk.ends(0, "run told.toml --out out").1.contains("8 of 8 scores came from the cache")
    );
    desk.write("site.toml", FLOOR.replace("1.5", "1.4"));
    assert!(
        desk.ends(0, "run told.toml --out out").1.contains("4 of 8 scores came from the cache")
    );
}

#[test]
fn timing_a_scheme_that_learns_a_map_leaves_no_file() {
    let desk = desk();
    desk.ok("describe room.toml");
    assert_eq!(desk.listing("."), ["room.toml", "told.toml"]);
}

#[test]
fn a_hop_of_other_hardware_is_never_used_and_the_mirrors_suit_any() {
    let desk = desk();
    desk.ok("export room.toml map --out site.toml");
    let told = desk.read("told.toml");
    for (was, is) in [("= 28", "= 27"), ("columns = 8, rows = 4", "columns = 4, rows = 8")] {
        desk.write("other.toml", told.replace(was, is));
        desk.assert_refused("describe other.toml", "8 × 4 elements, 0.0408 m across, at 28 GHz");
    }
    desk.write("moved.toml", told.replace("[-1, 1.5", "[1, 1.5"));
    assert!(desk.ends(0, "run moved.toml").1.contains("another `base_station_m`"));
    assert!(map_of(&desk, "moved.toml").illumination().is_none());

    let mut keys: toml::Table = desk.read("site.toml").parse().unwrap();
    keys.remove("illumination");
    desk.write("site.toml", keys.to_string());
    assert_eq!(map_of(&desk, "other.toml").images().len(), 19);
    desk.write("site.toml", format!("{keys}{FLOOR}"));
    desk.assert_refused(
        "describe other.toml",
        "has 7 reflectors, and its `arrays` were learned for 6",
    );
}

#[test]
fn a_wrong_map_is_refused_with_its_line() {
    let desk = desk();
    desk.assert_refused("run told.toml", "site.toml");
    for (text, message) in [
        (
            format!("{FLOOR}{}", FLOOR.replace("0, 1]", "0, 0]")),
            "line 5: `normal` needs a direction",
        ),
        (format!("{FLOOR}loss = 3"), "line 4: `loss` is not a key here"),
        (format!("{FLOOR}loss_db = -6"), "line 4: `loss_db` is -6"),
        ("format = 2\nwalls = 1".to_owned(), "line 1: `format` is 2"),
        (String::new(), "this map is empty"),
        (FLOOR.replace("[[mirror]]", "[mirror]"), "line 1: `mirror` is one table"),
        (format!("\nunexplained = 10\n{FLOOR}"), "line 2: `unexplained` is 10"),
        (FLOOR.repeat(65), "past the limit of 64"),
        ("arrays = 'room.toml'".to_owned(), "`arrays` that are not a map's"),
    ] {
        desk.write("site.toml", text);
        desk.assert_refused("run told.toml", message);
    }
}

#[test]
fn a_reflector_that_seems_mistyped_gets_a_warning() {
    let desk = desk();
    let warnings = |text: String| {
        desk.write("site.toml", text);
        let study = Study::read(&desk.path("told.toml"), &Registry::default()).unwrap();
        study.warnings().concat()
    };
    let wall = |normal: &str, offset_m: f64| {
        format!("{FLOOR}[[mirror]]\nnormal = {normal}\noffset_m = {offset_m}\n")
    };
    assert_eq!(warnings(wall("[0.2, 1, 0]", 7.0)), "");
    for (text, message) in [
        (wall("[0, -1, 0]", 7.0), "mirror 2 reflects none"),
        (wall("[0, 0, -1]", 1.5), "mirror 2 reflects none"),
        (wall("[0, 1, 0]", 700.0), "mirror 2 lies 700 m"),
        (wall("[1, 1, 0]", 10.0), "lies 7.07 m"),
        ("[[scatterer]]\nposition_m = [1, -2, 0]\nloss_db = 20".to_owned(), "not in front"),
    ] {
        let said = warnings(text);
        assert!(said.contains(message), "{said}");
    }
}

#[test]
fn an_export_replaces_only_its_own_unedited_map() {
    let desk = desk();
    desk.write("typed.toml", FLOOR);
    desk.assert_refused("export room.toml map --out typed.toml", "xlris did not write it");
    desk.ok("export room.toml map --out site.toml");
    desk.ok("export room.toml map --out site.toml");
    desk.refused("export told.toml map --out site.toml");
    desk.write("site.toml", FLOOR);
    desk.assert_refused("export room.toml map --out site.toml", "has been changed");
    assert_eq!([desk.read("typed.toml"), desk.read("site.toml")], [FLOOR, FLOOR]);
}

/// Twelve users beside a wall at x = 2 m that loses 6 dB, with a pole, and one stray path.
#[test]
fn a_stored_map_opens_whole() {
    let map = map_of(&desk_of(&fixture("../v3")), "mapped.toml");
    let place = Point::new(0.0, 3.0, 0.0);
    let sources: Vec<Point> = map.images().iter().map(|image| image.of(place)).collect();
    assert_eq!(sources, [place, Point::new(4.0, 3.0, 0.0), Point::new(-1.0, 2.0, 0.5)]);
    let powers = map.powers_at(place);
    assert!((9.0 * powers[0] - 1.0).abs() < 1e-3 && (25.0 * powers[1] - 0.25).abs() < 1e-3);
    assert!((map.arrivals()[0].source - Point::new(3.0, 9.0, 1.0)).norm() < 1e-6);
    assert!((map.unexplained() - 1.0 / 13.0).abs() < 0.01);
    assert_eq!(map.illumination().unwrap().len(), 8);
}
