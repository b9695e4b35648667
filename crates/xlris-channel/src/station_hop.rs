//! The hops of a base station whose antennas each send a signal of their own.

use xlris_base::random::Streams;
use xlris_base::simd::wrapped_phasor;
use xlris_base::{Matrix, add_scaled, argmax, energy, inner, power};

use crate::base_station::{array_gain, flatten_if_far, strongest_mode};
use crate::model::{Moment, UserId};
use crate::path::Paths;
use crate::propagation::{Propagation, straight_delay_s};

/// A singular value counts towards the rank down to this share of the largest one's power, or 20 dB.
const LEAST_MODE_SHARE: f64 = 0.01;

/// The BS–RIS hop of one episode, between M antennas and N elements.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StationHop {
    /// Gᵀ on each tone: a row of N for each antenna.
    pub matrices: Vec<Matrix>,
    /// f, the one port that training reads: a row for each tone.
    pub port: Matrix,
}

/// The rest of a user's channel. Under the coefficients Γ its M antennas reach it as (Γ ⊙ g)ᵀ·G + d.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct UserHop {
    /// g, with the level and the elements' faults, so that h = f ⊙ g: a row of N for each tone.
    pub outgoing: Matrix,
    /// d: a row of M for each tone.
    pub direct: Matrix,
}

impl StationHop {
    /// How many singular values of G lie within 20 dB of the largest, on the middle tone.
    pub fn rank(&self) -> usize {
        let mut rest = self.matrices[self.matrices.len() / 2].clone();
        let mut least = 0.0;
        for rank in 0..rest.height() {
            let start = rest.row(argmax(rest.rows().map(power)));
            if energy(rest.values()) <= least {
                return rank;
            }
            let (strength, mode) = strongest_mode(start, || rest.rows());
            if strength < least {
                return rank;
            }
            least = least.max(LEAST_MODE_SHARE * strength);
            for row in rest.rows_mut() {
                add_scaled(row, -inner(&mode, row) / energy(&mode) as f32, &mode);
            }
        }
        rest.height()
    }
}

impl Propagation {
    /// The BS–RIS hop that the users `ids` of one episode share, and the rest of each one's channel.
    pub fn hops_of(&self, streams: Streams, ids: &[UserId]) -> (StationHop, Vec<UserHop>) {
        let (station, factor) = self.station_hop(streams, ids[0]);
        (station, ids.iter().map(|&id| self.user_hop(streams, id, factor)).collect())
    }

    /// G from the exact distances between antennas and elements, and the factor on each antenna's paths.
    /// Without a link budget that makes σ₁(G) = ‖f‖ at the carrier.
    fn station_hop(&self, streams: Streams, id: UserId) -> (StationHop, f32) {
        let surface = self.layout().surface();
        let centre = self.paths(streams, id).incoming;
        let mut matrices =
            vec![Matrix::zeros(self.antennas.len(), surface.elements()); surface.band().tones()];
        let mut at_carrier = Matrix::zeros(0, surface.elements());
        for (antenna, Paths { mut incoming, .. }) in self.antenna_paths(streams, id).enumerate() {
            flatten_if_far(&mut incoming, &centre, self.field, surface.wavelength_m());
            let hop = self.bs_ris_hop(&incoming, self.is_wide()).whole;
            for (matrix, on_tone) in matrices.iter_mut().zip(hop.rows()) {
                matrix.row_mut(antenna).copy_from_slice(on_tone);
            }
            if self.is_wide() {
                at_carrier.push(self.bs_ris_hop(&incoming, false).whole.row(0));
            }
        }

        let mut factor = 1.0;
        if self.budget().is_none() {
            let at_carrier = if self.is_wide() { &at_carrier } else { &matrices[0] };
            factor /=
                array_gain(self.bs_ris_hop(&centre, false).whole.row(0), || at_carrier.rows());
            matrices.iter_mut().flat_map(Matrix::rows_mut).flatten().for_each(|g| *g *= factor);
        }
        (StationHop { matrices, port: self.bs_ris_hop(&centre, self.is_wide()).whole }, factor)
    }

    fn user_hop(&self, streams: Streams, id: UserId, factor: f32) -> UserHop {
        let rendered = self.render(streams, id, Moment::default(), self.is_wide());
        let hops = rendered.hops();
        let mut direct = Matrix::zeros(hops.direct.len(), self.antennas.len());
        if energy(&hops.direct) > 0.0 {
            let carrier_hz = self.layout().surface().band().carrier_hz();
            // The impairments' direct path is a straight one, whose power the antennas share.
            let share = (self.antennas.len() as f32).sqrt().recip() / factor;
            for (antenna, paths) in self.antenna_paths(streams, id).enumerate() {
                let later_s = straight_delay_s(&paths) - straight_delay_s(&rendered.paths);
                let turn = wrapped_phasor(-carrier_hz * later_s);
                let stray = rendered.stray.map(|stray| stray * turn * share);
                for (row, value) in
                    direct.rows_mut().zip(self.direct(&paths, stray, self.is_wide()))
                {
                    row[antenna] = value * factor;
                }
            }
        }
        UserHop { outgoing: hops.with_elements(hops.outgoing.whole.clone()), direct }
    }

    fn antenna_paths(&self, streams: Streams, id: UserId) -> impl Iterator<Item = Paths> {
        let from =
            move |&offset| self.model.antenna_paths(&mut self.draw(streams, id, None), offset);
        self.antennas.iter().map(from)
    }
}
