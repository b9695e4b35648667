//! Datasets and models on disk, shared between runs and processes.

use std::fs::{self, File, TryLockError};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::{Error, Observer, Result};

/// 128 bits of the SHA-256 of some parts, in hexadecimal.
pub(crate) fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A folder of files, each named by a hash of all that it depends on. It is made when first written to.
#[derive(Clone, Debug)]
pub struct Cache(PathBuf);

impl Cache {
    /// The cache in `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    /// The file of `key`, whether or not it exists.
    pub fn path(&self, key: &str, extension: &str) -> PathBuf {
        self.0.join(format!("{key}.{extension}"))
    }

    /// Reads an entry, or makes it while other processes wait. A damaged one is made again.
    pub fn get_or_make<T>(
        &self,
        path: &Path,
        observer: &dyn Observer,
        read: impl Fn(&Path) -> Option<T>,
        make: impl FnOnce() -> Result<()>,
    ) -> Result<T> {
        if let Some(entry) = read(path) {
            return Ok(entry);
        }
        fs::create_dir_all(&self.0).map_err(Error::io("make the cache", &self.0))?;
        let _lock = lock(&path.with_added_extension("lock"), observer)?;
        if let Some(entry) = read(path) {
            return Ok(entry);
        }
        make()?;
        read(path)
            .ok_or_else(|| Error::io("read back", path)(std::io::ErrorKind::InvalidData.into()))
    }

    /// Writes a file of an entry that is being made, so that it appears whole or not at all.
    pub fn write(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        // The entry's lock guards this name, so what a killed run left is simply replaced.
        let partial = path.with_added_extension("part");
        let attempt = || {
            let mut file =
                BufWriter::new(File::create(&partial).map_err(Error::io("write", path))?);
            write(&mut file)?;
            file.flush().and_then(|()| fs::rename(&partial, path)).map_err(Error::io("write", path))
        };
        attempt().inspect_err(|_| drop(fs::remove_file(&partial)))
    }
}

/// The system releases the lock when its holder dies.
fn lock(path: &Path, observer: &dyn Observer) -> Result<File> {
    let file =
        File::options().create(true).append(true).open(path).map_err(Error::io("write", path))?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(cause)) => return Err(Error::io("lock", path)(cause)),
            Err(TryLockError::WouldBlock) if observer.is_stopped() => return Err(Error::Stopped),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(50)),
        }
    }
}
