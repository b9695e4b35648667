//! A recording's files into training and test sweeps.

use std::path::Path;

use num_complex::Complex32;
use xlris_codebook::Codebook;
use xlris_sim::Recording;

use super::config::RecordingConfig;
use super::log::LogReader;
use super::mark::{codebook_mark, stated_mark};
use super::meter::{PowerParser, power};
use super::table::TableReader;
use crate::arrays::is_array_file;
use crate::codeword_names::CodewordOrder;
use crate::input::{FileError, InputFile, Origin};
use crate::report::{LoadReport, MemoryBudget, clause, counted, row_bytes};
use crate::trajectory::{disorder, unlikeness};

/// The power of −300 dBm. A sweep with nothing above it has no best codeword.
const SILENCE: f32 = 1e-30;

/// What the rest of a study says about its recording.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Playback {
    /// Whether each sweep is the step after the last. A test sweep that heard nothing then stays, as
    /// an outage.
    pub is_in_time_order: bool,
    /// What the study's `[codebook]` calls its codewords, if it names them.
    pub codeword_names: Vec<String>,
}

/// A sweep's powers, and whether it heard anything.
type HeardSweep = (Vec<f32>, bool);

impl RecordingConfig {
    /// Reads and splits the sweeps, and refuses what would need more than `memory_limit_bytes`.
    pub fn load(
        &self,
        origin: Origin,
        playback: &Playback,
        memory_limit_bytes: f64,
    ) -> Result<(Recording, LoadReport), FileError> {
        let first = InputFile { origin, name: &self.file };
        let mut load = RecordingLoad {
            config: self,
            playback: playback.clone(),
            memory: MemoryBudget::new(memory_limit_bytes),
            clauses: Vec::new(),
            warnings: Vec::new(),
            namings: Vec::new(),
        };
        let sweeps = load.read(first, "[codebook]").map_err(|problem| first.error(problem))?;
        let tested = InputFile { origin, name: self.test_file.as_ref().unwrap_or(&self.file) };
        let (training, test) = if self.test_file.is_some() {
            let test = load.read(tested, "the training file");
            test.and_then(|test| self.of_one_codebook([first, tested], sweeps, test))
        } else {
            self.split.unwrap_or_default().divide(sweeps, "sweep")
        }
        .map_err(|problem| tested.error(problem))?;

        let training: Vec<Vec<f32>> = training
            .into_iter()
            .filter(|(_, is_heard)| *is_heard)
            .map(|(powers, _)| powers)
            .collect();
        let (test, are_heard): (Vec<Vec<f32>>, Vec<bool>) = test.into_iter().unzip();
        let outages = (0..test.len()).filter(|&row| !are_heard[row]).collect();
        if playback.is_in_time_order {
            let heard: Vec<_> =
                test.iter().zip(&are_heard).filter(|(_, is_heard)| **is_heard).collect();
            load.warnings
                .extend(disorder(tested, &heard, |a, b| unlikeness(&lobes(a.0), &lobes(b.0))));
        }
        load.clauses.push(format!("{} train and {} test", training.len(), test.len()));
        let recording =
            Recording::new(training, test).map_err(|invalid| first.error(invalid.problem))?;
        let report = LoadReport { warnings: load.warnings, ..load.memory.report(&load.clauses) };
        Ok((recording.with_outages(outages), report))
    }

    /// Whether a file says that xlris recorded it with another codebook than `book`.
    pub fn is_of_another_codebook(&self, directory: &Path, book: &Codebook) -> bool {
        let origin = Origin::Folder(directory);
        let names = [&self.file].into_iter().chain(&self.test_file);
        let mut marks = names.filter_map(|name| stated_mark(InputFile { origin, name }));
        marks.any(|mark| mark != codebook_mark(Some(book)))
    }

    fn of_one_codebook(
        &self,
        inputs: [InputFile; 2],
        training: Vec<HeardSweep>,
        test: Vec<HeardSweep>,
    ) -> Result<(Vec<HeardSweep>, Vec<HeardSweep>), String> {
        let [trained, tested] = [&training, &test].map(|sweeps| sweeps[0].0.len());
        if trained != tested {
            let mut remedy = "record both with one codebook".to_owned();
            let has_counts = self.header_rows.is_some() || self.label_columns.is_some();
            if has_counts || self.data_rows.is_some() || self.data_columns.is_some() {
                remedy += ", and lay them out alike, since `header_rows`, `label_columns`, `data_rows` and \
                       `data_columns` hold for both";
            }
            return Err(format!(
                "has {tested} codewords and the training file {trained}: {remedy}"
            ));
        }
        match inputs.map(stated_mark) {
            [Some(own), Some(other)] if own != other => {
                Err("was made with another codebook than the training file: record both with one"
                    .to_owned())
            }
            _ => Ok((training, test)),
        }
    }
}

/// A sweep less its mean, over its peak: the floor is the same wherever the user is.
fn lobes(powers: &[f32]) -> Vec<Complex32> {
    let peak = powers.iter().copied().fold(SILENCE, f32::max);
    let mean = powers.iter().map(|power| power / peak).sum::<f32>() / powers.len() as f32;
    powers.iter().map(|power| (power / peak - mean).into()).collect()
}

/// Reads one file after another, and keeps what to say of them.
struct RecordingLoad<'a> {
    config: &'a RecordingConfig,
    /// With the names that the next file must follow.
    playback: Playback,
    memory: MemoryBudget,
    clauses: Vec<String>,
    warnings: Vec<String>,
    /// For each file so far.
    namings: Vec<Naming>,
}

#[derive(Clone, Copy, PartialEq)]
enum Naming {
    Unnamed,
    InOrder,
    /// Its codewords were put in order by their names.
    Reordered,
}

impl RecordingLoad<'_> {
    /// One file's sweeps, of which at least one heard something. The names so far are `whose`.
    fn read(&mut self, input: InputFile, whose: &str) -> Result<Vec<HeardSweep>, String> {
        let config = self.config;
        let floor = config.floor.map(|floor| power(floor, config.unit)).transpose();
        let floor = floor.map_err(|problem| format!("its `floor` {problem}"))?;
        let held_bytes = self.memory.held_bytes();
        let mut notes = Vec::new();
        let mut meter = PowerParser::new(config.unit, floor.is_some());
        let (mut sweeps, names) = self.read_sweeps(input, &mut meter, &mut notes)?;
        let codewords = sweeps[0].len();
        self.put_in_order(&mut sweeps, names, input, whose, &mut notes)?;

        let silence = self.silence(&sweeps);
        let is_heard = |powers: &Vec<f32>| powers.iter().any(|&power| power > silence);
        let unheard = sweeps.iter().filter(|powers| !is_heard(powers)).count();
        if unheard == sweeps.len() {
            return Err("has no sweep with any power".to_owned());
        }
        meter.finish()?;
        if unheard > 0 && self.playback.is_in_time_order {
            notes.push(format!("{} with no power", counted(unheard, "step")));
        } else if unheard > 0 {
            notes.push(format!("left out {} with no power", counted(unheard, "sweep")));
            sweeps.retain(is_heard);
        }
        let are_heard: Vec<bool> = sweeps.iter().map(is_heard).collect();
        let mut filled = 0;
        for power in sweeps.iter_mut().flatten().filter(|power| power.is_nan()) {
            *power = floor.unwrap_or_default();
            filled += 1;
        }
        if filled > 0 {
            notes.push(format!("took the floor for {}", counted(filled, "reading")));
        }
        self.memory.release_to(held_bytes + sweeps.len() * row_bytes::<f32>(codewords));
        let what = format!("{} of {codewords} codewords", counted(sweeps.len(), "sweep"));
        self.clauses.push(clause(&what, input, &notes));
        Ok(sweeps.into_iter().zip(are_heard).collect())
    }

    /// The power that a sweep must pass somewhere. On a drive, one that stays at the lowest reading
    /// of all is an outage too: a meter that hears nothing may write its floor as a number.
    fn silence(&self, sweeps: &[Vec<f32>]) -> f32 {
        let powers = || sweeps.iter().flatten().copied();
        let lowest = powers().fold(f32::INFINITY, f32::min);
        let has_floor = self.playback.is_in_time_order && powers().any(|power| power > lowest);
        if has_floor { lowest.max(SILENCE) } else { SILENCE }
    }

    fn put_in_order(
        &mut self,
        sweeps: &mut [Vec<f32>],
        names: Vec<String>,
        input: InputFile,
        whose: &str,
        notes: &mut Vec<String>,
    ) -> Result<(), String> {
        let mut naming = if names.is_empty() { Naming::Unnamed } else { Naming::InOrder };
        let mut order = CodewordOrder::new(names, sweeps[0].len());
        order.follow(&self.playback.codeword_names, whose)?;
        if !order.places.is_sorted() {
            naming = Naming::Reordered;
            notes.push("put the codewords in order by their names".to_owned());
            for powers in sweeps {
                *powers = order.places.iter().map(|&place| powers[place]).collect();
            }
        }
        self.namings.push(naming);
        if self.namings.contains(&Naming::Unnamed) && self.namings.contains(&Naming::Reordered) {
            return Err("cannot be matched with the training file, since one of the two has no names for its \
                        codewords, and the other's are not in order: give both the same names"
                .to_owned());
        }
        self.warnings.extend(order.warnings.iter().map(|problem| input.warning(problem)));
        if !order.names.is_empty() {
            self.playback.codeword_names = order.names;
        }
        Ok(())
    }

    /// The sweeps, of which there is at least one, and the codewords' names if they have any.
    fn read_sweeps(
        &mut self,
        input: InputFile,
        meter: &mut PowerParser,
        notes: &mut Vec<String>,
    ) -> Result<(Vec<Vec<f32>>, Vec<String>), String> {
        let config = self.config;
        let memory = &mut self.memory;
        match (config.codewords, &config.codeword_column, &config.reading_column) {
            (Some(orientation), None, None) => {
                let is_in_time_order = self.playback.is_in_time_order;
                TableReader { config, orientation, is_in_time_order, meter, memory, notes }
                    .read(input)
            }
            (None, Some(_), Some(_)) if is_array_file(input) => {
                Err("is an array, and a log must be text: save it as CSV".to_owned())
            }
            (None, Some(codeword), Some(reading)) => {
                let columns = [codeword.clone(), reading.clone()];
                LogReader { config, columns, meter, memory, notes }.read(input)
            }
            _ => Err(
                "needs either `codewords`, which is \"rows\" or \"columns\", or for a log with \
                      one reading a row both `codeword_column` and `reading_column`"
                    .to_owned(),
            ),
        }
    }
}
