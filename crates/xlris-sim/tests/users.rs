//! Scenarios, their users and their scores.

use std::sync::Arc;

use xlris_base::random::{Part, Purpose, Streams, uniform};
use xlris_base::{Complex32, Matrix};
use xlris_channel::{ChannelModel, Draw, Impairments, LinkBudget, Path, Paths};
use xlris_geometry::{GridShape, Point, Span};
use xlris_schemes::learned::Words;
use xlris_schemes::search::Sweep;
use xlris_schemes::{Beam, BookId, Connect, Episodes, Link, Probe, Scheme, Session, Site};
use xlris_sim::{
    ChannelConfig, Fading, ImportedChannels, Preset, Recording, Replay, Scenario, ScenarioConfig,
    Simulator, SurfaceConfig, Transmitter, Trials, Users, UsersConfig,
};

fn office() -> ScenarioConfig {
    ScenarioConfig {
        carrier_ghz: Some(28.0),
        base_station_m: Some([-1.0, 1.5, 0.3]),
        surface: SurfaceConfig { columns: Some(16), rows: Some(4), ..Default::default() },
        users: UsersConfig {
            x_m: Some(Span::between(-1.0, 1.0)),
            y_m: Some(Span::between(1.0, 2.0)),
            ..Default::default()
        },
        ..Default::default()
    }
}

fn simulator(config: &ScenarioConfig) -> Simulator {
    Simulator::new(&Scenario::new(config).unwrap(), 1).unwrap()
}

/// A box or a sector, flat or deep, in front of a surface of any shape.
fn random_site(seed: u64) -> ScenarioConfig {
    let mut rng = Streams::new(seed, Purpose::Design).stream(Part::Scheme, 0, 0);
    let mut share = || uniform(&mut rng);
    let mut config = office();
    config.carrier_ghz = Some(3.0 + 60.0 * share());
    config.surface.columns = Some(2 + (70.0 * share() * share()) as usize);
    config.surface.rows = Some(1 + (16.0 * share()) as usize);
    config.surface.row_pitch_wavelengths = Some(0.3 + 0.4 * share());
    let depth = Span::between(0.2 + share(), 1.5 + 10.0 * share());
    let z_m = Some([Span::at(0.0), Span::at(-1.0), Span::between(-0.5, 1.0)][seed as usize % 3]);
    config.users = UsersConfig { y_m: Some(depth), z_m, ..config.users };
    if seed.is_multiple_of(2) {
        let angle_deg = Some(Span::between(-60.0, 70.0 * share()));
        config.users = UsersConfig { angle_deg, range_m: Some(depth), z_m, ..Default::default() };
    }
    config
}

#[test]
fn the_default_grid_gives_a_mean_focus_of_nine_tenths_without_waste() {
    let mut sum = 0.0;
    for seed in 0..24 {
        let simulator = simulator(&random_site(seed));
        let batch = simulator.batch(Trials::of_one_user(300), 0..300, 0);
        let focus =
            |user| batch.score(user, &Probe::near(batch.best_codeword(user))).focus.unwrap();
        let mean = (0..300).map(focus).sum::<f64>() / 300.0;
        assert!(mean > 0.9, "{seed}: {mean}");
        sum += mean / 24.0;
    }
    assert!(sum < 0.97, "{sum}");
}

#[test]
fn a_grid_past_the_limit_refuses_only_what_needs_it() {
    let mut config = office();
    config.users.step_m = Some(0.0001);
    let simulator = simulator(&config);
    assert_eq!(Sweep::of(simulator.site(), BookId::Near).unwrap_err().key, "step_m");
    assert!(simulator.site().admit(&Probe::near(0)).is_err());
    let mut user = simulator.user(0, 30.0);
    let found = Sweep::of(simulator.site(), BookId::Far).unwrap().run(&mut user).unwrap();
    let score = user.score(&found.beam);
    assert!(score.gain.is_none() && score.efficiency > 0.3, "{score:?}");
}

#[test]
fn no_beam_brings_more_than_the_best_and_the_best_is_reached() {
    let hardware = [
        SurfaceConfig::default(),
        SurfaceConfig { phase_bits: Some(1), ..Default::default() },
        SurfaceConfig { phase_bits: Some(2), can_switch_off: true, ..Default::default() },
        SurfaceConfig {
            phase_states_deg: Some(vec![0.0, 160.0]),
            state_amplitudes: Some(vec![0.9, 0.7]),
            ..Default::default()
        },
    ];
    let impairments = Impairments {
        phase_error_deg: 20.0,
        dead_share: 0.1,
        direct_path_db: Some(-3.0),
        ..Default::default()
    };
    for surface in hardware {
        let mut config = office();
        config.surface = SurfaceConfig { columns: Some(4), rows: Some(2), ..surface };
        config.channel.weak_path_power = Some(0.3);
        let scenario = Scenario::new(&config).unwrap();
        let simulator =
            Simulator::on_site(scenario.site(), &scenario, impairments.clone(), 1).unwrap();
        let batch = simulator.batch(Trials::of_one_user(50), 0..50, 0);
        for user in 0..50 {
            let best = batch.score(user, &batch.best_beam(user));
            assert!((best.power / best.best_power - 1.0).abs() < 1e-5);
            for index in 0..simulator.site().shape().points() as u32 {
                assert!(batch.score(user, &Probe::near(index)).power < 1.000_01 * best.power);
            }
        }
    }
}

#[test]
fn efficiency_is_a_beams_power_over_the_most_of_any_setting() {
    for phase_bits in [None, Some(1)] {
        let mut config = office();
        config.surface =
            SurfaceConfig { columns: Some(4), rows: Some(2), phase_bits, ..Default::default() };
        config.channel.weak_path_power = Some(0.3);
        let scenario = Scenario::new(&config).unwrap();
        let impairments = Impairments { direct_path_db: Some(-3.0), ..Default::default() };
        let simulator = Simulator::on_site(scenario.site(), &scenario, impairments, 1).unwrap();
        for (number, channel) in
            simulator.test_channels(Trials::of_one_user(8), 0..8).iter().enumerate()
        {
            let signs =
                |setting: u32| (0..8).map(move |n| if setting >> n & 1 == 0 { 1.0 } else { -1.0 });
            let power = |setting| {
                let reflected = signs(setting).zip(&channel.cascaded).map(|(sign, h)| h * sign);
                (channel.direct + reflected.sum::<Complex32>()).norm_sqr()
            };
            let in_phase =
                channel.direct.norm() + channel.cascaded.iter().map(|h| h.norm()).sum::<f32>();
            let most = match phase_bits {
                None => in_phase.powi(2),
                Some(_) => (0..256).map(power).fold(0.0, f32::max),
            };
            let beam = Beam::phase_of(signs(37).map(Complex32::from).collect());
            let efficiency = simulator.user(number, 0.0).score(&Probe::Beam(beam)).efficiency;
            assert!(
                (efficiency as f32 - power(37) / most).abs() < 1e-5,
                "{phase_bits:?}: {efficiency}"
            );
        }
    }
}

#[test]
fn a_readings_noise_has_the_power_that_the_snr_says() {
    const PILOTS: usize = 20_000;
    let simulator = simulator(&office());
    let readings = simulator.user(0, 7.0).link().sound(&vec![Probe::near(0); PILOTS]).unwrap();
    let values = || (0..PILOTS).map(|pilot| readings.amplitude(pilot));
    let mean = values().sum::<Complex32>() / PILOTS as f32;
    let noise = values().map(|y| (y - mean).norm_sqr()).sum::<f32>() / PILOTS as f32;
    assert!((10.0 * noise.log10() + 7.0).abs() < 0.1, "{noise}");
}

#[test]
fn rate_follows_each_users_strength() {
    let site = Scenario::new(&office()).unwrap().site();
    let strengths = [0.1, 0.001].map(|amplitude| vec![Complex32::from(amplitude); 64]);
    let users = Matrix::from_rows(64, strengths);
    let channels = ImportedChannels::new(users.clone(), users).unwrap();
    let simulator = Simulator::imported(site, Arc::new(channels), 1).unwrap();
    for (number, snr) in [(0, 40_960.0f64), (1, 4.096)] {
        let user = simulator.user(number, 30.0);
        let rate = user.score(&user.best_beam()).rate(30.0).unwrap();
        assert!((rate - (1.0 + snr).log2()).abs() < 1e-4);
    }
}

#[test]
fn the_presets_rate_is_that_of_the_line_of_sight() {
    let simulator = Simulator::new(&Scenario::preset(Preset::PaperSpacings), 1).unwrap();
    let score = simulator.user(3, 0.0).score(&Probe::near(4020));
    assert_eq!(score.signal_power, score.focus.map(|focus| 512.0 * focus));
    let score = self::simulator(&office()).user(3, 0.0).score(&Probe::near(1));
    assert_eq!(score.signal_power, Some(score.power));
}

#[test]
fn a_few_trials_are_spread_over_a_files_users() {
    // Sweep k is strongest at codeword k, as along a walk.
    let walk: Vec<Vec<f32>> = (0..100)
        .map(|k| (0..100).map(|word| if word == k { 1.0 } else { 0.1 }).collect())
        .collect();
    let recording = Arc::new(Recording::new(walk.clone(), walk).unwrap());
    let site = Site::of_indices(GridShape { x: 100, y: 1 });
    let replay = |seed| Replay::new(site.clone(), recording.clone(), 0.0, seed).unwrap();
    let tested = |seed: u64, count: usize| {
        let replay = replay(seed);
        let batch = replay.batch(Trials::of_one_user(count), 0..count, 0);
        (0..count).map(|user| batch.best_codeword(user)).collect::<Vec<_>>()
    };
    assert!(tested(1, 100).into_iter().eq(0..100));
    assert!(tested(1, 10).iter().map(|row| row / 10).eq(0..10));
    assert!(tested(1, 10) == tested(1, 10) && tested(1, 10) != tested(2, 10));
    let words = Words::every(&site, 50).unwrap();
    let samples = xlris_dataset::Labeller::new(&replay(1), &words, 10, false).samples(0..10);
    assert!(samples.iter().map(|sample| sample.label / 10).eq(0..10));
}

/// An outside model: the user walks 5 cm along x at each step.
struct Walk;

impl ChannelModel for Walk {
    fn paths(&self, draw: &mut Draw) -> Paths {
        let position = Point::new(-0.5 + 0.05 * draw.id.step as f64, 1.5, 0.0);
        let outgoing = vec![Path::free_space(position, draw.wavelength_m)];
        let mut paths = draw.line_of_sight();
        paths.outgoing = outgoing;
        paths.position = Some(position);
        paths
    }
}

/// An outside scheme: it sweeps once, and then tries only the neighbours of what it keeps.
struct Follow;

struct Following(Option<u32>);

impl Scheme for Follow {
    fn align(&self, link: &mut Link) -> xlris_schemes::Result<Probe> {
        Ok(Probe::near(link.sweep(BookId::Near)?.strongest() as u32))
    }

    fn start(&self) -> Option<Box<dyn Session + '_>> {
        Some(Box::new(Following(None)))
    }
}

impl Session for Following {
    fn align(&mut self, links: &mut [Link]) -> xlris_schemes::Result<Vec<Probe>> {
        let link = &mut links[0];
        assert_eq!(link.previous().cloned(), self.0.map(Probe::near));
        let best = match self.0 {
            None => link.sweep(BookId::Near)?.strongest() as u32,
            Some(last) => {
                let readings = link.sound(&[last - 1, last, last + 1].map(Probe::near))?;
                last - 1 + readings.strongest() as u32
            }
        };
        self.0 = Some(best);
        Ok(vec![Probe::near(best)])
    }
}

#[test]
fn a_session_follows_the_user_of_an_outside_model_through_an_episode() {
    let mut config = office();
    config.users = UsersConfig { y_m: Some(Span::at(1.5)), step_m: Some(0.1), ..config.users };
    let scenario = Scenario::new(&config).unwrap().with_model(Arc::new(Walk));
    let simulator = Simulator::new(&scenario, 1).unwrap();
    let mut episodes = Episodes::start(&Follow, simulator.site(), 1, 0..2, 1);
    for step in 0..20 {
        let mut batch = simulator.batch(Trials::of_one_user(2), 0..2, step);
        let aligned = episodes.step(&mut batch.sounders(30.0)).unwrap();
        for (user, alignment) in aligned.iter().enumerate() {
            assert_eq!(alignment.cost.pilots, if step == 0 { 20 } else { 3 });
            assert!(batch.score(user, &alignment.beams[0]).efficiency > 0.75, "step {step}");
        }
    }
}

#[test]
fn what_cannot_be_meant_is_refused_by_its_key() {
    const BUDGET: LinkBudget =
        LinkBudget { tx_power_dbm: 0.0, tx_gain_dbi: 0.0, rx_gain_dbi: 0.0, noise_dbm: -90.0 };
    type Change = fn(&mut ScenarioConfig);
    let changes: [(&str, Change); 9] = [
        ("phase_states_deg", |site| site.surface.phase_states_deg = Some(vec![0.0, 2.8])),
        ("pitch_wavelengths", |site| site.surface.pitch_wavelengths = Some(0.0054)),
        ("state_amplitudes", |site| site.surface.state_amplitudes = Some(vec![0.9, 0.7])),
        ("tile_gap_m", |site| site.surface.tile_gap_m = Some(0.008)),
        ("tile_gap_m", |site| {
            site.surface.tile_columns = Some(8);
            site.surface.tile_gap_m = Some(8.0);
        }),
        ("fading", |site| {
            site.channel = ChannelConfig { fading: Some(Fading::Rician), ..Default::default() }
        }),
        ("k_factor_db", |site| site.channel.k_factor_db = Some(6.0)),
        ("base_station_m", |site| site.transmitter = Transmitter::Array),
        ("users", |site| {
            site.link = Some(BUDGET);
            site.users.y_m = Some(Span::between(-1.0, 1.0));
        }),
    ];
    for (key, change) in changes {
        let mut config = office();
        change(&mut config);
        assert_eq!(Scenario::new(&config).err().map(|invalid| invalid.key).as_deref(), Some(key));
    }
    let millimetres = [Point::new(-2.7, 0.0, 0.0), Point::new(2.7, 0.0, 0.0)];
    let config = ScenarioConfig { surface: SurfaceConfig::default(), ..office() };
    assert_eq!(
        Scenario::with_files(&config, Some(&millimetres), None).err().unwrap().key,
        "positions"
    );
}
