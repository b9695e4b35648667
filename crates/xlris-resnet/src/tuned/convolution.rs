//! Convolution as one matrix product for each run of a live tap.

use std::sync::Arc;

use candle_core::{Result, Tensor};
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use xlris_geometry::simd::vectorised;

use super::storage::read;
use super::tape::record;
use crate::window::{Run, Window};

/// Up to this many input channels, products for single taps are too thin to be fast.
const THIN_CHANNELS: usize = 4;

/// Up to this many rows, as one user has, a product waits for the weights and not for the arithmetic.
const FEW_ROWS: usize = 2;

pub(super) fn convolve(x: &Tensor, weight: &Tensor, window: &Arc<Window>) -> Result<Tensor> {
    let (rows, inputs) = x.dims2()?;
    let shape = Convolution {
        window: window.clone(),
        batch: rows / window.inputs,
        inputs,
        outputs: weight.dim(1)?,
    };
    let (patches, y) = read([x, weight], |[x, weight]| {
        let patches = (inputs <= THIN_CHANNELS).then(|| shape.patches(x));
        let y = shape.forward(x, patches.as_deref(), weight);
        (patches, y)
    })?;
    let x_learns = x.track_op();
    record([x, weight, weight], y, shape.outputs, move |[x, weight, _, _, dy]| {
        [
            x_learns.then(|| shape.input_gradient(weight, dy)),
            Some(shape.weight_gradient(x, patches.as_deref(), dy)),
            None,
        ]
    })
}

struct Convolution {
    window: Arc<Window>,
    batch: usize,
    inputs: usize,
    outputs: usize,
}

impl Convolution {
    fn forward(&self, x: &[f32], patches: Option<&[f32]>, weight: &[f32]) -> Vec<f32> {
        let mut y = vec![0.0; self.window.outputs() * self.batch * self.outputs];
        if let Some(patches) = patches {
            add_product(&mut y, matrix(patches, self.patch_width()), matrix(weight, self.outputs));
            return y;
        }
        for run in &self.window.runs {
            let (x, weight, y) = (
                &x[self.input_range(run)],
                &weight[self.tap_range(run)],
                &mut y[self.output_range(run)],
            );
            if x.len() <= FEW_ROWS * self.inputs {
                add_sparse_product(y, x, weight, self.outputs);
            } else {
                add_product(y, matrix(x, self.inputs), matrix(weight, self.outputs));
            }
        }
        y
    }

    fn input_gradient(&self, weight: &[f32], dy: &[f32]) -> Vec<f32> {
        let mut dx = vec![0.0; self.window.inputs * self.batch * self.inputs];
        for run in &self.window.runs {
            let (dy, weight) = (
                matrix(&dy[self.output_range(run)], self.outputs),
                matrix(&weight[self.tap_range(run)], self.outputs),
            );
            add_product(&mut dx[self.input_range(run)], dy, weight.transpose());
        }
        dx
    }

    fn weight_gradient(&self, x: &[f32], patches: Option<&[f32]>, dy: &[f32]) -> Vec<f32> {
        let mut dw = vec![0.0; self.patch_width() * self.outputs];
        if let Some(patches) = patches {
            add_product(
                &mut dw,
                matrix(patches, self.patch_width()).transpose(),
                matrix(dy, self.outputs),
            );
            return dw;
        }
        for run in &self.window.runs {
            let (x, dy) = (
                matrix(&x[self.input_range(run)], self.inputs),
                matrix(&dy[self.output_range(run)], self.outputs),
            );
            add_product(&mut dw[self.tap_range(run)], x.transpose(), dy);
        }
        dw
    }

    /// (output positions · batch) × (live taps · inputs): everything that each output sees.
    fn patches(&self, x: &[f32]) -> Vec<f32> {
        let (width, block) = (self.patch_width(), self.batch * self.inputs);
        let mut patches = vec![0.0; self.window.outputs() * self.batch * width];
        let sources = self.window.sources();
        for (position, sources) in patches
            .chunks_exact_mut(self.batch * width)
            .zip(sources.chunks_exact(self.window.live_taps.len()))
        {
            for (tap, &source) in sources
                .iter()
                .enumerate()
                .filter(|(_, source)| (**source as usize) < self.window.inputs)
            {
                for channel in 0..self.inputs {
                    let values = x[source as usize * block..][..block].chunks_exact(self.inputs);
                    for (patch, values) in position.chunks_exact_mut(width).zip(values) {
                        patch[tap * self.inputs + channel] = values[channel];
                    }
                }
            }
        }
        patches
    }

    fn patch_width(&self) -> usize {
        self.window.live_taps.len() * self.inputs
    }

    fn input_range(&self, run: &Run) -> std::ops::Range<usize> {
        run.input * self.batch * self.inputs..(run.input + run.length) * self.batch * self.inputs
    }

    fn output_range(&self, run: &Run) -> std::ops::Range<usize> {
        run.output * self.batch * self.outputs
            ..(run.output + run.length) * self.batch * self.outputs
    }

    fn tap_range(&self, run: &Run) -> std::ops::Range<usize> {
        run.tap * self.inputs * self.outputs..(run.tap + 1) * self.inputs * self.outputs
    }
}

fn matrix(values: &[f32], columns: usize) -> MatRef<'_, f32> {
    MatRef::from_row_major_slice(values, values.len() / columns, columns)
}

fn add_product(sum: &mut [f32], left: MatRef<f32>, right: MatRef<f32>) {
    // faer is fastest with a column-major result, which is the transpose of ours.
    let transposed = MatMut::from_column_major_slice_mut(sum, right.ncols(), left.nrows());
    matmul(transposed, Accum::Add, right.transpose(), left.transpose(), 1.0, Par::Seq);
}

/// Reads no weight whose input is 0, as half are after a ReLU.
fn add_sparse_product(sum: &mut [f32], x: &[f32], weight: &[f32], outputs: usize) {
    vectorised(
        #[inline(always)]
        move || {
            for (sum, x) in
                sum.chunks_exact_mut(outputs).zip(x.chunks_exact(weight.len() / outputs))
            {
                let live: Vec<(f32, &[f32])> = x
                    .iter()
                    .copied()
                    .zip(weight.chunks_exact(outputs))
                    .filter(|(x, _)| *x != 0.0)
                    .collect();
                let (fours, rest) = live.as_chunks::<4>();
                for &[(a, w), (b, x), (c, y), (d, z)] in fours {
                    for ((((sum, w), x), y), z) in sum.iter_mut().zip(w).zip(x).zip(y).zip(z) {
                        *sum += (a * w + b * x) + (c * y + d * z);
                    }
                }
                for &(factor, row) in rest {
                    sum.iter_mut().zip(row).for_each(|(sum, weight)| *sum += factor * weight);
                }
            }
        },
    );
}
