//! The log of a driver's exchanges: JSON Lines, each with its time `t_s`.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::protocol::{ProbeRequest, Reading, answer};

const FORMAT: u32 = 1;
/// Several times the length of the line that starts each run.
const MAX_FIRST_LINE_BYTES: u64 = 256;

/// A file that every exchange is added to.
#[derive(Debug)]
pub struct Log {
    file: File,
    path: PathBuf,
    start: Instant,
}

impl Log {
    /// Starts a log, or adds to an earlier one. Any other file is refused.
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |cause| Error::Log { path: path.to_owned(), cause };
        if holds_something_else(path).map_err(failed)? {
            return Err(Error::NotALog(path.to_owned()));
        }
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder).map_err(failed)?;
        }
        let file = File::options().create(true).append(true).open(path).map_err(failed)?;
        let mut log = Self { file, path: path.to_owned(), start: Instant::now() };
        let unix_s = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs());
        log.add(json!({ "xlris_log": FORMAT, "unix_s": unix_s }))?;
        Ok(log)
    }

    /// Adds a request that went to something other than a driver, as if to one.
    pub fn add_request(&mut self, request: &ProbeRequest) -> Result<()> {
        self.add(json!({ "sent": request }))
    }

    /// Adds its reading of the probe `number`, or those on each tone, as a driver would answer.
    pub fn add_answer(&mut self, number: usize, readings: &[Reading]) -> Result<()> {
        self.add(json!({ "received": answer(number.into(), readings, readings.len() > 1) }))
    }

    pub(crate) fn add(&mut self, mut line: Value) -> Result<()> {
        line["t_s"] = (self.start.elapsed().as_micros() as f64 / 1e6).into();
        self.file
            .write_all(format!("{line}\n").as_bytes())
            .map_err(|cause| Error::Log { path: self.path.clone(), cause })
    }
}

/// A device such as `/dev/null` holds nothing.
fn holds_something_else(path: &Path) -> io::Result<bool> {
    if !path.is_file() {
        return Ok(false);
    }
    let mut first_line = Vec::new();
    BufReader::new(File::open(path)?.take(MAX_FIRST_LINE_BYTES))
        .read_until(b'\n', &mut first_line)?;
    let start: Value = serde_json::from_slice(&first_line).unwrap_or_default();
    Ok(!first_line.is_empty() && start["xlris_log"] != FORMAT)
}
