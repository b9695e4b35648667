//! Opening a user's file, within the limit on its size.

use std::fs::File;
use std::io::Read;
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

/// One file, which can be read from its start any number of times.
#[derive(Clone, Copy)]
pub(crate) struct InputFile<'a> {
    /// Where a relative `name` counts from.
    pub folder: &'a Path,
    pub name: &'a Path,
}

impl InputFile<'_> {
    pub fn path(&self) -> PathBuf {
        self.folder.join(self.name)
    }

    /// In lower case.
    pub fn extension(&self) -> String {
        self.name.extension().unwrap_or_default().to_string_lossy().to_lowercase()
    }

    /// The file, and its length in bytes.
    pub fn open(&self) -> Result<(File, u64), String> {
        let cannot_open = |cause| format!("cannot be opened: {cause}");
        let metadata = std::fs::metadata(self.path()).map_err(cannot_open)?;
        if !metadata.is_file() {
            return Err("is not a file".to_owned());
        }
        let length = metadata.len();
        if length > MAX_FILE_BYTES {
            return Err(format!("has {length} bytes and the limit is {MAX_FILE_BYTES}: split it"));
        }
        Ok((File::open(self.path()).map_err(cannot_open)?, length))
    }

    /// The file's first `bytes`, or all of a shorter one.
    pub fn start(&self, bytes: u64) -> Result<Vec<u8>, String> {
        let mut start = Vec::new();
        self.open()?.0.take(bytes).read_to_end(&mut start).map_err(|cause| cause.to_string())?;
        Ok(start)
    }

    /// Refuses a network analyser's file, known by its extension or by its line of options, such as
    /// `# GHz S DB R 50`.
    pub fn refuse_touchstone(&self) -> Result<(), String> {
        const HEAD_BYTES: u64 = 1 << 14;
        let extension = self.extension();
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
            || String::from_utf8_lossy(&self.start(HEAD_BYTES)?)
                .to_lowercase()
                .lines()
                .any(is_options)
        {
            return Err("is a Touchstone file, which holds one setting's S-parameters against \
                        frequency: take S21 at the carrier from each such file, for instance with \
                        scikit-rf, and save those values together as one table or array"
                .to_owned());
        }
        Ok(())
    }
}

/// The problem of a file whose second reading does not match its first.
pub(crate) fn changed() -> String {
    "changed while it was being read: try again".to_owned()
}
