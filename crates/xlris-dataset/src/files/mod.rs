//! Users' own files: recorded sweeps, codebooks and channels.

mod arrays;
mod cells;
mod imports;
mod labels;
mod recording;
mod split;
mod table;

use std::path::{Path, PathBuf};

pub use imports::{ChannelKeys, CodebookKeys};
pub use recording::{Orientation, RecordingKeys, Unit, codebook_mark, index_grid};
pub use split::Split;

/// The largest file that is read, and the largest array that an archive may unpack to, in bytes.
pub const MAX_FILE_BYTES: u64 = 1 << 30;

/// The longest line of a text file, in bytes.
pub const MAX_LINE_BYTES: usize = 1 << 25;

/// A file that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct FileError {
    /// The file.
    pub path: PathBuf,
    /// The place in it, the cause and the remedy.
    pub problem: String,
}

/// The numbers below the header `name` of a CSV file.
pub fn named_column(path: &Path, name: &str) -> Result<Vec<f64>, FileError> {
    let read = || -> Result<Vec<f64>, String> {
        let rows = cells::rows(path)?;
        let place = |(header, row): (usize, &cells::Row)| {
            Some((header, row.names.iter().position(|own| own == name)?))
        };
        let (header, column) = rows
            .iter()
            .enumerate()
            .find_map(place)
            .ok_or_else(|| format!("has no column `{name}`"))?;
        let number = |row: &cells::Row| {
            row.number(column).ok_or_else(|| {
                format!("row {}, column {} (`{name}`) is not a number", row.line, column + 1)
            })
        };
        rows[header + 1..].iter().map(number).collect()
    };
    read().map_err(|problem| FileError { path: path.to_owned(), problem })
}

fn open(path: &Path) -> Result<std::fs::File, String> {
    let metadata = std::fs::metadata(path).map_err(|cause| format!("cannot be opened: {cause}"))?;
    if !metadata.is_file() {
        return Err("is not a file".to_owned());
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(format!(
            "has {} bytes and the limit is {MAX_FILE_BYTES}: split it",
            metadata.len()
        ));
    }
    std::fs::File::open(path).map_err(|cause| format!("cannot be opened: {cause}"))
}
