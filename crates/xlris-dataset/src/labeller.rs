//! Training users into labelled samples.

use std::ops::Range;

use num_complex::Complex32;
use xlris_channel::random::Purpose;
use xlris_codebook::{BookId, Codebook, Codebooks, argmax};

use crate::{Recording, Sample, Source};

/// Makes noiseless samples of one set of probes. [`Source::labeller`] gives one.
pub struct Labeller<'a> {
    users: Users<'a>,
    with_gains: bool,
}

enum Users<'a> {
    Recorded { recording: &'a Recording, words: &'a [u32] },
    Simulated { source: &'a Source, near: &'a Codebook, probes: Box<Codebook> },
}

impl<'a> Labeller<'a> {
    pub(crate) fn recorded(recording: &'a Recording, words: &'a [u32], with_gains: bool) -> Self {
        Self { users: Users::Recorded { recording, words }, with_gains }
    }

    pub(crate) fn simulated(
        source: &'a Source,
        books: &'a Codebooks,
        book: BookId,
        words: &[u32],
        with_gains: bool,
    ) -> Self {
        let probes = Box::new(books.book(book).select(words));
        Self { users: Users::Simulated { source, near: &books.near, probes }, with_gains }
    }

    /// The samples of the training users `users`.
    pub fn samples(&self, users: Range<usize>) -> Vec<Sample> {
        match &self.users {
            Users::Recorded { recording, words } => {
                let sample = |sweep: &Vec<f32>| Sample {
                    label: argmax(sweep.iter().copied()) as u32,
                    readings: words
                        .iter()
                        .map(|&word| sweep[word as usize].sqrt().into())
                        .collect(),
                    gains: if self.with_gains { Sample::gains_of(sweep) } else { Vec::new() },
                };
                recording.training[users].iter().map(sample).collect()
            }
            Users::Simulated { source, near, probes } => {
                let channels = source.channels(Purpose::Training, users, 1);
                let readings = probes.responses(&channels.cascaded);
                let mut samples: Vec<Sample> =
                    (readings.rows().zip(near.labels(&channels.strongest)))
                        .map(|(readings, label)| Sample {
                            label,
                            readings: probes.spread(readings),
                            gains: Vec::new(),
                        })
                        .collect();
                if self.with_gains {
                    for (sample, responses) in
                        samples.iter_mut().zip(near.responses(&channels.strongest).rows())
                    {
                        sample.gains = Sample::gains_of(
                            &responses.iter().map(Complex32::norm_sqr).collect::<Vec<_>>(),
                        );
                    }
                }
                samples
            }
        }
    }
}
