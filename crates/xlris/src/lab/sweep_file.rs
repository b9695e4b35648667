//! A recording that is being added to.
//!
//! The recording always holds whole sweeps. The one under way is in a side file, a reading to a
//! line. The recording's lock stands for both files.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use xlris_files::codebook_mark;
use xlris_schemes::Site;

use super::lock::lock;

/// Several times the length of a side file's first line, or of a reading.
const MAX_SIDE_LINE_BYTES: u64 = 256;

pub(super) struct SweepFile {
    /// Never renamed or removed, since the lock would not follow. Windows lets no other handle use
    /// a locked file, and can neither lock nor shorten one that is open only to append.
    file: File,
    path: PathBuf,
    /// The header's first cell, which names the format and the codebook.
    corner: String,
    codewords: usize,
    sweeps: usize,
    /// The bytes of the whole lines.
    length: u64,
    /// The sweep under way, as it is written.
    readings: Vec<String>,
    side: Option<File>,
}

impl SweepFile {
    /// Starts a recording or opens one, and keeps every other `record` out of it.
    pub fn open(path: &Path, site: &Site) -> Result<Self> {
        let file = lock(path, "record")?;
        let mut recording = Self {
            file,
            path: path.to_owned(),
            corner: codebook_mark(site.geometry().map(|geometry| &geometry.books().near)),
            codewords: site.shape().points(),
            sweeps: 0,
            length: 0,
            readings: Vec::new(),
            side: None,
        };
        let is_new = recording.file.metadata()?.len() == 0;
        let has_torn_line = !is_new && recording.count_sweeps()?;
        recording.readings = recording.read_side()?;
        // A line without its end is a torn write only if the side file still has that sweep.
        ensure!(
            !has_torn_line || recording.is_sweep_whole(),
            "the last line of {} has no line break: end it with one, or remove it",
            path.display()
        );
        if is_new {
            recording.append(&recording.header())?;
        }
        Ok(recording)
    }

    /// The number of whole sweeps, which is also the number of the one under way.
    pub fn sweeps(&self) -> usize {
        self.sweeps
    }

    /// The number of readings in the sweep under way.
    pub fn readings(&self) -> usize {
        self.readings.len()
    }

    pub fn is_sweep_whole(&self) -> bool {
        self.readings.len() == self.codewords
    }

    /// Drops the readings of the sweep under way.
    pub fn discard_sweep(&mut self) -> Result<()> {
        self.readings.clear();
        self.side = None;
        let path = self.side_path();
        fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))
    }

    /// Stores the next codeword's reading.
    pub fn add_reading(&mut self, dbm: f64) -> Result<()> {
        let reading = format!("{dbm:.4}");
        self.write_side(&reading)
            .with_context(|| format!("cannot write {}", self.side_path().display()))?;
        self.readings.push(reading);
        Ok(())
    }

    /// Moves the sweep under way, which must be whole, into the recording.
    pub fn store_sweep(&mut self) -> Result<()> {
        self.append(&format!("sweep {},{}\n", self.sweeps, self.readings.join(",")))?;
        self.sweeps += 1;
        self.discard_sweep()
    }

    fn header(&self) -> String {
        let labels: String =
            (0..self.codewords).map(|index| format!(",codeword {index}")).collect();
        format!("{}{labels}\n", self.corner)
    }

    /// Checks every line, and says whether the last one lacks its line break.
    fn count_sweeps(&mut self) -> Result<bool> {
        let path = self.path.display();
        let cannot_read = || format!("cannot read {path}");
        let header = self.header();
        let mut reader = BufReader::new(&self.file);
        let mut line = Vec::new();
        reader
            .by_ref()
            .take(header.len() as u64)
            .read_to_end(&mut line)
            .with_context(cannot_read)?;
        ensure!(
            line == header.as_bytes(),
            "{path} exists and is no recording of this codebook, as xlris wrote it: give another \
             --out"
        );
        let mut length = line.len() as u64;
        for number in 2.. {
            line.clear();
            reader.read_until(b'\n', &mut line).with_context(cannot_read)?;
            if !line.ends_with(b"\n") {
                break;
            }
            length += line.len() as u64;
            if line.trim_ascii().is_empty() {
                continue;
            }
            ensure!(
                line.iter().filter(|&&byte| byte == b',').count() == self.codewords,
                "line {number} of {path} is not a sweep of {} readings: mend it, or remove it",
                self.codewords
            );
            self.sweeps += 1;
        }
        self.length = length;
        Ok(!line.is_empty())
    }

    /// Writes a line after the last whole one.
    fn append(&mut self, line: &str) -> Result<()> {
        let mut write = || {
            self.file.set_len(self.length)?;
            self.file.seek(SeekFrom::Start(self.length))?;
            self.file.write_all(line.as_bytes())?;
            self.file.sync_all()
        };
        if let Err(cause) = write() {
            // A full disk leaves no part of a line behind.
            let _ = self.file.set_len(self.length);
            bail!("cannot write {}: {cause}", self.path.display());
        }
        self.length += line.len() as u64;
        Ok(())
    }

    fn side_path(&self) -> PathBuf {
        self.path.with_added_extension("partial")
    }

    fn side_title(&self) -> String {
        format!("{}: {} codewords, sweep {}\n", self.corner, self.codewords, self.sweeps)
    }

    /// The readings of the sweep under way. A side file of another sweep is left over, and has
    /// none.
    fn read_side(&self) -> Result<Vec<String>> {
        let path = self.side_path();
        let cannot_read = || format!("cannot read {}", path.display());
        let mut reader = match File::open(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            file => BufReader::new(file.with_context(cannot_read)?),
        };
        let title = side_line(&mut reader).with_context(cannot_read)?;
        let is_side_file = title.starts_with("xlris ") && title.contains(" codewords, sweep ");
        ensure!(
            is_side_file || title.is_empty(),
            "{} exists and is no unfinished sweep, which that name is needed for: move it",
            path.display()
        );
        let mut readings = Vec::new();
        if title != self.side_title() {
            return Ok(readings);
        }
        while readings.len() < self.codewords {
            let line = side_line(&mut reader).with_context(cannot_read)?;
            match line.strip_suffix('\n') {
                Some(reading) if reading.parse::<f64>().is_ok() => {
                    readings.push(reading.to_owned());
                }
                _ => break,
            }
        }
        Ok(readings)
    }

    fn write_side(&mut self, reading: &str) -> io::Result<()> {
        let side = match self.side.take() {
            Some(side) => side,
            None => self.open_side()?,
        };
        self.side.insert(side).write_all(format!("{reading}\n").as_bytes())
    }

    /// The side file, cut back to the readings that count, and open at their end.
    fn open_side(&self) -> io::Result<File> {
        let title = self.side_title();
        if self.readings.is_empty() {
            let mut side = File::create(self.side_path())?;
            side.write_all(title.as_bytes())?;
            return Ok(side);
        }
        let readings_length: usize = self.readings.iter().map(|reading| reading.len() + 1).sum();
        let mut side = File::options().write(true).open(self.side_path())?;
        side.set_len((title.len() + readings_length) as u64)?;
        side.seek(SeekFrom::End(0))?;
        Ok(side)
    }
}

impl Drop for SweepFile {
    /// A recording that got no reading is emptied, so that it can be started with another codebook.
    fn drop(&mut self) {
        let is_header_alone = self.length > 0
            && self.sweeps == 0
            && self.file.metadata().is_ok_and(|metadata| metadata.len() == self.length);
        if is_header_alone && self.readings.is_empty() {
            let _ = self.file.set_len(0);
        }
    }
}

/// The next line with its line break, if it has one.
fn side_line(reader: &mut impl BufRead) -> io::Result<String> {
    let mut line = Vec::new();
    reader.take(MAX_SIDE_LINE_BYTES).read_until(b'\n', &mut line)?;
    Ok(String::from_utf8_lossy(&line).into_owned())
}
