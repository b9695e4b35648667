//! One round over fixed probes.

use xlris_codebook::{BookId, Probe};
use xlris_geometry::{Invalid, within};

use super::lattice::Block;
use crate::{Link, MAX_PILOTS, Result, Scheme, Site};

/// Tries each of its probes and keeps the strongest.
#[derive(Clone, Debug)]
pub struct Sweep(Probes);

#[derive(Clone, Debug)]
enum Probes {
    Book(BookId),
    List(Vec<Probe>),
}

impl Sweep {
    /// Every codeword of a book, identical ones included, as the paper counts them.
    pub fn of(site: &Site, book: BookId) -> std::result::Result<Self, Invalid> {
        site.codewords(book).map(|_| Self(Probes::Book(book)))
    }

    /// At most `budget` near codewords, evenly spaced over the grid of their indices.
    pub fn subset(site: &Site, budget: usize) -> std::result::Result<Self, Invalid> {
        let blocks = Block::whole(site.shape()).split(within("budget", budget, 1..=MAX_PILOTS)?);
        Ok(Self::over(blocks.iter().map(|block| Probe::near(block.middle(site.shape()))).collect()))
    }

    /// Any list of at least one probe.
    pub(crate) fn over(probes: Vec<Probe>) -> Self {
        Self(Probes::List(probes))
    }
}

impl Scheme for Sweep {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        Ok(match &self.0 {
            Probes::Book(book) => Probe::Word(*book, link.sweep(*book)?.strongest() as u32),
            Probes::List(probes) => probes[link.sound(probes)?.strongest()].clone(),
        })
    }
}
