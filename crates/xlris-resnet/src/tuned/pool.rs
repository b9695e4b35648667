//! Max pooling.

use std::sync::Arc;

use candle_core::{Result, Tensor};
use xlris_geometry::simd::vectorised;

use super::storage::read;
use super::tape::record;
use crate::window::Window;

pub(super) fn max_pool(x: &Tensor, window: &Arc<Window>) -> Result<Tensor> {
    let (block, sources, taps) =
        (x.elem_count() / window.inputs, window.sources(), window.live_taps.len());
    let y = read([x], |[x]| forward(x, block, &sources, taps))?;
    record([x, x, x], y, x.dim(1)?, move |[x, _, _, y, dy]| {
        [Some(backward(x, y, dy, block, &sources, taps)), None, None]
    })
}

/// The values of one position, unless it is padding.
#[inline(always)]
fn position(source: u32, block: usize, total: usize) -> Option<std::ops::Range<usize>> {
    let start = source as usize * block;
    (start < total).then_some(start..start + block)
}

fn forward(x: &[f32], block: usize, sources: &[u32], taps: usize) -> Vec<f32> {
    let mut y = vec![f32::NEG_INFINITY; sources.len() / taps * block];
    vectorised(
        #[inline(always)]
        || {
            for (y, sources) in y.chunks_exact_mut(block).zip(sources.chunks_exact(taps)) {
                for range in sources.iter().filter_map(|&source| position(source, block, x.len())) {
                    y.iter_mut()
                        .zip(&x[range])
                        .for_each(|(y, &x)| *y = if x > *y { x } else { *y });
                }
            }
        },
    );
    y
}

/// The first input that equals the maximum takes the gradient.
fn backward(
    x: &[f32],
    y: &[f32],
    dy: &[f32],
    block: usize,
    sources: &[u32],
    taps: usize,
) -> Vec<f32> {
    let (mut dx, mut unclaimed) = (vec![0.0; x.len()], vec![0.0; block]);
    vectorised(
        #[inline(always)]
        || {
            for ((y, dy), sources) in
                y.chunks_exact(block).zip(dy.chunks_exact(block)).zip(sources.chunks_exact(taps))
            {
                unclaimed.copy_from_slice(dy);
                for range in sources.iter().filter_map(|&source| position(source, block, x.len())) {
                    for (((dx, x), y), left) in
                        dx[range.clone()].iter_mut().zip(&x[range]).zip(y).zip(&mut unclaimed)
                    {
                        let claimed = if x == y { *left } else { 0.0 };
                        *dx += claimed;
                        *left -= claimed;
                    }
                }
            }
        },
    );
    dx
}
