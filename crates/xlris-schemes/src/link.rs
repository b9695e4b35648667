//! A scheme's only way to the sounder.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use xlris_codebook::{BookId, Probe, Readings, SoundError, Sounder};

use crate::{Error, Result, Site};

/// The budget of a scheme that states none. It stops one that would never end.
pub const MAX_PILOTS: usize = 10_000_000;

/// What an alignment cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Probes made.
    pub pilots: usize,
    /// Batches of probes, each of which waited for the one before.
    pub rounds: usize,
}

/// One user's connection. It counts pilots and rounds, enforces the budget, rounds each beam to the
/// hardware's phases and hands out the scheme's random numbers.
pub struct Link<'a> {
    site: &'a Site,
    sounder: &'a mut dyn Sounder,
    rng: ChaCha8Rng,
    budget: usize,
    cost: Cost,
    trial: Option<u64>,
    previous: Option<Probe>,
    /// Each round's probes, kept only where the surface is shared.
    fingerprints: Vec<Vec<u64>>,
}

impl<'a> Link<'a> {
    /// The link of a user who has the surface alone.
    pub fn new(site: &'a Site, sounder: &'a mut dyn Sounder, rng: ChaCha8Rng) -> Self {
        Self {
            site,
            sounder,
            rng,
            budget: MAX_PILOTS,
            cost: Cost::default(),
            trial: None,
            previous: None,
            fingerprints: Vec::new(),
        }
    }

    /// As [`Self::new`], with random numbers from a seed.
    pub fn seeded(site: &'a Site, sounder: &'a mut dyn Sounder, seed: u64) -> Self {
        Self::new(site, sounder, ChaCha8Rng::seed_from_u64(seed))
    }

    /// Refuses any probe beyond `budget`, where there is one.
    pub fn with_budget(self, budget: Option<usize>) -> Self {
        Self { budget: budget.unwrap_or(MAX_PILOTS), ..self }
    }

    /// Tells the scheme the beam that served this user a moment ago, if one did.
    pub fn with_previous(self, previous: Option<Probe>) -> Self {
        Self { previous, ..self }
    }

    /// The beam that served this user a moment ago, if one did.
    pub fn previous(&self) -> Option<&Probe> {
        self.previous.as_ref()
    }

    /// Marks this user as one of several who share the surface in `trial`.
    pub fn sharing(self, trial: u64) -> Self {
        Self { trial: Some(trial), ..self }
    }

    /// The trial in which this user shares the surface with others, if there are others.
    pub fn trial(&self) -> Option<u64> {
        self.trial
    }

    /// What is known of the hardware.
    pub fn site(&self) -> &'a Site {
        self.site
    }

    /// The scheme's random numbers for this user.
    pub fn rng(&mut self) -> &mut ChaCha8Rng {
        &mut self.rng
    }

    /// The pilots that are left.
    pub fn remaining(&self) -> usize {
        self.budget - self.cost.pilots
    }

    /// What this user's alignment has cost so far.
    pub fn cost(&self) -> Cost {
        self.cost
    }

    /// Spends one round, and one pilot on each probe. No probes cost nothing.
    pub fn sound(&mut self, probes: &[Probe]) -> Result<Readings> {
        if probes.is_empty() {
            return Ok(Readings::of(self.site.readings(), Vec::new()));
        }
        let rounded: Vec<Probe>;
        let probes = if self.site.alphabet().is_continuous() {
            probes.iter().try_for_each(|probe| self.site.check(probe))?;
            probes
        } else {
            rounded = probes.iter().map(|probe| self.site.admit(probe)).collect::<Result<_>>()?;
            &rounded
        };
        self.spend(probes.iter().map(fingerprint), |sounder| sounder.sound(probes))
    }

    /// Spends one round on every codeword of a book, in the order of their indices.
    pub fn sweep(&mut self, book: BookId) -> Result<Readings> {
        let count = self.site.codewords(book)?;
        self.spend(
            (0..count as u32).map(|index| fingerprint(&Probe::Word(book, index))),
            |sounder| sounder.sweep(book, count),
        )
    }

    fn spend(
        &mut self,
        fingerprints: impl ExactSizeIterator<Item = u64>,
        sound: impl FnOnce(&mut dyn Sounder) -> std::result::Result<Readings, SoundError>,
    ) -> Result<Readings> {
        let count = fingerprints.len();
        if count > self.remaining() {
            return Err(Error::OverBudget { asked: self.cost.pilots + count, budget: self.budget });
        }
        let readings = sound(self.sounder)?;
        if readings.len() != count {
            let cause = format!("the sounder gave {} readings for {count} probes", readings.len());
            return Err(SoundError::Failed(cause.into()).into());
        }
        self.cost.pilots += count;
        self.cost.rounds += 1;
        if self.trial.is_some() {
            self.fingerprints.push(fingerprints.collect());
        }
        Ok(readings)
    }

    /// What it cost to align users who share a surface.
    ///
    /// Their rounds run side by side, and a probe that several of them ask for in the same round is
    /// sent once, since each hears it on a subcarrier of its own.
    pub fn shared_cost(links: &[Self]) -> Cost {
        if let [alone] = links {
            return alone.cost;
        }
        let rounds = links.iter().map(|link| link.cost.rounds).max().unwrap_or(0);
        let asked = |round| {
            links.iter().filter_map(|link| link.fingerprints.get(round)).collect::<Vec<_>>()
        };
        Cost { pilots: (0..rounds).map(|round| union_size(asked(round))).sum(), rounds }
    }
}

/// The fewest pilots that give every user each probe as often as it asked.
fn union_size(mut requests: Vec<&Vec<u64>>) -> usize {
    requests.dedup();
    if let [same] = requests[..] {
        return same.len();
    }
    let mut needed: HashMap<u64, usize> = HashMap::new();
    for request in requests {
        let mut sorted = request.clone();
        sorted.sort_unstable();
        for repeats in sorted.chunk_by(|a, b| a == b) {
            let most = needed.entry(repeats[0]).or_default();
            *most = repeats.len().max(*most);
        }
    }
    needed.values().sum()
}

fn fingerprint(probe: &Probe) -> u64 {
    match probe {
        Probe::Word(book, index) => (*book as u64) << 32 | u64::from(*index),
        Probe::Beam(beam) => {
            let mut hasher = DefaultHasher::new();
            bytemuck::cast_slice::<_, u32>(beam.weights()).hash(&mut hasher);
            hasher.finish()
        }
    }
}
