//! A scheme's way through some episodes, a step at a time.

use std::ops::Range;

use xlris_base::random::{Part, Purpose, Streams};
use xlris_geometry::Point;

use crate::belief::Belief;
use crate::cost::{Cost, shared_cost};
use crate::error::{Error, Result};
use crate::link::Link;
use crate::probe::Probe;
use crate::scheme::{Scheme, Session};
use crate::site::Site;
use crate::sounder::Sounder;
use crate::watcher::Watcher;

/// One step of one episode.
#[derive(Clone, Debug, PartialEq)]
pub struct Alignment {
    /// Each user's beam, as the hardware applies it.
    pub beams: Vec<Probe>,
    /// The pilots and rounds of all its users together.
    pub cost: Cost,
    /// What the scheme believes of each user, where it says.
    pub beliefs: Vec<Option<Belief>>,
    /// Where it takes each user to be, if it says, with a belief or without.
    pub positions: Vec<Option<Point>>,
}

/// Independent episodes that step side by side, so that a scheme without a [`Session`] can batch them.
///
/// It keeps each episode's session, and hands each user's beam to the next step as [`Link::previous`].
pub struct Episodes<'a> {
    scheme: &'a dyn Scheme,
    site: &'a Site,
    streams: Streams,
    numbers: Range<usize>,
    user_count: usize,
    step: usize,
    every_steps: usize,
    /// One for each episode, or none at all.
    sessions: Vec<Box<dyn Session + 'a>>,
    watcher: Option<&'a dyn Watcher>,
    previous: Vec<Probe>,
    beliefs: Vec<Option<Belief>>,
    positions: Vec<Option<Point>>,
}

impl<'a> Episodes<'a> {
    /// The episodes `numbers` of a seed, each with `user_count` users, and at least one.
    pub fn start(
        scheme: &'a dyn Scheme,
        site: &'a Site,
        seed: u64,
        numbers: Range<usize>,
        user_count: usize,
    ) -> Self {
        let sessions: Option<Vec<_>> = numbers.clone().map(|_| scheme.start()).collect();
        Self {
            scheme,
            site,
            streams: Streams::new(seed, Purpose::Test),
            numbers,
            user_count: user_count.max(1),
            step: 0,
            every_steps: 1,
            sessions: sessions.unwrap_or_default(),
            watcher: None,
            previous: Vec::new(),
            beliefs: Vec::new(),
            positions: Vec::new(),
        }
    }

    /// Aligns only at every so many steps. In between it holds the beams, and spends nothing.
    pub fn every(self, steps: usize) -> Self {
        Self { every_steps: steps.max(1), ..self }
    }

    /// Has a watcher see the search for the first episode's first user.
    pub fn watched_by(self, watcher: Option<&'a dyn Watcher>) -> Self {
        Self { watcher, ..self }
    }

    /// Aligns every user once. `sounders` has one for each, episode by episode.
    pub fn step(&mut self, sounders: &mut [Box<dyn Sounder + '_>]) -> Result<Vec<Alignment>> {
        let users = self.numbers.len() * self.user_count;
        if sounders.len() != users {
            return Err(Error::other(format!("{users} users have {} sounders", sounders.len())));
        }
        let mut costs = vec![Cost::default(); self.numbers.len()];
        if self.step.is_multiple_of(self.every_steps) {
            costs = self.align(sounders)?;
        }
        self.step += 1;

        let mut alignments = Vec::with_capacity(costs.len());
        for (number, cost) in costs.into_iter().enumerate() {
            let users = number * self.user_count..(number + 1) * self.user_count;
            alignments.push(Alignment {
                beams: self.previous[users.clone()].to_vec(),
                cost,
                beliefs: self.beliefs[users.clone()].to_vec(),
                positions: self.positions[users].to_vec(),
            });
        }
        Ok(alignments)
    }

    /// Renews the beams and the beliefs, and gives each episode's cost.
    fn align(&mut self, sounders: &mut [Box<dyn Sounder + '_>]) -> Result<Vec<Cost>> {
        let users = sounders.len();
        let mut links = Vec::with_capacity(users);
        for (user, sounder) in sounders.iter_mut().enumerate() {
            links.push(self.link(user, sounder.as_mut()));
        }

        let mut answers = Vec::with_capacity(users);
        if self.sessions.is_empty() {
            answers = one_each(self.scheme.align_all(&mut links)?, users)?;
        }
        for (session, links) in self.sessions.iter_mut().zip(links.chunks_mut(self.user_count)) {
            answers.extend(one_each(session.align(links)?, self.user_count)?);
        }
        self.previous = answers.iter().map(|beam| self.site.admit(beam)).collect::<Result<_>>()?;
        self.beliefs = links.iter().map(Link::belief).collect();
        self.positions = links.iter().map(Link::position).collect();
        Ok(links.chunks(self.user_count).map(cost).collect())
    }

    fn link<'b>(&self, user: usize, sounder: &'b mut dyn Sounder) -> Link<'b>
    where
        'a: 'b,
    {
        let episode = self.numbers.start + user / self.user_count;
        let index = (self.step as u64) << 32 | (user % self.user_count) as u64;
        let budget = if self.step == 0 { self.scheme.first_budget() } else { self.scheme.budget() };
        Link::new(self.site, sounder, self.streams.stream(Part::Scheme, index, episode as u64))
            .with_budget(budget)
            .with_previous(self.previous.get(user).cloned())
            .watched_by(if user == 0 { self.watcher } else { None })
            .at_step(self.step)
            .sharing(self.user_count > 1)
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
