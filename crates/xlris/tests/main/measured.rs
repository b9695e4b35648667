//! The results on recordings: on a look-alike of the measured surface, and on the public
//! files in `../shared/measured` beside the repository.

use std::f64::consts::PI;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::Desk;

const SHARED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/measured");
const DRIVES: [&str; 3] = [
    "scenario1_unit1_pwr_60ghz_1-2422.npy",
    "scenario3_unit1_pwr_60ghz_1-1487.npy",
    "scenario6_unit1_pwr_60ghz_1-915.npy",
];

/// What `run` says, and the gains of `bayes`, `subset` and `blind`, from a template with its file
/// and budget changed and without jitter.
fn run(desk: &Desk, template: &str, file: &str, budget: i64) -> (String, [f64; 3]) {
    let mut study: toml::Table = desk.ok(&format!("init {template}")).parse().unwrap();
    study["recording"]["file"] = file.into();
    study["recording"]["jitter_db"] = 0.into();
    study["scheme"][0]["kind"] = vec!["bayes", "subset"].into();
    study["scheme"][0]["budget"] = budget.into();
    study["scheme"][1]["kind"] = "blind".into();
    study.remove("figure");
    desk.write("study.toml", study.to_string());
    let said = desk.ok("run study.toml --out out");
    (said, desk.numbers("out/results.csv", "gain").try_into().unwrap())
}

/// |Σₙ exp(j·π·n·s)| / 10 with its sign, for a line of 10 elements half a wavelength apart that is
/// steered `s` off in sine.
fn array_factor(s: f64) -> f64 {
    (0..10).map(|element| (PI * (f64::from(element) - 4.5) * s).cos()).sum::<f64>() / 10.0
}

/// A 10 × 10 surface in a chamber, laid out as the public file is: a row for each of 61 azimuths ×
/// 31 elevations, and a column for each of 61 receiver angles. Each angle has a background of its
/// own that no codeword changes, and the meter errs by up to 0.1 dB.
fn look_alike() -> String {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let angles = || (-90..=90).step_by(3);
    let sine = |degrees: i32| f64::from(degrees).to_radians().sin();
    let backgrounds: Vec<f64> =
        angles().map(|_| 10f64.powf(rng.random_range(-88.0..-71.0) / 10.0)).collect();
    let mut text = "Conf. θ ; Φ".to_owned();
    text.extend(angles().map(|receiver| format!(",θr={receiver}")));
    for azimuth in angles() {
        for elevation in (-45..=45).step_by(3) {
            text += &format!("\r\n{azimuth}° ; {elevation}°");
            for (receiver, background) in angles().zip(&backgrounds) {
                let field =
                    array_factor(sine(azimuth) - sine(receiver)) * array_factor(sine(elevation));
                let milliwatts = 1e-6 * field * field + background;
                let dbm = 10.0 * milliwatts.log10() + rng.random_range(-0.1..0.1);
                text += &format!(",{dbm:.4}");
            }
        }
    }
    text
}

#[test]
fn bayes_needs_16_of_a_look_alike_surfaces_1891_codewords() {
    let desk = Desk::new();
    desk.write("chamber.csv", look_alike());
    let (said, [bayes, subset, blind]) = run(&desk, "recording", "chamber.csv", 16);
    assert!(said.starts_with("Read 61 sweeps of 1891 codewords from chamber.csv"), "{said}");
    assert!(bayes >= 0.95 && subset < 0.6 && blind < 0.4, "{bayes}, {subset} and {blind}");
}

#[test]
#[ignore = "reads ../shared"]
fn bayes_needs_16_of_the_surfaces_1891_codewords() {
    let file = format!("{SHARED}/RIS_RXpower_dataset20.csv");
    let (_, [bayes, ..]) = run(&Desk::new(), "recording", &file, 16);
    assert!(bayes >= 0.98, "{bayes}");
}

#[test]
#[ignore = "reads ../shared"]
fn bayes_needs_8_of_the_arrays_64_beams() {
    let mut sum = 0.0;
    for file in DRIVES {
        let (_, [bayes, ..]) = run(&Desk::new(), "recording-npy", &format!("{SHARED}/{file}"), 8);
        sum += bayes;
    }
    assert!(sum / DRIVES.len() as f64 >= 0.97, "{sum}");
}

#[test]
#[ignore = "reads ../shared"]
fn tracking_beats_a_fresh_search_on_the_real_drives() {
    for file in DRIVES {
        let desk = Desk::new();
        let mut study: toml::Table = desk.ok("init drives").parse().unwrap();
        study["recording"]["file"] = format!("{SHARED}/{file}").into();
        desk.write("study.toml", study.to_string());
        desk.ok("run study.toml --out out");
        // For each jitter: tracking with 2 and 4 probes, a fresh search with as many, and the neighbours.
        for rows in desk.numbers("out/results.csv", "efficiency").chunks(5) {
            assert!(rows[0] > rows[2] + 0.1 && rows[1] > rows[3] + 0.1, "{file}: {rows:?}");
        }
    }
}
