//! The innermost loop of every product: a tile of sums that stays in the registers.
//!
//! All three matrices have at most 64 rows and columns, so they are read as they lie, unpacked.
//! Each sum takes its terms in order, whatever the width of the vectors.

use pulp::Simd;

use super::prefetch::Prefetcher;
use super::row::{PANEL, PanelRow};
use super::rows::PanelRows;

const TILE_ROWS: usize = 6;
/// A tile adds this many products before it is stored. Their factors fit the second cache.
const PRODUCTS_AT_ONCE: usize = 12;

/// The left factor of a product.
pub(super) trait Left: Copy {
    /// How many terms each sum can have.
    fn depth(self) -> usize;

    /// The same matrix from row `first` on, cut so that `at` needs no checks for `count` rows.
    fn rows(self, first: usize, count: usize) -> Self;

    fn at(self, row: usize, term: usize) -> f32;
}

/// A matrix as it is stored.
impl<R: AsRef<[f32]>> Left for &[R] {
    #[inline(always)]
    fn depth(self) -> usize {
        self[0].as_ref().len()
    }

    #[inline(always)]
    fn rows(self, first: usize, count: usize) -> Self {
        &self[first..][..count]
    }

    #[inline(always)]
    fn at(self, row: usize, term: usize) -> f32 {
        self[row].as_ref()[term]
    }
}

/// A matrix whose rows are the stored one's columns.
#[derive(Clone, Copy)]
pub(super) struct Transposed<'a> {
    stored: &'a [PanelRow],
    first: usize,
}

impl<'a> Transposed<'a> {
    pub fn of(stored: &'a [PanelRow]) -> Self {
        Self { stored, first: 0 }
    }
}

impl Left for Transposed<'_> {
    #[inline(always)]
    fn depth(self) -> usize {
        self.stored.len()
    }

    #[inline(always)]
    fn rows(self, first: usize, count: usize) -> Self {
        Self { first: (self.first + first).min(PANEL - count), ..self }
    }

    #[inline(always)]
    fn at(self, row: usize, term: usize) -> f32 {
        self.stored[term][self.first + row]
    }
}

/// a · b + sum, in each lane.
pub(super) trait MulAdd<S: Simd>: Fn(S::f32s, S::f32s, S::f32s) -> S::f32s + Copy {}

impl<S: Simd, F: Fn(S::f32s, S::f32s, S::f32s) -> S::f32s + Copy> MulAdd<S> for F {}

/// Σ left · right over some pairs of factors: a matrix of `rows` rows.
#[derive(Clone, Copy)]
pub(super) struct Products<'a, L> {
    pub factors: &'a [(L, &'a [PanelRow])],
    pub rows: usize,
    /// What the caller will read next.
    pub afterwards: &'a [&'a [PanelRow]],
}

/// sums += products. Empty sums start at 0, each row just before its tile.
#[inline(always)]
pub(super) fn add_products<S: Simd>(
    simd: S,
    mul_add: impl MulAdd<S>,
    sums: &mut PanelRows,
    products: Products<impl Left>,
) {
    if sums.is_empty() {
        *sums = PanelRows::with_capacity(products.rows);
    }
    let chunks = products.factors.chunks(PRODUCTS_AT_ONCE);
    let tiles = chunks.len() * products.rows / TILE_ROWS;
    let mut prefetcher = Prefetcher::new(products.afterwards, tiles);
    for factors in chunks {
        let mut first = 0;
        while first < products.rows {
            prefetcher.turn();
            let tile = Tile { simd, mul_add, first, factors };
            // A tile's sums, one row of the right factor and one number must fit the registers.
            first += match (products.rows - first, S::REGISTER_COUNT) {
                (TILE_ROWS.., 32..) => tile.add_to::<TILE_ROWS, 4>(sums),
                (TILE_ROWS.., _) => tile.add_to::<TILE_ROWS, 2>(sums),
                (4.., 32..) => tile.add_to::<4, 4>(sums),
                (4.., _) => tile.add_to::<4, 2>(sums),
                _ if S::F32_LANES > 8 => tile.add_to::<1, 4>(sums),
                _ => tile.add_to::<1, 8>(sums),
            };
        }
    }
    sums.resize(products.rows, PanelRow::ZERO);
}

/// Some rows of a sum of products, from `first` on.
struct Tile<'a, S, F, L> {
    simd: S,
    mul_add: F,
    first: usize,
    factors: &'a [(L, &'a [PanelRow])],
}

#[expect(clippy::needless_range_loop, reason = "the indices are those of registers")]
impl<S: Simd, F: MulAdd<S>, L: Left> Tile<'_, S, F, L> {
    /// Works on `ROWS` rows, `VECTORS` vectors at a time. Returns `ROWS`.
    #[inline(always)]
    fn add_to<const ROWS: usize, const VECTORS: usize>(self, sums: &mut PanelRows) -> usize {
        let is_new = sums.len() == self.first;
        if is_new {
            sums.extend_from_slice(&[PanelRow::ZERO; ROWS]);
        }
        let sums = &mut sums[self.first..][..ROWS];
        for strip in 0..PANEL / (VECTORS * S::F32_LANES) {
            let start = strip * VECTORS;
            let mut tile = [[self.simd.splat_f32s(0.0); VECTORS]; ROWS];
            if !is_new {
                for row in 0..ROWS {
                    tile[row].copy_from_slice(&S::as_simd_f32s(&*sums[row]).0[start..][..VECTORS]);
                }
            }
            for &(left, right) in self.factors {
                let left = left.rows(self.first, ROWS);
                let depth = right.len().min(left.depth());
                if ROWS > 1 {
                    for term in 0..depth {
                        self.add_term(&mut tile, left, right, term, start);
                    }
                    continue;
                }
                // One user waits for the weights, and a ReLU leaves half of them nothing to do.
                let mut live = 0u64;
                for term in 0..left.depth() {
                    live |= u64::from(left.at(0, term).to_bits() != 0) << term;
                }
                live &= u64::MAX >> (PANEL - depth);
                while live != 0 {
                    self.add_term(&mut tile, left, right, live.trailing_zeros() as usize, start);
                    live &= live - 1;
                }
            }
            for row in 0..ROWS {
                let stored = S::as_mut_simd_f32s(&mut *sums[row]).0;
                stored[start..][..VECTORS].copy_from_slice(&tile[row]);
            }
        }
        ROWS
    }

    #[inline(always)]
    fn add_term<const ROWS: usize, const VECTORS: usize>(
        &self,
        tile: &mut [[S::f32s; VECTORS]; ROWS],
        left: L,
        right: &[PanelRow],
        term: usize,
        start: usize,
    ) {
        let right = &S::as_simd_f32s(&*right[term]).0[start..][..VECTORS];
        for row in 0..ROWS {
            let factor = self.simd.splat_f32s(left.at(row, term));
            for vector in 0..VECTORS {
                tile[row][vector] = (self.mul_add)(factor, right[vector], tile[row][vector]);
            }
        }
    }
}
