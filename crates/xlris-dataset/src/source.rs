//! Where a study's users come from.

use std::ops::Range;
use std::sync::Arc;

use num_complex::Complex32;
use xlris_channel::random::{Purpose, Streams};
use xlris_channel::{ChannelModel, Impairments, Receiver};
use xlris_codebook::{BookId, Codebooks, Matrix, ReadingKind, power};
use xlris_geometry::Point;

use crate::replay::Replay;
use crate::simulation::{Simulation, Vectors};
use crate::{Batch, Labeller, Noise, Recording};

/// Cascaded channels from outside, such as a ray tracer's: one row of N for each user, none of them zero.
#[derive(Clone, Debug, PartialEq)]
pub struct ImportedChannels {
    /// The users that schemes may learn from.
    pub training: Matrix,
    /// The users that schemes are scored on.
    pub test: Matrix,
}

/// Training users and test users, which never meet.
///
/// Every method that takes `books` panics without them, unless the source is a recording.
#[derive(Clone, Debug)]
pub struct Source {
    origin: Origin,
    noise: Noise,
    seed: u64,
}

#[derive(Clone, Debug)]
enum Origin {
    Simulated { test: Box<ChannelModel>, training: Box<ChannelModel> },
    Imported(Arc<ImportedChannels>),
    Recorded(Arc<Recording>),
}

/// The channels of some users, a row or an entry for each.
#[derive(Clone, Debug)]
pub struct Channels {
    /// h: users × N.
    pub cascaded: Matrix,
    /// c, of norm 1 on ideal hardware: users × N.
    pub strongest: Matrix,
    /// What bypasses the surface.
    pub direct: Vec<Complex32>,
    /// Where the users are; empty for imported channels.
    pub positions: Vec<Point>,
}

impl Source {
    /// Users drawn from a model. Training never meets its impairments.
    pub fn simulated(model: ChannelModel, readings: ReadingKind, seed: u64) -> Self {
        let origin = Origin::Simulated { training: Box::new(model.ideal()), test: Box::new(model) };
        Self { origin, noise: Noise::Thermal(readings), seed }
    }

    /// Users with given channels. Beams are scored on the whole channel, as no path is known.
    pub fn imported(channels: Arc<ImportedChannels>, readings: ReadingKind, seed: u64) -> Self {
        Self { origin: Origin::Imported(channels), noise: Noise::Thermal(readings), seed }
    }

    /// Recorded sweeps, read back with a Gaussian error of `jitter_db` rms.
    pub fn recorded(recording: Arc<Recording>, jitter_db: f64, seed: u64) -> Self {
        Self {
            origin: Origin::Recorded(recording),
            noise: Noise::Jitter { db: jitter_db as f32 },
            seed,
        }
    }

    /// What stands between a noiseless sample and a reading.
    pub fn noise(&self) -> Noise {
        self.noise
    }

    /// The numbers of training and test users, where they are finite.
    pub fn sizes(&self) -> Option<(usize, usize)> {
        match &self.origin {
            Origin::Simulated { .. } => None,
            Origin::Imported(channels) => {
                Some((channels.training.height(), channels.test.height()))
            }
            Origin::Recorded(recording) => Some((recording.training.len(), recording.test.len())),
        }
    }

    /// `wanted` training users, or as many as a file has if that is fewer.
    pub fn training_users(&self, wanted: usize) -> usize {
        self.sizes().map_or(wanted, |(training, _)| training.min(wanted))
    }

    /// The test users of `trials`, `user_count` in each.
    pub fn batch<'a>(
        &'a self,
        books: Option<&'a Codebooks>,
        trials: Range<usize>,
        user_count: usize,
    ) -> Box<dyn Batch + 'a> {
        let users = trials.start * user_count..trials.end * user_count;
        let impairments = match &self.origin {
            Origin::Simulated { test, .. } => test.impairments(),
            _ => &Impairments::default(),
        };
        let streams = Streams::new(self.seed, Purpose::Test);
        let receiver = |user: usize| {
            Receiver::new(
                impairments,
                streams,
                (user / user_count) as u64,
                (user % user_count) as u64,
            )
        };
        let receivers = users.clone().map(receiver).collect();
        match (&self.origin, self.noise) {
            (Origin::Recorded(recording), Noise::Jitter { db }) => {
                Box::new(Replay { sweeps: &recording.test[users], receivers, jitter_db: db })
            }
            _ => {
                let books = books.expect("channels need codebooks");
                let Channels { cascaded, strongest, direct, positions } =
                    self.channels(Purpose::Test, users, user_count);
                let cascaded = Vectors::new(books, cascaded);
                let kind = self.noise.kind();
                Box::new(Simulation {
                    cascaded,
                    strongest,
                    direct,
                    positions,
                    receivers,
                    kind,
                    labels: Default::default(),
                })
            }
        }
    }

    /// The channels of some test or training users, numbered through trials of `user_count`.
    ///
    /// # Panics
    /// For a recording.
    pub fn channels(&self, purpose: Purpose, users: Range<usize>, user_count: usize) -> Channels {
        match &self.origin {
            Origin::Simulated { test, training } => {
                let (model, streams) = (
                    if purpose == Purpose::Test { test } else { training },
                    Streams::new(self.seed, purpose),
                );
                let drawn: Vec<_> = users
                    .map(|user| {
                        model.channel(
                            streams,
                            (user / user_count) as u64,
                            (user % user_count) as u64,
                        )
                    })
                    .collect();
                let elements = model.layout().surface().elements();
                Channels {
                    cascaded: Matrix::from_rows(
                        elements,
                        drawn.iter().map(|channel| &channel.cascaded),
                    ),
                    strongest: Matrix::from_rows(
                        elements,
                        drawn.iter().map(|channel| &channel.strongest),
                    ),
                    direct: drawn.iter().map(|channel| channel.direct).collect(),
                    positions: drawn.iter().map(|channel| channel.user).collect(),
                }
            }
            Origin::Imported(channels) => {
                let all =
                    if purpose == Purpose::Test { &channels.test } else { &channels.training };
                let cascaded =
                    Matrix::from_rows(all.width(), users.clone().map(|user| all.row(user)));
                let mut strongest = cascaded.clone();
                for row in strongest.rows_mut() {
                    let norm = power(row).sqrt();
                    row.iter_mut().for_each(|value| *value /= norm);
                }
                Channels {
                    cascaded,
                    strongest,
                    direct: vec![Complex32::ZERO; users.len()],
                    positions: Vec::new(),
                }
            }
            Origin::Recorded(_) => panic!("a recording has no channels"),
        }
    }

    /// Makes samples that read the codewords `words` of `book`, with every codeword's gain if asked.
    pub fn labeller<'a>(
        &'a self,
        books: Option<&'a Codebooks>,
        book: BookId,
        words: &'a [u32],
        with_gains: bool,
    ) -> Labeller<'a> {
        match &self.origin {
            Origin::Recorded(recording) => Labeller::recorded(recording, words, with_gains),
            _ => Labeller::simulated(
                self,
                books.expect("channels need codebooks"),
                book,
                words,
                with_gains,
            ),
        }
    }

    /// The noiseless power of every distinct near codeword, a row for each of the training users `users`.
    pub fn sweeps(&self, books: Option<&Codebooks>, users: Range<usize>) -> Vec<Vec<f32>> {
        if let Origin::Recorded(recording) = &self.origin {
            return recording.training[users].to_vec();
        }
        let responses = books
            .expect("channels need codebooks")
            .near
            .responses(&self.channels(Purpose::Training, users, 1).cascaded);
        responses.rows().map(|row| row.iter().map(Complex32::norm_sqr).collect()).collect()
    }
}
