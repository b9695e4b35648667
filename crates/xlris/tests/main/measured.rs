//! The public measurements of `docs/measured.md`, in `../shared/measured` beside the repository.

use crate::Desk;

/// The gain of `bayes`, from a template with its file and budget changed.
fn gain(template: &str, file: &str, budget: usize) -> f64 {
    let (desk, folder) =
        (Desk::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/measured"));
    let mut study: toml::Table = desk.ok(&format!("init {template}")).parse().unwrap();
    study["recording"]["file"] = format!("{folder}/{file}").into();
    study["scheme"][0]["budget"] = (budget as i64).into();
    desk.write("study.toml", study.to_string());
    desk.ok("run study.toml --out out");
    desk.numbers("out/results.csv", "gain")[0]
}

#[test]
#[ignore = "reads ../shared"]
fn bayes_needs_16_of_the_surfaces_1891_codewords() {
    assert!(gain("recording", "RIS_RXpower_dataset20.csv", 16) >= 0.98);
}

#[test]
#[ignore = "reads ../shared"]
fn bayes_needs_8_of_the_arrays_64_beams() {
    let files = [
        "scenario1_unit1_pwr_60ghz_1-2422.npy",
        "scenario3_unit1_pwr_60ghz_1-1487.npy",
        "scenario6_unit1_pwr_60ghz_1-915.npy",
    ];
    assert!(files.iter().map(|file| gain("recording-npy", file, 8)).sum::<f64>() / 3.0 >= 0.97);
}
