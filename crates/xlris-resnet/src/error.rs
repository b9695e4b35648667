//! Why a network could not be trained, run or read.

/// The result of this crate's fallible calls.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a network could not be trained, run or read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The GPU is absent, or refused an operation.
    #[error("the GPU cannot be used: {0}")]
    Gpu(String),
    /// The dataset could not be read.
    #[error("cannot read the dataset: {0}")]
    Dataset(#[from] std::io::Error),
    /// A model or checkpoint is not whole.
    #[error("the file is damaged: {0}")]
    Damaged(String),
    /// The data is not what the network was made for.
    #[error("{0}")]
    Mismatch(String),
    /// The loss stopped being a number.
    #[error("training diverged in epoch {0}: lower `learning_rate`")]
    Diverged(usize),
    /// The observer asked to stop.
    #[error("training was stopped")]
    Stopped,
}
