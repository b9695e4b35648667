//! A command never replaces a file that its study reads, nor one that another command is writing.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::error::{Result, failed, refuse_unless};

/// Refuses to go on if writing `path` would change one of `inputs`, however either is spelled.
///
/// It makes the folder of `path`, since `new/../old.csv` names no file until `new` exists. So call
/// it before any other check of what `path` holds.
pub(crate) fn guard_inputs(path: &Path, inputs: &[PathBuf]) -> Result<()> {
    make_folder_of(path)
        .map_err(|cause| failed(format!("cannot write {}", path.display()), cause))?;
    refuse_unless!(
        !is_input(path, inputs),
        "{} is an input of the study, and would be replaced: give another --out",
        path.display()
    );
    Ok(())
}

/// Whether `path` is one of `inputs`, be it through a link.
pub(crate) fn is_input(path: &Path, inputs: &[PathBuf]) -> bool {
    // The comparison opens both, and opening a pipe would wait for its writer.
    let is_same =
        |input: &PathBuf| input.is_file() && same_file::is_same_file(path, input).unwrap_or(false);
    path.is_file() && inputs.iter().any(is_same)
}

/// Makes the folder that `path` lies in, and returns it.
pub(crate) fn make_folder_of(path: &Path) -> std::io::Result<PathBuf> {
    let folder = std::path::absolute(path)?.with_file_name("");
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// Opens or makes a file, to read and write: Windows cannot lock one that is opened only to append.
pub(crate) fn open_to_lock(path: &Path) -> std::io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

/// Opens or makes a file, and keeps other commands waiting for it until it is dropped.
pub(super) fn lock_when_free(path: &Path) -> std::io::Result<File> {
    let file = open_to_lock(path)?;
    match file.lock() {
        Ok(()) => Ok(file),
        // The lock only orders two commands that end at one moment, so one alone needs none.
        Err(cause) if cause.kind() == ErrorKind::Unsupported => Ok(file),
        Err(cause) => {
            let remedy = "give an --out on a file system whose locks work";
            Err(std::io::Error::new(cause.kind(), format!("cannot lock it ({cause}): {remedy}")))
        }
    }
}
