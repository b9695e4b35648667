//! Each package that is published holds the licences' texts.
//!
//! They are copies, because git on Windows checks a link out as a file that holds a path.

use std::fs;
use std::path::Path;

use crate::cargo::root;

const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];

pub fn faults(package: &str, folder: &Path) -> Vec<String> {
    let mut faults = Vec::new();
    if !folder.starts_with(root().join("crates")) {
        return faults;
    }
    for name in LICENCES {
        let copy = folder.join(name);
        if copy.is_symlink() || fs::read(copy).ok() != fs::read(root().join(name)).ok() {
            faults.push(format!("{package} needs a copy of {name}"));
        }
    }
    faults
}
