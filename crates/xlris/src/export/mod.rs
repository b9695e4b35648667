//! A study's codebooks, channels and datasets as arrays, and `xlris export`.

mod arrays;
pub(crate) mod map;
mod request;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};

pub use arrays::arrays;
use clap::Args;
pub use request::{Request, Values, What};
pub use xlris_files::conventions::{ElementOrder, PhaseSign};
pub use xlris_files::export::{ArrayValues, NamedArray};
use xlris_files::export::{Format, Subject};
use xlris_study::{Observer, Study};

use crate::lab::warn_of_difference;
use crate::machine::Machine;
use crate::output::{Author, Folder, check_unedited, guard_inputs, replace};
use crate::progress::say;
use crate::selection::named_variant;

#[derive(Args)]
pub(crate) struct ExportOptions {
    /// The study file
    pub study: PathBuf,
    #[command(flatten)]
    request: Request,
    /// A .npz, .mat or .csv file; for `models`, a folder; for `map`, a .toml file
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    machine: Machine,
}

pub(crate) fn export(
    study: &Study,
    options: &ExportOptions,
    observer: &Arc<dyn Observer>,
) -> Result<()> {
    if options.request.what == What::Models {
        return export_models(study, options, observer);
    }
    if options.request.what == What::Map {
        let scheme = options.request.scheme.as_deref();
        return map::export_map(study, scheme, &options.out, &options.machine, observer);
    }
    let format = Format::of(&options.out)?;
    ensure!(
        options.request.what != What::Hops || format != Format::Csv,
        "the hops are matrices, which one table cannot hold: give --out a .npz or .mat file"
    );
    guard_inputs(&options.out, study.inputs())?;
    if let Some(earlier) = format.subject(&options.out)? {
        ensure!(
            is_of(earlier, options.request.what, study)?,
            "{} is an export of something else: move it, or give another --out",
            options.out.display()
        );
    }
    check_unedited(&options.out)?;
    let arrays = arrays(study, &options.request, &**observer)?;
    if matches!(options.request.what, What::NearCodebook | What::FarCodebook) {
        warn_of_difference(&study.only_case()?.conditions.site()?);
    }
    replace(&options.out, |partial| Ok(format.write(partial, &arrays)?))?;
    let sizes: Vec<String> = arrays[0].shape.iter().map(usize::to_string).collect();
    say(format!(
        "Wrote `{}`, {}, to {}\n",
        arrays[0].name,
        sizes.join(" × "),
        options.out.display()
    ))
}

/// Whether an earlier export is of `what`, and so may be replaced by it.
fn is_of(earlier: Subject, what: What, study: &Study) -> Result<bool> {
    Ok(match (earlier, what) {
        (Subject::Codebook, What::NearCodebook) => {
            let site = study.only_case()?.conditions.site()?;
            site.geometry().is_none_or(|geometry| geometry.has_own_codebook())
        }
        (Subject::Codebook, What::FarCodebook)
        | (Subject::FocusedCodebook, What::NearCodebook)
        | (Subject::Channels, What::Channels)
        | (Subject::Hops, What::Hops)
        | (Subject::Dataset, What::Dataset) => true,
        _ => false,
    })
}

fn export_models(
    study: &Study,
    options: &ExportOptions,
    observer: &Arc<dyn Observer>,
) -> Result<()> {
    let case = study.only_case()?;
    let variant = named_variant(case, options.request.scheme.as_deref(), "--scheme")?;
    let jobs: Vec<_> = case.jobs(variant).collect();
    ensure!(!jobs.is_empty(), "the scheme `{}` trains no network", variant.name);
    let names: Vec<String> =
        jobs.iter().map(|job| format!("{}.safetensors", job.output())).collect();
    let author = Author::of(&format!("export models --scheme {}", variant.name));
    let folder = Folder::open(&options.out, &names, author, study.inputs())?;
    let mut runner = options.machine.runner(observer)?;
    runner.train(&jobs)?;
    let mut files = Vec::new();
    for (name, job) in names.iter().zip(&jobs) {
        files.push((name.clone(), std::fs::read(runner.model_path(job))?));
    }
    folder.write(None, &files)?;
    say(format!("Wrote {} into {}\n", names.join(" and "), options.out.display()))
}
