//! Training, an epoch at a time.

use candle_core::{D, Tensor};
use candle_nn::loss::cross_entropy;
use candle_nn::ops::log_softmax;
use serde::{Deserialize, Serialize};
use xlris_channel::random::{Part, Purpose, Streams, permutation};
use xlris_codebook::argmax;
use xlris_dataset::{Dataset, Noise, Sample, Training};

use crate::adam::{Adam, Step};
use crate::features::features;
use crate::file::{self, Tensors};
use crate::model::Card;
use crate::network::{Learning, Network};
use crate::{Design, Error, Model, Result, Target, schedule};

const CHECKPOINT_FORMAT: &str = "checkpoint 1";
/// Every tenth sample validates.
const VALIDATION_STRIDE: usize = 10;
/// A codeword's share of the joint target goes with its gain to this power.
const GAIN_SHARPNESS: i32 = 8;

/// What one epoch reached. Losses are cross-entropies in log₁₀, as in the paper's (25).
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// The mean loss over the epoch's batches.
    pub loss: f64,
    /// The mean loss of the validation samples.
    pub validation_loss: f64,
    /// The share of the validation samples whose highest score is their label's.
    pub validation_accuracy: f64,
    /// The learning rate of the epoch's last step.
    pub learning_rate: f64,
}

/// Trains one network. Its weights are a function of the seed, the design and the dataset.
pub struct Trainer<'a> {
    card: Card,
    training: Training,
    dataset: &'a Dataset,
    streams: Streams,
    network: Network,
    adam: Adam,
}

impl<'a> Trainer<'a> {
    /// Starts from seeded weights. A dataset with fewer than `training.samples` is gone through repeatedly.
    pub fn new(
        design: Design,
        training: &Training,
        dataset: &'a Dataset,
        seed: u64,
    ) -> Result<Self> {
        let header = dataset.header();
        let lacks_gains =
            matches!(design.target, Target::Gain { codewords } if codewords != header.gains);
        if header.probes != design.probes || header.samples == 0 || lacks_gains {
            return Err(Error::Mismatch("the dataset was not made for this network".to_owned()));
        }
        let streams = Streams::new(seed, Purpose::Network);
        let network = Network::random(
            design.layers(),
            training.device,
            &mut streams.stream(Part::Weights, 0, 0),
        )?;
        let unit = match header.noise {
            Noise::Thermal(_) => 1.0,
            // A recording's unit is arbitrary, and batch norm's ε would swamp a small one.
            Noise::Jitter { .. } => dataset
                .sample(0)?
                .readings
                .iter()
                .map(|reading| reading.norm())
                .fold(1e-20, f32::max),
        };
        let card = Card {
            design,
            readings: header.noise.kind(),
            unit,
            trained_on: header.description.clone(),
            history: Vec::new(),
        };
        Ok(Self {
            card,
            training: training.clone(),
            dataset,
            streams,
            adam: Adam::new(&network)?,
            network,
        })
    }

    /// The epochs so far.
    pub fn history(&self) -> &[Epoch] {
        &self.card.history
    }

    /// Whether the epochs have run out or the schedule has stopped.
    pub fn is_finished(&self) -> bool {
        schedule::is_finished(&self.training, self.history())
    }

    /// Runs one epoch. After each step `observer` gets the share of the epoch that it covered, and
    /// may stop the training by returning `false`.
    pub fn run_epoch(&mut self, observer: &mut dyn FnMut(f64) -> bool) -> Result<()> {
        let epoch = self.history().len();
        let (learning_draws, validation_draws) = self.draws();
        let order = permutation(
            &mut self.streams.stream(Part::Order, epoch as u64, 0),
            learning_draws.len(),
        );
        let shuffled: Vec<Draw> = order.iter().map(|&position| learning_draws[position]).collect();
        // Batch norm can learn nothing from a lone last sample.
        let batches: Vec<&[Draw]> =
            shuffled.chunks(self.training.batch).filter(|batch| batch.len() > 1).collect();

        let mut learning = Learning::new(self.streams.stream(Part::Dropout, epoch as u64, 0));
        let (mut summary, seen) =
            (Epoch::default(), batches.iter().map(|batch| batch.len()).sum::<usize>());
        for (number, batch) in (epoch * batches.len()..).zip(&batches) {
            let progress = number as f64 / (self.training.epochs * batches.len()) as f64;
            let (rate, momentum) =
                schedule::rate_and_momentum(&self.training, self.history(), progress);
            let (input, samples) = self.load(batch, epoch as u64 + 1)?;
            let loss = self.loss(&self.network.forward(input, Some(&mut learning))?, &samples)?;
            self.adam.update(
                &self.network,
                &self.network.kernels.backward(&loss)?,
                Step::new(number + 1, rate, momentum),
            )?;
            self.network.remember(&mut learning)?;
            summary.loss += in_log10(&loss)? * batch.len() as f64 / seen as f64;
            summary.learning_rate = rate;
            if !observer(1.0 / batches.len() as f64) {
                return Err(Error::Stopped);
            }
        }

        self.validate(&validation_draws, &mut summary)?;
        if !(summary.loss + summary.validation_loss).is_finite() {
            return Err(Error::Diverged(epoch + 1));
        }
        self.card.history.push(summary);
        Ok(())
    }

    /// The trained network.
    pub fn into_model(self) -> Result<Model> {
        let Network { layers, values, running, .. } = self.network;
        Ok(Model { card: self.card, network: Network::frozen(layers, &values, &running)? })
    }

    /// All that is needed to go on after the last whole epoch, as a safetensors file.
    pub fn checkpoint(&self) -> Result<Vec<u8>> {
        let mut tensors = Tensors::new();
        for (number, tensor) in self.state().enumerate() {
            tensors.insert(
                number.to_string(),
                (tensor.dims().to_vec(), tensor.flatten_all()?.to_vec1()?),
            );
        }
        file::encode(CHECKPOINT_FORMAT, &self.card, &tensors)
    }

    /// Goes on from a checkpoint of the same training. After an error the trainer is as it was.
    pub fn resume(&mut self, checkpoint: &[u8]) -> Result<()> {
        let (card, mut tensors): (Card, _) = file::decode(CHECKPOINT_FORMAT, checkpoint)?;
        if (card.design, &card.trained_on) != (self.card.design, &self.card.trained_on) {
            return Err(Error::Damaged("it belongs to another network".to_owned()));
        }
        let saved = self.state().enumerate().map(|(number, tensor)| {
            file::take(&mut tensors, &number.to_string(), tensor.elem_count())
        });
        for (tensor, values) in self.state().zip(saved.collect::<Result<Vec<_>>>()?) {
            tensor.slice_set(&Tensor::from_vec(values, tensor.shape(), tensor.device())?, 0, 0)?;
        }
        self.card = card;
        Ok(())
    }

    fn state(&self) -> impl Iterator<Item = &Tensor> {
        self.network
            .values
            .iter()
            .chain(self.network.running.iter().flatten())
            .chain(self.adam.moments.iter().flatten())
    }

    /// The draws of an epoch that teach, and those that validate.
    fn draws(&self) -> (Vec<Draw>, Vec<Draw>) {
        let stored = self.dataset.header().samples;
        let (mut validating, teaching): (Vec<usize>, Vec<usize>) =
            (0..stored).partition(|sample| (sample + 1) % VALIDATION_STRIDE == 0);
        if validating.is_empty() {
            validating.clone_from(&teaching);
        }
        let validation_count = self.training.samples / VALIDATION_STRIDE;
        let repeat = |samples: &[usize], count| {
            (0..count)
                .map(|number| Draw { number, sample: samples[number % samples.len()] })
                .collect()
        };
        (
            repeat(&teaching, self.training.samples - validation_count),
            repeat(&validating, validation_count),
        )
    }

    /// Validation always takes `noise_index` 0, so that its epochs compare.
    fn load(&self, draws: &[Draw], noise_index: u64) -> Result<(Tensor, Vec<Sample>)> {
        let samples = draws
            .iter()
            .map(|draw| self.dataset.sample(draw.sample))
            .collect::<std::io::Result<Vec<_>>>()?;
        let read = |(draw, sample): (&Draw, &Sample)| {
            let mut rng = self.streams.stream(Part::Noise, noise_index, draw.number as u64);
            self.dataset.header().noise.read(&sample.readings, self.training.snr_range_db, &mut rng)
        };
        let values = features(
            &self.card.design,
            self.card.unit,
            &draws.iter().zip(&samples).map(read).collect::<Vec<_>>(),
        );
        Ok((
            Tensor::from_vec(
                values,
                ((), self.card.design.input_channels()),
                &self.network.device,
            )?,
            samples,
        ))
    }

    fn class(&self, sample: &Sample) -> u32 {
        match self.card.design.target {
            Target::Column { columns } => sample.label % columns as u32,
            Target::Row { columns, .. } => sample.label / columns as u32,
            Target::Gain { .. } => argmax(sample.gains.iter().map(|&gain| gain.into())) as u32,
        }
    }

    fn loss(&self, logits: &Tensor, samples: &[Sample]) -> candle_core::Result<Tensor> {
        if !matches!(self.card.design.target, Target::Gain { .. }) {
            return cross_entropy(
                logits,
                &Tensor::from_iter(
                    samples.iter().map(|sample| self.class(sample)),
                    logits.device(),
                )?,
            );
        }
        let weight: [f32; 256] =
            std::array::from_fn(|gain| (gain as f32 / 255.0).powi(GAIN_SHARPNESS));
        let mut targets = Vec::with_capacity(logits.elem_count());
        for sample in samples {
            let weights = sample.gains.iter().map(|&gain| weight[gain as usize]);
            let scale = -1.0 / (weights.clone().sum::<f32>().max(1e-6) * samples.len() as f32);
            targets.extend(weights.map(|weight| weight * scale));
        }
        (log_softmax(logits, D::Minus1)?
            * Tensor::from_vec(targets, logits.shape(), logits.device())?)?
        .sum_all()
    }

    fn validate(&self, draws: &[Draw], summary: &mut Epoch) -> Result<()> {
        let mut right = 0;
        for batch in draws.chunks(self.training.batch) {
            let (input, samples) = self.load(batch, 0)?;
            let logits = self.network.forward(input, None)?;
            summary.validation_loss +=
                in_log10(&self.loss(&logits, &samples)?)? * batch.len() as f64 / draws.len() as f64;
            let guesses: Vec<u32> = logits.argmax(D::Minus1)?.to_vec1()?;
            right += guesses
                .iter()
                .zip(&samples)
                .filter(|(guess, sample)| **guess == self.class(sample))
                .count();
        }
        summary.validation_accuracy = right as f64 / draws.len() as f64;
        Ok(())
    }
}

/// One use of a stored sample. Its number picks its noise.
#[derive(Clone, Copy)]
struct Draw {
    number: usize,
    sample: usize,
}

fn in_log10(loss: &Tensor) -> Result<f64> {
    Ok(f64::from(loss.to_scalar::<f32>()?) / std::f64::consts::LN_10)
}
