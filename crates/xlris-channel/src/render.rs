//! One hop's paths at the elements.

use num_complex::Complex32;
use xlris_base::Matrix;
use xlris_base::simd::vectorised;
use xlris_geometry::{Amplitudes, Field, Surface};

use crate::path::Path;

/// One hop at each of the N elements: Σ gain · amplitudeₙ · exp(−j·2π·rₙ/λ) over its paths.
///
/// rₙ is a path's length to element n. For each tone of a band, render on each of
/// [`Surface::tones`].
pub fn render(
    paths: &[Path],
    surface: &Surface,
    field: Field,
    amplitudes: Amplitudes,
) -> Vec<Complex32> {
    let mut hop = vec![Complex32::ZERO; surface.elements()];
    for path in paths {
        add_wave(&mut hop, path.gain, &path.wave(surface, field, amplitudes));
    }
    hop
}

/// One hop at the N elements, with a row for each of K frequencies.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hop {
    /// The sum of its paths.
    pub whole: Matrix,
    /// Its first path alone, without that path's gain.
    pub first_wave: Matrix,
}

impl Hop {
    /// Adds path `number` at one frequency.
    pub(crate) fn add(&mut self, row: usize, number: usize, gain: Complex32, wave: &[Complex32]) {
        add_wave(self.whole.row_mut(row), gain, wave);
        if number == 0 {
            self.first_wave.row_mut(row).copy_from_slice(wave);
        }
    }
}

/// hopₙ += gain · waveₙ. With no fused multiply-add, so that every CPU and release draws the same bits.
fn add_wave(hop: &mut [Complex32], gain: Complex32, wave: &[Complex32]) {
    let pairs = hop.iter_mut().zip(wave);
    vectorised(
        #[inline(always)]
        move || {
            let gain = gain;
            for (sum, value) in pairs {
                *sum += gain * value;
            }
        },
    );
}
