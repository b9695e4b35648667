//! The `[recording]`, `[channels]` and `[codebook]` of a study.

use std::path::{Path, PathBuf};

use num_complex::{Complex32, Complex64};
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xlris_codebook::{Beam, Matrix};
use xlris_geometry::{GridShape, Invalid, MAX_GRID_POINTS, Surface};

use super::table::Table;
use super::{FileError, arrays, cells};
use crate::{ImportedChannels, Recording};

/// Which of a file's users train, and which test.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Split {
    /// Even ones train and odd ones test.
    #[default]
    Alternate,
    /// This share, from the start, trains.
    First(f64),
}

impl Split {
    fn apply<T>(self, mut users: Vec<T>) -> Result<(Vec<T>, Vec<T>), String> {
        let count = users.len();
        let (training, test) = match self {
            Self::Alternate => {
                let mut trains = false;
                users.into_iter().partition(|_| {
                    trains = !trains;
                    trains
                })
            }
            Self::First(share) => {
                let test = users.split_off((share * count as f64 + 1e-9) as usize);
                (users, test)
            }
        };
        if training.is_empty() || test.is_empty() {
            return Err(format!(
                "has {count} sweeps or users, and `split` leaves none to train or none to test: add some, or name a `test_file`"
            ));
        }
        Ok((training, test))
    }
}

impl Serialize for Split {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Alternate => serializer.serialize_str("alternate"),
            Self::First(share) => serializer.serialize_f64(*share),
        }
    }
}

impl<'de> Deserialize<'de> for Split {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(Self::Alternate)
    }
}

impl Visitor<'_> for Split {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("\"alternate\", or a share above 0 and below 1")
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Self, E> {
        (word == "alternate")
            .then_some(self)
            .ok_or_else(|| E::invalid_value(de::Unexpected::Str(word), &self))
    }

    fn visit_f64<E: de::Error>(self, share: f64) -> Result<Self, E> {
        (share > 0.0 && share < 1.0)
            .then_some(Self::First(share))
            .ok_or_else(|| E::invalid_value(de::Unexpected::Float(share), &self))
    }
}

/// The unit of recorded power.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// Decibels, against any reference.
    Dbm,
    /// Power, in any unit.
    Linear,
}

/// Which way a file's codewords run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Orientation {
    /// Each row is a codeword, and each column a sweep.
    Rows,
    /// Each column is a codeword, and each row a sweep.
    Columns,
}

/// Measured sweeps in a CSV or .npy file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecordingKeys {
    /// The sweeps.
    pub file: PathBuf,
    /// Sweeps to test on. All of `file` then trains.
    pub test_file: Option<PathBuf>,
    /// The readings' unit.
    pub unit: Unit,
    /// Which way the codewords run.
    pub codewords: Orientation,
    /// The codewords' index grid, last axis fastest.
    pub grid: Option<[usize; 2]>,
    /// Which sweeps of `file` train.
    pub split: Option<Split>,
    /// The rms of a Gaussian error added to each reading, in dB.
    #[serde(default)]
    pub jitter_db: f64,
    /// The lines above the readings, where the file leaves that open.
    pub header_rows: Option<usize>,
    /// The columns before the readings, where the file leaves that open.
    pub label_columns: Option<usize>,
}

impl RecordingKeys {
    /// Reads and splits the sweeps. Paths count from `directory`.
    pub fn load(&self, directory: &Path) -> Result<Recording, FileError> {
        let (training, test) =
            load_split(directory, &self.file, self.test_file.as_deref(), self.split, |path| {
                self.sweeps(path)
            })?;
        Ok(Recording { training, test })
    }

    fn sweeps(&self, path: &Path) -> Result<Vec<Vec<f32>>, String> {
        let table = self.table(path)?;
        let power = |(position, &value): (usize, &f64)| match self.unit {
            Unit::Dbm if (-300.0..=150.0).contains(&value) => Ok(10f64.powf(value / 10.0) as f32),
            Unit::Linear if (0.0..=1e30).contains(&value) => Ok(value as f32),
            Unit::Linear if value < 0.0 => Err(format!(
                "{} is {value}, and a linear power cannot be negative: try unit = \"dbm\"",
                table.place(position)
            )),
            _ => Err(format!(
                "{} is {value}, which is no power in this unit: check `unit`, and set `label_columns` or `header_rows` if it is a label",
                table.place(position)
            )),
        };
        let powers: Vec<f32> =
            table.values.iter().enumerate().map(power).collect::<Result<_, _>>()?;
        if self.unit == Unit::Dbm && table.values.iter().all(|value| (0.0..=1.0).contains(value)) {
            return Err(format!(
                "{} and all other readings lie between 0 and 1, which is no sweep in dBm: try unit = \"linear\"",
                table.place(0)
            ));
        }
        let (sweeps, stride): (Vec<Vec<f32>>, usize) = match self.codewords {
            Orientation::Columns => {
                (powers.chunks(table.width).map(<[f32]>::to_vec).collect(), table.width)
            }
            Orientation::Rows => (
                (0..table.width)
                    .map(|sweep| powers[sweep..].iter().step_by(table.width).copied().collect())
                    .collect(),
                1,
            ),
        };
        if sweeps[0].len() > MAX_GRID_POINTS {
            return Err(format!(
                "has {} codewords and the limit is {MAX_GRID_POINTS}: check `codewords`",
                sweeps[0].len()
            ));
        }
        match sweeps.iter().position(|sweep| sweep.iter().all(|power| *power < 1e-30)) {
            Some(silent) => Err(format!(
                "the sweep that starts at {} has no power at all: remove it",
                table.place(silent * stride)
            )),
            None => Ok(sweeps),
        }
    }

    fn table(&self, path: &Path) -> Result<Table, String> {
        if !arrays::is_numpy(path) {
            return Table::find(&cells::rows(path)?, self.header_rows, self.label_columns);
        }
        let array = arrays::read(path, "sweeps")?;
        if array.is_complex {
            return Err("holds complex values: save their power, abs(y)**2".to_owned());
        }
        let values = array.values.iter().map(|value| value.re).collect();
        let table = Table {
            values,
            width: array.width(),
            lines: (1..=array.shape[0]).collect(),
            first_column: 1,
        };
        match table.values.iter().position(|value| !value.is_finite()) {
            Some(position) => Err(format!(
                "{} (counted from 1) has no reading: measure it again, or remove that sweep",
                table.place(position)
            )),
            None => Ok(table),
        }
    }
}

/// Cascaded channels h in a .npy or .npz file: users × N, or users × columns × rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelKeys {
    /// The channels. In a .npz file they are the array `channels`, or its only one.
    pub file: PathBuf,
    /// Channels to test on. All of `file` then trains.
    pub test_file: Option<PathBuf>,
    /// Which users of `file` train.
    pub split: Option<Split>,
}

impl ChannelKeys {
    /// Reads and splits the channels, and scales them all by one factor to a mean ‖h‖² of 1.
    pub fn load(&self, directory: &Path, surface: &Surface) -> Result<ImportedChannels, FileError> {
        let rows = |path: &Path| {
            let array = element_array(path, "channels", surface)?;
            if !array.is_complex {
                return Err(
                    "holds real values, and a channel has a phase: save it as complex64".to_owned()
                );
            }
            Ok(array.values.chunks(surface.elements()).map(<[Complex64]>::to_vec).collect())
        };
        let (training, test) =
            load_split(directory, &self.file, self.test_file.as_deref(), self.split, rows)?;
        let power = |row: &Vec<Complex64>| row.iter().map(Complex64::norm_sqr).sum::<f64>();
        let mean = training.iter().chain(&test).map(power).sum::<f64>()
            / (training.len() + test.len()) as f64;
        if !training.iter().chain(&test).all(|row| power(row) / mean > 1e-25) {
            let problem =
                "has a user whose channel is zero, so that no beam is best: remove such users"
                    .to_owned();
            return Err(FileError { path: directory.join(&self.file), problem });
        }
        let scaled = |rows: Vec<Vec<Complex64>>| {
            Matrix::new(
                surface.elements(),
                rows.iter().flatten().map(|value| narrow(value / mean.sqrt())).collect(),
            )
        };
        Ok(ImportedChannels { training: scaled(training), test: scaled(test) })
    }
}

/// The user's own codebook in a .npy or .npz file: codewords × N, complex or in radians.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CodebookKeys {
    /// The codewords. In a .npz file they are the array `codebook`, or its only one.
    pub file: PathBuf,
    /// The codewords' index grid, last axis fastest.
    pub grid: Option<[usize; 2]>,
}

impl CodebookKeys {
    /// Reads the codewords' phases.
    pub fn load(&self, directory: &Path, surface: &Surface) -> Result<Vec<Beam>, FileError> {
        let path = directory.join(&self.file);
        let beams = |array: arrays::Array| {
            let is_phase = |value: &Complex64| value.re.abs() <= 2.0 * std::f64::consts::PI + 1e-3;
            if !array.is_complex
                && (!array.values.iter().all(is_phase)
                    || array.values.iter().all(|value| value.re.fract() == 0.0))
            {
                return Err("holds real values that are not radians from −2π to 2π: save exp(1j * phase) as complex64".to_owned());
            }
            let weight = |value: &Complex64| {
                narrow(Complex64::cis(if array.is_complex { value.arg() } else { value.re }))
            };
            Ok(array
                .values
                .chunks(surface.elements())
                .map(|row| Beam::phase_of(row.iter().map(weight).collect()))
                .collect())
        };
        element_array(&path, "codebook", surface)
            .and_then(beams)
            .map_err(|problem| FileError { path, problem })
    }
}

/// The shape that a `grid` key gives to `codewords` indices: one row without it.
pub fn index_grid(grid: Option<[usize; 2]>, codewords: usize) -> Result<GridShape, Invalid> {
    let [y, x] = grid.unwrap_or([1, codewords]);
    if y.checked_mul(x) != Some(codewords) {
        return Err(Invalid::new(
            "grid",
            format!(
                "is {y} × {x} and the file has {codewords} codewords: check it, and which way the codewords run"
            ),
        ));
    }
    Ok(GridShape { x, y })
}

fn narrow(value: Complex64) -> Complex32 {
    Complex32::new(value.re as f32, value.im as f32)
}

fn element_array(path: &Path, name: &str, surface: &Surface) -> Result<arrays::Array, String> {
    let (array, elements) = (arrays::read(path, name)?, surface.elements());
    if array.shape[1..] != [elements] && array.shape[1..] != [surface.columns(), surface.rows()] {
        return Err(format!(
            "has the shape {:?} and the surface {} × {} elements: save one row of {elements} for each entry",
            array.shape,
            surface.columns(),
            surface.rows()
        ));
    }
    match array.values.iter().position(|value| !value.is_finite()) {
        Some(position) => Err(format!(
            "row {}, element {} (counted from 0) is not finite",
            position / elements,
            position % elements
        )),
        None => Ok(array),
    }
}

type Rows<T> = Vec<Vec<T>>;

fn load_split<T>(
    directory: &Path,
    file: &Path,
    test_file: Option<&Path>,
    split: Option<Split>,
    read: impl Fn(&Path) -> Result<Rows<T>, String>,
) -> Result<(Rows<T>, Rows<T>), FileError> {
    let fault = |file: &Path, problem| FileError { path: directory.join(file), problem };
    let load = |file: &Path| read(&directory.join(file)).map_err(|problem| fault(file, problem));
    let Some(test_file) = test_file else {
        return split
            .unwrap_or_default()
            .apply(load(file)?)
            .map_err(|problem| fault(file, problem));
    };
    let (training, test) = (load(file)?, load(test_file)?);
    if training[0].len() != test[0].len() {
        return Err(fault(
            test_file,
            format!(
                "has {} codewords and the training file {}: record both with one codebook",
                test[0].len(),
                training[0].len()
            ),
        ));
    }
    Ok((training, test))
}
