//! The command line.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, bail};
use clap::{Args, CommandFactory, Parser, Subcommand};
use xlris_study::{Cache, Case, Observer, Registry, Runner, Study, Variant};

use crate::progress::{Progress, say};
use crate::{cluster, describe, export, live, reproduce, run, templates};

const EXAMPLES: &str = "\
Examples:
  xlris init > study.toml           write a study to edit
  xlris describe study.toml         see what it means and costs
  xlris run study.toml              run it into results/study/
  xlris reproduce --figure 7        redraw the paper's figure 7
  xlris export study.toml near-codebook --out codebook.npz
  xlris align study.toml --scheme bayes --out beam.csv -- python3 driver.py";

const MAX_THREADS: usize = 1024;

/// Finds the best beam of a very large reconfigurable surface with few pilots.
#[derive(Parser)]
#[command(name = "xlris", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print a commented study file
    #[command(after_help = templates::listing())]
    Init {
        /// Which one
        #[arg(default_value = templates::DEFAULT, value_parser = templates::names(), hide_possible_values = true)]
        template: String,
    },
    /// Say what a study means and costs, and run nothing
    Describe {
        /// The study file
        study: PathBuf,
        /// Threads to reckon with [default: every core]
        #[arg(long, value_parser = threads)]
        threads: Option<NonZero<usize>>,
    },
    /// Run a study into tables, figures and a report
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
    #[command(
        after_help = "Examples:\n  xlris reproduce --profile smoke\n  xlris reproduce --preset paper-metres --figure 7"
    )]
    Reproduce(reproduce::Options),
    /// Write a study's codebook, channels, dataset or models for other programs
    #[command(
        after_help = "Examples:\n  xlris export study.toml channels --out channels.mat\n  xlris export study.toml near-codebook --values states --element-order row-by-row --out states.csv"
    )]
    Export(export::Options),
    /// Point a real surface through your own driver program
    #[command(
        after_help = "Example:\n  xlris init mock-surface > surface.py\n  xlris init hardware > lab.toml\n  xlris align lab.toml --scheme bayes --out beam.csv -- python3 surface.py"
    )]
    Align(live::AlignOptions),
    /// Record sweeps of a real surface through your own driver program
    #[command(
        after_help = "Example:\n  xlris record lab.toml --sweeps 20 --out sweeps.csv -- python3 surface.py"
    )]
    Record(live::RecordOptions),
    /// List a study's trainings by index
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
        /// Only this one, as `xlris jobs` numbers them
        #[arg(long)]
        index: Option<usize>,
        #[command(flatten)]
        machine: Machine,
    },
    /// Print a Slurm script that trains a study's networks as a job array
    #[command(
        after_help = "Example:\n  xlris sbatch study.toml --cache cache > train.sbatch\n  sbatch --wait train.sbatch && xlris run study.toml --cache cache"
    )]
    Sbatch {
        /// The study file
        study: PathBuf,
        #[command(flatten)]
        machine: Machine,
    },
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  xlris completions bash > ~/.local/share/bash-completion/completions/xlris"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// What a run may use of this machine.
#[derive(Args)]
pub(crate) struct Machine {
    /// Threads to use; results do not depend on them [default: every core]
    #[arg(long, value_name = "N", value_parser = threads)]
    threads: Option<NonZero<usize>>,
    /// The folder for datasets and models, which processes may share
    #[arg(long, value_name = "DIR", env = "XLRIS_CACHE", default_value = "xlris-cache")]
    pub cache: PathBuf,
}

impl Machine {
    pub fn runner(&self, observer: &Arc<dyn Observer>) -> Result<Runner> {
        Ok(Runner::new(Cache::new(&self.cache), self.threads, observer.clone())?)
    }
}

fn threads(text: &str) -> Result<NonZero<usize>, String> {
    text.parse()
        .ok()
        .filter(|count: &NonZero<usize>| count.get() <= MAX_THREADS)
        .ok_or(format!("give 1 to {MAX_THREADS}"))
}

/// The whole command line, with the kinds of scheme in `registry`.
pub fn main(registry: &Registry) -> ExitCode {
    let Cli { command } = Cli::parse();
    let observer: Arc<dyn Observer> = Progress::with_interrupts();
    match execute(command, registry, &observer) {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) if observer.is_stopped() => {
            eprintln!("stopped: run the same command again to carry on");
            ExitCode::from(130)
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn execute(command: Command, registry: &Registry, observer: &Arc<dyn Observer>) -> Result<()> {
    let read = |path: &Path| Study::read(path, registry);
    match command {
        Command::Init { template } => say(templates::text(&template)),
        Command::Describe { study, threads } => say(describe::describe(&read(&study)?, threads)?),
        Command::Run { study: path, out, machine } => {
            let (study, name) = (read(&path)?, path.file_stem().unwrap_or_default());
            let out = out.unwrap_or_else(|| Path::new("results").join(name));
            let results = run::run_into(
                &study,
                &name.to_string_lossy(),
                &mut machine.runner(observer)?,
                &out,
            )?;
            say(format!("{}\nOpen {}\n", run::summary(&results), out.join("report.html").display()))
        }
        Command::Reproduce(options) => reproduce::reproduce(&options, registry, observer),
        Command::Export(options) => export::export(&read(&options.study)?, &options, observer),
        Command::Align(options) => live::align(&read(&options.study)?, &options, observer),
        Command::Record(options) => live::record(
            options.study.as_deref().map(read).transpose()?.as_ref(),
            &options,
            observer,
        ),
        Command::Jobs { study, machine } => {
            say(cluster::listing(&read(&study)?, &machine.runner(observer)?))
        }
        Command::Train { study, index, machine } => {
            cluster::train(&read(&study)?, index, &mut machine.runner(observer)?)
        }
        Command::Sbatch { study, machine } => {
            say(cluster::script(&read(&study)?, &study, &machine.cache)?)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "xlris", &mut script);
            say(String::from_utf8(script)?)
        }
    }
}

/// The study's case, for a command that serves one surface.
pub fn only_case(study: &Study) -> Result<&Case> {
    match study.cases() {
        [case] => Ok(case),
        cases => {
            let keys: Vec<String> = cases[0]
                .distinguishing_keys()
                .into_iter()
                .map(|(key, _)| format!("`{key}`"))
                .collect();
            bail!(
                "the study has {} variants and this command takes one: give one value for {}",
                cases.len(),
                keys.join(", ")
            )
        }
    }
}

/// The variant that `--scheme` names, or the only one.
pub(crate) fn named_variant<'a>(case: &'a Case, name: Option<&str>) -> Result<&'a Variant> {
    let named: Vec<&Variant> = case
        .variants
        .iter()
        .filter(|variant| name.is_none_or(|name| variant.name == name))
        .collect();
    let mut names: Vec<&str> = case.variants.iter().map(|variant| variant.name.as_str()).collect();
    names.dedup();
    match (&named[..], name) {
        ([variant], _) => Ok(variant),
        _ if names.is_empty() => {
            bail!("the study has no [[scheme]]: add one, such as kind = \"bayes\"")
        }
        ([], Some(name)) => {
            bail!("the study has no scheme `{name}`: give --scheme one of {}", names.join(", "))
        }
        ([first, ..], _) if name.is_some() || names.len() == 1 => {
            bail!(
                "the scheme `{}` has {} variants: give one value for {}, or a `name` to each",
                first.name,
                named.len(),
                first.varied.join(", ")
            )
        }
        _ => bail!("the study has several schemes: give --scheme one of {}", names.join(", ")),
    }
}
