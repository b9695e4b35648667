//! How well imported channels fit a scenario's geometry, as they were read and in other conventions.
//!
//! The check may miss a wrong convention where there are only a few users, where their mirror
//! images lie in the region too, or on a surface of many thousands of elements, on which it tries
//! fewer foci.

use num_complex::Complex32;
use xlris_base::{Matrix, power};
use xlris_geometry::{Field, Layout, Point};

use crate::conventions::Conventions;

/// Another convention fits far better if its fit is this many times as high,
const FAR_BETTER_RATIO: f32 = 1.5;
/// and this much higher than the users' scatter could explain, in standard errors.
const FAR_BETTER_ERRORS: f32 = 4.0;
/// Below this fit, no convention shows a line of sight.
const LEAST_FIT: f32 = 0.15;
/// Of conventions that fit alike, as mirror images can, the one with the fewest keys is named.
const ALIKE_RATIO: f32 = 1.05;
/// Fits that differ by less do so by rounding.
const SAME_RATIO: f32 = 1.0001;
/// A fit is poor within this share of the way from that of echoes alone to that of a line of sight.
const POOR_SHARE: f32 = 0.2;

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

/// A way to read the channels that fits far better than the one that they were read in.
pub struct BetterFit {
    /// Its conventions.
    pub conventions: Conventions,
    /// Whether it takes the last axis for the tones, and not for the elements.
    pub has_tones_last: bool,
    /// The share of a user's power that the best focused beam then collects.
    pub fit: f32,
}

/// The share of each user's power that the best beam focused into the users' region collects.
pub struct FocusFit {
    /// At the middle tone.
    layout: Layout,
    read_in: Conventions,
    users: Vec<Vec<Complex32>>,
    as_read: Vec<f32>,
    /// Had the last axis been taken for the tones, if the shape allows that.
    with_tones_last: Option<Vec<f32>>,
    /// The mean for lines of sight, which is below 1 where the foci are too few for the surface.
    ideal: f32,
}

impl FocusFit {
    /// Of a spread of `channels`, which were read in `read_in`. Of a band it takes the middle tone.
    pub fn of(
        channels: &Matrix,
        read_in: Conventions,
        may_have_tones_last: bool,
        layout: &Layout,
    ) -> Self {
        let elements = layout.surface().elements();
        let tones = channels.width() / elements;
        let middle = tones / 2;
        let layout =
            layout.tones().nth(layout.surface().band().tones() / 2).expect("a band has a tone");
        let wanted = (MATRIX_VALUES / elements).clamp(LEAST_USERS, MOST_USERS);
        let rows = || channels.rows().step_by(channels.height().div_ceil(wanted)).take(wanted);
        let users: Vec<_> =
            rows().map(|row| row[middle * elements..][..elements].to_vec()).collect();
        // The points that follow the foci lie between them.
        let points = layout.region().spread_points(focus_count(elements) + wanted);
        let in_sight =
            points.skip(focus_count(elements)).map(|p| layout.cascade_to(p, Field::Near));
        let mut tried = vec![users.clone(), in_sight.collect()];
        if may_have_tones_last && tones > 1 {
            let at_place = read_in.elements(layout.array().columns(), layout.array().rows());
            let with_tones_last = |row: &[Complex32]| {
                let mut user = vec![Complex32::ZERO; elements];
                for (place, &element) in at_place.iter().enumerate() {
                    let stored = place * tones + middle;
                    user[element] = row[stored - stored % elements + at_place[stored % elements]];
                }
                user
            };
            tried.push(rows().map(with_tones_last).collect());
        }
        let matrices: Vec<Matrix> =
            tried.iter().map(|it| reread(it, read_in, read_in, &layout)).collect();
        let mut fits = fits(&matrices, &layout);
        let with_tones_last = fits.drain(2..).next();
        Self {
            layout,
            read_in,
            users,
            ideal: mean(&fits[1]),
            as_read: fits.remove(0),
            with_tones_last,
        }
    }

    /// The mean over the users.
    pub fn as_read(&self) -> f32 {
        mean(&self.as_read)
    }

    /// Tries all conventions, and the other order of a band's axes.
    pub fn better(&self) -> Option<BetterFit> {
        if FAR_BETTER_RATIO * self.as_read() >= 1.0 {
            return None;
        }
        let mut candidates = Conventions::all();
        candidates.sort_by_key(|&conventions| keys(conventions).len());
        let reread = |&other: &Conventions| reread(&self.users, self.read_in, other, &self.layout);
        let matrices: Vec<Matrix> = candidates.iter().map(reread).collect();
        let mut tried: Vec<_> = candidates
            .into_iter()
            .map(|conventions| (conventions, false))
            .zip(fits(&matrices, &self.layout))
            .collect();
        tried.extend(self.with_tones_last.clone().map(|fits| ((self.read_in, true), fits)));

        let mut best: Option<BetterFit> = None;
        for ((conventions, has_tones_last), fits) in tried {
            let fit = mean(&fits);
            let gains: Vec<f32> =
                fits.iter().zip(&self.as_read).map(|(fit, own)| fit - own).collect();
            let is_far_better = fit > LEAST_FIT.max(FAR_BETTER_RATIO * self.as_read())
                && mean(&gains) > FAR_BETTER_ERRORS * standard_error(&gains);
            let beats = |best: &BetterFit| {
                let has_more_keys = keys(conventions).len() > keys(best.conventions).len();
                fit > best.fit * if has_more_keys { ALIKE_RATIO } else { SAME_RATIO }
            };
            if is_far_better && best.as_ref().is_none_or(beats) {
                best = Some(BetterFit { conventions, has_tones_last, fit });
            }
        }
        best
    }

    /// A doubt that no other way of reading settles, worded to follow the channels' name.
    ///
    /// The best of N independent beams collects about (1 + ln N) / N of echoes alone.
    pub fn doubt(&self) -> Option<String> {
        let elements = self.layout.surface().elements() as f32;
        let echoes = (1.0 + elements.ln()) / elements;
        let fit = self.as_read();
        if fit < (echoes + POOR_SHARE * (self.ideal - echoes)).min(self.ideal / FAR_BETTER_RATIO) {
            return Some(format!(
                "fits the scenario poorly: its best focused beam collects {fit:.2} of a user's power, \
                 against {:.2} of a line of sight. Schemes that rely on the geometry will suffer. \
                 Check the carrier, the base station, the users' region and the order of the axes; an \
                 array with unknown phases needs a `calibration`",
                self.ideal
            ));
        }
        let swapped = mean(self.with_tones_last.as_ref()?);
        (ALIKE_RATIO * swapped > fit).then(|| {
            "was read with the tones before the elements, and neither its shape nor its fit rules \
             out the other order: swap the axes if the tones come last"
                .to_owned()
        })
    }
}

impl BetterFit {
    /// Worded to follow a file's name.
    pub(crate) fn finding(&self, fit_as_read: f32) -> String {
        let way = match keys(self.conventions).join(" and ") {
            _ if self.has_tones_last => "its last axis as the tones".to_owned(),
            keys if keys.is_empty() => "no key".to_owned(),
            keys => keys,
        };
        format!(
            "fits the scenario far better with {way}, where a focused beam collects {:.2} of a \
             user's power, than as it stands, with {fit_as_read:.2}",
            self.fit
        )
    }
}

/// The keys that a study needs for `conventions`.
fn keys(conventions: Conventions) -> Vec<String> {
    conventions.keys_from(Conventions::default()).iter().map(|key| format!("`{key}`")).collect()
}

/// conj(h) / ‖h‖ of each user, had the file been read in `other`.
fn reread(
    users: &[Vec<Complex32>],
    read_in: Conventions,
    other: Conventions,
    layout: &Layout,
) -> Matrix {
    let surface = layout.surface();
    let from = read_in.elements(surface.array().columns(), surface.array().rows());
    let to = other.elements(surface.array().columns(), surface.array().rows());
    let mut matrix = Matrix::from_rows(surface.elements(), users);
    for (row, user) in matrix.rows_mut().zip(users) {
        let norm = power(user).sqrt().max(f32::MIN_POSITIVE);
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
    let points: Vec<Point> = layout.region().spread_points(focus_count(elements)).collect();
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

fn focus_count(elements: usize) -> usize {
    (POINTS_PER_ELEMENT * elements).max(LEAST_POINTS).min(MOST_RESPONSE_VALUES / elements)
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
