//! The signs by which a line's numbers show that they are no readings.

use serde::{Deserialize, Serialize};

/// Steps of an axis may differ by this share, as they are printed rounded.
const STEP_TOLERANCE: f64 = 0.1;
/// A meter's floor wavers by up to this much.
const FLOOR_DB: f32 = 3.0;
/// Whole numbers are a sign if readings would all be whole with less than this probability.
const CHANCE: f64 = 1e-3;
/// A rounded mean or sum is this many times closer to the true one than any line of readings.
const SUMMARY_CLOSENESS: f64 = 10.0;

/// The unit of recorded power.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// Decibels, against any reference.
    Dbm,
    /// Power, in any unit.
    Linear,
}

/// The least, the median and the greatest of a line's numbers, in dB.
#[derive(Clone, Copy)]
pub struct Level {
    low: f32,
    median: f32,
    high: f32,
}

impl Level {
    /// `None` for a line without any power. A negative power lies at −∞.
    pub fn of(mut values: Vec<f64>, unit: Unit) -> Option<Self> {
        let decibels = |value: f64| match unit {
            Unit::Dbm => value as f32,
            Unit::Linear => 10.0 * value.max(0.0).log10() as f32,
        };
        let middle = values.len().checked_sub(1)? / 2;
        let median = *values.select_nth_unstable_by(middle, f64::total_cmp).1;
        let low = values.iter().copied().fold(median, f64::min);
        let high = values.iter().copied().fold(median, f64::max);
        let level = Self { low: decibels(low), median: decibels(median), high: decibels(high) };
        (unit == Unit::Dbm || low != 0.0 || high != 0.0).then_some(level)
    }

    /// How far it reaches above or below `other`.
    pub fn beyond_db(&self, other: &Self) -> f32 {
        (self.high - other.high).max(other.low - self.low)
    }

    /// A codeword that is never detected stays at the floor, which a carrier or a setting need not.
    pub fn is_above_floor_of(&self, other: &Self) -> bool {
        self.low > other.low + FLOOR_DB
    }
}

/// The levels that a table's readings span, widened by a margin.
pub struct Span {
    low: f32,
    high: f32,
}

impl Span {
    /// Grows from the middle line over every line whose median lies within `margin_db` of it.
    pub fn of(mut levels: Vec<Level>, margin_db: f32) -> Self {
        levels.sort_by(|a, b| a.median.total_cmp(&b.median));
        let middle = levels.len().saturating_sub(1) / 2;
        let mut span = Self { low: f32::INFINITY, high: f32::NEG_INFINITY };
        for (rank, level) in levels.iter().enumerate() {
            if rank <= middle || !span.is_below(level) {
                span.high = span.high.max(level.high + margin_db);
            }
        }
        for (rank, level) in levels.iter().enumerate().rev() {
            if rank >= middle || !span.is_above(level) {
                span.low = span.low.min(level.low - margin_db);
            }
        }
        span
    }

    pub fn is_below(&self, level: &Level) -> bool {
        self.high < level.median
    }

    pub fn is_above(&self, level: &Level) -> bool {
        self.low > level.high
    }
}

/// Whether the values count up from 0 or from 1.
pub fn is_index(values: &[f64]) -> bool {
    matches!(values, [0.0 | 1.0, _, ..]) && values.windows(2).all(|pair| pair[1] == pair[0] + 1.0)
}

pub fn is_constant(values: &[f64]) -> bool {
    values.windows(2).all(|pair| pair[0] == pair[1])
}

pub fn rises(values: &[f64]) -> bool {
    values.is_sorted_by(|a, b| a < b)
}

pub fn is_monotonic(values: &[f64]) -> bool {
    rises(values) || values.is_sorted_by(|a, b| a > b)
}

pub fn steps_evenly(values: &[f64]) -> bool {
    let [first, second, ..] = *values else { return false };
    let step = second - first;
    values.windows(2).all(|pair| (pair[1] - pair[0] - step).abs() < STEP_TOLERANCE * step.abs())
}

/// Whether the values are evenly spaced and equally frequent, as one coordinate of a grid is.
pub fn is_grid_axis(values: &[f64]) -> bool {
    let distinct = distinct(values);
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    steps_evenly(&distinct)
        && sorted.chunk_by(|a, b| a == b).all(|run| run.len() * distinct.len() == values.len())
}

/// Whether the values are whole, and `readings` so rarely are that this is no chance.
pub fn is_oddly_whole(values: &[f64], readings: &[f64]) -> bool {
    let is_whole = |value: &&f64| value.fract() == 0.0;
    let share = (readings.iter().filter(is_whole).count() + 1) as f64 / (readings.len() + 2) as f64;
    let count = distinct(values).len();
    values.iter().all(|value| is_whole(&value)) && count > 1 && share.powf(count as f64) < CHANCE
}

/// Whether `values` are the greatest, the least, the sum or the mean of `lines`, place by place.
/// The mean of decibels may also be taken of their powers.
pub fn is_summary(values: &[f64], lines: &[Vec<f64>]) -> bool {
    let count = lines.len() as f64;
    let fold = |start: f64, add: fn(f64, f64) -> f64| -> Vec<f64> {
        let at = |place: usize| lines.iter().map(|line| line[place]).fold(start, add);
        (0..values.len()).map(at).collect()
    };
    let sums = fold(0.0, |sum, value| sum + value);
    let means = sums.iter().map(|sum| sum / count).collect();
    let powers = fold(0.0, |sum, decibels| sum + 10f64.powf(decibels / 10.0));
    let mean_powers = powers.iter().map(|sum| 10.0 * (sum / count).log10()).collect();
    let extremes = [fold(f64::MIN, f64::max), fold(f64::MAX, f64::min)];
    let is_closest = |summary: &Vec<f64>| {
        let own = distance(values, summary);
        lines.iter().all(|line| SUMMARY_CLOSENESS * own < distance(line, summary))
    };
    distinct(values).len() > 1
        && (extremes.iter().any(|extreme| extreme == values && is_closest(extreme))
            || [sums, means, mean_powers].iter().any(is_closest))
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum()
}

fn distinct(values: &[f64]) -> Vec<f64> {
    let mut distinct = values.to_vec();
    distinct.sort_by(f64::total_cmp);
    distinct.dedup();
    distinct
}
