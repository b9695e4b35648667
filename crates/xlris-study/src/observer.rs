//! Progress, and the request to stop.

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

/// An observer that shows nothing and never stops a run.
pub struct Silent;

impl Observer for Silent {}
