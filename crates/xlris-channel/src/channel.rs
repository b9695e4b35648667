//! What a receiver meets: the product of both hops.

use num_complex::Complex32;
use xlris_base::{Matrix, energy, power};
use xlris_geometry::Point;

/// One user's channel. A pilot under the coefficients Γ arrives as Γᵀ·`cascaded` + `direct`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Channel {
    /// h: the product of both hops at each of the N elements, with every path and fault.
    pub cascaded: Vec<Complex32>,
    /// c: the line of sight alone, of norm 1 before the faults. Where no path is known to be the line
    /// of sight, it is the whole channel at that norm. `gain` and `focus` are measured on it.
    pub line_of_sight: Vec<Complex32>,
    /// d: what reaches the receiver without touching the surface.
    pub direct: Complex32,
    /// Where the user is, if that is known.
    pub position: Option<Point>,
    /// The same on each tone of a wide band. The fields above are the carrier's.
    pub tones: Option<ChannelTones>,
}

/// One user's channel on each of K tones, from the lowest up.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ChannelTones {
    /// h, K × N.
    pub cascaded: Matrix,
    /// c, K × N, with a mean ‖cₖ‖² of 1 before the faults.
    pub line_of_sight: Matrix,
    /// d, K values.
    pub direct: Vec<Complex32>,
}

impl Channel {
    /// A channel of which no path is known, from h (K × N) and d (K values).
    ///
    /// The middle tone stands for the carrier, which an even number of them leaves out.
    pub fn of_tones(cascaded: Matrix, direct: Vec<Complex32>) -> Self {
        let middle = cascaded.height() / 2;
        let at_carrier = cascaded.row(middle);
        let norm = power(at_carrier).sqrt().max(f32::MIN_POSITIVE);
        let mut channel = Self {
            cascaded: at_carrier.to_vec(),
            line_of_sight: at_carrier.iter().map(|value| value / norm).collect(),
            direct: direct[middle],
            position: None,
            tones: None,
        };
        if cascaded.height() > 1 {
            let mut line_of_sight = cascaded.clone();
            normalise(&mut line_of_sight);
            channel.tones = Some(ChannelTones { cascaded, line_of_sight, direct });
        }
        channel
    }

    /// h on each tone, as K rows of N. A narrow band has one.
    pub fn cascaded_rows(&self) -> &[Complex32] {
        self.tones.as_ref().map_or(&self.cascaded, |tones| tones.cascaded.values())
    }

    /// c on each tone, likewise.
    pub fn line_of_sight_rows(&self) -> &[Complex32] {
        self.tones.as_ref().map_or(&self.line_of_sight, |tones| tones.line_of_sight.values())
    }

    /// d on each tone.
    pub fn direct_values(&self) -> &[Complex32] {
        self.tones.as_ref().map_or(std::slice::from_ref(&self.direct), |tones| &tones.direct)
    }
}

/// Scales the rows together to a mean squared norm of 1.
pub(crate) fn normalise(rows: &mut Matrix) {
    let norm = (energy(rows.values()) / rows.height() as f64).sqrt() as f32;
    if norm > 0.0 {
        for row in rows.rows_mut() {
            for value in row {
                *value /= norm;
            }
        }
    }
}
