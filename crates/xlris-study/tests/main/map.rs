//! Maps of a site: what is learned, from whom, and how sure it is.

use std::sync::Arc;

use xlris_base::{Complex32, energy, inner};
use xlris_geometry::{Frame, Point, Region, Span};
use xlris_schemes::bayes::map::{MapParts, MappedUser, Mirror, SiteMap};
use xlris_study::Experiment;

use crate::{parse, runner};

const ROOM: &str = "[scenario]
carrier_ghz = 28
base_station_m = [-1, 1.5, 0.5]
surface = { columns = 16, rows = 8 }
users = { x_m = [-2.5, 2.5], y_m = [2, 6], z_m = -0.5 }
room = { x_m = [-3, 3], y_m = [0, 7], z_m = [-1.5, 1.5] }
";
const BAYES: &str = "[[scheme]]\nkind = 'bayes'\n";
const POLE: Point = Point::new(1.0, 1.0, 0.3);

fn region() -> Region {
    let spans = [Span::between(-2.0, 2.0), Span::between(2.0, 5.0), Span::between(-1.0, 0.0)];
    Region::new(Frame::Cartesian, spans).unwrap()
}

fn mirror(normal: [f64; 3], offset_m: f64) -> Mirror {
    Mirror { normal: Point::from(normal).direction().into(), offset_m, loss_db: 6.0, error_m: 0.0 }
}

fn slanted_walls() -> [Mirror; 3] {
    [mirror([1.0, 0.3, 0.0], 4.0), mirror([-1.0, 0.2, 0.1], 3.5), mirror([0.0, 0.05, -1.0], 1.8)]
}

/// Users who hear each wall, the first two in turn, and a pole. Left of x = 0 the line of sight is
/// shadowed. Their stated positions are off by up to `error_m`.
fn slanted_users(count: usize, error_m: f64) -> Vec<MappedUser> {
    let walls = slanted_walls();
    let mut users = Vec::new();
    for (number, place) in region().spread_points(count).enumerate() {
        let mut paths =
            vec![(POLE, 0.002), (walls[1].reflect(walls[0].reflect(place)), 1.0 / 16.0)];
        paths.extend(walls.map(|wall| (wall.reflect(place), 0.25)));
        if place.x > 0.0 {
            paths.push((place, 1.0));
        }
        for (source, power) in &mut paths {
            *power /= source.dot(*source);
        }
        let error = Point::from([1.7, 2.3, 2.9].map(|rate| (rate * number as f64).sin())) * error_m;
        users.push(MappedUser { position: Some(place + error), paths });
    }
    users
}

fn learned(users: &[MappedUser]) -> SiteMap {
    SiteMap::new(MapParts::learned(users, &region()), &region()).unwrap()
}

/// The learned mirror that best reflects the region's middle as `wall` does, and by how much it misses.
fn likest(map: &SiteMap, wall: Mirror) -> (Mirror, f64) {
    let middle = region().uniform_point([0.5; 3]);
    let miss = |own: &Mirror| (*own, (own.reflect(middle) - wall.reflect(middle)).norm());
    map.parts().reflectors.mirrors.iter().map(miss).min_by(|a, b| a.1.total_cmp(&b.1)).unwrap()
}

fn map_of(text: &str) -> Option<Arc<SiteMap>> {
    let study = parse(text).unwrap();
    let case = &study.cases()[0];
    runner(tempfile::tempdir().unwrap().path(), 1).map(case, &case.variants[0]).unwrap()
}

/// The squared correlation with the first test user's own f, faults included.
fn correlation_with_truth(text: &str, illumination: &[Complex32]) -> f64 {
    let experiment = Experiment::open(&parse(text).unwrap().cases()[0].conditions).unwrap();
    let simulator = experiment.simulator().unwrap();
    let layout = experiment.site().geometry().unwrap().layout();
    let trials = xlris_sim::Trials::of_one_user(1);
    let hop = xlris_channel::render(
        &simulator.test_paths(trials, 0).unwrap().outgoing,
        layout.surface(),
        xlris_geometry::Field::Near,
        xlris_geometry::Amplitudes::Spreading,
    );
    let channel = simulator.test_channels(trials, 0..1).remove(0).cascaded;
    let truth: Vec<Complex32> = channel.iter().zip(hop).map(|(h, hop)| h / (hop * 1e3)).collect();
    f64::from(inner(&truth, illumination).norm_sqr()) / energy(&truth) / energy(illumination)
}

#[test]
fn the_walls_of_a_slanted_room_and_its_pole_are_recovered_with_their_shadows() {
    let map = learned(&slanted_users(200, 0.0));
    let reflectors = &map.parts().reflectors;
    assert_eq!((reflectors.mirrors.len(), map.images().len(), map.arrivals().len()), (3, 6, 0));
    for wall in slanted_walls() {
        let (found, miss_m) = likest(&map, wall);
        assert!(miss_m < 1e-4 && (found.loss_db - 6.02).abs() < 0.011, "{found:?}");
    }
    assert!((Point::from(reflectors.scatterers[0].position_m) - POLE).norm() < 1e-9);
    assert!(map.unexplained() < 0.01);
    let line_of_sight = |x: f64| {
        let place = Point::new(x, 3.0, -0.5);
        f64::from(map.powers_at(place)[0]) * place.dot(place)
    };
    assert!((line_of_sight(1.5) - 1.0).abs() < 0.03);
    assert!((0.005..0.03).contains(&line_of_sight(-1.5)), "a shadow is not ruled to be total");
}

#[test]
fn a_map_says_how_little_it_knows() {
    let rough = learned(&slanted_users(200, 0.03));
    for wall in slanted_walls() {
        let (found, miss_m) = likest(&rough, wall);
        // The positions are off by 0.037 m rms, and a mirror's error moves an image twice as far.
        assert!(miss_m < 0.02 && (0.012..0.025).contains(&found.error_m), "{found:?} {miss_m}");
    }
    assert!(rough.unexplained() < 0.05, "{}", rough.unexplained());
    let unexplained = [1, 4, 200].map(|users| learned(&slanted_users(users, 0.0)).unexplained());
    assert!(unexplained[0] == 1.0 && unexplained[1] >= 0.2 && unexplained[2] < 0.01);
}

#[test]
fn users_without_positions_are_placed_by_their_shortest_paths() {
    let mut users = slanted_users(100, 0.0);
    users.retain(|user| user.position.unwrap().x > 0.0);
    for user in &mut users {
        user.position = None;
        user.paths.remove(0);
    }
    let map = learned(&users);
    assert!(slanted_walls().into_iter().all(|wall| likest(&map, wall).1 < 1e-4));
}

#[test]
fn typed_walls_give_the_paths_that_a_room_has() {
    let experiment = Experiment::open(&parse(ROOM).unwrap().cases()[0].conditions).unwrap();
    let region = experiment.site().geometry().unwrap().layout().region();
    let mut walls = Vec::new();
    for (normal, offsets_m) in [
        ([2.0, 0.0, 0.0], [-6.0, 6.0]),
        ([0.0, 1.0, 0.0], [0.0, 7.0]),
        ([0.0, 0.0, -1.0], [-1.5, 1.5]),
    ] {
        walls.extend(offsets_m.map(|offset_m| Mirror {
            normal,
            offset_m,
            loss_db: 6.0,
            error_m: 0.0,
        }));
    }
    let map = SiteMap::new(MapParts::of_mirrors(walls), region).unwrap();
    for user in experiment.simulator().unwrap().training_paths(5).unwrap() {
        let place = user.position.unwrap();
        let powers = map.powers_at(place);
        assert!(map.images().iter().all(|image| image.of(place).y > 0.0));
        for path in &user.outgoing {
            let mut images = map.images().iter();
            let image =
                images.position(|image| (image.of(place) - path.source).norm() < 1e-9).unwrap();
            let share = (path.gain / user.outgoing[0].gain).norm_sqr();
            assert!((powers[image] / powers[0] / share - 1.0).abs() < 0.01, "{path:?}");
        }
    }
}

#[test]
fn a_rooms_map_has_its_walls_and_its_hop_but_no_fault_and_no_test_user() {
    let map = map_of(&format!("{ROOM}{BAYES}")).unwrap();
    assert_eq!(map.parts().reflectors.mirrors.len(), 6);
    assert!(map.unexplained() < 0.002);
    assert!(correlation_with_truth(ROOM, map.illumination().unwrap()) > 0.9999);

    let faults = "[impairments]\nphase_error_deg = 30\nheight_error_m = 0.3\nlasting = true\n";
    assert_eq!(map_of(&format!("{ROOM}{faults}{BAYES}")).unwrap(), map);
    let experiment = Experiment::open(&parse(ROOM).unwrap().cases()[0].conditions).unwrap();
    let places = &map.parts().shadowing.as_ref().unwrap().places;
    let simulator = experiment.simulator().unwrap();
    assert!((0..2000).all(|user| !places.contains(&simulator.test_position(user).unwrap())));
}

#[test]
fn what_does_not_last_is_not_learned() {
    assert!(map_of(&format!("{}{BAYES}", crate::SMALL)).is_none());
    assert!(map_of(&format!("{ROOM}{BAYES}learn = false")).is_none());
    let moved = format!("{ROOM}[impairments]\nbase_station_error_m = 0.1\n");
    assert!(map_of(&format!("{moved}{BAYES}")).unwrap().illumination().is_none());
    let lasting = format!("{moved}lasting = true\n");
    let map = map_of(&format!("{lasting}{BAYES}")).unwrap();
    assert!(correlation_with_truth(&lasting, map.illumination().unwrap()) > 0.9999);
}

#[test]
fn lasting_faults_are_those_of_every_user_and_enter_the_fingerprint() {
    let dead_elements = |lasting: bool| {
        let study = parse(&format!("{ROOM}[impairments]\ndead_share = 0.1\nlasting = {lasting}"));
        let conditions = study.unwrap().cases()[0].conditions.clone();
        let experiment = Experiment::open(&conditions).unwrap();
        let simulator = experiment.simulator().unwrap();
        let test = simulator.test_channels(xlris_sim::Trials::of_one_user(2), 0..2);
        let training = simulator.training_channels(2);
        let dead = [&test[0].cascaded, &test[1].cascaded, training.row(1)]
            .map(|h| (0..h.len()).filter(|&n| h[n] == Complex32::ZERO).collect::<Vec<_>>());
        (dead, conditions.fingerprint().clone())
    };
    let ([first, second, training], passing) = dead_elements(false);
    assert!(first != second && training.is_empty());
    let ([first, second, training], lasting) = dead_elements(true);
    assert!(first.len() == 13 && first == second && first == training && lasting != passing);
}

const FAULTS: &str = "[impairments]\nphase_error_deg = 25\ndead_share = 0.05\nlasting = true\n";

/// The squared correlation with the truth of the f that a survey learns, and of the nominal one.
fn surveyed(site: &str, snr_db: f64, users: usize, pilots: usize) -> [f64; 2] {
    let survey = format!("survey_users = {users}\nsurvey_pilots = {pilots}");
    let map = map_of(&format!("{site}[evaluation]\nsnr_db = {snr_db}\n{BAYES}{survey}")).unwrap();
    let geometry = parse(site).unwrap().cases()[0].conditions.site().unwrap();
    let nominal = geometry.geometry().unwrap().layout().bs_ris_channel();
    [map.illumination().unwrap_or(nominal), nominal].map(|f| correlation_with_truth(site, f))
}

#[test]
fn a_survey_learns_the_hop_and_the_faults_from_complex_or_power_readings() {
    let site = ROOM.replace("1.5] }", "1.5], wall_loss_db = 10 }");
    let [learned, nominal] =
        surveyed(&format!("{site}{FAULTS}direct_path_db = -6\n"), 10.0, 24, 64);
    assert!(nominal < 0.75 && learned > 0.9, "{nominal} {learned}");
    let [learned, _] = surveyed(&format!("{site}readings = 'power'\n{FAULTS}"), 10.0, 24, 256);
    assert!(learned > 0.9, "{learned}");
}

#[test]
fn a_survey_that_hears_nothing_does_no_harm() {
    for (readings, snr_db) in [("complex", -20.0), ("power", -20.0)] {
        let site = format!("{ROOM}readings = '{readings}'\n{FAULTS}");
        let [learned, nominal] = surveyed(&site, snr_db, 32, 32);
        assert!(learned > nominal - 0.02, "{readings}: {nominal} {learned}");
    }
}

#[test]
fn a_survey_is_counted_and_meets_the_noise_of_each_row() {
    let study = |snrs: &str| {
        let scheme = format!("{BAYES}budget = 8\nsurvey_users = 8\nsurvey_pilots = 32");
        crate::run(&format!("{ROOM}{FAULTS}[evaluation]\ntrials = 4\nsnr_db = {snrs}\n{scheme}"))
    };
    let both = study("[-10, 20]");
    let efficiency = |results| crate::means(results, xlris_study::Metric::Efficiency);
    assert_eq!(efficiency(&both)[1], efficiency(&study("20"))[0]);
    let table = crate::table(&both);
    let cell = |name: &str| table.iter().find(|column| column.0 == name).unwrap().1[1].clone();
    let cells = ["told", "survey_pilots", "pilots"].map(cell);
    assert_eq!(cells, [Some("survey".into()), Some(256.into()), Some(8.0.into())]);
    assert!(crate::refusal(&format!("{ROOM}{BAYES}survey_pilots = 64")).contains("`survey_users`"));
}

#[test]
fn channels_alone_tell_the_hop() {
    let experiment = Experiment::open(&parse(ROOM).unwrap().cases()[0].conditions).unwrap();
    let hypotheses = xlris_schemes::bayes::Hypotheses::new(experiment.site().geometry().unwrap());
    let channels = experiment.simulator().unwrap().training_channels(48);
    let parts = MapParts::of_channels(Arc::new(hypotheses), &channels);
    let correlation = correlation_with_truth(ROOM, &parts.illumination.unwrap());
    assert!(correlation > 0.95, "{correlation}");
}

#[test]
fn omp_is_told_the_hop_as_bayes_is() {
    let scheme = "[[scheme]]\nkind = 'omp'\nlearn = [true, false]";
    let results = crate::run(&format!("{ROOM}[evaluation]\ntrials = 32\nsnr_db = 10\n{scheme}"));
    let efficiency = crate::means(&results, xlris_study::Metric::Efficiency);
    assert!(efficiency[0] > efficiency[1] + 0.03, "{efficiency:?}");
}
