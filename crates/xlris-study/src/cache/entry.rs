//! The files that a cache holds.

use std::fs::{self, DirEntry};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::{Error, Result};

/// Ends the name of a file that is still being written.
pub(super) const PARTIAL: &str = ".part";
/// A file takes whole blocks of the disk, which mostly have this size.
pub(crate) const BLOCK_BYTES: u64 = 4096;
/// The hexadecimal digits of a key.
const KEY_LENGTH: usize = 32;

/// What an entry of the cache is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EntryKind {
    /// One row's results in one chunk of trials.
    Scores,
    /// Labelled samples.
    Dataset,
    /// A training that has not ended.
    Checkpoint,
    /// A trained network.
    Model,
}

impl EntryKind {
    pub(super) fn extension(self) -> &'static str {
        match self {
            Self::Scores => "scores",
            Self::Dataset => "dataset",
            Self::Checkpoint => "checkpoint",
            Self::Model => "safetensors",
        }
    }

    /// Scores are many, so they have a folder of their own.
    pub(super) fn folder_in(self, cache: &Path) -> PathBuf {
        if self == Self::Scores { cache.join("scores") } else { cache.to_owned() }
    }
}

/// One file of the cache, whole or still being written.
#[derive(Clone, Debug)]
pub struct CacheEntry {
    path: PathBuf,
    /// The disk that it takes.
    pub bytes: u64,
    /// When it was written, or for scores last read.
    pub used: SystemTime,
}

impl CacheEntry {
    /// Only a file with a name that the cache gives is an entry: the folder may hold the user's too.
    pub(super) fn of(file: &DirEntry, kind: EntryKind) -> Option<Self> {
        let name = file.file_name().into_string().ok()?;
        let (key, extension) = name.split_once('.')?;
        let is_key = key.len() == KEY_LENGTH && key.bytes().all(|digit| digit.is_ascii_hexdigit());
        let rest = extension.strip_prefix(kind.extension())?;
        if !is_key || !(rest.is_empty() || rest.ends_with(PARTIAL)) {
            return None;
        }
        let metadata = file.metadata().ok()?;
        Some(Self {
            path: file.path(),
            bytes: on_disk(metadata.len()),
            used: metadata.modified().ok()?,
        })
    }

    /// Removes its file, unless another process has just done so.
    pub fn remove(&self) -> Result<()> {
        match fs::remove_file(&self.path) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => {
                Err(Error::io("remove", &self.path)(cause))
            }
            _ => Ok(()),
        }
    }
}

pub(super) fn on_disk(bytes: u64) -> u64 {
    bytes.next_multiple_of(BLOCK_BYTES)
}
