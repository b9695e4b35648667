//! A single output file, which is replaced in one step, and never once it has been edited.
//!
//! A hidden stamp beside it holds the checksum of what xlris wrote.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::guard::{lock_when_free, make_folder_of};
use super::manifest::checksum;

const STAMP: &str = ".xlris-crc32";
const PARTIAL: &str = ".xlris-partial";

/// Refuses a file that has changed since xlris wrote it, and says whether it has a stamp.
///
/// One without a stamp is a copy, an earlier release's or the user's own, which only its contents
/// can tell apart.
pub(crate) fn check_unedited(path: &Path) -> Result<bool> {
    let stamp = fs::read_to_string(hidden_beside(path, STAMP)).unwrap_or_default();
    check_against(&stamp, path)?;
    Ok(!stamp.is_empty())
}

fn check_against(stamp: &str, path: &Path) -> Result<()> {
    if stamp.is_empty() || !has_contents(path) {
        return Ok(());
    }
    let line = stamp_line(path).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        stamp.contains(&line),
        "{} has been changed since xlris wrote it: move it, or give another --out",
        path.display()
    );
    Ok(())
}

/// Has `write` fill a temporary file, which then takes the place of `path`.
pub(crate) fn replace(path: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let attempt = || {
        make_folder_of(path)?;
        // The lock gives the temporary name one writer at a time, so a file there is a killed one's.
        let mut stamp = lock_when_free(&hidden_beside(path, STAMP))?;
        let partial = hidden_beside(path, PARTIAL);
        let _ = fs::remove_file(&partial);
        let file = File::create_new(&partial)?;
        let partial = tempfile::TempPath::try_from_path(partial)?;
        write(&partial)?;
        file.sync_all()?;

        let mut earlier = String::new();
        stamp.read_to_string(&mut earlier)?;
        check_against(&earlier, path)?;
        // The stamp knows both versions until the new one is in place, wherever a kill strikes.
        let old_line = if has_contents(path) { stamp_line(path)? } else { String::new() };
        let new_line = stamp_line(&partial)?;
        stamp.rewind()?;
        stamp.write_all(format!("{new_line}{old_line}").as_bytes())?;
        partial.persist(path)?;
        stamp.set_len(new_line.len() as u64)?;
        anyhow::Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// Writes a new file. One that exists is left as it is, and refused unless it holds the same bytes.
pub(crate) fn create(path: &Path, bytes: &[u8]) -> Result<()> {
    let cannot_write = || format!("cannot write {}", path.display());
    make_folder_of(path).with_context(cannot_write)?;
    if path.is_file() && fs::read(path).is_ok_and(|held| held == bytes) {
        return Ok(());
    }
    if path.symlink_metadata().is_ok() {
        bail!("{} exists: move it, or give another --out", path.display());
    }
    let written = File::create_new(path).with_context(cannot_write)?.write_all(bytes);
    if written.is_err() {
        let _ = fs::remove_file(path);
    }
    written.with_context(cannot_write)
}

fn has_contents(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0)
}

fn stamp_line(path: &Path) -> io::Result<String> {
    Ok(format!("{:08x}\n", checksum(path)?))
}

fn hidden_beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = OsString::from(".");
    name.push(path.file_name().unwrap_or_default());
    name.push(suffix);
    path.with_file_name(name)
}
