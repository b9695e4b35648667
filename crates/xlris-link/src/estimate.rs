//! A scheme's estimate of a user's channel.

use xlris_base::{Complex32, Matrix};

/// The ĥ and d̂ for which a beam Γ would read d̂ + Γᵀĥ, in the readings' own unit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// ĥ: a row of N for each tone.
    pub cascaded: Matrix,
    /// d̂ on each tone.
    pub direct: Vec<Complex32>,
    /// Whether their common phase is the receiver's. A power meter or a drifting phase leaves it open.
    pub has_phase: bool,
}

impl Estimate {
    /// An estimate without a direct path.
    pub fn new(cascaded: Matrix, has_phase: bool) -> Self {
        Self { direct: vec![Complex32::ZERO; cascaded.height()], cascaded, has_phase }
    }

    /// The same, beside a direct path with a value on each tone.
    pub fn with_direct(self, direct: Vec<Complex32>) -> Self {
        Self { direct, ..self }
    }
}
