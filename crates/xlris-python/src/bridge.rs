//! Rust's threads do the work, and the thread that Python called from serves them.
//!
//! It watches for Ctrl-C and runs the user's functions, so those need no care about threads.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::ThreadId;
use std::time::Duration;

use pyo3::prelude::*;
use xlris_study::Observer;

use crate::error::{Error, raised};

/// Short enough that Ctrl-C feels immediate.
const SIGNAL_POLL: Duration = Duration::from_millis(50);
/// About as long as a short search.
const TURN_POLL: Duration = Duration::from_millis(2);

/// What a worker wants done on Python's thread.
pub type Callback = Box<dyn FnOnce(Python) -> PyResult<()> + Send>;

#[derive(Default)]
pub struct Bridge {
    /// The thread whose turn it is to serve.
    server: Mutex<Option<ThreadId>>,
    /// Set while its work goes on.
    jobs: Mutex<Option<Sender<Callback>>>,
    /// Set while that thread is inside a job and waits there for a worker.
    nested_jobs: Mutex<Option<Sender<Callback>>>,
    /// One for all calls, since a scheme that is kept holds on to its observer.
    interrupt: Arc<Interrupt>,
}

#[derive(Default)]
struct Interrupt(AtomicBool);

impl Observer for Interrupt {
    fn is_stopped(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Bridge {
    /// Does `work` on another thread. Ctrl-C or a job's exception stops it and is raised here.
    pub fn serve<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(Arc<dyn Observer>) -> anyhow::Result<T> + Send,
    ) -> PyResult<T> {
        self.wait_for_turn(py)?;
        let (sender, jobs) = mpsc::channel();
        *locked(&self.jobs) = Some(sender);
        let interrupt = &self.interrupt;
        interrupt.0.store(false, Ordering::Relaxed);
        let observer = interrupt.clone();
        let work_and_close = move || {
            // Even after a panic, or the serving thread would wait for ever.
            let outcome = catch_unwind(AssertUnwindSafe(|| work(observer)));
            *locked(&self.nested_jobs) = None;
            *locked(&self.jobs) = None;
            outcome
        };
        py.detach(move || {
            std::thread::scope(|scope| {
                let worker = scope.spawn(work_and_close);
                let served = do_jobs(jobs);
                interrupt.0.store(served.is_err(), Ordering::Relaxed);
                let outcome = worker.join().flatten();
                *locked(&self.server) = None;
                served.and(outcome.unwrap_or_else(|panic| resume_unwind(panic)).map_err(raised))
            })
        })
    }

    /// Queues a job. After an exception it is dropped undone, and with it the channels that it holds.
    pub fn send(&self, job: Callback) {
        if let Some(jobs) = &*locked(&self.jobs) {
            let _ = jobs.send(job);
        }
    }

    /// Waits for a job's value. There is none after an exception, which [`Self::serve`] raises.
    pub fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(Python) -> PyResult<T> + Send + 'static,
    ) -> Option<T> {
        let (reply, replies) = mpsc::channel();
        let job: Callback = Box::new(move |py| {
            let _ = reply.send(job(py)?);
            Ok(())
        });
        let nested_jobs = locked(&self.nested_jobs).clone();
        match nested_jobs {
            Some(jobs) => jobs.send(job).ok()?,
            None => self.send(job),
        }
        replies.recv().ok()
    }

    /// Does `work` for a job that waits on it, and that meanwhile does what [`Self::ask`] sends.
    pub fn nested<T>(&self, jobs: Sender<Callback>, work: impl FnOnce() -> T) -> T {
        *locked(&self.nested_jobs) = Some(jobs);
        let outcome = work();
        *locked(&self.nested_jobs) = None;
        outcome
    }

    /// Makes this thread the one that does the jobs, once no other is.
    fn wait_for_turn(&self, py: Python) -> PyResult<()> {
        let own = std::thread::current().id();
        loop {
            let mut server = locked(&self.server);
            match *server {
                None => {
                    *server = Some(own);
                    return Ok(());
                }
                Some(thread) if thread == own => {
                    return Err(Error::new_err(
                        "this study is already running the function that calls it: make a second \
                         Study",
                    ));
                }
                Some(_) => drop(server),
            }
            py.detach(|| std::thread::sleep(TURN_POLL));
            py.check_signals()?;
        }
    }
}

/// Returns when no more jobs can come, or at the first exception. Call it detached from Python.
pub fn do_jobs(jobs: Receiver<Callback>) -> PyResult<()> {
    loop {
        match jobs.recv_timeout(SIGNAL_POLL) {
            Ok(job) => Python::attach(job)?,
            Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}
