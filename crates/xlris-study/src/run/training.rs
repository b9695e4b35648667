//! Datasets and models into the cache.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use itertools::Itertools;
use rayon::prelude::*;
use xlris_dataset::{Dataset, DatasetWriter, Labeller, Sample};

use super::networks;
use super::runner::Runner;
use super::scoring::ranges;
use super::spare_threads::SpareThreads;
use crate::cache::write_whole;
use crate::provenance::Provenance;
use crate::{EntryKind, Error, Experiment, Job, Result, TrainingRun};

/// Chunks that a thread labels between two writes, so that few wait for the slowest.
const CHUNKS_A_THREAD: usize = 4;

impl Runner {
    /// Where a job's model is kept.
    pub fn model_path(&self, job: &Job) -> PathBuf {
        self.cache.path(&job.key(), EntryKind::Model)
    }

    /// Whether the cache holds a job's model, whole.
    pub fn is_trained(&self, job: &Job) -> bool {
        networks::read(&self.model_path(job), job).is_some()
    }

    /// Opens a job's dataset, after making it if the cache lacks it.
    pub fn dataset(&mut self, job: &Job) -> Result<Dataset> {
        let experiment = Experiment::sharing(&job.case.conditions, &self.last_site)?;
        let path = self.cache.path(&job.dataset_key(), EntryKind::Dataset);
        let wanted = job.case.conditions.training().samples;
        let write = || write_whole(&path, |out| self.label(job, &experiment, wanted, out, &path));
        let title = format!("labelling samples for {}", job.variant.name);
        let make = || self.observer.stage(&title, write);
        self.cache.get_or_make(&path, &*self.observer, |path| Dataset::open(path).ok(), make)
    }

    /// Writes a job's dataset of up to `wanted` samples to `out`, which will become the file `path`.
    pub(super) fn label(
        &self,
        job: &Job,
        experiment: &Experiment,
        wanted: usize,
        out: &mut dyn Write,
        path: &Path,
    ) -> Result<()> {
        let conditions = &job.case.conditions;
        let users = experiment.users();
        let words = job.words(experiment.site())?;
        let samples = users.training_users(wanted);
        let provenance = Provenance {
            fingerprint: conditions.fingerprint().clone(),
            seed: conditions.seed(),
            probes: job.spec.probes,
            indices: words.indices.clone(),
        };
        let labeller = Labeller::new(users, &words, samples, job.spec.gain_count > 0)
            .by_sweeps(conditions.labelling_sweeps());
        // Through a value, whose keys are sorted.
        let header = labeller.header(serde_json::json!(provenance).to_string());
        let mut writer = DatasetWriter::new(out, &header).map_err(Error::io("write", path))?;

        let chunks = ranges(samples, job.case.chunk_samples());
        let at_once = CHUNKS_A_THREAD * self.pool.current_num_threads();
        for group in chunks.chunks(job.case.labelling_memory().workers(at_once)) {
            self.observer.carry_on()?;
            let labelled: Vec<Vec<Sample>> = self.pool.install(|| {
                group.par_iter().map(|numbers| labeller.samples(numbers.clone())).collect()
            });
            for chunk in labelled {
                for sample in &chunk {
                    writer.push(sample).map_err(Error::io("write", path))?;
                }
                self.observer.advance(chunk.len() as f64 / samples as f64);
            }
        }
        writer.finish().map_err(Error::io("write", path))
    }

    /// Trains the networks that the cache lacks: one on each thread, and fewer on several each.
    pub fn train(&mut self, jobs: &[Job]) -> Result<()> {
        let mut jobs: Vec<Job> = jobs.iter().copied().filter(|job| !self.is_trained(job)).collect();
        for job in &jobs {
            job.spec.learner.check_machine(job.case.conditions.training())?;
        }
        for job in jobs.iter().unique_by(|job| job.dataset_key()) {
            self.dataset(job)?;
        }
        let title = match jobs.len() {
            0 => return Ok(()),
            1 => "training 1 network".to_owned(),
            count => format!("training {count} networks"),
        };
        // The longest first, so that no thread is left with one at the end.
        jobs.sort_by(|a, b| b.training_flops().total_cmp(&a.training_flops()));
        let mut workers = self.pool.current_num_threads().min(jobs.len());
        for job in &jobs {
            workers = job.training_memory().workers(workers);
        }
        let queue = Queue {
            threads: SpareThreads::new(self.pool.current_num_threads(), workers),
            jobs,
            taken: AtomicUsize::new(0),
            failure: OnceLock::new(),
        };

        // A thread of the pool could take up a second job while it waits inside its first.
        let work = || {
            thread::scope(|scope| {
                for _ in 0..workers {
                    scope.spawn(|| self.work(&queue));
                }
            })
        };
        self.observer.stage(&title, work);
        queue.failure.into_inner().map_or(Ok(()), Err)
    }

    fn work(&self, queue: &Queue) {
        while let Some(job) = queue.jobs.get(queue.taken.fetch_add(1, Ordering::Relaxed)) {
            let path = self.model_path(job);
            let read = |path: &Path| networks::read(path, job).map(drop);
            let make = || self.train_one(job, &path, queue);
            if let Err(error) = self.cache.get_or_make(&path, &*self.observer, read, make) {
                let _ = queue.failure.set(error);
                return;
            }
        }
        queue.threads.retire_worker();
    }

    fn train_one(&self, job: &Job, path: &Path, queue: &Queue) -> Result<()> {
        let conditions = &job.case.conditions;
        let dataset_path = self.cache.path(&job.dataset_key(), EntryKind::Dataset);
        let dataset = Dataset::open(&dataset_path).map_err(Error::io("read", &dataset_path))?;
        let checkpoint = self.cache.path(&job.key(), EntryKind::Checkpoint);
        let epoch_share = queue.share_of(job) / conditions.training().epochs as f64;
        let advance = |epochs: f64| {
            self.observer.advance(epoch_share * epochs);
            if queue.failure.get().is_some() {
                Err(Error::Stopped)
            } else {
                self.observer.carry_on()
            }
        };
        let model = job.spec.learner.train(&TrainingRun {
            dataset: &dataset,
            training: conditions.training(),
            seed: conditions.training().seed.unwrap_or(conditions.seed()),
            checkpoint: &checkpoint,
            advance: &advance,
            threads: &queue.threads,
        })?;
        write_whole(path, |out| out.write_all(&model).map_err(Error::io("write", path)))?;
        let _ = std::fs::remove_file(&checkpoint);
        Ok(())
    }
}

/// The jobs that the training threads take from.
struct Queue<'a> {
    jobs: Vec<Job<'a>>,
    taken: AtomicUsize,
    /// The first, which stops the other threads.
    failure: OnceLock<Error>,
    threads: SpareThreads,
}

impl Queue<'_> {
    /// A job's part of the stage: an equal one where no learner gives its cost.
    fn share_of(&self, job: &Job) -> f64 {
        let flops: f64 = self.jobs.iter().map(Job::training_flops).sum();
        if flops > 0.0 { job.training_flops() / flops } else { 1.0 / self.jobs.len() as f64 }
    }
}
