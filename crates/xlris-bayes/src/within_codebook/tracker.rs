//! Following a user within a codebook: a whole search first, and a few probes at each later step.

use xlris_base::{Invalid, argmax, ranked};
use xlris_geometry::GridShape;
use xlris_link::{Link, Probe, Result, Scheme, SchemeMemory, Session, TrainingSweeps, each_user};

use super::atlas::Atlas;
use super::mixture::RecordedPrior;
use super::particles::SweepFilter;
use super::search::{CodebookSearch, CodebookSearchConfig};

/// The search on recorded sweeps, which keeps its belief through an episode.
pub struct CodebookTracker {
    first: CodebookSearch<RecordedPrior>,
    atlas: Atlas,
}

impl CodebookTracker {
    /// The first step may spend `first_budget` pilots, and each later one those of `config`.
    /// It follows best where `sweeps` are in the order in which a moving user gave them.
    pub fn new(
        sweeps: &TrainingSweeps,
        shape: GridShape,
        config: CodebookSearchConfig,
        first_budget: usize,
    ) -> std::result::Result<Self, Invalid> {
        let search = CodebookSearch::new(RecordedPrior::mixture(sweeps, shape), sweeps, config)?;
        Ok(Self {
            first: search.with_first_budget(first_budget)?,
            atlas: Atlas::new(sweeps, shape),
        })
    }

    fn find(&self, link: &mut Link) -> Result<(Probe, SweepFilter<'_>)> {
        let found = self.first.search(link)?;
        let mut filter = SweepFilter::new(&self.atlas, link.rng());
        for (&column, &power) in found.probed.iter().zip(&found.powers) {
            filter.read(column, power);
        }
        Ok((self.first.probe(found.best), filter))
    }

    /// Rounds take turns: one asks where the user is, and the next whether a better codeword is near.
    fn follow(&self, filter: &mut SweepFilter, link: &mut Link) -> Result<Probe> {
        let CodebookSearchConfig { budget, probes_per_round, stop_at } = self.first.config;
        let budget = budget.min(self.atlas.shape.points());
        filter.advance(link.rng());
        let mut outlook = filter.outlook();
        let mut probed = Vec::with_capacity(budget);
        loop {
            let locates = link.cost().rounds.is_multiple_of(2);
            let mut worth = if locates { outlook.information } else { outlook.improvements };
            for &column in &probed {
                worth[column] = f32::NEG_INFINITY;
            }
            let round = ranked(&worth, probes_per_round.min(budget - probed.len()));
            let probes: Vec<Probe> = round.iter().map(|&column| self.first.probe(column)).collect();
            let readings = link.sound(&probes)?;
            for (position, &column) in round.iter().enumerate() {
                filter.read(column, readings.power(position));
            }
            probed.extend(round);

            outlook = filter.outlook();
            let best = argmax(outlook.gains.iter().copied());
            // One reading cannot tell a user who has moved from one who has faded.
            let is_enough = |share: f64| probed.len() > 1 && outlook.gains[best] >= share as f32;
            if probed.len() == budget || stop_at.is_some_and(is_enough) {
                return Ok(self.first.probe(best));
            }
        }
    }

    /// Its memory for so many `users` in an episode. Its atlas is as large as its first `search`.
    pub fn memory(search: SchemeMemory, users: usize) -> SchemeMemory {
        SchemeMemory {
            bytes: 2.0 * search.bytes,
            trial_bytes: (SweepFilter::BYTES * users) as f64,
            ..search
        }
    }
}

impl Scheme for CodebookTracker {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        self.first.align(link)
    }

    fn start(&self) -> Option<Box<dyn Session + '_>> {
        Some(each_user(|link| self.find(link), |filter, link| self.follow(filter, link)))
    }

    fn budget(&self) -> Option<usize> {
        self.first.budget()
    }

    fn first_budget(&self) -> Option<usize> {
        self.first.first_budget()
    }

    fn uses_previous(&self) -> bool {
        true
    }
}
