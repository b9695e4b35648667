//! Products of bfloat16 factors, summed in single precision.
//!
//! One instruction adds a₁·b₁ + a₂·b₂ to each sum, so a word holds the factors of two neighbouring terms. Words
//! travel as the bits of an `f32`.

use super::row::{PANEL, PanelRow};
use super::rows::PanelRows;
use super::tiles::{Left, Products};

/// A row's channels, two to a word.
pub(super) type ChannelPairs = [f32; PANEL / 2];

/// Proof that this CPU has the instruction.
#[derive(Clone, Copy)]
pub(crate) struct Bf16(#[cfg(target_arch = "x86_64")] pulp::x86::V4, ());

#[cfg(target_arch = "x86_64")]
impl Bf16 {
    /// Intel's cores have the instruction too, but it is no faster there than two in single
    /// precision. Only AMD's have SSE4a.
    pub(super) fn where_faster() -> Option<Self> {
        if !is_x86_feature_detected!("avx512bf16") || !is_x86_feature_detected!("sse4a") {
            return None;
        }
        Some(Self(pulp::x86::V4::try_new()?, ()))
    }

    pub(super) fn add_products(self, sums: &mut PanelRows, products: Products<impl Left>) {
        #[target_feature(enable = "avx512f,avx512bf16")]
        fn add(simd: pulp::x86::V4, sums: &mut PanelRows, products: Products<impl Left>) {
            use pulp::cast;
            use std::arch::x86_64::_mm512_dpbf16_ps;
            let add_pairs = |a, b, sum| cast(_mm512_dpbf16_ps(cast(sum), cast(a), cast(b)));
            super::tiles::add_products(simd, add_pairs, sums, products);
        }
        // SAFETY: `where_faster` found both features. pulp has no safe form of this instruction.
        #[expect(unsafe_code)]
        unsafe {
            add(self.0, sums, products);
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
impl Bf16 {
    pub(super) fn where_faster() -> Option<Self> {
        None
    }

    pub(super) fn add_products(self, _: &mut PanelRows, _: Products<impl Left>) {
        unreachable!("only x86-64 makes a `Bf16`")
    }
}

/// For sums over the rows.
pub(super) fn pair_rows(rows: &[PanelRow]) -> PanelRows {
    PanelRows::from_fn(
        rows.len().div_ceil(2),
        #[inline(always)]
        move |pair| {
            let low = &rows[2 * pair];
            let high = rows.get(2 * pair + 1).unwrap_or(&PanelRow::ZERO);
            PanelRow::from_fn(|c| word(low[c], high[c]))
        },
    )
}

/// For sums over the channels. Each row of the result holds two [`ChannelPairs`].
pub(super) fn pair_channels(rows: &[PanelRow]) -> PanelRows {
    PanelRows::from_fn(
        rows.len().div_ceil(2),
        #[inline(always)]
        move |pair| {
            let mut words = PanelRow::ZERO;
            let both = [&rows[2 * pair], rows.get(2 * pair + 1).unwrap_or(&PanelRow::ZERO)];
            for (words, row) in words.as_chunks_mut::<{ PANEL / 2 }>().0.iter_mut().zip(both) {
                for (paired, &[low, high]) in words.iter_mut().zip(row.as_chunks().0) {
                    *paired = word(low, high);
                }
            }
            words
        },
    )
}

#[inline(always)]
fn word(low: f32, high: f32) -> f32 {
    f32::from_bits(rounded(high) & 0xffff_0000 | rounded(low) >> 16)
}

/// Bits whose upper 16 are the nearest bfloat16.
#[inline(always)]
fn rounded(value: f32) -> u32 {
    const HALF_OF_THE_LAST_BIT: u32 = 0x8000;
    value.to_bits().wrapping_add(HALF_OF_THE_LAST_BIT)
}
