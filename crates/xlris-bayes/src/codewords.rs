//! The near codewords that suit a channel.

use num_complex::Complex32;
use xlris_base::{Matrix, ranked};
use xlris_codebook::ColumnBasis;
use xlris_link::Geometric;

use crate::pack::{LANES, Pack};

/// The share of the region's power that the shortened codewords may miss. They only make a shortlist.
const SHORTENING_LOSS: f32 = 0.01;

/// A site's distinct near codewords, ready for products with one channel.
#[derive(Clone, Debug)]
pub(crate) enum CodewordPacks {
    /// They focus on the region, so they can be shortened as its responses can.
    Focused(ColumnBasis, Vec<Pack>),
    /// They are the user's own, and may point anywhere.
    Own,
}

impl CodewordPacks {
    pub fn new(site: &Geometric) -> Self {
        if site.has_own_codebook() {
            return Self::Own;
        }
        let book = &site.books().near;
        let basis = ColumnBasis::fit(site.layout(), SHORTENING_LOSS);
        let mut packs = Vec::new();
        for indices in book.distinct().chunks(LANES) {
            let shortened: Vec<_> =
                indices.iter().map(|&index| basis.beam(book.beam(index).coefficients())).collect();
            packs.push(Pack::new(basis.len(), shortened.iter().map(Vec::as_slice)));
        }
        Self::Focused(basis, packs)
    }

    /// The indices of the `count` codewords with the largest |`direct` + Γᵀ·`channel`|, the best first.
    pub fn best(
        &self,
        site: &Geometric,
        channel: &[Complex32],
        direct: Complex32,
        count: usize,
    ) -> Vec<u32> {
        let book = &site.books().near;
        let mut powers = Vec::with_capacity(book.distinct().len() + LANES);
        match self {
            Self::Focused(basis, packs) => {
                let shortened = basis.channel(channel);
                for pack in packs {
                    let signals = pack.dot(&shortened);
                    powers.extend((0..LANES).map(|lane| (direct + signals.get(lane)).norm_sqr()));
                }
                powers.truncate(book.distinct().len());
            }
            Self::Own => {
                let signals = book.responses(&Matrix::new(channel.len(), channel.to_vec()));
                powers
                    .extend(signals.distinct(0).iter().map(|signal| (direct + signal).norm_sqr()));
            }
        }
        ranked(&powers, count).into_iter().map(|slot| book.distinct()[slot]).collect()
    }
}
