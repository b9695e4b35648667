//! What every scheme offers.

use crate::belief::Belief;
use crate::cost::Cost;
use crate::error::Result;
use crate::link::Link;
use crate::probe::Probe;

/// A way to find a beam by spending pilots.
pub trait Scheme: Send + Sync {
    /// Finds the beam of one user.
    fn align(&self, link: &mut Link) -> Result<Probe>;

    /// Finds the beams of users who know nothing of one another. Override it to batch the work.
    fn align_all(&self, links: &mut [Link]) -> Result<Vec<Probe>> {
        links.iter_mut().map(|link| self.align(link)).collect()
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
        let mut link = user.link().with_budget(self.first_budget());
        let answer = self.align(&mut link)?;
        Ok(Found { beam: link.site().admit(&answer)?, cost: link.cost(), belief: link.belief() })
    }
}

/// What a scheme keeps through one episode: one surface with its faults, and its users.
pub trait Session {
    /// One step. Finds a beam for each of the episode's users, who come in the same order every time.
    fn align(&mut self, links: &mut [Link]) -> Result<Vec<Probe>>;
}

/// A user that [`Scheme::run`] can align.
pub trait Connect {
    /// A fresh link to that user.
    fn link(&mut self) -> Link<'_>;
}

/// A scheme's answer for one user.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    /// The beam, as the hardware applies it.
    pub beam: Probe,
    /// What it took.
    pub cost: Cost,
    /// What the scheme believes, if it says.
    pub belief: Option<Belief>,
}

/// [`Scheme::align`] for a scheme whose real work is in [`Scheme::align_all`].
pub fn align_one(scheme: &impl Scheme, link: &mut Link) -> Result<Probe> {
    Ok(scheme.align_all(std::slice::from_mut(link))?.remove(0))
}
