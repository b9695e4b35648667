//! Sweeps from a log with one reading a row.

use std::collections::HashMap;

use super::config::RecordingConfig;
use super::meter::{PowerParser, UNDETECTED, check_codeword_count};
use crate::input::{InputFile, changed};
use crate::load::{Load, counted, quoted};
use crate::text::{CellValue, TextColumn, TextRow, for_each_record, simplified};

/// A codeword's label twice, and its entry in a map.
const CODEWORD_BYTES: usize = 160;

/// What a log calls a codeword.
#[derive(Clone, PartialEq, Eq, Hash)]
enum CodewordName {
    /// The bits of an `f64`.
    Number(u64),
    Name(String),
}

/// The codewords of a whole log.
struct LogCodewords {
    indices: HashMap<CodewordName, usize>,
    /// By index.
    labels: Vec<String>,
    /// Whether sweeps go through the codewords in rising order. Any other order has at most half
    /// of its steps rising, on average.
    is_rising: bool,
    row_count: usize,
}

/// The sweep that is being read.
struct LoggedSweep {
    first_line: usize,
    powers: Vec<f32>,
    is_read: Vec<bool>,
    last_codeword: usize,
    /// The first reading that is wrong, which matters only if the sweep is kept.
    problem: Option<String>,
}

/// The sweeps, and the codewords' names. `columns` are the codeword's and the reading's.
pub fn read_log(
    load: &mut Load,
    config: &RecordingConfig,
    columns: &[TextColumn; 2],
    meter: &mut PowerParser,
) -> Result<(Vec<Vec<f32>>, Vec<String>), String> {
    let survey = survey(load, config, columns)?;
    let count = survey.labels.len();
    // Where a sweep's first row is lost, the next sweep's must not take its place.
    let ends_at_a_fall = survey.is_rising && !survey.row_count.is_multiple_of(count);
    let fills_rows = survey.is_rising && config.floor.is_some();
    let mut sweeps = Vec::new();
    let mut current: Option<LoggedSweep> = None;
    for_each_reading(load.input, config, columns, |row, label, place| {
        let codeword = *survey.indices.get(&label).ok_or_else(changed)?;
        let has_ended = |sweep: &mut LoggedSweep| {
            sweep.is_read[codeword] || (ends_at_a_fall && codeword < sweep.last_codeword)
        };
        if let Some(sweep) = current.take_if(has_ended) {
            sweeps.push(sweep.finish(&survey, fills_rows)?);
        }
        if current.is_none() {
            load.reserve_rows::<f32>(1, count)?;
        }
        let sweep = current.get_or_insert_with(|| LoggedSweep::new(row.line, count));
        sweep.last_codeword = codeword;
        // The last row may be torn off before its reading.
        let Some(field) = row.fields.get(place) else { return Ok(()) };
        sweep.is_read[codeword] = true;
        match meter.read_field(field) {
            Ok(power) => sweep.powers[codeword] = power,
            Err(problem) => {
                sweep.problem.get_or_insert(format!("{} {problem}", row.place(place)));
            }
        }
        Ok(())
    })?;
    let last = current.ok_or_else(changed)?;
    let readings = last.is_read.iter().filter(|&&is_read| is_read).count();
    let reaches_the_end = survey.is_rising && last.is_read[count - 1];
    if readings == count || reaches_the_end || sweeps.is_empty() {
        sweeps.push(last.finish(&survey, fills_rows)?);
    } else {
        let readings = counted(readings, "reading");
        load.note(format!("left out a last sweep that is cut short after {readings}"));
    }
    Ok((sweeps, survey.labels))
}

/// Codewords with numbers are indexed in rising order, and those with names as they first come.
fn survey(
    load: &mut Load,
    config: &RecordingConfig,
    columns: &[TextColumn; 2],
) -> Result<LogCodewords, String> {
    let mut indices: HashMap<CodewordName, usize> = HashMap::new();
    let mut numbers = Vec::new();
    let mut labels = Vec::new();
    let mut previous = f64::INFINITY;
    let mut rises = 0;
    let mut row_count = 0;
    for_each_reading(load.input, config, columns, |row, label, _| {
        if !indices.contains_key(&label) {
            load.reserve(CODEWORD_BYTES)?;
            check_codeword_count(indices.len().max(1) + 1, "codeword_column")?;
            match &label {
                CodewordName::Number(bits) => numbers.push(f64::from_bits(*bits)),
                CodewordName::Name(name) => labels.push(name.clone()),
            }
            if !numbers.is_empty() && !labels.is_empty() {
                return Err(format!(
                    "row {} mixes names and numbers in `codeword_column`: mend it, or leave it \
                         out with `data_rows`",
                    row.line
                ));
            }
            indices.insert(label.clone(), indices.len());
        }
        let order = match label {
            CodewordName::Number(bits) => f64::from_bits(bits),
            CodewordName::Name(_) => indices[&label] as f64,
        };
        rises += usize::from(order > previous);
        previous = order;
        row_count += 1;
        Ok(())
    })?;
    if row_count == 0 {
        return Err("has no readings below its header".to_owned());
    }
    if !numbers.is_empty() {
        numbers.sort_by(f64::total_cmp);
        numbers = without_holes(numbers);
        indices =
            numbers.iter().map(|number| CodewordName::Number(number.to_bits())).zip(0..).collect();
        labels = numbers.iter().map(f64::to_string).collect();
    }
    check_codeword_count(labels.len(), "codeword_column")?;
    let [first, last] = [0, labels.len() - 1].map(|index| shown(&labels[index]));
    load.note(format!("a log of codewords {first} to {last}"));
    Ok(LogCodewords { indices, labels, is_rising: 3 * rises >= 2 * row_count, row_count })
}

impl LoggedSweep {
    fn new(first_line: usize, count: usize) -> Self {
        let powers = vec![UNDETECTED; count];
        Self { first_line, powers, is_read: vec![false; count], last_codeword: 0, problem: None }
    }

    fn finish(self, survey: &LogCodewords, fills_rows: bool) -> Result<Vec<f32>, String> {
        if let Some(problem) = self.problem {
            return Err(problem);
        }
        let unread = self.is_read.iter().position(|is_read| !is_read);
        let Some(codeword) = unread else { return Ok(self.powers) };
        if fills_rows {
            return Ok(self.powers);
        }
        let remedy = if survey.is_rising {
            "set `floor` if it was not detected, or leave the sweep out with `data_rows`"
        } else {
            "check `codeword_column`, and that the rows are in the order of their measurement"
        };
        Err(format!(
            "the sweep that starts in row {} has no reading of codeword {}: {remedy}",
            self.first_line,
            shown(&survey.labels[codeword])
        ))
    }
}

fn shown(label: &str) -> String {
    if CellValue::parse(label).is_number() { label.to_owned() } else { quoted(label) }
}

/// Whole numbers that fill most of their range are a controller's indices, and one that never comes
/// is a codeword all the same. Others, such as angles, stay as they are.
fn without_holes(sorted: Vec<f64>) -> Vec<f64> {
    let first = sorted[0];
    let span = sorted[sorted.len() - 1] - first + 1.0;
    let has_neighbours = sorted.windows(2).any(|pair| pair[1] - pair[0] == 1.0);
    let are_whole = sorted.iter().all(|number| number.fract() == 0.0);
    if are_whole && has_neighbours && span < 2.0 * sorted.len() as f64 {
        (0..span as usize).map(|step| first + step as f64).collect()
    } else {
        sorted
    }
}

/// Visits each row with its codeword, and the place of its reading.
fn for_each_reading(
    input: InputFile,
    config: &RecordingConfig,
    columns: &[TextColumn; 2],
    mut visit: impl FnMut(&TextRow, CodewordName, usize) -> Result<(), String>,
) -> Result<(), String> {
    for_each_record(input, columns, config.header_rows, |row, places| {
        let is_left_out = config.data_rows.as_ref().is_some_and(|rows| !rows.contains(row.line));
        // A row of one cell is a title, or torn off.
        if is_left_out || row.fields.len() == 1 {
            return Ok(());
        }
        if places[0] == places[1] {
            return Err("has one column for both `codeword_column` and `reading_column`".to_owned());
        }
        let field = row.fields.get(places[0]).copied().unwrap_or_default();
        let label = match CellValue::parse(field) {
            // Adding 0 turns −0 into 0.
            CellValue::Number(number) => CodewordName::Number((number + 0.0).to_bits()),
            CellValue::Text => CodewordName::Name(simplified(field)),
            CellValue::Empty | CellValue::Missing => {
                return Err(format!(
                    "{} names no codeword: check `codeword_column`, or leave the row out with \
                     `data_rows`",
                    row.place(places[0])
                ));
            }
        };
        visit(row, label, places[1])
    })
}
