//! The site of a study's first case, in text or in a file.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Context, Result, bail};
use xlris_report::{Plan, png};
use xlris_study::{Experiment, Study};

use crate::output::{Author, Folder, make_folder_of, site_plan};

fn first_plan(study: &Study) -> Result<Option<Plan>> {
    let case = &study.cases()[0];
    let experiment = Experiment::open(&case.conditions)?;
    let mut plan = site_plan(&case.conditions, &experiment);
    if let (Some(plan), Some(map)) = (&mut plan, case.mirror_map(&experiment)) {
        plan.features.extend(super::map::features(&map));
    }
    Ok(plan)
}

pub(super) fn sketch(study: &Study) -> Result<String> {
    Ok(first_plan(study)?.map_or(String::new(), |plan| plan.sketch() + "\n"))
}

/// Draws into `out`, which may hold only an earlier picture that nobody has changed, and says so.
pub(super) fn write(study: &Study, out: &Path) -> Result<String> {
    let plan = first_plan(study)?
        .context("a recording alone has no site to draw: add its [scenario], or remove --out")?;
    let extension = out.extension().unwrap_or_default().to_ascii_lowercase();
    let bytes = match extension.to_str() {
        Some("svg") => plan.svg().into_bytes(),
        Some("png") => png(&plan.svg())?,
        _ => bail!("{} is no .svg or .png file: give such an --out", out.display()),
    };
    let cannot_write = || format!("cannot write {}", out.display());
    let name = out.file_name().and_then(OsStr::to_str).with_context(cannot_write)?.to_owned();
    let folder = make_folder_of(out).with_context(cannot_write)?;
    // Each picture is a whole, and outdates no other.
    let author = Author::in_series("describe", "sites");
    let folder = Folder::open(&folder, std::slice::from_ref(&name), author, study.inputs())?;
    folder.write(None, &[(name, bytes)])?;
    Ok(format!("Wrote {}\n\n", out.display()))
}
