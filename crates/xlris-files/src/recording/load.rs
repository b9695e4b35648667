//! A recording's files into training and test sweeps.

use std::path::Path;

use num_complex::Complex32;
use xlris_codebook::Codebook;
use xlris_sim::Recording;

use super::config::RecordingConfig;
use super::log::read_log;
use super::mark::{codebook_mark, stated_mark};
use super::meter::{PowerParser, power};
use super::table::TableReader;
use crate::arrays::is_array_file;
use crate::codeword_names::CodewordOrder;
use crate::input::{FileError, InputFile};
use crate::load::{Load, LoadReport, counted, row_bytes};
use crate::trajectory::{check_order, unlikeness};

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

/// One file's sweeps, of which at least one heard something.
struct FileSweeps {
    /// Each sweep's powers, and whether it heard anything.
    sweeps: Vec<(Vec<f32>, bool)>,
    /// The names that the next file must follow.
    names: Vec<String>,
    has_own_names: bool,
    /// Whether its codewords were put in order by their names.
    is_reordered: bool,
}

impl RecordingConfig {
    /// Reads and splits the sweeps, and refuses what would need more than `memory_limit_bytes`.
    pub fn load(
        &self,
        folder: &Path,
        playback: &Playback,
        memory_limit_bytes: f64,
    ) -> Result<(Recording, LoadReport), FileError> {
        Load::run(folder, &self.file, memory_limit_bytes, |load| self.read(load, playback))
    }

    /// Whether a file says that xlris recorded it with another codebook than `book`.
    pub fn is_of_another_codebook(&self, folder: &Path, book: &Codebook) -> bool {
        self.marks(folder).iter().any(|mark| *mark != codebook_mark(Some(book)))
    }

    /// Those that its files state.
    fn marks(&self, folder: &Path) -> Vec<String> {
        let names = [&self.file].into_iter().chain(&self.test_file);
        names.filter_map(|name| stated_mark(InputFile { folder, name })).collect()
    }

    fn read<'a>(&'a self, load: &mut Load<'a>, playback: &Playback) -> Result<Recording, String> {
        let is_in_time_order = playback.is_in_time_order;
        let first =
            self.read_file(load, is_in_time_order, &playback.codeword_names, "[codebook]")?;
        let (mut training, test) = match &self.test_file {
            Some(name) => {
                load.turn_to(name);
                let second =
                    self.read_file(load, is_in_time_order, &first.names, "the training file")?;
                self.check_same_codebook(load.input.folder, &first, &second)?;
                (first.sweeps, second.sweeps)
            }
            None => self.split.unwrap_or_default().divide(first.sweeps, "sweep")?,
        };
        training.retain(|(_, is_heard)| *is_heard);
        let outages = (0..test.len()).filter(|&row| !test[row].1).collect();
        if is_in_time_order {
            let heard: Vec<_> = test.iter().filter(|(_, is_heard)| *is_heard).collect();
            check_order(load, &heard, |(a, _), (b, _)| unlikeness(&lobes(a), &lobes(b)));
        }
        load.turn_to(&self.file);
        load.has_split(training.len(), test.len());
        let [training, test] =
            [training, test].map(|sweeps| sweeps.into_iter().map(|(powers, _)| powers).collect());
        let recording = Recording::new(training, test).map_err(|invalid| invalid.problem)?;
        Ok(recording.with_outages(outages))
    }

    fn check_same_codebook(
        &self,
        folder: &Path,
        training: &FileSweeps,
        test: &FileSweeps,
    ) -> Result<(), String> {
        if (training.is_reordered && !test.has_own_names)
            || (test.is_reordered && !training.has_own_names)
        {
            return Err("cannot be matched with the training file, since one of the two has no names \
                        for its codewords, and the other's are not in order: give both the same names"
                .into());
        }
        let [trained, tested] = [training, test].map(|file| file.sweeps[0].0.len());
        if trained != tested {
            let mut problem = format!(
                "has {tested} codewords and the training file {trained}: record both with one codebook"
            );
            let has_counts = self.header_rows.is_some() || self.label_columns.is_some();
            if has_counts || self.data_rows.is_some() || self.data_columns.is_some() {
                problem += ", and lay them out alike, since `header_rows`, `label_columns`, \
                            `data_rows` and `data_columns` hold for both";
            }
            return Err(problem);
        }
        if matches!(&self.marks(folder)[..], [own, other] if own != other) {
            return Err("was made with another codebook than the training file: record both with \
                        one"
            .into());
        }
        Ok(())
    }

    /// The file at hand, with its codewords in the order of `known_names`, which are `whose`.
    fn read_file(
        &self,
        load: &mut Load,
        is_in_time_order: bool,
        known_names: &[String],
        whose: &str,
    ) -> Result<FileSweeps, String> {
        let floor = self.floor.map(|floor| power(floor, self.unit)).transpose();
        let floor = floor.map_err(|problem| format!("its `floor` {problem}"))?;
        let held_bytes = load.report.held_bytes;
        let mut meter = PowerParser::new(self.unit, floor.is_some());
        let (mut sweeps, names) = self.read_sweeps(load, &mut meter, is_in_time_order)?;
        let codewords = sweeps[0].len();

        let has_own_names = !names.is_empty();
        let mut order = CodewordOrder::new(load, names, codewords);
        order.follow(load, known_names, whose)?;
        let is_reordered = !order.places.is_sorted();
        if is_reordered {
            load.note("put the codewords in order by their names");
            for powers in &mut sweeps {
                *powers = order.places.iter().map(|&place| powers[place]).collect();
            }
        }
        let names = if order.names.is_empty() { known_names.to_vec() } else { order.names };

        let silence = silence(&sweeps, is_in_time_order);
        let is_heard = |powers: &Vec<f32>| powers.iter().any(|&power| power > silence);
        let unheard = sweeps.iter().filter(|powers| !is_heard(powers)).count();
        if unheard == sweeps.len() {
            return Err("has no sweep with any power".into());
        }
        meter.finish()?;
        load.note_unheard(unheard, "sweep", "no power", is_in_time_order);
        sweeps.retain(|powers| is_in_time_order || is_heard(powers));
        let are_heard: Vec<bool> = sweeps.iter().map(is_heard).collect();

        let mut filled = 0;
        for power in sweeps.iter_mut().flatten().filter(|power| power.is_nan()) {
            *power = floor.unwrap_or_default();
            filled += 1;
        }
        if filled > 0 {
            load.note(format!("took the floor for {}", counted(filled, "reading")));
        }
        load.release_to(held_bytes + sweeps.len() * row_bytes::<f32>(codewords));
        load.has_read(&format!("{} of {codewords} codewords", counted(sweeps.len(), "sweep")));
        let sweeps = sweeps.into_iter().zip(are_heard).collect();
        Ok(FileSweeps { sweeps, names, has_own_names, is_reordered })
    }

    /// The sweeps, of which there is at least one, and the codewords' names if they have any.
    fn read_sweeps(
        &self,
        load: &mut Load,
        meter: &mut PowerParser,
        is_in_time_order: bool,
    ) -> Result<(Vec<Vec<f32>>, Vec<String>), String> {
        match (self.codewords, &self.codeword_column, &self.reading_column) {
            (Some(orientation), None, None) => {
                TableReader { config: self, orientation, is_in_time_order, meter }.read(load)
            }
            (None, Some(_), Some(_)) if is_array_file(load.input) => {
                Err("is an array, and a log must be text: save it as CSV".into())
            }
            (None, Some(codeword), Some(reading)) => {
                read_log(load, self, &[codeword.clone(), reading.clone()], meter)
            }
            _ => Err(
                "needs either `codewords`, which is \"rows\" or \"columns\", or for a log with \
                      one reading a row both `codeword_column` and `reading_column`"
                    .into(),
            ),
        }
    }
}

/// The power that a sweep must pass somewhere. On a drive, one that stays at the lowest reading of
/// all is an outage too: a meter that hears nothing may write its floor as a number.
fn silence(sweeps: &[Vec<f32>], is_in_time_order: bool) -> f32 {
    let powers = || sweeps.iter().flatten().copied();
    let lowest = powers().fold(f32::INFINITY, f32::min);
    let has_floor = is_in_time_order && powers().any(|power| power > lowest);
    if has_floor { lowest.max(SILENCE) } else { SILENCE }
}

/// A sweep less its mean, over its peak: the floor is the same wherever the user is.
fn lobes(powers: &[f32]) -> Vec<Complex32> {
    let peak = powers.iter().copied().fold(SILENCE, f32::max);
    let mean = powers.iter().map(|power| power / peak).sum::<f32>() / powers.len() as f32;
    powers.iter().map(|power| (power / peak - mean).into()).collect()
}
