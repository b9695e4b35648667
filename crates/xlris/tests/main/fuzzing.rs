//! Every reader against seeded mutations of a good file: it may refuse them, and must never panic.
//!
//! `XLRIS_FUZZ_ROUNDS=200000 cargo xtask test fuzzing` makes a longer run.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use xlris_study::{Registry, Study};

use crate::Desk;
use crate::fixtures::{fixture, sample_dataset};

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

fn mutated(good: &[u8], rng: &mut ChaCha8Rng) -> Vec<u8> {
    let mut bytes = good.to_vec();
    for _ in 0..rng.random_range(1..4) {
        // Half of the changes fall on the header.
        let reach = if rng.random() { bytes.len() } else { bytes.len().min(200) };
        let start = rng.random_range(0..=reach);
        let end = bytes.len().min(start + rng.random_range(0..12));
        let word = start
            + bytes[start..]
                .iter()
                .take_while(|byte| byte.is_ascii_alphanumeric() || b".-".contains(byte))
                .count();
        match rng.random_range(0..8) {
            0 => bytes.truncate(start),
            1 => drop(bytes.drain(start..end)),
            2 => drop(bytes.splice(start..start, bytes[start..end].to_vec())),
            3 => bytes[start..end]
                .iter_mut()
                .take(1)
                .for_each(|byte| *byte ^= 1 << rng.random_range(0..8)),
            4 => bytes[start..end].fill(255),
            _ => drop(bytes.splice(start..word, PIECES[rng.random_range(0..PIECES.len())].bytes())),
        }
    }
    bytes
}

/// Writes mutations of `good` to the file `name`, for `read` to say whether it took them.
fn fuzz(name: &str, good: &[u8], read: impl Fn(&Path) -> bool) {
    let (desk, mut rng) = (Desk::new(), ChaCha8Rng::seed_from_u64(1));
    desk.write(name, good);
    assert!(read(&desk.path(name)), "{name} must be good to start with");
    for round in
        0..std::env::var("XLRIS_FUZZ_ROUNDS").map_or(1000, |rounds| rounds.parse().unwrap())
    {
        let bytes = mutated(good, &mut rng);
        fs::write(desk.path(name), &bytes).unwrap();
        let outcome = catch_unwind(AssertUnwindSafe(|| read(&desk.path(name))));
        assert!(
            outcome.is_ok(),
            "round {round} of {name}: {}",
            bytes[..bytes.len().min(2000)].escape_ascii()
        );
    }
}

/// A reader of the file that `tables` names.
fn through_study(tables: &str) -> impl Fn(&Path) -> bool {
    move |path| {
        Study::parse(tables, &path.with_file_name("study.toml"), &Registry::default()).is_ok()
    }
}

#[test]
fn studies() {
    let schemes = "[[scheme]]\nkind = ['hierarchical', 'far-sweep']\n[[scheme]]\nkind = 'subset'\nbudget = [2, 4]\n[[figure]]\nx = 'budget'\ny = 'gain'\nwhere = { snr_db = 10 }\n";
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
        xlris_dataset::files::named_column(path, "phase_rad").is_ok()
    });
}

#[test]
fn arrays() {
    let (site, archive) = (
        fs::read_to_string(fixture("results/study.toml")).unwrap(),
        fs::read(fixture("codebook.npz")).unwrap(),
    );
    fuzz("a.npz", &archive, through_study(&format!("{site}[codebook]\nfile = 'a.npz'")));
    let mut array = Vec::new();
    std::io::copy(
        &mut zip::ZipArchive::new(std::io::Cursor::new(archive))
            .unwrap()
            .by_name("codebook.npy")
            .unwrap(),
        &mut array,
    )
    .unwrap();
    fuzz("a.npy", &array, through_study(&format!("{site}[channels]\nfile = 'a.npy'")));
}

#[test]
fn datasets_and_models_open_only_when_whole() {
    let good = fs::read(sample_dataset()).unwrap();
    fuzz("a.dataset", &good, |path| {
        xlris_dataset::Dataset::open(path)
            .inspect(|_| assert_eq!(fs::read(path).unwrap(), good))
            .is_ok()
    });
    let open = |path: &Path| xlris_resnet::Model::from_bytes(&fs::read(path).unwrap());
    let user = [xlris_codebook::Readings::Complex(vec![1.0.into(), 2.0.into(), 3.0.into()])];
    let expected = open(&fixture("joint.safetensors")).unwrap().logits(&user).unwrap();
    fuzz("a.safetensors", &fs::read(fixture("joint.safetensors")).unwrap(), |path| {
        open(path).inspect(|model| assert_eq!(model.logits(&user).unwrap(), expected)).is_ok()
    });
}
