//! Timing a few labels and a few steps of a training.

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use itertools::Itertools;
use xlris_dataset::Dataset;
use xlris_schemes::learned::{Device, Training};

use crate::cache::write_whole;
use crate::run::{SpareThreads, networks};
use crate::{Error, Experiment, Job, Network, Result, Runner, TrainingRun};

/// The first step warms up, and the others are timed.
const STEPS: usize = 2;
/// A larger batch takes about as long for each of its samples.
const MOST_BATCH: usize = 128;
/// A guess at how many threads one training keeps busy, since its steps are short.
const THREADS_A_NETWORK: usize = 4;

/// The trainings that have been sampled.
#[derive(Default)]
pub(super) struct TrainingTimes {
    sampled: Vec<JobTime>,
    /// What the sites' first labels took.
    set_up_seconds: f64,
}

struct JobTime {
    learner: String,
    sample_flops: f64,
    seconds_a_label: f64,
    seconds_to_start: f64,
    /// For one sample in one epoch.
    seconds_a_sample: f64,
    /// For putting the model into bytes, which each checkpoint repeats.
    seconds_to_save: f64,
}

impl TrainingTimes {
    /// Times a job on a small dataset in a temporary folder, and gives that barely trained model.
    pub fn sample(
        &mut self,
        runner: &Runner,
        job: &Job,
        experiment: &Experiment,
    ) -> Result<Network> {
        let whole = job.case.conditions.training();
        let batch = whole.batch.min(whole.samples).min(MOST_BATCH);
        // Every tenth sample validates.
        let samples = STEPS * batch + STEPS * batch / 9;
        let device = if whole.device == Device::Cuda { Device::Cpu } else { whole.device };
        let training = Training { samples, epochs: 1, batch, device, ..whole.clone() };
        job.spec.learner.check_machine(&training)?;

        let start = Instant::now();
        runner.label(job, experiment, 1, &mut io::sink(), Path::new(""))?;
        self.set_up_seconds += start.elapsed().as_secs_f64();

        let folder = tempfile::tempdir().map_err(Error::io("write", &std::env::temp_dir()))?;
        let path = folder.path().join("dataset");
        let start = Instant::now();
        write_whole(&path, |out| runner.label(job, experiment, samples, out, &path))?;
        let dataset = Dataset::open(&path).map_err(Error::io("read", &path))?;
        let seconds_a_label = start.elapsed().as_secs_f64() / dataset.header().samples as f64;

        let start = Instant::now();
        // When the learner reported progress, and how much.
        let reports = Mutex::new(Vec::new());
        let reports = || reports.lock().unwrap_or_else(PoisonError::into_inner);
        let advance = |epochs: f64| {
            if epochs > 0.0 {
                reports().push((start.elapsed().as_secs_f64(), epochs));
            }
            runner.observer.carry_on()
        };
        let model = job.spec.learner.train(&TrainingRun {
            dataset: &dataset,
            training: &training,
            seed: job.case.conditions.seed(),
            checkpoint: &folder.path().join("checkpoint"),
            advance: &advance,
            threads: &SpareThreads::new(1, 1),
        })?;
        let [seconds_to_start, epoch_seconds, seconds_to_save] =
            phases(&reports(), start.elapsed().as_secs_f64());
        self.sampled.push(JobTime {
            learner: job.spec.learner.name().to_owned(),
            sample_flops: job.cost().sample_flops,
            seconds_a_label,
            seconds_to_start,
            seconds_a_sample: epoch_seconds / samples as f64,
            seconds_to_save,
        });
        let unreadable = || Error::Training("a learner cannot load its own model".into());
        networks::load(&model, job).ok_or_else(unreadable)
    }

    /// A job that was not sampled goes by its learner's nearest in operations, in proportion to them.
    pub fn seconds(&self, jobs: &[Job], threads: usize) -> f64 {
        let jobs: Vec<&Job> = jobs.iter().unique_by(|job| job.key()).collect();
        let mut datasets = HashSet::new();
        let mut labelling = 0.0;
        let mut training = 0.0;
        for job in &jobs {
            let flops = job.cost().sample_flops;
            let scale = |time: &JobTime| flops.max(1.0) / time.sample_flops.max(1.0);
            let distance = |time: &JobTime| scale(time).ln().abs();
            let alike = self.sampled.iter().filter(|time| time.learner == job.spec.learner.name());
            let Some(time) = alike.min_by(|a, b| distance(a).total_cmp(&distance(b))) else {
                continue;
            };
            let Training { samples, epochs, .. } = *job.case.conditions.training();
            if datasets.insert(job.dataset_key()) {
                labelling += time.seconds_a_label * samples as f64;
            }
            let epoch = time.seconds_a_sample * samples as f64 + time.seconds_to_save;
            training += scale(time) * (time.seconds_to_start + epoch * epochs as f64);
        }
        let trainers = threads.min(THREADS_A_NETWORK * jobs.len()).max(1);
        self.set_up_seconds + labelling / threads.max(1) as f64 + training / trainers as f64
    }
}

/// The seconds before a training's one epoch, within it and after it, from its `reports` of a time and
/// a share of the epoch. With fewer than two, all of its time counts as the epoch's.
fn phases(reports: &[(f64, f64)], seconds: f64) -> [f64; 3] {
    let [(first, _), .., (last, _)] = *reports else { return [0.0, seconds, 0.0] };
    let epoch = (last - first) / reports[1..].iter().map(|(_, share)| share).sum::<f64>();
    [(last - epoch).max(0.0), epoch, seconds - last]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_start_does_not_count_for_every_epoch() {
        assert_eq!(phases(&[(6.0, 0.25), (7.0, 0.25), (9.0, 0.5)], 9.5), [5.0, 4.0, 0.5]);
        assert_eq!(phases(&[(6.0, 1.0)], 7.0), [0.0, 7.0, 0.0]);
    }
}
