//! A shorter way to write the responses of a region.

use num_complex::Complex32;
use xlris_geometry::simd::vectorised;
use xlris_geometry::{Field, Layout};

use crate::{Matrix, add_scaled, inner, power};

/// Taller surfaces are left as they are: their fit would cost more than it saves.
const MAX_ROWS: usize = 512;
const MAX_PROFILES: usize = 64;
const SAMPLED_POINTS: usize = 256;
const SAMPLED_COLUMNS: usize = 8;

/// Users stand within a few heights, so down each column of the surface their responses are mixtures
/// of the same few profiles. Folding keeps only the mixtures: columns × profiles values in place of N.
///
/// For a channel c from the region and any beam w, wᵀc ≈ [`Self::beam`]`(w)`ᵀ[`Self::channel`]`(c)`.
#[derive(Clone, Debug)]
pub struct Folding {
    feed: Vec<Complex32>,
    rows: usize,
    /// Orthonormal, each of `rows` values. Without any, nothing is folded.
    profiles: Vec<Vec<Complex32>>,
}

impl Folding {
    /// The fewest profiles that lose at most the share `tolerance` of the region's mean power.
    pub fn fit(layout: &Layout, tolerance: f32) -> Self {
        let rows = layout.surface().rows();
        let profiles = if (2..=MAX_ROWS).contains(&rows) {
            principal_profiles(layout, tolerance)
        } else {
            Vec::new()
        };
        Self { feed: layout.feed().to_vec(), rows, profiles }
    }

    /// The length of a folded vector.
    #[expect(clippy::len_without_is_empty, reason = "a surface has elements")]
    pub fn len(&self) -> usize {
        if self.profiles.is_empty() {
            self.feed.len()
        } else {
            self.feed.len() / self.rows * self.profiles.len()
        }
    }

    /// A channel of N values, folded. Its norm falls only by what the profiles miss.
    pub fn channel(&self, channel: &[Complex32]) -> Vec<Complex32> {
        self.fold::<true>(channel)
    }

    /// A beam of N weights, folded.
    pub fn beam(&self, weights: &[Complex32]) -> Vec<Complex32> {
        self.fold::<false>(weights)
    }

    /// The N values of the channel that folds to `folded`.
    pub fn unfold(&self, folded: &[Complex32]) -> Vec<Complex32> {
        let columns = self.feed.len() / self.rows;
        if self.profiles.is_empty() {
            return times(folded.to_vec(), &self.feed, false);
        }
        let (mut values, mut row) =
            (vec![Complex32::ZERO; self.feed.len()], vec![Complex32::ZERO; columns]);
        for number in 0..self.rows {
            row.fill(Complex32::ZERO);
            for (mixture, profile) in folded.chunks_exact(columns).zip(&self.profiles) {
                add_scaled(&mut row, profile[number], mixture);
            }
            values
                .chunks_exact_mut(self.rows)
                .zip(&row)
                .for_each(|(column, value)| column[number] = *value);
        }
        times(values, &self.feed, false)
    }

    fn fold<const CONJUGATE: bool>(&self, values: &[Complex32]) -> Vec<Complex32> {
        let facing = |value: &Complex32| if CONJUGATE { value.conj() } else { *value };
        let bare = times(values.to_vec(), &self.feed, CONJUGATE);
        if self.profiles.is_empty() {
            return bare;
        }
        let columns = self.feed.len() / self.rows;
        let (mut folded, mut row) =
            (vec![Complex32::ZERO; self.len()], vec![Complex32::ZERO; columns]);
        for number in 0..self.rows {
            row.iter_mut()
                .zip(bare.chunks_exact(self.rows))
                .for_each(|(value, column)| *value = column[number]);
            for (mixture, profile) in folded.chunks_exact_mut(columns).zip(&self.profiles) {
                add_scaled(mixture, facing(&profile[number]), &row);
            }
        }
        folded
    }
}

/// Each value times its factor, or that factor's conjugate.
fn times(mut values: Vec<Complex32>, factors: &[Complex32], conjugate: bool) -> Vec<Complex32> {
    let (pairs, sign) = (values.iter_mut().zip(factors), if conjugate { -1.0 } else { 1.0 });
    vectorised(
        #[inline(always)]
        move || {
            pairs.for_each(move |(value, factor)| {
                *value *= Complex32::new(factor.re, sign * factor.im)
            })
        },
    );
    values
}

/// By power iteration, each on what the earlier ones leave. None, if too many would be needed.
fn principal_profiles(layout: &Layout, tolerance: f32) -> Vec<Vec<Complex32>> {
    let (surface, rows) = (layout.surface(), layout.surface().rows());
    let mut left = Matrix::new(rows, Vec::new());
    for (number, point) in layout.grid().spread_points(SAMPLED_POINTS).enumerate() {
        let (response, stride) =
            (layout.response(point, Field::Near), surface.columns().div_ceil(SAMPLED_COLUMNS));
        response
            .chunks_exact(rows)
            .skip(number % stride)
            .step_by(stride)
            .for_each(|column| left.push(column));
    }
    let (whole, mut profiles) = (power(left.values()), Vec::<Vec<Complex32>>::new());
    while power(left.values()) > tolerance * whole {
        if profiles.len() == MAX_PROFILES.min(3 * rows / 4) {
            return Vec::new();
        }
        let mut profile = left.row(crate::argmax(left.rows().map(power))).to_vec();
        for _ in 0..12 {
            let mut next = vec![Complex32::ZERO; rows];
            left.rows().for_each(|column| add_scaled(&mut next, inner(column, &profile), column));
            // Rounding would otherwise let the earlier profiles back in.
            profiles.iter().for_each(|earlier| {
                let overlap = inner(earlier, &next);
                add_scaled(&mut next, -overlap, earlier);
            });
            let norm = power(&next).sqrt();
            profile = next.iter().map(|value| value / norm).collect();
        }
        for column in left.rows_mut() {
            let share = inner(&profile, column);
            add_scaled(column, -share, &profile);
        }
        profiles.push(profile);
    }
    profiles
}
