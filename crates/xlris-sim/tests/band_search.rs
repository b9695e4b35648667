//! What `bayes` and `rainbow` promise over a band.

use serde_json::{Value, json};
use xlris_channel::Impairments;
use xlris_schemes::bayes::{Bayes, BayesConfig};
use xlris_schemes::search::{Rainbow, RainbowConfig};
use xlris_schemes::{Connect, Link, Probe, Readings, Scheme, SoundError, Sounder};
use xlris_sim::{PerfectBeam, Scenario, Simulator};

/// Each bound on a mean share leaves room for one more of them to be lost on another CPU.
const USERS: usize = 64;
/// For what must hold of each user.
const FEW_USERS: usize = 8;

/// One path to 64 × 2 elements, with 16 tones in 4 GHz at 30 GHz, and `changes` to that.
fn scenario(changes: Value) -> Scenario {
    let mut keys = json!({
        "carrier_ghz": 30, "bandwidth_ghz": 4, "tones": 16, "base_station_m": [5, 5, 0],
        "surface": {"columns": 64, "rows": 2},
        "users": {"x_m": [-6, 6], "y_m": [2, 8], "step_m": 2},
        "channel": {"paths": 1, "fading": "none"},
    });
    for (key, value) in changes.as_object().unwrap() {
        keys[key] = value.clone();
    }
    Scenario::new(&serde_json::from_value(keys).unwrap()).unwrap()
}

fn impaired(changes: Value, impairments: Value) -> Simulator {
    let scenario = scenario(changes);
    let impairments: Impairments = serde_json::from_value(impairments).unwrap();
    Simulator::on_site(scenario.site(), &scenario, impairments, 3).unwrap()
}

fn simulator(changes: Value) -> Simulator {
    impaired(changes, json!({}))
}

fn bayes(simulator: &Simulator, budget: usize) -> Bayes {
    Bayes::new(simulator.site(), BayesConfig { budget, ..Default::default() }).unwrap()
}

/// The mean share of the power of one of `perfect`'s beams. A beam's power is the flat one that gives
/// its rate, since a ratio of rates would hide a loss of decibels.
fn share_of(which: PerfectBeam, simulator: &Simulator, scheme: &dyn Scheme, snr_db: f64) -> f64 {
    let mut sum = 0.0;
    for number in 0..USERS {
        let mut user = simulator.user(number, snr_db);
        let found = scheme.run(&mut user).unwrap();
        let power = |beam: &Probe| user.score(beam).rate(snr_db).unwrap().exp2() - 1.0;
        sum += power(&found.beam) / power(&user.perfect_beam(which));
    }
    sum / USERS as f64
}

fn share(simulator: &Simulator, budget: usize, snr_db: f64) -> f64 {
    share_of(PerfectBeam::Best, simulator, &bayes(simulator, budget), snr_db)
}

fn delayed(max_delay_ns: f64, tones: usize) -> Value {
    json!({"tones": tones, "surface": {"columns": 64, "rows": 2, "max_delay_ns": max_delay_ns}})
}

fn room(bandwidth_ghz: f64, direct_path: bool) -> Value {
    json!({
        "bandwidth_ghz": bandwidth_ghz, "base_station_m": [-0.5, 1, 0.2], "channel": {},
        "surface": {"columns": 12, "rows": 8},
        "users": {"x_m": [-1, 1], "y_m": [1, 3], "z_m": [-0.5, 0.5], "step_m": 1},
        "room": {"x_m": [-2, 2], "y_m": [0, 4], "z_m": [-1, 1], "reflections": 1, "direct_path": direct_path},
    })
}

#[test]
fn four_pilots_find_a_beam_for_the_whole_band_however_many_tones_it_has() {
    for tones in [16, 160] {
        let simulator = simulator(json!({"tones": tones}));
        assert!(share(&simulator, 4, 5.0) > 0.94, "{tones}");
        assert!(share_of(PerfectBeam::Focused, &simulator, &bayes(&simulator, 4), 5.0) > 2.0);
    }
}

#[test]
fn the_tones_tell_more_than_their_mean_power() {
    let narrow = simulator(json!({"bandwidth_ghz": null, "tones": null, "readings": "power"}));
    let wide = simulator(json!({"readings": "power"}));
    let on_the_mean = share_of(PerfectBeam::Best, &wide, &bayes(&narrow, 8), 5.0);
    assert!(share(&wide, 8, 5.0) > on_the_mean + 0.3, "{on_the_mean}");
}

#[test]
fn true_time_delays_beat_the_best_flat_beam() {
    let simulator = simulator(delayed(5.0, 16));
    assert!(share(&simulator, 4, 5.0) > 0.95);
    assert!(share_of(PerfectBeam::Flat, &simulator, &bayes(&simulator, 4), 5.0) > 3.0);
}

#[test]
fn it_needs_no_phase_and_bears_a_direct_path() {
    let direct = json!({"direct_path_db": -10});
    let cases = [
        ("power", json!({})),
        ("power", direct.clone()),
        ("complex", direct),
        ("complex", json!({"phase_drift_deg": 90, "reading_scale": 1e-6})),
        ("complex", json!({"phase_drift_deg": 90, "direct_path_db": -10})),
    ];
    for (readings, impairments) in cases {
        let share = share(&impaired(json!({"readings": readings}), impairments.clone()), 12, 10.0);
        assert!(share > 0.93, "{readings} {impairments}: {share}");
    }
}

#[test]
fn a_base_station_may_stand_anywhere() {
    let share = share(&impaired(json!({}), json!({"random_base_station": true})), 12, 10.0);
    assert!(share > 0.87, "{share}");
}

#[test]
fn strong_echoes_at_other_delays_are_not_taken_for_direct_paths() {
    let echoes = json!({"bandwidth_ghz": 0.4, "channel": {"paths": 3, "weak_path_power": 1},
        "transmitter": "array", "base_station_m": null});
    let share = share(&simulator(echoes), 24, 30.0);
    assert!(share > 0.95, "{share}");
}

#[test]
fn one_bit_tiles_are_served() {
    let surface =
        json!({"columns": 64, "rows": 2, "phase_bits": 1, "tile_columns": 16, "tile_gap_m": 0.004});
    assert!(share(&simulator(json!({"surface": surface})), 6, 10.0) > 0.95);
}

#[test]
fn a_room_is_served_whether_or_not_the_band_resolves_its_echoes() {
    for (bandwidth_ghz, direct_path, least) in
        [(2.0, false, 0.94), (2.0, true, 0.94), (0.005, false, 0.8)]
    {
        let share = share(&simulator(room(bandwidth_ghz, direct_path)), 24, 10.0);
        assert!(share > least, "{bandwidth_ghz} {direct_path}: {share}");
    }
}

#[test]
fn it_stops_when_it_is_sure_and_believes_what_it_gets() {
    let simulator = simulator(json!({}));
    let config =
        BayesConfig { budget: 32, probes_per_round: 2, stop_at: Some(0.95), ..Default::default() };
    let scheme = Bayes::new(simulator.site(), config).unwrap();
    for number in 0..FEW_USERS {
        let mut user = simulator.user(number, 10.0);
        let found = scheme.run(&mut user).unwrap();
        let belief = found.belief.unwrap();
        assert!(
            found.cost.pilots <= 8 && found.cost.pilots == 2 * found.cost.rounds,
            "{:?}",
            found.cost
        );
        assert!(belief.fits_model);
        assert!((belief.efficiency - user.score(&found.beam).efficiency).abs() < 0.1, "{belief:?}");
        let error = belief.position.unwrap().direction() - user.position().unwrap().direction();
        assert!(error.x.abs() < 0.005, "{error:?}");
    }
}

#[test]
fn noise_alone_fits_no_model() {
    for readings in ["complex", "power"] {
        let simulator = simulator(json!({"readings": readings}));
        for number in 0..FEW_USERS {
            let found = bayes(&simulator, 8).run(&mut simulator.user(number, -80.0)).unwrap();
            let belief = found.belief.unwrap();
            assert!(!belief.fits_model && belief.efficiency < 0.3, "{belief:?}");
        }
    }
}

/// A receiver that reads the same on every tone, whatever the probe.
struct Stuck(f32);

impl Sounder for Stuck {
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
        Ok(Readings::Power(vec![self.0; 16 * probes.len()]))
    }
}

#[test]
fn a_stuck_receiver_gets_a_beam_that_is_not_believed_in() {
    let simulator = simulator(json!({"readings": "power"}));
    for power in [0.0, 1e30] {
        let mut stuck = Stuck(power);
        let mut link = Link::seeded(simulator.site(), &mut stuck, 1);
        bayes(&simulator, 4).align(&mut link).unwrap();
        let belief = link.belief().unwrap();
        assert!(
            !belief.fits_model && belief.position.is_none() && belief.efficiency < 0.3,
            "{belief:?}"
        );
    }
}

#[test]
fn users_share_probes_and_a_codeword_can_be_the_answer() {
    let users = json!({"x_m": [-6, 6], "y_m": [2, 8], "step_m": 0.25});
    let simulator = simulator(json!({"bandwidth_ghz": 1, "users": users}));
    let config = BayesConfig { budget: 10, together: true, off_grid: false, ..Default::default() };
    let scheme = Bayes::new(simulator.site(), config).unwrap();
    let mut users: Vec<_> = (0..3).map(|number| simulator.user(number, 10.0)).collect();
    let mut links: Vec<Link> = users.iter_mut().map(Connect::link).collect();
    let beams = scheme.start().unwrap().align(&mut links).unwrap();
    for (user, beam) in users.iter().zip(beams) {
        assert!(matches!(beam, Probe::Word(..)) && user.score(&beam).gain.unwrap() > 0.9);
    }
}

#[test]
fn the_rainbow_finds_a_delayed_beam_with_one_pilot_a_ring() {
    let simulator = simulator(delayed(20.0, 256));
    let rainbow =
        Rainbow::new(simulator.site().geometric().unwrap(), RainbowConfig::default()).unwrap();
    assert!(rainbow.sectors() == 1 && rainbow.pilots() <= 3, "{}", rainbow.pilots());
    assert!(share_of(PerfectBeam::Best, &simulator, &rainbow, 15.0) > 0.9);
}

#[test]
fn the_rainbow_splits_its_fan_for_short_delays_and_refuses_none() {
    let rainbow = |changes: Value, sectors| {
        Rainbow::new(&scenario(changes).site(), RainbowConfig { sectors, ..Default::default() })
    };
    assert!(rainbow(delayed(5.0, 256), None).unwrap().sectors() > 2);
    let refusal = |changes, sectors| rainbow(changes, sectors).unwrap_err().to_string();
    assert!(refusal(json!({}), None).contains("needs true time delays"));
    let mut one_tone = delayed(5.0, 1);
    one_tone["bandwidth_ghz"] = 0.into();
    assert!(refusal(one_tone, None).contains("`bandwidth_ghz`"));
    assert!(refusal(delayed(5.0, 256), Some(1)).contains("raise `max_delay_ns` or `sectors`"));
    assert!(refusal(delayed(0.1, 256), None).ends_with("raise `max_delay_ns`"));
}
