//! What moving users meet, and what the tracker promises.

use xlris_channel::{Blockage, Impairments, Motion, Room};
use xlris_geometry::Span;
use xlris_schemes::Probe;
use xlris_schemes::bayes::{Bayes, BayesConfig, Tracker};
use xlris_schemes::{Episodes, Link, ReadingKind, Readings, Scheme, SoundError, Sounder};
use xlris_sim::{
    Fading, Scenario, ScenarioConfig, Simulator, SurfaceConfig, Trials, Users, UsersConfig,
};

const EPISODES: usize = 16;

/// 64 × 2 elements, with a beam 0.15 to 0.3 m wide where the users are.
fn street() -> ScenarioConfig {
    let mut config = ScenarioConfig {
        carrier_ghz: Some(30.0),
        base_station_m: Some([3.0, 4.0, 0.0]),
        surface: SurfaceConfig { columns: Some(64), rows: Some(2), ..Default::default() },
        users: UsersConfig {
            x_m: Some(Span::between(-6.0, 6.0)),
            y_m: Some(Span::between(4.0, 8.0)),
            z_m: Some(Span::at(0.0)),
            step_m: Some(2.0),
            ..Default::default()
        },
        ..Default::default()
    };
    config.channel.fading = Some(Fading::None);
    config.channel.paths = Some(1);
    config
}

fn simulator(config: &ScenarioConfig, impairments: Impairments, speed_mps: f64) -> Simulator {
    let scenario = Scenario::new(config).unwrap();
    let still = Simulator::on_site(scenario.site(), &scenario, impairments, 3).unwrap();
    still.moving(Motion { speed_mps, steps: 80, ..Motion::default() }).unwrap()
}

fn tracker(simulator: &Simulator, budget: usize, first_budget: usize) -> Tracker {
    let search = Bayes::new(simulator.site(), BayesConfig { budget, ..Default::default() });
    Tracker::new(search.unwrap(), first_budget).unwrap()
}

struct Step {
    efficiency: f64,
    expected: f64,
    is_blocked: bool,
    is_in_sight: bool,
}

/// Each episode's steps, at 10 dB.
fn follow(simulator: &Simulator, scheme: &dyn Scheme, steps: usize) -> Vec<Vec<Step>> {
    follow_many(simulator, scheme, steps, EPISODES)
}

fn follow_many(
    simulator: &Simulator,
    scheme: &dyn Scheme,
    steps: usize,
    count: usize,
) -> Vec<Vec<Step>> {
    let mut batch = simulator.batch(Trials::of_one_user(count), 0..count, 0);
    let mut episodes = Episodes::start(scheme, simulator.site(), 3, 0..count, 1);
    let mut all: Vec<Vec<Step>> = (0..count).map(|_| Vec::new()).collect();
    for step in 0..steps {
        batch.go_to(step);
        let alignments = episodes.step(&mut batch.sounders(10.0)).unwrap();
        for (user, alignment) in alignments.into_iter().enumerate() {
            all[user].push(Step {
                efficiency: batch.score(user, &alignment.beams[0]).efficiency,
                expected: alignment.beliefs[0].unwrap().efficiency,
                is_blocked: batch.is_blocked(user),
                is_in_sight: alignment.beliefs[0].unwrap().fits_model,
            });
        }
    }
    all
}

fn mean<'a>(steps: impl Iterator<Item = &'a Step>, value: fn(&Step) -> f64) -> f64 {
    let values: Vec<f64> = steps.map(value).collect();
    values.iter().sum::<f64>() / values.len() as f64
}

fn efficiency(simulator: &Simulator, scheme: &dyn Scheme, steps: usize) -> f64 {
    mean(follow(simulator, scheme, steps).iter().flatten(), |step| step.efficiency)
}

#[test]
fn two_pilots_a_step_follow_a_user_of_unknown_speed() {
    for speed_mps in [0.0, 1.0, 8.0] {
        let simulator = simulator(&street(), Impairments::default(), speed_mps);
        let got = efficiency(&simulator, &tracker(&simulator, 2, 24), 60);
        assert!(got > 0.92, "{speed_mps} m/s: {got}");
    }
}

#[test]
fn it_follows_with_powers_alone_on_one_bit_in_any_unit() {
    let mut config = street();
    config.readings = ReadingKind::Power;
    config.surface.phase_bits = Some(1);
    for reading_scale in [1e-6, 1e6] {
        let simulator =
            simulator(&config, Impairments { reading_scale, ..Default::default() }, 3.0);
        let got = efficiency(&simulator, &tracker(&simulator, 2, 40), 60);
        assert!(got > 0.85, "{reading_scale}: {got}");
    }
}

#[test]
fn it_notices_a_blockage_and_finds_the_user_again() {
    let blockage = Some(Blockage { gap_s: 0.5, ..Blockage::default() });
    let simulator = simulator(&street(), Impairments { blockage, ..Default::default() }, 8.0);
    // An episode has one or two recoveries, and each succeeds or fails whole.
    let episodes = follow_many(&simulator, &tracker(&simulator, 2, 24), 80, 6 * EPISODES);
    let blocked = episodes.iter().flatten().filter(|step| step.is_blocked);
    assert!(mean(blocked, |step| step.is_in_sight.into()) < 0.1);

    let mut recovered = Vec::new();
    for steps in episodes.iter().flat_map(|steps| steps.windows(6)) {
        if steps[0].is_blocked && steps[1..].iter().all(|step| !step.is_blocked) {
            recovered.push(&steps[5]);
        }
    }
    assert!(recovered.len() >= 4);
    let got = mean(recovered.into_iter(), |step| step.efficiency);
    assert!(got > 0.85, "{got}");
}

#[test]
fn it_finds_a_user_whom_the_first_step_has_missed() {
    let simulator = simulator(&street(), Impairments::default(), 3.0);
    let episodes = follow(&simulator, &tracker(&simulator, 2, 1), 60);
    assert!(mean(episodes.iter().map(|steps| &steps[0]), |step| step.efficiency) < 0.4);
    let got = mean(episodes.iter().flat_map(|steps| &steps[40..]), |step| step.efficiency);
    assert!(got > 0.9, "{got}");
}

#[test]
fn it_is_not_sure_of_a_direct_paths_phase_for_a_fast_user() {
    let direct = Impairments { direct_path_db: Some(0.0), ..Default::default() };
    // Three wavelengths a step, so that no beam can be in phase with the direct path.
    let simulator = simulator(&street(), direct, 1.5);
    let episodes = follow(&simulator, &tracker(&simulator, 2, 24), 60);
    let is_sure_and_wrong = |step: &Step| f64::from(step.expected > 0.9 && step.efficiency < 0.5);
    let share = mean(episodes.iter().flatten(), is_sure_and_wrong);
    assert!(share < 0.02, "{share}");
}

/// The street between two walls, whose echoes are nearly as strong as the line of sight.
fn canyon() -> ScenarioConfig {
    let mut room = street();
    room.channel.paths = None;
    room.channel.fading = None;
    room.room = Some(Room {
        x_m: Span::between(-7.0, 7.0),
        y_m: Span::between(0.0, 9.0),
        z_m: Span::between(-30.0, 30.0),
        reflections: 1,
        wall_loss_db: 2.0,
        direct_path: false,
    });
    room
}

#[test]
fn the_echoes_of_a_walking_user_are_followed_each_with_its_doppler() {
    let scenario = Scenario::new(&canyon()).unwrap();
    let still = Simulator::on_site(scenario.site(), &scenario, Impairments::default(), 3).unwrap();
    // A fifth of a wavelength a step, so the paths' phases part within a few steps.
    let walking = still
        .moving(Motion { speed_mps: 1.0, step_s: 0.002, steps: 60, ..Motion::default() })
        .unwrap();
    let episodes = follow(&walking, &tracker(&walking, 4, 64), 60);
    let [got, expected] = [|step: &Step| step.efficiency, |step: &Step| step.expected]
        .map(|value| mean(episodes.iter().flat_map(|steps| &steps[20..]), value));
    assert!(got > 0.85 && (got - expected).abs() < 0.1, "{got} {expected}");
}

#[test]
fn users_who_share_their_probes_are_followed_together() {
    let simulator = simulator(&street(), Impairments::default(), 1.0);
    let config = BayesConfig { budget: 3, together: true, ..Default::default() };
    let scheme = Tracker::new(Bayes::new(simulator.site(), config).unwrap(), 40).unwrap();
    let mut batch = simulator.batch(Trials { episodes: 2, user_count: 4 }, 0..2, 0);
    let mut episodes = Episodes::start(&scheme, simulator.site(), 3, 0..2, 4);
    let mut got = 0.0;
    for step in 0..30 {
        batch.go_to(step);
        let alignments = episodes.step(&mut batch.sounders(10.0)).unwrap();
        for (episode, alignment) in alignments.iter().enumerate() {
            assert_eq!(alignment.cost.pilots, if step == 0 { 40 } else { 3 });
            for (user, beam) in alignment.beams.iter().enumerate() {
                got += batch.score(4 * episode + user, beam).efficiency / 240.0;
            }
        }
    }
    assert!(got > 0.92, "{got}");
}

#[test]
fn a_user_who_stands_still_keeps_the_echoes_and_the_direct_path() {
    let direct = Impairments { direct_path_db: Some(-6.0), ..Default::default() };
    for simulator in
        [simulator(&canyon(), Impairments::default(), 0.0), simulator(&street(), direct, 0.0)]
    {
        for budget in [2, 16] {
            let episodes = follow(&simulator, &tracker(&simulator, budget, 64), 20);
            let first = mean(episodes.iter().map(|steps| &steps[0]), |step| step.efficiency);
            let later = mean(episodes.iter().flat_map(|steps| &steps[1..]), |step| step.efficiency);
            assert!(first > 0.7 && later > first - 0.05, "{budget}: {first}, then {later}");
        }
    }
}

#[test]
fn readings_of_nothing_or_of_any_size_break_no_step() {
    struct Wild(Vec<f32>, usize);
    impl Sounder for Wild {
        fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
            let mut next = || {
                self.1 += 1;
                self.0[self.1 / 7 % self.0.len()]
            };
            Ok(Readings::Power(probes.iter().map(|_| next()).collect()))
        }
    }
    let simulator = simulator(&street(), Impairments::default(), 1.0);
    let scheme = tracker(&simulator, 2, 8);
    for powers in [vec![0.0], vec![1.0], vec![0.0, 3e38, 1e-44, 1.0], vec![3e38, 0.0]] {
        let mut sounder = Wild(powers, 0);
        let mut session = scheme.start().unwrap();
        for step in 0..40 {
            let budget = if step == 0 { scheme.first_budget() } else { scheme.budget() };
            let link = Link::seeded(simulator.site(), &mut sounder, step).with_budget(budget);
            let mut links = [link.at_step(step as usize)];
            let Probe::Beam(beam) = session.align(&mut links).unwrap().remove(0) else { panic!() };
            let belief = links[0].belief().unwrap();
            assert!(beam.weights().iter().all(|weight| weight.is_finite()));
            assert!((0.0..=1.0).contains(&belief.efficiency), "{belief:?}");
            assert!(belief.position.is_none_or(|place| place.norm().is_finite()), "{belief:?}");
        }
    }
}

#[test]
fn a_blockage_takes_its_loss_off_the_line_of_sight_for_its_time() {
    let blockage = Some(Blockage { duration_s: 0.1, gap_s: 0.3, loss_db: 20.0 });
    let simulator = simulator(&street(), Impairments { blockage, ..Default::default() }, 1.0);
    let mut batch = simulator.batch(Trials::of_one_user(1), 0..1, 0);
    let mut blocked = Vec::new();
    for step in 0..80 {
        batch.go_to(step);
        let best_power = batch.score(0, &batch.best_beam(0)).best_power;
        let expected = if batch.is_blocked(0) { 1.28 } else { 128.0 };
        assert!((best_power / expected - 1.0).abs() < 1e-3, "{best_power}");
        blocked.push(batch.is_blocked(0));
    }
    let stretches: Vec<&[bool]> = blocked.chunk_by(|a, b| a == b).collect();
    assert!(stretches.len() > 3 && !blocked[0]);
    assert!(stretches[..stretches.len() - 1].iter().all(|steps| !steps[0] || steps.len() == 5));
}
