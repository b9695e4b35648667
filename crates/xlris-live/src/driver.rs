//! A real surface, through the user's driver.

use std::num::NonZero;
use std::time::Duration;

use num_complex::{Complex32, Complex64};
use xlris_schemes::{Probe, ReadingKind, Readings, Site, SoundError, Sounder};

use crate::error::{Error, Result};
use crate::log::{Log, LogEntry};
use crate::peer::Peer;
use crate::program::ProgramConfig;
use crate::protocol::{Hello, Line, ProbeRequest, Reading};

/// A receiver that reports whole dB may well give this many probes the same reading.
const EQUAL_BY_CHANCE: u64 = 3;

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

/// The means of one probe's R readings yᵣ.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Measurement {
    /// Σ yᵣ / R. Readings in dBm have no phase, and count as √mW.
    pub amplitude: Complex64,
    /// Σ |yᵣ|² / R, in mW for readings in dBm.
    pub power: f64,
}

/// A driver that has said that it is ready. Dropping it ends it, and all that it started.
pub struct Driver<'a> {
    program: Peer,
    site: &'a Site,
    config: DriverConfig,
    next_probe: u64,
    /// On each tone, or none before the first answer.
    first_readings: Vec<Reading>,
    have_readings_varied: bool,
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
            first_readings: Vec::new(),
            have_readings_varied: false,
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

    /// Sets the surface to `probe`, and reads the receiver. Of several tones it takes the mean power,
    /// which has no phase.
    pub fn measure(&mut self, probe: &Probe) -> Result<Measurement> {
        let tones = self.measure_tones(probe)?;
        if let [only] = tones[..] {
            return Ok(only);
        }
        let power = tones.iter().map(|tone| tone.power).sum::<f64>() / tones.len() as f64;
        Ok(Measurement { amplitude: power.sqrt().into(), power })
    }

    /// As [`Self::measure`], for each tone that the driver answers with: all of the site's, or one.
    pub fn measure_tones(&mut self, probe: &Probe) -> Result<Vec<Measurement>> {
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
        let mut means = Vec::new();
        for _ in 0..repeats {
            let readings = self.read(&setting)?;
            means.resize(readings.len(), Measurement { amplitude: Complex64::ZERO, power: 0.0 });
            for (mean, reading) in means.iter_mut().zip(readings) {
                mean.amplitude += reading.amplitude() / f64::from(repeats);
                mean.power += reading.amplitude().norm_sqr() / f64::from(repeats);
            }
        }
        Ok(means)
    }

    /// Lets time pass with the surface as it is, unless the user stops it.
    pub fn pause(&self, duration: Duration) -> Result<()> {
        self.program.pause(duration)
    }

    /// Whether it has answered in dBm, so that powers are in mW.
    pub fn answers_dbm(&self) -> bool {
        matches!(self.first_readings.first(), Some(Reading::Dbm(_)))
    }

    /// The number of readings, if several probes have all read the same. Such readings say nothing
    /// of the beam: the surface does not switch, or the receiver does not hear it.
    pub fn constant_readings(&self) -> Option<u64> {
        let most_a_probe =
            u64::from(self.config.repeats.get()) + u64::from(self.config.discard) + 1;
        if self.have_readings_varied || self.next_probe <= EQUAL_BY_CHANCE * most_a_probe {
            return None;
        }
        Some(self.next_probe)
    }

    /// Leaves the surface at `beam`, and lets the driver end.
    pub fn apply(mut self, beam: &Probe) -> Result<()> {
        self.send(ProbeRequest { apply: Some(true), ..self.setting(beam)? })?;
        self.finish()
    }

    /// Lets the driver end, and checks that it ends well.
    pub fn finish(mut self) -> Result<()> {
        let (status, last_words) = self.program.finish()?;
        if let Some(line) = last_words {
            self.log(&LogEntry::Received(&line))?;
            line.last_words()?;
        }
        if status.success() { Ok(()) } else { Err(Error::Failed(status)) }
    }

    fn greet(&mut self) -> Result<()> {
        let hello = Hello::of(self.site);
        self.program.send(&hello)?;
        self.log(&LogEntry::Greeted(&hello))?;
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
        if self.first_readings.is_empty() {
            self.first_readings.clone_from(&readings);
        }
        if readings.len() != self.first_readings.len() {
            return Err(line.refusal(
                "which is not of the kind of its earlier readings: keep to lists, or to single values",
            ));
        }
        if readings[0].kind() != self.first_readings[0].kind() {
            return Err(line.refusal(
                "which is not of the kind of its earlier readings: keep to `re` and `im`, or to \
                 `dbm`",
            ));
        }
        self.have_readings_varied |= readings != self.first_readings;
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
        self.log(&LogEntry::Sent(&request))
    }

    fn receive(&mut self) -> Result<Line> {
        let received = self.program.receive();
        match &received {
            Ok(line) => self.log(&LogEntry::Received(line))?,
            Err(cause) => self.log(&LogEntry::Failed(cause.to_string()))?,
        }
        received
    }

    fn log(&mut self, entry: &LogEntry) -> Result<()> {
        self.config.log.as_mut().map_or(Ok(()), |log| log.add(entry))
    }
}

impl Sounder for Driver<'_> {
    fn sound(&mut self, probes: &[Probe]) -> std::result::Result<Readings, SoundError> {
        let mut means = Vec::with_capacity(probes.len());
        for probe in probes {
            let tones = self.measure_tones(probe);
            means.extend(tones.map_err(|cause| SoundError::Failed(cause.into()))?);
        }
        if self.site.tone_readings() == ReadingKind::Power || self.answers_dbm() {
            return Ok(Readings::Power(means.iter().map(|mean| mean.power as f32).collect()));
        }
        let narrowed =
            |mean: &Measurement| Complex32::new(mean.amplitude.re as f32, mean.amplitude.im as f32);
        Ok(Readings::Complex(means.iter().map(narrowed).collect()))
    }
}
