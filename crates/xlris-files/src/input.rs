//! Opening a user's file, within the limit on its size.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read, Seek};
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
pub(crate) struct InputFile<'a> {
    pub origin: Origin<'a>,
    pub name: &'a Path,
}

impl<'a> InputFile<'a> {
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

    /// The file's first bytes as text, which is empty if it cannot be read.
    pub fn start(&self, bytes: u64) -> String {
        let mut start = Vec::new();
        match self.open().map(|(reader, _)| reader.take(bytes).read_to_end(&mut start)) {
            Ok(Ok(_)) => String::from_utf8_lossy(&start).into_owned(),
            _ => String::new(),
        }
    }

    /// Refuses a network analyser's file, known by its extension or by its line of options, such as
    /// `# GHz S DB R 50`.
    pub fn refuse_touchstone(&self) -> Result<(), String> {
        const HEAD_BYTES: u64 = 1 << 14;
        let extension = self.name.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let ports = extension.strip_prefix('s').and_then(|rest| rest.strip_suffix('p'));
        let is_options = |line: &str| {
            let words: Vec<&str> = line.trim_start_matches('#').split_whitespace().collect();
            let has = |options: &[&str]| words.iter().any(|word| options.contains(word));
            line.starts_with('#')
                && has(&["hz", "khz", "mhz", "ghz"])
                && has(&["s"])
                && has(&["db", "ma", "ri"])
        };
        if ports.is_some_and(|ports| ports.parse::<u32>().is_ok())
            || self.start(HEAD_BYTES).to_lowercase().lines().any(is_options)
        {
            return Err("is a Touchstone file, which holds one setting's S-parameters against \
                        frequency: take S21 at the carrier from each such file, for instance with \
                        scikit-rf, and save those values together as one table or array"
                .to_owned());
        }
        Ok(())
    }

    pub fn error(&self, problem: String) -> FileError {
        FileError { path: self.path(), problem }
    }

    /// A `problem` that does not stop the load, as a sentence.
    pub fn warning(&self, problem: &str) -> String {
        format!("{} {problem}", self.name.display())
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
