//! The README's commands build each dependency once between them, and only the networks build cudarc.
//!
//! cargo builds a crate again, with all that uses it, for each different set of features.
//! xtask itself is left out: it must start before faer is built.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::cargo::{cargo, output};

/// Each command, and the arguments for which `cargo tree` shows what it builds.
const COMMANDS: [(&str, [&str; 2]); 2] = [
    ("cargo xtask reproduce", ["--workspace", "--edges=normal,build"]),
    ("cargo install", ["--package=xlris", "--edges=normal,build"]),
];

/// Whoever wants no networks builds none.
const WITHOUT_NETWORKS: [[&str; 2]; 3] = [
    ["--package=xlris", "--no-default-features"],
    ["--package=codebook-alone", "--all-features"],
    ["--package=track-user", "--all-features"],
];

pub fn faults() -> Result<Vec<String>> {
    let tested = builds(["--workspace", "--edges=normal,build,dev"])?;
    let mut faults = Vec::new();
    for (command, arguments) in COMMANDS {
        for build in builds(arguments)?.difference(&tested) {
            faults.push(format!(
                "`{command}` builds {build}, and `cargo xtask test` builds it with more features: \
                 ask for those at the end of crates/xlris/Cargo.toml"
            ));
        }
    }
    for arguments in WITHOUT_NETWORKS {
        if builds(arguments)?.iter().any(|build| build.starts_with("cudarc")) {
            faults.push(format!("`cargo build {}` builds cudarc", arguments.join(" ")));
        }
    }
    Ok(faults)
}

/// Each crate from the registry, with its features.
fn builds(arguments: [&str; 2]) -> Result<BTreeSet<String>> {
    let tree = output(cargo("tree").args(arguments).args(["--prefix=none", "--format={p} [{f}]"]))?;
    let lines = tree.lines().map(|line| line.trim_end_matches(" (*)"));
    Ok(lines.filter(|line| !line.starts_with("xlris")).map(str::to_owned).collect())
}
