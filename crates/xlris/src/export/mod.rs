//! A study's codebooks, channels and datasets as arrays, and `xlris export`.

mod arrays;
mod formats;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
pub use arrays::{Array, Content, ElementOrder, PhaseSign, Request, Values, What, arrays};
use clap::Args;
use xlris_study::{Observer, Study, World};

use self::formats::Format;
use crate::cli::{Machine, named_variant, only_case};
use crate::live::warn_of_difference;
use crate::output::Folder;
use crate::progress::say;

#[derive(Args)]
pub(crate) struct Options {
    /// The study file
    pub study: PathBuf,
    #[command(flatten)]
    request: Request,
    /// A .npz, .mat or .csv file; for `models`, a folder
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    machine: Machine,
}

pub(crate) fn export(study: &Study, options: &Options, observer: &Arc<dyn Observer>) -> Result<()> {
    if options.request.what == What::Models {
        return export_models(study, options, observer);
    }
    let format = Format::of(&options.out)?;
    format.check_replaceable(&options.out)?;
    let arrays = arrays(study, &options.request, &**observer)?;
    if matches!(options.request.what, What::NearCodebook | What::FarCodebook) {
        warn_of_difference(World::open(&only_case(study)?.setting)?.site());
    }
    format.write(&options.out, &arrays)?;
    say(format!(
        "Wrote `{}`, {} × {}, to {}\n",
        arrays[0].name,
        arrays[0].shape[0],
        arrays[0].shape[1],
        options.out.display()
    ))
}

fn export_models(study: &Study, options: &Options, observer: &Arc<dyn Observer>) -> Result<()> {
    let case = only_case(study)?;
    let variant = named_variant(case, options.request.scheme.as_deref())?;
    let jobs: Vec<_> = case.jobs(variant).collect();
    ensure!(!jobs.is_empty(), "the scheme `{}` trains no network", variant.name);
    let names: Vec<String> =
        jobs.iter().map(|job| format!("{}.safetensors", job.output())).collect();
    let (folder, mut runner) =
        (Folder::open(&options.out, &names, None)?, options.machine.runner(observer)?);
    runner.train(&jobs)?;
    let models = jobs
        .iter()
        .map(|job| std::fs::read(runner.model_path(job)))
        .collect::<std::io::Result<Vec<_>>>()?;
    folder.write(&names.iter().cloned().zip(models).collect::<Vec<_>>())?;
    say(format!("Wrote {} into {}\n", names.join(" and "), options.out.display()))
}
