//! Snapshots of numbers, from a codeword to a table of results.
//!
//! They have few enough digits to hold on any CPU. A change to one is a change of results.

use std::fmt::Write;

use xlris_base::Complex32;
use xlris_schemes::{Connect, Probe};
use xlris_sim::{Simulator, Trials};
use xlris_study::Experiment;
use xlris_study::Metric::{Efficiency, Pilots, Rounds};

use crate::{means, parse, run};

/// Nothing here is symmetric, so a mirrored or transposed convention changes the numbers.
const SITE: &str = "[scenario]
carrier_ghz = 28
base_station_m = [-0.3, 0.8, 0.2]
surface = { columns = 3, rows = 2 }
users = { x_m = [-0.4, 0.8], y_m = [0.2, 0.6], z_m = -0.1, step_m = 0.2 }
";

fn simulator(text: &str) -> Simulator {
    let study = parse(text).unwrap();
    Experiment::open(&study.cases()[0].conditions).unwrap().simulator().unwrap().clone()
}

fn listed(values: &[Complex32]) -> String {
    values.iter().map(|value| format!("{:+.3} {:+.3}j\n", value.re, value.im)).collect()
}

#[test]
fn a_codeword() {
    let simulator = simulator(SITE);
    let beam = simulator.site().geometric().unwrap().beam(&Probe::near(4));
    insta::assert_snapshot!(listed(beam.coefficients()));
}

#[test]
fn a_channel() {
    let channels = simulator(SITE).test_channels(Trials::of_one_user(1), 0..1);
    insta::assert_snapshot!(listed(&channels[0].cascaded));
}

#[test]
fn readings_with_their_noise() {
    let simulator = simulator(SITE);
    let readings = simulator.user(0, 10.0).link().sound(&[0, 4, 4, 9].map(Probe::near)).unwrap();
    insta::assert_snapshot!(listed(&[0, 1, 2, 3].map(|pilot| readings.amplitude(pilot))));
}

#[test]
fn labels() {
    use xlris_sim::Users;
    let simulator = simulator(&SITE.replace("columns = 3", "columns = 24"));
    let batch = simulator.batch(Trials::of_one_user(8), 0..8, 0);
    let labels: Vec<u32> = (0..8).map(|user| batch.best_codeword(user)).collect();
    insta::assert_snapshot!(format!("{labels:?}"));
}

#[test]
fn a_score() {
    let simulator = simulator(SITE);
    let score = simulator.user(0, 10.0).score(&Probe::near(4));
    insta::assert_snapshot!(format!(
        "power {:.3}\nbest power {:.3}\nefficiency {:.3}\ngain {:.3}\nfocus {:.3}\nrate {:.3}",
        score.power,
        score.best_power,
        score.efficiency,
        score.gain.unwrap(),
        score.focus.unwrap(),
        score.rate(10.0).unwrap()
    ));
}

/// The schemes with their default keys, for 12 users at two SNRs.
fn table_of(scenario: &str, kinds: &str) -> String {
    let results = run(&format!(
        "evaluation = {{ snr_db = [0, 10], trials = 12 }}\nscheme = [{{ kind = {kinds} }}]\n{scenario}"
    ));
    let [efficiencies, pilots, rounds] =
        [Efficiency, Pilots, Rounds].map(|own| means(&results, own));
    let mut table = "scheme            snr_db  efficiency  pilots  rounds\n".to_owned();
    for (number, row) in results.rows.iter().enumerate() {
        let snr_db = row.number("snr_db").unwrap();
        write!(table, "{:<18}{snr_db:>6}{:>12.3}", row.scheme, efficiencies[number]).unwrap();
        writeln!(table, "{:>8.1}{:>8.1}", pilots[number], rounds[number]).unwrap();
    }
    table
}

/// `bayes`, `dft-range` and the networks are left out: they amplify the last bits, and have bounds instead.
#[test]
fn each_deterministic_scheme() {
    let site = SITE.replace("columns = 3", "columns = 24").replace("step_m = 0.2", "step_m = 0.04");
    let kinds = "['perfect', 'oracle', 'blind', 'sweep', 'far-sweep', 'subset', 'hierarchical', \
        'polar-sweep', 'two-phase', 'multi-resolution', 'omp', 'least-squares', \
        'random-probes', 'parametric-ml', 'greedy', 'csm']";
    insta::assert_snapshot!(table_of(&site, kinds));
}

#[test]
fn the_deterministic_schemes_over_a_band() {
    let site = SITE.replace("columns = 3", "max_delay_ns = 20, columns = 24")
        + "tones = 64\nbandwidth_ghz = 3";
    insta::assert_snapshot!(table_of(&site, "['sweep', 'least-squares', 'rainbow']"));
}

#[test]
fn the_deterministic_tracker() {
    let site = SITE.replace("columns = 3", "columns = 24").replace("step_m = 0.2", "step_m = 0.04");
    insta::assert_snapshot!(table_of(&(site + "[motion]\nsteps = 5"), "'neighbours'"));
}

#[test]
fn the_defaults_of_a_study_and_of_every_kind() {
    let mut text = SITE.replace("columns = 3", "columns = 24").replace(", step_m = 0.2", "");
    for kind in [
        "bayes",
        "random-probes",
        "subset",
        "parametric-ml",
        "polar-sweep",
        "two-phase",
        "omp",
        "dft-range",
        "multi-resolution",
        "least-squares",
        "greedy",
        "csm",
        "hierarchical",
        "fbt",
        "pnbt",
        "improved-pnbt",
        "joint",
    ] {
        write!(text, "\n[[scheme]]\nkind = '{kind}'\n").unwrap();
    }
    let study = parse(&text).unwrap();
    let lines = study.resolved().lines().filter(|line| !line.starts_with("directory"));
    insta::assert_snapshot!(lines.collect::<Vec<_>>().join("\n"));
}
