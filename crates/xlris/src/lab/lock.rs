//! A file that one command at a time adds its readings to.

use std::fs::{File, TryLockError};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::output::{make_folder_of, open_to_lock};

/// Opens or makes the file for `xlris COMMAND`. The lock lasts as long as the handle.
pub(super) fn lock(path: &Path, command: &str) -> Result<File> {
    let cannot_write = || format!("cannot write {}", path.display());
    make_folder_of(path).with_context(cannot_write)?;
    let file = open_to_lock(path).with_context(cannot_write)?;
    ensure!(file.metadata()?.is_file(), "{} is no file: give another --out", path.display());
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => bail!(
            "another `xlris {command}` is adding to {}: wait for it, or give another --out",
            path.display()
        ),
        Err(TryLockError::Error(cause)) => {
            bail!("cannot lock {}: {cause}; write onto a local disk", path.display())
        }
    }
}
