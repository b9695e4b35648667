//! Which command wrote which file of a folder.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde::{Deserialize, Serialize};

pub(super) const MANIFEST: &str = ".xlris-outputs.json";
const FORMAT: u32 = 1;

/// A command that writes into folders.
pub(crate) struct Author {
    /// As it is typed after `xlris`.
    pub command: String,
    /// Files of one series are true of the same thing, and may stay beside one another.
    pub series: Option<String>,
    /// What tells one study from another, however either has been edited.
    pub study: Option<String>,
}

impl Author {
    pub fn of(command: &str) -> Self {
        Self { command: command.to_owned(), series: None, study: None }
    }

    pub fn in_series(command: &str, series: &str) -> Self {
        Self { series: Some(series.to_owned()), ..Self::of(command) }
    }
}

/// One file that xlris wrote. Once its checksum differs, it is the user's.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ManifestEntry {
    pub name: String,
    crc32: u32,
    series: Option<String>,
    /// Absent from the first release's manifests.
    command: Option<String>,
    /// The study whose result it is. Older manifests name none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub study: Option<String>,
}

impl ManifestEntry {
    pub fn new(name: &str, crc32: u32, author: &Author) -> Self {
        Self {
            name: name.to_owned(),
            crc32,
            series: author.series.clone(),
            command: Some(author.command.clone()),
            study: author.study.clone(),
        }
    }

    /// The command that wrote the file, as far as the manifest tells.
    pub fn command(&self) -> &str {
        match &self.command {
            Some(command) => command,
            None if self.series.is_some() => "reproduce",
            None if self.name.ends_with(".safetensors") => "export models",
            None => "run",
        }
    }

    /// A model whose scheme the manifest does not name may be replaced by any other of its name.
    pub fn may_be_replaced_by(&self, author: &Author) -> bool {
        let is_unnamed_model = self.command() == "export models";
        self.command() == author.command
            || (is_unnamed_model && author.command.starts_with("export models"))
    }

    /// Whether the same command wrote it, and not in the same series.
    pub fn is_outdated_by(&self, author: &Author) -> bool {
        self.command() == author.command && (self.series.is_none() || self.series != author.series)
    }

    fn is_unchanged_in(&self, folder: &Path) -> bool {
        let is_inside = Path::new(&self.name).file_name().is_some_and(|name| *name == *self.name);
        is_inside && checksum(&folder.join(&self.name)).is_ok_and(|crc32| crc32 == self.crc32)
    }
}

/// It reads a piece at a time, since `trials.csv` may be larger than the memory.
pub(super) fn checksum(path: &Path) -> io::Result<u32> {
    let mut reader = BufReader::new(File::open(path)?);
    let mut hasher = crc32fast::Hasher::new();
    loop {
        let piece = reader.fill_buf()?;
        if piece.is_empty() {
            return Ok(hasher.finalize());
        }
        hasher.update(piece);
        let length = piece.len();
        reader.consume(length);
    }
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    files: Vec<ManifestEntry>,
}

/// Without a readable manifest there are none.
fn entries(folder: &Path) -> Vec<ManifestEntry> {
    let Ok(bytes) = fs::read(folder.join(MANIFEST)) else { return Vec::new() };
    serde_json::from_slice(&bytes).map_or(Vec::new(), |manifest: Manifest| manifest.files)
}

/// The files of `folder` that are as xlris left them.
pub(super) fn unchanged_entries(folder: &Path) -> Vec<ManifestEntry> {
    entries(folder).into_iter().filter(|entry| entry.is_unchanged_in(folder)).collect()
}

/// The study whose run wrote the file `name`, if the manifest says.
pub(super) fn study_of(folder: &Path, name: &str) -> Option<String> {
    entries(folder).into_iter().find(|entry| entry.name == name)?.study
}

pub(super) fn encode(files: Vec<ManifestEntry>) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec_pretty(&Manifest { format: FORMAT, files })
}
