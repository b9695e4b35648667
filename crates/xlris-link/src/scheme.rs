//! What every scheme offers.

use std::ops::Range;

use crate::alignment::Found;
use crate::episode::{Budgets, Dispatch, Episodes};
use crate::error::Result;
use crate::link::Link;
use crate::probe::Probe;
use crate::session::Session;
use crate::site::Site;

/// A way to find a beam by spending pilots.
pub trait Scheme: Send + Sync {
    /// Finds the beam of one user.
    fn align(&self, link: &mut Link) -> Result<Probe>;

    /// Finds the beams of users who know nothing of one another. Override it to batch the work.
    fn align_all(&self, links: &mut [Link]) -> Result<Vec<Probe>> {
        let mut beams = Vec::with_capacity(links.len());
        for link in links {
            beams.push(self.align(link)?);
            // Only one user's probes are then held at a time.
            link.close();
        }
        Ok(beams)
    }

    /// Starts an episode, for a scheme that keeps something through it or serves its users together.
    fn start(&self) -> Option<Box<dyn Session + '_>> {
        None
    }

    /// The most pilots that one user's link lets it spend, if it promises a limit.
    fn budget(&self) -> Option<usize> {
        None
    }

    /// The same at an episode's first step, for a scheme that follows its user with fewer after that.
    fn first_budget(&self) -> Option<usize> {
        self.budget()
    }

    /// Whether it starts from [`Link::previous`] where there is one.
    fn uses_previous(&self) -> bool {
        false
    }

    /// Aligns one user within the scheme's budget, and says what that cost.
    fn run(&self, user: &mut dyn Connect) -> Result<Found> {
        let link = user.link();
        Ok(Episodes::start(self, link.site(), 0, 0..1, 1).step_on(vec![link])?[0].found(0))
    }
}

impl<'a> Episodes<'a> {
    /// The episodes `numbers` of a seed, each with `user_count` users, and at least one.
    pub fn start(
        scheme: &'a (impl Scheme + ?Sized),
        site: &'a Site,
        seed: u64,
        numbers: Range<usize>,
        user_count: usize,
    ) -> Self {
        let sessions: Option<Vec<_>> = numbers.clone().map(|_| scheme.start()).collect();
        let search = match sessions {
            Some(sessions) => Dispatch::Sessions(sessions),
            None => Dispatch::Stateless(Box::new(|links| scheme.align_all(links))),
        };
        let budgets = Budgets { first: scheme.first_budget(), later: scheme.budget() };
        Self::of(search, budgets, site, seed, numbers, user_count)
    }
}

/// A user that [`Scheme::run`] can align.
pub trait Connect {
    /// A fresh link to that user.
    fn link(&mut self) -> Link<'_>;
}

/// [`Scheme::align`] for a scheme whose real work is in [`Scheme::align_all`].
pub fn align_one(scheme: &impl Scheme, link: &mut Link) -> Result<Probe> {
    Ok(scheme.align_all(std::slice::from_mut(link))?.remove(0))
}
