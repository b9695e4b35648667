//! Readings into a network's input.

use num_complex::Complex32;
use serde::{Deserialize, Serialize};
use xlris_codebook::Readings;

use crate::{Architecture, Design};

/// How readings are prepared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Input {
    /// As they come, as in the paper.
    Raw,
    /// Divided by the strongest, which removes the unknown gain and phase of the fading.
    #[default]
    Peak,
}

/// (positions · users) × channels values. Raw readings are counted in `unit`.
pub(crate) fn features(design: &Design, unit: f32, users: &[Readings]) -> Vec<f32> {
    let ((height, width), channels) = (design.input_shape(), design.input_channels());
    let mut values = vec![0.0; height * width * users.len() * channels];
    for (user, readings) in users.iter().enumerate() {
        let reference = match design.input {
            Input::Raw => Complex32::from(unit),
            Input::Peak => readings.amplitude(readings.strongest()),
        };
        let factor = if reference == Complex32::ZERO { Complex32::ZERO } else { reference.finv() };
        for probe in 0..design.probes {
            let reading = readings.amplitude(probe) * factor;
            let start = match design.network {
                Architecture::Fc => {
                    values[user * channels + probe] = reading.norm_sqr().sqrt();
                    continue;
                }
                Architecture::Mlp => user * channels + 2 * probe,
                _ => 2 * (probe * users.len() + user),
            };
            (values[start], values[start + 1]) = (reading.re, reading.im);
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Target;

    #[test]
    fn peak_input_forgets_the_fading() {
        let design = Design {
            network: Architecture::Resnet18,
            input: Input::Peak,
            probes: 12,
            target: Target::Column { columns: 2 },
        };
        let under = |fading: Complex32| {
            let readings =
                (0..12).map(|n| Complex32::from_polar(n as f32, n as f32) * fading).collect();
            features(&design, 1.0, &[Readings::Complex(readings)])
        };
        assert!(
            under(Complex32::ONE)
                .iter()
                .zip(under(Complex32::new(-0.03, 0.02)))
                .all(|(a, b)| (a - b).abs() < 1e-5)
        );
    }
}
