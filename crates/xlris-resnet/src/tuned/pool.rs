//! Pooling, a piece at a time.

use xlris_base::simd::vectorised;

use super::maps::{Maps, PieceIndex};
use super::row::{PanelRow, add_rows};
use super::rows::PanelRows;
use crate::window::Window;

/// The maxima, and the tap of the first input that reached each.
pub(super) fn maxima(x: &Maps, window: &Window, place: PieceIndex) -> (PanelRows, PanelRows) {
    let mut taps = x.shape.zeros(place);
    let mut y = PanelRows::filled(taps.len(), PanelRow::splat(f32::NEG_INFINITY));
    for pair in window.pairs_of_output(place.position) {
        let tap = pair.tap as f32;
        let rows = y
            .iter_mut()
            .zip(taps.iter_mut())
            .zip(x[PieceIndex { position: pair.input, ..place }].rows.iter());
        vectorised(
            #[inline(always)]
            move || {
                for ((y, taps), x) in rows {
                    *taps = PanelRow::from_fn(|c| either(x[c] > y[c], tap, taps[c]));
                    *y = PanelRow::from_fn(|c| either(x[c] > y[c], x[c], y[c]));
                }
            },
        );
    }
    (y, taps)
}

/// An input takes the gradient of each maximum that it gave. `taps` has those of each piece of `dy`.
pub(super) fn maxima_gradient(
    dy: &Maps,
    taps: &[PanelRows],
    window: &Window,
    place: PieceIndex,
) -> PanelRows {
    let mut dx = dy.shape.zeros(place);
    for pair in window.pairs_of_input(place.position) {
        let tap = pair.tap as f32;
        let piece = dy.shape.piece(PieceIndex { position: pair.output, ..place });
        let rows = dx.iter_mut().zip(dy.pieces[piece].rows.iter()).zip(taps[piece].iter());
        vectorised(
            #[inline(always)]
            move || {
                for ((dx, dy), taps) in rows {
                    dx.add(&PanelRow::from_fn(|c| either(taps[c] == tap, dy[c], 0.0)));
                }
            },
        );
    }
    dx
}

/// The mean over all positions.
pub(super) fn average(x: &Maps, place: PieceIndex) -> PanelRows {
    let mut sums = x.shape.zeros(place);
    for position in 0..x.shape.positions {
        add_rows(&mut sums, &x[PieceIndex { position, ..place }].rows);
    }
    divided(&sums, x.shape.positions)
}

/// Each of the `positions` takes an equal share.
pub(super) fn average_gradient(dy: &Maps, positions: usize, place: PieceIndex) -> PanelRows {
    divided(&dy[PieceIndex { position: 0, ..place }].rows, positions)
}

fn divided(rows: &[PanelRow], divisor: usize) -> PanelRows {
    let share = 1.0 / divisor as f32;
    PanelRows::from_fn(rows.len(), |number| PanelRow::from_fn(|c| rows[number][c] * share))
}

/// With both values at hand, the compiler needs no branch.
#[inline(always)]
fn either(condition: bool, yes: f32, no: f32) -> f32 {
    if condition { yes } else { no }
}
