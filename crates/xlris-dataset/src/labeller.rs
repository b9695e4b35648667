//! From training users to noiseless samples.

use std::fs::File;
use std::io::{self, BufWriter};
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use num_complex::Complex32;
use xlris_base::argmax;
use xlris_channel::Channel;
use xlris_codebook::Selection;
use xlris_link::Words;
use xlris_sim::{TrainingUsers, Users, add_direct, stacked};

use crate::sample::Sample;
use crate::stored::{Dataset, DatasetWriter, Header};

/// Enough users to share the products with the codebook.
const SAMPLES_AT_ONCE: usize = 256;

/// Reads some codewords for each training user, and labels it with its best near codeword.
pub struct Labeller<'a> {
    users: &'a dyn Users,
    words: &'a Words,
    wanted: usize,
    with_gains: bool,
    /// The weights of `words`, which only users with channels need.
    probes: OnceLock<Selection>,
}

impl<'a> Labeller<'a> {
    /// For `wanted` samples that read `words`, or as many as a file has users. With `with_gains` they
    /// hold every codeword's gain too.
    pub fn new(users: &'a dyn Users, words: &'a Words, wanted: usize, with_gains: bool) -> Self {
        Self { users, words, wanted, with_gains, probes: OnceLock::new() }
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
        match self.users.training(self.wanted, numbers) {
            TrainingUsers::Channels(channels) => self.of_channels(&channels),
            TrainingUsers::Sweeps(sweeps) => {
                sweeps.iter().map(|sweep| self.of_sweep(sweep)).collect()
            }
        }
    }

    fn of_channels(&self, channels: &[Channel]) -> Vec<Sample> {
        let site = self.users.site();
        let books = site.geometry().expect("users with channels have a geometry").books();
        let near = &books.near;
        let probes =
            self.probes.get_or_init(|| books.book(self.words.book).select(&self.words.indices));
        let signals = probes.responses(&stacked(near.elements(), channels, Channel::cascaded_rows));
        let lines_of_sight = stacked(near.elements(), channels, Channel::line_of_sight_rows);
        let tones = site.tones();

        let mut samples = Vec::with_capacity(channels.len());
        for (user, label) in near.band_labels(&lines_of_sight, tones).into_iter().enumerate() {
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
