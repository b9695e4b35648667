//! The Slurm script of a job array. It holds no text of the study's, and paths only as quoted words.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use xlris_schemes::learned::Device;
use xlris_study::{Job, Observer, Study, Timing};

use crate::machine::Machine;
use crate::output::shell_word;

/// Slurm's `MaxArraySize` is 1001 unless a site sets it, and every index must lie below it.
const DEFAULT_TASKS: &str = "1000";
/// A task asks for this many times its forecast time, as nodes differ.
const TIME_MARGIN: f64 = 5.0;
/// For starting up, and for waiting while another task writes a shared dataset.
const SPARE_MINUTES: f64 = 10.0;
/// A task asks for this many times its forecast memory, as Slurm kills one that takes more.
const MEMORY_MARGIN: f64 = 1.5;
/// For the program itself and its libraries.
const SPARE_MEGABYTES: f64 = 500.0;

#[derive(Args)]
pub(crate) struct SbatchOptions {
    /// The study file
    pub study: PathBuf,
    /// What the tasks do [default: train, or score if the study has no network]
    #[arg(long, value_enum)]
    stage: Option<ArrayStage>,
    /// The most tasks in the array: at most your cluster's MaxArraySize
    #[arg(long, value_name = "N", default_value = DEFAULT_TASKS)]
    tasks: NonZero<usize>,
    /// The xlris that the tasks run, such as one built for GPU nodes [default: this one]
    #[arg(long, value_name = "PATH")]
    program: Option<PathBuf>,
    #[command(flatten)]
    machine: Machine,
}

#[derive(Clone, Copy, ValueEnum)]
enum ArrayStage {
    /// Train the networks
    Train,
    /// Score the trials, once the networks are trained
    Score,
}

/// Of T `tasks`, task t runs `command` for the indices t, t + T, t + 2T, … below `indices`.
struct JobArray {
    command: String,
    indices: usize,
    tasks: usize,
    /// The most that one task is forecast to take.
    seconds: f64,
    memory_bytes: f64,
    needs_gpu: bool,
}

pub(crate) fn script(
    study: &Study,
    options: &SbatchOptions,
    observer: &Arc<dyn Observer>,
) -> Result<String> {
    let threads = options.machine.threads.map_or(1, NonZero::get);
    let first = if study.jobs().is_empty() { ArrayStage::Score } else { ArrayStage::Train };
    let array = match options.stage.unwrap_or(first) {
        ArrayStage::Train => training_array(study, options, observer)?,
        ArrayStage::Score => scoring_array(study, options, threads, observer)?,
    };
    let JobArray { command, indices, tasks, .. } = &array;
    let last_task = tasks - 1;
    let minutes = (TIME_MARGIN * array.seconds / 60.0).ceil() + SPARE_MINUTES;
    let megabytes = (MEMORY_MARGIN * array.memory_bytes / 1e6).ceil() + SPARE_MEGABYTES;
    let gpu = if array.needs_gpu { "#SBATCH --gres=gpu:1\n" } else { "" };

    let program = absolute_word(options.program.as_ref().unwrap_or(&std::env::current_exe()?))?;
    let path = absolute_word(&options.study)?;
    let cache = absolute_word(&options.machine.cache)?;
    Ok(format!(
        r#"#!/bin/sh
#SBATCH --job-name=xlris
#SBATCH --array=0-{last_task}
#SBATCH --cpus-per-task={threads}
#SBATCH --mem={megabytes}M
#SBATCH --time={minutes}
{gpu}# The tasks share the cache. A task that is cut short carries on when it is submitted again.
# When all have ended, `xlris run` with the same study and cache gathers the results.
index=${{SLURM_ARRAY_TASK_ID:?}}
status=0
while [ "$index" -lt {indices} ]; do
    {program} {command} {path} --index "$index" --threads {threads} --cache {cache} || status=$?
    index=$((index + {tasks}))
done
exit "$status"
"#
    ))
}

fn training_array(
    study: &Study,
    options: &SbatchOptions,
    observer: &Arc<dyn Observer>,
) -> Result<JobArray> {
    let jobs = study.jobs();
    ensure!(!jobs.is_empty(), "the study trains no network: say `--stage score`");
    let needs_gpu = jobs.iter().any(|job| job.case.conditions.training().device == Device::Cuda);
    ensure!(
        !needs_gpu || cfg!(feature = "cuda") || options.program.is_some(),
        "the study trains on \"cuda\", and this xlris was built without it: give --program the \
         path of one that was built with `--features cuda`"
    );
    let tasks = jobs.len().min(options.tasks.get());
    let timing = Timing::sample(&[study], observer.clone())?;
    let mut seconds: f64 = 0.0;
    for task in 0..tasks {
        let own: Vec<Job> = jobs[task..].iter().step_by(tasks).copied().collect();
        seconds = seconds.max(timing.training_seconds(&own, 1));
    }
    Ok(JobArray {
        command: "train".to_owned(),
        indices: jobs.len(),
        tasks,
        seconds,
        memory_bytes: jobs.iter().map(|job| job.forecast().memory_bytes).fold(0.0, f64::max),
        needs_gpu,
    })
}

fn scoring_array(
    study: &Study,
    options: &SbatchOptions,
    threads: usize,
    observer: &Arc<dyn Observer>,
) -> Result<JobArray> {
    // A thread takes one chunk at a time.
    let tasks = study.chunk_count().div_ceil(threads).min(options.tasks.get());
    let timing = Timing::sample(&[study], observer.clone())?;
    Ok(JobArray {
        command: format!("score --of {tasks} --scores-gb {}", options.machine.scores_gb),
        indices: tasks,
        tasks,
        seconds: timing.scoring_seconds(tasks),
        memory_bytes: study.forecast(threads).memory_bytes,
        needs_gpu: false,
    })
}

fn absolute_word(path: &Path) -> Result<String> {
    let absolute = std::path::absolute(path)?;
    let text = absolute.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?;
    Ok(shell_word(text))
}
