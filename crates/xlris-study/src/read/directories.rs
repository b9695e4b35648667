//! The folders that a study's paths count from.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Each `directory` of a study.
pub(super) struct Directories {
    /// By the path that the study gives.
    absolute: HashMap<PathBuf, PathBuf>,
    /// The deepest folder above them all.
    above_all: PathBuf,
}

impl Directories {
    /// The `written` paths count from the folder of the file `study`.
    pub fn new<'a>(study: &Path, written: impl Iterator<Item = &'a PathBuf>) -> Result<Self> {
        let folder = study.parent().unwrap_or(Path::new(""));
        let mut absolute = HashMap::new();
        for directory in written {
            // An empty path has no absolute form.
            let path = folder.join(directory).join(".");
            let path = std::path::absolute(&path).map_err(Error::io("find", &path))?;
            absolute.insert(directory.clone(), path);
        }
        let is_above_all = |folder: &&Path| {
            absolute.values().all(|directory| directory.starts_with(folder) && directory != folder)
        };
        let above_all = absolute.values().next().and_then(|any| any.ancestors().find(is_above_all));
        Ok(Self { above_all: above_all.unwrap_or(Path::new("")).to_owned(), absolute })
    }

    pub fn absolute<'a>(&'a self, written: &'a Path) -> &'a Path {
        self.absolute.get(written).map_or(written, PathBuf::as_path)
    }

    /// What tells one from the others, which is the same however the study spells it.
    pub fn label(&self, absolute: &Path) -> String {
        absolute.strip_prefix(&self.above_all).unwrap_or(absolute).to_string_lossy().into_owned()
    }
}
