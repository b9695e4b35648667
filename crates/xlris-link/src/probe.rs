//! What a scheme asks the surface to do.

use xlris_codebook::{Beam, BookId};

/// A setting of the surface to measure, or to keep.
#[derive(Clone, Debug, PartialEq)]
pub enum Probe {
    /// A codeword, by its index.
    Word(BookId, u32),
    /// Any phases.
    Beam(Beam),
}

impl Probe {
    /// Codeword `index` of the near codebook.
    pub fn near(index: u32) -> Self {
        Self::Word(BookId::Near, index)
    }
}
