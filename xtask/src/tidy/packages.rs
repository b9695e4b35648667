//! The workspace's packages.

use std::path::PathBuf;

use anyhow::Result;
use cargo_metadata::{DependencyKind, MetadataCommand};

use crate::cargo::root;

pub struct Package {
    pub name: String,
    pub folder: PathBuf,
    /// What it needs to be built, without what only its tests need.
    pub dependencies: Vec<String>,
}

pub fn members() -> Result<Vec<Package>> {
    let mut packages = Vec::new();
    for package in MetadataCommand::new().current_dir(root()).no_deps().exec()?.packages {
        let used = package.dependencies.into_iter();
        let needed = used.filter(|used| used.kind != DependencyKind::Development);
        packages.push(Package {
            name: package.name.into_inner(),
            folder: package.manifest_path.with_file_name("").into(),
            dependencies: needed.map(|used| used.name).collect(),
        });
    }
    Ok(packages)
}
