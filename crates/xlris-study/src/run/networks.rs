//! Trained models out of the cache.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, ThreadId};

use xlris_schemes::Readings;
use xlris_schemes::learned::{Predictor, Scores};

use crate::cache::{Cache, EntryKind, digest};
use crate::error::{Error, Result};
use crate::job::Job;
use crate::learner::Network;
use crate::provenance::Provenance;

pub(super) fn model_path(cache: &Cache, job: &Job) -> PathBuf {
    cache.path(&job.key(), EntryKind::Model)
}

/// The job's model, if the file is there and whole.
pub(super) fn read(path: &Path, job: &Job) -> Option<Network> {
    load(&std::fs::read(path).ok()?, job)
}

fn load(bytes: &[u8], job: &Job) -> Option<Network> {
    let model = job.spec.learner.load(bytes).ok()?;
    Some(Network {
        words: Provenance::parse(&model.trained_on).ok()?.into_words(),
        predictor: Arc::new(MemoizedPredictor { model: model.predictor, last: Mutex::default() }),
        history: model.history,
        digest: digest([bytes]),
    })
}

/// The networks of one case. Each is read once, and its variants share it.
pub(super) struct LoadedNetworks {
    pub cache: Cache,
    by_path: HashMap<PathBuf, Network>,
}

impl LoadedNetworks {
    pub fn new(cache: Cache) -> Self {
        Self { cache, by_path: HashMap::new() }
    }

    pub fn holds(&self, job: &Job) -> bool {
        self.by_path.contains_key(&model_path(&self.cache, job))
    }

    /// Takes `model` for a job's, in place of the cache's.
    pub fn hold(&mut self, job: &Job, model: &[u8]) -> Result<()> {
        let unreadable = || Error::Training("a learner cannot load its own model".into());
        self.by_path.insert(model_path(&self.cache, job), load(model, job).ok_or_else(unreadable)?);
        Ok(())
    }

    pub fn get(&mut self, job: &Job) -> Result<Network> {
        let path = model_path(&self.cache, job);
        if let Some(network) = self.by_path.get(&path) {
            return Ok(network.clone());
        }
        let Some(network) = read(&path, job) else {
            let cause = io::Error::other("it changed during the run: run the study again");
            return Err(Error::io("read", &path)(cause));
        };
        self.by_path.insert(path, network.clone());
        Ok(network)
    }
}

/// Answers a repeated question from memory, as variants that differ in their shortlist ask it.
struct MemoizedPredictor {
    model: Arc<dyn Predictor>,
    /// Each thread scores users of its own.
    last: Mutex<HashMap<ThreadId, (Vec<Readings>, Scores)>>,
}

impl Predictor for MemoizedPredictor {
    fn scores(&self, users: &[Readings]) -> xlris_schemes::Result<Scores> {
        let thread = thread::current().id();
        let last = || self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((asked, scores)) = last().get(&thread)
            && asked == users
        {
            return Ok(scores.clone());
        }
        let scores = self.model.scores(users)?;
        last().insert(thread, (users.to_vec(), scores.clone()));
        Ok(scores)
    }
}
