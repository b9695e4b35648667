//! Datasets and models into the cache.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use rayon::prelude::*;
use xlris_dataset::{Dataset, DatasetWriter, Labeller, Sample};

use super::networks;
use super::scoring::ranges;
use crate::cache::{Cache, EntryKind, write_whole};
use crate::error::{Error, Result};
use crate::experiment::Experiment;
use crate::job::Job;
use crate::learner::TrainingRun;
use crate::observer::Observer;
use crate::provenance::Provenance;
use crate::spare_threads::SpareThreads;

/// Chunks that a thread labels between two writes, so that few wait for the slowest.
const CHUNKS_A_THREAD: usize = 4;

pub(super) struct JobTrainer<'a> {
    pub cache: &'a Cache,
    pub pool: &'a rayon::ThreadPool,
    pub observer: &'a dyn Observer,
}

impl JobTrainer<'_> {
    fn dataset_path(&self, job: &Job) -> PathBuf {
        self.cache.path(&job.dataset_key(), EntryKind::Dataset)
    }

    pub fn dataset(&self, job: &Job, experiment: &Experiment) -> Result<Dataset> {
        let path = self.dataset_path(job);
        let make = || {
            self.observer.begin(&format!("labelling samples for {}", job.variant.name));
            let wanted = job.case.conditions.training().samples;
            let written = write_whole(&path, |out| self.label(job, experiment, wanted, out, &path));
            self.observer.end();
            written
        };
        self.cache.get_or_make(&path, self.observer, |path| Dataset::open(path).ok(), make)
    }

    /// Writes a job's dataset of up to `wanted` samples to `out`, which will become the file `path`.
    pub fn label(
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
        let labeller = Labeller::new(users, &words, samples, job.spec.gain_count > 0);
        let header = labeller.header(provenance.description());
        let mut writer = DatasetWriter::new(out, &header).map_err(Error::io("write", path))?;

        let chunks = ranges(samples, job.case.chunk_samples());
        let at_once = CHUNKS_A_THREAD * self.pool.current_num_threads();
        for group in chunks.chunks(job.case.labelling_memory().workers(at_once)) {
            if self.observer.is_stopped() {
                return Err(Error::Stopped);
            }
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

    /// Trains jobs whose datasets are in the cache: one on each thread, and fewer on several each.
    pub fn train(&self, mut jobs: Vec<Job>) -> Result<()> {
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
            has_failed: AtomicBool::new(false),
        };

        self.observer.begin(&title);
        let mut errors = Vec::new();
        // A thread of the pool could take up a second job while it waits inside its first.
        thread::scope(|scope| {
            let threads: Vec<_> = (0..workers).map(|_| scope.spawn(|| self.work(&queue))).collect();
            for thread in threads {
                let ended = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                errors.extend(ended.err());
            }
        });
        self.observer.end();
        // A failure stops the other threads, and is the one to report.
        match errors.into_iter().min_by_key(|error| matches!(error, Error::Stopped)) {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    fn work(&self, queue: &Queue) -> Result<()> {
        while let Some(job) = queue.next() {
            let path = networks::model_path(self.cache, job);
            let read = |path: &Path| networks::read(path, job).map(drop);
            let make = || self.train_one(job, &path, queue);
            if let Err(error) = self.cache.get_or_make(&path, self.observer, read, make) {
                queue.has_failed.store(true, Ordering::Relaxed);
                return Err(error);
            }
        }
        queue.threads.retire_worker();
        Ok(())
    }

    fn train_one(&self, job: &Job, path: &Path, queue: &Queue) -> Result<()> {
        let conditions = &job.case.conditions;
        let dataset_path = self.dataset_path(job);
        let dataset = Dataset::open(&dataset_path).map_err(Error::io("read", &dataset_path))?;
        let checkpoint = self.cache.path(&job.key(), EntryKind::Checkpoint);
        let epoch_share = queue.share_of(job) / conditions.training().epochs as f64;
        let advance = |epochs: f64| {
            self.observer.advance(epoch_share * epochs);
            if self.observer.is_stopped() || queue.has_failed.load(Ordering::Relaxed) {
                return Err(Error::Stopped);
            }
            Ok(())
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
    has_failed: AtomicBool,
    threads: SpareThreads,
}

impl<'a> Queue<'a> {
    fn next(&self) -> Option<&Job<'a>> {
        self.jobs.get(self.taken.fetch_add(1, Ordering::Relaxed))
    }

    /// A job's part of the stage: an equal one where no learner gives its cost.
    fn share_of(&self, job: &Job) -> f64 {
        let flops: f64 = self.jobs.iter().map(Job::training_flops).sum();
        if flops > 0.0 { job.training_flops() / flops } else { 1.0 / self.jobs.len() as f64 }
    }
}
