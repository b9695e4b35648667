//! A real surface, through the user's driver.

use std::num::NonZero;
use std::time::Duration;

use num_complex::Complex64;
use serde_json::{Value, json};
use xlris_base::narrow;
use xlris_schemes::{Probe, ReadingKind, Readings, Site, SoundError, Sounder};

use crate::error::{Error, Result};
use crate::log::Log;
use crate::peer::Peer;
use crate::program::ProgramConfig;
use crate::protocol::{Line, ProbeRequest, Reading, hello};

/// How a [`Driver`] measures.
#[derive(Debug)]
#[non_exhaustive]
pub struct DriverConfig {
    /// The time between setting a probe and reading it. The default is none.
    pub settle: Duration,
    /// The readings to throw away after that, from a meter that answers late. The default is none.
    pub discard: u32,
    /// The readings to average for each probe. The default is 1.
    pub repeats: NonZero<u32>,
    /// Where every exchange is written. The default is nowhere.
    pub log: Option<Log>,
}

impl Default for DriverConfig {
    fn default() -> Self {
        Self { settle: Duration::ZERO, discard: 0, repeats: NonZero::<u32>::MIN, log: None }
    }
}

/// A driver that has said that it is ready. Dropping it ends it, and all that it started.
pub struct Driver<'a> {
    program: Peer,
    site: &'a Site,
    config: DriverConfig,
    next_probe: u64,
    /// The kind and the number of the readings in an answer, once there has been one.
    form: Option<(ReadingKind, usize)>,
    sweep: Option<usize>,
    logs_settings: bool,
}

impl<'a> Driver<'a> {
    /// Starts the program, and waits until it is ready.
    pub fn start(site: &'a Site, program: &ProgramConfig, config: DriverConfig) -> Result<Self> {
        let mut driver = Self {
            program: Peer::start(program, program.timeout)?,
            site,
            config,
            next_probe: 0,
            form: None,
            sweep: None,
            logs_settings: true,
        };
        driver.greet().map_err(|cause| cause.placed(Error::NotReady))?;
        Ok(driver)
    }

    /// Tells the driver with each later probe that it belongs to this sweep of a recording.
    pub fn begin_sweep(&mut self, sweep: usize) {
        self.sweep = Some(sweep);
    }

    /// Leaves later probes' phases out of the log, for probes that can be made again.
    pub fn log_no_settings(&mut self) {
        self.logs_settings = false;
    }

    /// Sets the surface to `probe`, and reads each tone that the driver answers with: all, or one.
    ///
    /// R repeats yᵣ give Σ yᵣ / R. If powers are `wanted`, or the answers are in dBm, they give Σ |yᵣ|² / R.
    pub fn measure(&mut self, probe: &Probe, wanted: ReadingKind) -> Result<Readings> {
        let setting = self.setting(probe)?;
        if !self.config.settle.is_zero() {
            // The protocol sets and reads in one step, so a first reading is thrown away.
            self.read(&setting)?;
            self.program.pause(self.config.settle)?;
        }
        for _ in 0..self.config.discard {
            self.read(&setting)?;
        }
        let repeats = self.config.repeats.get();
        let mut amplitudes = Vec::new();
        let mut powers = Vec::new();
        for _ in 0..repeats {
            let readings = self.read(&setting)?;
            amplitudes.resize(readings.len(), Complex64::ZERO);
            powers.resize(readings.len(), 0.0);
            for (tone, reading) in readings.iter().enumerate() {
                amplitudes[tone] += reading.amplitude() / f64::from(repeats);
                powers[tone] += reading.amplitude().norm_sqr() / f64::from(repeats);
            }
        }
        Ok(if wanted == ReadingKind::Power || self.answers_dbm() {
            Readings::Power(powers.into_iter().map(|power| power as f32).collect())
        } else {
            Readings::Complex(amplitudes.into_iter().map(narrow).collect())
        })
    }

    /// Lets time pass with the surface as it is, unless the user stops it.
    pub fn pause(&self, duration: Duration) -> Result<()> {
        self.program.pause(duration)
    }

    /// Whether it has answered in dBm, so that powers are in mW.
    pub fn answers_dbm(&self) -> bool {
        matches!(self.form, Some((ReadingKind::Power, _)))
    }

    /// Leaves the surface at `beam`, and lets the driver end.
    pub fn apply(mut self, beam: &Probe) -> Result<()> {
        self.send(ProbeRequest { apply: Some(true), ..self.setting(beam)? })?;
        self.finish()
    }

    /// Lets the driver end, and checks that it ends well.
    pub fn finish(mut self) -> Result<()> {
        let mut last_words = None;
        let ending = self.program.finish(&mut last_words);
        if let Some(line) = last_words {
            self.log(json!({ "received": line }))?;
            line.last_words()?;
        }
        ending
    }

    fn greet(&mut self) -> Result<()> {
        let hello = hello(self.site);
        self.program.send(&hello)?;
        self.log(json!({ "sent": hello }))?;
        self.receive()?.ready()
    }

    fn setting(&self, probe: &Probe) -> Result<ProbeRequest> {
        let admitted = self.site.admit(probe).map_err(Error::BadProbe)?;
        Ok(ProbeRequest::setting(self.site, &admitted))
    }

    fn read(&mut self, setting: &ProbeRequest) -> Result<Vec<Reading>> {
        let number = self.next_probe;
        self.next_probe += 1;
        self.exchange(number, setting)
            .map_err(|cause| cause.placed(|cause| Error::AtProbe(number, cause)))
    }

    fn exchange(&mut self, number: u64, setting: &ProbeRequest) -> Result<Vec<Reading>> {
        self.send(ProbeRequest {
            probe: Some(number.into()),
            sweep: self.sweep,
            ..setting.clone()
        })?;
        let line = self.receive()?;
        let readings = line.readings(number, self.site.tones())?;
        let form = (readings[0].kind(), readings.len());
        if *self.form.get_or_insert(form) != form {
            return Err(line.refusal(
                "which is not of the kind of its earlier readings: keep to `re` and `im` or to \
                 `dbm`, and to lists or to single values",
            ));
        }
        Ok(readings)
    }

    fn send(&mut self, mut request: ProbeRequest) -> Result<()> {
        self.program.send(&request)?;
        // A recording's phases are its codebook's, and would be nearly all of its log.
        if request.sweep.is_some() || !self.logs_settings {
            request.phases = None;
            request.states = None;
            request.amplitudes = None;
            request.delays_ns = None;
        }
        self.log(json!({ "sent": request }))
    }

    fn receive(&mut self) -> Result<Line> {
        let received = self.program.receive();
        match &received {
            Ok(line) => self.log(json!({ "received": line }))?,
            Err(cause) => self.log(json!({ "failed": cause.to_string() }))?,
        }
        received
    }

    fn log(&mut self, entry: Value) -> Result<()> {
        self.config.log.as_mut().map_or(Ok(()), |log| log.add(entry))
    }
}

impl Sounder for Driver<'_> {
    fn sound(&mut self, probes: &[Probe]) -> std::result::Result<Readings, SoundError> {
        let mut readings = Readings::Complex(Vec::new());
        for probe in probes {
            let tones = self.measure(probe, self.site.tone_readings());
            readings.append(&tones.map_err(|cause| SoundError::Failed(cause.into()))?);
        }
        Ok(readings)
    }
}
