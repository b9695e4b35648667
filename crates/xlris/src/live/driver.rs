//! The live protocol, from xlris's side.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use num_complex::{Complex32, Complex64};
use serde_json::{Value, json};
use xlris_codebook::{BookId, Probe, ReadingKind, Readings, SoundError, Sounder};
use xlris_schemes::Site;
use xlris_study::Observer;
use xlris_study::peer::{Peer, PeerError};

#[derive(Args)]
pub(crate) struct DriverOptions {
    /// Set each probe, wait this long, and only then take its reading
    #[arg(long, value_name = "MS", default_value_t = 0, value_parser = clap::value_parser!(u64).range(..=600_000))]
    settle_ms: u64,
    /// Readings to average for each probe
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    repeats: u32,
    /// Seconds to wait for each of the driver's answers
    #[arg(long, value_name = "S", default_value = "10", value_parser = seconds)]
    timeout_s: Duration,
    /// The file that every exchange is added to [default: OUT.log.jsonl]
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// The driver and its arguments; no shell is involved
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .filter(|seconds| (0.01..=1e6).contains(seconds))
        .map(Duration::from_secs_f64)
        .ok_or("give 0.01 to 1000000 seconds")
}

/// A driver that has said that it is ready.
pub(super) struct Driver<'a> {
    peer: Peer,
    site: &'a Site,
    options: &'a DriverOptions,
    log: (File, PathBuf),
    start: Instant,
    next_probe: u64,
    /// What its answers have held so far.
    answers: Option<ReadingKind>,
    /// The last reading, and how often in a row it has come.
    repeated: (Complex64, u64),
    /// Told to the driver with each probe of a recording, so that it can move the receiver.
    pub sweep: Option<usize>,
}

impl<'a> Driver<'a> {
    pub fn start(
        site: &'a Site,
        options: &'a DriverOptions,
        out: &Path,
        observer: &Arc<dyn Observer>,
    ) -> Result<Self> {
        let path = options.log.clone().unwrap_or_else(|| out.with_extension("log.jsonl"));
        ensure!(
            std::path::absolute(&path)? != std::path::absolute(out)?,
            "--log and --out name one file: give two"
        );
        let log = (
            open_log(&path).with_context(|| format!("cannot write the log {}", path.display()))?,
            path,
        );
        let peer = Peer::start(&options.command, None, options.timeout_s, observer.clone())?;
        let mut driver = Self {
            peer,
            site,
            options,
            log,
            start: Instant::now(),
            next_probe: 0,
            answers: None,
            repeated: (Complex64::ZERO, 0),
            sweep: None,
        };
        driver.note(json!({ "xlris_log": 1, "unix_s": SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs()) }))?;
        let hello = match site.layout().map(|layout| layout.surface()) {
            Some(surface) => {
                json!({ "hello": 1, "columns": surface.columns(), "rows": surface.rows() })
            }
            None => json!({ "hello": 1, "codewords": site.shape().points() }),
        };
        let greet = |driver: &mut Self| {
            let ready = driver.exchange(hello)?;
            ensure!(
                ready["ready"] == 1,
                PeerError::nonsense(ready, "where it should answer {\"ready\": 1}")
            );
            Ok(())
        };
        greet(&mut driver).context("the driver did not get ready")?;
        Ok(driver)
    }

    pub fn log_path(&self) -> &Path {
        &self.log.1
    }

    /// Leaves the surface at `beam`, if there is one, and lets the driver end.
    pub fn finish(&mut self, beam: Option<&Probe>) -> Result<()> {
        if self.next_probe > 3 * u64::from(self.options.repeats + 1)
            && self.repeated.1 == self.next_probe
        {
            eprintln!(
                "warning: all {} readings were the same, so they say nothing of the beam: check that the surface switches and that the receiver hears it",
                self.next_probe
            );
        }
        if let Some(beam) = beam {
            self.send(self.setting(beam, json!({ "apply": true })))?;
        }
        let (status, last_words) =
            self.peer.finish().context("the driver did not end when its input closed")?;
        if let Some(line) = last_words {
            self.note(json!({ "received": line }))?;
            ensure!(line["error"].is_null(), "the driver reported an error: {}", line["error"]);
            ensure!(
                line["probe"].is_null(),
                PeerError::nonsense(line, "which is out of turn: every probe had its answer")
            );
        }
        ensure!(status.success(), "the driver failed at the end ({status})");
        Ok(())
    }

    /// The mean of a probe's readings: of their complex values, or of their power.
    pub fn measure(&mut self, probe: &Probe) -> Result<(Complex64, f64)> {
        if self.options.settle_ms > 0 {
            // The protocol sets and reads in one step, so a first reading is thrown away.
            self.read(probe)?;
            std::thread::sleep(Duration::from_millis(self.options.settle_ms));
        }
        let readings =
            (0..self.options.repeats).map(|_| self.read(probe)).collect::<Result<Vec<_>>>()?;
        let count = readings.len() as f64;
        Ok((
            readings.iter().sum::<Complex64>() / count,
            readings.iter().map(Complex64::norm_sqr).sum::<f64>() / count,
        ))
    }

    /// An amplitude: the root of milliwatts, for a power.
    fn read(&mut self, probe: &Probe) -> Result<Complex64> {
        let number = self.next_probe;
        self.next_probe += 1;
        let mut request = self.setting(probe, json!({ "probe": number }));
        self.sweep.into_iter().for_each(|sweep| request["sweep"] = sweep.into());
        let answer = self
            .exchange(request)
            .with_context(|| format!("the driver failed at probe {number}"))?;
        let refuse = |problem: &str| {
            anyhow!(
                "the driver failed at probe {number}: {}",
                PeerError::nonsense(&answer, problem)
            )
        };
        if answer["probe"].as_f64() != Some(number as f64) {
            return Err(refuse(&format!(
                "which is out of turn: the answer must have \"probe\": {number}"
            )));
        }
        let (kind, amplitude) = match ["re", "im", "dbm"].map(|key| answer[key].as_f64()) {
            [Some(re), Some(im), _] if re.hypot(im) < 1e15 => {
                (ReadingKind::Complex, Complex64::new(re, im))
            }
            [None, None, Some(dbm)] if (-1000.0..=150.0).contains(&dbm) => {
                (ReadingKind::Power, 10f64.powf(dbm / 20.0).into())
            }
            _ => {
                return Err(refuse(
                    "which is no reading: give the numbers `re` and `im`, below 1e15, or `dbm`, from -1000 to 150",
                ));
            }
        };
        if *self.answers.get_or_insert(kind) != kind {
            return Err(refuse(
                "which is not of the kind of its earlier readings: keep to `re` and `im`, or to `dbm`",
            ));
        }
        self.repeated =
            (amplitude, if amplitude == self.repeated.0 { self.repeated.1 + 1 } else { 1 });
        Ok(amplitude)
    }

    fn setting(&self, probe: &Probe, mut message: Value) -> Value {
        if let Probe::Word(book, index) = probe {
            message[if *book == BookId::Near { "index" } else { "far_index" }] = (*index).into();
        }
        if let Some(beam) = self.site.books().map(|books| books.beam(probe)) {
            message["phases"] = beam.phases().into();
            self.site
                .alphabet()
                .states(&beam)
                .into_iter()
                .for_each(|states| message["states"] = states.into());
        }
        message
    }

    fn send(&mut self, message: Value) -> Result<()> {
        self.peer.send(&message);
        self.note(json!({ "sent": message }))
    }

    fn exchange(&mut self, message: Value) -> Result<Value> {
        self.send(message)?;
        let answer = self.peer.receive();
        self.note(answer.as_ref().map_or_else(
            |cause| json!({ "failed": cause.to_string() }),
            |answer| json!({ "received": answer }),
        ))?;
        let answer = answer?;
        if !answer["error"].is_null() {
            bail!("it reported the error {}", answer["error"]);
        }
        Ok(answer)
    }

    fn note(&mut self, mut entry: Value) -> Result<()> {
        entry["t_s"] = (self.start.elapsed().as_micros() as f64 / 1e6).into();
        // A recording's phases are its codebook's, and would be nearly all of its log.
        if let Some(sent) =
            entry.get_mut("sent").and_then(Value::as_object_mut).filter(|_| self.sweep.is_some())
        {
            sent.retain(|key, _| key != "phases" && key != "states");
        }
        let (file, path) = &mut self.log;
        file.write_all(format!("{entry}\n").as_bytes())
            .with_context(|| format!("cannot write the log {}", path.display()))
    }
}

/// An earlier log is added to, and no other file.
fn open_log(path: &Path) -> Result<File> {
    std::fs::create_dir_all(std::path::absolute(path)?.with_file_name(""))?;
    let (file, mut start) =
        (File::options().create(true).read(true).append(true).open(path)?, Vec::new());
    if file.metadata()?.is_file() {
        (&file).take(100).read_to_end(&mut start)?;
    }
    ensure!(
        start.is_empty() || String::from_utf8_lossy(&start).contains("\"xlris_log\""),
        "it exists and is no log of xlris: give another --log"
    );
    Ok(file)
}

impl Sounder for Driver<'_> {
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
        let means: Result<Vec<_>> = probes.iter().map(|probe| self.measure(probe)).collect();
        let means =
            means.map_err(|cause| SoundError::Failed(format!("{cause:#}").into()))?.into_iter();
        Ok(match (self.answers, self.site.readings()) {
            (Some(ReadingKind::Complex), ReadingKind::Complex) => Readings::Complex(
                means.map(|(mean, _)| Complex32::new(mean.re as f32, mean.im as f32)).collect(),
            ),
            _ => Readings::Power(means.map(|(_, power)| power as f32).collect()),
        })
    }
}
