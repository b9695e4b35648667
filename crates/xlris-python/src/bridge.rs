//! Rust's threads do the work, and the thread that Python called from serves them.
//!
//! It watches for Ctrl-C and runs the schemes that are Python functions, so those need no care about threads.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use rand::Rng;
use serde::{Deserialize, Serialize};
use xlris_codebook::{Beam, Probe, Readings};
use xlris_geometry::within;
use xlris_schemes::{MAX_PILOTS, Scheme};
use xlris_study::{Observer, Recipe, Registry};

use crate::{Error, raised};

const SIGNAL_POLL: Duration = Duration::from_millis(50);

/// Codewords' indices, or beams' phases.
#[derive(FromPyObject)]
enum Probes {
    Words(Vec<u32>),
    Beams(Vec<Vec<f64>>),
}

impl Probes {
    fn checked(self) -> xlris_schemes::Result<Vec<Probe>> {
        match self {
            Self::Words(indices) => Ok(indices.into_iter().map(Probe::near).collect()),
            Self::Beams(beams) => {
                beams.iter().map(|phases| Ok(Probe::Beam(Beam::from_phases(phases)?))).collect()
            }
        }
    }
}

enum Request {
    Sound(Probes, Sender<Result<(Readings, usize), String>>),
    Answer(Option<Probes>),
}

/// One user's link, as a Python function holds it.
#[pyclass(module = "xlris._xlris")]
pub struct Link {
    requests: Sender<Request>,
    #[pyo3(get)]
    remaining: usize,
    #[pyo3(get)]
    seed: u64,
    #[pyo3(get)]
    grid: (usize, usize),
}

#[pymethods]
impl Link {
    fn sound<'py>(
        &mut self,
        py: Python<'py>,
        probes: Probes,
    ) -> PyResult<(&'static str, Bound<'py, PyByteArray>)> {
        let (reply, replies) = mpsc::channel();
        let _ = self.requests.send(Request::Sound(probes, reply));
        let answer = py.detach(move || replies.recv()).map_err(|_| {
            Error::new_err(
                "this link's user has been answered: use a link only within the call that got it",
            )
        })?;
        let (readings, remaining) = answer.map_err(Error::new_err)?;
        self.remaining = remaining;
        Ok(match &readings {
            Readings::Complex(values) => {
                ("complex64", PyByteArray::new(py, bytemuck::cast_slice(values)))
            }
            Readings::Power(values) => {
                ("float32", PyByteArray::new(py, bytemuck::cast_slice(values)))
            }
        })
    }
}

/// The number of a function, and the link to call it with.
type Call = (usize, Link);

pub struct Bridge {
    functions: Vec<Py<PyAny>>,
    /// Set while a thread is serving.
    calls: Arc<Mutex<Option<Sender<Call>>>>,
}

#[derive(Serialize, Deserialize)]
struct Settings {
    budget: Option<usize>,
}

#[derive(Default)]
struct Interrupt(AtomicBool);

impl Observer for Interrupt {
    fn is_stopped(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Bridge {
    /// Registers each function as a kind.
    pub fn new(schemes: Vec<(String, Py<PyAny>)>, registry: &mut Registry) -> Arc<Self> {
        let calls = Arc::new(Mutex::new(None));
        for (function, (kind, _)) in schemes.iter().enumerate() {
            let calls = calls.clone();
            registry.register(kind, move |settings: &mut Settings, _| {
                let budget = settings
                    .budget
                    .map(|budget| within("budget", budget, 1..=MAX_PILOTS))
                    .transpose()?;
                Ok(Recipe::ready(Function { function, budget, calls: calls.clone() }))
            });
        }
        Arc::new(Self {
            functions: schemes.into_iter().map(|(_, function)| function).collect(),
            calls,
        })
    }

    /// Does `work` on another thread. An exception in a scheme, or Ctrl-C, stops it and is raised here.
    pub fn serve<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(Arc<dyn Observer>) -> anyhow::Result<T> + Send,
    ) -> PyResult<T> {
        let ((sender, calls), interrupt) = (mpsc::channel(), Arc::new(Interrupt::default()));
        match &mut *locked(&self.calls) {
            Some(_) => {
                return Err(Error::new_err(
                    "this study is already running: take its arrays before `run`, or make a second Study",
                ));
            }
            idle => *idle = Some(sender),
        }
        let (slot, observer) = (&self.calls, interrupt.clone());
        py.detach(move || {
            std::thread::scope(|scope| {
                let worker = scope.spawn(move || {
                    let outcome =
                        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(observer)));
                    *locked(slot) = None;
                    outcome
                });
                let served = self.answer_calls(calls);
                interrupt.0.store(served.is_err(), Ordering::Relaxed);
                let outcome = worker
                    .join()
                    .flatten()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                served.and(outcome.map_err(raised))
            })
        })
    }

    /// Returns when the work has ended, or at the first exception.
    fn answer_calls(&self, calls: Receiver<Call>) -> PyResult<()> {
        loop {
            match calls.recv_timeout(SIGNAL_POLL) {
                Ok((function, link)) => {
                    let requests = link.requests.clone();
                    let answer = Python::attach(|py| {
                        self.functions[function].call1(py, (link,))?.extract::<Probes>(py)
                    });
                    let (answer, outcome) = answer.map_or_else(
                        |exception| (None, Err(exception)),
                        |answer| (Some(answer), Ok(())),
                    );
                    let _ = requests.send(Request::Answer(answer));
                    outcome?;
                }
                Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
        }
    }
}

struct Function {
    function: usize,
    budget: Option<usize>,
    calls: Arc<Mutex<Option<Sender<Call>>>>,
}

impl Scheme for Function {
    fn align(&self, link: &mut xlris_schemes::Link) -> xlris_schemes::Result<Probe> {
        let ((sender, requests), shape) = (mpsc::channel(), link.site().shape());
        let own = Link {
            requests: sender,
            remaining: link.remaining(),
            seed: link.rng().next_u64(),
            grid: (shape.y, shape.x),
        };
        locked(&self.calls).as_ref().map(|calls| calls.send((self.function, own)));
        let mut answer = None;
        for request in requests {
            match request {
                Request::Sound(probes, reply) => {
                    let readings = probes.checked().and_then(|probes| link.sound(&probes));
                    let _ = reply.send(
                        readings
                            .map(|readings| (readings, link.remaining()))
                            .map_err(|cause| cause.to_string()),
                    );
                }
                Request::Answer(given) => {
                    answer = given;
                    break;
                }
            }
        }
        answer
            .map(Probes::checked)
            .transpose()?
            .and_then(|mut probes| probes.pop())
            .ok_or_else(|| xlris_schemes::Error::other("it gave no beam"))
    }

    fn budget(&self) -> Option<usize> {
        self.budget
    }
}
