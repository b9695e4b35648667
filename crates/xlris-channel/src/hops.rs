//! Both hops of one user, and their product.

use num_complex::Complex32;
use xlris_base::{Matrix, multiply};

use crate::channel::{ChannelTones, normalise};
use crate::render::Hop;

/// One user's channel before its hops are multiplied, on each of K tones. A narrow band has one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hops {
    /// f: from the base station to the elements. It is 1 where they radiate.
    pub incoming: Hop,
    /// Between the elements and the user.
    pub outgoing: Hop,
    /// The factor on their product.
    pub scale: f32,
    /// The calibration's and the faults' factors, where there are any: N values each, for all tones.
    pub element_factors: Vec<Vec<Complex32>>,
    /// d, K values. It has the scale already.
    pub direct: Vec<Complex32>,
    /// Whether the first wave of each hop is its line of sight.
    pub(crate) starts_with_line_of_sight: bool,
    /// Whether the product of those waves has the norm 1 as it is.
    pub(crate) has_unit_line_of_sight: bool,
}

impl Hops {
    /// hₖ = scale · incomingₖ ⊙ outgoingₖ ⊙ the elements' factors.
    pub fn cascade(self) -> ChannelTones {
        let mut cascaded = product(self.outgoing.whole, &self.incoming.whole, self.scale);
        let mut line_of_sight = if self.starts_with_line_of_sight {
            product(self.outgoing.first_wave, &self.incoming.first_wave, self.scale)
        } else {
            cascaded.clone()
        };
        if !self.has_unit_line_of_sight {
            normalise(&mut line_of_sight);
        }
        for factors in &self.element_factors {
            for row in cascaded.rows_mut().chain(line_of_sight.rows_mut()) {
                multiply(row, factors, 1.0);
            }
        }
        ChannelTones { cascaded, line_of_sight, direct: self.direct }
    }

    /// scale · `hop` ⊙ the elements' factors: all of the channel but its other hop.
    pub(crate) fn with_elements(&self, mut hop: Matrix) -> Matrix {
        for row in hop.rows_mut() {
            row.iter_mut().for_each(|value| *value *= self.scale);
            for factors in &self.element_factors {
                multiply(row, factors, 1.0);
            }
        }
        hop
    }

    /// Σₙ |cₙ| on the first tone, before the norm and the factors: what a beam focused on c gets.
    pub(crate) fn focused_amplitude(&self) -> f32 {
        let (outgoing, incoming) = if self.starts_with_line_of_sight {
            (&self.outgoing.first_wave, &self.incoming.first_wave)
        } else {
            (&self.outgoing.whole, &self.incoming.whole)
        };
        product(outgoing.clone(), incoming, self.scale).row(0).iter().map(|c| c.norm()).sum()
    }
}

fn product(mut outgoing: Matrix, incoming: &Matrix, scale: f32) -> Matrix {
    for (row, factors) in outgoing.rows_mut().zip(incoming.rows()) {
        multiply(row, factors, scale);
    }
    outgoing
}
