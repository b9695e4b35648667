//! The one loop: propose a round of probes, read it, and update each user's posterior.

use rand::rngs::ChaCha8Rng;
use xlris_geometry::Point;
use xlris_link::{Belief, Estimate, Link, Probe, Readings, Result, Session};

use crate::config::BayesConfig;

/// A model fits readings that it makes e to this power likelier than noise about a constant does.
pub(crate) const CONVINCING: f64 = 5.0;
/// The codewords that an answer compares in full.
pub(crate) const SHORTLIST: usize = 8;

/// What is believed of one user's channel.
pub(crate) trait Posterior {
    /// What it needs of a probe, worked out once for all users who hear that.
    type Sent;

    /// Takes in the beam that served the user a moment ago, before any reading.
    fn recall(&mut self, previous: &Probe);

    /// Lets a step of the episode pass.
    fn predict(&mut self, rng: &mut ChaCha8Rng);

    /// Up to `count` probes that serve all `users`, of the pilots that are `left`. It gives none if
    /// nothing remains to be probed.
    fn propose(
        users: &[&Self],
        count: usize,
        left: usize,
        rng: &mut ChaCha8Rng,
    ) -> Vec<(Probe, Self::Sent)>;

    /// Whether it reads each tone of a band, and not their mean power.
    fn reads_tones(&self) -> bool {
        false
    }

    /// Takes in a round: each probe with its readings.
    fn observe(&mut self, sent: &[Self::Sent], readings: &[Readings]);

    /// Whether it can vouch for so much `efficiency`.
    fn has_reached(&self, efficiency: f64) -> bool;

    /// Its answer to the readings so far.
    fn answer(&mut self) -> Conclusion;

    /// About `count` samples of where the user is, for a picture.
    fn places(&self, _count: usize) -> Vec<Point> {
        Vec::new()
    }
}

/// What a posterior calls for.
pub(crate) struct Conclusion {
    /// The best probe, and after a codeword the next best ones.
    pub shortlist: Vec<Probe>,
    pub belief: Belief,
    pub estimate: Option<Estimate>,
}

/// The users of one episode, each with a posterior that `start` makes.
pub(crate) struct Adaptive<P, Start> {
    config: BayesConfig,
    /// The first step's pilots, if the posteriors last from step to step.
    first_budget: Option<usize>,
    start: Start,
    users: Vec<P>,
}

impl<P: Posterior, Start: Fn() -> P> Adaptive<P, Start> {
    pub fn new(config: BayesConfig, first_budget: Option<usize>, start: Start) -> Self {
        Self { config, first_budget, start, users: Vec::new() }
    }
}

impl<P: Posterior, Start: Fn() -> P> Session for Adaptive<P, Start> {
    fn align(&mut self, links: &mut [Link]) -> Result<Vec<Probe>> {
        let mut config = self.config;
        if self.first_budget.is_some() && !self.users.is_empty() {
            for (user, link) in self.users.iter_mut().zip(&mut *links) {
                user.predict(link.rng());
            }
        } else {
            config.budget = self.first_budget.unwrap_or(config.budget);
            self.users.clear();
            for link in &*links {
                let mut user = (self.start)();
                if let Some(previous) = link.previous() {
                    user.recall(previous);
                }
                self.users.push(user);
            }
        }
        let sharing = if config.together { links.len().max(1) } else { 1 };
        let mut beams = Vec::with_capacity(links.len());
        for (users, links) in self.users.chunks_mut(sharing).zip(links.chunks_mut(sharing)) {
            beams.extend(search(&config, users, links)?);
        }
        Ok(beams)
    }
}

/// One step for `users` who all hear the same probes.
fn search<P: Posterior>(
    config: &BayesConfig,
    users: &mut [P],
    links: &mut [Link],
) -> Result<Vec<Probe>> {
    let checks = checking_pilots(config, &links[0]);
    let mut left = config.budget - checks;
    let mut searching: Vec<usize> = (0..users.len()).collect();
    while left > 0 && !searching.is_empty() {
        let served: Vec<&P> = searching.iter().map(|&user| &users[user]).collect();
        let round = P::propose(&served, config.probes_per_round.min(left), left, links[0].rng());
        if round.is_empty() {
            break;
        }
        left -= round.len();
        let (probes, sent): (Vec<Probe>, Vec<P::Sent>) = round.into_iter().unzip();
        for &number in &searching {
            let user = &mut users[number];
            let link = &mut links[number];
            link.show(false, &|count| user.places(count));
            let readings = if user.reads_tones() {
                link.sound_tones(&probes)?
            } else {
                link.sound(&probes)?.by_probe(1)
            };
            user.observe(&sent, &readings);
        }
        if let Some(enough) = config.stop_at {
            searching.retain(|&user| !users[user].has_reached(enough));
        }
    }

    let mut beams = Vec::with_capacity(users.len());
    for (user, link) in users.iter_mut().zip(links) {
        let Conclusion { mut shortlist, belief, estimate } = user.answer();
        link.show(true, &|count| user.places(count));
        link.report(belief);
        if let Some(estimate) = estimate {
            link.estimate(estimate);
        }
        let strongest = link.sound(&shortlist[..checks.min(shortlist.len())])?.strongest();
        beams.push(shortlist.swap_remove(strongest));
    }
    Ok(beams)
}

/// The last pilots, which read the codewords that look best. A lab's own codewords may be made for
/// another layout than the site's, and only a reading tells what they really bring.
fn checking_pilots(config: &BayesConfig, link: &Link) -> usize {
    let has_own_codebook = link.site().geometric().is_ok_and(|site| site.has_own_codebook());
    let count = (config.budget / SHORTLIST).min(SHORTLIST);
    if has_own_codebook && !config.off_grid && !config.together && count > 1 { count } else { 0 }
}
