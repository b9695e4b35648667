//! The verdicts in words: what was passed over, and refusals with the keys that settle them.

use super::line_set::LineSet;
use super::names::Names;
use super::sheet::{Axis, Sheet};
use super::verdict::{Verdict, lines_that};
use crate::report::{counted, quoted};

/// The most lines in doubt, or ranges passed over, that a message lists.
const LISTED: usize = 4;

fn line_set(sheet: &Sheet, axis: Axis, verdicts: &[Verdict], test: fn(Verdict) -> bool) -> LineSet {
    let lines = verdicts.iter().enumerate();
    LineSet::flagged(lines.map(|(line, &verdict)| (sheet.number(axis, line), test(verdict))))
}

/// The word for one line of an axis, and the keys of its `Bounds`.
fn words(axis: Axis) -> [&'static str; 3] {
    match axis {
        Axis::Rows => ["row", "header_rows", "data_rows"],
        Axis::Columns => ["column", "label_columns", "data_columns"],
    }
}

pub fn no_table() -> String {
    "holds no table of numbers: write each reading as one plain number, such as -61.5, and set \
     `data_rows` and `data_columns` if they look like labels"
        .to_owned()
}

/// Refuses a narrow table with a column of labels that starts again and again.
pub fn refuse_log(sheet: &Sheet, rows: &[usize], columns: &[Verdict]) -> Result<(), String> {
    for column in lines_that(columns, |verdict| !verdict.is_readings()) {
        let values = sheet.numbers(Axis::Columns, column, rows);
        let period = values.iter().skip(1).position(|value| *value == values[0]);
        if let Some(period @ 2..) = period.map(|position| position + 1)
            && values.len() >= 2 * period
            && values.iter().zip(&values[period..]).all(|(value, again)| value == again)
        {
            let readings = line_set(sheet, Axis::Columns, columns, Verdict::is_readings);
            return Err(format!(
                "looks like a log with one reading a row: give `codeword_column = {column}` and \
                 `reading_column` in place of `codewords`, or `data_columns = \"{readings}\"` if it \
                 is a table"
            ));
        }
    }
    Ok(())
}

pub fn refuse_doubts(
    sheet: &Sheet,
    axis: Axis,
    verdicts: &[Verdict],
    names: &Names,
) -> Result<(), String> {
    let doubtful = lines_that(verdicts, |verdict| matches!(verdict, Verdict::Doubtful(_)));
    let (Some(&first), Some(&last)) = (doubtful.first(), doubtful.last()) else { return Ok(()) };
    let [noun, leading_key, data_key] = words(axis);
    let mut reasons = Vec::new();
    for &line in doubtful.iter().take(LISTED) {
        if let Verdict::Doubtful(reason) = verdicts[line] {
            let name = names.of(line);
            let name = if name.is_empty() { name } else { format!(" ({})", quoted(&name)) };
            reasons.push(format!("{noun} {}{name} {reason}", sheet.number(axis, line)));
        }
    }
    if doubtful.len() > LISTED {
        reasons.push(format!("so do {} more", doubtful.len() - LISTED));
    }
    let kept = line_set(sheet, axis, verdicts, Verdict::is_kept);
    let (without, including) = if verdicts[..last].contains(&Verdict::Readings)
        || verdicts[first..last].contains(&Verdict::PassedOver)
    {
        let sure = line_set(sheet, axis, verdicts, Verdict::is_readings);
        (format!("{data_key} = \"{sure}\""), format!("{data_key} = \"{kept}\""))
    } else {
        let through_last = sheet.number(axis, last);
        let before_first = sheet.number(axis, first) - 1;
        (format!("{leading_key} = {through_last}"), format!("{leading_key} = {before_first}"))
    };
    Err(format!(
        "{}: set `{without}` to pass over what is no reading, or `{including}` to read it",
        reasons.join(", and ")
    ))
}

pub fn passed_over(sheet: &Sheet, axis: Axis, verdicts: &[Verdict]) -> Option<String> {
    let [noun, ..] = words(axis);
    let lines = line_set(sheet, axis, verdicts, Verdict::is_passed_over);
    match lines_that(verdicts, Verdict::is_passed_over).len() {
        0 => None,
        1 => Some(format!("{noun} {lines}")),
        _ if lines.range_count() <= LISTED => Some(format!("{noun}s {lines}")),
        count => Some(counted(count, noun)),
    }
}
