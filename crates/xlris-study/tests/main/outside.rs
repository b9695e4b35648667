//! A learned kind from outside, with a learner of its own, through the public API alone.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use xlris_schemes::learned::{Predictor, Scores};
use xlris_schemes::{Belief, Invalid, Link, PosteriorKind, Probe, Readings, Scheme};
use xlris_study::Metric::Gain;
use xlris_study::{
    Cache, Context, Epoch, Learner, LoadedModel, Network, Observer, ProbeSet, Recipe, Record,
    Registry, Runner, Study, TrainingRun, TrainingSpec,
};

use crate::{SMALL, key_columns, means, runner, table};

/// Learns which codeword is most often the best, given which probe is the strongest.
#[derive(Serialize)]
struct Counting {
    codewords: usize,
    #[serde(skip)]
    trainings: Arc<AtomicUsize>,
}

#[derive(Serialize, Deserialize)]
struct Counts {
    trained_on: String,
    /// Probes × codewords.
    counts: Vec<Vec<f32>>,
}

impl Learner for Counting {
    fn name(&self) -> &str {
        "counting 1"
    }

    fn train(&self, run: &TrainingRun) -> xlris_study::Result<Vec<u8>> {
        self.trainings.fetch_add(1, Ordering::Relaxed);
        let header = run.dataset.header();
        let mut counts = vec![vec![0.0; self.codewords]; header.probes];
        for number in 0..header.samples {
            let sample = run.dataset.sample(number).unwrap();
            counts[Readings::Complex(sample.readings).strongest()][sample.label as usize] += 1.0;
        }
        run.advance(run.training.epochs as f64)?;
        Ok(serde_json::to_vec(&Counts { trained_on: header.description.clone(), counts }).unwrap())
    }

    fn load(&self, bytes: &[u8]) -> Result<LoadedModel, String> {
        let counts: Counts = serde_json::from_slice(bytes).map_err(|_| "is damaged".to_owned())?;
        Ok(LoadedModel {
            trained_on: counts.trained_on.clone(),
            history: vec![Epoch::default()],
            predictor: Arc::new(counts),
        })
    }
}

impl Predictor for Counts {
    fn scores(&self, users: &[Readings]) -> xlris_schemes::Result<Scores> {
        Ok(users.iter().map(|readings| self.counts[readings.strongest()].clone()).collect())
    }
}

struct Lookup(Network);

impl Scheme for Lookup {
    fn align(&self, link: &mut Link) -> xlris_schemes::Result<Probe> {
        let readings = link.sound(&self.0.words.probes())?;
        let scores = self.0.predictor.scores(&[readings])?;
        Ok(Probe::near(Readings::Power(scores[0].clone()).strongest() as u32))
    }
}

/// `rows` is also a key of the surface, and `pilots` a metric.
#[derive(Serialize, Deserialize)]
struct LookupConfig {
    pilots: usize,
    rows: Option<usize>,
    models: Option<PathBuf>,
}

fn registry(trainings: Arc<AtomicUsize>) -> Registry {
    let mut registry = Registry::default();
    registry.register("lookup", move |config: &mut LookupConfig, context: &Context| {
        if *config.rows.get_or_insert(config.pilots) == 0 {
            return Err(Invalid::new("rows", "is 0"));
        }
        let learner =
            Counting { codewords: context.sizes().codewords, trainings: trainings.clone() };
        let probes = ProbeSet::Spread(config.pilots);
        let spec = TrainingSpec::new(context.site(), "counts", probes, learner)?;
        Ok(match &config.models {
            Some(folder) => Recipe::ready(Lookup(context.saved_network(folder, &spec, false)?)),
            None => {
                Recipe::later(|build| Ok(Lookup(build.networks()[0].clone()))).training(vec![spec])
            }
        })
    });
    registry
}

fn study(registry: &Registry, keys: &str) -> xlris_study::Result<Study> {
    let text = format!(
        "evaluation = {{ snr_db = 30, trials = 200 }}\ntraining.samples = 1000
        {SMALL}[[scheme]]\nkind = 'lookup'\n{keys}"
    );
    Study::parse(&text, Path::new("study.toml"), registry)
}

#[test]
fn an_outside_kind_trains_is_cached_and_takes_its_saved_model() {
    let cache = tempfile::tempdir().unwrap();
    let trainings = Arc::new(AtomicUsize::new(0));
    let registry = registry(trainings.clone());
    let trained = study(&registry, "pilots = [1, 30]").unwrap();
    let mut runner = runner(cache.path(), 2);
    let results = runner.run(&trained).unwrap();
    let gains = means(&results, Gain);
    assert!(gains[0] < 0.4 && gains[1] > 0.9, "{gains:?}");
    assert_eq!(results.training.len(), 2);
    assert_eq!(key_columns(&results), ["pilots_setting: 1 30", "scheme.rows: 1 30"]);

    assert_eq!(table(&runner.run(&trained).unwrap()), table(&results));
    assert_eq!(trainings.load(Ordering::Relaxed), 2);

    let model = runner.model_path(&trained.jobs()[1]);
    fs::copy(model, cache.path().join("counts.safetensors")).unwrap();
    let models = format!("models = '{}'", cache.path().display());
    let saved = study(&registry, &format!("pilots = 30\n{models}")).unwrap();
    assert_eq!(means(&runner.run(&saved).unwrap(), Gain), gains[1..]);
    let refusal = study(&registry, &format!("pilots = 29\n{models}")).err().unwrap();
    assert!(refusal.to_string().contains("was trained with other probes"), "{refusal}");
}

#[test]
fn an_outside_kinds_refusals_point_into_its_own_table() {
    let registry = registry(Arc::default());
    let refusal = |keys| study(&registry, keys).err().unwrap().to_string();
    assert_eq!(refusal("pilots = 0"), "study.toml, line 7: `rows` is 0");
    assert!(refusal("pilot = 1").contains("line 9: `pilot` is not a key here: did you mean"));
}

/// Records its user's one reading, and under `odd` a 1 for about half of the users.
#[derive(Clone, Serialize, Deserialize)]
struct Recording {
    column: String,
}

impl Scheme for Recording {
    fn align(&self, link: &mut Link) -> xlris_schemes::Result<Probe> {
        let power = link.sound(&[Probe::near(0)])?.power(0);
        link.record(&self.column, power.into());
        if power.to_bits() % 2 == 1 {
            link.record("odd", 1.0);
        } else if power.to_bits() % 4 == 2 {
            link.record("odd", f64::NAN);
        }
        Ok(Probe::near(0))
    }
}

fn recording_study(keys: &str) -> Study {
    let mut registry = Registry::default();
    registry.register("own", |own: &mut Recording, _| {
        Ok(Recipe::ready(own.clone()).with_own_metrics())
    });
    registry.declare_repeatable("own");
    let text = format!(
        "evaluation = {{ snr_db = 10, trials = 100 }}\n{SMALL}[[scheme]]\nkind = 'sweep'
        [[scheme]]\nkind = 'own'\n{keys}"
    );
    Study::parse(&text, Path::new("study.toml"), &registry).unwrap()
}

#[test]
fn a_recorded_metric_is_averaged_over_those_who_have_it_and_drawn_and_cached() {
    let cache = tempfile::tempdir().unwrap();
    let study = recording_study(
        "column = 'heard'
        [[figure]]\nx = 'heard'\ny = 'efficiency'
        [[figure]]\nx = 'snr_db'\ny = 'heard'\npercentile = 100
        [[figure]]\nx = 'user_range_m'\ny = 'heard'\nbins = 1
        [[figure]]\nmap = 'heard'",
    );
    let mut heard: Vec<f64> = Vec::new();
    let mut keep = |record: &Record| {
        heard.extend(record.own_metrics.get("heard"));
        Ok(())
    };
    let results = runner(cache.path(), 2).run_recording(&study, &mut keep).unwrap();
    assert_eq!(heard.len(), 100);
    let mean = heard.iter().sum::<f64>() / 100.0;
    let most = heard.iter().copied().fold(0.0, f64::max);
    assert_eq!(results.rows[0].outcome.named("heard"), None);
    assert_eq!(results.rows[1].outcome.named("odd").unwrap().mean, 1.0);

    let point = |figure: usize| study.figures()[figure].curves(&results)[0].points[0];
    for (drawn, expected) in
        [(point(0).0.unwrap(), mean), (point(1).1.mean, most), (point(2).1.mean, mean)]
    {
        assert!((drawn / expected - 1.0).abs() < 1e-6, "{drawn} {expected}");
    }
    assert_eq!(study.figures()[3].panels(&results).len(), 1);
    assert!(table(&results).iter().any(|(name, _)| name == "heard_ci95"));
    assert_eq!(table(&runner(cache.path(), 1).run(&study).unwrap()), table(&results));
}

#[test]
fn a_recorded_metric_cannot_take_the_place_of_a_column() {
    let cache = tempfile::tempdir().unwrap();
    for name in ["'rate'", "'trial'", "'trials'", "'odd_ci95'", "['column', 'other']"] {
        let study = recording_study(&format!("column = {name}"));
        let refusal = runner(cache.path(), 1).run(&study).unwrap_err();
        assert!(format!("{refusal:?}").contains("is a column that xlris fills"), "{refusal}");
    }
}

/// Says that it has dropped its map for so many more users.
struct Dropping(AtomicUsize);

impl Scheme for Dropping {
    fn align(&self, link: &mut Link) -> xlris_schemes::Result<Probe> {
        let one_fewer = |left: usize| left.checked_sub(1);
        let posterior = match self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_fewer) {
            Ok(_) => PosteriorKind::MapDropped,
            Err(_) => PosteriorKind::Map,
        };
        link.report(Belief::new(0.5, true, 0.0).by(posterior));
        Ok(Probe::near(0))
    }
}

#[derive(Default)]
struct Remarks(Mutex<String>);

impl Observer for Remarks {
    fn remark(&self, line: &str) {
        self.0.lock().unwrap().push_str(line);
    }
}

#[test]
fn a_run_warns_once_more_users_have_dropped_their_map_than_chance_explains() {
    #[derive(Serialize, Deserialize)]
    struct Keys {
        users: usize,
    }
    let mut registry = Registry::default();
    registry.register("own", |keys: &mut Keys, _| Ok(Recipe::ready(Dropping(keys.users.into()))));
    let remarks = |users: &str| {
        let text = format!(
            "evaluation = {{ snr_db = 10, trials = 100 }}
            scheme = [{{ kind = 'own', users = {users} }}]\n{SMALL}"
        );
        let study = Study::parse(&text, Path::new("study.toml"), &registry).unwrap();
        let cache = tempfile::tempdir().unwrap();
        let remarks = Arc::new(Remarks::default());
        Runner::new(Cache::new(cache.path()), None, remarks.clone()).unwrap().run(&study).unwrap();
        remarks.0.lock().unwrap().clone()
    };
    assert_eq!(remarks("[0, 3]"), "");
    assert!(remarks("4").contains("the map of `own` in up to 4 of a row's 100 alignments"));
    assert!(remarks("[20, 30, 5]").contains("in up to 30 of"));
}
