//! A Python function as a scheme.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;
use rand::Rng;
use serde::{Deserialize, Serialize};
use xlris_base::within;
use xlris_codebook::BookId;
use xlris_geometry::Point;
use xlris_schemes::{MAX_PILOTS, Probe, Readings, Scheme, Session};
use xlris_study::{Recipe, Registry};

use crate::bridge::{Bridge, Callback, do_jobs};
use crate::error::Error;
use crate::probes::Probes;
use crate::site::PySite;

/// What a function keeps of one user through an episode. It is made when it is first asked for.
type UserMemory = Arc<PyOnceLock<Py<PyDict>>>;

enum LinkCall {
    Sound {
        probes: Vec<Probe>,
        on_each_tone: bool,
        /// For a sounder that is itself a Python function.
        jobs: Sender<Callback>,
        /// For the readings, and the pilots that are left.
        reply: Sender<Result<(Vec<Readings>, usize), String>>,
    },
    /// Where the function believes its user is.
    Locate(Point),
    /// The function has returned its beam, or raised an exception.
    Answer(Option<Probe>),
}

/// One user's link, as a Python function holds it.
#[pyclass(name = "Link", module = "xlris._xlris")]
pub struct PyLink {
    requests: Sender<LinkCall>,
    previous: Option<Probe>,
    memory: UserMemory,
    #[pyo3(get)]
    remaining: usize,
    #[pyo3(get)]
    seed: u64,
    #[pyo3(get)]
    grid: (usize, usize),
    #[pyo3(get)]
    step: usize,
}

#[pymethods]
impl PyLink {
    /// The readings in one list, a probe's tones side by side.
    fn sound<'py>(
        &mut self,
        py: Python<'py>,
        probes: Probes,
        on_each_tone: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (reply, replies) = mpsc::channel();
        let (jobs, nested_jobs) = mpsc::channel();
        let probes = probes.list()?;
        let _ = self.requests.send(LinkCall::Sound { probes, on_each_tone, jobs, reply });
        py.detach(move || do_jobs(nested_jobs))?;
        let answer = py.detach(move || replies.recv()).map_err(|_| answered())?;
        let (parts, remaining) = answer.map_err(Error::new_err)?;
        self.remaining = remaining;

        let is_complex = matches!(parts.first(), Some(Readings::Complex(_)));
        let mut signals = Vec::new();
        let mut powers = Vec::new();
        for part in parts {
            match part {
                Readings::Complex(values) => signals.extend(values),
                Readings::Power(values) => powers.extend(values),
            }
        }
        if is_complex {
            return Ok(PyArray1::from_vec(py, signals).into_any());
        }
        Ok(PyArray1::from_vec(py, powers).into_any())
    }

    fn locate(&self, position_m: [f64; 3]) -> PyResult<()> {
        self.requests.send(LinkCall::Locate(position_m.into())).map_err(|_| answered())
    }

    /// A near codeword's index, or a beam's weights with any delays in ns.
    fn previous<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        match &self.previous {
            Some(Probe::Word(BookId::Near, index)) => Ok(Some(index.into_pyobject(py)?.into_any())),
            Some(Probe::Beam(beam)) => {
                let weights = PyArray1::from_slice(py, beam.weights());
                let in_ns =
                    |delays: &[f64]| PyArray1::from_iter(py, delays.iter().map(|s| s * 1e9));
                Ok(Some((weights, beam.delays_s().map(in_ns)).into_pyobject(py)?.into_any()))
            }
            // A function cannot answer with a far codeword's index.
            _ => Ok(None),
        }
    }

    fn memory(&self, py: Python) -> Py<PyDict> {
        self.memory.get_or_init(py, || PyDict::new(py).unbind()).clone_ref(py)
    }
}

fn answered() -> PyErr {
    Error::new_err(
        "this link's user has been answered: use a link only within the call that got it",
    )
}

#[derive(Serialize, Deserialize)]
struct FunctionConfig {
    budget: Option<usize>,
    first_budget: Option<usize>,
}

/// Makes a kind of `builder`, which takes a case's site and gives the function for its users.
pub fn register(kind: &str, builder: Py<PyAny>, bridge: Arc<Bridge>, registry: &mut Registry) {
    let builder = Arc::new(builder);
    registry.register(kind, move |config: &mut FunctionConfig, context| {
        let FunctionConfig { budget, first_budget } = *config;
        if let Some(budget) = budget {
            within("budget", budget, 1..=MAX_PILOTS)?;
        }
        if let Some(first_budget) = first_budget {
            within("first_budget", first_budget, 1..=MAX_PILOTS)?;
            if context.motion().is_none() {
                let problem = "is for the first of several steps: add a [motion], or remove it";
                return Err(xlris_base::Invalid::new("first_budget", problem));
            }
        }
        let memory_limit_bytes = context.memory_limit_bytes();
        let builder = builder.clone();
        let bridge = bridge.clone();
        let recipe = Recipe::later(move |build| {
            let site = PySite::of(build.site(), memory_limit_bytes);
            let builder = builder.clone();
            let function = bridge.ask(move |py| builder.call1(py, (site,)));
            let function = function.ok_or_else(|| xlris_schemes::Error::other("stopped"))?;
            Ok(Function {
                function: Arc::new(function),
                budget,
                first_budget: first_budget.or(budget),
                bridge: bridge.clone(),
            })
        });
        Ok(recipe.untimed())
    });
}

struct Function {
    function: Arc<Py<PyAny>>,
    budget: Option<usize>,
    first_budget: Option<usize>,
    bridge: Arc<Bridge>,
}

impl Function {
    /// Has Python's thread call the function, which then sends its requests through `link`.
    fn call(&self, link: PyLink) {
        let function = self.function.clone();
        self.bridge.send(Box::new(move |py| {
            let requests = link.requests.clone();
            let answer = function.bind(py).call1((link,));
            match answer.and_then(|answer| answer.extract::<Probes>()?.list()) {
                Ok(mut beams) => {
                    let _ = requests.send(LinkCall::Answer(beams.pop()));
                    Ok(())
                }
                Err(exception) => {
                    let _ = requests.send(LinkCall::Answer(None));
                    Err(exception)
                }
            }
        }));
    }

    fn serve(
        &self,
        link: &mut xlris_schemes::Link,
        memory: UserMemory,
    ) -> xlris_schemes::Result<Probe> {
        let (sender, requests) = mpsc::channel();
        let shape = link.site().shape();
        self.call(PyLink {
            requests: sender,
            previous: link.previous().cloned(),
            memory,
            remaining: link.remaining(),
            seed: link.rng().next_u64(),
            grid: (shape.y, shape.x),
            step: link.step(),
        });
        for request in requests {
            match request {
                LinkCall::Sound { probes, on_each_tone, jobs, reply } => {
                    let readings = self.bridge.nested(jobs, || match on_each_tone {
                        true => link.sound_tones(&probes),
                        false => Ok(vec![link.sound(&probes)?]),
                    });
                    let _ = reply.send(match readings {
                        Ok(readings) => Ok((readings, link.remaining())),
                        Err(cause) => Err(cause.to_string()),
                    });
                }
                LinkCall::Locate(point) => link.locate(point),
                LinkCall::Answer(Some(beam)) => return Ok(beam),
                LinkCall::Answer(None) => break,
            }
        }
        Err(xlris_schemes::Error::other("it gave no beam"))
    }
}

impl Scheme for Function {
    fn align(&self, link: &mut xlris_schemes::Link) -> xlris_schemes::Result<Probe> {
        self.serve(link, Arc::new(PyOnceLock::new()))
    }

    fn start(&self) -> Option<Box<dyn Session + '_>> {
        Some(Box::new(Episode { function: self, memories: Vec::new() }))
    }

    fn budget(&self) -> Option<usize> {
        self.budget
    }

    fn first_budget(&self) -> Option<usize> {
        self.first_budget
    }
}

struct Episode<'a> {
    function: &'a Function,
    /// One for each user.
    memories: Vec<UserMemory>,
}

impl Session for Episode<'_> {
    fn align(&mut self, links: &mut [xlris_schemes::Link]) -> xlris_schemes::Result<Vec<Probe>> {
        self.memories.resize_with(links.len(), || Arc::new(PyOnceLock::new()));
        let users = links.iter_mut().zip(&self.memories);
        users.map(|(link, memory)| self.function.serve(link, memory.clone())).collect()
    }
}
