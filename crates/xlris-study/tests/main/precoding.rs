//! A base station with several antennas, users who are served at once, and the curves without a beam.

use std::sync::Arc;

use xlris_base::{energy, widen};
use xlris_channel::{TracedModel, TracedUser};
use xlris_sim::{Scenario, Simulator, Trials};
use xlris_study::Experiment;
use xlris_study::Metric::{Pilots, Rate, ReceivedDbm, SinrDb, SumRate};

use crate::{means, parse, refusal, run};

const SITE: &str = "[scenario]
carrier_ghz = 28
users = { x_m = [-2, 2], y_m = [1, 4], step_m = 1 }
";
const ARRAY: &str = "transmitter = 'array'\nsurface = { columns = 64, rows = 1 }\n";
const SURFACE: &str = "base_station_m = [0.3, 0.6, 0]\nsurface = { columns = 64, rows = 2 }\n";
const ONE_PATH: &str = "channel.paths = 1\nchannel.fading = 'none'\n";
const ROOM: &str = "room = { x_m = [-3, 3], y_m = [0, 5], z_m = [-1, 1.5], reflections = 1, direct_path = true }\n";
const LINK: &str = "link = { tx_power_dbm = 10, noise_dbm = -100 }\n";
const BAND: &str = "tones = 4\nbandwidth_ghz = 1\n";

fn study(kinds: &str, site: &[&str], evaluation: &str) -> String {
    format!("scheme = [{{ kind = {kinds} }}]\n{SITE}{}\n[evaluation]\n{evaluation}", site.concat())
}

#[test]
fn where_the_hop_has_rank_one_a_single_user_has_the_rate_of_taking_turns() {
    let far = "channel.field = 'far'\nchannel.base_station_array = [4, 2]\n";
    let one_bit = SURFACE.replace(" }", ", phase_bits = 1 }");
    let delayed = SURFACE.replace(" }", ", max_delay_ns = 2 }");
    for site in [
        &[ARRAY, ONE_PATH, BAND][..],
        &[ARRAY, ONE_PATH, LINK],
        &[SURFACE, ONE_PATH, far],
        &[SURFACE, ONE_PATH, far, LINK],
        &[&one_bit, ROOM, LINK],
        &[&delayed, ONE_PATH, BAND, "channel.base_station_array = [1, 1]"],
    ] {
        let noise = if site.contains(&LINK) { "" } else { "snr_db = 20" };
        let evaluation = format!("{noise}\ntrials = 6\nprecoder = ['none', 'mrt']");
        let rates =
            means(&run(&study("['perfect', 'omp', 'polar-sweep']", site, &evaluation)), Rate);
        for (in_turns, precoded) in rates[..3].iter().zip(&rates[3..]) {
            assert!((in_turns - precoded).abs() < 0.03, "{site:?}: {rates:?}");
        }
    }
}

#[test]
fn zero_forcing_on_an_array_agrees_with_the_formula_for_two_users() {
    let text = study(
        "'perfect'",
        &[ARRAY, ONE_PATH],
        "snr_db = 50\ntrials = 200\nuser_count = 2\nprecoder = 'zf'",
    );
    let parsed = parse(&text).unwrap();
    let experiment = Experiment::open(&parsed.cases()[0].conditions).unwrap();
    let users = experiment
        .simulator()
        .unwrap()
        .test_channels(Trials { episodes: 200, user_count: 2 }, 0..400);
    // Matched beams span both channels, so each user keeps what is orthogonal to the other's, at N/2.
    let mut expected_db = 50.0;
    for pair in users.chunks(2) {
        let overlap = widen(xlris_base::inner(&pair[0].cascaded, &pair[1].cascaded)).norm_sqr();
        expected_db += 10.0 * (64.0 / 2.0 * (1.0 - overlap)).log10() / 200.0;
    }
    // The last pilot's noise leaves an exponential interference of σ²/2, which costs e²·E₁(2) nats.
    let results = run(&text);
    let loss_db = expected_db - means(&results, SinrDb)[0];
    assert!((loss_db - 1.57).abs() < 0.3, "{loss_db}");
    assert_eq!(means(&results, Pilots), [2.0]);
    assert!((means(&results, SumRate)[0] / means(&results, Rate)[0] - 2.0).abs() < 1e-3);
}

#[test]
fn a_surface_separates_users_as_far_as_its_hop_has_rank() {
    let sum_rates = |antennas: &str| {
        let array = format!("channel.base_station_array = {antennas}");
        let evaluation =
            "snr_db = 10\ntrials = 12\nuser_count = 3\nprecoder = ['none', 'mrt', 'rzf', 'wmmse']";
        means(&run(&study("'perfect'", &[SURFACE, ONE_PATH, &array], evaluation)), SumRate)
    };
    let [in_turns, mrt, rzf, wmmse] = sum_rates("[32, 1]")[..] else { unreachable!() };
    assert!(
        rzf > 1.8 * in_turns && rzf > mrt && wmmse > 0.99 * rzf,
        "{in_turns} {mrt} {rzf} {wmmse}"
    );
    let [in_turns, _, rzf, wmmse] = sum_rates("[1, 3]")[..] else { unreachable!() };
    assert!(rzf < 0.7 * in_turns && wmmse > rzf, "{in_turns} {rzf} {wmmse}");
}

#[test]
fn the_hops_multiply_to_the_channel_and_the_port_has_the_largest_singular_value() {
    for site in [&[ROOM][..], &[ROOM, LINK], &[ROOM, BAND], &["channel.weak_path_power = 0.3\n"]] {
        let site = [SURFACE, &site.concat(), "channel.base_station_array = [8, 1]"];
        let parsed = parse(&study("'perfect'", &site, "")).unwrap();
        let experiment = Experiment::open(&parsed.cases()[0].conditions).unwrap();
        let simulator = experiment.simulator().unwrap();
        let (station, users) = simulator.test_hops(Trials::of_one_user(1), 0).unwrap();
        let channel = simulator.test_channels(Trials::of_one_user(1), 0..1).remove(0);
        let product =
            station.port.values().iter().zip(users[0].outgoing.values()).map(|(f, g)| f * g);
        let error: Vec<_> = product.zip(channel.cascaded_rows()).map(|(own, h)| own - h).collect();
        assert!(energy(&error) < 1e-10 * energy(channel.cascaded_rows()));

        let matrix = &station.matrices[station.matrices.len() / 2];
        let mut mode = matrix.row(0).to_vec();
        let mut largest = 0.0;
        for _ in 0..200 {
            let mut next = vec![xlris_base::Complex32::ZERO; mode.len()];
            let norm = energy(&mode).sqrt() as f32;
            for row in matrix.rows() {
                xlris_base::add_scaled(&mut next, xlris_base::inner(row, &mode) / norm, row);
            }
            largest = energy(&next).sqrt();
            mode = next;
        }
        let of_port = energy(station.port.row(station.matrices.len() / 2));
        assert!((largest / of_port - 1.0).abs() < 0.1, "{site:?}: {largest}, {of_port}");
        assert!((2..=8).contains(&station.rank()));
    }
}

#[test]
fn a_traced_hop_of_single_bounces_has_the_matrix_of_its_room() {
    let site = [SITE, SURFACE, LINK, "channel.base_station_array = [4, 3]\n"]
        .concat()
        .replace("[scenario]", "");
    let scenario = |text: &str| Scenario::new(&toml::from_str(text).unwrap()).unwrap();
    let hops = |scenario: &Scenario| {
        Simulator::new(scenario, 1).unwrap().test_hops(Trials::of_one_user(1), 0).unwrap().0
    };
    let in_room = format!("{site}{ROOM}");
    let one_antenna = Simulator::new(&scenario(&in_room.replace("[4, 3]", "[1, 1]")), 1).unwrap();
    let paths = one_antenna.test_paths(Trials::of_one_user(1), 0).unwrap();
    let users = vec![TracedUser::new(paths.outgoing, Vec::new(), None)];
    let model = TracedModel::new(users.clone(), users, Some(paths.incoming)).unwrap();
    let [room, traced] =
        [scenario(&in_room), scenario(&site).with_model(Arc::new(model))].each_ref().map(hops);
    for (own, expected) in [(&traced.matrices[0], &room.matrices[0]), (&traced.port, &room.port)] {
        let error: Vec<_> =
            own.values().iter().zip(expected.values()).map(|(a, b)| a - b).collect();
        assert!(
            own.height() == expected.height() && energy(&error) < 1e-8 * energy(expected.values())
        );
    }
}

#[test]
fn without_a_surface_the_direct_path_is_left_and_random_phases_gain_nothing() {
    // λ/(4π·L) from the base station to the one place, whatever states the elements have.
    let site = [
        &SURFACE.replace(" }", ", phase_bits = 1 }"),
        &ROOM.replace("reflections = 1", "reflections = 0"),
        LINK,
    ];
    let text = study("'no-surface'", &site, "trials = 1")
        .replace("[-2, 2], y_m = [1, 4]", "0.3, y_m = 2.6");
    let friis_dbm = 10.0 + 20.0 * (0.299_792_458 / 28.0 / (8.0 * std::f64::consts::PI)).log10();
    assert!((means(&run(&text), ReceivedDbm)[0] - friis_dbm).abs() < 0.01);

    // |y|² is exponential about ‖h‖² = 1, whose logarithm lies 2.5 dB lower on average.
    let random = run(&study("'random-phases'", &[SURFACE, ONE_PATH], "snr_db = 20\ntrials = 1000"));
    assert!((means(&random, SinrDb)[0] - 17.5).abs() < 0.6);
    assert!(
        refusal(&study("'no-surface'", &[ARRAY], "")).contains("direct path from a base station")
    );
}

#[test]
fn what_cannot_be_served_is_refused_with_the_reason() {
    for (site, reason) in [
        (&[SURFACE, ROOM][..], "an antenna for each of 2 users, and the transmitter has 1"),
        (&[SURFACE, "[motion]"], "stand still"),
        (&[SURFACE, "score = 'line-of-sight'"], "score = \"channel\""),
    ] {
        let error = refusal(&study("'perfect'", site, "user_count = 2\nprecoder = 'zf'"));
        assert!(error.contains("`precoder`") && error.contains(reason), "{error}");
    }
}
