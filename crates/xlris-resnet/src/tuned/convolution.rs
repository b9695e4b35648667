//! Convolution as one small matrix product for each pair of a piece and a block of weights.

use super::maps::{MapShape, Maps, PieceIndex};
use super::matrix::{BlockMatrix, BlockPlace, Cuts};
use super::product::{Precision, Readers};
use super::row::{PANEL, PanelRow, add_rows, panel_width};
use super::rows::PanelRows;
use super::threads::{Threads, in_pool};
use crate::adam::AdamStep;
use crate::window::{Pair, Window};

/// A block's gradient is summed in parts of this many products, so that threads can share it.
const PRODUCTS_A_PART: usize = 10;

/// A convolution's weights from before a step, with each block transposed.
pub(super) struct TransposedWeights {
    cuts: Cuts,
    blocks: Vec<PanelRows>,
}

#[derive(Clone, Copy)]
pub(super) struct Convolution {
    pub window: Window,
    pub precision: Precision,
}

impl Convolution {
    /// One piece of y = Σ_tap x · W_tap, added to `sums`.
    pub fn add_output(
        &self,
        sums: &mut PanelRows,
        place: PieceIndex,
        x: &Maps,
        weights: &BlockMatrix,
    ) {
        let factors = self.window.pairs_of_output(place.position).flat_map(|pair| {
            (0..x.shape.panels()).map(move |panel| {
                let at =
                    BlockPlace { output_panel: place.panel, tap: pair.tap, input_panel: panel };
                let right = weights.blocks[weights.cuts.block(at)].factor(self.precision);
                (&x[PieceIndex { position: pair.input, panel, ..place }], right)
            })
        });
        self.precision.add_products(sums, x.shape.samples(place).len(), factors, &[]);
    }

    /// A step of Adam down dW_tap = xᵀ · dy, for each block while its gradient is in the cache.
    ///
    /// The result is empty unless `x` needs a gradient.
    pub fn descend(
        &self,
        weights: &mut BlockMatrix,
        x: &Maps,
        dy: &Maps,
        step: AdamStep,
        needs_input_gradient: bool,
    ) -> TransposedWeights {
        let mut pairs_of_taps = vec![Vec::new(); self.window.taps()];
        for pair in self.window.pairs() {
            pairs_of_taps[pair.tap].push(pair);
        }
        let cuts = weights.cuts;
        let blocks = in_pool(&mut weights.blocks, |number, block| {
            let place = cuts.place(number);
            let state = [&block.values[..], &block.first_moments, &block.second_moments];
            let gradient = self.weight_gradient(place, &pairs_of_taps[place.tap], x, dy, &state);
            let mut before = PanelRows::default();
            if needs_input_gradient {
                let outputs = panel_width(dy.shape.channels, place.output_panel);
                before = self.precision.transposed(&block.values, outputs);
            }
            block.descend(&gradient, step);
            block.round(self.precision);
            before
        });
        TransposedWeights { cuts, blocks }
    }

    /// Fetches `afterwards` into the cache in the meantime.
    fn weight_gradient(
        &self,
        block: BlockPlace,
        pairs: &[Pair],
        x: &Maps,
        dy: &Maps,
        afterwards: &[&[PanelRow]],
    ) -> PanelRows {
        let products = x.shape.groups() * pairs.len();
        let parts = Threads::Pool.map(products.div_ceil(PRODUCTS_A_PART), |part| {
            let own = (part * PRODUCTS_A_PART..products).take(PRODUCTS_A_PART);
            let factors = own.map(|product| {
                let group = product / pairs.len();
                let pair = pairs[product % pairs.len()];
                let left = &x[PieceIndex { group, position: pair.input, panel: block.input_panel }];
                (left, &dy[PieceIndex { group, position: pair.output, panel: block.output_panel }])
            });
            let inputs = panel_width(x.shape.channels, block.input_panel);
            let is_last = (part + 1) * PRODUCTS_A_PART >= products;
            let afterwards = if is_last { afterwards } else { &[] };
            self.precision.transposed_products(inputs, factors, afterwards)
        });
        let add = |mut sums: PanelRows, part: PanelRows| {
            add_rows(&mut sums, &part);
            sums
        };
        parts.into_iter().reduce(add).unwrap_or_default()
    }

    /// One piece of dx = Σ_tap dy · W_tapᵀ, added to `sums`.
    pub fn add_input_gradient(
        &self,
        sums: &mut PanelRows,
        place: PieceIndex,
        dy: &Maps,
        weights: &TransposedWeights,
        afterwards: &[&[PanelRow]],
    ) {
        let factors = self.window.pairs_of_input(place.position).flat_map(|pair| {
            (0..dy.shape.panels()).map(move |panel| {
                let at =
                    BlockPlace { output_panel: panel, tap: pair.tap, input_panel: place.panel };
                let right = &weights.blocks[weights.cuts.block(at)][..];
                (&dy[PieceIndex { position: pair.output, panel, ..place }], right)
            })
        });
        self.precision.add_products(sums, dy.shape.samples(place).len(), factors, afterwards);
    }
}

/// Maps whose channels are all that each output of `window` sees, tap by tap.
///
/// Each input holds positions × `channels`. Readings have so few channels that a product for each
/// tap would be too thin to be fast.
pub(super) fn patches(
    inputs: &[Vec<f32>],
    window: &Window,
    channels: usize,
    threads: Threads,
    readers: Readers,
) -> Maps {
    let shape = MapShape {
        batch: inputs.len(),
        positions: window.outputs(),
        channels: window.taps() * channels,
    };
    Maps::new(shape, threads, readers, |place| {
        let mut rows = shape.zeros(place);
        for Stretch { from, to, length } in stretches(window, channels, place) {
            for (row, input) in rows.iter_mut().zip(&inputs[shape.samples(place)]) {
                row[to..][..length].copy_from_slice(&input[from..][..length]);
            }
        }
        rows
    })
}

/// Neighbouring values of an input that stay neighbours in a row of its patches.
struct Stretch {
    from: usize,
    to: usize,
    length: usize,
}

fn stretches(window: &Window, channels: usize, place: PieceIndex) -> Vec<Stretch> {
    let panel_start = place.panel * PANEL;
    let mut stretches: Vec<Stretch> = Vec::new();
    for Pair { tap, input, .. } in window.pairs_of_output(place.position) {
        let start = panel_start.max(tap * channels);
        let end = (panel_start + PANEL).min((tap + 1) * channels);
        if start >= end {
            continue;
        }
        let from = input * channels + start - tap * channels;
        let to = start - panel_start;
        match stretches.last_mut() {
            Some(last) if last.from + last.length == from && last.to + last.length == to => {
                last.length += end - start;
            }
            _ => stretches.push(Stretch { from, to, length: end - start }),
        }
    }
    stretches
}
