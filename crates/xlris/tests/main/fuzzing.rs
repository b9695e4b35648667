//! Every reader against seeded mutations of a good file: it may refuse them, but never panic.
//!
//! `XLRIS_FUZZ_ROUNDS=200000 cargo xtask test fuzzing` makes a longer run, and `fuzz/` has
//! the coverage-guided one.

use std::fs;
use std::io::{Cursor, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use safetensors::SafeTensors;
use xlris_dataset::Dataset;
use xlris_resnet::Model;
use xlris_schemes::Readings;
use xlris_study::{Registry, Study};

use crate::Desk;
use crate::fixtures::{fixture, sample_dataset};
use crate::model_file::with_metadata;

const PIECES: [&str; 24] = [
    "0",
    "-1",
    "1e308",
    "nan",
    "99999999999999999999",
    "4294967296",
    "[]",
    "[1, 2]",
    "[[1], [2]]",
    "{}",
    "\"\"",
    "\"",
    "=",
    ",",
    ";",
    "\t",
    "\n",
    "\r",
    ".",
    " ",
    "\u{feff}",
    "é",
    "(",
    "\0",
];

/// Half of the changes fall within this many bytes of the start, where a file's header is.
const HEADER_BYTES: usize = 200;

fn mutated(good: &[u8], rng: &mut ChaCha8Rng) -> Vec<u8> {
    let mut bytes = good.to_vec();
    for _ in 0..rng.random_range(1..4) {
        let reach = if rng.random() { bytes.len() } else { bytes.len().min(HEADER_BYTES) };
        let start = rng.random_range(0..=reach);
        let end = bytes.len().min(start + rng.random_range(0..12));
        match rng.random_range(0..8) {
            0 => bytes.truncate(start),
            1 => drop(bytes.drain(start..end)),
            2 => drop(bytes.splice(start..start, bytes[start..end].to_vec())),
            3 if start < end => bytes[start] ^= 1 << rng.random_range(0..8),
            4 => bytes[start..end].fill(255),
            _ => {
                let piece = PIECES[rng.random_range(0..PIECES.len())];
                bytes.splice(start..start + word_length(&bytes[start..]), piece.bytes());
            }
        }
    }
    bytes
}

fn word_length(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b".-".contains(byte)).count()
}

/// Writes mutations of `good` to the file `name`, for `read` to say whether it took them.
///
/// Returns the share of the changed files that it took.
fn fuzz(name: &str, good: &[u8], read: impl Fn(&Path) -> bool) -> f64 {
    let desk = Desk::new();
    desk.write(name, good);
    assert!(read(&desk.path(name)), "{name} must be good to start with");

    let rounds = std::env::var("XLRIS_FUZZ_ROUNDS").map_or(1000, |rounds| rounds.parse().unwrap());
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut taken = 0;
    for round in 0..rounds {
        let bytes = mutated(good, &mut rng);
        desk.write(name, &bytes);
        let Ok(is_taken) = catch_unwind(AssertUnwindSafe(|| read(&desk.path(name)))) else {
            panic!("round {round} of {name}: {}", bytes[..bytes.len().min(2000)].escape_ascii());
        };
        taken += u32::from(is_taken && bytes != good);
    }
    f64::from(taken) / f64::from(rounds)
}

/// A reader of the file that `tables` names.
fn through_study(tables: &str) -> impl Fn(&Path) -> bool {
    move |path| {
        Study::parse(tables, &path.with_file_name("study.toml"), &Registry::default()).is_ok()
    }
}

#[test]
fn studies() {
    let schemes = "
[[scheme]]
kind = ['hierarchical', 'far-sweep']
[[scheme]]
kind = 'subset'
budget = [2, 4]
[[figure]]
x = 'budget'
y = 'gain'
where = { snr_db = 10 }
";
    let good = fs::read_to_string(fixture("results/study.toml")).unwrap() + schemes;
    fuzz("study.toml", good.as_bytes(), |path| Study::read(path, &Registry::default()).is_ok());
}

#[test]
fn tables() {
    let good =
        "Run 7\nbeam;a;b;c\n0;-61,5;-70;-66\n1;-72;-64,25;-80\n2;-68;-75;-59\n3;-77;-63;-71\n";
    fuzz(
        "a.csv",
        good.as_bytes(),
        through_study("recording = { file = 'a.csv', unit = 'dbm', codewords = 'rows' }"),
    );
    fuzz("beam.csv", &fs::read(fixture("beam.csv")).unwrap(), |path| {
        xlris_files::named_column(path, "phase_rad").is_ok()
    });
}

#[test]
fn arrays() {
    let site = fs::read_to_string(fixture("results/study.toml")).unwrap();
    let archive = fs::read(fixture("codebook.npz")).unwrap();
    fuzz("a.npz", &archive, through_study(&format!("{site}[codebook]\nfile = 'a.npz'")));

    let mut archive = zip::ZipArchive::new(Cursor::new(archive)).unwrap();
    let mut array = Vec::new();
    archive.by_name("codebook.npy").unwrap().read_to_end(&mut array).unwrap();
    fuzz("a.npy", &array, through_study(&format!("{site}[channels]\nfile = 'a.npy'")));

    let matlab = fs::read(fixture("../v2/codebook.mat")).unwrap();
    let site = fs::read_to_string(fixture("../v2/plain.toml")).unwrap();
    fuzz("a.mat", &matlab, through_study(&format!("{site}\n[codebook]\nfile = 'a.mat'")));
}

#[test]
fn datasets_and_models_open_only_when_whole() {
    let dataset = fs::read(sample_dataset()).unwrap();
    assert_eq!(fuzz("a.dataset", &dataset, |path| Dataset::open(path).is_ok()), 0.0);

    let good = fs::read(fixture("joint.safetensors")).unwrap();
    let expected = logits(&Model::from_bytes(&good).unwrap());
    fuzz("a.safetensors", &good, |path| {
        let Ok(model) = Model::from_bytes(&fs::read(path).unwrap()) else { return false };
        assert_eq!(logits(&model), expected);
        true
    });
}

#[test]
fn a_dataset_with_a_good_checksum_gives_samples_of_its_headers_size_or_none() {
    let good = fs::read(sample_dataset()).unwrap();
    let taken = fuzz("a.dataset", &good[..good.len() - size_of::<u32>()], |path| {
        let body = fs::read(path).unwrap();
        fs::write(path, [&body[..], &crc32fast::hash(&body).to_le_bytes()].concat()).unwrap();
        let Ok(dataset) = Dataset::open(path) else { return false };
        let header = dataset.header();
        for sample in (0..header.samples).flat_map(|index| dataset.sample(index)) {
            assert_eq!(sample.readings.len(), header.readings());
            assert_eq!(sample.gains.len(), header.gains);
        }
        assert!(dataset.sample(header.samples).is_err());
        true
    });
    assert!(taken > 0.02, "{taken}");
}

#[test]
fn a_model_with_a_good_checksum_runs_or_is_refused() {
    let good = fs::read(fixture("joint.safetensors")).unwrap();
    let (_, header) = SafeTensors::read_metadata(&good).unwrap();
    let metadata = &header.metadata().as_ref().unwrap()["xlris"];
    let runs = |metadata: &str| match Model::from_bytes(&with_metadata(&good, metadata)) {
        Ok(model) => {
            assert_eq!(logits(&model).len(), model.design().target.classes());
            true
        }
        Err(refusal) => {
            assert!(!refusal.to_string().contains("checksum"), "{refusal}");
            false
        }
    };
    let taken = fuzz("metadata.json", metadata.as_bytes(), |path| {
        runs(&String::from_utf8_lossy(&fs::read(path).unwrap()))
    });
    assert!(taken > 0.02, "{taken}");

    // Sizes that would divide by zero, overflow, or take all memory.
    for network in ["conv1d", "resnet18", "mlp"] {
        for size in [0, 1 << 40, u64::MAX] {
            let metadata = metadata.replace("conv1d", network);
            assert!(!runs(&metadata.replace(r#""probes":3"#, &format!(r#""probes":{size}"#))));
            assert!(!runs(
                &metadata.replace(r#""codewords":8"#, &format!(r#""codewords":{size}"#))
            ));
        }
    }
}

fn logits(model: &Model) -> Vec<f32> {
    let readings = (1..=model.design().probes).map(|probe| (probe as f32).into()).collect();
    model.logits(&[Readings::Complex(readings)]).unwrap().remove(0)
}
