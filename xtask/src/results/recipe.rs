//! How each stored result is made, as `docs/results/index.toml` says.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use toml::{Table, Value};

use crate::cargo::{output, paper_cache, root};
use crate::files::read;

pub const INDEX: &str = "docs/results/index.toml";

/// The size at which a result runs.
#[derive(Clone, Copy, PartialEq)]
pub enum RunSize {
    Short,
    Full,
}

/// A study or a command, and what to keep of its trials. `xtask/README.md` explains the keys.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ResultSpec {
    #[serde(skip)]
    pub name: String,
    study: Option<PathBuf>,
    command: Option<String>,
    /// Or the options of `xlris reproduce`.
    pub reproduce: Option<String>,
    /// Which of that run's files is the table.
    table: PathBuf,
    /// Whether it trains networks. Training is slow, and differs between CPUs for all users at once,
    /// so such a result runs only when it is named, and is never compared.
    pub trains: bool,
    prepare: Option<String>,
    outside: Option<Outside>,
    with: Table,
    short: Table,
    pub keys: Vec<String>,
    pub metrics: Vec<String>,
    /// Files of `docs/figures`, each with the file of the run that it is a copy of.
    pub figures: BTreeMap<String, String>,
}

/// Data that is no part of the repository.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Outside {
    pub folder: PathBuf,
    pub source: String,
}

impl ResultSpec {
    pub fn all() -> Result<Vec<Self>> {
        let index: BTreeMap<String, Self> =
            toml::from_str(&read(&root().join(INDEX))?).context(INDEX)?;
        Ok(index.into_iter().map(|(name, recipe)| Self { name, ..recipe }).collect())
    }

    pub fn folder(&self) -> PathBuf {
        root().join("docs/results").join(&self.name)
    }

    /// The outside data that it needs, unless that is present.
    pub fn missing_data(&self) -> Option<&Outside> {
        self.outside.as_ref().filter(|outside| !root().join(&outside.folder).is_dir())
    }

    /// Without a short form of its own, a result is small enough to be replayed whole.
    pub fn shortest_form(&self) -> RunSize {
        if self.short.is_empty() { RunSize::Full } else { RunSize::Short }
    }

    /// The study's keys, or the command's options.
    pub fn settings(&self, form: RunSize) -> Result<Table> {
        let mut settings = Table::new();
        if let Some(study) = &self.study {
            settings = read(&root().join(study))?.parse()?;
        }
        settings.extend(self.reproduce.clone().map(|line| ("reproduce".to_owned(), line.into())));
        merge(&mut settings, &self.with);
        if form == RunSize::Short {
            merge(&mut settings, &self.short);
            settings.remove("figure");
        }
        Ok(settings)
    }

    /// A new cache, so that no earlier run can answer for this one. Networks take hours, so they stay
    /// in the usual one.
    fn cache(&self, scratch: &Path) -> PathBuf {
        if self.trains { paper_cache() } else { scratch.join("cache") }
    }

    /// Gives the table of a reproduction, and leaves its files in `scratch`/out.
    pub fn reproduced(&self, options: &str, xlris: &Path, scratch: &Path) -> Result<String> {
        let out = scratch.join("out");
        let mut command = Command::new(xlris);
        command.arg("reproduce").args(options.split_whitespace()).arg("--out").arg(&out);
        output(command.env("XLRIS_CACHE", self.cache(scratch)))?;
        read(&out.join(&self.table))
    }

    /// Gives a CSV text with a line for each trial, and leaves the figures in `scratch`/out.
    pub fn run(&self, form: RunSize, xlris: &Path, scratch: &Path) -> Result<String> {
        let run = |command: &mut Command| {
            command.env("XLRIS", xlris).env("XLRIS_CACHE", self.cache(scratch));
            output(command.current_dir(root()))
        };
        let mut settings = self.settings(form)?;
        match (&self.study, &self.command) {
            (Some(study), None) => {
                let mut directory = root().join(study).with_file_name("");
                if let Some(outside) = &self.outside {
                    directory = root().join(&outside.folder);
                }
                if let Some(prepare) = &self.prepare {
                    run(command_of(prepare).arg(scratch))?;
                    directory = scratch.to_owned();
                }
                directory.push(settings.get("directory").and_then(Value::as_str).unwrap_or(""));
                settings.insert("directory".to_owned(), Value::try_from(directory)?);
                let study = scratch.join(format!("{}.toml", self.name));
                fs::write(&study, settings.to_string())?;
                run(Command::new(xlris)
                    .arg("run")
                    .arg(study)
                    .arg("--out")
                    .arg(scratch.join("out")))?;
                read(&scratch.join("out/trials.csv"))
            }
            (None, Some(command)) => {
                let options = settings.iter().map(|(key, value)| format!("--{key}={value}"));
                run(command_of(command).args(options))
            }
            _ => bail!("{INDEX} must give it either a `study` or a `command`"),
        }
    }
}

fn command_of(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words);
    command
}

/// Tables are merged key by key, and any other value is replaced.
fn merge(table: &mut Table, changes: &Table) {
    for (key, change) in changes {
        if let (Some(Value::Table(inner)), Value::Table(change)) = (table.get_mut(key), change) {
            merge(inner, change);
        } else {
            table.insert(key.clone(), change.clone());
        }
    }
}
