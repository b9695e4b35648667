//! What a command may use of this machine.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use xlris_study::{Cache, Observer, Runner, threads_or_all};

const MAX_THREADS: usize = 1024;

#[derive(Args)]
pub(crate) struct Machine {
    /// Threads to use; results do not depend on them [default: every core]
    #[arg(long, value_name = "N", value_parser = parse_threads)]
    pub threads: Option<NonZero<usize>>,
    /// The folder for datasets, models and scores, which processes may share
    #[arg(long, value_name = "DIR", env = "XLRIS_CACHE", default_value = "xlris-cache")]
    pub cache: PathBuf,
    /// The disk space that cached scores may take; with 0, all trials are scored anew
    #[arg(long, value_name = "GB", env = "XLRIS_SCORES_GB", value_parser = parse_gigabytes)]
    #[arg(default_value_t = Cache::SCORE_LIMIT_BYTES as f64 / 1e9)]
    pub scores_gb: f64,
}

impl Machine {
    pub fn threads(&self) -> usize {
        threads_or_all(self.threads)
    }

    pub fn runner(&self, observer: &Arc<dyn Observer>) -> Result<Runner> {
        let cache = Cache::new(&self.cache).with_score_limit((self.scores_gb * 1e9) as u64);
        Ok(Runner::new(cache, self.threads, observer.clone())?)
    }
}

pub(crate) fn parse_gigabytes(text: &str) -> Result<f64, String> {
    match text.parse::<f64>() {
        Ok(gigabytes) if (0.0..=1e6).contains(&gigabytes) => Ok(gigabytes),
        _ => Err("give 0 to 1000000 gigabytes, as a plain number".to_owned()),
    }
}

pub(crate) fn parse_threads(text: &str) -> Result<NonZero<usize>, String> {
    match text.parse::<NonZero<usize>>() {
        Ok(count) if count.get() <= MAX_THREADS => Ok(count),
        _ => Err(format!("give 1 to {MAX_THREADS}")),
    }
}
