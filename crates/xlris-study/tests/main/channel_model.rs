//! A channel model from outside, through the public API alone.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, within};
use xlris_channel::{ChannelModel, Draw, Paths};
use xlris_study::Metric::Rate;
use xlris_study::{ChannelModelContext, Registry, Study};

use crate::{key_columns, means, refusal, runner, table};

const SITE: &str = "[scenario]
carrier_ghz = 28
base_station_m = [1, 2, 0]
surface = { columns = 8, rows = 4 }
users = { x_m = [-1, 1], y_m = [1, 3], step_m = 0.5 }
link = { tx_power_dbm = 30, noise_dbm = -100 }
[evaluation]
trials = 20
[[scheme]]
kind = 'perfect'
";

#[derive(Serialize, Deserialize)]
struct CurtainConfig {
    damping_db: Option<f32>,
    /// Holds a further loss, in dB.
    file: Option<PathBuf>,
}

/// Free space, with a loss between the surface and the user.
struct Curtain {
    amplitude: f32,
}

impl ChannelModel for Curtain {
    fn paths(&self, draw: &mut Draw) -> Paths {
        let mut paths = draw.line_of_sight();
        paths.outgoing[0].gain *= self.amplitude;
        paths
    }
}

fn curtain(config: &mut CurtainConfig, context: &ChannelModelContext) -> Result<Curtain, Invalid> {
    let mut damping_db = within("damping_db", *config.damping_db.get_or_insert(6.0), 0.0..=60.0)?;
    if let Some(file) = &config.file {
        let text = String::from_utf8(context.read("file", file)?).unwrap();
        damping_db += text.parse::<f32>().unwrap();
    }
    Ok(Curtain { amplitude: 10f32.powf(-damping_db / 20.0) })
}

fn parse_in(folder: &Path, text: &str) -> Result<Study, String> {
    let mut registry = Registry::default();
    registry.register_channel_model("curtain", curtain);
    Study::parse(text, &folder.join("study.toml"), &registry).map_err(|error| error.to_string())
}

fn with_curtain(keys: &str) -> String {
    format!("{SITE}[channel_model]\nkind = 'curtain'\n{keys}")
}

#[test]
fn a_models_lists_make_cases_and_its_paths_make_the_channel() {
    let folder = tempfile::tempdir().unwrap();
    let study = parse_in(folder.path(), &with_curtain("damping_db = [0.5, 10.5]")).unwrap();
    let results = runner(folder.path(), 1).run(&study).unwrap();
    assert_eq!(key_columns(&results), ["damping_db: 0.5 10.5"]);
    let snrs: Vec<f64> = means(&results, Rate).iter().map(|rate| rate.exp2() - 1.0).collect();
    assert!((snrs[0] / snrs[1] - 10.0).abs() < 0.01, "{snrs:?}");
    let [open, drawn] = study.cases() else { panic!("two cases") };
    assert_ne!(open.conditions.fingerprint(), drawn.conditions.fingerprint());

    let again = parse_in(Path::new("elsewhere"), study.resolved()).unwrap();
    assert_eq!(table(&runner(folder.path(), 2).run(&again).unwrap()), table(&results));
}

#[test]
fn a_models_defaults_are_resolved_and_its_files_are_inputs() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("loss.txt");
    let mut fingerprints = Vec::new();
    for damping_db in ["1", "2"] {
        fs::write(&file, damping_db).unwrap();
        let study = parse_in(folder.path(), &with_curtain("file = 'loss.txt'")).unwrap();
        assert!(study.resolved().contains("damping_db = 6.0"), "{}", study.resolved());
        assert_eq!(study.inputs(), std::slice::from_ref(&file));
        fingerprints.push(study.cases()[0].conditions.fingerprint().clone());
    }
    assert_ne!(fingerprints[0], fingerprints[1]);
    // Saved networks hold it as JSON.
    let stored = serde_json::to_string(&fingerprints[0]).unwrap();
    assert_eq!(fingerprints[0], serde_json::from_str(&stored).unwrap());
}

#[test]
fn scores_are_cached_only_under_a_model_that_is_declared_repeatable() {
    let folder = tempfile::tempdir().unwrap();
    let mut registry = Registry::default();
    registry.register_channel_model("curtain", curtain);
    for is_declared in [false, true] {
        if is_declared {
            registry.declare_repeatable("curtain");
        }
        let study = Study::parse(&with_curtain(""), Path::new("study.toml"), &registry).unwrap();
        runner(folder.path(), 1).run(&study).unwrap();
        assert_eq!(folder.path().join("scores").exists(), is_declared);
    }
}

#[test]
fn mistakes_around_a_model_are_refused_at_their_line() {
    for (text, message) in [
        (
            with_curtain("dampng_db = 3"),
            "line 13: `dampng_db` is not a key here: did you mean `damping_db`?",
        ),
        (with_curtain("damping_db = 99"), "line 13: `damping_db`"),
        (with_curtain("file = 'absent'"), "cannot be read"),
        (with_curtain("").replace("'curtain'", "'curtin'"), "did you mean `curtain`?"),
        (format!("{SITE}[channel_model]"), "`kind` is missing"),
        (
            with_curtain("[scenario.channel]\npaths = 2"),
            "line 14: `channel.paths` belongs to drawn",
        ),
        (with_curtain("[paths]\nfile = 'a.npz'"), "both give the users"),
    ] {
        let error = parse_in(Path::new(""), &text).err().unwrap();
        assert!(error.contains(message), "{error}");
    }
    assert!(refusal(&with_curtain("")).contains("has registered no channel model"));
}
