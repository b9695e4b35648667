//! The signs that a line of numbers may hold no readings. None of them decides anything.

use serde::{Deserialize, Serialize};

use super::sheet::SheetLines;

/// Each [`Gap`].
const GAPS_DB: [f64; 3] = [1.0, 10.0, 20.0];
/// A meter's floor wavers by up to this much.
const FLOOR_DB: f64 = 3.0;
/// In fewer values than this, readings often make a pattern by chance.
pub const PATTERN: usize = 5;
/// So many lines at either edge may be labels or summaries, while others are judged.
pub const MARGIN: usize = 3;
/// The lines that show what readings look like, and the places at which a summary is tried.
const SAMPLE: usize = 32;

/// The unit of recorded power.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// Decibels, against any reference.
    Dbm,
    /// Power, in any unit.
    Linear,
}

/// How far a line may lie from all the others.
#[derive(Clone, Copy)]
pub enum Gap {
    /// A codeword beyond it is the best in most sweeps, or the worst in all.
    Narrow,
    /// In a few sweeps, a codeword lies that far by chance.
    Wide,
    /// No line of readings lies beyond it.
    Widest,
}

/// What the numeric lines of one axis have in common.
pub struct LineComparison<'a> {
    lines: SheetLines<'a>,
    unit: Unit,
    /// The numbers of the middle lines.
    typical: Vec<Vec<f64>>,
    /// The readings' lowest and highest level, widened by each gap.
    spans: [[f64; 2]; 3],
}

impl<'a> LineComparison<'a> {
    pub fn new(lines: SheetLines<'a>, numeric: &[usize], unit: Unit) -> Self {
        let middle = numeric.iter().skip(numeric.len().saturating_sub(SAMPLE) / 2).take(SAMPLE);
        let typical = middle.map(|&line| lines.numbers(line)).collect();
        let mut levels: Vec<_> = numeric.iter().filter_map(|&it| level(lines, it, unit)).collect();
        levels.sort_by(|a, b| a[1].total_cmp(&b[1]));
        Self { lines, unit, typical, spans: GAPS_DB.map(|gap_db| span(&levels, gap_db)) }
    }

    pub fn is_far_above(&self, line: usize) -> bool {
        let [_, high] = self.spans[Gap::Widest as usize];
        level(self.lines, line, self.unit).is_some_and(|[_, median, _]| median > high)
    }

    /// Whether it lies apart, is whole where the others are not, or is a constant above the floor.
    pub fn is_unlike(&self, line: usize, gap: Gap) -> bool {
        let Some([_, median, highest]) = level(self.lines, line, self.unit) else { return false };
        let [low, high] = self.spans[gap as usize];
        let floor = self.spans[0][0] + GAPS_DB[0] + FLOOR_DB;
        (median > high || highest < low)
            || (median > floor && self.alone_shows(line, is_constant))
            || is_oddly_whole(&self.lines.numbers(line), &self.typical.concat())
    }

    /// A last line may well rise: a user at the far edge makes it so.
    pub fn is_in_order(&self, line: usize, is_leading: bool) -> bool {
        self.alone_shows(line, steps_evenly) || (is_leading && self.alone_shows(line, rises))
    }

    /// The line's first value may be a corner.
    fn alone_shows(&self, line: usize, sign: fn(&[f64]) -> bool) -> bool {
        let values = self.lines.numbers(line);
        (sign(&values) || (values.len() > PATTERN && sign(&values[1..])))
            && 2 * self.typical.iter().filter(|other| sign(other)).count() <= self.typical.len()
    }

    /// Whether the line `inward[0]` is a summary of the rest, whose first few may be summaries too.
    pub fn sums_up(&self, inward: &[usize]) -> bool {
        let lines = self.lines;
        let inward: Vec<usize> =
            inward.iter().copied().filter(|&it| !self.is_far_above(it)).collect();
        let places = lines.across.iter().copied().step_by(lines.across.len() / SAMPLE + 1);
        let is_full = |&at: &usize| inward.iter().all(|&line| lines.cell(line, at).0.is_number());
        let across: &Vec<usize> = &places.filter(is_full).collect();
        let values: Vec<_> =
            inward.iter().map(|&it| SheetLines { across, ..lines }.numbers(it)).collect();
        let mut starts = (1..inward.len().saturating_sub(1)).take(MARGIN + 1);
        starts.any(|start| is_summary(&values[0], &values[start..]))
    }
}

/// The least, the median and the greatest of a line's numbers in dB, unless it has no power. Its
/// ends are left out, since labels of the other axis may lie there.
fn level(lines: SheetLines, line: usize, unit: Unit) -> Option<[f64; 3]> {
    let margin = (lines.across.len() / 8).min(MARGIN);
    let across = &lines.across[margin..lines.across.len() - margin];
    let mut values = SheetLines { across, ..lines }.numbers(line);
    values.sort_by(f64::total_cmp);
    let level = [*values.first()?, values[(values.len() - 1) / 2], values[values.len() - 1]];
    match unit {
        Unit::Dbm => Some(level),
        Unit::Linear if level == [0.0; 3] => None,
        Unit::Linear => Some(level.map(|power| 10.0 * power.max(0.0).log10())),
    }
}

/// The levels that the readings span: from the middle of the sorted `levels` outwards, over every
/// line that comes within `margin_db`.
fn span(levels: &[[f64; 3]], margin_db: f64) -> [f64; 2] {
    let middle = levels.len().saturating_sub(1) / 2;
    let [mut low, mut high] = [f64::INFINITY, f64::NEG_INFINITY];
    for (rank, &[_, median, highest]) in levels.iter().enumerate() {
        if rank <= middle || median <= high {
            high = high.max(highest + margin_db);
        }
    }
    for (rank, &[lowest, _, highest]) in levels.iter().enumerate().rev() {
        if rank >= middle || highest >= low {
            low = low.min(lowest - margin_db);
        }
    }
    [low, high]
}

fn is_constant(values: &[f64]) -> bool {
    values.len() >= PATTERN && values.iter().all(|value| *value == values[0])
}

/// Of lines of noise, 1 in 8! = 40,320 rises so.
fn rises(values: &[f64]) -> bool {
    values.len() >= 8 && values.is_sorted_by(|a, b| a < b)
}

/// Many steps may differ by a tenth, as they are printed rounded. A count may skip or start again.
fn steps_evenly(values: &[f64]) -> bool {
    let [first, second, _, ..] = *values else { return false };
    let step = second - first;
    let tolerance = step.abs() * if values.len() < PATTERN { 0.01 } else { 0.1 };
    let is_uneven = |pair: &&[f64]| (pair[1] - pair[0] - step).abs() >= tolerance;
    let is_count = matches!([first, second], [0.0, 1.0] | [1.0, 2.0]);
    values.windows(2).filter(is_uneven).count() <= if is_count { values.len() / 3 } else { 0 }
}

/// Whether the values are whole, and as many `readings` would be so less than once in 1,000 times.
fn is_oddly_whole(values: &[f64], readings: &[f64]) -> bool {
    let is_whole = |value: &&f64| value.fract() == 0.0;
    let share = (readings.iter().filter(is_whole).count() + 1) as f64 / (readings.len() + 2) as f64;
    let mut distinct = values.to_vec();
    distinct.sort_by(f64::total_cmp);
    distinct.dedup();
    let is_rare = distinct.len() > 1 && share.powf(distinct.len() as f64) < 1e-3;
    is_rare && values.iter().all(|value| is_whole(&value))
}

/// Whether `values` lie far closer than any of `lines` to their greatest, their least, their
/// sum or their mean, place by place. The mean of decibels may also be taken of their powers.
fn is_summary(values: &[f64], lines: &[Vec<f64>]) -> bool {
    let count = lines.len() as f64;
    let fold = |start: f64, add: &dyn Fn(f64, f64) -> f64| -> Vec<f64> {
        let at = |place: usize| lines.iter().map(|line| line[place]).fold(start, add);
        (0..values.len()).map(at).collect()
    };
    let powers = fold(0.0, &|mean, decibels| mean + 10f64.powf(decibels / 10.0) / count);
    let mut summaries = vec![fold(f64::MIN, &f64::max), fold(f64::MAX, &f64::min)];
    summaries.retain(|extreme| extreme == values);
    summaries.push(fold(0.0, &|sum, value| sum + value));
    summaries.push(fold(0.0, &|mean, value| mean + value / count));
    summaries.push(powers.iter().map(|power| 10.0 * power.log10()).collect());
    let distance = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum::<f64>();
    let closeness = if values.len() > MARGIN { 10.0 } else { 100.0 };
    let is_closest = |summary: &Vec<f64>| {
        lines.iter().all(|line| closeness * distance(values, summary) < distance(line, summary))
    };
    values.iter().any(|value| *value != values[0]) && summaries.iter().any(is_closest)
}
