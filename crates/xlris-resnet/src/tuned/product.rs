//! The products of pieces and blocks, in either precision.

use bytemuck::cast_slice;
use pulp::{Simd, WithSimd};

use super::bf16::{Bf16, ChannelPairs, pair_channels, pair_rows};
use super::row::{PANEL, PanelRow};
use super::rows::PanelRows;
use super::tiles::{self, Left, Products, Transposed};

/// What the factors of a product are rounded to. Everything else is in single precision.
#[derive(Clone, Copy)]
pub(crate) enum Precision {
    Single,
    Bf16(Bf16),
}

impl Precision {
    pub fn fastest() -> Self {
        Bf16::where_faster().map_or(Self::Single, Self::Bf16)
    }

    /// The first `columns` columns of some weights, as the rows of a right factor.
    pub(super) fn transposed(self, weights: &[PanelRow], columns: usize) -> PanelRows {
        let mut rows = match self {
            Self::Single => PanelRows::transposed(cast_slice(weights), PANEL),
            Self::Bf16(_) => PanelRows::transposed(cast_slice(&pair_channels(weights)), PANEL / 2),
        };
        let count = (columns * rows.len()).div_ceil(PANEL);
        rows.truncate(count);
        rows
    }

    /// sums += Σ left · right, a matrix of `rows` rows. Empty sums are 0.
    ///
    /// It fetches `afterwards` into the cache in the meantime.
    pub(super) fn add_products<'a>(
        self,
        sums: &mut PanelRows,
        rows: usize,
        factors: impl Iterator<Item = (&'a Piece, &'a [PanelRow])>,
        afterwards: &[&[PanelRow]],
    ) {
        match self {
            Self::Single => {
                let factors = listed(factors.map(|(a, b)| (&a.rows[..], b)));
                add_single(sums, Products { factors: &factors, rows, afterwards });
            }
            Self::Bf16(cpu) => {
                let pairs =
                    |piece: &'a Piece| -> &[ChannelPairs] { cast_slice(&piece.channel_pairs) };
                let factors = listed(factors.map(|(a, b)| (pairs(a), b)));
                cpu.add_products(sums, Products { factors: &factors, rows, afterwards });
            }
        }
    }

    /// Σ leftᵀ · right, a matrix of `rows` rows.
    pub(super) fn transposed_products<'a>(
        self,
        rows: usize,
        factors: impl Iterator<Item = (&'a Piece, &'a Piece)>,
        afterwards: &[&[PanelRow]],
    ) -> PanelRows {
        let by_sample = |piece: &'a Piece| match self {
            Self::Single => &piece.rows[..],
            Self::Bf16(_) => &piece.sample_pairs[..],
        };
        let factors: Vec<_> =
            factors.map(|(a, b)| (Transposed::of(by_sample(a)), by_sample(b))).collect();
        let products = Products { factors: &factors, rows, afterwards };
        let mut sums = PanelRows::default();
        match self {
            Self::Single => add_single(&mut sums, products),
            Self::Bf16(cpu) => cpu.add_products(&mut sums, products),
        }
        sums
    }
}

/// What will read a piece.
#[derive(Clone, Copy)]
pub(super) enum Readers {
    Others,
    Products(Precision),
    Both(Precision),
}

/// One panel of one position, for a group of samples, in the forms that its readers need.
#[derive(Default)]
pub(super) struct Piece {
    /// One for each sample.
    pub rows: PanelRows,
    channel_pairs: PanelRows,
    sample_pairs: PanelRows,
}

impl Piece {
    pub fn new(rows: PanelRows, readers: Readers) -> Self {
        let paired = |rows: &[PanelRow]| Self {
            rows: PanelRows::default(),
            channel_pairs: pair_channels(rows),
            sample_pairs: pair_rows(rows),
        };
        match readers {
            Readers::Products(Precision::Bf16(_)) => paired(&rows),
            Readers::Both(Precision::Bf16(_)) => {
                let paired = paired(&rows);
                Self { rows, ..paired }
            }
            _ => Self { rows, ..Self::default() },
        }
    }
}

/// `collect` would take nested iterators apart at each item.
fn listed<T>(items: impl Iterator<Item = T>) -> Vec<T> {
    const USUAL_COUNT: usize = 18;
    let mut list = Vec::with_capacity(USUAL_COUNT);
    items.for_each(|item| list.push(item));
    list
}

fn add_single(sums: &mut PanelRows, products: Products<impl Left>) {
    pulp::Arch::new().dispatch(Single { sums, products });
}

struct Single<'a, L> {
    sums: &'a mut PanelRows,
    products: Products<'a, L>,
}

impl<L: Left> WithSimd for Single<'_, L> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        tiles::add_products(
            simd,
            #[inline(always)]
            |a, b, sum| simd.mul_add_e_f32s(a, b, sum),
            self.sums,
            self.products,
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whole numbers, so that every sum is exact.
    fn matrix(seed: usize, rows: usize) -> Vec<PanelRow> {
        let value = |row: usize, column: usize| ((seed + 3 * row + row * column) % 7) as f32 - 3.0;
        (0..rows).map(|row| PanelRow::from_fn(|column| value(row, column))).collect()
    }

    #[test]
    fn vectors_of_every_width_give_the_plain_sum() {
        let widths = [
            pulp::Arch::new(),
            pulp::Arch::Scalar,
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map_or(pulp::Arch::Scalar, pulp::Arch::V3),
        ];
        // Tiles of each height, and more products than one tile takes at once.
        let rows = 11;
        let matrices: Vec<_> = (0..13).map(|n| (matrix(n, rows), matrix(2 * n, 50 + n))).collect();
        let factors: Vec<_> = matrices.iter().map(|(a, b)| (&a[..], &b[..])).collect();
        let plain_sum = |row: usize, column: usize| -> f32 {
            let terms = matrices.iter().flat_map(|(left, right)| left[row].iter().zip(right));
            terms.map(|(left, right)| left * right[column]).sum()
        };
        for width in widths {
            let mut sums = PanelRows::default();
            let products = Products { factors: &factors, rows, afterwards: &[] };
            width.dispatch(Single { sums: &mut sums, products });
            for row in 0..rows {
                assert_eq!(*sums[row], *PanelRow::from_fn(|c| plain_sum(row, c)), "{width:?}");
            }
        }
    }
}
