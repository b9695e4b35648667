//! A folder of results, in which xlris replaces only what it wrote itself.
//!
//! The manifest lists each such file with its checksum, so a file that was edited since is the user's.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

const MANIFEST: &str = ".xlris-outputs.json";
const LOCK: &str = ".xlris-lock";
const STAGING: &str = ".xlris-staging";
const FORMAT: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    name: String,
    crc32: u32,
    /// What the file is true of. Files of one series may stay beside one another.
    series: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    files: Vec<Entry>,
}

pub(crate) struct Folder {
    path: PathBuf,
    series: Option<String>,
}

impl Folder {
    /// Checks before any work that the files `names` can be written. Earlier files will go, but for those of `series`.
    pub fn open(path: &Path, names: &[String], series: Option<String>) -> Result<Self> {
        let folder = Self { path: path.to_owned(), series };
        let _lock = folder.lock()?;
        folder.own_files(names.iter().map(String::as_str))?;
        let staging = path.join(STAGING);
        fs::create_dir_all(&staging)
            .and_then(|()| fs::remove_dir_all(&staging))
            .with_context(|| folder.cannot_write())?;
        Ok(folder)
    }

    /// At no moment does an old file stand beside a new one, and a full disk leaves the old ones as they were.
    pub fn write(&self, files: &[(String, Vec<u8>)]) -> Result<()> {
        let _lock = self.lock()?;
        let own = self.own_files(files.iter().map(|(name, _)| name.as_str()))?;
        let staging = self.path.join(STAGING);
        let written = self.swap(own, files, &staging);
        let _ = fs::remove_dir_all(&staging);
        written.with_context(|| self.cannot_write())
    }

    fn swap(&self, own: Vec<Entry>, files: &[(String, Vec<u8>)], staging: &Path) -> Result<()> {
        let stays = |entry: &Entry| {
            entry.series.is_some()
                && entry.series == self.series
                && files.iter().all(|(name, _)| *name != entry.name)
        };
        let (mut listed, stale): (Vec<Entry>, Vec<Entry>) = own.into_iter().partition(stays);
        listed.extend(files.iter().map(|(name, bytes)| Entry {
            name: name.clone(),
            crc32: crc32fast::hash(bytes),
            series: self.series.clone(),
        }));
        let manifest = (
            MANIFEST.to_owned(),
            serde_json::to_vec_pretty(&Manifest { format: FORMAT, files: listed })?,
        );
        let in_order = || [&manifest].into_iter().chain(files);
        fs::create_dir_all(staging)?;
        in_order().try_for_each(|(name, bytes)| fs::write(staging.join(name), bytes))?;
        stale.iter().try_for_each(|entry| fs::remove_file(self.path.join(&entry.name)))?;
        Ok(in_order()
            .try_for_each(|(name, _)| fs::rename(staging.join(name), self.path.join(name)))?)
    }

    /// The files that are as xlris left them. Refuses if one of `names` exists and is not.
    fn own_files<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<Vec<Entry>> {
        let manifest = fs::read(self.path.join(MANIFEST))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Manifest>(&bytes).ok());
        let is_own = |entry: &Entry| {
            let is_inside =
                Path::new(&entry.name).file_name().is_some_and(|name| *name == *entry.name);
            is_inside
                && fs::read(self.path.join(&entry.name))
                    .is_ok_and(|bytes| crc32fast::hash(&bytes) == entry.crc32)
        };
        let own: Vec<Entry> =
            manifest.into_iter().flat_map(|manifest| manifest.files).filter(is_own).collect();
        for name in names {
            let path = self.path.join(name);
            if path.symlink_metadata().is_ok() && own.iter().all(|entry| entry.name != name) {
                bail!(
                    "{} was not written by xlris, or has been changed since: move it, or give another --out",
                    path.display()
                );
            }
        }
        Ok(own)
    }

    fn lock(&self) -> Result<File> {
        let locked = || {
            fs::create_dir_all(&self.path)?;
            let file = File::options().create(true).append(true).open(self.path.join(LOCK))?;
            file.lock().map(|()| file)
        };
        locked().with_context(|| self.cannot_write())
    }

    fn cannot_write(&self) -> String {
        format!("cannot write into {}", self.path.display())
    }
}
