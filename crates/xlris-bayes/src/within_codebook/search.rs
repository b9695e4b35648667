//! The search itself: probe what the prior says is most worth it, and ask again.

use xlris_base::{Invalid, argmax, ranked, within};
use xlris_link::{BookId, Link, Probe, Result, Scheme, SchemeMemory, TrainingSweeps};

use super::prior::{Assessment, SweepPrior};

/// The weight of a training sweep that a user's previous beam does not serve, against 1 for one that
/// it serves best.
const UNRELATED_WEIGHT: f32 = 0.01;

/// The level of the readings is unknown, so the first few cannot show that a user is a new one.
const LEAST_READINGS: usize = 4;
/// Fewer training sweeps cannot show how much users differ: with three of a measured surface, a search
/// that was sure of 0.95 got 0.7. It then spends its whole budget.
const LEAST_SWEEPS: usize = 6;

/// How a [`CodebookSearch`] spends its pilots.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CodebookSearchConfig {
    /// The most pilots for one user.
    pub budget: usize,
    /// The probes that are sent before each feedback.
    pub probes_per_round: usize,
    /// Stop once the prior expects this share of the best gain.
    pub stop_at: Option<f64>,
}

impl CodebookSearchConfig {
    /// One probe a round, until `budget` is spent.
    pub fn of_budget(budget: usize) -> Self {
        Self { budget, probes_per_round: 1, stop_at: None }
    }

    /// The largest budget: each reading is weighed against all before it.
    pub const MAX_BUDGET: usize = 512;

    /// Refuses impossible values.
    pub fn check(&self) -> std::result::Result<(), Invalid> {
        within("budget", self.budget, 1..=Self::MAX_BUDGET)?;
        within("probes_per_round", self.probes_per_round, 1..=crate::MAX_BUDGET)?;
        within("stop_at", self.stop_at.unwrap_or(1.0), 0.01..=1.0)?;
        Ok(())
    }

    /// The memory of a search with so many training `sweeps` over so many `codewords`. It and its
    /// prior hold their powers, their gains and their amplitudes.
    pub fn memory(sweeps: usize, codewords: usize) -> SchemeMemory {
        let bytes = 3.0 * size_of::<f32>() as f64 * sweeps as f64 * codewords as f64;
        SchemeMemory { bytes, ..SchemeMemory::default() }
    }
}

/// Probes codewords by index alone, as a recording and many a controller demand.
pub struct CodebookSearch<P> {
    prior: P,
    codewords: Vec<u32>,
    /// Each training sweep's power over its best.
    gains: Vec<Vec<f32>>,
    /// The column that serves the training users best.
    opening: usize,
    pub(super) config: CodebookSearchConfig,
    first_budget: usize,
}

/// The columns that a search read, with their powers, and its answer.
pub(super) struct Searched {
    pub probed: Vec<usize>,
    pub powers: Vec<f32>,
    pub best: usize,
}

impl<P: SweepPrior> CodebookSearch<P> {
    /// `prior` has learned from `sweeps`.
    pub fn new(
        prior: P,
        sweeps: &TrainingSweeps,
        config: CodebookSearchConfig,
    ) -> std::result::Result<Self, Invalid> {
        config.check()?;
        Ok(Self {
            prior,
            codewords: sweeps.codewords().to_vec(),
            gains: sweeps.gains().collect(),
            opening: sweeps.best_column(),
            config,
            first_budget: config.budget,
        })
    }

    /// The same search, with another budget at an episode's first step.
    pub fn with_first_budget(self, budget: usize) -> std::result::Result<Self, Invalid> {
        let first_budget = within("first_budget", budget, 1..=CodebookSearchConfig::MAX_BUDGET)?;
        Ok(Self { first_budget, ..self })
    }

    pub(super) fn probe(&self, column: usize) -> Probe {
        Probe::near(self.codewords[column])
    }

    fn previous_column(&self, link: &Link) -> Option<usize> {
        let Some(Probe::Word(BookId::Near, index)) = link.previous() else { return None };
        self.codewords.iter().position(|codeword| codeword == index)
    }

    /// `first`, and then each column that best serves the training users whom the others do not.
    fn first_round(&self, first: usize, size: usize, prior_weights: &[f32]) -> Vec<usize> {
        let mut round = vec![first];
        while round.len() < size {
            let mut improvements = vec![0.0; self.codewords.len()];
            for (gains, weight) in self.gains.iter().zip(prior_weights) {
                let served = round.iter().map(|&column| gains[column]).fold(0.0, f32::max);
                for (improvement, gain) in improvements.iter_mut().zip(gains) {
                    *improvement += weight * (gain - served).max(0.0);
                }
            }
            for &column in &round {
                improvements[column] = f32::NEG_INFINITY;
            }
            round.push(argmax(improvements));
        }
        round
    }

    pub(super) fn search(&self, link: &mut Link) -> Result<Searched> {
        let CodebookSearchConfig { budget, probes_per_round, stop_at } = self.config;
        let budget = if link.step() == 0 { self.first_budget } else { budget };
        let budget = budget.min(self.codewords.len());
        let previous = self.previous_column(link);
        let prior_weight = |gains: &Vec<f32>| match previous {
            Some(column) => UNRELATED_WEIGHT + gains[column].powi(4),
            None => 1.0,
        };
        let prior_weights: Vec<f32> = self.gains.iter().map(prior_weight).collect();
        let probe = |&column: &usize| self.probe(column);

        let first = previous.unwrap_or(self.opening);
        let mut round = self.first_round(first, probes_per_round.min(budget), &prior_weights);
        let mut probed = Vec::new();
        let mut powers = Vec::new();
        loop {
            let readings = link.sound(&round.iter().map(probe).collect::<Vec<_>>())?;
            powers.extend((0..round.len()).map(|position| readings.power(position)));
            probed.append(&mut round);
            let Assessment { mut acquisition, best, expected_gain } =
                self.prior.assess(&probed, &powers, &prior_weights);
            let can_tell = probed.len() >= LEAST_READINGS && self.gains.len() >= LEAST_SWEEPS;
            let is_sure = can_tell && stop_at.is_some_and(|enough| expected_gain >= enough as f32);
            if probed.len() == budget || is_sure {
                return Ok(Searched { best: probed[best], probed, powers });
            }
            for &column in &probed {
                acquisition[column] = f32::NEG_INFINITY;
            }
            round = ranked(&acquisition, probes_per_round.min(budget - probed.len()));
        }
    }
}

impl<P: SweepPrior> Scheme for CodebookSearch<P> {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        Ok(self.probe(self.search(link)?.best))
    }

    fn budget(&self) -> Option<usize> {
        Some(self.config.budget)
    }

    fn first_budget(&self) -> Option<usize> {
        Some(self.first_budget)
    }

    fn uses_previous(&self) -> bool {
        true
    }
}
