//! A recording that is being added to.
//!
//! The recording always holds whole sweeps. The one under way is in a side file, a reading to a line.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xlris_files::codebook_mark;
use xlris_schemes::Site;

use super::journal::Journal;

pub(super) struct SweepFile {
    recording: Journal,
    /// The header's first cell, which names the format and the codebook.
    corner: String,
    pub codewords: usize,
    /// The number of whole sweeps, which is also the number of the one under way.
    pub sweeps: usize,
    /// The sweep under way, as it is written.
    readings: Vec<String>,
    side_path: PathBuf,
    side: Option<Journal>,
}

impl SweepFile {
    /// Starts a recording or opens one, and keeps every other `record` out of it.
    pub fn open(path: &Path, site: &Site) -> Result<Self> {
        let corner = codebook_mark(site.geometry().map(|geometry| &geometry.books().near));
        let codewords = site.shape().points();
        let labels: String = (0..codewords).map(|index| format!(",codeword {index}")).collect();
        let mut recording = Journal::open(path, "record", format!("{corner}{labels}\n"))?;
        ensure!(
            !recording.is_foreign(),
            "{} exists and is no recording of this codebook, as xlris wrote it: give another --out",
            path.display()
        );
        let mut sweeps = 0;
        let has_torn_line = recording.read(|line| {
            if !line.is_empty() {
                let count = line.matches(',').count();
                ensure!(count == codewords, "it is not a sweep of {codewords} readings");
                sweeps += 1;
            }
            Ok(())
        })?;
        let side_path = path.with_added_extension("partial");
        let readings = Vec::new();
        let mut file =
            Self { recording, corner, codewords, sweeps, readings, side_path, side: None };
        if file.side_path.exists() {
            file.side = Some(file.open_side()?);
        }
        // A line without its end is a torn write only if the side file still has that sweep.
        ensure!(
            !has_torn_line || file.readings() == codewords,
            "the last line of {} has no line break: end it with one, or remove it",
            path.display()
        );
        Ok(file)
    }

    /// The number of readings in the sweep under way.
    pub fn readings(&self) -> usize {
        self.readings.len()
    }

    /// Drops the readings of the sweep under way.
    pub fn discard_sweep(&mut self) -> Result<()> {
        self.readings.clear();
        self.side = None;
        let path = &self.side_path;
        fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))
    }

    /// Stores the next codeword's reading.
    pub fn add_reading(&mut self, dbm: f64) -> Result<()> {
        if self.readings.is_empty() {
            // Only now does a new recording get its header, and with that its codebook.
            self.recording.append("")?;
        }
        let side = self.side.take().map_or_else(|| self.open_side(), Ok)?;
        let reading = format!("{dbm:.4}");
        self.side.insert(side).append(&format!("{reading}\n"))?;
        self.readings.push(reading);
        self.store_whole_sweep()
    }

    /// Moves the sweep under way into the recording, if it is whole.
    pub fn store_whole_sweep(&mut self) -> Result<()> {
        if self.readings.len() < self.codewords {
            return Ok(());
        }
        self.recording.append(&format!("sweep {},{}\n", self.sweeps, self.readings.join(",")))?;
        self.recording.sync()?;
        self.sweeps += 1;
        self.discard_sweep()
    }

    /// Takes up the side file's readings. One of another sweep is left over, and has none.
    fn open_side(&mut self) -> Result<Journal> {
        let title =
            format!("{}: {} codewords, sweep {}\n", self.corner, self.codewords, self.sweeps);
        let mut side = Journal::open(&self.side_path, "record", title)?;
        let found = &side.first_line;
        ensure!(
            found.is_empty()
                || (found.starts_with("xlris ") && found.contains(" codewords, sweep ")),
            "{} exists and is no unfinished sweep, which that name is needed for: move it",
            self.side_path.display()
        );
        side.read(|line| {
            ensure!(self.readings.len() < self.codewords, "the sweep is whole without it");
            ensure!(line.parse::<f64>().is_ok(), "it is no number");
            self.readings.push(line.to_owned());
            Ok(())
        })?;
        Ok(side)
    }
}
