//! Scores come from the cache when nothing that they depend on has changed, and only then.

use std::fs;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use xlris_schemes::{Link, Probe, Scheme};
use xlris_study::{
    Cache, EntryKind, Metric, Observer, Recipe, Record, Registry, Results, Runner, Study,
};

use crate::{Cells, SMALL, cells, means, run_in, runner, table};

/// Sweeps some codewords, and counts its users.
struct Counting(u32, Arc<AtomicUsize>);

impl Scheme for Counting {
    fn align(&self, link: &mut Link) -> xlris_schemes::Result<Probe> {
        self.1.fetch_add(1, Relaxed);
        let probes: Vec<Probe> = (0..self.0).map(Probe::near).collect();
        Ok(probes[link.sound(&probes)?.strongest()].clone())
    }
}

#[derive(Serialize, Deserialize)]
struct CountingConfig {
    codewords: Option<u32>,
    file: Option<PathBuf>,
}

/// Stops a run once so many users have been aligned.
struct StopAfter(usize, Arc<AtomicUsize>);

impl Observer for StopAfter {
    fn is_stopped(&self) -> bool {
        self.1.load(Relaxed) > self.0
    }
}

/// A cache, and the kinds `counting`, which is declared repeatable, and `undeclared`.
struct Bench {
    folder: TempDir,
    registry: Registry,
    aligned: Arc<AtomicUsize>,
    limit_bytes: u64,
    stop_after: usize,
}

impl Bench {
    fn new() -> Self {
        let aligned = Arc::new(AtomicUsize::new(0));
        let mut registry = Registry::default();
        for kind in ["counting", "undeclared", "sweep"] {
            let aligned = aligned.clone();
            registry.register(kind, move |config: &mut CountingConfig, context| {
                config.file.iter().for_each(|file| drop(context.input(file)));
                Ok(Recipe::ready(Counting(config.codewords.unwrap_or(3), aligned.clone())))
            });
        }
        registry.declare_repeatable("counting");
        let folder = tempfile::tempdir().unwrap();
        let limit_bytes = Cache::SCORE_LIMIT_BYTES;
        Self { folder, registry, aligned, limit_bytes, stop_after: usize::MAX }
    }

    fn cache(&self) -> Cache {
        Cache::new(self.folder.path()).with_score_limit(self.limit_bytes)
    }

    fn try_run(&self, text: &str) -> xlris_study::Result<(Results, Vec<Record>)> {
        let study = Study::parse(text, &self.folder.path().join("study.toml"), &self.registry)?;
        self.aligned.store(0, Relaxed);
        let observer = Arc::new(StopAfter(self.stop_after, self.aligned.clone()));
        let mut records = Vec::new();
        let mut sink = |record: &Record| {
            records.push(record.clone());
            Ok(())
        };
        let results = Runner::new(self.cache(), NonZero::new(1), observer)?
            .run_recording(&study, &mut sink)?;
        Ok((results, records))
    }

    /// The users that were aligned anew, after checking the results against those without a cache.
    fn cost(&mut self, text: &str) -> usize {
        let outputs = |bench: &Self| -> (Cells, Cells, String) {
            let (results, records) = bench.try_run(text).unwrap();
            (table(&results), cells(Record::columns(), &records), format!("{:?}", results.rows))
        };
        let cached = outputs(self);
        let aligned = self.aligned.load(Relaxed);
        let limit_bytes = std::mem::replace(&mut self.limit_bytes, 0);
        assert!(cached == outputs(self), "{text}");
        self.limit_bytes = limit_bytes;
        aligned
    }

    fn files(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.folder.path().join("scores")).unwrap();
        files.map(|file| file.unwrap().path()).collect()
    }
}

/// Two chunks at two SNRs, which is 256 alignments.
fn study(keys: &str) -> String {
    format!(
        "{SMALL}[evaluation]\nsnr_db = [0, 10]\ntrials = 128\n[[scheme]]\nkind = 'counting'\n{keys}"
    )
}

#[test]
fn a_rerun_costs_only_what_is_new() {
    let mut bench = Bench::new();
    assert_eq!(bench.cost(&study("")), 256);
    for (text, new) in [
        (study("name = 'other'"), 0),
        (study("[[figure]]\nx = 'user_range_m'\ny = 'gain'\ntitle = 'New'"), 0),
        (study("[[scheme]]\nkind = 'bayes'\n[training]\nepochs = 3"), 0),
        (study("[[scheme]]\nkind = 'counting'\ncodewords = 4"), 256),
        (study("").replace("[0, 10]", "[10, 5]"), 128),
        (study("").replace("128", "130"), 4),
        (format!("seed = 2\n{}", study("")), 256),
        (study("[impairments]\ndead_share = 0.5"), 256),
        (study("").replace("trials", "outage_below = 3\ntrials"), 256),
        (study("").replace("[scenario]", "[scenario]\nscore = 'channel'"), 256),
    ] {
        assert_eq!(bench.cost(&text), new, "{text}");
    }
}

#[test]
fn a_figure_across_the_tones_measures_them_once() {
    let mut bench = Bench::new();
    let band = |keys| {
        study(keys)
            .replace("[scenario]", "[scenario]\ncascade = 'sum'\ntones = 2\nbandwidth_ghz = 0.1")
    };
    let figure = "[[figure]]\nx = 'frequency_ghz'\ny = 'focus'";
    let costs = ["", figure, figure, ""].map(|keys| bench.cost(&band(keys)));
    assert_eq!(costs, [256, 256, 0, 0]);
}

#[test]
fn a_kind_that_may_depend_on_anything_else_is_never_cached() {
    let mut bench = Bench::new();
    let of_kind = |kind| study("").replace("counting", kind);
    for text in [of_kind("undeclared"), of_kind("sweep"), study("file = 'own.txt'")] {
        assert_eq!([bench.cost(&text), bench.cost(&text)], [256, 256], "{text}");
    }
}

#[test]
fn a_files_test_users_count_by_their_values() {
    let mut bench = Bench::new();
    let text = "scheme = [{ kind = 'counting', codewords = 2 }]
        [recording]\nfile = 'training.csv'\ntest_file = 'test.csv'\nunit = 'linear'
        codewords = 'columns'\nheader_rows = 0\nlabel_columns = 0";
    fs::write(bench.folder.path().join("training.csv"), "8,2,1\n").unwrap();
    for (sweep, new) in [("4,2,8", 1), ("4,2,9", 1), ("4,2,8", 0)] {
        fs::write(bench.folder.path().join("test.csv"), sweep).unwrap();
        assert_eq!(bench.cost(text), new);
    }
}

#[cfg(feature = "resnet")]
#[test]
fn a_model_counts_by_its_weights() {
    let text = |epochs: usize| {
        format!(
            "scheme = [{{ kind = 'joint', probes = 8 }}]\nevaluation = {{ snr_db = 20, trials = 40 }}
            training = {{ samples = 200, epochs = {epochs} }}\n{SMALL}"
        )
    };
    let cache = tempfile::tempdir().unwrap();
    let gain = |epochs| means(&run_in(cache.path(), 1, &text(epochs)), Metric::Gain);
    let model = |epochs| {
        runner(cache.path(), 1).model_path(&crate::parse(&text(epochs)).unwrap().jobs()[0])
    };
    assert_ne!(gain(1), gain(9));
    fs::copy(model(9), model(1)).unwrap();
    assert_eq!(gain(1), gain(9));
}

#[test]
fn a_stopped_run_carries_on_and_damaged_entries_are_made_again() {
    let mut bench = Bench::new();
    bench.stop_after = 200;
    assert!(bench.try_run(&study("")).is_err());
    bench.stop_after = usize::MAX;
    assert_eq!(bench.cost(&study("")), 64);

    let files = bench.files();
    let mut bytes = fs::read(&files[0]).unwrap();
    fs::write(&files[1], &bytes).unwrap();
    fs::write(&files[2], &bytes[..3]).unwrap();
    bytes[100] ^= 1;
    fs::write(&files[0], &bytes).unwrap();
    assert_eq!([bench.cost(&study("")), bench.cost(&study(""))], [3 * 64, 0]);
}

#[test]
fn a_full_cache_drops_other_runs_scores_and_then_stores_no_more() {
    let mut bench = Bench::new();
    bench.cost(&study(""));
    let held = |bench: &Bench| -> u64 {
        bench.cache().entries(EntryKind::Scores).unwrap().iter().map(|entry| entry.bytes).sum()
    };
    bench.limit_bytes = held(&bench);
    assert_eq!(
        [4, 4, 3].map(|count| bench.cost(&study(&format!("codewords = {count}")))),
        [256, 0, 256]
    );
    assert_eq!(bench.cost(&study("codewords = [5, 6, 7]")), 3 * 256);
    assert!(held(&bench) <= bench.limit_bytes);
}

#[test]
fn a_cache_that_cannot_be_written_loses_no_run() {
    let mut bench = Bench::new();
    fs::write(bench.folder.path().join("scores"), "not a folder").unwrap();
    assert_eq!(bench.cost(&study("")), 256);
}
