//! What is known of the waves beyond their geometry.

use num_complex::Complex32;
use xlris_geometry::{Amplitudes, Field, Horn, Layout};

/// The wavefronts' shape, and the antennas' patterns. The default is the paper's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Optics {
    /// The shape of both hops' wavefronts.
    pub field: Field,
    /// How a wave's amplitude varies over the elements.
    pub amplitudes: Amplitudes,
    /// The peak gain of the base station's horn, which is aimed at the surface's centre.
    pub tx_gain_dbi: f64,
}

impl Optics {
    /// f, what the base station brings to each of the N elements, up to one factor.
    ///
    /// It is the layout's BS–RIS channel, times the gains of its calibration and whatever these
    /// optics change in a spherical wave.
    pub fn illumination(&self, layout: &Layout) -> Vec<Complex32> {
        let mut illumination = layout.bs_ris_channel().to_vec();
        for (value, factor) in illumination.iter_mut().zip(layout.calibration().unwrap_or_default())
        {
            *value *= factor.norm();
        }
        let Some(base_station) = layout.base_station() else {
            return illumination;
        };
        let surface = layout.surface();
        let horn = Horn::aimed_at_centre(base_station, self.tx_gain_dbi);
        let mut change = surface.wave(base_station, horn, self.field, self.amplitudes);
        for (change, spherical) in change.iter_mut().zip(surface.spherical(base_station)) {
            *change *= spherical.conj();
        }
        layout.cascade().apply(&mut change);
        xlris_base::multiply(&mut illumination, &change, 1.0);
        illumination
    }
}
