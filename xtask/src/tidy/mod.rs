//! What `docs/architecture.md` asks of the crates and their files.

mod cycles;
mod edges;
mod features;
mod imports;
mod licences;
mod names;
mod source;
mod style;

use anyhow::{Result, ensure};
use cargo_metadata::MetadataCommand;

use self::names::TypeNames;
use self::source::SourceFile;
use crate::cargo::root;

pub fn tidy() -> Result<()> {
    let mut faults = features::faults()?;
    let mut names = TypeNames::default();
    for package in MetadataCommand::new().current_dir(root()).no_deps().exec()?.packages {
        let folder = package.manifest_path.with_file_name("").into_std_path_buf();
        faults.extend(edges::manifest_faults(&package));
        faults.extend(licences::faults(&package.name, &folder));

        let source_folder = folder.join("src");
        let mut sources = SourceFile::all_under(&source_folder)?;
        for file in &sources {
            faults.extend(edges::source_faults(&package.name, file));
            names.add(file);
        }
        faults.extend(cycles::faults(&source_folder, &sources));

        sources.extend(SourceFile::all_under(&folder.join("tests"))?);
        sources.extend(SourceFile::all_under(&folder.join("examples"))?);
        faults.extend(sources.iter().flat_map(style::faults));
    }
    faults.extend(names.faults());
    ensure!(faults.is_empty(), "see docs/architecture.md:\n{}", faults.join("\n"));
    println!("The crates and their files are as docs/architecture.md says.");
    Ok(())
}
