//! One network to train.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use xlris_codebook::Codebook;
use xlris_dataset::Scenario;
use xlris_schemes::learned::{Predictor, Words};
use xlris_schemes::{Invalid, Site};

use crate::cache::digest;
use crate::{Case, Variant};

/// Raise this whenever a change to the simulator alters a dataset, so that caches miss.
const DATASET_ALGORITHM: u32 = 1;
/// Raise this whenever a change to the training alters a model.
const MODEL_ALGORITHM: u32 = 1;

/// The first round of a learned scheme.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ProbeSet {
    Far,
    Every(usize),
    Spread(usize),
}

impl ProbeSet {
    pub fn words(self, site: &Site) -> Result<Words, Invalid> {
        match self {
            Self::Far => Words::far(site),
            Self::Every(step) => Words::every(site, step),
            Self::Spread(count) => Ok(Words::spread(site, count)),
        }
    }
}

/// What a recipe wants a network to learn, with its sizes.
#[derive(Clone, Debug)]
pub(crate) struct Lesson {
    pub probes: ProbeSet,
    pub probe_count: usize,
    /// The gains that each sample holds.
    pub gains: usize,
    pub output: &'static str,
    /// The network's design, as JSON.
    pub design: serde_json::Value,
    pub weights: usize,
    pub multiply_adds: usize,
    pub training_bytes: usize,
}

/// A network, ready to run.
#[derive(Clone)]
#[cfg_attr(not(feature = "resnet"), expect(dead_code))]
pub(crate) struct Trained {
    pub predictor: Arc<dyn Predictor>,
    pub words: Words,
    pub history: Vec<[f64; 4]>,
}

/// One network of a study. Jobs are independent, so any process that shares the cache may run any.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// Its case.
    pub case: &'a Case,
    /// The first variant that needs it.
    pub variant: &'a Variant,
    pub(crate) lesson: &'a Lesson,
}

impl Job<'_> {
    /// What the network tells: `x`, `y` or `joint`.
    pub fn output(&self) -> &'static str {
        self.lesson.output
    }

    /// The readings that it gets.
    pub fn probes(&self) -> usize {
        self.lesson.probe_count
    }

    /// The codewords behind those readings, at its case's site.
    pub fn words(&self, site: &Site) -> Result<Words, Invalid> {
        self.lesson.probes.words(site)
    }

    /// The model's name in the cache: a hash of all that its weights depend on.
    pub fn key(&self) -> String {
        let inputs = json!([
            MODEL_ALGORITHM,
            self.dataset_key(),
            self.lesson.design,
            self.case.setting.training()
        ]);
        digest([inputs.to_string().as_bytes()])
    }

    /// Its dataset's name in the cache.
    pub fn dataset_key(&self) -> String {
        let (setting, lesson) = (&self.case.setting, self.lesson);
        let inputs = json!([
            DATASET_ALGORITHM,
            setting.description(),
            setting.seed(),
            setting.training().samples,
            lesson.probes,
            lesson.gains
        ]);
        digest([inputs.to_string().as_bytes()])
    }

    pub(crate) fn model_bytes(&self) -> f64 {
        4.0 * self.lesson.weights as f64
    }

    pub(crate) fn training_bytes(&self) -> f64 {
        self.lesson.training_bytes as f64 + 48.0 * self.case.setting.training().samples as f64
    }

    pub(crate) fn training_flops(&self) -> f64 {
        let training = self.case.setting.training();
        let step = 6.0 * self.lesson.multiply_adds as f64
            + 100.0 * self.lesson.weights as f64 / training.batch as f64;
        step * training.samples as f64 * training.epochs as f64
    }

    pub(crate) fn dataset_bytes(&self) -> f64 {
        self.case.setting.training().samples as f64
            * (8 * self.lesson.probe_count + self.lesson.gains + 20) as f64
    }

    pub(crate) fn dataset_flops(&self) -> f64 {
        let (setting, sizes) = (&self.case.setting, self.case.sizes);
        let is_screened = |scenario: &&Scenario| {
            !setting.reads_files()
                && scenario.alphabet().is_ok_and(|alphabet| alphabet.is_continuous())
        };
        let layout =
            setting.scenario().filter(is_screened).and_then(|scenario| scenario.layout().ok());
        let width =
            layout.map_or(sizes.elements, |layout| Codebook::label_width(&layout, sizes.distinct));
        setting.training().samples as f64
            * 8.0
            * (width as f64 * sizes.distinct as f64
                + (sizes.elements * self.lesson.probe_count) as f64)
    }
}
