//! What `bayes` promises, on simulated sites.

use std::sync::Arc;

use xlris_base::random::{Part, Purpose, Streams, unit_phasor};
use xlris_base::{Complex32, Matrix};
use xlris_channel::{Impairments, Room};
use xlris_geometry::{Field, GridShape, Span};
use xlris_schemes::bayes::map::{MapParts, Mirror, SiteMap};
use xlris_schemes::bayes::{Bayes, BayesConfig, Examples, Hypotheses, explain};
use xlris_schemes::{
    Beam, Connect, Link, Probe, ReadingKind, Readings, Scheme, SoundError, Sounder,
};
use xlris_sim::{
    Fading, ImportedChannels, Scenario, ScenarioConfig, Simulator, SurfaceConfig, UsersConfig,
};

const USERS: usize = 12;

fn office(columns: usize, rows: usize) -> ScenarioConfig {
    let mut config = ScenarioConfig {
        carrier_ghz: Some(28.0),
        base_station_m: Some([-0.2, 0.4, 0.1]),
        surface: SurfaceConfig { columns: Some(columns), rows: Some(rows), ..Default::default() },
        users: UsersConfig {
            x_m: Some(Span::between(-1.5, 1.5)),
            y_m: Some(Span::between(1.0, 3.0)),
            z_m: Some(Span::between(-0.5, 0.5)),
            step_m: Some(0.25),
            ..Default::default()
        },
        ..Default::default()
    };
    config.channel.fading = Some(Fading::None);
    config
}

fn simulator(config: &ScenarioConfig, impairments: Impairments) -> Simulator {
    let scenario = Scenario::new(config).unwrap();
    Simulator::on_site(scenario.site(), &scenario, impairments, 3).unwrap()
}

fn bayes(simulator: &Simulator, budget: usize) -> Bayes {
    Bayes::new(simulator.site(), BayesConfig { budget, ..Default::default() }).unwrap()
}

/// The mean efficiency at 15 dB, and the mean of what was expected.
fn efficiency(simulator: &Simulator, scheme: &Bayes) -> (f64, f64) {
    efficiency_over(USERS, simulator, scheme)
}

fn efficiency_over(users: usize, simulator: &Simulator, scheme: &Bayes) -> (f64, f64) {
    let mut got = 0.0;
    let mut expected = 0.0;
    for number in 0..users {
        let mut user = simulator.user(number, 15.0);
        let found = scheme.run(&mut user).unwrap();
        got += user.score(&found.beam).efficiency / users as f64;
        expected += found.belief.unwrap().efficiency / users as f64;
    }
    (got, expected)
}

/// Passes probes on to a user, keeps them with their powers, and may spoil one reading.
struct Tap<'a> {
    link: Link<'a>,
    glitch: (usize, f32),
    beams: Vec<Beam>,
    powers: Vec<f32>,
}

impl<'a> Tap<'a> {
    fn new(link: Link<'a>, glitch: (usize, f32)) -> Self {
        Self { link, glitch, beams: Vec::new(), powers: Vec::new() }
    }
}

impl Sounder for Tap<'_> {
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
        let first = self.powers.len();
        let readings = self.link.sound(probes).unwrap();
        for (position, probe) in probes.iter().enumerate() {
            let factor = if first + position == self.glitch.0 { self.glitch.1 } else { 1.0 };
            self.beams.push(self.link.site().geometric().unwrap().beam(probe));
            self.powers.push(factor * readings.power(position));
        }
        Ok(Readings::Power(self.powers[first..].to_vec()))
    }
}

#[test]
fn echoes_are_combined_and_the_expected_efficiency_is_about_right() {
    let mut config = office(16, 8);
    config.channel.weak_path_power = Some(0.3);
    let simulator = simulator(&config, Impairments::default());
    let (got, expected) = efficiency(&simulator, &bayes(&simulator, 48));
    assert!(got > 0.93 && (got - expected).abs() < 0.08, "{got} {expected}");
}

#[test]
fn a_power_meter_beside_a_direct_path_is_enough() {
    let config = ScenarioConfig { readings: ReadingKind::Power, ..office(16, 8) };
    for decibels in [-20.0, -10.0, 0.0] {
        let direct_path = Impairments { direct_path_db: Some(decibels), ..Default::default() };
        let simulator = simulator(&config, direct_path);
        let (got, _) = efficiency(&simulator, &bayes(&simulator, 40));
        assert!(got > 0.93, "{decibels}: {got}");
    }
}

#[test]
fn far_users_and_users_outside_the_region_are_found() {
    let mut far = office(16, 8);
    far.channel.field = Field::Far;
    let mut flat = office(16, 16);
    flat.users.z_m = Some(Span::at(0.0));
    let strays = Impairments { height_error_m: 1.5, ..Default::default() };
    for simulator in [simulator(&far, Impairments::default()), simulator(&flat, strays)] {
        // About one stray in thirty is lost, and which one differs between CPUs.
        let (got, _) = efficiency_over(96, &simulator, &bayes(&simulator, 32));
        assert!(got > 0.93, "{got}");
    }
}

#[test]
fn a_surface_beyond_the_window_is_focused_and_places_its_user() {
    let simulator = simulator(&office(144, 128), Impairments::default());
    let scheme = bayes(&simulator, 40);
    for number in 0..2 {
        let mut user = simulator.user(number, 20.0);
        let found = scheme.run(&mut user).unwrap();
        let error = found.belief.unwrap().position.unwrap() - user.position().unwrap();
        assert!(user.score(&found.beam).efficiency > 0.95 && error.norm() < 0.05, "{error:?}");
    }
}

#[test]
fn one_glitch_does_no_harm() {
    let config = ScenarioConfig { readings: ReadingKind::Power, ..office(16, 8) };
    let simulator = simulator(&config, Impairments::default());
    let scheme = bayes(&simulator, 32);
    for factor in [1e-3, 1e4] {
        let mut mean = 0.0;
        for number in 0..USERS {
            let mut user = simulator.user(number, 15.0);
            let mut tap = Tap::new(user.link(), (number * 31 / (USERS - 1), factor));
            let beam = scheme.align(&mut Link::seeded(simulator.site(), &mut tap, 1)).unwrap();
            mean += user.score(&beam).efficiency / USERS as f64;
        }
        assert!(mean > 0.95, "{factor}: {mean}");
    }
}

#[test]
fn readings_are_explained_best_by_the_true_wiring_and_noise_by_none() {
    let config = ScenarioConfig { readings: ReadingKind::Power, ..office(16, 8) };
    let simulator = simulator(&config, Impairments::default());
    let hypotheses = Hypotheses::new(simulator.site().geometric().unwrap());
    let scheme = bayes(&simulator, 32);
    for number in 0..4 {
        for (snr_db, is_heard) in [(20.0, true), (-60.0, false)] {
            let mut user = simulator.user(number, snr_db);
            let mut tap = Tap::new(user.link(), (0, 1.0));
            scheme.align(&mut Link::seeded(simulator.site(), &mut tap, 1)).unwrap();
            let readings = Readings::Power(tap.powers);
            let belief = explain(&hypotheses, &tap.beams, &readings).unwrap().belief;
            assert_eq!(belief.fits_model, is_heard, "{belief:?}");
            if is_heard {
                tap.beams.rotate_left(1);
                let late = explain(&hypotheses, &tap.beams, &readings).unwrap().belief;
                assert!(belief.log_evidence > late.log_evidence + 10.0, "{belief:?} {late:?}");
            }
        }
    }
}

/// The office within walls, a floor and a ceiling that reflect once, with 16 × 16 elements.
fn room() -> Simulator {
    let mut config = office(16, 16);
    config.channel = Default::default();
    config.room = Some(Room {
        x_m: Span::between(-2.0, 2.0),
        y_m: Span::between(0.0, 4.0),
        z_m: Span::between(-1.0, 1.0),
        reflections: 1,
        wall_loss_db: 4.0,
        direct_path: false,
    });
    simulator(&config, Impairments::default())
}

/// A search whose map has these planes, each as its axis and its place on that.
fn mapped(simulator: &Simulator, planes: &[(usize, f64)], budget: usize) -> Bayes {
    let site = simulator.site().geometric().unwrap();
    let mirror = |&(axis, offset_m): &(usize, f64)| {
        let normal = std::array::from_fn(|own| f64::from(own == axis));
        Mirror { normal, offset_m, loss_db: 4.0, error_m: 0.01 }
    };
    let parts = MapParts::of_mirrors(planes.iter().map(mirror).collect());
    let map = SiteMap::new(parts, site.layout().region()).unwrap();
    let config = BayesConfig { budget, ..Default::default() };
    Bayes::sharing(Hypotheses::with_map(site, map.into()).into(), config).unwrap()
}

#[test]
fn those_who_stop_early_in_a_room_have_what_was_asked() {
    let simulator = room();
    for enough in [0.6, 0.9] {
        let config = BayesConfig { budget: 96, stop_at: Some(enough), ..Default::default() };
        let scheme = Bayes::new(simulator.site(), config).unwrap();
        let mut stopped = Vec::new();
        for number in 0..2 * USERS {
            let mut user = simulator.user(number, 15.0);
            let found = scheme.run(&mut user).unwrap();
            if found.cost.pilots < 96 {
                stopped.push(user.score(&found.beam).efficiency);
            }
        }
        let mean = stopped.iter().sum::<f64>() / stopped.len() as f64;
        assert!(stopped.len() >= USERS && mean > enough - 0.03, "{enough}: {stopped:?}");
    }
}

#[test]
fn a_map_of_the_walls_brings_the_echoes_and_a_wrong_one_does_little_harm() {
    let simulator = room();
    let walls = [(0, -2.0), (0, 2.0), (1, 4.0), (2, -1.0), (2, 1.0)];
    let others = [(0, -3.5), (0, 1.6), (1, 6.0), (2, -1.7), (2, 0.6)];
    let got = |scheme: Bayes| efficiency_over(4 * USERS, &simulator, &scheme).0;
    let [without, with] = [bayes(&simulator, 14), mapped(&simulator, &walls, 14)].map(got);
    assert!(with > 0.9 && with > without + 0.1, "{without} {with}");
    let [without, wrong] = [bayes(&simulator, 32), mapped(&simulator, &others, 32)].map(got);
    assert!(wrong > without - 0.05, "{without} {wrong}");
}

#[test]
fn a_known_height_fixes_the_range_of_a_user_in_the_far_field() {
    let mut config = office(16, 16);
    config.users.z_m = Some(Span::at(-1.0));
    let simulator = simulator(&config, Impairments::default());
    let scheme = bayes(&simulator, 24);
    let error_m = |number: usize| {
        let mut user = simulator.user(number, 20.0);
        let place = scheme.run(&mut user).unwrap().belief.unwrap().position.unwrap();
        (place - user.position().unwrap()).norm() as f32
    };
    let median = xlris_base::median((0..USERS).map(error_m));
    assert!(median < 0.05, "{median}");
}

#[test]
fn training_users_teach_an_array_that_paths_do_not_describe() {
    let drawn = simulator(&office(8, 8), Impairments::default());
    let mut rng = Streams::new(1, Purpose::Test).stream(Part::SurfaceFaults, 0, 0);
    let errors: Vec<Complex32> = (0..64).map(|_| unit_phasor(&mut rng)).collect();
    let mut channels = drawn.training_channels(200 + USERS);
    for channel in channels.rows_mut() {
        xlris_base::multiply(channel, &errors, 1.0);
    }
    let training = Matrix::from_rows(64, channels.rows().take(200));
    let test = Matrix::from_rows(64, channels.rows().skip(200));
    let site = drawn.site().geometric().unwrap();
    let imported = Arc::new(ImportedChannels::new(training.clone(), test).unwrap());
    let simulator = Simulator::imported(site.clone(), imported, 1).unwrap();

    let hypotheses = Hypotheses::new(site);
    assert!(Examples::if_better_than_paths(&hypotheses, &drawn.training_channels(200)).is_none());
    let examples = Examples::if_better_than_paths(&hypotheses, &training).unwrap();
    let taught = Bayes::by_examples(examples.into(), BayesConfig::default()).unwrap();
    let (before, _) = efficiency(&simulator, &bayes(&simulator, 16));
    let (after, expected) = efficiency(&simulator, &taught);
    assert!(before < 0.5 && after > 0.85, "{before} {after}");
    assert!((after - expected).abs() < 0.15, "{after} {expected}");
}

#[test]
fn a_users_own_codewords_are_judged_by_their_own_responses() {
    let mut config = office(16, 8);
    config.users.z_m = Some(Span::at(0.0));
    let scenario = Scenario::new(&config).unwrap();
    let nominal = scenario.site();
    // In another order than the grid's, so that no index stands for a place.
    let book = &nominal.books().near;
    let beams: Vec<Beam> = (0..book.len() as u32).rev().map(|index| book.beam(index)).collect();
    let shape = GridShape { x: beams.len(), y: 1 };
    let site = nominal.with_codebook(beams.into(), shape).unwrap();
    let simulator = Simulator::on_site(site, &scenario, Impairments::default(), 3).unwrap();
    let config = BayesConfig { budget: 24, off_grid: false, ..Default::default() };
    let scheme = Bayes::new(simulator.site(), config).unwrap();
    for number in 0..USERS {
        let mut user = simulator.user(number, 15.0);
        let found = scheme.run(&mut user).unwrap();
        assert_eq!(found.cost.pilots, 24);
        assert!(user.score(&found.beam).gain.unwrap() > 0.9);
    }
}

#[test]
fn a_long_search_at_a_high_snr_undoes_the_elements_phase_errors() {
    let impairments = Impairments { phase_error_deg: 35.0, ..Default::default() };
    let simulator = simulator(&office(10, 10), impairments);
    let (got, _) = efficiency(&simulator, &bayes(&simulator, 224));
    // A perfect focus keeps exp(−σ²) = 0.69.
    assert!(got > 0.93, "{got}");
}
