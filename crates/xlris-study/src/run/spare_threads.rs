//! How the trainings that run side by side share the threads.
//!
//! Each gets a pool of its own. In a common one, a thread that waits within one training would take
//! up another, and hold the first up.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Result;

/// Each worker has one thread for itself, and borrows its share of the others.
pub(crate) struct SpareThreads(Mutex<Counts>);

struct Counts {
    threads: usize,
    workers: usize,
    lent: usize,
}

impl SpareThreads {
    pub fn new(threads: usize, workers: usize) -> Self {
        Self(Mutex::new(Counts { threads, workers, lent: 0 }))
    }

    /// A worker has no more to do, and leaves its thread to the others.
    pub fn retire_worker(&self) {
        self.counts().workers -= 1;
    }

    /// Runs `work` on a worker's own thread and on those that it can borrow.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Result<T> {
        let borrowed = self.borrow();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1 + borrowed).build();
        let result = pool.map(|pool| pool.install(work));
        self.counts().lent -= borrowed;
        Ok(result?)
    }

    fn borrow(&self) -> usize {
        let mut counts = self.counts();
        let spare = counts.threads - counts.workers;
        let borrowed = spare.div_ceil(counts.workers).min(spare - counts.lent);
        counts.lent += borrowed;
        borrowed
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use rayon::current_num_threads;

    use super::*;

    #[test]
    fn workers_use_all_threads_and_no_more() {
        let threads = SpareThreads::new(5, 2);
        let side_by_side = || [current_num_threads(), threads.run(current_num_threads).unwrap()];
        assert_eq!(threads.run(side_by_side).unwrap(), [3, 2]);
        threads.retire_worker();
        assert_eq!(threads.run(current_num_threads).unwrap(), 5);
    }
}
