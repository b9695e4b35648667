//! What the first release stored, in `fixtures/v1`. It is never made again: every release must open it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use npyz::WriterBuilder;
use num_complex::Complex32;
use xlris_dataset::Dataset;
use xlris_resnet::{Model, Trainer};
use xlris_schemes::learned::Training;

use crate::Desk;

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1").join(name)
}

pub fn sample_dataset() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../datasets/sample.dataset")
}

fn desk() -> Desk {
    desk_of(&fixture(""))
}

/// A desk with a copy of a folder, and of the folders in it.
pub fn desk_of(folder: &Path) -> Desk {
    let desk = Desk::new();
    let mut paths = vec![folder.to_owned()];
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else {
            let name = path.strip_prefix(folder).unwrap().to_string_lossy();
            desk.write(&name, fs::read(&path).unwrap());
        }
    }
    desk
}

/// Every cell of a `stored` CSV file is in the `fresh` one, which may have more columns.
#[track_caller]
pub fn assert_same_cells(fresh: &[BTreeMap<String, String>], stored: &[BTreeMap<String, String>]) {
    assert!(!stored.is_empty() && fresh.len() == stored.len());
    for (fresh, stored) in fresh.iter().zip(stored) {
        for (column, cell) in stored {
            match cell.parse() {
                Ok(number) => assert_close(fresh[column].parse().unwrap(), number),
                Err(_) => assert_eq!(&fresh[column], cell),
            }
        }
    }
}

/// The stored study, with another scheme in place of its own.
fn stored_study_with(desk: &Desk, scheme: &str) -> String {
    let study = desk.read("results/study.toml");
    let conditions = study.split("[[scheme]]").next().unwrap();
    format!("{conditions}[[scheme]]\n{scheme}")
}

const STORED_JOINT: &str = "kind = 'joint'\nnetwork = 'conv1d'\nprobes = 3\n";
/// What version 1 found with `joint.safetensors`.
const STORED_JOINT_GAIN: f64 = 0.398_630_8;

/// The last bits of a sum differ between CPUs.
#[track_caller]
fn assert_close(found: f64, stored: f64) {
    assert!((found - stored).abs() < 1e-4 * stored.abs().max(1.0), "{found} for {stored}");
}

#[test]
fn a_dataset_a_checkpoint_and_a_model_open() {
    let dataset = Dataset::open(&sample_dataset()).unwrap();
    assert_eq!(dataset.header().samples, 20);
    assert_eq!(dataset.header().probes, 3);
    assert_eq!(dataset.sample(19).unwrap().gains.len(), 8);

    let model = Model::from_bytes(&fs::read(fixture("joint.safetensors")).unwrap()).unwrap();
    assert_eq!(model.history().len(), 2);
    assert_eq!(model.trained_on(), dataset.header().description);

    let training = Training { samples: 20, epochs: 2, ..Training::default() };
    let mut trainer = Trainer::new(*model.design(), &training, &dataset, 1).unwrap();
    trainer.resume(&fs::read(fixture("epoch-1.checkpoint")).unwrap()).unwrap();
    assert_eq!(trainer.history(), &model.history()[..1]);
}

#[test]
fn a_resolved_study_reruns_to_its_results_in_its_own_folder() {
    let desk = desk();
    let stored = desk.table("results/results.csv");
    desk.ok("run results/study.toml --out results");
    assert_same_cells(&desk.table("results/results.csv"), &stored);
}

#[test]
fn a_saved_model_gives_its_results() {
    let desk = desk();
    desk.write("model.toml", stored_study_with(&desk, STORED_JOINT) + "models = '.'");
    desk.ok("run model.toml");
    assert_close(desk.numbers("results/model/results.csv", "gain")[0], STORED_JOINT_GAIN);
}

#[test]
fn a_cached_model_is_not_trained_again() {
    let desk = desk();
    let cached = "xlris-cache/5b4c1a3877771100169df3a2d5581ccf.safetensors";
    desk.write(cached, fs::read(fixture("joint.safetensors")).unwrap());
    desk.write("model.toml", stored_study_with(&desk, STORED_JOINT));
    desk.ok("run model.toml");
    assert_eq!(desk.listing("xlris-cache")[1..], ["scores"]);
    assert_close(desk.numbers("results/model/results.csv", "gain")[0], STORED_JOINT_GAIN);
}

/// What version 1 put into the cache for one small training.
struct Cached {
    tables: String,
    scheme: &'static str,
    dataset_key: &'static str,
    model_key: &'static str,
    label_sum: u32,
    /// Σ (Re y + 2 Im y) over the dataset's readings y.
    reading_sum: f64,
}

fn cached_by_version_1() -> [Cached; 6] {
    let small = "[scenario]\ncarrier_ghz = 28\nbase_station_m = [0.3, 0.5, 0]\n\
                 surface.columns = 4\nsurface.rows = 2\n";
    let boxed = format!("{small}users = {{ x_m = [-1, 1], y_m = [0.5, 1.5], step_m = 0.5 }}\n");
    let sector = "surface.phase_states_deg = [0, 150]\nreadings = 'power'\n\
        users = { angle_deg = [-60, 60], step_deg = 30, range_m = [2, 6], z_m = [-1, 1] }\n\
        channel = { field = 'far', fading = 'none', paths = 2, weak_path_power = 0.1 }";
    let recording = "[recording]\nfile = 'sweeps.csv'\nunit = 'linear'\ncodewords = 'columns'\n\
                     header_rows = 0\nlabel_columns = 0\ngrid = [3, 4]\njitter_db = 1";
    [
        Cached {
            tables: "[scenario]\npreset = 'paper-metres'\nusers.step_m = 10".to_owned(),
            scheme: "kind = 'fbt'",
            dataset_key: "6c415e9d88c9e2b27eb1922237277e17",
            model_key: "696a88076ef10a4da9ce1afc2474b0d7",
            label_sum: 927,
            reading_sum: 59.6649,
        },
        Cached {
            tables: "[scenario]\npreset = 'paper-spacings'\nusers.step_m = 10\n\
                     surface.phase_bits = 1"
                .to_owned(),
            scheme: "kind = 'pnbt'",
            dataset_key: "e8da0eb009a0f67ee95366d3d0f8fed7",
            model_key: "3b8b2baf4d153a6945677f7134461c41",
            label_sum: 942,
            reading_sum: 66.2847,
        },
        Cached {
            tables: format!("{small}{sector}"),
            scheme: "kind = 'pnbt', every = 4",
            dataset_key: "4f7cbf1d4db12bf07a2db0f72c4b3252",
            model_key: "87977cb73754dfef9fff83e5974a4524",
            label_sum: 196,
            reading_sum: 16.2656,
        },
        Cached {
            tables: format!("{boxed}[channels]\nfile = 'channels.npy'"),
            scheme: "kind = 'joint', probes = 3",
            dataset_key: "e81e8a598c371040e93b2bbf7da1d605",
            model_key: "79c957c463d4b0d4ff5b449cb079757e",
            label_sum: 24,
            reading_sum: -27.7022,
        },
        Cached {
            tables: format!("{boxed}[codebook]\nfile = 'book.npy'\ngrid = [3, 4]"),
            scheme: "kind = 'pnbt', every = 4",
            dataset_key: "337dbee762e906e0744b2ba5a77cd607",
            model_key: "6056c41cc4dd583529fa8be0be669229",
            label_sum: 40,
            reading_sum: -22.8304,
        },
        Cached {
            tables: recording.to_owned(),
            scheme: "kind = 'joint', probes = 3",
            dataset_key: "5b26eb99fe33204811a95efb80d49b2f",
            model_key: "8f9835092debfee96533624c0326aaa8",
            label_sum: 29,
            reading_sum: 68.1155,
        },
    ]
}

/// 12 rows of 8 elements.
fn npy(value: impl Fn(i32, i32) -> Complex32) -> Vec<u8> {
    let mut bytes = Vec::new();
    let options = npyz::WriteOptions::<Complex32>::new().default_dtype().shape(&[12, 8]);
    let mut writer = options.writer(&mut bytes).begin_nd().unwrap();
    writer.extend((0..12 * 8).map(|place| value(place / 8, place % 8))).unwrap();
    writer.finish().unwrap();
    bytes
}

/// Exact numbers, so that their digests are the same on every machine.
fn write_data_files(desk: &Desk) {
    let channel = |user: i32, element: i32| {
        let re = (user * 3 + element * 5) % 7 - 3;
        let im = (user + element * element) % 5 + 1;
        Complex32::new(re as f32, im as f32)
    };
    desk.write("channels.npy", npy(channel));
    let weight = |word: i32, element: i32| {
        let bit = ((word + 1) >> (element % 4)) & 1;
        Complex32::new((1 - 2 * bit) as f32, 0.0)
    };
    desk.write("book.npy", npy(weight));

    let mut sweeps = String::new();
    for sweep in 0..20 {
        let power = |word: i32| format!("{}.5", (sweep * 7 + word * word * 3) % 11);
        sweeps += &(0..12).map(power).collect::<Vec<_>>().join(",");
        sweeps.push('\n');
    }
    desk.write("sweeps.csv", sweeps);
}

/// A change that alters these sums must raise `DATASET_ALGORITHM`, which alters these keys.
#[test]
fn the_cache_has_the_same_names_for_the_same_samples() {
    let desk = Desk::new();
    write_data_files(&desk);
    for Cached { tables, scheme, dataset_key, model_key, label_sum, reading_sum } in
        cached_by_version_1()
    {
        let head = "format = 1\nseed = 7\ntraining = { samples = 20, epochs = 1 }";
        let study = format!("{head}\nscheme = [{{ network = 'conv1d', {scheme} }}]\n{tables}");
        desk.write("study.toml", &study);
        desk.ok("train study.toml --index 0");
        assert!(desk.path(&format!("xlris-cache/{model_key}.safetensors")).exists(), "{study}");

        let path = desk.path(&format!("xlris-cache/{dataset_key}.dataset"));
        let dataset = Dataset::open(&path).unwrap();
        let mut labels = 0;
        let mut readings = 0.0;
        for number in 0..dataset.header().samples {
            let sample = dataset.sample(number).unwrap();
            labels += sample.label;
            readings += sample.readings.iter().map(|y| f64::from(y.re + 2.0 * y.im)).sum::<f64>();
        }
        assert_eq!(labels, label_sum, "{study}");
        assert_close(readings, reading_sum);
    }
}

#[test]
fn only_an_array_under_a_link_budget_misses_the_datasets_that_lack_its_gain() {
    let desk = Desk::new();
    desk.write(
        "study.toml",
        "training = { samples = 20, epochs = 1 }
scheme = [{ kind = 'fbt', network = 'conv1d' }]
[scenario]
carrier_ghz = 30
base_station_m = [2, 3, 0]
surface = { columns = 8, rows = 4 }
users = { x_m = [-1, 1], y_m = [1, 2], step_m = 0.5 }
channel.base_station_array = [[1, 1], [16, 1]]
link = { tx_power_dbm = 0, noise_dbm = -90 }",
    );
    desk.ok("train study.toml");
    let mut datasets = desk.listing("xlris-cache");
    datasets.retain(|name| name.ends_with(".dataset"));
    let has = |key: &str| datasets.contains(&format!("{key}.dataset"));
    assert_eq!(datasets.len(), 2);
    assert!(has("a710c3d8ff5f28990d39230f042ab02a") && !has("eb43a581a9788cfffc5294acfc66ed67"));
}

#[test]
fn an_export_a_recording_and_a_beam_are_used_again() {
    let desk = desk();
    let sweep = stored_study_with(&desk, "kind = 'sweep'\n");
    desk.write("book.toml", sweep + "[codebook]\nfile = 'codebook.npz'");
    desk.ok("run book.toml");
    assert_close(
        desk.numbers("results/book/results.csv", "gain")[0],
        desk.numbers("results/results.csv", "gain")[0],
    );

    desk.init("mock-surface", "surface.py");
    let log = desk.read("sweeps.log.jsonl");
    desk.ok("record results/study.toml --receiver-unmoved --out sweeps.csv -- python3 surface.py");
    assert_eq!(desk.table("sweeps.csv").len(), 2);
    // Of the second sweep's 8 readings, 3 were waiting in the side file.
    let longer_log = desk.read("sweeps.log.jsonl");
    assert_eq!(longer_log.strip_prefix(&log).unwrap().matches("dbm").count(), 5);

    desk.write("bayes.toml", stored_study_with(&desk, "kind = 'bayes'"));
    desk.ok("align bayes.toml --previous beam.csv --out beam.csv -- python3 surface.py");
}
