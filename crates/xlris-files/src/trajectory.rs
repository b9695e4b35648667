//! Whether rows that `[motion]` takes as steps follow one another.

use num_complex::Complex32;
use xlris_base::{inner, median, power};

use crate::load::Load;

/// Fewer rows say nothing, and more say nothing new.
const LEAST_ROWS: usize = 8;
const MOST_ROWS: usize = 256;
/// Rows in no order lie as far from the next as from any other. Along a path they lie far closer.
const UNORDERED_RATIO: f64 = 0.7;
/// Rows that all lie closer than this, in metres or in [`unlikeness`], are those of a user at rest.
const AT_REST: f64 = 0.3;
/// Its multiples spread evenly over [0, 1), and fall in step with no lap.
const GOLDEN: f64 = 0.618_033_988_749_895;

/// Warns if the median `distance` from a row to the next is about that to any other.
pub(crate) fn check_order<T>(load: &mut Load, rows: &[T], distance: impl Fn(&T, &T) -> f64) {
    if rows.len() < LEAST_ROWS {
        return;
    }
    let mut to_next = Vec::new();
    let mut to_any = Vec::new();
    for (count, row) in (0..rows.len() - 1).step_by(rows.len().div_ceil(MOST_ROWS)).enumerate() {
        let other = (((count + 1) as f64 * GOLDEN).fract() * rows.len() as f64) as usize;
        to_next.push(distance(&rows[row], &rows[row + 1]));
        to_any.push(distance(&rows[row], &rows[other]));
    }
    let [to_next, to_any] = [to_next, to_any].map(median);
    if to_any > AT_REST && to_next > UNORDERED_RATIO * to_any {
        load.report.warnings.push(format!(
            "the test rows of {} seem to be no trajectory, as each jumps about as far to the next as \
             to any other. [motion] takes each row for a step: put them in time order, or remove it",
            load.input.name.display()
        ));
    }
}

/// 1 − |aᴴb|² / (‖a‖²·‖b‖²): 0 for two vectors that are alike, and 1 for orthogonal ones.
pub(crate) fn unlikeness(a: &[Complex32], b: &[Complex32]) -> f64 {
    let powers = f64::from(power(a)) * f64::from(power(b));
    1.0 - f64::from(inner(a, b).norm()).powi(2) / powers.max(f64::MIN_POSITIVE)
}
