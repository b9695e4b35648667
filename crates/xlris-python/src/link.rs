//! A user's link as a Python function holds it.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};

use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;
use rand::Rng;
use xlris_base::{Complex32, Matrix};
use xlris_codebook::BookId;
use xlris_schemes::{Estimate, Link, Probe, ReadingKind, Readings};

use crate::arrays::values;
use crate::bridge::{Callback, do_jobs};
use crate::error::Error;
use crate::probes::Probes;

/// What a function keeps of one user through an episode. It is made when it is first asked for.
pub type UserMemory = Arc<PyOnceLock<Py<PyDict>>>;

/// What a function asks of the worker that holds its users' links.
pub enum LinkCall {
    Sound {
        user: usize,
        probes: Vec<Probe>,
        on_each_tone: bool,
        /// For a sounder that is itself a Python function.
        jobs: Sender<Callback>,
        /// For the readings, and the pilots that are left.
        reply: Sender<Result<(Vec<Readings>, usize), String>>,
    },
    /// What it reports of a user.
    Report(usize, Box<dyn FnOnce(&mut Link) + Send>),
    /// It has returned its beams, or raised an exception.
    Answer(Option<Vec<Probe>>),
}

/// One user's link, as a Python function holds it.
#[pyclass(name = "Link", module = "xlris._xlris")]
pub struct PyLink {
    requests: Sender<LinkCall>,
    /// Among the users of one call.
    user: usize,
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

impl PyLink {
    pub fn new(
        link: &mut Link,
        user: usize,
        memory: UserMemory,
        requests: Sender<LinkCall>,
    ) -> Self {
        let shape = link.site().shape();
        Self {
            requests,
            user,
            previous: link.previous().cloned(),
            memory,
            remaining: link.remaining(),
            seed: link.rng().next_u64(),
            grid: (shape.y, shape.x),
            step: link.step(),
        }
    }

    fn report(&self, report: impl FnOnce(&mut Link) + Send + 'static) -> PyResult<()> {
        self.requests.send(LinkCall::Report(self.user, Box::new(report))).map_err(|_| answered())
    }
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
        let _ = self.requests.send(LinkCall::Sound {
            user: self.user,
            probes,
            on_each_tone,
            jobs,
            reply,
        });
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
        self.report(move |link| link.locate(position_m.into()))
    }

    fn record(&self, name: String, value: f64) -> PyResult<()> {
        self.report(move |link| link.record(&name, value))
    }

    /// A row and a direct path for each tone.
    fn estimate(
        &self,
        channel: PyReadonlyArray2<Complex32>,
        direct: PyReadonlyArray1<Complex32>,
    ) -> PyResult<()> {
        let cascaded = Matrix::new(channel.shape()[1], values(&channel)?);
        let direct = values(&direct)?;
        self.report(move |link| {
            let has_phase = link.site().tone_readings() == ReadingKind::Complex;
            link.estimate(Estimate::new(cascaded, has_phase).with_direct(direct));
        })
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
