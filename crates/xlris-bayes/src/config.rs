//! The scheme's keys.

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, within};
use xlris_link::Geometric;

/// The largest budget of a scheme that keeps every probe and reading.
pub const MAX_BUDGET: usize = 4096;

/// How [`Bayes`](super::Bayes) spends its pilots.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BayesConfig {
    /// The most pilots for one user.
    pub budget: usize,
    /// The probes that are sent before each feedback.
    pub probes_per_round: usize,
    /// Stop once this share of the best beam's power is expected.
    pub stop_at: Option<f64>,
    /// Answer with the best beam that the hardware can take, and not with a codeword.
    pub off_grid: bool,
    /// Aim each probe at the uncertainty of all users who share the surface.
    pub together: bool,
}

impl Default for BayesConfig {
    fn default() -> Self {
        Self { budget: 16, probes_per_round: 1, stop_at: None, off_grid: true, together: false }
    }
}

impl BayesConfig {
    /// Refuses impossible values.
    pub fn check(&self) -> std::result::Result<(), Invalid> {
        within("budget", self.budget, 1..=MAX_BUDGET)?;
        within("probes_per_round", self.probes_per_round, 1..=MAX_BUDGET)?;
        within("stop_at", self.stop_at.unwrap_or(1.0), 0.01..=1.0).map(drop)
    }

    /// The same, and an answer on the grid at a `site` that has no codebook.
    pub fn check_at(&self, site: &Geometric) -> std::result::Result<(), Invalid> {
        if !self.off_grid {
            site.codebook()?;
        }
        self.check()
    }
}
