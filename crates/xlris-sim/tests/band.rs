//! A band of tones: its channels, its readings and its best beams.

use std::f64::consts::TAU;

use serde_json::{Value, json};
use xlris_base::{Complex32, Complex64, Matrix, widen};
use xlris_channel::{Channel, Impairments};
use xlris_codebook::{Alphabet, BandChannel, Beam, BookId, Goal, best_band_beam, best_flat_beam};
use xlris_geometry::{Band, Point, SPEED_OF_LIGHT};
use xlris_schemes::learned::Words;
use xlris_schemes::{Connect, Probe, ReadingKind};
use xlris_sim::{PerfectBeam, Scenario, ScenarioConfig, Simulator, Trials, Users};

const STATION: [f64; 3] = [20.0, 20.0, 0.0];
const NO_NOISE_DB: f64 = 100.0;

/// One path to 128 × 4 elements, with 3 GHz at 30 GHz, and `changes` to that.
fn config(changes: Value) -> ScenarioConfig {
    let mut keys = json!({
        "carrier_ghz": 30, "bandwidth_ghz": 3, "tones": 32, "base_station_m": STATION,
        "surface": {"columns": 128, "rows": 4},
        "users": {"x_m": [-50, 50], "y_m": [1, 31], "step_m": 5},
        "channel": {"paths": 1, "fading": "none"},
    });
    for (key, value) in changes.as_object().unwrap() {
        keys[key] = value.clone();
    }
    serde_json::from_value(keys).unwrap()
}

fn simulator(changes: Value) -> Simulator {
    impaired(changes, Impairments::default())
}

fn impaired(changes: Value, impairments: Impairments) -> Simulator {
    let scenario = Scenario::new(&config(changes)).unwrap();
    Simulator::on_site(scenario.site(), &scenario, impairments, 1).unwrap()
}

fn first_channel(simulator: &Simulator) -> Channel {
    simulator.test_channels(Trials::of_one_user(1), 0..1).remove(0)
}

fn mean_rate(simulator: &Simulator, which: PerfectBeam, users: usize) -> f64 {
    let rate = |number| {
        let user = simulator.user(number, 0.0);
        user.score(&user.perfect_beam(which)).rate(0.0).unwrap()
    };
    (0..users).map(rate).sum::<f64>() / users as f64
}

fn room() -> Value {
    json!({
        "tones": 5, "base_station_m": [-1, 1.5, 0.5], "channel": {},
        "surface": {"columns": 12, "rows": 6},
        "users": {"x_m": [-2, 2], "y_m": [2, 6], "step_m": 1},
        "room": {"x_m": [-3, 3], "y_m": [0, 7], "z_m": [-1.5, 1.5], "direct_path": true},
        "link": {"tx_power_dbm": 0, "tx_gain_dbi": 15, "noise_dbm": -90},
    })
}

#[test]
fn each_tone_turns_with_the_whole_length_of_the_path() {
    let simulator = simulator(json!({"tones": 200, "surface": {"columns": 16, "rows": 2}}));
    let site = simulator.site().geometric().unwrap();
    let channel = first_channel(&simulator);
    let tones = channel.tones.unwrap();
    for (row, offset_hz) in tones.cascaded.rows().zip(site.band().offsets_hz()) {
        for (n, element) in site.layout().array().points().enumerate() {
            let ends = [Point::from(STATION), channel.position.unwrap()];
            let length_m: f64 = ends.iter().map(|&end| (end - element).norm()).sum();
            let turn = Complex64::cis(-TAU * offset_hz * length_m / SPEED_OF_LIGHT);
            assert!((widen(row[n] / channel.cascaded[n]) - turn).norm() < 1e-4);
        }
    }
}

#[test]
fn the_middle_tone_is_the_narrowband_channel_with_its_echoes_and_faults() {
    let faults = Impairments {
        phase_error_deg: 20.0,
        dead_share: 0.1,
        direct_path_db: Some(-10.0),
        ..Impairments::default()
    };
    let drawn = json!({"tones": 5, "channel": {"field": "far", "weak_path_power": 0.3}});
    let radiating = json!({"tones": 5, "transmitter": "array", "base_station_m": null});
    for mut keys in [room(), drawn, radiating] {
        let tones = first_channel(&impaired(keys.clone(), faults.clone())).tones.unwrap();
        keys["tones"] = 1.into();
        let narrow = first_channel(&impaired(keys, faults.clone()));
        assert_eq!(narrow.tones, None);
        let is_close = |a: &[Complex32], b: &[Complex32]| {
            let errors: Vec<Complex32> = a.iter().zip(b).map(|(a, b)| a - b).collect();
            xlris_base::power(&errors) < 1e-8 * xlris_base::power(b)
        };
        assert!(is_close(tones.cascaded.row(2), &narrow.cascaded));
        assert!(is_close(tones.line_of_sight.row(2), &narrow.line_of_sight));
        assert!(is_close(&tones.direct[2..3], &[narrow.direct]));
        assert!(!is_close(&tones.direct[3..4], &[narrow.direct]));
    }
}

#[test]
fn a_plain_reading_is_the_mean_power_of_the_tones_at_the_same_cost() {
    let drift = Impairments { phase_drift_deg: 30.0, ..Impairments::default() };
    let simulator = impaired(room(), drift);
    assert_eq!(simulator.site().readings(), ReadingKind::Power);
    let mut user = simulator.user(0, 0.0);
    let probes: Vec<Probe> = (0..16).map(Probe::near).collect();
    let swept = user.link().sweep(BookId::Near).unwrap();
    let mut link = user.link();
    let tones = link.sound_tones(&probes).unwrap();
    assert_eq!([link.cost().pilots, link.cost().rounds], [16, 1]);
    assert!(tones.iter().all(|probe| probe.len() == 5 && probe.kind() == ReadingKind::Complex));
    assert!(tones.into_iter().map(|probe| probe.over_band(1)).eq(swept.by_probe(1)));
    assert_eq!(user.link().sound(&probes).unwrap(), swept);
}

#[test]
fn each_tone_has_noise_of_its_own_at_the_stated_snr() {
    let simulator = simulator(json!({"tones": 2048, "surface": {"columns": 2, "rows": 1}}));
    let read = |snr_db| simulator.user(0, snr_db).link().sound_tones(&[Probe::near(0)]).unwrap();
    let noisy = read(10.0).remove(0);
    let clean = read(NO_NOISE_DB).remove(0);
    let noise: Vec<Complex32> =
        (0..2048).map(|k| noisy.amplitude(k) - clean.amplitude(k)).collect();
    assert!((xlris_base::power(&noise) / 2048.0 - 0.1).abs() < 0.01);
    assert!(xlris_base::inner(&noise[1..], &noise[..2047]).norm() / 2048.0 < 0.01);
}

#[test]
fn a_widened_beam_beats_the_focused_one_and_delays_undo_the_split() {
    let flat = simulator(json!({}));
    let widened = mean_rate(&flat, PerfectBeam::Best, 24);
    assert!(widened > mean_rate(&flat, PerfectBeam::Focused, 24) + 1.0);

    let with = |most: f64| {
        simulator(json!({"surface": {"columns": 128, "rows": 4, "max_delay_ns": most}}))
    };
    assert_eq!(mean_rate(&with(5.0), PerfectBeam::Flat, 24), widened);
    let delayed = mean_rate(&with(5.0), PerfectBeam::Best, 24);
    assert!((delayed - 513f64.log2()).abs() < 1e-3, "{delayed}");
    let short = mean_rate(&with(0.7), PerfectBeam::Best, 24);
    assert!(widened + 0.3 < short && short < delayed - 0.3, "{widened} {short} {delayed}");
}

#[test]
fn no_beam_is_more_than_efficient_and_the_best_one_is() {
    let mut keys = room();
    keys["surface"] = json!({"columns": 12, "rows": 6, "phase_bits": 1, "max_delay_ns": 0.3});
    let simulator = simulator(keys);
    for number in 0..8 {
        let user = simulator.user(number, 0.0);
        let best = user.best_beam();
        assert_eq!(simulator.site().admit(&best).unwrap(), best);
        assert_eq!(user.score(&best).efficiency, 1.0);
        let focused = user.score(&user.perfect_beam(PerfectBeam::Focused));
        let perfect = user.score(&user.perfect_beam(PerfectBeam::Best));
        assert!(focused.efficiency < 1.0 && focused.rate(0.0) < perfect.rate(0.0));
    }
}

#[test]
fn the_climb_comes_close_to_the_best_of_all_one_bit_beams() {
    let alphabet = Alphabet::lossy(&[0.0, 160.0], &[1.0, 0.7]).unwrap();
    let simulator = simulator(json!({
        "bandwidth_ghz": 15, "tones": 8, "surface": {"columns": 12, "rows": 1}, "channel": {"weak_path_power": 0.2},
    }));
    let band = simulator.site().geometric().unwrap().band();
    let mut shares = Vec::new();
    for user in simulator.test_channels(Trials::of_one_user(12), 0..12) {
        let tones = user.tones.unwrap();
        let channel = BandChannel { band, cascaded: &tones.cascaded, direct: &tones.direct };
        for goal in [Goal::Power, Goal::Rate { snr: 1.0 }] {
            let value = |beam: &Beam| goal.value(&channel.signals(&alphabet.round(beam)));
            let of_bits = |bits: u32| {
                let phases: Vec<f64> = (0..12).map(|n| 2.8 * f64::from(bits >> n & 1)).collect();
                value(&Beam::from_phases(&phases).unwrap())
            };
            let best = (0..1 << 12).map(of_bits).fold(0.0, f64::max);
            shares.push(value(&best_flat_beam(&alphabet, channel, goal)) / best);
        }
    }
    assert!(shares.iter().sum::<f64>() / shares.len() as f64 > 0.97, "{shares:?}");
}

#[test]
fn a_channel_of_zeros_still_gets_a_beam() {
    let band = Band::new(30.0, 3.0, 4).unwrap();
    let channel =
        BandChannel { band, cascaded: &Matrix::zeros(4, 6), direct: &[Complex32::ZERO; 4] };
    let alphabet = Alphabet::continuous().with_delays(1.0).unwrap();
    let beam = best_band_beam(&alphabet, channel, Goal::Rate { snr: 1.0 });
    assert!(beam.weights().iter().all(|weight| (weight.norm() - 1.0).abs() < 1e-5));
}

#[test]
fn delays_are_admitted_only_within_what_the_hardware_has() {
    let beam = Beam::from_phases(&[0.0; 512]).unwrap();
    let delayed = |count: usize, ns: f64| Probe::Beam(beam.with_delays_ns(&vec![ns; count]));
    let refusal = |simulator: &Simulator, probe: Probe| {
        simulator.site().admit(&probe).unwrap_err().to_string()
    };
    assert!(refusal(&simulator(json!({})), delayed(512, 1.0)).contains("`max_delay_ns`"));
    let able = simulator(json!({"surface": {"columns": 128, "rows": 4, "max_delay_ns": 2}}));
    assert!(able.site().admit(&delayed(512, 2.0)).is_ok());
    assert!(refusal(&able, delayed(512, 2.1)).contains("allows 0 to 2"));
    assert!(refusal(&able, delayed(512, -0.1)).contains("allows 0 to 2"));
    assert!(refusal(&able, delayed(512, f64::NAN)).contains("allows 0 to 2"));
    assert!(refusal(&able, delayed(4, 1.0)).contains("4 delays"));
}

#[test]
fn a_sample_holds_each_probes_tones_and_reads_as_their_mean_power() {
    let simulator = simulator(room());
    let site = simulator.site();
    let words = Words::every(site, 1).unwrap();
    let sample = xlris_dataset::Labeller::new(&simulator, &words, 1, false).samples(0..1).remove(0);
    assert_eq!(sample.readings.len(), 5 * words.indices.len());
    let mut rng = xlris_base::random::Streams::new(1, xlris_base::random::Purpose::Network)
        .stream(0u64, 0, 0);
    let read =
        simulator.noise().read(&sample.readings, xlris_geometry::Span::at(NO_NOISE_DB), &mut rng);
    let sweeps = simulator.training_sweeps().unwrap();
    for (position, power) in sweeps.powers()[0].iter().enumerate() {
        assert!((read.power(position) / power - 1.0).abs() < 1e-3);
    }
}

#[test]
fn a_band_that_means_nothing_is_refused_by_its_key() {
    for (changes, key) in [
        (json!({"tones": null}), "bandwidth_ghz"),
        (json!({"bandwidth_ghz": null}), "tones"),
        (json!({"bandwidth_ghz": 0}), "tones"),
        (json!({"bandwidth_ghz": 3e9}), "bandwidth_ghz"),
        (json!({"tones": 0}), "tones"),
        (json!({"tones": 5000}), "tones"),
        (json!({"cascade": "difference"}), "cascade"),
        (json!({"preset": "paper-metres"}), "cascade"),
        (json!({"surface": {"columns": 4, "rows": 4, "max_delay_ns": 5e-9}}), "max_delay_ns"),
    ] {
        let refusal = Scenario::new(&config(changes.clone())).err().map(|invalid| invalid.key);
        assert_eq!(refusal.as_deref(), Some(key), "{changes}");
    }
}
