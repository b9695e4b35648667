//! Which conventions make imported channels fit a scenario's geometry.

use num_complex::Complex32;
use xlris_base::{Matrix, power};
use xlris_geometry::{Field, Layout, Point};

use crate::conventions::{Conventions, FirstColumn};

/// Another convention fits far better if its fit is this many times as high,
const FAR_BETTER_RATIO: f32 = 1.5;
/// and this much higher than the users' scatter could explain, in standard errors.
const FAR_BETTER_ERRORS: f32 = 4.0;
/// Below this fit, no convention shows a line of sight.
const LEAST_FIT: f32 = 0.15;
/// Of conventions that fit alike, as mirror images can, the one with the fewest keys is named.
const ALIKE_RATIO: f32 = 1.05;

/// The users that are tried. Fewer than the least say nothing about their scatter.
const MOST_USERS: usize = 32;
const LEAST_USERS: usize = 4;
/// A surface of N elements resolves about N directions, each at a few ranges.
const POINTS_PER_ELEMENT: usize = 8;
const LEAST_POINTS: usize = 1024;
/// Bounds the work on a large surface to about a second, by trying fewer points.
const MOST_RESPONSE_VALUES: usize = 1 << 24;
/// The values in one matrix of users or of responses: 1 MiB.
const MATRIX_VALUES: usize = 1 << 17;

/// Conventions that fit far better than those that the channels were read in.
pub struct BetterFit {
    /// The best of them.
    pub conventions: Conventions,
    /// The share of a user's power that the best focused beam collects under them.
    pub fit: f32,
    /// The same as the channels were read.
    pub fit_as_read: f32,
}

/// Tries all conventions on a spread of `channels`, which were read in `read_in`. Of a band it
/// takes the middle tone.
pub fn better_fit(channels: &Matrix, read_in: Conventions, layout: &Layout) -> Option<BetterFit> {
    let elements = layout.surface().elements();
    let middle = layout.surface().band().tones() / 2;
    let layout = &layout.tones().nth(middle)?;
    let wanted = (MATRIX_VALUES / elements).clamp(LEAST_USERS, MOST_USERS);
    let rows = channels.rows().step_by(channels.height().div_ceil(wanted)).take(wanted);
    let users: Vec<&[Complex32]> = rows.map(|row| &row[middle * elements..][..elements]).collect();
    let as_read = fits(&[reread(&users, read_in, read_in, layout)], layout).remove(0);
    let fit_as_read = mean(&as_read);
    if FAR_BETTER_RATIO * fit_as_read >= 1.0 {
        return None;
    }
    let candidates = candidates();
    let matrices: Vec<Matrix> =
        candidates.iter().map(|&other| reread(&users, read_in, other, layout)).collect();
    let mut best: Option<BetterFit> = None;
    for (conventions, fits) in candidates.into_iter().zip(fits(&matrices, layout)) {
        let fit = mean(&fits);
        let gains: Vec<f32> = fits.iter().zip(&as_read).map(|(fit, own)| fit - own).collect();
        let is_far_better = fit > LEAST_FIT.max(FAR_BETTER_RATIO * fit_as_read)
            && mean(&gains) > FAR_BETTER_ERRORS * standard_error(&gains);
        if is_far_better && best.as_ref().is_none_or(|best| fit > ALIKE_RATIO * best.fit) {
            best = Some(BetterFit { conventions, fit, fit_as_read });
        }
    }
    best
}

/// The eight that a file's keys can give, those with the fewest keys first.
fn candidates() -> Vec<Conventions> {
    let mut candidates = Conventions::all();
    candidates.retain(|conventions| conventions.first_column == FirstColumn::Left);
    candidates.sort_by_key(|&conventions| keys(conventions).len());
    candidates
}

/// The keys that a study needs for `conventions`.
pub(crate) fn keys(conventions: Conventions) -> Vec<String> {
    conventions.keys_from(Conventions::default()).iter().map(|key| format!("`{key}`")).collect()
}

/// conj(h) / ‖h‖ of each user, had the file been read in `other`.
fn reread(
    users: &[&[Complex32]],
    read_in: Conventions,
    other: Conventions,
    layout: &Layout,
) -> Matrix {
    let surface = layout.surface();
    let from = read_in.elements(surface.array().columns(), surface.array().rows());
    let to = other.elements(surface.array().columns(), surface.array().rows());
    let mut matrix = Matrix::from_rows(surface.elements(), users);
    for (row, user) in matrix.rows_mut().zip(users) {
        let norm = power(user).sqrt();
        for (&from, &to) in from.iter().zip(&to) {
            let value = user[from] / norm;
            row[to] = if other.phase_sign == read_in.phase_sign { value.conj() } else { value };
        }
    }
    matrix
}

/// fit = maxₚ |hᴴ·c(p)|² / ‖h‖² for each user of each matrix, over points p of the users' region.
/// It is 1 for a line of sight alone, and about ln(points) / N for echoes alone.
fn fits(matrices: &[Matrix], layout: &Layout) -> Vec<Vec<f32>> {
    let elements = layout.surface().elements();
    let count =
        (POINTS_PER_ELEMENT * elements).max(LEAST_POINTS).min(MOST_RESPONSE_VALUES / elements);
    let points: Vec<Point> = layout.region().spread_points(count).collect();
    let mut fits: Vec<Vec<f32>> = matrices.iter().map(|users| vec![0.0; users.height()]).collect();
    for chunk in points.chunks(MATRIX_VALUES.div_ceil(elements)) {
        let responses = chunk.iter().map(|&point| layout.cascade_to(point, Field::Near));
        let responses = Matrix::from_rows(elements, responses);
        for (users, fits) in matrices.iter().zip(&mut fits) {
            for (products, fit) in users.times_transposed(&responses).rows().zip(fits) {
                *fit = products.iter().map(Complex32::norm_sqr).fold(*fit, f32::max);
            }
        }
    }
    fits
}

fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}

/// √(Σ(x − mean)² / (n·(n − 1))), and infinite for too few values.
fn standard_error(values: &[f32]) -> f32 {
    if values.len() < LEAST_USERS {
        return f32::INFINITY;
    }
    let mean = mean(values);
    let squares: f32 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (squares / (values.len() * (values.len() - 1)) as f32).sqrt()
}
