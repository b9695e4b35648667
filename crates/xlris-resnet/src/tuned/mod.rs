//! The operations as hand-written CPU kernels, each with its own backward pass.

mod convolution;
mod norm;
mod pool;
mod storage;
mod tape;

use std::sync::Arc;

use candle_core::backprop::GradStore;
use candle_core::{Result, Tensor};
use xlris_geometry::simd::vectorised;

use self::storage::{change, read};
use crate::adam::Step;
use crate::kernels::{After, Kernels};
use crate::window::Window;

pub(crate) struct Tuned;

impl Kernels for Tuned {
    fn convolve(&self, x: &Tensor, weight: &Tensor, window: &Arc<Window>) -> Result<Tensor> {
        convolution::convolve(x, weight, window)
    }

    fn normalise(
        &self,
        x: &Tensor,
        affine: &Tensor,
        statistics: Option<&Tensor>,
        after: After,
    ) -> Result<(Tensor, Tensor)> {
        norm::normalise(x, affine, statistics, after)
    }

    fn max_pool(&self, x: &Tensor, window: &Arc<Window>) -> Result<Tensor> {
        pool::max_pool(x, window)
    }

    fn backward(&self, loss: &Tensor) -> Result<GradStore> {
        tape::backward(loss)
    }

    fn adam(
        &self,
        weight: &Tensor,
        gradient: &Tensor,
        [first, second]: &[Tensor; 2],
        step: Step,
    ) -> Result<()> {
        read([gradient], |[gradient]| {
            change(weight, |weight| {
                change(first, |first| {
                    change(second, |second| adam(weight, gradient, first, second, step))
                })
            })
        })?
    }
}

fn adam(
    weights: &mut [f32],
    gradients: &[f32],
    first: &mut [f32],
    second: &mut [f32],
    step: Step,
) -> Result<()> {
    // The moments of a silent unit decay into subnormal numbers, which many CPUs handle slowly.
    let flushed = |value: f32| if value.abs() < 1e-30 { 0.0 } else { value };
    vectorised(
        #[inline(always)]
        move || {
            for (((weight, gradient), first), second) in
                weights.iter_mut().zip(gradients).zip(first).zip(second)
            {
                *first = flushed(step.beta1 * *first + (1.0 - step.beta1) * gradient);
                *second =
                    flushed(Step::BETA2 * *second + (1.0 - Step::BETA2) * gradient * gradient);
                *weight -=
                    step.rate * *first / (second.sqrt() * step.root_correction + Step::EPSILON);
            }
        },
    );
    Ok(())
}
