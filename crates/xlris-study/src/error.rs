//! Why a study could not be read or run.

use std::path::{Path, PathBuf};

use xlris_base::Invalid;
use xlris_files::FileError;

/// The result of this crate's fallible calls.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a study could not be read or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The study file is wrong.
    #[error("{}, line {line}: {message}", path.display())]
    Study {
        /// The file.
        path: PathBuf,
        /// The line, counted from 1.
        line: usize,
        /// The cause and the remedy.
        message: String,
    },
    /// A parameter is impossible.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// A file that the study names cannot be used.
    #[error(transparent)]
    File(#[from] FileError),
    /// A file cannot be read or written.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        /// What was tried.
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// One case was asked of a study that has several.
    #[error("the study has {cases} variants and this command takes one: give one value for {keys}")]
    SeveralCases {
        /// Their number.
        cases: usize,
        /// The keys that they differ in.
        keys: String,
    },
    /// A scheme failed.
    #[error("scheme `{name}`: {cause}")]
    Scheme {
        /// Its name in the study.
        name: String,
        /// Why.
        cause: xlris_schemes::Error,
    },
    /// A model could not be trained.
    #[error(transparent)]
    Training(Box<dyn std::error::Error + Send + Sync>),
    /// The threads could not be started.
    #[error("cannot start the threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    /// What takes the records has failed.
    #[error(transparent)]
    Sink(std::io::Error),
    /// The observer asked to stop.
    #[error("stopped; run it again to carry on")]
    Stopped,
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }
}
