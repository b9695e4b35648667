//! A recording's files into training and test sweeps.

use std::path::Path;

use xlris_codebook::Codebook;
use xlris_sim::Recording;

use super::config::RecordingConfig;
use super::log::LogReader;
use super::mark::marks_another_codebook;
use super::meter::{Meter, power};
use super::table::TableReader;
use crate::arrays::is_array_file;
use crate::input::{FileError, Input, Origin};
use crate::report::{LoadReport, Memory, clause, counted, row_bytes};

/// The power of −300 dBm. A sweep with nothing above it has no best codeword.
const SILENCE: f32 = 1e-30;

impl RecordingConfig {
    /// Reads and splits the sweeps, and refuses what would need more than `memory_limit_bytes`.
    pub fn load(
        &self,
        origin: Origin,
        memory_limit_bytes: f64,
    ) -> Result<(Recording, LoadReport), FileError> {
        let mut memory = Memory::new(memory_limit_bytes);
        let mut clauses = Vec::new();
        let mut read = |input: Input| {
            self.read(input, &mut memory, &mut clauses).map_err(|problem| input.error(problem))
        };
        let input = Input { origin, name: &self.file };
        let sweeps = read(input)?;
        let mut training = Vec::new();
        let mut test = Vec::new();
        if let Some(name) = &self.test_file {
            let input = Input { origin, name };
            training = sweeps;
            test = read(input)?;
            if training[0].len() != test[0].len() {
                return Err(input.error(format!(
                    "has {} codewords and the training file {}: record both with one codebook",
                    test[0].len(),
                    training[0].len()
                )));
            }
        } else {
            let trains = self.split.unwrap_or_default().trains(sweeps.len(), "sweep");
            let trains = trains.map_err(|problem| input.error(problem))?;
            for (sweep, trains) in sweeps.into_iter().zip(trains) {
                let part = if trains { &mut training } else { &mut test };
                part.push(sweep);
            }
        }
        clauses.push(format!("{} train and {} test", training.len(), test.len()));
        let recording =
            Recording::new(training, test).map_err(|invalid| input.error(invalid.problem))?;
        Ok((recording, memory.report(&clauses)))
    }

    /// Whether a file says that xlris recorded it with another codebook than `book`.
    pub fn is_of_another_codebook(&self, directory: &Path, book: &Codebook) -> bool {
        let origin = Origin::Folder(directory);
        let mut names = [&self.file].into_iter().chain(&self.test_file);
        names.any(|name| marks_another_codebook(Input { origin, name }, book))
    }

    /// One file's sweeps, of which there is at least one.
    fn read(
        &self,
        input: Input,
        memory: &mut Memory,
        clauses: &mut Vec<String>,
    ) -> Result<Vec<Vec<f32>>, String> {
        let floor = self.floor.map(|floor| power(floor, self.unit)).transpose();
        let floor = floor.map_err(|problem| format!("its `floor` {problem}"))?;
        let held_bytes = memory.held_bytes();
        let mut notes = Vec::new();
        let mut meter = Meter::new(self.unit, floor.is_some());
        let mut sweeps = self.read_sweeps(input, &mut meter, memory, &mut notes)?;

        let count = sweeps.len();
        sweeps.retain(|sweep| sweep.iter().any(|&power| power > SILENCE));
        let codewords = sweeps.first().ok_or("has no sweep with any power")?.len();
        meter.finish()?;
        if sweeps.len() < count {
            notes
                .push(format!("left out {} with no power", counted(count - sweeps.len(), "sweep")));
        }
        let mut filled = 0;
        for power in sweeps.iter_mut().flatten().filter(|power| power.is_nan()) {
            *power = floor.unwrap_or_default();
            filled += 1;
        }
        if filled > 0 {
            notes.push(format!("took the floor for {}", counted(filled, "reading")));
        }
        memory.release_to(held_bytes + sweeps.len() * row_bytes::<f32>(codewords));
        let what = format!("{} of {codewords} codewords", counted(sweeps.len(), "sweep"));
        clauses.push(clause(&what, input, &notes));
        Ok(sweeps)
    }

    fn read_sweeps(
        &self,
        input: Input,
        meter: &mut Meter,
        memory: &mut Memory,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Vec<f32>>, String> {
        match (self.codewords, &self.codeword_column, &self.reading_column) {
            (Some(orientation), None, None) => {
                TableReader { config: self, orientation, meter, memory, notes }.read(input)
            }
            (None, Some(_), Some(_)) if is_array_file(input) => {
                Err("is an array, and a log must be text: save it as CSV".to_owned())
            }
            (None, Some(codeword), Some(reading)) => {
                let columns = [codeword.clone(), reading.clone()];
                LogReader { config: self, columns, meter, memory, notes }.read(input)
            }
            _ => Err(
                "needs either `codewords`, which is \"rows\" or \"columns\", or for a log with \
                      one reading a row both `codeword_column` and `reading_column`"
                    .to_owned(),
            ),
        }
    }
}
