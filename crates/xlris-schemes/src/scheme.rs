//! What every scheme offers.

use xlris_codebook::Probe;

use crate::{Link, Result};

/// A way to find a beam by spending pilots.
pub trait Scheme: Send + Sync {
    /// Finds the beam of one user.
    fn align(&self, link: &mut Link) -> Result<Probe>;

    /// Finds the beams of many users, in their order. Override it to batch the work.
    ///
    /// Users who share a surface are neighbours in `links`, and have the same [`Link::trial`].
    fn align_all(&self, links: &mut [Link]) -> Result<Vec<Probe>> {
        links.iter_mut().map(|link| self.align(link)).collect()
    }

    /// The most pilots that one user's link lets it spend, if it promises a limit.
    fn budget(&self) -> Option<usize> {
        None
    }

    /// Whether it starts from [`Link::previous`] where there is one.
    fn uses_previous(&self) -> bool {
        false
    }
}

/// [`Scheme::align`] for a scheme whose real work is in [`Scheme::align_all`].
pub(crate) fn align_one(scheme: &impl Scheme, link: &mut Link) -> Result<Probe> {
    Ok(scheme.align_all(std::slice::from_mut(link))?.remove(0))
}
