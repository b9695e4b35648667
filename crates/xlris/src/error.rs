//! Why a call of this library failed.

use std::io;

/// The result of this library's fallible calls.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed. The errors of the parts convert into it, so one `?` serves them all.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter is impossible.
    #[error(transparent)]
    Invalid(#[from] xlris_base::Invalid),
    /// A scheme found no beam.
    #[error(transparent)]
    Scheme(#[from] xlris_link::Error),
    /// A file of the user's cannot be used.
    #[error(transparent)]
    File(#[from] xlris_files::FileError),
    /// Arrays cannot be written in some format.
    #[error(transparent)]
    Export(#[from] xlris_files::export::ExportError),
    /// The driver of a live surface failed.
    #[error(transparent)]
    Live(#[from] xlris_live::Error),
    /// Readings gave no calibration.
    #[error(transparent)]
    Calibration(#[from] xlris_live::calibration::CalibrationError),
    /// A network cannot be trained or loaded.
    #[cfg(feature = "networks")]
    #[error(transparent)]
    Network(#[from] xlris_resnet::Error),
    /// A study cannot be read or run.
    #[error(transparent)]
    Study(#[from] xlris_study::Error),
    /// A figure or a table cannot be made.
    #[error(transparent)]
    Report(#[from] xlris_report::Error),
    /// The system refused to read or write.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// What was asked has no meaning for this study, or would replace a file of the user's. The message
    /// gives the remedy.
    #[error("{0}")]
    Refused(String),
}

/// Puts what was `tried` before the system's words, and keeps the kind of its error.
pub(crate) fn failed(tried: String, cause: io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("{tried}: {cause}"))
}

/// Returns [`Error::Refused`] with a formatted message, unless the condition holds.
macro_rules! refuse_unless {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Error::Refused(format!($($message)+)));
        }
    };
}
pub(crate) use refuse_unless;

/// [`Error::Refused`].
pub(crate) fn refusal(message: impl Into<String>) -> Error {
    Error::Refused(message.into())
}
