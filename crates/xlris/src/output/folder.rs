//! A folder of results, in which a command replaces only what the same command wrote.
//!
//! `results.csv` is removed first and written last, so the results are complete exactly when it is
//! there. A study is the same if its file has the same path as seen from the folder, or if its
//! resolved text is the same. One that Python makes without a file is known by its name.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use xlris_study::Study;

use super::guard::{guard_inputs, is_input, lock_when_free};
use super::manifest::{self, Author, MANIFEST, ManifestEntry};
use crate::error::{Result, failed, refusal, refuse_unless};

const LOCK: &str = ".xlris-lock";
const STAGING: &str = ".xlris-staging-";
/// The one file that `run` both writes and reads.
const RESOLVED_STUDY: &str = "study.toml";

pub(crate) struct Folder {
    path: PathBuf,
    author: Author,
    inputs: Vec<PathBuf>,
    /// The resolved text of the study that is being run.
    resolved: Option<String>,
    /// The staging folders that were there when this command began.
    leftovers: Vec<PathBuf>,
}

/// A file's name, and what it is to hold.
type FreshFile<'a> = (&'a str, Box<dyn Read + 'a>);

impl Folder {
    /// Checks before any work that `author` can write the files `names` and harm none of `inputs`.
    pub fn open(path: &Path, names: &[String], author: Author, inputs: &[PathBuf]) -> Result<Self> {
        Self::new(path, author, inputs).check(names)
    }

    fn new(path: &Path, author: Author, inputs: &[PathBuf]) -> Self {
        let inputs = inputs.to_vec();
        Self { path: path.to_owned(), author, inputs, resolved: None, leftovers: Vec::new() }
    }

    /// The same for the results of `study`, which must not replace another's.
    ///
    /// A study is known by its file's path from the folder, so the two may move together. Without
    /// a file it is known by its `title`.
    pub fn for_results(path: &Path, names: &[String], study: &Study, title: &str) -> Result<Self> {
        let mut folder = Self::new(path, Author::of("run"), study.inputs());
        folder.make()?;
        let file = study.file().and_then(|file| file.canonicalize().ok());
        let from_folder =
            file.and_then(|file| pathdiff::diff_paths(file, path.canonicalize().ok()?));
        let mut name = match from_folder {
            Some(file) => file.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
            None => format!("<{title}>"),
        };
        if name == RESOLVED_STUDY {
            // The folder's own copy stands for the study that it was made from.
            name = manifest::study_of(path, RESOLVED_STUDY).unwrap_or(name);
        }
        folder.author.study = Some(name);
        folder.resolved = Some(study.resolved().to_owned());
        folder.check(names)
    }

    fn check(mut self, names: &[String]) -> Result<Self> {
        let _lock = self.lock()?;
        let entries = manifest::unchanged_entries(&self.path);
        self.refuse_other_study(&entries)?;
        for name in names {
            self.needs_writing(name, &entries)?;
        }
        self.staging().map_err(|cause| self.cannot_write(cause))?;
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(STAGING) {
                self.leftovers.push(entry.path());
            }
        }
        Ok(self)
    }

    /// A file to fill bit by bit, for [`Self::write`]. It has no name, so a kill leaves nothing.
    pub fn spool(&self) -> std::io::Result<File> {
        tempfile::tempfile_in(&self.path)
    }

    /// Writes any `spooled` file and then `files`, and removes the author's earlier ones unless they
    /// are of its series.
    ///
    /// No old file ever stands beside a new one, and a full disk leaves the old ones as they were.
    /// The last of `files` is the first to go and the last to come, so it stands only in a whole set.
    pub fn write(&self, spooled: Option<(&str, File)>, files: &[(String, Vec<u8>)]) -> Result<()> {
        let _lock = self.lock()?;
        let entries = manifest::unchanged_entries(&self.path);
        self.refuse_other_study(&entries)?;
        let mut fresh: Vec<FreshFile> = Vec::new();
        if let Some((name, mut file)) = spooled
            && self.needs_writing(name, &entries)?
        {
            file.rewind()?;
            fresh.push((name, Box::new(file)));
        }
        for (name, bytes) in files {
            if self.needs_writing(name, &entries)? {
                fresh.push((name, Box::new(&bytes[..])));
            }
        }
        Ok(self.swap(entries, &mut fresh).map_err(|cause| self.cannot_write(cause))?)
    }

    /// A study of the same text is the same, wherever its file has gone.
    fn refuse_other_study(&self, entries: &[ManifestEntry]) -> Result<()> {
        let Some(own) = &self.author.study else { return Ok(()) };
        let mut studies = entries.iter().filter_map(|entry| entry.study.as_deref());
        let Some(other) = studies.find(|study| study != own) else { return Ok(()) };
        refuse_unless!(
            fs::read_to_string(self.path.join(RESOLVED_STUDY)).ok() == self.resolved,
            "{} holds the results of another study ({other}, seen from there): give another \
             --out, or remove those results",
            self.path.display()
        );
        Ok(())
    }

    /// Refuses a name that is not the author's to write.
    fn needs_writing(&self, name: &str, entries: &[ManifestEntry]) -> Result<bool> {
        let path = self.path.join(name);
        if path.symlink_metadata().is_err() {
            return Ok(true);
        }
        let Some(entry) = entries.iter().find(|entry| entry.name == name) else {
            return Err(refusal(format!(
                "{} was not written by xlris, or has been changed since: move it, or give another \
                 --out",
                path.display()
            )));
        };
        refuse_unless!(
            entry.may_be_replaced_by(&self.author),
            "{} was written by `xlris {}`: move it, or give another --out",
            path.display(),
            entry.command()
        );
        // A resolved study that is run again in its own folder already says what made the results.
        if name == RESOLVED_STUDY && is_input(&path, &self.inputs) {
            return Ok(false);
        }
        guard_inputs(&path, &self.inputs)?;
        Ok(true)
    }

    fn swap(&self, entries: Vec<ManifestEntry>, fresh: &mut [FreshFile]) -> io::Result<()> {
        let mut listed = Vec::new();
        let mut stale = Vec::new();
        for entry in entries {
            let is_replaced = fresh.iter().any(|(name, _)| *name == entry.name);
            let is_outdated = entry.is_outdated_by(&self.author)
                && !is_input(&self.path.join(&entry.name), &self.inputs);
            if is_replaced || is_outdated {
                stale.push(entry.name);
            } else {
                listed.push(entry);
            }
        }
        // A live command stages only while it holds the lock. Where locks do not reach from one node
        // to another, its folder would still have been gone before our work was done.
        for leftover in &self.leftovers {
            let _ = fs::remove_dir_all(leftover);
        }
        let staging = self.staging()?;
        for (name, content) in fresh.iter_mut() {
            let path = staging.path().join(*name);
            io::copy(content, &mut File::create(&path)?)?;
            listed.push(ManifestEntry::new(name, manifest::checksum(&path)?, &self.author));
        }
        fs::write(staging.path().join(MANIFEST), manifest::encode(listed)?)?;

        for name in stale.into_iter().rev() {
            // Windows refuses this while a spreadsheet has the file open.
            fs::remove_file(self.path.join(&name))
                .map_err(|cause| failed(format!("cannot remove the old {name}"), cause))?;
        }
        // The manifest goes first, so that a kill leaves no file of ours unlisted.
        for name in [MANIFEST].into_iter().chain(fresh.iter().map(|(name, _)| *name)) {
            fs::rename(staging.path().join(name), self.path.join(name))?;
        }
        Ok(())
    }

    /// Each writer has its own, as a cluster's locks may hold within one node only.
    fn staging(&self) -> io::Result<TempDir> {
        tempfile::Builder::new().prefix(STAGING).tempdir_in(&self.path)
    }

    /// Keeps other commands out of the folder until the file is dropped.
    fn lock(&self) -> io::Result<File> {
        self.make()?;
        lock_when_free(&self.path.join(LOCK)).map_err(|cause| self.cannot_write(cause))
    }

    fn make(&self) -> io::Result<()> {
        fs::create_dir_all(&self.path).map_err(|cause| self.cannot_write(cause))
    }

    pub fn cannot_write(&self, cause: io::Error) -> io::Error {
        failed(format!("cannot write into {}", self.path.display()), cause)
    }
}
