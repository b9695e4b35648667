//! The tracking scheme: a search at the first step, and the filter from then on.

use std::sync::Arc;

use xlris_base::{Complex32, Invalid, within};
use xlris_codebook::Beam;
use xlris_link::{Geometric, Link, Probe, Result, Scheme, SchemeMemory, Session, each_user};

use super::cloud::particle_count;
use super::combined::Combined;
use super::follower::Follower;
use super::stage::Focus;
use super::waves::Waves;
use crate::config::BayesConfig;
use crate::hypotheses::Hypotheses;
use crate::scheme::Bayes;
use crate::search::MAX_BUDGET;

/// From this budget on, a step may hold a whole search beside the filter's few pilots.
const SEARCHING_BUDGET: usize = 16;
/// Two of those may read a combined beam, before the search and after it.
const FILTER_PILOTS: usize = 4;
/// Such a search is made at every so many steps, and at every other one while the user is lost.
const SEARCHING_PERIOD: usize = 8;

/// [`Bayes`] for a user who moves. It follows the strongest path's source with a particle filter, and
/// learns the user's speed, the path's strength and the noise as it goes. Where it has lost the user, its
/// probes widen until they find it again.
#[derive(Clone, Debug)]
pub struct Tracker {
    first: Bayes,
    /// The search within a later step, if the budget has room for one.
    again: Option<Bayes>,
    hypotheses: Arc<Hypotheses>,
    waves: Arc<Waves>,
    config: BayesConfig,
}

impl Tracker {
    /// Finds each user by `search` with `first_budget` pilots, and follows it with the search's own budget.
    pub fn new(search: Bayes, first_budget: usize) -> std::result::Result<Self, Invalid> {
        let config = search.config();
        Self::check(&config, first_budget)?;
        let hypotheses = search.hypotheses().clone();
        let mut again = None;
        if config.budget >= SEARCHING_BUDGET {
            again = Some(search.clone().with_budget(config.budget - FILTER_PILOTS));
        }
        let waves = Arc::new(Waves::new(&hypotheses.site));
        Ok(Self { first: search.with_budget(first_budget), again, hypotheses, waves, config })
    }

    /// Refuses what a tracker cannot do.
    pub fn check(config: &BayesConfig, first_budget: usize) -> std::result::Result<(), Invalid> {
        if config.together {
            let problem = "shares each probe among the users, and tracking aims it at one: remove \
                           it, or say `track = false`";
            return Err(Invalid::new("together", problem));
        }
        within("first_budget", first_budget, 1..=MAX_BUDGET).map(drop)
    }

    /// Its memory for so many `users` in an episode, with that of its `search`.
    pub fn memory(site: &Geometric, search: SchemeMemory, users: usize) -> SchemeMemory {
        const PARTICLE_BYTES: usize = 400;
        const TONE_BYTES: usize = 20;
        let [read, held] = Waves::tone_counts(site);
        let values = read * site.elements();
        let particles = particle_count(values);
        let working = particles * (size_of::<Complex32>() * values + 2 * PARTICLE_BYTES);
        let a_user = particles * PARTICLE_BYTES + 4 * size_of::<Complex32>() * site.elements();
        SchemeMemory {
            bytes: search.bytes + (TONE_BYTES * held * site.elements()) as f64,
            trial_bytes: search.trial_bytes + (working + users * a_user) as f64,
            ..search
        }
    }

    /// Runs a search, and starts a user from what it found.
    fn search(&self, search: &Bayes, link: &mut Link) -> Result<(Probe, TrackedUser)> {
        link.listen();
        let answer = search.align(link)?;
        let heard = link.take_heard();
        let beam = self.waves.site.beam(&answer);
        // A search by examples knows no place, so the beam's focus stands for it.
        let place_m = link.belief().and_then(|belief| belief.position).unwrap_or_else(|| {
            let aperture = &self.hypotheses.aperture;
            let row = self.hypotheses.row(&aperture.lit(&beam)[..aperture.window]);
            aperture.position(&self.hypotheses.brightest(&row))
        });
        let follower = Follower::new(&self.waves, &heard, place_m, link);

        let is_narrow = !self.waves.site.band().is_wide();
        let can_combine = self.config.off_grid && self.config.budget > 1 && is_narrow;
        let mut combined = None;
        if let (Some(source), true) = (&follower.found, can_combine) {
            combined = Combined::new(beam, source, &self.waves);
        }
        Ok((answer, TrackedUser { follower, combined, is_in_sight: true }))
    }

    fn later_step(&self, user: &mut TrackedUser, link: &mut Link) -> Result<Probe> {
        let period = if user.is_in_sight { SEARCHING_PERIOD } else { 2 };
        let mut is_due = link.step().is_multiple_of(period);
        let mut is_read = false;
        if let (Some(combined), true) = (&mut user.combined, user.is_in_sight) {
            combined.read(link)?;
            is_read = true;
            is_due = true;
        }
        let again = if is_due { self.again.as_ref() } else { None };
        let reserved = again.and_then(Bayes::budget).map_or(0, |budget| budget + 1);
        let pilots = link.remaining() - reserved;
        let focus = user.follower.step(&self.waves, &self.config, pilots, link)?;
        user.is_in_sight = focus.is_in_sight();
        let levels = &user.follower.levels;
        let power = levels.amplitude.powi(2);
        let single = self.waves.best_beam(&focus.source, focus.direct, power / levels.noise);

        let mut is_combining = false;
        if let (Some(combined), true) = (&mut user.combined, is_read && user.is_in_sight) {
            let signal = power * self.waves.power(&single, &focus.source, focus.direct);
            is_combining = combined.weigh(signal + levels.noise);
            user.combined.take_if(|combined| combined.is_outdone());
        }
        if let Some(search) = again {
            link.set_previous(Some(Probe::Beam(single.clone())));
            let (answer, found) = self.search(search, link)?;
            if found.follower.outdoes(&user.follower, &focus, &self.waves) {
                *user = found;
                return Ok(answer);
            }
            match (&mut user.combined, found.combined) {
                (Some(older), Some(mut newer)) => {
                    newer.read(link)?;
                    older.renew(newer);
                }
                (none @ None, newer) => *none = newer,
                (Some(_), None) => {}
            }
        }

        link.report(focus.belief(&self.waves));
        let beam = match &user.combined {
            Some(combined) if is_combining => combined.beam.clone(),
            _ => single,
        };
        Ok(self.answer(beam, &focus))
    }

    fn answer(&self, beam: Beam, focus: &Focus) -> Probe {
        if self.config.off_grid {
            return Probe::Beam(beam);
        }
        let channel = self.waves.channel(&focus.source);
        let best = self.hypotheses.codewords().best(&self.waves.site, &channel, Complex32::ZERO, 1);
        Probe::near(best[0])
    }
}

impl Scheme for Tracker {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        self.first.align(link)
    }

    fn start(&self) -> Option<Box<dyn Session + '_>> {
        Some(each_user(
            |link| self.search(&self.first, link),
            |user, link| self.later_step(user, link),
        ))
    }

    fn budget(&self) -> Option<usize> {
        Some(self.config.budget)
    }

    fn first_budget(&self) -> Option<usize> {
        self.first.budget()
    }

    fn uses_previous(&self) -> bool {
        true
    }
}

struct TrackedUser {
    follower: Follower,
    combined: Option<Combined>,
    is_in_sight: bool,
}
