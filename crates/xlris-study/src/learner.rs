//! How a kind asks for a trained model, which the runner then makes once and keeps in the cache.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use xlris_base::Invalid;
use xlris_dataset::Dataset;
use xlris_schemes::Site;
use xlris_schemes::learned::{EpochSummary, Predictor, Training, Words};

use crate::cache::write_whole;
use crate::run::SpareThreads;
use crate::{Error, ProbeSet, Result, Sizes};

/// Turns labelled samples into a model's file, and that file into a predictor.
///
/// `xlris_resnet::Design` is one. A learner's [name](Self::name) and its serialised fields must
/// hold all that its model depends on beside the samples, `[training]` and the seed.
pub trait Learner: Send + Sync {
    /// Tells its models from other learners' in the cache. Change it when its training changes.
    fn name(&self) -> &str;

    /// Whether each sample must hold every distinct codeword's gain, beside its label.
    fn needs_gains(&self) -> bool {
        false
    }

    /// What the forecast counts for it.
    fn cost(&self, _training: &Training) -> LearnerCost {
        LearnerCost::default()
    }

    /// Refuses a machine that cannot train it. It is asked before any work, if it is to be trained.
    fn check_machine(&self, _training: &Training) -> Result<(), Invalid> {
        Ok(())
    }

    /// The bytes of the trained model's file.
    fn train(&self, run: &TrainingRun) -> Result<Vec<u8>>;

    /// Reads what [`Self::train`] gave. It refuses a damaged file, and the model of a learner with
    /// other fields, in words that follow "which".
    fn load(&self, bytes: &[u8]) -> Result<LoadedModel, String>;
}

/// About what a model takes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LearnerCost {
    /// The trained model, in memory.
    pub model_bytes: f64,
    /// The most memory that its training holds.
    pub training_bytes: f64,
    /// The operations of the training, for one sample in one epoch. They rank a learner's trainings,
    /// and scale the time of one that a forecast has sampled to the others.
    pub sample_flops: f64,
}

/// One training, as its learner sees it.
pub struct TrainingRun<'a> {
    /// The labelled samples. The model's file keeps the description in their header.
    pub dataset: &'a Dataset,
    /// The study's `[training]`.
    pub training: &'a Training,
    /// The seed of `[training]`, or else the study's.
    pub seed: u64,
    pub(crate) checkpoint: &'a Path,
    pub(crate) advance: &'a (dyn Fn(f64) -> Result<()> + Sync),
    pub(crate) threads: &'a SpareThreads,
}

impl TrainingRun<'_> {
    /// Says that this many more epochs are done. It gives [`Error::Stopped`] if the run is to end.
    pub fn advance(&self, epochs: f64) -> Result<()> {
        (self.advance)(epochs)
    }

    /// Runs `work` in a rayon pool of the threads that this training may use for now.
    ///
    /// Their number grows as other trainings end, so call it once an epoch. It must change no result.
    pub fn on_threads<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Result<T> {
        self.threads.run(work)
    }

    /// What a run that was cut short saved last.
    pub fn checkpoint(&self) -> Option<Vec<u8>> {
        std::fs::read(self.checkpoint).ok()
    }

    /// Keeps a state to carry on from.
    pub fn save_checkpoint(&self, bytes: &[u8]) -> Result<()> {
        let path = self.checkpoint;
        write_whole(path, |out| out.write_all(bytes).map_err(Error::io("write", path)))
    }
}

/// One epoch of a training.
pub type Epoch = EpochSummary;

/// Reads one of an epoch's values.
pub(crate) type EpochValue = fn(&Epoch) -> f64;

pub(crate) const EPOCH_COLUMNS: [(&str, EpochValue); 4] = [
    ("loss", |epoch| epoch.loss),
    ("validation_loss", |epoch| epoch.validation_loss),
    ("validation_accuracy", |epoch| epoch.validation_accuracy),
    ("learning_rate", |epoch| epoch.learning_rate),
];

/// What a model's file holds.
pub struct LoadedModel {
    /// The model.
    pub predictor: Arc<dyn Predictor>,
    /// The description in the header of the dataset that it learned from.
    pub trained_on: String,
    /// Its rows of `training.csv`.
    pub history: Vec<Epoch>,
}

/// A trained model, ready to run.
#[derive(Clone)]
#[non_exhaustive]
pub struct Network {
    /// The model.
    pub predictor: Arc<dyn Predictor>,
    /// The codewords whose readings it takes.
    pub words: Words,
    pub(crate) history: Vec<Epoch>,
    /// Of its file.
    pub(crate) digest: String,
}

/// One model that a recipe needs.
#[derive(Clone)]
pub struct TrainingSpec {
    pub(crate) output: &'static str,
    pub(crate) probes: ProbeSet,
    pub(crate) probe_count: usize,
    /// The gains that each sample holds.
    pub(crate) gain_count: usize,
    pub(crate) learner: Arc<dyn Learner>,
    /// The learner's fields, as they are hashed into the model's key.
    pub(crate) learner_fields: serde_json::Value,
}

impl TrainingSpec {
    /// A model that `learner` makes from the readings of `probes`.
    ///
    /// `output` tells it from the scheme's other models, in `training.csv` and as a file's name.
    pub fn new(
        site: &Site,
        output: &'static str,
        probes: ProbeSet,
        learner: impl Learner + Serialize + 'static,
    ) -> Result<Self, Invalid> {
        let learner_fields = serde_json::to_value(&learner).map_err(|cause| {
            Invalid::new("kind", format!("has a learner that cannot be serialised: {cause}"))
        })?;
        Ok(Self {
            output,
            probes,
            probe_count: probes.count(site)?,
            gain_count: if learner.needs_gains() { Sizes::of(site).distinct } else { 0 },
            learner: Arc::new(learner),
            learner_fields,
        })
    }
}
