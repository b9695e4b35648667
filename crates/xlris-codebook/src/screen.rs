//! Narrowing the search for a channel's best codeword, without ever losing it.

use num_complex::Complex32;
use xlris_geometry::Layout;
use xlris_geometry::simd::vectorised;

use crate::codebook::KEPT_WEIGHTS;
use crate::{Folding, Matrix, power};

const FOLDING_TOLERANCE: f32 = 2e-3;
/// Added to each share of power that the folding misses, to cover the rounding of `f32` sums.
const ROUNDING: f32 = 2e-5;
const LANES: usize = 16;

/// The folded codewords. A folded product is within ‖missed of w‖·‖missed of c‖ of the true one.
#[derive(Debug)]
pub(crate) struct Screen {
    folding: Folding,
    codewords: Matrix,
    missed: Vec<f32>,
}

impl Screen {
    /// The folding for `count` codewords, unless it would save less than half, or keep too much.
    pub fn folding(layout: &Layout, count: usize) -> Option<Folding> {
        let folding = Folding::fit(layout, FOLDING_TOLERANCE);
        (2 * folding.len() <= layout.surface().elements() && folding.len() * count <= KEPT_WEIGHTS)
            .then_some(folding)
    }

    pub fn new(
        layout: &Layout,
        codewords: impl ExactSizeIterator<Item = Vec<Complex32>>,
    ) -> Option<Self> {
        let folding = Self::folding(layout, codewords.len())?;
        let mut missed = Vec::new();
        let fold = |weights: Vec<Complex32>| {
            let folded = folding.beam(&weights);
            missed.push(missed_norm(&weights, &folded));
            folded
        };
        let codewords = Matrix::from_rows(folding.len(), codewords.map(fold));
        Some(Self { folding, codewords, missed })
    }

    /// For each channel, the rising positions of the codewords that may be its best. There is at least one.
    pub fn contenders(&self, channels: &Matrix) -> Vec<Vec<usize>> {
        let folded = Matrix::from_rows(
            self.folding.len(),
            channels.rows().map(|channel| self.folding.channel(channel)),
        );
        let (products, mut highest) = (
            folded.times_transposed(&self.codewords),
            vec![0.0f32; self.missed.len().next_multiple_of(LANES)],
        );
        let contenders = |user: usize| {
            let missed = missed_norm(channels.row(user), folded.row(user));
            vectorised(
                #[inline(always)]
                || {
                    for ((highest, product), own) in
                        highest.iter_mut().zip(products.row(user)).zip(&self.missed)
                    {
                        *highest = product.norm_sqr().sqrt() + own * missed;
                    }
                    let mut lanes = [0.0f32; LANES];
                    for (highest, own) in highest
                        .as_chunks::<LANES>()
                        .0
                        .iter()
                        .zip(self.missed.as_chunks::<LANES>().0)
                    {
                        for lane in 0..LANES {
                            let lowest = highest[lane] - 2.0 * own[lane] * missed;
                            lanes[lane] = if lowest > lanes[lane] { lowest } else { lanes[lane] };
                        }
                    }
                    let assured = lanes.into_iter().fold(0.0, f32::max);
                    let mut slots = Vec::new();
                    for (run, highest) in highest[..self.missed.len()].chunks(LANES).enumerate() {
                        if highest.iter().fold(false, |any, highest| any | (*highest >= assured)) {
                            slots.extend(
                                (run * LANES..)
                                    .zip(highest)
                                    .filter(|(_, highest)| **highest >= assured)
                                    .map(|(slot, _)| slot),
                            );
                        }
                    }
                    slots
                },
            )
        };
        (0..channels.height()).map(contenders).collect()
    }
}

fn missed_norm(whole: &[Complex32], folded: &[Complex32]) -> f32 {
    ((1.0 + ROUNDING) * power(whole) - power(folded)).max(0.0).sqrt()
}
