//! A study's work as separate jobs: `xlris jobs`, `train`, `score` and `sbatch`.

mod slurm;

use std::num::NonZero;

use anyhow::{Result, ensure};
use xlris_report::{Cell, Table};
use xlris_study::{Job, Runner, Study};

pub(crate) use self::slurm::{SbatchOptions, script};
use crate::progress::say;

pub(crate) fn list(study: &Study, runner: &Runner) -> Result<()> {
    let mut rows = Vec::new();
    for (index, job) in study.jobs().iter().enumerate() {
        let state = if runner.is_trained(job) { "trained" } else { "to do" };
        rows.push(vec![
            Cell::Number(index.to_string()),
            Cell::text(&job.variant.name),
            Cell::text(job.output()),
            Cell::text(network_name(job).unwrap_or_default()),
            Cell::Number(job.probes().to_string()),
            Cell::text(state),
            Cell::text(runner.model_path(job).to_string_lossy()),
        ]);
    }
    say(Table::new(&["index", "scheme", "output", "network", "probes", "state", "model"], rows))?;
    eprintln!(
        "The cache holds {} of the study's {} chunks of trials, for this build and this kind of CPU.",
        runner.scored_chunks(study)?,
        study.chunk_count()
    );
    Ok(())
}

fn network_name<'a>(job: &Job<'a>) -> Option<&'a str> {
    let value = job.variant.parameters.get("network")?;
    value.as_str()
}

pub(crate) fn train(study: &Study, index: Option<usize>, runner: &mut Runner) -> Result<()> {
    let jobs = study.jobs();
    let Some(index) = index else { return Ok(runner.train(&jobs)?) };
    ensure!(
        index < jobs.len(),
        "the study has {} trainings, numbered from 0: see `xlris jobs`",
        jobs.len()
    );
    Ok(runner.train(&jobs[index..=index])?)
}

pub(crate) fn score(
    study: &Study,
    index: usize,
    shares: NonZero<usize>,
    runner: &mut Runner,
) -> Result<()> {
    ensure!(index < shares.get(), "--index counts from 0, so it must be less than --of");
    Ok(runner.score_share(study, index, shares)?)
}
