//! Complex matrices and the few products that beam training needs.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use num_complex::Complex32;
use pulp::{Simd, WithSimd};
use xlris_geometry::simd::vectorised;

/// A complex matrix, stored row by row.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    columns: usize,
    values: Vec<Complex32>,
}

impl Matrix {
    /// `values`, cut into rows of `columns`.
    ///
    /// # Panics
    /// If they do not fill whole rows.
    pub fn new(columns: usize, values: Vec<Complex32>) -> Self {
        assert!(columns > 0 && values.len().is_multiple_of(columns), "values must fill whole rows");
        Self { columns, values }
    }

    /// Stacks rows of length `columns`.
    pub fn from_rows<R: AsRef<[Complex32]>>(
        columns: usize,
        rows: impl IntoIterator<Item = R>,
    ) -> Self {
        let rows = rows.into_iter();
        let mut matrix = Self::new(columns, Vec::with_capacity(rows.size_hint().0 * columns));
        rows.for_each(|row| matrix.push(row.as_ref()));
        matrix
    }

    /// Appends a row.
    ///
    /// # Panics
    /// If its length is not the matrix's width.
    pub fn push(&mut self, row: &[Complex32]) {
        assert_eq!(row.len(), self.columns, "a row must be as long as the matrix is wide");
        self.values.extend_from_slice(row);
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.values.len() / self.columns
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.columns
    }

    /// One row.
    #[inline]
    pub fn row(&self, row: usize) -> &[Complex32] {
        &self.values[row * self.columns..][..self.columns]
    }

    /// Every row.
    pub fn rows(&self) -> std::slice::ChunksExact<'_, Complex32> {
        self.values.chunks_exact(self.columns)
    }

    /// Every row, to change.
    pub fn rows_mut(&mut self) -> std::slice::ChunksExactMut<'_, Complex32> {
        self.values.chunks_exact_mut(self.columns)
    }

    /// Every entry, row by row.
    pub fn values(&self) -> &[Complex32] {
        &self.values
    }

    /// A·Bᵀ: entry (i, k) is the [`dot`] of this matrix's row i and `other`'s row k.
    pub fn times_transposed(&self, other: &Self) -> Self {
        let mut product = Self::zeros(self.height(), other.height());
        product.set_columns(0, self, other);
        product
    }

    pub(crate) fn zeros(height: usize, columns: usize) -> Self {
        Self::new(columns, bytemuck::zeroed_vec(height * columns))
    }

    /// Writes `left`·`right`ᵀ into the columns from `first` on.
    pub(crate) fn set_columns(&mut self, first: usize, left: &Self, right: &Self) {
        // Packing for a matrix product costs more than it saves on so few rows.
        if left.height() < 3 || right.height() < 3 {
            for (k, right) in (first..).zip(right.rows()) {
                self.rows_mut().zip(left.rows()).for_each(|(out, left)| out[k] = dot(left, right));
            }
        } else {
            let columns = self.view_mut().subcols_mut(first, right.height());
            matmul(
                columns,
                Accum::Replace,
                left.view(),
                right.view().transpose(),
                Complex32::ONE,
                Par::Seq,
            );
        }
    }

    fn view(&self) -> MatRef<'_, Complex32> {
        MatRef::from_row_major_slice(&self.values, self.height(), self.columns)
    }

    fn view_mut(&mut self) -> MatMut<'_, Complex32> {
        let height = self.height();
        MatMut::from_row_major_slice_mut(&mut self.values, height, self.columns)
    }
}

/// aᵀb = Σ aₙ·bₙ.
pub fn dot(a: &[Complex32], b: &[Complex32]) -> Complex32 {
    pulp::Arch::new().dispatch(Dot::<false>(a, b))
}

/// aᴴb = Σ conj(aₙ)·bₙ.
pub fn inner(a: &[Complex32], b: &[Complex32]) -> Complex32 {
    pulp::Arch::new().dispatch(Dot::<true>(a, b))
}

/// ‖a‖².
pub fn power(a: &[Complex32]) -> f32 {
    inner(a, a).re
}

/// sum += gain · values.
pub fn add_scaled(sum: &mut [Complex32], gain: Complex32, values: &[Complex32]) {
    pulp::Arch::new().dispatch(AddScaled(sum, gain, values));
}

/// The position of the largest value: the first of equals, and 0 if there is none.
pub fn argmax(values: impl IntoIterator<Item = f32>) -> usize {
    let (mut best, mut largest) = (0, f32::NEG_INFINITY);
    for (position, value) in values.into_iter().enumerate() {
        if value > largest {
            (best, largest) = (position, value);
        }
    }
    best
}

/// The position of the value of largest modulus, as [`argmax`] would give it.
pub fn strongest(values: &[Complex32]) -> usize {
    const RUN: usize = 64;
    let (mut best, mut largest) = (0, 0);
    vectorised(
        #[inline(always)]
        || {
            for (run, values) in values.chunks(RUN).enumerate() {
                // Powers sort as their bits do, and the largest of integers is found in vectors.
                let peak =
                    values.iter().fold(0, |peak, value| value.norm_sqr().to_bits().max(peak));
                if peak > largest {
                    (best, largest) = (run * RUN, peak);
                }
            }
        },
    );
    best + argmax(values[best..].iter().take(RUN).map(Complex32::norm_sqr))
}

/// The positions of the `count` largest values, largest first.
pub fn ranked(values: &[f32], count: usize) -> Vec<usize> {
    let descending = |a: &usize, b: &usize| values[*b].total_cmp(&values[*a]).then(a.cmp(b));
    let mut order: Vec<usize> = (0..values.len()).collect();
    if count < order.len() {
        order.select_nth_unstable_by(count, descending);
        order.truncate(count);
    }
    order.sort_unstable_by(descending);
    order
}

struct AddScaled<'a>(&'a mut [Complex32], Complex32, &'a [Complex32]);

impl WithSimd for AddScaled<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        assert_eq!(self.0.len(), self.2.len(), "a sum needs vectors of one length");
        let ((sums, sums_tail), (values, values_tail)) =
            (S::as_mut_simd_c32s(self.0), S::as_simd_c32s(self.2));
        let gain = simd.splat_c32s(self.1);
        for (sum, &value) in sums.iter_mut().zip(values) {
            *sum = simd.mul_add_c32s(gain, value, *sum);
        }
        sums_tail.iter_mut().zip(values_tail).for_each(|(sum, value)| *sum += self.1 * value);
    }
}

/// Sums in an order that the length alone decides, so that a result never depends on an address.
struct Dot<'a, const CONJUGATE: bool>(&'a [Complex32], &'a [Complex32]);

impl<const CONJUGATE: bool> WithSimd for Dot<'_, CONJUGATE> {
    type Output = Complex32;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Complex32 {
        assert_eq!(self.0.len(), self.1.len(), "a product needs vectors of one length");
        let ((a, a_tail), (b, b_tail)) = (S::as_simd_c32s(self.0), S::as_simd_c32s(self.1));
        let ((a_fours, a_rest), (b_fours, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
        let mut sums = [simd.splat_c32s(Complex32::ZERO); 4];
        for (a, b) in a_fours.iter().zip(b_fours) {
            for lane in 0..4 {
                sums[lane] = Self::accumulate(simd, a[lane], b[lane], sums[lane]);
            }
        }
        for (&a, &b) in a_rest.iter().zip(b_rest) {
            sums[0] = Self::accumulate(simd, a, b, sums[0]);
        }
        let mut sum = simd.reduce_sum_c32s(
            simd.add_c32s(simd.add_c32s(sums[0], sums[1]), simd.add_c32s(sums[2], sums[3])),
        );
        for (a, b) in a_tail.iter().zip(b_tail) {
            sum += if CONJUGATE { a.conj() * b } else { a * b };
        }
        sum
    }
}

impl<const CONJUGATE: bool> Dot<'_, CONJUGATE> {
    #[inline(always)]
    fn accumulate<S: Simd>(simd: S, a: S::c32s, b: S::c32s, sum: S::c32s) -> S::c32s {
        if CONJUGATE { simd.conj_mul_add_c32s(a, b, sum) } else { simd.mul_add_c32s(a, b, sum) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_agree_with_plain_sums_at_every_length() {
        for length in 1..70 {
            let rows = |seed: f32| {
                (0..4 * length).map(|n| Complex32::cis(seed * (n * n) as f32)).collect()
            };
            let (a, b) = (Matrix::new(length, rows(0.1)), Matrix::new(length, rows(0.7)));
            let pairs = || a.row(1).iter().zip(b.row(2));
            let plain: Complex32 = pairs().map(|(a, b)| a * b).sum();
            assert!((dot(a.row(1), b.row(2)) - plain).norm() < 1e-4);
            assert!((a.times_transposed(&b).row(1)[2] - plain).norm() < 1e-4);
            assert!(
                (inner(a.row(1), b.row(2)) - pairs().map(|(a, b)| a.conj() * b).sum::<Complex32>())
                    .norm()
                    < 1e-4
            );
        }
    }

    #[test]
    fn ranking_keeps_the_first_of_equals() {
        assert_eq!(ranked(&[1.0, 3.0, 2.0, 3.0], 3), [1, 3, 2]);
        assert_eq!(argmax([1.0, 3.0, 3.0]), 1);
    }
}
