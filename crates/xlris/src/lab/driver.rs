//! The options that `align`, `record` and `calibrate` share, and the driver that they describe.

use std::ffi::OsString;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::TypedValueParser;
use clap::{Args, value_parser};
use xlris_live::{Driver, DriverConfig, Log, ProgramConfig, cascade_warning};
use xlris_schemes::Site;
use xlris_study::Observer;

use crate::output::{is_input, make_folder_of};
use crate::progress::remark;

const MAX_SETTLE_MS: u64 = 600_000;
const MAX_REPEATS: i64 = 10_000;

#[derive(Args)]
pub(crate) struct DriverOptions {
    /// Set each probe, wait this long, and only then take its reading
    #[arg(long, value_name = "MS", default_value_t = 0)]
    #[arg(value_parser = value_parser!(u64).range(..=MAX_SETTLE_MS))]
    settle_ms: u64,
    /// Readings to throw away for each probe, from a meter that answers late
    #[arg(long, value_name = "N", default_value_t = 0)]
    #[arg(value_parser = value_parser!(u32).range(..=MAX_REPEATS))]
    discard: u32,
    /// Readings to average for each probe
    #[arg(long, value_name = "N", default_value = "1")]
    #[arg(value_parser = value_parser!(u32).range(1..=MAX_REPEATS).try_map(NonZero::try_from))]
    repeats: NonZero<u32>,
    /// Seconds to wait for each answer, and for the driver to switch the transmitter off after a
    /// stop
    #[arg(long, value_name = "S", default_value = "10", value_parser = parse_seconds)]
    timeout_s: Duration,
    /// The file that every exchange is added to [default: OUT.log.jsonl]
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// In place of COMMAND: connect over TCP to a driver that listens there
    #[arg(long, value_name = "HOST:PORT", conflicts_with = "command", value_parser = parse_address)]
    connect: Option<String>,
    /// The driver and its arguments; no shell is involved
    #[arg(last = true, required_unless_present = "connect", value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl DriverOptions {
    pub(super) fn log_path(&self, out: &Path) -> PathBuf {
        self.log.clone().unwrap_or_else(|| out.with_extension("log.jsonl"))
    }

    /// Opens the log, which may be neither `out` nor one of the study's `inputs`.
    fn open_log(&self, out: &Path, inputs: &[PathBuf]) -> Result<Log> {
        let path = self.log_path(out);
        let location = |file: &Path| {
            let folder = make_folder_of(file).and_then(|folder| folder.canonicalize());
            let folder = folder.with_context(|| format!("cannot write {}", file.display()))?;
            anyhow::Ok(folder.join(file.file_name().unwrap_or_default()))
        };
        ensure!(location(&path)? != location(out)?, "--log and --out name one file: give two");
        ensure!(
            !is_input(&path, inputs),
            "{} is an input of the study, and would be changed: give another --log",
            path.display()
        );
        Ok(Log::open(&path)?)
    }

    /// Starts the driver of a command that writes `out`, for a study with these `inputs`.
    pub(super) fn start<'a>(
        &self,
        site: &'a Site,
        out: &Path,
        inputs: &[PathBuf],
        observer: &Arc<dyn Observer>,
    ) -> Result<Driver<'a>> {
        let observer = observer.clone();
        let mut program = ProgramConfig::new(&self.command);
        program.connect.clone_from(&self.connect);
        program.timeout = self.timeout_s;
        program.is_stopped = Arc::new(move || observer.is_stopped());
        let mut config = DriverConfig::default();
        config.settle = Duration::from_millis(self.settle_ms);
        config.discard = self.discard;
        config.repeats = self.repeats;
        config.log = Some(self.open_log(out, inputs)?);
        warn_of_difference(site);
        Ok(Driver::start(site, &program, config)?)
    }
}

pub(crate) fn warn_of_difference(site: &Site) {
    if let Some(warning) = cascade_warning(site) {
        remark(format!("note: {warning}"));
    }
}

/// Adds to a failure which readings are `kept`. A stop is reported without its error, so then it says so at once.
pub(super) fn with_kept(
    cause: anyhow::Error,
    kept: &str,
    observer: &dyn Observer,
) -> anyhow::Error {
    if observer.is_stopped() {
        remark(kept);
    }
    anyhow!("{cause:#}\n{kept}")
}

fn parse_address(text: &str) -> Result<String, &'static str> {
    match xlris_live::check_address(text) {
        Ok(()) => Ok(text.to_owned()),
        Err(_) => Err("give a host and a port, as in 127.0.0.1:5025"),
    }
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(seconds @ 0.01..=1e6) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("give 0.01 to 1000000 seconds"),
    }
}
