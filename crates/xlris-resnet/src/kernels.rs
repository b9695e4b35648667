//! The two implementations of the layers' operations.
//!
//! Maps are (positions · batch) × channels, so one position of a whole batch is a matrix.

use std::sync::Arc;

use candle_core::backprop::GradStore;
use candle_core::{Result, Tensor};
use xlris_dataset::Device;

use crate::adam::Step;
use crate::window::Window;
use crate::{portable, tuned};

/// Added to a variance before its root, as in PyTorch.
pub(crate) const NORM_EPSILON: f32 = 1e-5;

/// What follows a batch norm.
#[derive(Clone, Copy)]
pub(crate) struct After<'a> {
    pub shortcut: Option<&'a Tensor>,
    pub relu: bool,
}

pub(crate) trait Kernels: Send + Sync {
    /// `weight` is (live taps · input channels) × output channels.
    fn convolve(&self, x: &Tensor, weight: &Tensor, window: &Arc<Window>) -> Result<Tensor>;

    /// Normalises by `statistics`, or else by the batch's own, and returns those that it used.
    /// Statistics are 2 × channels: the means over the biased variances.
    fn normalise(
        &self,
        x: &Tensor,
        affine: &Tensor,
        statistics: Option<&Tensor>,
        after: After,
    ) -> Result<(Tensor, Tensor)>;

    fn max_pool(&self, x: &Tensor, window: &Arc<Window>) -> Result<Tensor>;

    /// The gradients of a loss that this thread has just computed.
    fn backward(&self, loss: &Tensor) -> Result<GradStore>;

    /// One step of Adam, in place. `moments` are the first and the second.
    fn adam(
        &self,
        weight: &Tensor,
        gradient: &Tensor,
        moments: &[Tensor; 2],
        step: Step,
    ) -> Result<()>;
}

pub(crate) fn open(device: Device) -> Result<(&'static dyn Kernels, candle_core::Device)> {
    Ok(match device {
        Device::Cpu => (&tuned::Tuned, candle_core::Device::Cpu),
        Device::CpuPortable => (&portable::Portable, candle_core::Device::Cpu),
        Device::Cuda => (&portable::Portable, candle_core::Device::new_cuda(0)?),
    })
}

/// Says why `device` cannot be used, if it cannot, worded to follow the key's name.
pub fn check_device(device: Device) -> std::result::Result<(), String> {
    if device == Device::Cuda && !cfg!(feature = "cuda") {
        return Err("is \"cuda\", and this xlris was built without it: build with `--features cuda`, or say \"cpu\"".to_owned());
    }
    open(device).map(drop).map_err(|cause| {
        format!("names a GPU that does not answer ({cause}): check the driver, or say \"cpu\"")
    })
}
