//! A scheme that is kept from what it found a step ago.

use std::sync::Arc;

use crate::error::Result;
use crate::link::Link;
use crate::probe::Probe;
use crate::scheme::Scheme;
use crate::session::Session;

/// Hides [`Link::previous`] from a scheme, so that each step is a search from nothing.
pub struct Afresh(pub Arc<dyn Scheme>);

impl Scheme for Afresh {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        link.set_previous(None);
        self.0.align(link)
    }

    fn align_all(&self, links: &mut [Link]) -> Result<Vec<Probe>> {
        links.iter_mut().for_each(|link| link.set_previous(None));
        self.0.align_all(links)
    }

    fn start(&self) -> Option<Box<dyn Session + '_>> {
        Some(Box::new(Forgetful(self.0.start()?)))
    }

    /// Every step is like the first.
    fn budget(&self) -> Option<usize> {
        self.0.first_budget()
    }
}

struct Forgetful<'a>(Box<dyn Session + 'a>);

impl Session for Forgetful<'_> {
    fn align(&mut self, links: &mut [Link]) -> Result<Vec<Probe>> {
        links.iter_mut().for_each(|link| link.set_previous(None));
        self.0.align(links)
    }
}
