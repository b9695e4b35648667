//! Telling labels that are written as numbers from readings.

use std::ops::Range;

/// Fewer readings than this can rise, or step evenly, by chance.
const SHORTEST_PATTERN: usize = 6;
/// The lines that show what readings look like.
const SAMPLED_LINES: usize = 200;

/// How many of the first `lines` (rows or columns) are indices, angles or times. The error is a line
/// that may be either those or readings.
pub(super) fn numeric_labels(
    lines: usize,
    line: impl Fn(usize) -> Vec<f64>,
) -> Result<usize, usize> {
    let is_regular = |number: usize| is_regular(&line(number));
    let first_irregular = (0..lines.min(SAMPLED_LINES)).find(|&number| !is_regular(number));
    let is_whole = |values: &[f64]| values.iter().all(|value| value.fract() == 0.0);
    for number in 0..first_irregular.unwrap_or(lines.saturating_sub(1).min(SAMPLED_LINES)) {
        let readings: Vec<f64> = (first_irregular.unwrap_or(number + 1)..lines)
            .take(SAMPLED_LINES)
            .flat_map(&line)
            .collect();
        let (low, high) =
            readings.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &value| {
                (low.min(value), high.max(value))
            });
        let (own, margin) = (line(number), (high - low) / 2.0);
        let is_foreign = own.iter().any(|value| !(low - margin..=high + margin).contains(value));
        let is_index = own[0].abs() <= 1.0 && is_whole(&own) && !is_whole(&readings);
        if !(is_index || is_foreign && (is_axis(&own) || is_whole(&own))) {
            let stands_out = first_irregular == Some(number + 1) && own.len() >= SHORTEST_PATTERN;
            return if stands_out { Err(number) } else { Ok(number) };
        }
    }
    Ok(first_irregular.unwrap_or(0))
}

/// Whether the values keep rising, or run through an axis.
pub(super) fn is_regular(values: &[f64]) -> bool {
    values.len() >= 3 && (values.is_sorted_by(|a, b| a < b) || is_axis(values))
}

/// Whether the values step evenly, perhaps in turn with faster or slower axes.
fn is_axis(values: &[f64]) -> bool {
    let Some(hold) = values.iter().position(|value| *value != values[0]) else { return false };
    let steps: Vec<f64> = values.iter().step_by(hold).copied().collect();
    let (step, period) = (
        steps[1] - steps[0],
        steps[1..]
            .iter()
            .position(|value| *value == steps[0])
            .map_or(steps.len(), |again| again + 1),
    );
    let expected = |position: usize| steps[0] + step * (position / hold % period) as f64;
    // A constant line with an odd value at its end is a floor with a peak.
    values.len().is_multiple_of(hold)
        && values
            .iter()
            .enumerate()
            .all(|(position, value)| (value - expected(position)).abs() <= 0.02 * step.abs())
}

/// `columns` without those at either end whose `names` have no digit, where the rest are numbered:
/// `time, b0, b1, b2, x, y` has three codewords.
pub(super) fn numbered_columns(names: &[String], columns: Range<usize>) -> Range<usize> {
    let is_numbered = |column: &usize| {
        names.get(*column).is_some_and(|name| {
            name.contains(|letter: char| letter.is_ascii_digit()) && !name.starts_with("unnamed")
        })
    };
    let numbered: Vec<usize> = columns.clone().filter(is_numbered).collect();
    match numbered[..] {
        [first, .., last] if 2 * numbered.len() >= columns.len() && names.len() >= columns.end => {
            first..last + 1
        }
        _ => columns,
    }
}
