//! The cache's folder, and how its entries are named, made and listed.
//!
//! A lock only spares two processes the same work. Where the file system has none, or one for each
//! machine, both make the entry, each under a name of its own, and either result serves.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::entry::{CacheEntry, EntryKind, PARTIAL};
use crate::{Error, Observer, Result};

/// Short enough that Ctrl-C feels immediate.
const LOCK_POLL: Duration = Duration::from_millis(50);

/// 128 bits of the SHA-256 of some parts, in hexadecimal.
pub(crate) fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A folder of files, each named by a hash of all that it depends on.
#[derive(Clone, Debug)]
pub struct Cache {
    pub(super) folder: PathBuf,
    pub(super) score_limit_bytes: u64,
}

impl Cache {
    /// The disk that scores may take, unless [`Self::with_score_limit`] says otherwise.
    pub const SCORE_LIMIT_BYTES: u64 = 2_000_000_000;

    /// The cache in `folder`, which is made when it is first written to.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), score_limit_bytes: Self::SCORE_LIMIT_BYTES }
    }

    /// The same cache with another limit on its scores. With 0, a run neither reads nor stores any.
    pub fn with_score_limit(self, bytes: u64) -> Self {
        Self { score_limit_bytes: bytes, ..self }
    }

    /// Its entries of one kind, those that were used longest ago first.
    pub fn entries(&self, kind: EntryKind) -> Result<Vec<CacheEntry>> {
        let folder = kind.folder_in(&self.folder);
        let files = match fs::read_dir(&folder) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            files => files.map_err(Error::io("read", &folder))?,
        };
        let mut entries: Vec<CacheEntry> =
            files.flatten().filter_map(|file| CacheEntry::of(&file, kind)).collect();
        entries.sort_by_key(|entry| entry.used);
        Ok(entries)
    }

    /// The file of `key`, whether or not it exists.
    pub(crate) fn path(&self, key: &str, kind: EntryKind) -> PathBuf {
        kind.folder_in(&self.folder).join(format!("{key}.{}", kind.extension()))
    }

    /// Reads an entry, or makes it while other processes wait. A damaged one is made again.
    pub(crate) fn get_or_make<T>(
        &self,
        path: &Path,
        observer: &dyn Observer,
        read: impl Fn(&Path) -> Option<T>,
        make: impl FnOnce() -> Result<()>,
    ) -> Result<T> {
        if let Some(entry) = read(path) {
            return Ok(entry);
        }
        fs::create_dir_all(&self.folder).map_err(Error::io("make the cache", &self.folder))?;
        let _lock = lock(&path.with_added_extension("lock"), observer)?;
        if let Some(entry) = read(path) {
            return Ok(entry);
        }
        // A process that finishes first removes this one's partial file, which is then no loss.
        let made = make();
        let Some(entry) = read(path) else {
            made?;
            return Err(Error::io("read back", path)(io::ErrorKind::InvalidData.into()));
        };
        self.remove_partial_files(path);
        Ok(entry)
    }

    /// Removes what killed runs left on their way to an entry that is now whole.
    fn remove_partial_files(&self, entry: &Path) {
        let key = entry.file_stem().unwrap_or_default().to_string_lossy();
        for file in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let name = file.file_name().to_string_lossy().into_owned();
            if name.starts_with(&*key) && name.ends_with(PARTIAL) {
                let _ = fs::remove_file(file.path());
            }
        }
    }
}

/// Writes a file of the cache, so that it appears whole or not at all.
pub(crate) fn write_whole(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let failure = Error::io("write", path);
    // Made by hand, so that it gets the permissions of any other new file.
    let mut partial = tempfile::Builder::new()
        .prefix(path.with_added_extension("by-").file_name().unwrap_or_default())
        .suffix(PARTIAL)
        .make_in(path.with_file_name("."), |path| File::create_new(path))
        .map_err(&failure)?;
    let mut out = BufWriter::new(partial.as_file_mut());
    write(&mut out)?;
    out.flush().map_err(&failure)?;
    drop(out);
    partial.persist(path).map_err(|refusal| failure(refusal.error))?;
    Ok(())
}

/// Holds the lock, if the file system has locks, until the file is dropped or its process dies.
fn lock(path: &Path, observer: &dyn Observer) -> Result<File> {
    // Windows cannot lock a file that is open only to append.
    let file = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)
        .map_err(Error::io("write", path))?;
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        observer.carry_on()?;
        std::thread::sleep(LOCK_POLL);
    }
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::observer::Silent;

    #[test]
    fn writers_that_do_not_see_each_others_lock_both_get_the_entry() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path());
        let path = cache.path("key", EntryKind::Dataset);
        let read = |path: &Path| fs::read(path).ok();
        let fill = |out: &mut dyn Write| out.write_all(b"whole").map_err(Error::io("write", &path));
        fs::write(path.with_added_extension("part"), "left by a killed run").unwrap();

        let overtaken = |out: &mut dyn Write| {
            // The second writer then locks a file of its own, as it would on another machine.
            fs::remove_file(path.with_added_extension("lock")).unwrap();
            let second = cache.get_or_make(&path, &Silent, read, || write_whole(&path, fill));
            assert_eq!(second.unwrap(), b"whole");
            fill(out)
        };
        let first = cache.get_or_make(&path, &Silent, read, || write_whole(&path, overtaken));
        assert_eq!(first.unwrap(), b"whole");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2, "the entry and its lock");
    }
}
