//! Two other schemes that fit the same model to their readings.

use std::sync::Arc;

use num_complex::Complex32;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use xlris_codebook::{Beam, Probe, argmax, dot};
use xlris_geometry::simd::phasor;
use xlris_geometry::{Invalid, within};

use super::answer::answer;
use super::belief::Belief;
use super::search::Search;
use super::{Hypotheses, MAX_BUDGET};
use crate::search::polar::{Fan, level_beam};
use crate::{Link, Result, Scheme, Site};

/// Beams as the hardware applies them, each with its folded form.
struct Repertoire {
    probes: Vec<Probe>,
    folded: Vec<Vec<Complex32>>,
}

impl Repertoire {
    fn new(site: &Site, hypotheses: &Hypotheses, beams: impl Iterator<Item = Beam>) -> Self {
        let rounded = beams.map(|beam| site.alphabet().round(&beam));
        let (folded, probes) = rounded
            .map(|beam| (hypotheses.folding.beam(beam.weights()), Probe::Beam(beam)))
            .unzip();
        Self { probes, folded }
    }
}

/// Random phases in one round, then the posterior of [`Bayes`](super::Bayes). It needs no feedback,
/// and one round serves every user.
pub struct RandomProbes {
    hypotheses: Arc<Hypotheses>,
    beams: Repertoire,
}

impl RandomProbes {
    /// Draws the `budget` probes that every user gets.
    pub fn new(
        site: &Site,
        hypotheses: Arc<Hypotheses>,
        budget: usize,
        rng: &mut ChaCha8Rng,
    ) -> std::result::Result<Self, Invalid> {
        let elements = site.for_beams()?.1.near.elements();
        let random =
            |_| Beam::phase_of((0..elements).map(|_| phasor(rng.random::<f32>() - 0.5)).collect());
        let beams = Repertoire::new(
            site,
            &hypotheses,
            (0..within("budget", budget, 1..=MAX_BUDGET)?).map(random),
        );
        Ok(Self { hypotheses, beams })
    }
}

impl Scheme for RandomProbes {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let mut search = Search::new(&self.hypotheses, Belief::new(&self.hypotheses));
        search.observe(&self.beams.folded, &link.sound(&self.beams.probes)?);
        Ok(answer(&self.hypotheses, link.site(), search.best(), false))
    }

    fn budget(&self) -> Option<usize> {
        Some(self.beams.probes.len())
    }
}

/// How [`ParametricMl`] works.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ParametricSettings {
    /// The pilots for one user.
    pub budget: usize,
    /// Focus on the estimate, as its authors do, and not on the codeword nearest that.
    pub off_grid: bool,
    /// Estimate a path that bypasses the surface too. Where there is none, that only costs gain.
    pub direct_path: bool,
}

impl Default for ParametricSettings {
    fn default() -> Self {
        Self { budget: 16, off_grid: false, direct_path: false }
    }
}

/// Haghshenas, Ramezani, Magarini and Björnson, arXiv 2308.10668: two wide beams, then in each round
/// the unused one of a set of orthogonal beams that gains most at the maximum-likelihood position.
pub struct ParametricMl {
    hypotheses: Arc<Hypotheses>,
    /// The two wide beams, then the orthogonal ones.
    beams: Repertoire,
    settings: ParametricSettings,
}

impl ParametricMl {
    /// Makes its beams for the site that `hypotheses` were made for.
    pub fn new(
        site: &Site,
        hypotheses: Arc<Hypotheses>,
        settings: ParametricSettings,
    ) -> std::result::Result<Self, Invalid> {
        within("budget", settings.budget, 1..=MAX_BUDGET)?;
        let layout = site.for_beams()?.0;
        let fan = Fan::new(layout);
        // A chirp across the surface spreads a beam over one half of the users' directions.
        let (low, high) = fan.sine_range();
        let wide = [0.25, 0.75].map(|share| {
            level_beam(
                layout,
                low + share * (high - low),
                fan.elevations()[fan.elevations().len() / 2],
                (high - low) / 2.0,
            )
        });
        let narrow =
            fan.directions().map(|(sine, elevation)| level_beam(layout, sine, elevation, 0.0));
        Ok(Self {
            beams: Repertoire::new(site, &hypotheses, wide.into_iter().chain(narrow)),
            hypotheses,
            settings,
        })
    }
}

impl Scheme for ParametricMl {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let (mut search, Repertoire { probes, folded }) = (
            Search::new(
                &self.hypotheses,
                Belief::of_likelihood_alone(&self.hypotheses, self.settings.direct_path),
            ),
            &self.beams,
        );
        let opening = self.settings.budget.min(2);
        search.observe(&folded[..opening], &link.sound(&probes[..opening])?);
        let mut unused: Vec<usize> = (2..probes.len()).collect();
        while search.pilots() < self.settings.budget {
            if unused.is_empty() {
                unused.extend(2..probes.len());
            }
            let estimate = search.best().likeliest_channel();
            let next = unused
                .remove(argmax(unused.iter().map(|&beam| dot(estimate, &folded[beam]).norm_sqr())));
            search.observe(&folded[next..=next], &link.sound(&probes[next..=next])?);
        }
        let estimate = search.best().likeliest_channel();
        Ok(if self.settings.off_grid {
            Probe::Beam(self.hypotheses.matched_beam(estimate))
        } else {
            Probe::near(self.hypotheses.best_codewords(estimate, 1)[0])
        })
    }

    fn budget(&self) -> Option<usize> {
        Some(self.settings.budget)
    }
}
