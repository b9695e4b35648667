//! A site's map into its two files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use xlris_files::export::Format;
use xlris_geometry::Layout;
use xlris_schemes::bayes::map::MapParts;
use xlris_study::{MapFile, Observer, Study};

use crate::machine::Machine;
use crate::output::{check_unedited, guard_inputs, replace};
use crate::progress::say;
use crate::selection::named_variant;

/// The map of the `scheme`, or else of the first one that has a map.
pub(super) fn export_map(
    study: &Study,
    scheme: Option<&str>,
    out: &Path,
    machine: &Machine,
    observer: &Arc<dyn Observer>,
) -> Result<()> {
    let case = study.only_case()?;
    let variant = match scheme {
        Some(_) => Some(named_variant(case, scheme, "--scheme")?),
        None => case.variants.iter().find(|variant| variant.has_map()),
    };
    let variant = variant.filter(|variant| variant.has_map()).context(
        "there is no map to export: `bayes` learns one from [paths], [channels], a room or a survey",
    )?;
    check_map_output(out, study.inputs())?;
    let map = machine.runner(observer)?.map(case, variant)?.context("the scheme has no map")?;
    write_map(out, map.parts(), case.conditions.site()?.geometric()?.layout())?;
    say(format!("Wrote the map of `{}` to {}: {map}.\n", variant.name, out.display()))
}

/// Refuses an `out` whose map would replace one of the `inputs`, or a file that is not as xlris wrote it.
pub(crate) fn check_map_output(out: &Path, inputs: &[PathBuf]) -> Result<()> {
    let is_toml = out.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"));
    ensure!(is_toml, "{} is no .toml file: give such an --out", out.display());
    for path in [out, &arrays_beside(out)] {
        guard_inputs(path, inputs)?;
        let is_free = !path.metadata().is_ok_and(|file| file.len() > 0);
        ensure!(
            check_unedited(path)? || is_free,
            "{} exists, and xlris did not write it here: move it, or give another --out",
            path.display()
        );
    }
    Ok(())
}

/// Writes the map of a `layout` to `out`, and any arrays beside it.
pub(crate) fn write_map(out: &Path, parts: &MapParts, layout: &Layout) -> Result<()> {
    let beside = arrays_beside(out);
    let name = beside.file_name().and_then(|name| name.to_str()).context("--out is not UTF-8")?;
    let (text, arrays) = MapFile::contents(parts, layout, name);
    if !arrays.is_empty() {
        replace(&beside, |partial| Ok(Format::Npz.write(partial, &arrays)?))?;
    }
    replace(out, |partial| Ok(std::fs::write(partial, text)?))
}

fn arrays_beside(out: &Path) -> PathBuf {
    out.with_extension("map.npz")
}
