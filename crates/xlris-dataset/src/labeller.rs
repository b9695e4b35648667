//! From training users to noiseless samples.

use std::fs::File;
use std::io::{self, BufWriter};
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use num_complex::Complex32;
use xlris_base::argmax;
use xlris_base::random::{Purpose, Streams};
use xlris_channel::Channel;
use xlris_codebook::{Codebook, Selection};
use xlris_geometry::Span;
use xlris_link::Words;
use xlris_sim::{TrainingUsers, Users, add_direct, stacked};

use crate::sample::Sample;
use crate::stored::{Dataset, DatasetWriter, Header};

/// Enough users to share the products with the codebook.
const SAMPLES_AT_ONCE: usize = 256;
/// The number of the random streams that only noisy labels have.
const LABEL_NOISE_PART: u64 = 13;

/// Sweeps of the near codebook, one for each training user, whose strongest readings are the labels.
#[derive(Clone, Copy, Debug)]
pub struct NoisySweeps {
    /// Each sweep's SNR is drawn from this range.
    pub snr_range_db: Span,
    /// Decides their SNRs and their noise.
    pub seed: u64,
}

/// Reads some codewords for each training user, and labels it with its best near codeword.
pub struct Labeller<'a> {
    users: &'a dyn Users,
    words: &'a Words,
    wanted: usize,
    with_gains: bool,
    sweeps: Option<NoisySweeps>,
    /// The weights of `words`, which only users with channels need.
    probes: OnceLock<Selection>,
}

impl<'a> Labeller<'a> {
    /// For `wanted` samples that read `words`, or as many as a file has users. With `with_gains` they
    /// hold every codeword's gain too.
    pub fn new(users: &'a dyn Users, words: &'a Words, wanted: usize, with_gains: bool) -> Self {
        Self { users, words, wanted, with_gains, sweeps: None, probes: OnceLock::new() }
    }

    /// Takes the labels of users with channels from `sweeps`, if there are any.
    pub fn by_sweeps(self, sweeps: Option<NoisySweeps>) -> Self {
        Self { sweeps, ..self }
    }

    /// The header of a dataset of all its samples, with a `description` in JSON of what made them.
    pub fn header(&self, description: String) -> Header {
        Header {
            description,
            samples: self.users.training_users(self.wanted),
            probes: self.words.indices.len(),
            gains: if self.with_gains { self.users.site().distinct().len() } else { 0 },
            noise: self.users.noise(),
        }
    }

    /// Writes all its samples into a file, which it replaces, and opens that.
    pub fn save(&self, path: &Path) -> io::Result<Dataset> {
        let header = self.header("{}".to_owned());
        let mut writer = DatasetWriter::new(BufWriter::new(File::create(path)?), &header)?;
        for first in (0..header.samples).step_by(SAMPLES_AT_ONCE) {
            for sample in self.samples(first..header.samples.min(first + SAMPLES_AT_ONCE)) {
                writer.push(&sample)?;
            }
        }
        writer.finish()?;
        Dataset::open(path)
    }

    /// The samples `numbers`.
    pub fn samples(&self, numbers: Range<usize>) -> Vec<Sample> {
        match self.users.training(self.wanted, numbers.clone()) {
            TrainingUsers::Channels(channels) => self.of_channels(numbers.start, &channels),
            TrainingUsers::Sweeps(sweeps) => {
                sweeps.iter().map(|sweep| self.of_sweep(sweep)).collect()
            }
        }
    }

    fn of_channels(&self, first: usize, channels: &[Channel]) -> Vec<Sample> {
        let site = self.users.site();
        let books = site.geometry().expect("users with channels have a geometry").books();
        let near = &books.near;
        let probes =
            self.probes.get_or_init(|| books.book(self.words.book).select(&self.words.indices));
        let signals = probes.responses(&stacked(near.elements(), channels, Channel::cascaded_rows));
        let lines_of_sight = stacked(near.elements(), channels, Channel::line_of_sight_rows);
        let tones = site.tones();

        let labels = match self.sweeps {
            Some(sweeps) => self.swept_labels(sweeps, near, first, channels),
            None => near.band_labels(&lines_of_sight, tones),
        };

        let mut samples = Vec::with_capacity(channels.len());
        for (user, label) in labels.into_iter().enumerate() {
            let mut readings = signals.on_tones(user, tones);
            add_direct(&mut readings, channels[user].direct_values());
            samples.push(Sample { label, readings, gains: Vec::new() });
        }
        if self.with_gains {
            let responses = near.responses(&lines_of_sight);
            let no_direct = vec![Complex32::ZERO; tones];
            for (user, sample) in samples.iter_mut().enumerate() {
                sample.gains = gains(&responses.mean_powers(user, &no_direct));
            }
        }
        samples
    }

    /// argmax over s of |d + wₛᵀh + noise|. Noise alone chooses between two copies of a codeword.
    fn swept_labels(
        &self,
        sweeps: NoisySweeps,
        near: &Codebook,
        first: usize,
        channels: &[Channel],
    ) -> Vec<u32> {
        let streams = Streams::new(sweeps.seed, Purpose::Training);
        let responses = near.responses(&stacked(near.elements(), channels, Channel::cascaded_rows));
        let mut labels = Vec::with_capacity(channels.len());
        for (user, channel) in channels.iter().enumerate() {
            let mut signals = responses.on_tones(user, self.users.site().tones());
            add_direct(&mut signals, channel.direct_values());
            let mut rng = streams.stream(LABEL_NOISE_PART, 0, (first + user) as u64);
            let readings = self.users.noise().read(&signals, sweeps.snr_range_db, &mut rng);
            labels.push(readings.strongest() as u32);
        }
        labels
    }

    fn of_sweep(&self, sweep: &[f32]) -> Sample {
        let amplitude = |&word: &u32| sweep[word as usize].sqrt().into();
        Sample {
            label: argmax(sweep.iter().copied()) as u32,
            readings: self.words.indices.iter().map(amplitude).collect(),
            gains: if self.with_gains { gains(sweep) } else { Vec::new() },
        }
    }
}

/// Each power over the highest, in 255ths.
fn gains(powers: &[f32]) -> Vec<u8> {
    let scale = 255.0 / powers.iter().copied().fold(1e-30, f32::max);
    powers.iter().map(|power| (power * scale + 0.5) as u8).collect()
}
