//! Why an export was not written.

use std::path::PathBuf;

/// Why an export was not written.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    /// The file's extension is none of the three.
    #[error("cannot tell the format of {}: end its name in .npz, .mat or .csv", .0.display())]
    UnknownFormat(PathBuf),
    /// Another program's file is in the way.
    #[error("{} exists and is no export of xlris: move it, or give another --out", .0.display())]
    Foreign(PathBuf),
    /// The format cannot hold this array.
    #[error("`{name}` {problem}")]
    Unfit {
        /// The array.
        name: &'static str,
        /// The cause and the remedy.
        problem: &'static str,
    },
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
