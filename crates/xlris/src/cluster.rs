//! A study's trainings as separate jobs: `xlris jobs`, `train` and `sbatch`.

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use xlris_report::{Cell, Table};
use xlris_schemes::learned::Device;
use xlris_study::{Job, Observer, Runner, Study, Timing};

use crate::machine::Machine;
use crate::output::shell_word;

/// Slurm's `MaxArraySize` is 1001 unless a site sets it, and every index must lie below it.
pub(crate) const DEFAULT_TASKS: &str = "1000";
/// A task asks for this many times its forecast time, as nodes differ.
const TIME_MARGIN: f64 = 5.0;
/// For starting up, and for waiting while another task writes a shared dataset.
const SPARE_MINUTES: f64 = 10.0;
/// A task asks for this many times its forecast memory, as Slurm kills one that takes more.
const MEMORY_MARGIN: f64 = 1.5;
/// For the program itself and its libraries.
const SPARE_MEGABYTES: f64 = 500.0;

pub(crate) fn listing(study: &Study, runner: &Runner) -> Table {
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
    Table::new(&["index", "scheme", "output", "network", "probes", "state", "model"], rows)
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

/// A job array of at most `max_tasks` tasks. Of T tasks, task t trains the jobs t, t + T, t + 2T, …
///
/// The script holds no text of the study's, and paths only as quoted words.
pub(crate) fn script(
    study: &Study,
    path: &Path,
    machine: &Machine,
    max_tasks: NonZero<usize>,
    observer: &Arc<dyn Observer>,
) -> Result<String> {
    let jobs = study.jobs();
    ensure!(
        !jobs.is_empty(),
        "the study trains no network, so there is nothing to spread: use `xlris run`"
    );
    let job_count = jobs.len();
    let tasks = job_count.min(max_tasks.get());
    let last_task = tasks - 1;

    let timing = Timing::sample(&[study], observer.clone())?;
    let mut most_seconds: f64 = 0.0;
    for task in 0..tasks {
        let own: Vec<Job> = jobs[task..].iter().step_by(tasks).copied().collect();
        most_seconds = most_seconds.max(timing.training_seconds(&own, 1));
    }
    let most_bytes = jobs.iter().map(|job| job.forecast().memory_bytes).fold(0.0, f64::max);
    let minutes = (TIME_MARGIN * most_seconds / 60.0).ceil() + SPARE_MINUTES;
    let megabytes = (MEMORY_MARGIN * most_bytes / 1e6).ceil() + SPARE_MEGABYTES;
    let needs_gpu = jobs.iter().any(|job| job.case.conditions.training().device == Device::Cuda);
    let gpu = if needs_gpu { "#SBATCH --gres=gpu:1\n" } else { "" };

    let program = absolute_word(&std::env::current_exe()?)?;
    let path = absolute_word(path)?;
    let cache = absolute_word(&machine.cache)?;
    let threads = machine.threads.map_or(1, NonZero::get);
    Ok(format!(
        r#"#!/bin/sh
#SBATCH --job-name=xlris
#SBATCH --array=0-{last_task}
#SBATCH --cpus-per-task={threads}
#SBATCH --mem={megabytes}M
#SBATCH --time={minutes}
{gpu}# The tasks share the networks. A task that is cut short carries on when it is submitted again.
# When all have ended, `xlris run` with the same study and cache gathers the results.
index=${{SLURM_ARRAY_TASK_ID:?}}
status=0
while [ "$index" -lt {job_count} ]; do
    {program} train {path} --index "$index" --threads {threads} --cache {cache} || status=$?
    index=$((index + {tasks}))
done
exit "$status"
"#
    ))
}

fn absolute_word(path: &Path) -> Result<String> {
    let absolute = std::path::absolute(path)?;
    let text = absolute.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?;
    Ok(shell_word(text))
}
