//! Opening a user's file, within the limit on its size.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Seek};
use std::path::{Path, PathBuf};

/// The largest file that is read, in bytes.
pub const MAX_FILE_BYTES: u64 = 1 << 30;

/// A file that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct FileError {
    /// The file.
    pub path: PathBuf,
    /// The place in it, the cause and the remedy.
    pub problem: String,
}

/// Where the files that a table of keys names are found.
#[derive(Clone, Copy, Debug)]
pub enum Origin<'a> {
    /// On disk, with relative paths counting from this folder.
    Folder(&'a Path),
    /// In memory. Every file holds these bytes, and its name only gives the format.
    Bytes(&'a [u8]),
}

pub(crate) trait Reader: BufRead + Seek {}

impl<T: BufRead + Seek> Reader for T {}

/// One file, which can be read from its start any number of times.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    pub origin: Origin<'a>,
    pub name: &'a Path,
}

impl<'a> Input<'a> {
    /// A reader at the start, and the file's length in bytes.
    pub fn open(&self) -> Result<(Box<dyn Reader + 'a>, u64), String> {
        if let Origin::Bytes(bytes) = self.origin {
            return Ok((Box::new(Cursor::new(bytes)), bytes.len() as u64));
        }
        let cannot_open = |cause| format!("cannot be opened: {cause}");
        let metadata = std::fs::metadata(self.path()).map_err(cannot_open)?;
        if !metadata.is_file() {
            return Err("is not a file".to_owned());
        }
        let length = metadata.len();
        if length > MAX_FILE_BYTES {
            return Err(format!("has {length} bytes and the limit is {MAX_FILE_BYTES}: split it"));
        }
        let file = File::open(self.path()).map_err(cannot_open)?;
        Ok((Box::new(BufReader::new(file)), length))
    }

    pub fn has_extension(&self, extension: &str) -> bool {
        self.name.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
    }

    pub fn error(&self, problem: String) -> FileError {
        FileError { path: self.path(), problem }
    }

    fn path(&self) -> PathBuf {
        match self.origin {
            Origin::Folder(folder) => folder.join(self.name),
            Origin::Bytes(_) => self.name.to_owned(),
        }
    }
}

/// The problem of a file whose second reading does not match its first.
pub(crate) fn changed() -> String {
    "changed while it was being read: try again".to_owned()
}
