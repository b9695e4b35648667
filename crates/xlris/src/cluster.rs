//! A study's trainings as separate jobs: `xlris jobs`, `train` and `sbatch`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use xlris_dataset::Device;
use xlris_report::{Cell, Table};
use xlris_study::{Job, Runner, Study};

use crate::output::shell_word;

/// A job asks Slurm for this many times its forecast, as nodes differ.
const TIME_MARGIN: f64 = 5.0;

pub(crate) fn listing(study: &Study, runner: &Runner) -> Table {
    let row = |(index, job): (usize, &Job)| {
        let network = job
            .variant
            .keys
            .iter()
            .find(|(key, _)| key == "network")
            .and_then(|(_, value)| value.as_str());
        let (number, path) =
            (|value: usize| Cell::Number(value.to_string()), runner.model_path(job));
        let state = if runner.is_trained(job) { "trained" } else { "to do" };
        vec![
            number(index),
            Cell::text(&job.variant.name),
            Cell::text(job.output()),
            Cell::text(network.unwrap_or_default()),
            number(job.probes()),
            Cell::text(state),
            Cell::text(path.to_string_lossy()),
        ]
    };
    Table::new(
        &["index", "scheme", "output", "network", "probes", "state", "model"],
        study.jobs().iter().enumerate().map(row),
    )
}

pub(crate) fn train(study: &Study, index: Option<usize>, runner: &mut Runner) -> Result<()> {
    let jobs = study.jobs();
    let chosen = index.map_or(Some(&jobs[..]), |index| jobs.get(index..=index));
    Ok(runner.train(chosen.with_context(|| {
        format!("the study has {} trainings, numbered from 0: see `xlris jobs`", jobs.len())
    })?)?)
}

/// It holds no text of the study's, and paths only as quoted words.
pub(crate) fn script(study: &Study, path: &Path, cache: &Path) -> Result<String> {
    let jobs = study.jobs();
    ensure!(
        !jobs.is_empty(),
        "the study trains no network, so there is nothing to spread: use `xlris run`"
    );
    let word = |path: &Path| {
        anyhow::Ok(shell_word(
            std::path::absolute(path)?
                .to_str()
                .with_context(|| format!("{} is not UTF-8", path.display()))?,
        ))
    };
    let (program, path, cache) = (word(&std::env::current_exe()?)?, word(path)?, word(cache)?);
    let most = |amount: fn(&Job) -> f64| jobs.iter().map(amount).fold(0.0, f64::max);
    let minutes = (TIME_MARGIN * most(|job| job.forecast().seconds) / 60.0).ceil() + 10.0;
    let megabytes = (1.5 * most(|job| job.forecast().memory_bytes) / 1e6).ceil() + 500.0;
    let gpu = if jobs.iter().any(|job| job.case.setting.training().device == Device::Cuda) {
        "#SBATCH --gres=gpu:1\n"
    } else {
        ""
    };
    Ok(format!(
        "#!/bin/sh
#SBATCH --job-name=xlris
#SBATCH --array=0-{last}
#SBATCH --cpus-per-task=1
#SBATCH --mem={megabytes}M
#SBATCH --time={minutes}
{gpu}# Trains one network a task. A task that is cut short carries on when it is submitted again.
# When all have ended, `xlris run` with the same study and cache gathers the results.
exec {program} train {path} --index \"$SLURM_ARRAY_TASK_ID\" --threads 1 --cache {cache}
",
        last = jobs.len() - 1
    ))
}
