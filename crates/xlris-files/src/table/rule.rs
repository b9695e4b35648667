//! The verdict on each line of one axis.

use std::ops::Range;

use super::names::{Names, has_digit};
use super::sheet::{Axis, Sheet};
use super::signs::{self, Level, Span, Unit};
use super::verdict::Verdict;
use crate::text::{Cell, is_unit};

/// No line of readings lies this far from all the others.
const FAR_DB: f32 = 20.0;
/// An outer codeword this far from all the others would be the best in most sweeps, or the worst
/// in all.
const NEAR_DB: f32 = 1.0;
/// Any two values step evenly.
const SHORTEST_AXIS: usize = 3;
/// The values that make a pattern count beside another sign,
const SHORT_PATTERN: usize = 4;
/// that make even steps count alone,
const LONG_PATTERN: usize = 5;
/// and that make a mere rise count alone: 1 in 8! = 40,320 lines of noise rises so.
const LONG_RISE: usize = 8;
/// The middle lines that show what readings look like.
const TYPICAL_LINES: usize = 32;
/// The lines at either end that may be summaries of the rest.
const SUMMARY_LINES: usize = 4;
/// The places at which a summary is checked.
const SUMMARY_PLACES: usize = 16;

/// The lines of one axis, where they cross the readings of the other.
pub struct Lines<'a> {
    pub sheet: &'a Sheet,
    pub axis: Axis,
    /// The lines to judge. Those before are passed over.
    pub range: Range<usize>,
    /// Whether a key says that the readings start with `range`.
    pub has_fixed_start: bool,
    pub across: &'a [usize],
    /// The lines of the other axis that may name these.
    pub labels: &'a [usize],
    pub are_codewords: bool,
    pub unit: Unit,
    /// Whether xlris wrote the numbered lines, which are then readings whatever they hold.
    pub is_own: bool,
}

/// What the lines of numbers have in common.
struct Context<'a> {
    numeric: Vec<usize>,
    names: Names<'a>,
    far: Span,
    near: Span,
}

impl Lines<'_> {
    /// A verdict for each line up to the end of `range`.
    pub fn judge(&self) -> Vec<Verdict> {
        let mut numeric = Vec::new();
        let mut levels = vec![None; self.range.end];
        for line in self.range.clone() {
            let values = self.numbers(line);
            if values.len() >= self.count(line, Some(Cell::Text)).max(1) {
                numeric.push(line);
                levels[line] = Level::of(values, self.unit);
            }
        }
        let names = Names::new(self.sheet, self.axis, &numeric, self.labels);
        let plain =
            numeric.iter().filter(|&&line| !names.is_odd(line) && !names.is_coordinate(line));
        let plain: Vec<Level> = plain.filter_map(|&line| levels[line]).collect();
        let far = Span::of(plain.clone(), FAR_DB);
        let context = Context { numeric, names, far, near: Span::of(plain, NEAR_DB) };

        let mut verdicts = vec![Verdict::PassedOver; self.range.end];
        for &line in &context.numeric {
            let is_far = levels[line].is_some_and(|level| context.far.is_below(&level));
            verdicts[line] = if is_far && !self.is_own {
                Verdict::Doubtful("lies far above the other readings")
            } else {
                Verdict::Readings
            };
        }
        // From the end, and then from the start.
        let mut inward = context.numeric.clone();
        for is_fixed in [false, self.has_fixed_start] {
            inward.reverse();
            for &line in &inward {
                let verdict = self.judge_outer(line, levels[line], &context);
                if verdict == Verdict::Readings {
                    break;
                }
                verdicts[line] = if is_fixed { Verdict::Readings } else { verdict };
            }
        }
        for is_fixed in [false, self.has_fixed_start] {
            inward.reverse();
            if !is_fixed && !self.is_own {
                self.doubt_summaries(&inward, &mut verdicts);
            }
        }
        self.judge_the_rest(&context, &mut verdicts);
        verdicts
    }

    /// A line of numbers with nothing but labels, or lines in doubt, beyond it.
    fn judge_outer(&self, line: usize, level: Option<Level>, context: &Context) -> Verdict {
        let Context { numeric, names, far, near } = context;
        if self.is_own && names.is_numbered(line) {
            return Verdict::Readings;
        }
        let values = self.numbers(line);
        let typical = self.typical(numeric, line);
        let readings = typical.concat();
        let levels = level.zip(Level::of(readings.clone(), self.unit));

        // Its name. Sweeps are named more freely than codewords: by their dates, or their rooms.
        let is_odd = names.is_odd(line) && (self.are_codewords || !has_digit(&names.of(line)));
        let is_coordinate = names.is_coordinate(line);
        // A first sweep may be a `reference`, but a last one a median or a deviation.
        let is_leading = line < numeric[numeric.len() / 2];
        let is_first_sweep = is_leading && !self.are_codewords;

        // Its order. The first value may be a corner, or belong to a header that is not yet known.
        let shows = |sign: fn(&[f64]) -> bool, length: usize| {
            [&values[..], &values[1..]].iter().any(|values| values.len() >= length && sign(values))
        };
        let alone_shows = |sign: fn(&[f64]) -> bool, length: usize| {
            shows(sign, length) && 2 * typical.iter().filter(|it| sign(it)).count() <= typical.len()
        };
        let is_index = signs::is_index(&values);
        let is_axis = is_index || alone_shows(signs::steps_evenly, LONG_PATTERN);
        let is_ordered = is_index
            || shows(signs::is_grid_axis, SHORTEST_AXIS)
            || shows(signs::is_monotonic, SHORT_PATTERN);

        // Its size. Angles can share their middle with readings, but they run on beyond them.
        let is_unlike = level.is_some_and(|level| far.is_below(&level))
            || signs::is_oddly_whole(&values, &readings);
        let runs_beyond = levels.is_some_and(|(own, others)| own.beyond_db(&others) > FAR_DB / 2.0);
        let is_apart =
            |span: &Span| level.is_some_and(|it| span.is_below(&it) || span.is_above(&it));
        let is_setting = alone_shows(signs::is_constant, LONG_PATTERN)
            && levels.is_some_and(|(own, others)| own.is_above_floor_of(&others));

        if alone_shows(signs::is_index, LONG_PATTERN)
            || (is_coordinate && names.are_numbered)
            || ((is_odd || is_coordinate) && (is_axis || is_unlike))
            || (is_unlike && is_ordered)
            || (runs_beyond && alone_shows(signs::steps_evenly, SHORT_PATTERN))
        {
            Verdict::PassedOver
        } else if is_coordinate || (is_odd && !is_first_sweep) {
            Verdict::Doubtful("is named unlike the others")
        } else if is_unlike
            || is_setting
            || is_apart(far)
            || (self.are_codewords && values.len() >= SHORT_PATTERN && is_apart(near))
        {
            Verdict::Doubtful("holds numbers unlike the others")
        } else if is_axis
            || (runs_beyond && alone_shows(signs::steps_evenly, SHORTEST_AXIS))
            || (is_leading && alone_shows(signs::rises, LONG_RISE))
        {
            Verdict::Doubtful("is in order, like a time or an angle")
        } else {
            Verdict::Readings
        }
    }

    /// The numbers of the middle lines, but for `line`.
    fn typical(&self, numeric: &[usize], line: usize) -> Vec<Vec<f64>> {
        let first = numeric.len().saturating_sub(TYPICAL_LINES) / 2;
        let middle = numeric[first..].iter().take(TYPICAL_LINES);
        middle.filter(|&&other| other != line).map(|&other| self.numbers(other)).collect()
    }

    /// Doubts the first few of `inward`, if the last of those sums up all the rest.
    fn doubt_summaries(&self, inward: &[usize], verdicts: &mut [Verdict]) {
        let mut lines = inward.to_vec();
        lines.retain(|&line| verdicts[line] != Verdict::PassedOver);
        let mut places: Vec<usize> =
            self.across.iter().copied().step_by(self.across.len() / SUMMARY_PLACES + 1).collect();
        places.retain(|&place| {
            lines.iter().all(|&line| self.cell(line, place).is_some_and(Cell::is_number))
        });
        if places.len() < SHORT_PATTERN {
            return;
        }
        let values: Vec<Vec<f64>> =
            lines.iter().map(|&line| self.sheet.numbers(self.axis, line, &places)).collect();
        for last in 0..SUMMARY_LINES.min(lines.len().saturating_sub(2)) {
            if signs::is_summary(&values[last], &values[last + 1..]) {
                for &line in &lines[..=last] {
                    verdicts[line] =
                        Verdict::Doubtful("is a sum, a mean or an extreme of the rest");
                }
            }
        }
    }

    /// Repeated headers, and the lines without numbers. One that stands for lost readings counts as
    /// readings, so that its cells are refused or take the floor.
    fn judge_the_rest(&self, context: &Context, verdicts: &mut [Verdict]) {
        let names = &context.names;
        let is_kept = |verdict: &Verdict| verdict.is_kept();
        let Some(first) = verdicts.iter().position(is_kept) else { return };
        let last = verdicts.iter().rposition(is_kept).unwrap_or(first);
        let is_header =
            |&line: &usize| self.count(line, None) + self.count(line, Some(Cell::Empty)) == 0;
        let headers: Vec<usize> = (0..first).rev().filter(is_header).take(SUMMARY_LINES).collect();
        for line in self.range.clone() {
            let is_inside = line < last && (line > first || self.has_fixed_start);
            if line > first && headers.iter().any(|&header| self.are_equal(line, header)) {
                verdicts[line] = Verdict::PassedOver;
                continue;
            }
            if context.numeric.binary_search(&line).is_ok() {
                continue;
            }
            let is_named = !names.of(line).is_empty();
            let is_cut_short = self.count(line, None) > 0;
            let word = self.across.iter().find_map(|&at| self.sheet.text(self.axis, line, at));
            let is_lost = match word {
                Some(word) if is_unit(word) => false,
                Some(_) => is_inside || (names.is_numbered(line) && self.is_uniform(line)),
                None if self.count(line, Some(Cell::Missing)) > 0 => {
                    is_inside || !names.is_odd(line)
                }
                None if is_named && is_inside => !is_cut_short || !names.is_odd(line),
                None => {
                    names.is_numbered(line) || (is_named && !names.is_odd(line) && !is_cut_short)
                }
            };
            // Without names, an empty line before the first codeword may be one too.
            let follows_title = line > 0 && headers.first() != Some(&(line - 1));
            let may_be_first = line + 1 == first && !names.exist() && !follows_title;
            let is_gap = word.is_none() && !is_named && self.are_codewords;
            if is_lost || (is_gap && self.has_fixed_start && line < first) {
                verdicts[line] = Verdict::Readings;
            } else if is_gap && (is_inside || may_be_first) {
                verdicts[line] = Verdict::Doubtful("is empty, like a codeword that was lost");
            }
        }
    }

    fn cell(&self, line: usize, across: usize) -> Option<Cell> {
        self.sheet.cell(self.axis, line, across)
    }

    fn numbers(&self, line: usize) -> Vec<f64> {
        self.sheet.numbers(self.axis, line, self.across)
    }

    fn count(&self, line: usize, kind: Option<Cell>) -> usize {
        self.across.iter().filter(|&&across| self.cell(line, across) == kind).count()
    }

    fn are_equal(&self, line: usize, other: usize) -> bool {
        let text = |line, across| self.sheet.text(self.axis, line, across);
        self.across.iter().all(|&across| {
            self.cell(line, across) == self.cell(other, across)
                && text(line, across) == text(other, across)
        })
    }

    /// Whether every cell holds one word, as a meter's for a failed reading.
    fn is_uniform(&self, line: usize) -> bool {
        let text = |across| self.sheet.text(self.axis, line, across);
        self.across.windows(2).all(|pair| text(pair[0]) == text(pair[1]))
    }
}
