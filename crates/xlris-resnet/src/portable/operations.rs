//! Convolutions, pools and batch norms on maps of (batch · positions) × channels.
//!
//! candle's own convolutions and pools are avoided: some of their gradients are wrong or missing.

use candle_core::{Device, Result, Tensor};

use crate::layers::NORM_EPSILON;
use crate::window::Window;

/// At this index candle's `index_select` gives zeros, and its gradient goes nowhere.
const PADDING: u32 = u32::MAX;

/// The input under each live tap of each output. It stays on the device.
pub(super) struct Gather {
    window: Window,
    sources: Tensor,
}

impl Gather {
    /// With zeros where a tap leaves the map.
    pub fn for_convolution(window: Window, device: &Device) -> Result<Self> {
        Self::new(window, device, |_| PADDING)
    }

    /// A tap that leaves the map repeats the output's first input, which changes no maximum.
    pub fn for_max_pool(window: Window, device: &Device) -> Result<Self> {
        Self::new(window, device, |output| {
            window.pairs_of_output(output).next().map_or(PADDING, |pair| pair.input as u32)
        })
    }

    fn new(window: Window, device: &Device, outside: impl Fn(usize) -> u32) -> Result<Self> {
        let mut sources = Vec::new();
        for output in 0..window.outputs() {
            sources.extend(std::iter::repeat_n(outside(output), window.taps()));
        }
        for pair in window.pairs() {
            sources[pair.output * window.taps() + pair.tap] = pair.input as u32;
        }
        Ok(Self { window, sources: Tensor::new(sources, device)? })
    }

    /// (batch · outputs) × live taps × channels.
    fn patches(&self, x: &Tensor) -> Result<Tensor> {
        let window = &self.window;
        let channels = x.dim(1)?;
        let mut patches = x.clone();
        if window.taps() > 1 || window.outputs() < window.inputs() {
            patches = x.reshape(((), window.inputs(), channels))?.index_select(&self.sources, 1)?;
        }
        patches.reshape(((), window.taps(), channels))
    }

    /// y(o) = Σ_tap x(input of o under tap) · weight(tap), with `weight` of (live taps · input
    /// channels) × output channels.
    pub fn convolve(&self, x: &Tensor, weight: &Tensor) -> Result<Tensor> {
        self.patches(x)?.flatten_from(1)?.matmul(weight)
    }

    pub fn max_pool(&self, x: &Tensor) -> Result<Tensor> {
        let patches = self.patches(x)?;
        // `max` would give the whole gradient to each of several equal inputs.
        patches.gather(&patches.detach().argmax_keepdim(1)?, 1)?.squeeze(1)
    }
}

/// y = γ · (x − μ) / √(σ² + ε) + β, with `affine` of γ over β.
pub(super) fn normalise(centred: &Tensor, variance: &Tensor, affine: &Tensor) -> Result<Tensor> {
    let deviation = (variance + f64::from(NORM_EPSILON))?.sqrt()?;
    let scale = (affine.narrow(0, 0, 1)? / deviation)?;
    centred.broadcast_mul(&scale)?.broadcast_add(&affine.narrow(0, 1, 1)?)
}

/// candle's own ReLU passes the gradient at exactly 0, where PyTorch's does not.
pub(super) fn relu(x: &Tensor) -> Result<Tensor> {
    x * x.detach().relu()?.sign()?
}

/// keep · old + (1 − keep) · new
pub(super) fn blend(old: &Tensor, new: &Tensor, keep: f32) -> Result<Tensor> {
    (old * f64::from(keep))? + (new * f64::from(1.0 - keep))?
}
