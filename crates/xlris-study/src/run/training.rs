//! Datasets and networks, through the cache.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, ThreadId};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xlris_codebook::{BookId, Readings};
use xlris_dataset::{Dataset, DatasetWriter, Header, Sample};
use xlris_resnet::{Model, Trainer};
use xlris_schemes::learned::{Predictor, Scores, Words};

use super::{Job, ProbeSet, Runner, Trained};
use crate::{Cache, Error, Result, World};

/// What a dataset, and a model that learned from it, say of their origin.
#[derive(Serialize, Deserialize)]
pub(crate) struct Provenance {
    pub setting: serde_json::Value,
    seed: u64,
    pub probes: ProbeSet,
    pub indices: Vec<u32>,
}

impl Provenance {
    pub fn of(model: &Model) -> Option<Self> {
        serde_json::from_str(model.trained_on()).ok()
    }

    pub fn words(self) -> Words {
        Words {
            book: if self.probes == ProbeSet::Far { BookId::Far } else { BookId::Near },
            indices: self.indices,
        }
    }
}

fn read_model(path: &Path) -> Option<Model> {
    Model::from_bytes(&std::fs::read(path).ok()?).ok()
}

impl Runner {
    /// Where a job's model is kept.
    pub fn model_path(&self, job: &Job) -> PathBuf {
        self.cache.path(&job.key(), "safetensors")
    }

    fn dataset_path(&self, job: &Job) -> PathBuf {
        self.cache.path(&job.dataset_key(), "dataset")
    }

    /// Whether the cache holds a job's model, whole.
    pub fn is_trained(&self, job: &Job) -> bool {
        read_model(&self.model_path(job)).is_some()
    }

    /// Opens a job's dataset, after making it if the cache lacks it.
    pub fn dataset(&mut self, job: &Job) -> Result<Dataset> {
        let world = self.places.open(&job.case.setting)?;
        let path = self.dataset_path(job);
        let make = || {
            self.observer.begin(&format!("labelling samples for {}", job.variant.name));
            let written = Cache::write(&path, |out| self.write_dataset(job, &world, out, &path));
            self.observer.end();
            written
        };
        self.cache.get_or_make(&path, &*self.observer, |path| Dataset::open(path).ok(), make)
    }

    fn write_dataset(
        &self,
        job: &Job,
        world: &World,
        out: &mut dyn std::io::Write,
        path: &Path,
    ) -> Result<()> {
        let (setting, source, lesson) = (&job.case.setting, world.source(), job.lesson);
        let Words { book, indices } = lesson.probes.words(world.site())?;
        let samples = source.training_users(setting.training().samples);
        let provenance = Provenance {
            setting: setting.description(),
            seed: setting.seed(),
            probes: lesson.probes,
            indices: indices.clone(),
        };
        let description = serde_json::json!(provenance).to_string();
        let header = Header {
            description,
            samples,
            probes: indices.len(),
            gains: lesson.gains,
            noise: source.noise(),
        };
        let mut writer = DatasetWriter::new(out, &header).map_err(Error::io("write", path))?;

        let size = job.case.sizes.chunk_users(256);
        let chunks: Vec<_> =
            (0..samples).step_by(size).map(|first| first..samples.min(first + size)).collect();
        let bytes = (job.case.shared_bytes(), size as f64 * job.case.sizes.user_bytes());
        let labeller = source.labeller(world.site().books(), book, &indices, lesson.gains > 0);
        for group in chunks.chunks(job.case.workers(bytes, 4 * self.pool.current_num_threads())) {
            if self.observer.is_stopped() {
                return Err(Error::Stopped);
            }
            let labelled: Vec<Vec<Sample>> = self.pool.install(|| {
                group.par_iter().map(|users| labeller.samples(users.clone())).collect()
            });
            for chunk in labelled {
                chunk
                    .iter()
                    .try_for_each(|sample| writer.push(sample))
                    .map_err(Error::io("write", path))?;
                self.observer.advance(chunk.len() as f64 / samples as f64);
            }
        }
        writer.finish().map_err(Error::io("write", path))
    }

    /// Trains the networks that the cache lacks, one on each thread.
    pub fn train(&mut self, jobs: &[Job]) -> Result<()> {
        let mut missing: Vec<&Job> = jobs.iter().filter(|job| !self.is_trained(job)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let mut labelled = HashSet::new();
        for job in missing.iter().filter(|job| labelled.insert(job.dataset_key())) {
            self.dataset(job)?;
        }
        // The longest first, so that no thread is left with one at the end.
        missing.sort_by(|a, b| b.training_flops().total_cmp(&a.training_flops()));
        let total: f64 = missing.iter().map(|job| job.training_flops()).sum();
        let fitting = |job: &&Job| {
            job.case.workers(
                (job.case.shared_bytes(), job.training_bytes()),
                self.pool.current_num_threads(),
            )
        };
        let workers = missing.iter().map(fitting).fold(missing.len(), usize::min);

        let (next, failed, runner) = (AtomicUsize::new(0), AtomicBool::new(false), &*self);
        let work = || {
            while let Some(job) = missing.get(next.fetch_add(1, Ordering::Relaxed)) {
                let path = runner.model_path(job);
                let train = || runner.train_one(job, job.training_flops() / total, &failed);
                let trained = runner.cache.get_or_make(
                    &path,
                    &*runner.observer,
                    |path| read_model(path).map(drop),
                    train,
                );
                trained.inspect_err(|_| failed.store(true, Ordering::Relaxed))?;
            }
            Ok(())
        };
        self.observer.begin(&format!(
            "training {} network{}",
            missing.len(),
            if missing.len() == 1 { "" } else { "s" }
        ));
        // Plain threads: a thread of the pool could take up a second job while it waits inside its first.
        let mut errors: Vec<Error> = thread::scope(|scope| {
            let threads: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
            threads
                .into_iter()
                .filter_map(|thread| {
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).err()
                })
                .collect()
        });
        self.observer.end();
        errors.sort_by_key(|error| matches!(error, Error::Stopped));
        errors.into_iter().next().map_or(Ok(()), Err)
    }

    /// `share` is this job's part of the stage.
    fn train_one(&self, job: &Job, share: f64, failed: &AtomicBool) -> Result<()> {
        let (setting, checkpoint) = (&job.case.setting, self.cache.path(&job.key(), "checkpoint"));
        let path = self.dataset_path(job);
        let dataset = Dataset::open(&path).map_err(Error::io("read", &path))?;
        let design =
            serde_json::from_value(job.lesson.design.clone()).expect("a lesson holds a design");
        let mut trainer = Trainer::new(design, setting.training(), &dataset, setting.seed())?;
        // Without a whole checkpoint the training starts again, and ends with the same weights.
        let _ = std::fs::read(&checkpoint).map(|bytes| trainer.resume(&bytes));
        let (epochs, save) = (setting.training().epochs, |path: &Path, bytes: Vec<u8>| {
            Cache::write(path, |out| out.write_all(&bytes).map_err(Error::io("write", path)))
        });
        let advance = |epochs_done: f64| self.observer.advance(share * epochs_done / epochs as f64);
        advance(trainer.history().len() as f64);
        while !trainer.is_finished() {
            let mut observe = |part| {
                advance(part);
                !self.observer.is_stopped() && !failed.load(Ordering::Relaxed)
            };
            trainer.run_epoch(&mut observe).map_err(|cause| {
                if matches!(cause, xlris_resnet::Error::Stopped) {
                    Error::Stopped
                } else {
                    cause.into()
                }
            })?;
            if !trainer.is_finished() {
                save(&checkpoint, trainer.checkpoint()?)?;
            }
        }
        advance((epochs - trainer.history().len()) as f64);
        save(&self.model_path(job), trainer.into_model()?.to_bytes()?)?;
        let _ = std::fs::remove_file(&checkpoint);
        Ok(())
    }

    /// A job's network from the cache, shared with the variants that `known` has served.
    pub(super) fn trained(
        &self,
        job: &Job,
        known: &mut HashMap<String, Trained>,
    ) -> Result<Trained> {
        if let Some(trained) = known.get(&job.key()) {
            return Ok(trained.clone());
        }
        let path = self.model_path(job);
        let lost = || {
            Error::io("read", &path)(std::io::Error::other(
                "it changed during the run: run the study again",
            ))
        };
        let model = read_model(&path).ok_or_else(lost)?;
        let trained = Trained {
            words: Provenance::of(&model).ok_or_else(lost)?.words(),
            history: model
                .history()
                .iter()
                .map(|epoch| {
                    [
                        epoch.loss,
                        epoch.validation_loss,
                        epoch.validation_accuracy,
                        epoch.learning_rate,
                    ]
                })
                .collect(),
            predictor: Arc::new(Remembering { model, last: Mutex::default() }),
        };
        known.insert(job.key(), trained.clone());
        Ok(trained)
    }
}

/// Answers a repeated question from memory: variants that differ in their shortlist ask the same one.
struct Remembering {
    model: Model,
    last: Mutex<HashMap<ThreadId, (Vec<Readings>, Scores)>>,
}

impl Predictor for Remembering {
    fn scores(&self, users: &[Readings]) -> xlris_schemes::Result<Scores> {
        let (thread, last) =
            (thread::current().id(), || self.last.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some((_, scores)) = last().get(&thread).filter(|(asked, _)| asked == users) {
            return Ok(scores.clone());
        }
        let scores = self.model.scores(users)?;
        last().insert(thread, (users.to_vec(), scores.clone()));
        Ok(scores)
    }
}
