//! From a study's text to a checked [`Study`].

mod directories;
mod head;
mod resolved;
mod schemes;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toml::Table;
use xlris_base::Invalid;

use self::directories::Directories;
use self::head::Head;
use self::resolved::{Defaults, resolved_text};
use self::schemes::SchemeReader;
use crate::case::Case;
use crate::conditions::Conditions;
use crate::context::Context;
use crate::data::Loader;
use crate::document::{
    Combination, Document, Fault, MAX_STUDY_BYTES, MAX_VARIANTS, Node, VisibleKeys, decode, expand,
    read_text,
};
use crate::error::{Error, Result};
use crate::experiment::LastSite;
use crate::figure::Figure;
use crate::forecast::{BASE_BYTES, figure_bytes};
use crate::parameters::{KeyNames, Parameters};
use crate::registry::Registry;
use crate::study::Study;

/// The most rows of results: variants times SNRs.
const MAX_ROWS: usize = 100_000;
const MAX_FIGURES: usize = 100;

impl Study {
    /// Reads and checks a study file.
    pub fn read(path: &Path, registry: &Registry) -> Result<Self> {
        Self::read_file(path, registry, false)
    }

    /// As [`Self::read`], for following a live receiver: its schemes track as under `[motion]`.
    pub fn read_for_tracking(path: &Path, registry: &Registry) -> Result<Self> {
        Self::read_file(path, registry, true)
    }

    fn read_file(path: &Path, registry: &Registry, is_tracking: bool) -> Result<Self> {
        let text = read_text(path).map_err(Error::io("read", path))?;
        let mut study = Self::read_text(&text, path, registry, is_tracking)?;
        let file = std::path::absolute(path).map_err(Error::io("find", path))?;
        study.inputs.insert(0, file.clone());
        study.file = Some(file);
        Ok(study)
    }

    /// Checks a study's text. Messages name `path`, and the study's paths count from its folder.
    pub fn parse(text: &str, path: &Path, registry: &Registry) -> Result<Self> {
        Self::read_text(text, path, registry, false)
    }

    fn read_text(text: &str, path: &Path, registry: &Registry, is_tracking: bool) -> Result<Self> {
        read_study(text, path, registry, is_tracking).map_err(|refusal| match refusal {
            Refusal::OfText(fault) => Error::Study {
                path: path.to_owned(),
                line: fault.line(text),
                message: fault.message,
            },
            Refusal::Other(error) => error,
        })
    }
}

enum Refusal {
    OfText(Fault),
    Other(Error),
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self::OfText(fault)
    }
}

impl Refusal {
    /// Points an impossible value at its line in `table`.
    fn within(table: Node, error: impl Into<Error>) -> Self {
        match error.into() {
            Error::Invalid(invalid) => Self::OfText(table.blame(&invalid)),
            other => Self::Other(other),
        }
    }
}

type Refusable<T> = std::result::Result<T, Refusal>;

fn read_study(text: &str, path: &Path, registry: &Registry, is_tracking: bool) -> Refusable<Study> {
    if text.len() > MAX_STUDY_BYTES {
        let message = format!(
            "a study may have {MAX_STUDY_BYTES} bytes and this one has more: is it a study file?"
        );
        return Err(Fault::at(0, message).into());
    }
    let document = Document::parse(text)?;
    let root = document.root();
    let head = root.showing(VisibleKeys::AllBut(&["scheme", "figure"]));
    let choices = expand(head, "", |table| Head::decode(table, registry))?;
    let written = choices.iter().map(|choice| &choice.value.config.directory);
    let directories = Directories::new(path, written).map_err(Refusal::Other)?;

    let mut reader = CaseReader {
        head,
        directories: &directories,
        schemes: SchemeReader::new(tables(root, "scheme")?, registry, MAX_VARIANTS / choices.len()),
        loader: Loader::default(),
        last_site: LastSite::default(),
        inputs: RefCell::default(),
        defaults: Defaults::default(),
        names: KeyNames::default(),
        rows: 0,
        table_bytes: 0.0,
        is_tracking,
    };
    let mut cases = Vec::new();
    for choice in choices {
        cases.push(reader.read(choice)?);
    }
    let held_bytes = reader.held_bytes();
    let CaseReader { schemes, inputs, defaults, names, .. } = reader;

    let figures = read_figures(root, &cases, &names)?;
    let study_bytes = held_bytes + figure_bytes(&figures, &cases);
    let inputs = inputs.into_inner();
    let has_paths = !inputs.is_empty() || root.get("directory").is_some();
    let resolved =
        resolved_text(text, &defaults, &schemes.defaults, has_paths.then_some(&directories))?;
    let inputs = inputs.into_iter().filter(|path| path.is_file()).collect();
    let mut study = Study { cases, figures, resolved, file: None, inputs, names };

    study.check_trials_csv().map_err(|invalid| head.blame(&invalid))?;
    let has_records = study.writes_trials() || study.figures.iter().any(Figure::needs_records);
    for case in &mut study.cases {
        case.has_records = has_records;
        case.study_bytes = study_bytes;
        case.check_memory().map_err(|invalid| head.blame(&invalid))?;
    }
    Ok(study)
}

/// Reads one case after another, and gathers what holds for them all.
struct CaseReader<'a> {
    /// The study without its schemes and figures.
    head: Node<'a>,
    directories: &'a Directories,
    schemes: SchemeReader<'a>,
    loader: Loader,
    last_site: LastSite,
    inputs: RefCell<BTreeSet<PathBuf>>,
    defaults: Defaults,
    names: KeyNames,
    /// Of the cases so far.
    rows: usize,
    table_bytes: f64,
    is_tracking: bool,
}

impl CaseReader<'_> {
    fn read(&mut self, choice: Combination<Head>) -> Refusable<Case> {
        let Combination { value: Head { mut config, model }, picks, varied } = choice;
        let head = self.head.picking(&picks);
        let directory = self.directories.absolute(&config.directory).to_owned();
        let conditions = Conditions::new(&mut config, model, directory, &mut self.loader)
            .map_err(|error| Refusal::within(head, error))?;
        let experiment =
            self.last_site.open(&conditions).map_err(|invalid| head.blame(&invalid))?;
        self.inputs.borrow_mut().extend(conditions.data.files.iter().cloned());
        let context = Context {
            conditions: &conditions,
            experiment: &experiment,
            inputs: &self.inputs,
            is_tracking: self.is_tracking,
            seen: RefCell::default(),
        };
        let variants = self.schemes.read(head, &context)?;

        let resolved = Table::try_from(&config).expect("what came from TOML goes back into it");
        let mut parameters = Parameters::of("", &resolved);
        parameters.varied = varied;
        if parameters.varied.iter().any(|path| path == "directory") {
            let label = self.directories.label(conditions.directory());
            parameters.add("directory".to_owned(), label.into());
        }
        self.defaults.keep_common(resolved);
        self.names.add(&parameters);
        for variant in &variants {
            self.names.add(&variant.parameters);
        }

        let mut case = Case {
            conditions,
            variants,
            parameters: Arc::new(parameters),
            sizes: experiment.sizes(),
            has_positions: experiment.simulator().and_then(|own| own.test_position(0)).is_some(),
            has_records: false,
            study_bytes: 0.0,
        };
        self.count(&mut case).map_err(|invalid| head.blame(&invalid))?;
        Ok(case)
    }

    /// Refuses a study as soon as it is too large, before any more of its files are read.
    fn count(&mut self, case: &mut Case) -> std::result::Result<(), Invalid> {
        self.table_bytes += case.table_bytes();
        self.rows += case.row_count();
        if self.rows > MAX_ROWS {
            let problem = format!(
                "takes the study past the limit of {MAX_ROWS} rows of results: shorten the lists, \
                 or split the study"
            );
            return Err(Invalid::new("snr_db", problem));
        }
        case.study_bytes = self.held_bytes();
        case.check_memory()
    }

    fn held_bytes(&self) -> f64 {
        BASE_BYTES + self.loader.peak_bytes() as f64 + self.table_bytes
    }
}

fn read_figures(root: Node, cases: &[Case], names: &KeyNames) -> Refusable<Vec<Figure>> {
    let nodes = tables(root, "figure")?;
    if let Some(node) = nodes.get(MAX_FIGURES) {
        let message =
            format!("`figure` is past the limit of {MAX_FIGURES} figures: split the study");
        return Err(node.fault(message).into());
    }
    let mut figures = Vec::new();
    for node in nodes {
        let figure = Figure::new(figures.len(), decode(node)?, cases, names);
        figures.push(figure.map_err(|invalid| node.blame(&invalid))?);
    }
    if figures.is_empty() {
        figures.push(Figure::of_efficiency(&cases[0]));
    }
    Ok(figures)
}

/// The tables of `[[key]]`.
fn tables<'a>(root: Node<'a>, key: &str) -> std::result::Result<Vec<Node<'a>>, Fault> {
    let Some(list) = root.get(key) else { return Ok(Vec::new()) };
    match list.items() {
        Some(items) if items.iter().all(|item| item.value().is_table()) => Ok(items),
        _ => {
            Err(list.fault(format!("`{key}` must be a list of tables: start each with [[{key}]]")))
        }
    }
}
