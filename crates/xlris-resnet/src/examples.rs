//! A dataset's samples as a network meets them: with fresh noise, in batches.

use rand::rngs::ChaCha8Rng;
use rayon::prelude::*;
use xlris_base::random::{Part, Streams, uniform};
use xlris_dataset::Dataset;
use xlris_geometry::Span;

use crate::engine::Minibatch;
use crate::features::features;
use crate::layers::Dropout;
use crate::loss::{class, shares};
use crate::{Design, Result};

/// One use of a stored sample within an epoch. Its number picks its noise.
#[derive(Clone, Copy)]
pub(crate) struct Visit {
    pub number: usize,
    pub sample: usize,
}

pub(crate) struct NoisySamples<'a> {
    pub dataset: &'a Dataset,
    pub design: Design,
    /// What raw readings are divided by.
    pub unit: f32,
    pub snr_range_db: Span,
    pub streams: Streams,
}

impl NoisySamples<'_> {
    /// A batch without dropout, and each sample's class.
    pub fn batch(&self, visits: &[Visit], noise_index: u64) -> Result<(Minibatch, Vec<usize>)> {
        let noise = self.dataset.header().noise;
        let target = self.design.target;
        let read = |visit: &Visit| {
            let sample = self.dataset.sample(visit.sample)?;
            let mut rng = self.streams.stream(Part::Noise, noise_index, visit.number as u64);
            let readings = noise.read(&sample.readings, self.snr_range_db, &mut rng);
            let input = features(&self.design, self.unit, &readings);
            Ok((input, shares(target, &sample), class(target, &sample)))
        };
        let mut batch = Minibatch::default();
        let mut classes = Vec::new();
        for example in visits.par_iter().map(read).collect::<Vec<Result<_>>>() {
            let (input, shares, class) = example?;
            batch.inputs.push(input);
            batch.targets.push(shares);
            classes.push(class);
        }
        Ok((batch, classes))
    }
}

/// For one sample: 0 for each dropped feature, and 1 / (1 − share) for the others.
pub(crate) fn dropout_factors(dropout: Dropout, rng: &mut ChaCha8Rng) -> Vec<f32> {
    let mut factors = vec![1.0 / (1.0 - dropout.share); dropout.features];
    for factor in &mut factors {
        if uniform(rng) < dropout.share.into() {
            *factor = 0.0;
        }
    }
    factors
}
