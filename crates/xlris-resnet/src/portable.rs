//! The operations in candle's own terms, for any device. candle derives their gradients.
//!
//! Its convolutions and pools are avoided: some of their gradients are wrong or missing.

use std::sync::Arc;

use candle_core::backprop::GradStore;
use candle_core::{Result, Tensor};

use crate::adam::Step;
use crate::kernels::{After, Kernels, NORM_EPSILON};
use crate::window::Window;

pub(crate) struct Portable;

/// outputs × live taps × (batch · channels), with `padding` where a tap leaves the map.
fn unfold(x: &Tensor, window: &Window, padding: f32) -> Result<Tensor> {
    let positions = x.reshape((window.inputs, ()))?;
    let outside = Tensor::full(padding, (1, positions.dim(1)?), x.device())?;
    let sources = Tensor::new(window.sources(), x.device())?;
    Tensor::cat(&[positions, outside], 0)?.contiguous()?.index_select(&sources, 0)?.reshape((
        window.outputs(),
        window.live_taps.len(),
        (),
    ))
}

impl Kernels for Portable {
    fn convolve(&self, x: &Tensor, weight: &Tensor, window: &Arc<Window>) -> Result<Tensor> {
        if window.kernel == (1, 1) && window.outputs() == window.inputs {
            return x.matmul(weight);
        }
        let patches = unfold(x, window, 0.0)?.reshape((
            window.outputs(),
            window.live_taps.len(),
            (),
            x.dim(1)?,
        ))?;
        patches.transpose(1, 2)?.reshape(((), weight.dim(0)?))?.matmul(weight)
    }

    fn normalise(
        &self,
        x: &Tensor,
        affine: &Tensor,
        statistics: Option<&Tensor>,
        after: After,
    ) -> Result<(Tensor, Tensor)> {
        let mean = statistics.map_or_else(|| x.mean_keepdim(0), |given| given.narrow(0, 0, 1))?;
        let centred = x.broadcast_sub(&mean)?;
        let variance = statistics
            .map_or_else(|| centred.sqr()?.mean_keepdim(0), |given| given.narrow(0, 1, 1))?;
        let scale = (affine.narrow(0, 0, 1)? / (&variance + f64::from(NORM_EPSILON))?.sqrt()?)?;
        let mut y = centred.broadcast_mul(&scale)?.broadcast_add(&affine.narrow(0, 1, 1)?)?;
        if let Some(shortcut) = after.shortcut {
            y = (y + shortcut)?;
        }
        if after.relu {
            // candle's own ReLU passes the gradient at exactly 0, where PyTorch's does not.
            y = (&y * y.gt(0f32)?.to_dtype(y.dtype())?.detach())?;
        }
        Ok((y, Tensor::cat(&[mean.detach(), variance.detach()], 0)?))
    }

    fn max_pool(&self, x: &Tensor, window: &Arc<Window>) -> Result<Tensor> {
        let patches = unfold(x, window, f32::MIN)?;
        // `max` would give the whole gradient to each of several equal inputs.
        patches.gather(&patches.detach().argmax_keepdim(1)?, 1)?.reshape(((), x.dim(1)?))
    }

    fn backward(&self, loss: &Tensor) -> Result<GradStore> {
        loss.backward()
    }

    fn adam(
        &self,
        weight: &Tensor,
        gradient: &Tensor,
        [first, second]: &[Tensor; 2],
        step: Step,
    ) -> Result<()> {
        let blend = |old: &Tensor, new: &Tensor, keep: f32| {
            (old * f64::from(keep))? + (new * f64::from(1.0 - keep))?
        };
        let gradient = gradient.detach();
        first.slice_set(&blend(first, &gradient, step.beta1)?, 0, 0)?;
        second.slice_set(&blend(second, &gradient.sqr()?, Step::BETA2)?, 0, 0)?;
        let spread = second.sqrt()?.affine(step.root_correction.into(), Step::EPSILON.into())?;
        weight.slice_set(&(weight.detach() - ((first * f64::from(step.rate))? / spread)?)?, 0, 0)
    }
}
