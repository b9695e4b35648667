//! What the second release stored, in `fixtures/v2`. It is never made again either.

use std::fs;

use xlris_dataset::Dataset;
use xlris_resnet::{Model, Trainer};
use xlris_schemes::learned::Training;

use crate::Desk;
use crate::fixtures::{assert_same_cells, desk_of, fixture};

fn desk() -> Desk {
    desk_of(&fixture("../v2"))
}

#[test]
fn a_study_over_a_band_reruns_from_its_cache_to_the_same_tables() {
    let desk = desk();
    let names = ["band/results.csv", "band/trials.csv", "band/training.csv", "band/figure1.csv"];
    let stored = names.map(|name| desk.table(name));
    let (_, remarks) = desk.ends(0, "run band/study.toml --out band --cache cache");
    assert!(!remarks.contains("labelling") && !remarks.contains("training"), "{remarks}");
    for (name, stored) in names.into_iter().zip(stored) {
        assert_same_cells(&desk.table(name), &stored);
    }
}

#[test]
fn a_checkpoint_resumes_on_its_dataset_of_a_band() {
    let stored = |name: &str| fixture("../v2").join(name);
    let dataset = Dataset::open(&stored("cache/09de7d560dc2d5c3cc4cf785daeffa14.dataset")).unwrap();
    assert_eq!(dataset.sample(19).unwrap().readings.len(), 3 * 2);
    let model = fs::read(stored("cache/192740a069fc32b70a1091248c0162ff.safetensors")).unwrap();
    let model = Model::from_bytes(&model).unwrap();

    let training = Training { samples: 20, epochs: 2, ..Training::default() };
    let mut trainer = Trainer::new(*model.design(), &training, &dataset, 1).unwrap();
    trainer.resume(&fs::read(stored("band.checkpoint")).unwrap()).unwrap();
    assert_eq!(trainer.history(), &model.history()[..1]);
}

#[test]
fn exports_paths_a_recording_and_a_calibration_give_the_same_results() {
    let desk = desk();
    for name in ["codebook", "channels", "band-channels", "paths", "recording", "calibration"] {
        desk.ok(&format!("run readers/{name}.toml"));
        let stored = desk.table(&format!("readers/{name}.csv"));
        assert_same_cells(&desk.table(&format!("results/{name}/results.csv")), &stored);
    }
}

#[test]
fn each_export_is_replaced_by_one_of_the_same_numbers() {
    let desk = desk();
    for (what, name) in
        [("near-codebook", "codebook"), ("channels", "channels"), ("dataset", "dataset")]
    {
        let numbers = || {
            let mut rows = desk.table(&format!("{name}.csv"));
            for row in &mut rows {
                row.remove("scenario");
            }
            rows
        };
        let stored = numbers();
        for extension in ["npz", "mat", "csv"] {
            desk.ok(&format!("export plain.toml {what} --out {name}.{extension}"));
        }
        assert_same_cells(&numbers(), &stored);
    }
}

#[test]
fn a_recording_a_calibration_and_a_beam_are_carried_on() {
    let desk = desk();
    desk.init("mock-surface", "surface.py");
    let log = desk.read("sweeps.log.jsonl");
    desk.ok("record plain.toml --receiver-unmoved --out sweeps.csv -- python3 surface.py");
    assert_eq!(desk.table("sweeps.csv").len(), 6);
    // Of the sixth sweep's 8 readings, 3 were waiting in the side file.
    assert_eq!(desk.read("sweeps.log.jsonl").strip_prefix(&log).unwrap().matches("dbm").count(), 5);

    desk.ok("align beam.toml --previous beam.csv --out beam.csv -- python3 surface.py");

    // Another CPU may round a last digit otherwise, and the old files would then be refused.
    let stored = desk.table("factors.csv");
    fs::rename(desk.path("factors.readings.jsonl"), desk.path("again.readings.jsonl")).unwrap();
    desk.ok(
        "calibrate panel.toml --receiver-unmoved --receiver-m -0.2,0.4,0 --out again.csv -- none",
    );
    for (again, stored) in desk.table("again.csv").iter().zip(&stored) {
        for (column, tolerance) in [("gain", 0.002), ("phase_deg", 0.2)] {
            let [again, stored] = [again, stored].map(|row| row[column].parse::<f64>().unwrap());
            assert!((again - stored).abs() < tolerance, "{column}: {again} for {stored}");
        }
    }
}
