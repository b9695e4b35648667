//! The three formats, and what an earlier export holds.

use std::path::{Path, PathBuf};

use super::array::{MARKER, NamedArray, Subject};
use super::{csv, mat, npz};

/// Why an export was not written.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    /// The file's extension is none of the three.
    #[error("cannot tell the format of {}: end its name in .npz, .mat or .csv", .0.display())]
    UnknownFormat(PathBuf),
    /// Another program's file is in the way.
    #[error("{} exists and is no export of xlris: move it, or give another --out", .0.display())]
    Foreign(PathBuf),
    /// The format cannot hold an array, or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// The format of an export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// numpy's archive.
    Npz,
    /// MATLAB's version 7, with every number as a double.
    Mat,
    /// A row for each row of the first array.
    Csv,
}

impl Format {
    /// The format that a file's extension names.
    pub fn of(path: &Path) -> Result<Self, ExportError> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match extension.as_str() {
            "npz" => Ok(Self::Npz),
            "mat" => Ok(Self::Mat),
            "csv" => Ok(Self::Csv),
            _ => Err(ExportError::UnknownFormat(path.to_owned())),
        }
    }

    /// What the export at `path` holds, or nothing if there is no file or an empty one. Any other
    /// file is an error, so that it is not replaced.
    pub fn subject(self, path: &Path) -> Result<Option<Subject>, ExportError> {
        if !path.exists() || path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0) {
            return Ok(None);
        }
        let names = match self {
            Self::Npz => npz::names(path),
            Self::Mat => mat::names(path),
            Self::Csv => csv::names(path),
        };
        let names = names.unwrap_or_default();
        let marker = names.iter().position(|name| name == MARKER);
        // A copy that another program has saved may hold the marker too, among arrays of its own.
        if marker == Some(0) || (self == Self::Csv && marker.is_some()) {
            Ok(Some(Subject::of(&names)))
        } else {
            Err(ExportError::Foreign(path.to_owned()))
        }
    }

    /// Writes `arrays` to `path`: the main one first, and their [`description`](super::description)
    /// last. A failure leaves a part of the file, so give a temporary one.
    pub fn write(self, path: &Path, arrays: &[NamedArray]) -> Result<(), ExportError> {
        let mut marker_first: Vec<&NamedArray> = arrays.iter().collect();
        marker_first.sort_by_key(|array| array.name != MARKER);
        match self {
            Self::Npz => Ok(npz::write(path, &marker_first)?),
            Self::Mat => Ok(mat::write(path, &marker_first)?),
            Self::Csv => Ok(csv::write(path, arrays)?),
        }
    }
}
