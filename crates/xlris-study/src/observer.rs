//! Progress, and the request to stop.

use crate::{Error, Result};

/// Watches a run, from any thread.
pub trait Observer: Send + Sync {
    /// A stage starts. The one before has ended.
    fn begin(&self, _title: &str) {}

    /// This share of the stage has just been done.
    fn advance(&self, _share: f64) {}

    /// The stage has ended.
    fn end(&self) {}

    /// Something that the user should know, such as that a stage's results came from the cache.
    fn remark(&self, _line: &str) {}

    /// Whether the run should stop as soon as it can.
    fn is_stopped(&self) -> bool {
        false
    }
}

impl dyn Observer + '_ {
    /// Fails if the run should stop.
    pub(crate) fn carry_on(&self) -> Result<()> {
        if self.is_stopped() { Err(Error::Stopped) } else { Ok(()) }
    }

    /// Does `work` as a stage, which ends whether or not it fails.
    pub(crate) fn stage<T>(&self, title: &str, work: impl FnOnce() -> T) -> T {
        self.begin(title);
        let outcome = work();
        self.end();
        outcome
    }
}

/// An observer that shows nothing and never stops a run.
pub struct Silent;

impl Observer for Silent {}
