//! One round over a fixed list of probes.

use xlris_codebook::{BookId, Probe};
use xlris_geometry::{Invalid, within};

use super::lattice::Block;
use crate::{Link, MAX_PILOTS, Result, Scheme, Site};

/// Tries every probe of a list and keeps the strongest.
#[derive(Clone, Debug)]
pub struct Sweep {
    probes: Vec<Probe>,
}

impl Sweep {
    /// Every codeword of a book, identical ones included, as the paper counts them.
    pub fn of(site: &Site, book: BookId) -> std::result::Result<Self, Invalid> {
        let count = match book {
            BookId::Near => site.shape().points(),
            BookId::Far => site.for_beams()?.1.far.len(),
        };
        Ok(Self { probes: (0..count as u32).map(|index| Probe::Word(book, index)).collect() })
    }

    /// At most `budget` near codewords, evenly spaced over the grid of their indices.
    pub fn subset(site: &Site, budget: usize) -> std::result::Result<Self, Invalid> {
        let blocks = Block::whole(site.shape()).split(within("budget", budget, 1..=MAX_PILOTS)?);
        Ok(Self {
            probes: blocks.iter().map(|block| Probe::near(block.middle(site.shape()))).collect(),
        })
    }

    /// Any list of at least one probe.
    pub(crate) fn over(probes: Vec<Probe>) -> Self {
        Self { probes }
    }
}

impl Scheme for Sweep {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        Ok(self.probes[link.sound(&self.probes)?.strongest()].clone())
    }
}
