//! Where a network runs.

use xlris_schemes::learned::Device;

use crate::engine::{Engine, TrainingState};
use crate::layers::Layers;
use crate::portable::Portable;
use crate::tuned::{Precision, Tuned};

pub(crate) fn engine(
    device: Device,
    layers: &Layers,
    state: &TrainingState,
) -> crate::Result<Box<dyn Engine>> {
    Ok(match device {
        Device::Cpu => Box::new(Tuned::new(layers, state, Precision::fastest())),
        Device::CpuF32 => Box::new(Tuned::new(layers, state, Precision::Single)),
        Device::CpuPortable | Device::Cuda => {
            Box::new(Portable::new(layers, state, open(device)?)?)
        }
    })
}

/// Whether training on `device` rounds the factors of its products to bfloat16, on this machine.
pub fn trains_in_bf16(device: Device) -> bool {
    device == Device::Cpu && matches!(Precision::fastest(), Precision::Bf16(_))
}

fn open(device: Device) -> candle_core::Result<candle_core::Device> {
    match device {
        Device::Cpu | Device::CpuF32 | Device::CpuPortable => Ok(candle_core::Device::Cpu),
        Device::Cuda => candle_core::Device::new_cuda(0),
    }
}

/// Says why `device` cannot be used, if it cannot, worded to follow the key's name.
pub fn check_device(device: Device) -> Result<(), String> {
    if device == Device::Cuda && !cfg!(feature = "cuda") {
        return Err("is \"cuda\", and this xlris was built without it: build with \
                    `--features cuda`, or say \"cpu\""
            .to_owned());
    }
    open(device).map(drop).map_err(|cause| {
        format!("names a GPU that does not answer ({cause}): check the driver, or say \"cpu\"")
    })
}
