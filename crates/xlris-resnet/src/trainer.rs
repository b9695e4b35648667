//! Training, an epoch at a time.

use std::f64::consts::LN_10;

use xlris_base::argmax;
use xlris_base::random::{Part, Purpose, Streams, permutation};
use xlris_dataset::{Dataset, Noise};
use xlris_schemes::learned::Training;

use crate::adam::AdamStep;
use crate::device::engine;
use crate::engine::{Engine, TrainingState};
use crate::examples::{NoisySamples, Visit, dropout_factors};
use crate::initial::initial_weights;
use crate::layers::Layers;
use crate::loss::cross_entropy;
use crate::metadata::Metadata;
use crate::{Design, EpochSummary, Error, Model, Result, Target, checkpoint, schedule};

/// The numbers of the random streams that only networks have.
const WEIGHTS_PART: u64 = 8;
const DROPOUT_PART: u64 = 10;
/// Every tenth sample validates.
const VALIDATION_STRIDE: usize = 10;
/// Validation meets the same noise in every epoch, so that epochs compare. Epoch e takes e + 1.
const VALIDATION_NOISE: u64 = 0;
/// Keeps a recording whose first sweep is silent from dividing by 0.
const LEAST_UNIT: f32 = 1e-20;

/// Trains one network. Its weights are a function of the seed, the design and the dataset.
///
/// It works on all threads of the rayon pool that calls it, or else of the global one. Their number
/// changes no bit of the weights.
pub struct Trainer<'a> {
    metadata: Metadata,
    training: Training,
    layers: Layers,
    examples: NoisySamples<'a>,
    engine: Box<dyn Engine>,
}

impl<'a> Trainer<'a> {
    /// Starts from seeded weights. A dataset of fewer than `training.samples` is used repeatedly.
    pub fn new(
        design: Design,
        training: &Training,
        dataset: &'a Dataset,
        seed: u64,
    ) -> Result<Self> {
        design.check()?;
        let header = dataset.header();
        let lacks_gains =
            matches!(design.target, Target::Gain { codewords } if codewords != header.gains);
        if header.probes != design.probes || header.samples == 0 || lacks_gains {
            return Err(Error::Mismatch("the dataset was not made for this network".to_owned()));
        }
        let streams = Streams::new(seed, Purpose::Network);
        let mut rng = streams.stream(WEIGHTS_PART, 0, 0);
        let layers = design.layers();
        let state = TrainingState::before_any_step(initial_weights(&layers, &mut rng));
        let engine = engine(training.device, &layers, &state)?;
        let unit = unit_of(dataset)?;
        let metadata = Metadata {
            design,
            readings: header.noise.kind(),
            unit,
            trained_on: header.description.clone(),
            history: Vec::new(),
        };
        let examples =
            NoisySamples { dataset, design, unit, snr_range_db: training.snr_range(), streams };
        Ok(Self { metadata, training: training.clone(), layers, examples, engine })
    }

    /// The epochs so far.
    pub fn history(&self) -> &[EpochSummary] {
        &self.metadata.history
    }

    /// Whether the epochs have run out or the schedule has stopped.
    pub fn is_finished(&self) -> bool {
        schedule::is_finished(&self.training, self.history())
    }

    /// Runs one epoch. After each step `observer` gets the share of the epoch that it covered, and
    /// may stop the training by returning `false`.
    pub fn run_epoch(&mut self, observer: &mut dyn FnMut(f64) -> bool) -> Result<()> {
        let epoch = self.history().len();
        let (training_visits, validation_visits) = self.visits();
        let mut order_rng = self.examples.streams.stream(Part::Order, epoch as u64, 0);
        let order = permutation(&mut order_rng, training_visits.len());
        let shuffled: Vec<Visit> = order.iter().map(|&place| training_visits[place]).collect();
        // Batch norm can learn nothing from a lone last sample.
        let batches: Vec<&[Visit]> =
            shuffled.chunks(self.training.batch).filter(|batch| batch.len() > 1).collect();
        let visited: usize = batches.iter().map(|batch| batch.len()).sum();
        let planned_steps = self.training.epochs * batches.len();

        let mut dropout_rng = self.examples.streams.stream(DROPOUT_PART, epoch as u64, 0);
        let mut summary = EpochSummary::default();
        for (steps_done, visits) in (epoch * batches.len()..).zip(&batches) {
            let progress = steps_done as f64 / planned_steps as f64;
            let rates = schedule::rates(&self.training, self.history(), progress);
            summary.learning_rate = rates.learning_rate;
            let step = AdamStep::new(steps_done + 1, rates.learning_rate, rates.beta1);
            // One visit to the pool serves all the parallel loops within.
            rayon::scope(|_| {
                let (mut batch, _) = self.examples.batch(visits, epoch as u64 + 1)?;
                if let Some(dropout) = self.layers.dropout {
                    let factors = || dropout_factors(dropout, &mut dropout_rng);
                    batch.dropout.resize_with(visits.len(), factors);
                }
                self.engine.train(&batch, step)
            })?;
            if !observer(1.0 / batches.len() as f64) {
                self.engine.take_loss()?;
                return Err(Error::Stopped);
            }
        }
        summary.loss = self.engine.take_loss()? / LN_10 / visited as f64;

        rayon::scope(|_| self.validate(&validation_visits, &mut summary))?;
        if !(summary.loss + summary.validation_loss).is_finite() {
            return Err(Error::Diverged(epoch + 1));
        }
        self.metadata.history.push(summary);
        Ok(())
    }

    /// Runs the epochs that are left, and gives the trained network.
    pub fn finish(mut self) -> Result<Model> {
        while !self.is_finished() {
            self.run_epoch(&mut |_| true)?;
        }
        self.into_model()
    }

    /// The network as it stands.
    pub fn into_model(self) -> Result<Model> {
        Ok(Model::new(self.metadata, &self.engine.state()?.weights))
    }

    /// All that is needed to go on after the last whole epoch, as a safetensors file.
    pub fn checkpoint(&self) -> Result<Vec<u8>> {
        checkpoint::encode(&self.metadata, self.engine.state()?)
    }

    /// Goes on from a checkpoint of the same training. After an error the trainer is as it was.
    pub fn resume(&mut self, checkpoint: &[u8]) -> Result<()> {
        let (metadata, state) = checkpoint::decode(checkpoint)?;
        if metadata.design != self.metadata.design
            || metadata.trained_on != self.metadata.trained_on
        {
            return Err(Error::Damaged("it belongs to another network".to_owned()));
        }
        self.engine = engine(self.training.device, &self.layers, &state)?;
        self.examples.unit = metadata.unit;
        self.metadata = metadata;
        Ok(())
    }

    /// An epoch's visits for training, and those for validation.
    fn visits(&self) -> (Vec<Visit>, Vec<Visit>) {
        let stored = 0..self.examples.dataset.header().samples;
        let (mut for_validation, for_training): (Vec<usize>, Vec<usize>) =
            stored.partition(|sample| (sample + 1) % VALIDATION_STRIDE == 0);
        if for_validation.is_empty() {
            for_validation.clone_from(&for_training);
        }
        let validation_count = self.training.samples / VALIDATION_STRIDE;
        let training_count = self.training.samples - validation_count;
        (cycle(&for_training, training_count), cycle(&for_validation, validation_count))
    }

    fn validate(&mut self, visits: &[Visit], summary: &mut EpochSummary) -> Result<()> {
        let mut loss = 0.0;
        let mut right = 0;
        for chunk in visits.chunks(self.training.batch) {
            let (batch, classes) = self.examples.batch(chunk, VALIDATION_NOISE)?;
            for (sample, logits) in self.engine.logits(&batch.inputs)?.into_iter().enumerate() {
                loss += f64::from(cross_entropy(&logits, &batch.targets[sample]).loss);
                right += usize::from(argmax(logits) == classes[sample]);
            }
        }
        summary.validation_loss = loss / LN_10 / visits.len() as f64;
        summary.validation_accuracy = right as f64 / visits.len() as f64;
        Ok(())
    }
}

/// What raw readings are divided by.
fn unit_of(dataset: &Dataset) -> Result<f32> {
    match dataset.header().noise {
        Noise::Thermal(_) | Noise::Band { .. } => Ok(1.0),
        // A recording's unit is arbitrary, and batch norm's ε would swamp a small one.
        Noise::Jitter { .. } => {
            let readings = dataset.sample(0)?.readings;
            Ok(readings.iter().map(|reading| reading.norm()).fold(LEAST_UNIT, f32::max))
        }
    }
}

/// `count` visits that go round `samples`.
fn cycle(samples: &[usize], count: usize) -> Vec<Visit> {
    (0..count).map(|number| Visit { number, sample: samples[number % samples.len()] }).collect()
}
