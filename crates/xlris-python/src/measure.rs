//! A Python function as a surface with its receiver.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyFloat, PyList};
use pythonize::pythonize;
use xlris_base::{Complex32, Complex64};
use xlris_live::Log;
use xlris_live::protocol::{ProbeRequest, Reading};
use xlris_schemes::{Probe, ReadingKind, Readings, Site, SoundError, Sounder};

use crate::bridge::Bridge;
use crate::error::Error;

/// The function takes the protocol's request. It gives a `float` in dBm or a `complex`, or over a
/// band a list with one for each tone.
pub struct Measure<'a> {
    function: Arc<Py<PyAny>>,
    bridge: &'a Bridge,
    site: &'a Site,
    next_probe: usize,
    /// The kind and the number of the readings in an answer, once there has been one.
    form: Option<AnswerForm>,
    /// The caller's list of the readings at this place, by the probe's number. It answers as far as
    /// it goes, and gets each new reading. Such probes can be made again, so the log lacks their settings.
    pub kept: Option<Arc<Py<PyAny>>>,
    /// Where each exchange with the function is added.
    pub log: Option<&'a mut Log>,
    /// What the function is told with each probe.
    pub step: Option<usize>,
}

type AnswerForm = (ReadingKind, usize);

impl<'a> Measure<'a> {
    pub fn new(function: Arc<Py<PyAny>>, bridge: &'a Bridge, site: &'a Site) -> Self {
        Self {
            function,
            bridge,
            site,
            next_probe: 0,
            form: None,
            kept: None,
            log: None,
            step: None,
        }
    }

    /// Whether powers are in mW.
    pub fn answers_dbm(&self) -> bool {
        matches!(self.form, Some((ReadingKind::Power, _)))
    }

    /// Leaves the surface at `beam`, and gives the request that did.
    pub fn apply(mut self, beam: &Probe) -> Result<ProbeRequest, SoundError> {
        let mut request = self.request(beam);
        request.apply = Some(true);
        self.log(|log| log.add_request(&request))?;
        let sent = request.clone();
        let function = self.function;
        let applied = self.bridge.ask(move |py| function.call1(py, (pythonize(py, &sent)?,)));
        applied.ok_or_else(stopped)?;
        Ok(request)
    }

    fn request(&mut self, probe: &Probe) -> ProbeRequest {
        let mut request = ProbeRequest::setting(self.site, probe);
        request.probe = Some(self.next_probe.into());
        self.next_probe += 1;
        request
    }

    fn log(
        &mut self,
        add: impl FnOnce(&mut Log) -> xlris_live::Result<()>,
    ) -> Result<(), SoundError> {
        let added = self.log.as_deref_mut().map_or(Ok(()), add);
        added.map_err(|cause| SoundError::Failed(cause.into()))
    }

    /// The readings of one probe, which are complex if `wanted` and the function's both are.
    fn read(&mut self, probe: &Probe, wanted: ReadingKind) -> Result<Readings, SoundError> {
        let number = self.next_probe;
        let request = self.request(probe);
        let mut logged = ProbeRequest::default();
        logged.probe = Some(number.into());
        if self.log.is_some() && self.kept.is_none() {
            logged.clone_from(&request);
        }
        let (readings, is_new) = self.ask(number, request).ok_or_else(stopped)?;
        if is_new {
            self.log(|log| log.add_request(&logged))?;
            self.log(|log| log.add_answer(number, &readings))?;
        }
        self.form = Some((readings[0].kind(), readings.len()));

        let amplitudes = readings.iter().map(|reading| reading.amplitude());
        let amplitudes = amplitudes.map(|y| Complex32::new(y.re as f32, y.im as f32)).collect();
        Ok(Readings::of(if self.answers_dbm() { ReadingKind::Power } else { wanted }, amplitudes))
    }

    /// The readings, and whether they come from the function and not from those that were kept.
    fn ask(&self, number: usize, request: ProbeRequest) -> Option<(Vec<Reading>, bool)> {
        let function = self.function.clone();
        let kept = self.kept.clone();
        let form = self.form;
        let step = self.step;
        let tones = self.site.tones();
        self.bridge.ask(move |py| {
            let kept = kept.as_ref().map(|kept| kept.bind(py));
            if let Some(kept) = kept
                && number < kept.len()?
            {
                return Ok((checked(&kept.get_item(number)?, number, tones, form)?, false));
            }
            let request = pythonize(py, &request)?;
            if let Some(step) = step {
                request.set_item("step", step)?;
            }
            let answer = function.bind(py).call1((request,))?;
            let readings = checked(&answer, number, tones, form)?;
            if let Some(kept) = kept {
                kept.call_method1("append", (answer,))?;
            }
            Ok((readings, true))
        })
    }
}

impl Sounder for Measure<'_> {
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
        let mut readings = Readings::Complex(Vec::new());
        for probe in probes {
            readings.append(&self.read(probe, self.site.tone_readings())?);
        }
        Ok(readings)
    }
}

/// The answer to the probe `number`: one reading, or one on each tone, in the `form` of the earlier.
fn checked(
    answer: &Bound<PyAny>,
    number: usize,
    tones: usize,
    form: Option<AnswerForm>,
) -> PyResult<Vec<Reading>> {
    let refusal = |given: &dyn std::fmt::Debug, problem: &str| {
        Error::new_err(format!("`measure` gave {given:?} for probe {number}, {problem}"))
    };
    let values: Vec<_> = match answer.cast::<PyList>() {
        Ok(list) if list.len() == tones => list.iter().collect(),
        Ok(list) => {
            let problem = format!("which is no reading: the study's `tones` is {tones}");
            return Err(refusal(&format_args!("{} values", list.len()), &problem));
        }
        Err(_) => vec![answer.clone()],
    };
    let mut readings = Vec::new();
    for value in &values {
        let reading = if let Ok(value) = value.cast::<PyComplex>() {
            Reading::Complex(Complex64::new(value.real(), value.imag()))
        } else if let Ok(dbm) = value.cast::<PyFloat>() {
            Reading::Dbm(dbm.value())
        } else {
            return Err(refusal(
                value,
                "which is no reading: return one number, in dBm or complex",
            ));
        };
        if !reading.is_possible() {
            let problem = "which no receiver reads: return dBm, or a linear complex amplitude";
            return Err(refusal(value, problem));
        }
        if form.is_some_and(|form| form != (reading.kind(), values.len())) {
            let problem = "unlike its earlier readings: keep to dBm or to complex numbers, and to \
                           one value or to one for each tone";
            return Err(refusal(value, problem));
        }
        readings.push(reading);
    }
    Ok(readings)
}

/// The user sees the exception that caused it instead.
fn stopped() -> SoundError {
    SoundError::Failed("stopped".into())
}
