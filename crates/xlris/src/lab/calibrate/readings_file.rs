//! Every reading of a calibration, as JSON Lines that are only ever added to.
//!
//! After the title, each place has a line that describes it, and then a line for each reading. A place
//! takes over from earlier ones only once it is finished, so one that fails loses nothing.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use xlris_codebook::Complex32;
use xlris_geometry::Point;
use xlris_live::calibration::Survey;
use xlris_schemes::Readings;

use crate::lab::lock::lock;

const TITLE: &str = "{\"xlris_calibration_readings\":1}\n";
/// Several times the length of a place's line.
const MAX_LINE_BYTES: u64 = 1024;
const SAME_PLACE_M: f64 = 1e-9;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PlaceHeader {
    pub receiver_m: [f64; 3],
    /// The readings that make it whole.
    pub probes: usize,
    /// Tells its probes from those of another study.
    pub checksum: u32,
    /// Whether it joins the places before it. If not, it starts a new calibration.
    pub is_added: bool,
}

impl PlaceHeader {
    /// A number may come back from JSON with its last bit changed.
    pub fn is_at(&self, other: &Self) -> bool {
        (Point::from(self.receiver_m) - Point::from(other.receiver_m)).norm() < SAME_PLACE_M
    }

    /// Whether an `earlier` place still counts once this one is finished.
    fn joins(&self, earlier: &Self) -> bool {
        self.is_added && !self.is_at(earlier)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredReading {
    Power(f32),
    Complex([f32; 2]),
    Place(PlaceHeader),
    /// The last place goes on under other options.
    Resumed {
        resumed: PlaceHeader,
    },
    /// Whether the last place's readings fit no factors.
    Verdict {
        is_refused: bool,
    },
}

/// A place with its readings.
struct MeasuredPlace {
    place: PlaceHeader,
    readings: Readings,
    is_refused: bool,
}

impl MeasuredPlace {
    fn is_finished(&self) -> bool {
        self.readings.len() >= self.place.probes && !self.is_refused
    }
}

pub(super) struct ReadingsFile {
    /// Locked, and so never renamed or removed.
    file: File,
    path: PathBuf,
    /// The bytes of the whole lines.
    length: u64,
    /// The finished places of the calibration so far.
    earlier: Vec<MeasuredPlace>,
    last: Option<MeasuredPlace>,
}

impl ReadingsFile {
    /// Starts the file or opens it, and keeps every other `calibrate` out of it.
    pub fn open(path: &Path) -> Result<Self> {
        let file = lock(path, "calibrate")?;
        let mut opened =
            Self { file, path: path.to_owned(), length: 0, earlier: Vec::new(), last: None };
        opened.read().with_context(|| format!("cannot use {}", path.display()))?;
        Ok(opened)
    }

    pub fn last_place(&self) -> Option<&PlaceHeader> {
        self.last.as_ref().map(|measured| &measured.place)
    }

    /// How many the last place has.
    pub fn readings(&self) -> usize {
        self.last.as_ref().map_or(0, |measured| measured.readings.len())
    }

    /// The finished places before the last one.
    pub fn earlier_places(&self) -> impl Iterator<Item = &PlaceHeader> {
        self.earlier.iter().map(|measured| &measured.place)
    }

    /// The places to fit: the last one, after those that it joins. If it is not `to_be_finished` and
    /// is not finished yet, they are the earlier ones alone.
    pub fn surveys(&self, to_be_finished: bool) -> Vec<Survey> {
        let last = self.last.as_ref().filter(|last| to_be_finished || last.is_finished());
        let is_joined =
            |measured: &&MeasuredPlace| last.is_none_or(|last| last.place.joins(&measured.place));
        let survey = |measured: &MeasuredPlace| Survey {
            receiver: measured.place.receiver_m.into(),
            readings: measured.readings.clone(),
        };
        self.earlier.iter().filter(is_joined).chain(last).map(survey).collect()
    }

    /// Turns to a new place, and says whether the last one is dropped as unfinished.
    ///
    /// The file hears of it with its first reading, so a driver that never starts changes nothing.
    pub fn begin(&mut self, place: PlaceHeader) -> bool {
        let measured =
            MeasuredPlace { place, readings: Readings::Power(Vec::new()), is_refused: false };
        let Some(last) = self.last.replace(measured) else { return false };
        if !last.is_finished() {
            return true;
        }
        self.earlier.retain(|earlier| last.place.joins(&earlier.place));
        self.earlier.push(last);
        false
    }

    /// Goes on with the last place, as `resumed` now describes it.
    pub fn resume(&mut self, resumed: PlaceHeader) -> Result<()> {
        if self.last_place() == Some(&resumed) {
            return Ok(());
        }
        self.store(StoredReading::Resumed { resumed })
    }

    /// Notes whether the last place's own readings were found to fit no factors.
    pub fn judge(&mut self, is_refused: bool) -> Result<()> {
        if self.last.as_ref().is_none_or(|last| last.is_refused == is_refused) {
            return Ok(());
        }
        self.store(StoredReading::Verdict { is_refused })
    }

    /// Stores the one reading of the last place's next probe.
    pub fn add(&mut self, reading: &Readings) -> Result<()> {
        self.store(match reading {
            Readings::Power(powers) => StoredReading::Power(powers[0]),
            Readings::Complex(values) => StoredReading::Complex([values[0].re, values[0].im]),
        })
    }

    pub fn sync(&self) -> Result<()> {
        self.file.sync_all().with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn store(&mut self, entry: StoredReading) -> Result<()> {
        let mut lines = if self.length == 0 { TITLE.to_owned() } else { String::new() };
        if let Some(place) = self.last_place()
            && self.readings() == 0
        {
            lines += &(serde_json::to_string(place)? + "\n");
        }
        lines += &(serde_json::to_string(&entry)? + "\n");
        self.take(entry)?;
        self.append(&lines).with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn take(&mut self, entry: StoredReading) -> Result<()> {
        if let StoredReading::Place(place) = entry {
            self.begin(place);
            return Ok(());
        }
        let last = self.last.as_mut().context("it belongs to no place")?;
        match (entry, &mut last.readings) {
            (StoredReading::Resumed { resumed }, _) => last.place = resumed,
            (StoredReading::Verdict { is_refused }, _) => last.is_refused = is_refused,
            (StoredReading::Power(power), Readings::Power(powers)) if power >= 0.0 => {
                powers.push(power)
            }
            (StoredReading::Complex([re, im]), Readings::Complex(values)) => {
                values.push(Complex32::new(re, im));
            }
            (StoredReading::Complex([re, im]), readings) if readings.is_empty() => {
                *readings = Readings::Complex(vec![Complex32::new(re, im)]);
            }
            _ => bail!("a reading is not of the kind of the earlier ones at its place"),
        }
        Ok(())
    }

    /// A last line without its end is a torn write, and is written over.
    fn read(&mut self) -> Result<()> {
        let mut reader = BufReader::new(self.file.try_clone()?);
        let mut line = Vec::new();
        reader.by_ref().take(TITLE.len() as u64).read_to_end(&mut line)?;
        if line.is_empty() {
            return Ok(());
        }
        ensure!(line == TITLE.as_bytes(), "it holds no readings of a calibration: move it");
        for number in 2.. {
            self.length += line.len() as u64;
            line.clear();
            reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)?;
            if !line.ends_with(b"\n") && reader.fill_buf()?.is_empty() {
                break;
            }
            let damaged = || format!("line {number} is damaged: mend it, or move the file");
            self.take(serde_json::from_slice(&line).ok().with_context(damaged)?)
                .with_context(damaged)?;
        }
        Ok(())
    }

    fn append(&mut self, lines: &str) -> std::io::Result<()> {
        self.file.set_len(self.length)?;
        self.file.seek(SeekFrom::Start(self.length))?;
        self.file.write_all(lines.as_bytes())?;
        self.length += lines.len() as u64;
        Ok(())
    }
}
