//! The keys of a recording.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use xlris_base::Invalid;
use xlris_geometry::GridShape;

use crate::split::Split;
use crate::table::{LineSet, Unit};
use crate::text::Column;

/// Which way a table's codewords run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Orientation {
    /// Each row is a codeword, and each column a sweep.
    Rows,
    /// Each column is a codeword, and each row a sweep.
    Columns,
}

/// Measured sweeps: a table in a CSV, .npy, .npz or .mat file, or a log with one reading a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecordingConfig {
    /// The sweeps.
    pub file: PathBuf,
    /// Sweeps to test on. All of `file` then trains.
    pub test_file: Option<PathBuf>,
    /// The name inside a .npz or .mat file. Without it: `sweeps`, or the only matrix.
    pub array: Option<String>,
    /// The readings' unit.
    pub unit: Unit,
    /// Which way a table's codewords run.
    pub codewords: Option<Orientation>,
    /// The column of a log that says which codeword was set.
    pub codeword_column: Option<Column>,
    /// The column of a log that holds the reading.
    pub reading_column: Option<Column>,
    /// The reading, in `unit`, that an empty or NaN cell stands for.
    pub floor: Option<f64>,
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
    /// Exactly the rows that hold readings, whatever `header_rows` says.
    pub data_rows: Option<LineSet>,
    /// Exactly the columns that hold readings, whatever `label_columns` says.
    pub data_columns: Option<LineSet>,
}

impl RecordingConfig {
    /// A table of sweeps, with every other key left out.
    pub fn table(file: impl Into<PathBuf>, unit: Unit, codewords: Orientation) -> Self {
        Self {
            file: file.into(),
            test_file: None,
            array: None,
            unit,
            codewords: Some(codewords),
            codeword_column: None,
            reading_column: None,
            floor: None,
            grid: None,
            split: None,
            jitter_db: 0.0,
            header_rows: None,
            label_columns: None,
            data_rows: None,
            data_columns: None,
        }
    }
}

/// The shape that a `grid` key gives to `codewords` indices: one row without it.
pub fn index_grid(grid: Option<[usize; 2]>, codewords: usize) -> Result<GridShape, Invalid> {
    let [y, x] = grid.unwrap_or([1, codewords]);
    if y.checked_mul(x) != Some(codewords) {
        let problem = format!(
            "is {y} × {x} and the file has {codewords} codewords: check it, and which way the \
             codewords run"
        );
        return Err(Invalid::new("grid", problem));
    }
    Ok(GridShape { x, y })
}
