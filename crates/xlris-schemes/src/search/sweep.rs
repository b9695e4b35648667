//! One round over fixed probes.

use xlris_base::{Invalid, within};
use xlris_link::{BookId, Link, MAX_PILOTS, Probe, Result, Scheme, Site};

use super::rectangle::Rectangle;

/// Tries each of its probes and keeps the strongest.
#[derive(Clone, Debug)]
pub struct Sweep(SweptProbes);

#[derive(Clone, Debug)]
enum SweptProbes {
    Book(BookId),
    List(Vec<Probe>),
}

impl Sweep {
    /// Every codeword of a book, identical ones included, as the paper counts them.
    pub fn of(site: &Site, book: BookId) -> std::result::Result<Self, Invalid> {
        site.codewords(book)?;
        Ok(Self(SweptProbes::Book(book)))
    }

    /// At most `budget` near codewords, evenly spaced over the grid of their indices.
    pub fn subset(site: &Site, budget: usize) -> std::result::Result<Self, Invalid> {
        let parts = Rectangle::whole(site.shape()).split(within("budget", budget, 1..=MAX_PILOTS)?);
        Self::over(parts.iter().map(|part| Probe::near(part.middle(site.shape()))).collect())
    }

    /// Any list of at least one probe.
    pub fn over(probes: Vec<Probe>) -> std::result::Result<Self, Invalid> {
        if probes.is_empty() {
            return Err(Invalid::new("probes", "is empty: a sweep needs at least one"));
        }
        Ok(Self(SweptProbes::List(probes)))
    }
}

impl Scheme for Sweep {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        Ok(match &self.0 {
            SweptProbes::Book(book) => Probe::Word(*book, link.strongest_in_sweep(*book)?),
            SweptProbes::List(probes) => probes[link.sound(probes)?.strongest()].clone(),
        })
    }
}
