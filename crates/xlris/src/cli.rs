//! The command line.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use xlris_live::calibration::CalibrationError;
use xlris_study::{Observer, Registry, Study, threads_or_all};

use crate::machine::{Machine, parse_threads};
use crate::progress::{Progress, remark, say};
use crate::{cache, cluster, describe, export, lab, reproduce, run, templates, time_forecast};

const EXAMPLES: &str = "\
Examples:
  xlris init --out study.toml       write a study to edit
  xlris describe study.toml         check it, and forecast its cost
  xlris run study.toml              run it into results/study/
  xlris reproduce --figure 7        redraw the paper's figure 7
  xlris export study.toml near-codebook --out codebook.npz
  xlris align study.toml --scheme bayes --out beam.csv -- python3 driver.py";

const REPRODUCE_EXAMPLES: &str = "\
Examples:
  xlris reproduce --profile smoke
  xlris reproduce --reading paper-metres --figure 7";

const EXPORT_EXAMPLES: &str = "\
Examples:
  xlris export study.toml channels --out channels.mat
  xlris export study.toml near-codebook --values states --element-order row-by-row --out a.csv";

const ALIGN_EXAMPLE: &str = "\
Example:
  xlris init mock-surface --out surface.py
  xlris init hardware --out lab.toml
  xlris align lab.toml --scheme bayes --out beam.csv -- python3 surface.py
  xlris align lab.toml --scheme bayes --out beam.csv --track -- python3 surface.py -0.4 1.1 2

After the search, further readings measure the beam's loss. If they do not bear the beam out, it is
neither applied nor written, the likely cause is named, and the exit status is 3. With --track, that
is also the status if the last step was not trusted.";

const RECORD_EXAMPLE: &str = "\
Example:
  xlris record lab.toml --sweeps 20 --out sweeps.csv -- python3 surface.py

An interruption loses no finished sweep. At the end it prints the tables that a study needs to read
the file.";

const CALIBRATE_EXAMPLE: &str = "\
Example:
  xlris calibrate lab.toml --receiver-m -0.42,1.13,0 --out calibration.csv -- python3 surface.py

Beside the table it writes a picture of the panel, every reading, and any walls that it has found.
The exit status is 3 if the readings give no calibration that it trusts.";

const SBATCH_EXAMPLE: &str = "\
Example:
  xlris sbatch study.toml --cache cache > train.sbatch
  xlris sbatch study.toml --cache cache --stage score > score.sbatch
  sbatch --wait train.sbatch && sbatch --wait score.sbatch
  srun xlris run study.toml --cache cache";

const COMPLETIONS_EXAMPLE: &str = "\
Example:
  xlris completions bash > ~/.local/share/bash-completion/completions/xlris";

/// Finds the best beam of a very large reconfigurable surface with few pilots.
#[derive(Parser)]
#[command(name = "xlris", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a study, a driver or a scheme from a template
    #[command(after_help = templates::listing())]
    Init {
        /// The template's name, from the list below
        #[arg(default_value = templates::DEFAULT, value_parser = templates::names())]
        #[arg(hide_possible_values = true)]
        template: String,
        /// A new file to write it into [default: print it]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Check a study, sketch its site, and forecast its time and memory
    #[command(after_help = "Example:\n  xlris describe study.toml --out site.png")]
    Describe {
        /// The study file
        study: PathBuf,
        /// A .svg or .png file to draw the site into [default: sketch it in text]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// The threads that the forecast assumes [default: every core]
        #[arg(long, value_parser = parse_threads)]
        threads: Option<NonZero<usize>>,
    },
    /// Run a study, and write its tables, figures and report
    #[command(after_help = "Example:\n  xlris run study.toml --out results/first --threads 2")]
    Run {
        /// The study file
        study: PathBuf,
        /// The folder to write into [default: results/STUDY]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        #[command(flatten)]
        machine: Machine,
    },
    /// Redraw the paper's figures and judge its claims
    #[command(after_help = REPRODUCE_EXAMPLES)]
    Reproduce(reproduce::ReproduceOptions),
    /// Write a study's codebook, channels, dataset, models or map for other programs
    #[command(after_help = EXPORT_EXAMPLES)]
    Export(export::ExportOptions),
    /// Point a real surface through your own driver program
    #[command(after_help = ALIGN_EXAMPLE)]
    Align(lab::AlignOptions),
    /// Record sweeps of a real surface through your own driver program
    #[command(after_help = RECORD_EXAMPLE)]
    Record(lab::RecordOptions),
    /// Measure the phase and gain of each element of a real surface
    #[command(after_help = CALIBRATE_EXAMPLE)]
    Calibrate(lab::CalibrateOptions),
    /// List the networks that a study trains, each with its index, and count its chunks of trials
    Jobs {
        /// The study file
        study: PathBuf,
        #[command(flatten)]
        machine: Machine,
    },
    /// Train a study's networks into the cache, and score nothing
    Train {
        /// The study file
        study: PathBuf,
        /// Train only the network with this index, which `xlris jobs` lists
        #[arg(long)]
        index: Option<usize>,
        #[command(flatten)]
        machine: Machine,
    },
    /// Score a share of a study's trials into the cache, and write no results
    Score {
        /// The study file
        study: PathBuf,
        /// Which share to score, counted from 0
        #[arg(long)]
        index: usize,
        /// The number of shares
        #[arg(long, value_name = "N")]
        of: NonZero<usize>,
        #[command(flatten)]
        machine: Machine,
    },
    /// Print a Slurm script that trains or scores a study as a job array
    #[command(after_help = SBATCH_EXAMPLE)]
    Sbatch(cluster::SbatchOptions),
    /// Show what the cache holds, or trim it
    #[command(after_help = "Example:\n  xlris cache --trim 0.5")]
    Cache(cache::CacheOptions),
    /// Print a shell's completion script
    #[command(after_help = COMPLETIONS_EXAMPLE)]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// The whole command line, with the kinds of scheme in `registry`.
pub fn main(registry: &Registry) -> ExitCode {
    // All work runs in pools of its own, and `--threads` counts only those.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(1).build_global();
    let Cli { command } = Cli::parse();
    let observer: Arc<dyn Observer> = Progress::with_interrupts();
    let is_cached = matches!(
        command,
        Command::Run { .. } | Command::Reproduce(_) | Command::Train { .. } | Command::Score { .. }
    );
    match execute(command, registry, &observer) {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) if observer.is_stopped() => {
            let advice = if is_cached { ": run the same command again to carry on" } else { "" };
            eprintln!("stopped{advice}");
            ExitCode::from(130)
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            let is_uncalibrated = error.downcast_ref().is_some_and(CalibrationError::is_distrust);
            if error.is::<lab::Untrusted>() || is_uncalibrated {
                return ExitCode::from(lab::Untrusted::EXIT_STATUS);
            }
            ExitCode::FAILURE
        }
    }
}

fn warn_of_files(study: &Study) {
    for warning in study.warnings() {
        remark(format!("warning: {warning}"));
    }
}

fn execute(command: Command, registry: &Registry, observer: &Arc<dyn Observer>) -> Result<()> {
    let read = |path: &Path| Study::read(path, registry).inspect(warn_of_files);
    match command {
        Command::Init { template, out } => templates::init(&template, out.as_deref()),
        Command::Describe { study, out, threads } => {
            let start = Instant::now();
            let study = Arc::new(read(&study)?);
            let reading = start.elapsed();
            let threads = threads_or_all(threads);
            say(describe::describe(&study, out.as_deref(), threads)?)?;
            let time = time_forecast::of_run(&study, reading, threads, observer)?;
            say(format!("time       {time}\n"))
        }
        Command::Run { study: path, out, machine } => {
            let study = read(&path)?;
            let name = path.file_stem().unwrap_or_default();
            let out = out.unwrap_or_else(|| Path::new("results").join(name));
            say(run::files_read(&study) + &run::trials_note(&study).unwrap_or_default())?;
            let mut runner = machine.runner(observer)?;
            let results = run::run_into(&study, &name.to_string_lossy(), &mut runner, &out)?;
            let mut summary = run::summary(study.figures(), &results);
            for warning in run::figure_warnings(&study, &results) {
                summary += &format!("warning: {warning}\n");
            }
            say(format!("{summary}\nOpen {}\n", out.join("report.html").display()))
        }
        Command::Reproduce(options) => reproduce::reproduce(&options, registry, observer),
        Command::Export(options) => export::export(&read(&options.study)?, &options, observer),
        Command::Align(options) if options.tracking.track => lab::align(
            &Study::read_for_tracking(&options.study, registry).inspect(warn_of_files)?,
            &options,
            observer,
        ),
        Command::Align(options) => lab::align(&read(&options.study)?, &options, observer),
        Command::Record(options) => lab::record(
            options.study.as_deref().map(read).transpose()?.as_ref(),
            &options,
            observer,
        ),
        Command::Calibrate(options) => lab::calibrate(&read(&options.study)?, &options, observer),
        Command::Jobs { study, machine } => {
            cluster::list(&read(&study)?, &machine.runner(observer)?)
        }
        Command::Train { study, index, machine } => {
            cluster::train(&read(&study)?, index, &mut machine.runner(observer)?)
        }
        Command::Score { study, index, of, machine } => {
            cluster::score(&read(&study)?, index, of, &mut machine.runner(observer)?)
        }
        Command::Sbatch(options) => {
            say(cluster::script(&read(&options.study)?, &options, observer)?)
        }
        Command::Cache(options) => say(cache::show_and_trim(&options)?),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "xlris", &mut script);
            say(String::from_utf8(script)?)
        }
    }
}
