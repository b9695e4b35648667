//! Trained models out of the cache.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, ThreadId};

use xlris_schemes::Readings;
use xlris_schemes::learned::{Predictor, Scores};

use crate::cache::digest;
use crate::provenance::Provenance;
use crate::{Job, Network};

/// The job's model, if the file is there and whole.
pub(super) fn read(path: &Path, job: &Job) -> Option<Network> {
    load(&std::fs::read(path).ok()?, job)
}

pub(super) fn load(bytes: &[u8], job: &Job) -> Option<Network> {
    let model = job.spec.learner.load(bytes).ok()?;
    Some(Network {
        words: serde_json::from_str::<Provenance>(&model.trained_on).ok()?.into_words(),
        predictor: Arc::new(MemoizedPredictor { model: model.predictor, last: Mutex::default() }),
        history: model.history,
        digest: digest([bytes]),
    })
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
