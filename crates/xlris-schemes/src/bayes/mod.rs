//! Adaptive search by Bayes' rule over where the user may be.

mod answer;
mod belief;
mod cells;
mod design;
mod hypotheses;
mod model;
mod pack;
mod rivals;
mod search;

use std::sync::Arc;

use self::answer::{answer, principal};
use self::belief::Belief;
pub use self::hypotheses::Hypotheses;
pub use self::rivals::{ParametricMl, ParametricSettings, RandomProbes};
use self::search::Search;
use serde::{Deserialize, Serialize};
use xlris_codebook::Probe;
use xlris_geometry::{Invalid, within};

use crate::scheme::align_one;
use crate::{Link, Result, Scheme};

/// The largest budget of a scheme that keeps every probe and reading.
pub const MAX_BUDGET: usize = 4096;

/// How [`Bayes`] spends its pilots.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BayesSettings {
    /// The most pilots for one user.
    pub budget: usize,
    /// The probes that are sent before each feedback.
    pub probes_per_round: usize,
    /// Stop once the posterior expects this share of the best gain.
    pub stop_at: Option<f64>,
    /// Answer with any beam, where that gains more than a codeword.
    pub off_grid: bool,
    /// Aim each probe at the doubts of all users who share the surface.
    pub together: bool,
}

impl Default for BayesSettings {
    fn default() -> Self {
        Self { budget: 16, probes_per_round: 1, stop_at: None, off_grid: false, together: false }
    }
}

impl BayesSettings {
    /// Refuses impossible values.
    pub fn check(&self) -> std::result::Result<(), Invalid> {
        within("budget", self.budget, 1..=MAX_BUDGET)?;
        within("probes_per_round", self.probes_per_round, 1..=MAX_BUDGET)?;
        within("stop_at", self.stop_at.unwrap_or(1.0), 0.01..=1.0).map(drop)
    }
}

/// Keeps a posterior over the user's place, probes where it is in doubt, and answers with the beam of
/// highest expected gain. It knows neither the noise power nor the unit of the readings, and finds
/// out by itself whether their phase is stable and whether a path bypasses the surface.
#[derive(Clone, Debug)]
pub struct Bayes {
    hypotheses: Arc<Hypotheses>,
    settings: BayesSettings,
}

impl Bayes {
    /// For links to the site that `hypotheses` were made for.
    pub fn new(
        hypotheses: Arc<Hypotheses>,
        settings: BayesSettings,
    ) -> std::result::Result<Self, Invalid> {
        settings.check()?;
        Ok(Self { hypotheses, settings })
    }

    /// Users who all hear the same probes.
    fn align_together(&self, links: &mut [Link]) -> Result<Vec<Probe>> {
        let (hypotheses, site) = (&*self.hypotheses, links[0].site());
        let mut searches: Vec<Search> =
            links.iter().map(|link| Search::new(hypotheses, self.prior(link))).collect();
        let mut doubting: Vec<usize> = (0..links.len()).collect();
        while let Some(&first) = doubting.first() {
            let remaining = self.settings.budget - searches[first].pilots();
            let count = self.settings.probes_per_round.min(remaining);
            let served: Vec<&Belief> =
                doubting.iter().map(|&user| searches[user].doubt()).collect();
            let (probes, folded) =
                design::next_round(hypotheses, site.alphabet(), &served, count, links[0].rng());
            for &user in &doubting {
                searches[user].observe(&folded, &links[user].sound(&probes)?);
                searches[user].reconsider(remaining - count);
            }
            doubting.retain(|&user| !self.is_done(&searches[user]));
        }
        Ok(searches
            .iter()
            .map(|search| answer(hypotheses, site, search.best(), self.settings.off_grid))
            .collect())
    }

    fn prior(&self, link: &Link) -> Belief<'_> {
        let mut belief = Belief::new(&self.hypotheses);
        if let Some((books, previous)) = link.site().books().zip(link.previous()) {
            belief.expect_near(&self.hypotheses.folding.beam(books.beam(previous).weights()));
        }
        belief
    }

    fn is_done(&self, search: &Search) -> bool {
        let is_sure = |enough: f64| {
            !search.is_contested() && principal(&search.best().draws(64, 0.5)).1 >= enough as f32
        };
        search.pilots() == self.settings.budget || self.settings.stop_at.is_some_and(is_sure)
    }
}

impl Scheme for Bayes {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        align_one(self, link)
    }

    fn align_all(&self, links: &mut [Link]) -> Result<Vec<Probe>> {
        let mut answers = Vec::with_capacity(links.len());
        for group in links.chunk_by_mut(|a, b| {
            self.settings.together && a.trial().is_some() && a.trial() == b.trial()
        }) {
            answers.extend(self.align_together(group)?);
        }
        Ok(answers)
    }

    fn budget(&self) -> Option<usize> {
        Some(self.settings.budget)
    }

    fn uses_previous(&self) -> bool {
        true
    }
}
