//! Complex matrices.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use num_complex::Complex32;

use crate::vector::dot;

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
        for row in rows {
            matrix.push(row.as_ref());
        }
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

    /// One row, to change.
    pub fn row_mut(&mut self, row: usize) -> &mut [Complex32] {
        &mut self.values[row * self.columns..][..self.columns]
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

    /// The same, without a copy.
    pub fn into_values(self) -> Vec<Complex32> {
        self.values
    }

    /// A·Bᵀ: entry (i, k) is the [`dot`] of this matrix's row i and `other`'s row k.
    pub fn times_transposed(&self, other: &Self) -> Self {
        let mut product = Self::zeros(self.height(), other.height());
        product.set_columns(0, self, other);
        product
    }

    /// A matrix of zeros.
    pub fn zeros(height: usize, columns: usize) -> Self {
        Self::new(columns, bytemuck::zeroed_vec(height * columns))
    }

    /// Writes `left`·`right`ᵀ into the columns from `first` on.
    pub fn set_columns(&mut self, first: usize, left: &Self, right: &Self) {
        // Packing for a matrix product costs more than it saves on so few rows.
        if left.height() < 3 || right.height() < 3 {
            for (column, right) in (first..).zip(right.rows()) {
                for (out, left) in self.rows_mut().zip(left.rows()) {
                    out[column] = dot(left, right);
                }
            }
            return;
        }
        let columns = self.view_mut().subcols_mut(first, right.height());
        let right = right.view().transpose();
        matmul(columns, Accum::Replace, left.view(), right, Complex32::ONE, Par::Seq);
    }

    fn view(&self) -> MatRef<'_, Complex32> {
        MatRef::from_row_major_slice(&self.values, self.height(), self.columns)
    }

    fn view_mut(&mut self) -> MatMut<'_, Complex32> {
        let height = self.height();
        MatMut::from_row_major_slice_mut(&mut self.values, height, self.columns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vector::inner;

    #[test]
    fn products_agree_with_plain_sums_at_every_length() {
        for length in 1..70 {
            let rows = |seed: f32| {
                (0..4 * length).map(|n| Complex32::cis(seed * (n * n) as f32)).collect()
            };
            let a = Matrix::new(length, rows(0.1));
            let b = Matrix::new(length, rows(0.7));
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
}
