//! Where a network runs.

use xlris_schemes::learned::Device;

use crate::Result;
use crate::engine::{Engine, TrainingState};
use crate::layers::{Layers, TorchModule};
use crate::tuned::{Precision, Tuned};
use crate::window::Size;

pub(crate) fn engine(
    device: Device,
    layers: &Layers,
    state: &TrainingState,
) -> Result<Box<dyn Engine>> {
    match device {
        Device::Cpu => Ok(Box::new(Tuned::new(layers, state, Precision::fastest()))),
        Device::CpuF32 => Ok(Box::new(Tuned::new(layers, state, Precision::Single))),
        #[cfg(feature = "cuda")]
        Device::Cuda => Ok(Box::new(crate::cuda::Cuda::new(layers, state, true)?)),
        #[cfg(not(feature = "cuda"))]
        Device::Cuda => Err(crate::Error::Gpu("this build lacks the feature `cuda`".to_owned())),
    }
}

/// Whether training on `device` rounds the factors of its products to bfloat16, on this machine.
pub fn trains_in_bf16(device: Device) -> bool {
    device == Device::Cpu && matches!(Precision::fastest(), Precision::Bf16(_))
}

/// Says why `device` cannot be used, if it cannot, worded to follow the key's name.
pub fn check_device(device: Device) -> Result<(), String> {
    let nothing = Layers::new(Size::POINT, 1, TorchModule::Linear);
    match engine(device, &nothing, &TrainingState::default()) {
        Ok(_) => Ok(()),
        Err(cause) => Err(format!("is \"cuda\", and {cause}. Mend that, or say \"cpu\"")),
    }
}
