//! Every reading of a calibration, as JSON Lines that are only ever added to.
//!
//! After the title, each place has a line that describes it, and then a line for each reading. A place
//! takes over from earlier ones only once it is finished, so one that fails loses nothing.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use xlris_codebook::Complex32;
use xlris_geometry::Point;
use xlris_live::calibration::Survey;
use xlris_schemes::Readings;

use crate::lab::journal::Journal;

const TITLE: &str = "{\"xlris_calibration_readings\":1}\n";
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

/// What the lines so far amount to.
#[derive(Default)]
struct MeasuredPlaces {
    /// The finished places of the calibration so far.
    earlier: Vec<MeasuredPlace>,
    last: Option<MeasuredPlace>,
}

impl MeasuredPlaces {
    fn begin(&mut self, place: PlaceHeader) -> bool {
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
}

pub(super) struct ReadingsFile {
    pub journal: Journal,
    places: MeasuredPlaces,
}

impl ReadingsFile {
    /// Starts the file or opens it, and keeps every other `calibrate` out of it.
    pub fn open(path: &Path) -> Result<Self> {
        let mut journal = Journal::open(path, "calibrate", TITLE.to_owned())?;
        let name = path.display();
        ensure!(!journal.is_foreign(), "{name} holds no readings of a calibration: move it");
        let mut places = MeasuredPlaces::default();
        journal.read(|line| {
            places.take(serde_json::from_str(line).ok().context("it is no reading and no place")?)
        })?;
        Ok(Self { journal, places })
    }

    pub fn last_place(&self) -> Option<&PlaceHeader> {
        self.places.last.as_ref().map(|measured| &measured.place)
    }

    /// How many the last place has.
    pub fn readings(&self) -> usize {
        self.places.last.as_ref().map_or(0, |measured| measured.readings.len())
    }

    /// The finished places before the last one.
    pub fn earlier_places(&self) -> impl Iterator<Item = &PlaceHeader> {
        self.places.earlier.iter().map(|measured| &measured.place)
    }

    /// The places to fit: the last one, after those that it joins. If it is not `to_be_finished` and
    /// is not finished yet, they are the earlier ones alone.
    pub fn surveys(&self, to_be_finished: bool) -> Vec<Survey> {
        let last = self.places.last.as_ref().filter(|last| to_be_finished || last.is_finished());
        let is_joined =
            |measured: &&MeasuredPlace| last.is_none_or(|last| last.place.joins(&measured.place));
        let survey = |measured: &MeasuredPlace| Survey {
            receiver: measured.place.receiver_m.into(),
            readings: measured.readings.clone(),
        };
        self.places.earlier.iter().filter(is_joined).chain(last).map(survey).collect()
    }

    /// Turns to a new place, and says whether the last one is dropped as unfinished.
    ///
    /// The file hears of it with its first reading, so a driver that never starts changes nothing.
    pub fn begin(&mut self, place: PlaceHeader) -> bool {
        self.places.begin(place)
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
        if self.places.last.as_ref().is_none_or(|last| last.is_refused == is_refused) {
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

    fn store(&mut self, entry: StoredReading) -> Result<()> {
        let mut lines = String::new();
        if let Some(place) = self.last_place()
            && self.readings() == 0
        {
            lines += &(serde_json::to_string(place)? + "\n");
        }
        lines += &(serde_json::to_string(&entry)? + "\n");
        self.places.take(entry)?;
        self.journal.append(&lines)
    }
}
