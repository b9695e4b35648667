//! The keys of a recording.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use xlris_base::Invalid;
use xlris_geometry::GridShape;

use crate::split::Split;
use crate::table::{LineSet, Unit};
use crate::text::TextColumn;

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
    /// The sweeps, as CSV or as an array file: .npy, .npz or .mat.
    pub file: PathBuf,
    /// Sweeps to test on, in place of `split`. All of `file` then trains.
    pub test_file: Option<PathBuf>,
    /// The name inside a .npz or .mat file. Default: `sweeps`, or the only matrix.
    pub array: Option<String>,
    /// The readings are `"dbm"`, which means decibels against any reference, or `"linear"`.
    pub unit: Unit,
    /// Whether a table's codewords are its `"rows"` or its `"columns"`.
    pub codewords: Option<Orientation>,
    /// For a log, in place of `codewords`: the column that says which codeword was set, by its name
    /// or its index from 0.
    pub codeword_column: Option<TextColumn>,
    /// The column of a log that holds the reading.
    pub reading_column: Option<TextColumn>,
    /// The reading, in `unit`, that stands for a beam that was not detected.
    pub floor: Option<f64>,
    /// The codewords' indices as `[slow, fast]`. An array of three axes needs it. Default: one row.
    pub grid: Option<[usize; 2]>,
    /// Which sweeps of `file` train: the even ones, or a share from the start. Default:
    /// `"alternate"`.
    pub split: Option<Split>,
    /// The rms of a Gaussian error that is added to each reading, and never to the score. Default:
    /// 0.
    #[serde(default)]
    pub jitter_db: f64,
    /// The lines above the readings. It is needed only when xlris asks for it.
    pub header_rows: Option<usize>,
    /// The columns before the readings, likewise.
    pub label_columns: Option<usize>,
    /// In place of `header_rows`, exactly the rows that hold readings, counted from 1, as in
    /// `"2-13, 15-"`.
    pub data_rows: Option<LineSet>,
    /// The same in place of `label_columns`.
    pub data_columns: Option<LineSet>,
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
