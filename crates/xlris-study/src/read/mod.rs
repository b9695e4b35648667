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
use crate::data::Loader;
use crate::document::{
    Combination, Document, Fault, MAX_STUDY_BYTES, MAX_VARIANTS, Node, VisibleKeys, decode, expand,
    read_text,
};
use crate::experiment::LastSite;
use crate::forecast::{BASE_BYTES, figure_bytes};
use crate::parameters::KeyNames;
use crate::{
    Case, Conditions, Context, Error, Experiment, Figure, Parameters, Registry, Result, Sizes,
    Study,
};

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
        let text = read_text(path)?;
        let mut study = read_study(&text, path, registry, is_tracking)?;
        let file = std::path::absolute(path).map_err(Error::io("find", path))?;
        study.inputs.insert(0, file.clone());
        study.file = Some(file);
        Ok(study)
    }

    /// Checks a study's text. Messages name `path`, and the study's paths count from its folder.
    pub fn parse(text: &str, path: &Path, registry: &Registry) -> Result<Self> {
        read_study(text, path, registry, false)
    }
}

fn read_study(text: &str, path: &Path, registry: &Registry, is_tracking: bool) -> Result<Study> {
    let located = |fault: Fault| fault.in_file(path, text);
    if text.len() > MAX_STUDY_BYTES {
        let message = format!(
            "a study may have {MAX_STUDY_BYTES} bytes and this one has more: is it a study file?"
        );
        return Err(located(Fault::at(0, message)));
    }
    let document = Document::parse(text).map_err(located)?;
    let root = document.root();
    let head = root.showing(VisibleKeys::AllBut(&["scheme", "figure"]));
    let choices = expand(head, "", |table| Head::decode(table, registry)).map_err(located)?;
    let written = choices.iter().map(|choice| &choice.value.config.directory);
    let directories = Directories::new(path, written)?;
    let scheme_tables = tables(root, "scheme").map_err(located)?;

    let mut reader = CaseReader {
        directories: &directories,
        schemes: SchemeReader::new(scheme_tables, registry, MAX_VARIANTS / choices.len()),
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
    for Combination { value: Head { mut config, model }, picks, varied } in choices {
        let head = head.picking(&picks);
        config.directory = directories.absolute(&config.directory).to_owned();
        let conditions = match Conditions::new(config, model, &mut reader.loader) {
            Err(Error::Invalid(invalid)) => return Err(located(head.blame(&invalid))),
            conditions => conditions?,
        };
        cases.push(reader.read(head, conditions, varied).map_err(located)?);
    }
    let held_bytes = reader.held_bytes();
    let CaseReader { schemes, inputs, defaults, names, .. } = reader;

    let figures = read_figures(root, &cases, &names).map_err(located)?;
    let study_bytes = held_bytes + figure_bytes(&figures, &cases);
    let inputs = inputs.into_inner();
    let has_paths = !inputs.is_empty() || root.get("directory").is_some();
    let resolved =
        resolved_text(text, &defaults, &schemes.defaults, has_paths.then_some(&directories))
            .map_err(located)?;
    let inputs = inputs.into_iter().filter(|path| path.is_file()).collect();
    let mut study = Study { cases, figures, resolved, file: None, inputs, names };

    study.check_trials_csv().map_err(|invalid| located(head.blame(&invalid)))?;
    let has_records = study.writes_trials() || study.figures.iter().any(Figure::needs_records);
    for case in &mut study.cases {
        case.has_records = has_records;
        case.study_bytes = study_bytes;
        case.check_memory().map_err(|invalid| located(head.blame(&invalid)))?;
    }
    Ok(study)
}

/// Reads one case after another, and gathers what holds for them all.
struct CaseReader<'a> {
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
    /// The case that is written in `head`, and that the keys `varied` tell from the others.
    fn read(
        &mut self,
        head: Node,
        conditions: Conditions,
        varied: Vec<String>,
    ) -> Result<Case, Fault> {
        let experiment = Experiment::sharing(&conditions, &self.last_site)
            .map_err(|invalid| head.blame(&invalid))?;
        self.inputs.borrow_mut().extend(conditions.data.files.iter().cloned());
        let context = Context {
            conditions: &conditions,
            experiment: &experiment,
            inputs: &self.inputs,
            is_tracking: self.is_tracking,
            seen: RefCell::default(),
        };
        let variants = self.schemes.read(head, &context)?;

        let resolved =
            Table::try_from(&conditions.config).expect("what came from TOML goes back into it");
        let mut parameters = Parameters::of("", &resolved);
        parameters.varied = varied;
        if parameters.varied.iter().any(|path| path == "directory") {
            let label = self.directories.label(&conditions.config.directory);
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
            sizes: Sizes::of(experiment.site()),
            has_positions: experiment.simulator().and_then(|own| own.test_position(0)).is_some(),
            has_records: false,
            study_bytes: 0.0,
        };
        self.count(&mut case).map_err(|invalid| head.blame(&invalid))?;
        Ok(case)
    }

    /// Refuses a study as soon as it is too large, before any more of its files are read.
    fn count(&mut self, case: &mut Case) -> Result<(), Invalid> {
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
        BASE_BYTES + self.loader.peak_bytes as f64 + self.table_bytes
    }
}

fn read_figures(root: Node, cases: &[Case], names: &KeyNames) -> Result<Vec<Figure>, Fault> {
    let nodes = tables(root, "figure")?;
    if let Some(node) = nodes.get(MAX_FIGURES) {
        let message =
            format!("`figure` is past the limit of {MAX_FIGURES} figures: split the study");
        return Err(node.fault(message));
    }
    let mut figures = Vec::new();
    for node in nodes {
        let given: Vec<&str> = node.entries().into_iter().map(|(key, _)| key).collect();
        let figure = Figure::new(figures.len(), decode(node)?, &given, cases, names);
        figures.push(figure.map_err(|invalid| node.blame(&invalid))?);
    }
    if figures.is_empty() {
        figures.push(Figure::of_efficiency(&cases[0]));
    }
    Ok(figures)
}

/// The tables of `[[key]]`.
fn tables<'a>(root: Node<'a>, key: &str) -> Result<Vec<Node<'a>>, Fault> {
    let Some(list) = root.get(key) else { return Ok(Vec::new()) };
    match list.items() {
        Some(items) if items.iter().all(|item| item.value().is_table()) => Ok(items),
        _ => {
            Err(list.fault(format!("`{key}` must be a list of tables: start each with [[{key}]]")))
        }
    }
}
