//! The one driver of schemes: for a study, for Python, for a single user and for a live surface.

use std::ops::Range;

use xlris_base::random::{Part, Purpose, Streams};

use crate::alignment::{Alignment, Cadence};
use crate::cost::{Cost, shared_cost};
use crate::error::{Error, Result};
use crate::link::Link;
use crate::probe::Probe;
use crate::session::Session;
use crate::site::Site;
use crate::sounder::Sounder;
use crate::watcher::Watcher;

/// A scheme without a session searches anew after each so many alignments that lost its user.
const LOST_STEPS: usize = 8;

/// Independent episodes that step side by side, so that a scheme without a [`Session`] can batch them.
///
/// It keeps each episode's session, gives each link its budget, and hands each user's beam to the next
/// step as [`Link::previous`]. A user is lost while its [`Belief`](crate::Belief) does not fit the
/// model, or while the caller [does not trust](Self::judge) its beam. A session finds a lost user by
/// itself. Any other scheme goes on from the last trusted beam, and searches anew after every 8 lost steps.
pub struct Episodes<'a> {
    site: &'a Site,
    streams: Streams,
    first_episode: usize,
    watcher: Option<&'a dyn Watcher>,
    cadence: Cadence,
    state: EpisodeState<'a>,
}

type AlignAll<'a> = dyn Fn(&mut [Link]) -> Result<Vec<Probe>> + 'a;

pub(crate) enum Dispatch<'a> {
    /// One for each episode.
    Sessions(Vec<Box<dyn Session + 'a>>),
    Stateless(Box<AlignAll<'a>>),
}

pub(crate) struct Budgets {
    pub first: Option<usize>,
    pub later: Option<usize>,
}

struct EpisodeState<'a> {
    search: Dispatch<'a>,
    budgets: Budgets,
    user_count: usize,
    /// One for each user, episode by episode.
    trails: Vec<Trail>,
}

/// What a user's earlier steps leave to the next.
#[derive(Clone, Default)]
struct Trail {
    /// The last answer, or the beam that the caller trusted in its place.
    latest: Option<Probe>,
    is_latest_trusted: bool,
    /// The last trusted beam before that, and the steps between the two.
    trusted: Option<Probe>,
    lost_steps: usize,
}

impl<'a> Episodes<'a> {
    pub(crate) fn of(
        search: Dispatch<'a>,
        budgets: Budgets,
        site: &'a Site,
        seed: u64,
        numbers: Range<usize>,
        user_count: usize,
    ) -> Self {
        let user_count = user_count.max(1);
        let trails = vec![Trail::default(); numbers.len() * user_count];
        Self {
            site,
            streams: Streams::new(seed, Purpose::Test),
            first_episode: numbers.start,
            watcher: None,
            cadence: Cadence::every(1),
            state: EpisodeState { search, budgets, user_count, trails },
        }
    }

    /// Aligns only at every so many steps. In between it holds the beams, and spends nothing.
    pub fn every(self, steps: usize) -> Self {
        Self { cadence: Cadence::every(steps), ..self }
    }

    /// Has a watcher see the search for the first episode's first user.
    pub fn watched_by(self, watcher: Option<&'a dyn Watcher>) -> Self {
        Self { watcher, ..self }
    }

    /// The number of the next step.
    pub fn next_step(&self) -> usize {
        self.cadence.step()
    }

    /// Takes one step. `sounders` has one for each user, episode by episode.
    pub fn step(&mut self, sounders: &mut [Box<dyn Sounder + '_>]) -> Result<Vec<Alignment>> {
        let user_count = self.state.user_count;
        let mut links = Vec::with_capacity(sounders.len());
        for (user, sounder) in sounders.iter_mut().enumerate() {
            let episode = self.first_episode + user / user_count;
            let index = (self.next_step() as u64) << 32 | (user % user_count) as u64;
            let rng = self.streams.stream(Part::Scheme, index, episode as u64);
            let watcher = if user == 0 { self.watcher } else { None };
            links.push(Link::new(self.site, sounder.as_mut(), rng).watched_by(watcher));
        }
        self.step_on(links)
    }

    /// The same on fresh links of the caller's, which bring their own random numbers.
    pub fn step_on(&mut self, links: Vec<Link>) -> Result<Vec<Alignment>> {
        let step = self.next_step();
        self.cadence.advance(|| self.state.align(links, step))
    }

    /// Overrules the scheme's belief in its last answer for a user: with the beam that is trusted, which
    /// may be another one, or with none. Before the first step, it gives the beam to start from.
    pub fn judge(&mut self, user: usize, trusted: Option<Probe>) {
        let trail = &mut self.state.trails[user];
        trail.is_latest_trusted = trusted.is_some();
        trail.latest = trusted.or(trail.latest.take());
    }
}

impl EpisodeState<'_> {
    fn align(&mut self, links: Vec<Link>, step: usize) -> Result<Vec<Alignment>> {
        let users = self.trails.len();
        if links.len() != users {
            return Err(Error::other(format!("{users} users have {} sounders", links.len())));
        }
        let mut links: Vec<Link> = links
            .into_iter()
            .enumerate()
            .map(|(user, link)| self.prepared(link, user, step))
            .collect();

        let mut answers = Vec::with_capacity(users);
        match &mut self.search {
            Dispatch::Stateless(align_all) => answers = one_each(align_all(&mut links)?, users)?,
            Dispatch::Sessions(sessions) => {
                for (session, links) in sessions.iter_mut().zip(links.chunks_mut(self.user_count)) {
                    answers.extend(one_each(session.align(links)?, self.user_count)?);
                    for link in links {
                        link.close();
                    }
                }
            }
        }
        for ((answer, link), trail) in answers.iter_mut().zip(&links).zip(&mut self.trails) {
            *answer = link.site().admit(answer)?;
            trail.latest = Some(answer.clone());
            trail.is_latest_trusted = link.belief().is_none_or(|belief| belief.fits_model);
        }

        let episodes = answers.chunks(self.user_count).zip(links.chunks_mut(self.user_count));
        let alignment = |(beams, links): (&[Probe], &mut [Link])| Alignment {
            beams: beams.to_vec(),
            cost: cost(links),
            beliefs: links.iter().map(Link::belief).collect(),
            positions: links.iter().map(Link::position).collect(),
            position_bounds_m: links.iter_mut().map(Link::close).collect(),
            estimates: links.iter().map(Link::estimated).collect(),
            own_metrics: links.iter().map(|link| link.own_metrics().clone()).collect(),
        };
        Ok(episodes.map(alignment).collect())
    }

    /// A user's link with its budget and the beam to start from.
    fn prepared<'b>(&mut self, link: Link<'b>, user: usize, step: usize) -> Link<'b> {
        let trail = &mut self.trails[user];
        if trail.is_latest_trusted {
            trail.trusted.clone_from(&trail.latest);
            trail.lost_steps = 0;
        } else if step > 0 {
            trail.lost_steps += 1;
        }
        let is_long_lost = trail.lost_steps > 0 && trail.lost_steps.is_multiple_of(LOST_STEPS);
        let budget = if step == 0 { self.budgets.first } else { self.budgets.later };
        let (budget, previous) = match self.search {
            Dispatch::Sessions(_) => (budget, trail.latest.clone()),
            Dispatch::Stateless(_) if is_long_lost => (self.budgets.first, None),
            Dispatch::Stateless(_) => (budget, trail.trusted.clone()),
        };
        link.with_budget(budget).with_previous(previous).at_step(step).sharing(self.user_count > 1)
    }
}

fn one_each(beams: Vec<Probe>, users: usize) -> Result<Vec<Probe>> {
    if beams.len() != users {
        return Err(Error::other(format!("it gave {} beams for {users} users", beams.len())));
    }
    Ok(beams)
}

fn cost(links: &[Link]) -> Cost {
    match links {
        [alone] => alone.cost(),
        _ => shared_cost(&links.iter().filter_map(Link::rounds).collect::<Vec<_>>()),
    }
}
