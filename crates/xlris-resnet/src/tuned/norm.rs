//! Batch norm, fused with the shortcut and the ReLU that follow it.

use candle_core::{Device, Result, Tensor};
use xlris_geometry::simd::vectorised;

use super::storage::read;
use super::tape::{Gradients, record};
use crate::kernels::{After, NORM_EPSILON};

pub(super) fn normalise(
    x: &Tensor,
    affine: &Tensor,
    statistics: Option<&Tensor>,
    after: After,
) -> Result<(Tensor, Tensor)> {
    let channels = x.dim(1)?;
    let statistics = match statistics {
        Some(given) => given.clone(),
        None => {
            Tensor::from_vec(read([x], |[x]| moments(x, channels))?, (2, channels), &Device::Cpu)?
        }
    };
    let norm = read([&statistics], |[statistics]| Norm {
        mean: statistics[..channels].to_vec(),
        inverse_deviation: statistics[channels..]
            .iter()
            .map(|variance| (variance + NORM_EPSILON).sqrt().recip())
            .collect(),
        floor: if after.relu { 0.0 } else { f32::NEG_INFINITY },
        has_shortcut: after.shortcut.is_some(),
    })?;
    let inputs = [x, affine, after.shortcut.unwrap_or(affine)];
    let y = read(inputs, |[x, affine, shortcut]| norm.forward(x, affine, shortcut))?;
    Ok((
        record(inputs, y, channels, move |[x, affine, _, y, dy]| norm.backward(x, affine, y, dy))?,
        statistics,
    ))
}

/// Each channel's mean, then each channel's biased variance.
fn moments(x: &[f32], channels: usize) -> Vec<f32> {
    let share = channels as f32 / x.len() as f32;
    let mut moments = vec![0.0; 2 * channels];
    let (mean, variance) = moments.split_at_mut(channels);
    vectorised(
        #[inline(always)]
        move || {
            for row in x.chunks_exact(channels) {
                mean.iter_mut().zip(row).for_each(|(sum, x)| *sum += x);
            }
            mean.iter_mut().for_each(|sum| *sum *= share);
            for row in x.chunks_exact(channels) {
                variance
                    .iter_mut()
                    .zip(row)
                    .zip(&*mean)
                    .for_each(|((sum, x), mean)| *sum += (x - mean) * (x - mean));
            }
            variance.iter_mut().for_each(|sum| *sum *= share);
        },
    );
    moments
}

struct Norm {
    mean: Vec<f32>,
    inverse_deviation: Vec<f32>,
    /// 0 for a ReLU, and −∞ for none.
    floor: f32,
    has_shortcut: bool,
}

impl Norm {
    fn scales(&self, affine: &[f32]) -> Vec<f32> {
        affine.iter().zip(&self.inverse_deviation).map(|(scale, inverse)| scale * inverse).collect()
    }

    fn forward(&self, x: &[f32], affine: &[f32], shortcut: &[f32]) -> Vec<f32> {
        let (channels, floor, scales) = (self.mean.len(), self.floor, self.scales(affine));
        let shifts: Vec<f32> =
            (0..channels).map(|c| affine[channels + c] - self.mean[c] * scales[c]).collect();
        let mut y = Vec::with_capacity(x.len());
        let (out, scales, shifts) = (&mut y, &scales[..], &shifts[..]);
        let (no_shortcut, has_shortcut) = (&vec![0.0; channels][..], self.has_shortcut);
        vectorised(
            #[inline(always)]
            move || {
                for (row, x) in x.chunks_exact(channels).enumerate() {
                    let shortcut = if has_shortcut {
                        &shortcut[row * channels..][..channels]
                    } else {
                        no_shortcut
                    };
                    out.extend(x.iter().zip(scales).zip(shifts).zip(shortcut).map(
                        move |(((x, scale), shift), shortcut)| {
                            let value = x * scale + shift + shortcut;
                            if value < floor { floor } else { value }
                        },
                    ));
                }
            },
        );
        y
    }

    /// With g the gradient behind the ReLU, dx = γ/σ · (g − mean(g) − x̂ · mean(g·x̂)).
    fn backward(&self, x: &[f32], affine: &[f32], y: &[f32], dy: &[f32]) -> Gradients {
        let (channels, floor, scales) = (self.mean.len(), self.floor, self.scales(affine));
        let share = channels as f32 / x.len() as f32;
        let (mut passed, mut d_affine) = (vec![0.0; x.len()], vec![0.0; 2 * channels]);
        let (d_scale, d_shift) = d_affine.split_at_mut(channels);
        vectorised(
            #[inline(always)]
            || {
                let rows = passed
                    .chunks_exact_mut(channels)
                    .zip(x.chunks_exact(channels))
                    .zip(y.chunks_exact(channels));
                for (((passed, x), y), dy) in rows.zip(dy.chunks_exact(channels)) {
                    passed
                        .iter_mut()
                        .zip(y)
                        .zip(dy)
                        .for_each(|((g, &y), &dy)| *g = if y > floor { dy } else { 0.0 });
                    d_shift.iter_mut().zip(&*passed).for_each(|(sum, g)| *sum += g);
                    d_scale
                        .iter_mut()
                        .zip(&*passed)
                        .zip(x)
                        .zip(&self.mean)
                        .for_each(|(((sum, g), x), mean)| *sum += g * (x - mean));
                }
            },
        );
        d_scale.iter_mut().zip(&self.inverse_deviation).for_each(|(sum, inverse)| *sum *= inverse);
        let slopes: Vec<f32> =
            (0..channels).map(|c| d_scale[c] * share * self.inverse_deviation[c]).collect();
        let offsets: Vec<f32> =
            (0..channels).map(|c| d_shift[c] * share - self.mean[c] * slopes[c]).collect();
        let d_shortcut = self.has_shortcut.then(|| passed.clone());
        vectorised(
            #[inline(always)]
            || {
                for (g, x) in passed.chunks_exact_mut(channels).zip(x.chunks_exact(channels)) {
                    for ((((g, x), scale), slope), offset) in
                        g.iter_mut().zip(x).zip(&scales).zip(&slopes).zip(&offsets)
                    {
                        *g = scale * (*g - offset - x * slope);
                    }
                }
            },
        );
        [Some(passed), Some(d_affine), d_shortcut]
    }
}
