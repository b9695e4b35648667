//! The `[recording]` of a study.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xlris_codebook::Codebook;
use xlris_geometry::{GridShape, Invalid, MAX_GRID_POINTS};

use super::split::load_split;
use super::table::Table;
use super::{FileError, Split, arrays, cells, open};
use crate::Recording;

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

    /// Whether a file says that xlris recorded it with another codebook than `book`.
    pub fn is_of_another_codebook(&self, directory: &Path, book: &Codebook) -> bool {
        let is_foreign = |file: &PathBuf| {
            let mut start = Vec::new();
            let _ = open(&directory.join(file)).map(|file| file.take(100).read_to_end(&mut start));
            let start = String::from_utf8_lossy(&start);
            start.contains(MARK)
                && [Some(book), None].iter().all(|book| !start.contains(&codebook_mark(*book)))
        };
        [&self.file].into_iter().chain(&self.test_file).any(is_foreign)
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
                "{} is {value:?}, which is no power in this unit: check `unit`, and set `label_columns` or `header_rows` if it is a label",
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

const MARK: &str = "xlris sweeps 1 of codebook";

/// The first cell of a recording that xlris makes: its format, and a checksum of three codewords if they are known.
pub fn codebook_mark(book: Option<&Codebook>) -> String {
    let mut checksum = crc32fast::Hasher::new();
    for beam in book
        .into_iter()
        .flat_map(|book| [0, book.len() / 3, book.len() - 1].map(|index| book.beam(index as u32)))
    {
        beam.phases()
            .iter()
            .for_each(|phase| checksum.update(&((phase * 100.0) as u32).to_le_bytes()));
    }
    format!("{MARK} {:08x} in dBm", checksum.finalize())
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
