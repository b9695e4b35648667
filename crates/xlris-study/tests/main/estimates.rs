//! Estimates of the channel, and the bounds beside them.

use xlris_base::random::{Part, Purpose, Streams};
use xlris_base::{Complex32, Matrix, add_scaled, inner, multiply, power};
use xlris_channel::{Moment, UserId, render};
use xlris_geometry::{Amplitudes, Field, Point};
use xlris_schemes::Estimate;
use xlris_sim::{Scenario, ScenarioConfig};
use xlris_study::Metric::{NmseDb, PositionBoundM, PositionErrorM};
use xlris_study::{Recipe, Registry, Study};

use crate::{means, refusal, run, runner};

const SITE: &str = "[scenario]
carrier_ghz = 28
base_station_m = [1, 2, 0]
surface = { columns = 32, rows = 2 }
users = { x_m = [-1, 1], y_m = [1, 2], step_m = 0.5 }
";
const ONE_PATH: &str = "channel = { paths = 1, fading = 'none' }";
const ROOM: &str = "room = { x_m = [-2, 2], y_m = [0, 4], z_m = [-1, 1.5], reflections = 1 }";

fn study(schemes: &str, site: &str, evaluation: &str) -> String {
    format!("scheme = [{schemes}]\n{SITE}{site}\n[evaluation]\n{evaluation}")
}

#[test]
fn least_squares_has_its_closed_form_in_any_unit() {
    // N·σ²/(T·E‖h‖²), with 64 elements, 128 pilots and 20 dB. In a room the users' powers differ.
    let expected = 10.0 * (64.0 * 0.01 / 128.0f64).log10();
    for site in [
        ONE_PATH.to_owned(),
        format!("{ONE_PATH}\ntones = 4\nbandwidth_ghz = 1"),
        format!("{ONE_PATH}\n[impairments]\nreading_scale = 1e-5\ndirect_path_db = 0"),
        format!("{ONE_PATH}\n[motion]\nsteps = 2\nspeed_mps = 0"),
        ROOM.to_owned(),
    ] {
        let text =
            study("{ kind = 'least-squares', budget = 128 }", &site, "snr_db = 20\ntrials = 300");
        let nmse_db = means(&run(&text), NmseDb)[0];
        assert!((nmse_db - expected).abs() < 0.4, "{site}: {nmse_db}");
    }
}

#[test]
fn oracle_least_squares_pays_for_one_gain_a_path_and_bounds_omp() {
    let schemes = "{ kind = ['oracle-ls', 'omp', 'bayes'], budget = 32 }";
    for (site, readings) in [("", 32.0), ("tones = 4\nbandwidth_ghz = 1", 128.0)] {
        let site = format!("{ONE_PATH}\n{site}\n[impairments]\nreading_scale = 1000");
        let nmse_db = means(&run(&study(schemes, &site, "snr_db = 10\ntrials = 100")), NmseDb);
        assert!((nmse_db[0] - 10.0 * f64::log10(0.1 / readings)).abs() < 1.0, "{nmse_db:?}");
        assert!(nmse_db[1] > nmse_db[0] && nmse_db.iter().all(|&own| own < -15.0), "{nmse_db:?}");
    }
    let exact = study(
        "{ kind = 'oracle-ls' }",
        &ROOM.replace(" }", ", direct_path = true }"),
        "snr_db = 100\ntrials = 8",
    );
    assert!(means(&run(&exact), NmseDb)[0] < -50.0);
}

#[test]
fn an_estimate_from_powers_is_turned_by_the_best_phase() {
    let site = format!("{ONE_PATH}\nreadings = 'power'");
    let results = run(&study("{ kind = ['omp', 'sweep'] }", &site, "snr_db = 30\ntrials = 20"));
    assert!(results.rows[0].outcome.estimate(NmseDb).unwrap().mean < -12.0);
    assert!(results.rows[1].outcome.estimate(NmseDb).is_none());
    assert!(
        refusal(&study("{ kind = 'oracle-ls' }", &site, "")).contains("needs each reading's phase")
    );
}

#[test]
fn an_estimate_of_another_size_is_an_error() {
    struct Short;
    impl xlris_schemes::Scheme for Short {
        fn align(
            &self,
            link: &mut xlris_schemes::Link,
        ) -> xlris_schemes::Result<xlris_schemes::Probe> {
            link.estimate(Estimate::new(Matrix::zeros(1, 3), true));
            Ok(xlris_schemes::Probe::near(0))
        }
    }
    let mut registry = Registry::default();
    registry.register("short", |_: &mut toml::Table, _| Ok(Recipe::ready(Short)));
    let text = study("{ kind = 'short' }", ONE_PATH, "trials = 1");
    let study = Study::parse(&text, "study.toml".as_ref(), &registry).unwrap();
    let error = runner(tempfile::tempdir().unwrap().path(), 1).run(&study).unwrap_err();
    assert!(format!("{error:?}").contains("1 tones × 64 elements"), "{error:?}");
}

#[test]
fn the_position_bound_agrees_with_finite_differences_of_the_channel() {
    const STEP_M: f64 = 1e-4;
    let site = format!("{SITE}{ROOM}");
    let config: ScenarioConfig = toml::from_str(&site.replace("[scenario]", "")).unwrap();
    let scenario = Scenario::new(&config).unwrap();
    let propagation = scenario.propagation().unwrap();
    let streams = Streams::new(1, Purpose::Test);
    let id = UserId::alone(0);
    let mut rng = Streams::new(1, Purpose::Design).stream(Part::Scheme, 0, 0);
    let geometry = scenario.site();
    let beams: Vec<_> = (0..24).map(|_| geometry.random_beam(&mut rng)).collect();
    let read =
        |channel: &[Complex32]| beams.iter().map(|beam| beam.response(channel)).collect::<Vec<_>>();

    // The readings of each path, made orthogonal, and then what is left of the slopes along x and y.
    let paths = propagation.paths(streams, id);
    let hop = |paths: &[_]| {
        render(paths, scenario.layout().surface(), Field::Near, Amplitudes::Spreading)
    };
    let mut columns = Vec::new();
    for &path in &paths.outgoing {
        let mut channel = hop(&[path]);
        multiply(&mut channel, &hop(&paths.incoming), 1e6);
        columns.push(read(&channel));
    }
    for axis in [Point::new(1.0, 0.0, 0.0), Point::new(0.0, 1.0, 0.0)] {
        let [behind, ahead] = [-STEP_M, STEP_M].map(|step_m| {
            let position = Some(paths.position.unwrap() + axis * step_m);
            read(
                &propagation
                    .channel_at(streams, id, Moment { position, is_blocked: false })
                    .cascaded,
            )
        });
        columns
            .push(ahead.iter().zip(behind).map(|(a, b)| (a - b) / (2.0 * STEP_M as f32)).collect());
    }
    for path in 0..paths.outgoing.len() {
        let (done, later) = columns.split_at_mut(path + 1);
        for column in later {
            let share = inner(&done[path], column) / power(&done[path]);
            add_scaled(column, -share, &done[path]);
        }
    }
    let [.., x, y] = &columns[..] else { unreachable!() };
    let determinant = power(x) * power(y) - inner(x, y).re.powi(2);
    let expected = f64::from(0.01 / 2.0 * (power(x) + power(y)) / determinant).sqrt();

    let results = run(&study("{ kind = 'omp', budget = 24 }", ROOM, "snr_db = 20\ntrials = 1"));
    let bound_m = means(&results, PositionBoundM)[0];
    assert!((bound_m / expected - 1.0).abs() < 0.03, "{bound_m}, {expected}");
}

#[test]
fn maximum_likelihood_comes_close_to_the_position_bound_and_plane_waves_have_none() {
    let text =
        study("{ kind = 'parametric-ml', budget = 32 }", ONE_PATH, "snr_db = 10\ntrials = 60");
    let results = run(&text);
    // The mean size of a Gaussian error along one axis is 0.8 of its deviation.
    let ratio = means(&results, PositionErrorM)[0] / means(&results, PositionBoundM)[0];
    assert!((0.6..1.3).contains(&ratio), "{ratio}");
    let far = run(&text.replace("paths = 1", "field = 'far', paths = 1").replace("= 60", "= 4"));
    assert!(far.rows[0].outcome.estimate(PositionBoundM).is_none());
}
