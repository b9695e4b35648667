//! Searches that stay within a codebook, and learn from other users' whole sweeps.

mod amplitude;
mod mixture;

pub use amplitude::SimulatedPrior;
pub use mixture::RecordedPrior;
use xlris_codebook::{BookId, Probe, argmax};
use xlris_geometry::{Invalid, within};

use crate::bayes::BayesSettings;
use crate::{Link, Result, Scheme, Sweeps};

/// The largest budget: each reading is weighed against all before it.
const MAX_BUDGET: usize = 512;

/// What training sweeps say about a new one.
pub trait SweepPrior: Send + Sync {
    /// From the linear `power` read at the columns `probed`: how much each column is worth probing, and
    /// which of `probed` is likely the best. `favour` is a factor on each training sweep's probability.
    fn assess(&self, probed: &[usize], power: &[f32], favour: &[f32]) -> Assessment;
}

/// What the readings so far call for.
pub struct Assessment {
    /// For each column; higher is better.
    pub worth: Vec<f32>,
    /// A position among the probed columns.
    pub best: usize,
    /// The share of the best gain that it is expected to have.
    pub expected_gain: f32,
}

/// Probes codewords by index alone, as a recording and many a controller demand.
pub struct CodebookSearch<P> {
    prior: P,
    codewords: Vec<u32>,
    /// Each training sweep's power over its best.
    gains: Vec<Vec<f32>>,
    /// The column that serves the training users best.
    opening: usize,
    settings: BayesSettings,
}

impl<P: SweepPrior> CodebookSearch<P> {
    /// `prior` has learned from `sweeps`.
    pub fn new(
        prior: P,
        sweeps: &Sweeps,
        settings: BayesSettings,
    ) -> std::result::Result<Self, Invalid> {
        check(&settings)?;
        let best = sweeps.best_on_average();
        let opening = sweeps.codewords.iter().position(|&codeword| codeword == best).unwrap_or(0);
        Ok(Self {
            prior,
            codewords: sweeps.codewords.clone(),
            gains: sweeps.gains().collect(),
            opening,
            settings,
        })
    }

    fn previous_column(&self, link: &Link) -> Option<usize> {
        let Some(Probe::Word(BookId::Near, index)) = link.previous() else { return None };
        self.codewords.iter().position(|codeword| codeword == index)
    }
}

/// Refuses the settings that need more than codewords.
pub fn check(settings: &BayesSettings) -> std::result::Result<(), Invalid> {
    settings.check()?;
    within("budget", settings.budget, 1..=MAX_BUDGET)?;
    match [("off_grid", settings.off_grid), ("together", settings.together)]
        .into_iter()
        .find(|(_, is_set)| *is_set)
    {
        Some((key, _)) => Err(Invalid::new(
            key,
            "needs free beams, and a search with a `prior` has only codewords: remove it",
        )),
        None => Ok(()),
    }
}

impl<P: SweepPrior> Scheme for CodebookSearch<P> {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let (budget, previous) =
            (self.settings.budget.min(self.codewords.len()), self.previous_column(link));
        let favour: Vec<f32> = self
            .gains
            .iter()
            .map(|gains| previous.map_or(1.0, |column| 0.01 + gains[column].powi(4)))
            .collect();
        let (mut probed, mut power, mut round) =
            (Vec::new(), Vec::new(), vec![previous.unwrap_or(self.opening)]);
        loop {
            self.fill(
                &mut round,
                &probed,
                budget.min(probed.len() + self.settings.probes_per_round) - probed.len(),
                &favour,
            );
            let readings = link.sound(
                &round
                    .iter()
                    .map(|&column| Probe::near(self.codewords[column]))
                    .collect::<Vec<_>>(),
            )?;
            power.extend((0..round.len()).map(|position| readings.power(position)));
            probed.append(&mut round);
            let Assessment { mut worth, best, expected_gain } =
                self.prior.assess(&probed, &power, &favour);
            if probed.len() == budget
                || self.settings.stop_at.is_some_and(|enough| expected_gain >= enough as f32)
            {
                return Ok(Probe::near(self.codewords[probed[best]]));
            }
            probed.iter().for_each(|&column| worth[column] = f32::NEG_INFINITY);
            round = xlris_codebook::ranked(
                &worth,
                self.settings.probes_per_round.min(budget - probed.len()),
            );
        }
    }

    fn budget(&self) -> Option<usize> {
        Some(self.settings.budget)
    }

    fn uses_previous(&self) -> bool {
        true
    }
}

impl<P> CodebookSearch<P> {
    /// Fills the first round with the columns that serve the training users whom the others do not.
    fn fill(&self, round: &mut Vec<usize>, probed: &[usize], size: usize, favour: &[f32]) {
        while round.len() < size {
            let mut worth = vec![0.0; self.codewords.len()];
            for (gains, favour) in self.gains.iter().zip(favour) {
                let served = round.iter().map(|&column| gains[column]).fold(0.0, f32::max);
                worth
                    .iter_mut()
                    .zip(gains)
                    .for_each(|(worth, gain)| *worth += favour * (gain - served).max(0.0));
            }
            round.iter().chain(probed).for_each(|&column| worth[column] = -1.0);
            round.push(argmax(worth));
        }
    }
}

/// `count` systematic samples by log-probability: each distinct position with its share of them.
fn systematic(log_weights: &[f64], count: usize) -> Vec<(usize, f32)> {
    let highest = log_weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let weights: Vec<f64> = log_weights.iter().map(|log| (log - highest).exp()).collect();
    let (scale, mut reached) = (count as f64 / weights.iter().sum::<f64>(), 0.5f64);
    let hits = |(position, weight): (usize, &f64)| {
        let before = reached.floor();
        reached += weight * scale;
        (position, ((reached.floor() - before) / count as f64) as f32)
    };
    weights.iter().enumerate().map(hits).filter(|(_, share)| *share > 0.0).collect()
}
