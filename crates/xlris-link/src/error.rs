//! Why a scheme found no beam.

use xlris_base::Invalid;

use crate::sounder::SoundError;

/// The result of a scheme or of a link.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a scheme found no beam.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is impossible at this site.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// The scheme asked for more pilots than it may spend.
    #[error("it asked for {asked} pilots and its budget is {budget}")]
    OverBudget {
        /// Pilots spent and asked for.
        asked: usize,
        /// Pilots allowed.
        budget: usize,
    },
    /// The site has no such codeword, or cannot apply such a beam.
    #[error("{0}")]
    BadProbe(String),
    /// The sounder gave no readings.
    #[error(transparent)]
    Sounder(#[from] SoundError),
    /// Something that the scheme relies on failed: a network, or another program.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// Wraps any error or message.
    pub fn other(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Other(cause.into())
    }
}
