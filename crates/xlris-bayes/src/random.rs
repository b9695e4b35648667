//! A baseline without feedback: random probes, and the search's posterior.

use std::borrow::Cow;
use std::sync::Arc;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use xlris_base::simd::phasor;
use xlris_base::{Invalid, within};
use xlris_codebook::Beam;
use xlris_link::{Link, Probe, Result, Scheme};

use crate::config::MAX_BUDGET;
use crate::hypotheses::Hypotheses;
use crate::paths::{PathModel, PathSearch, SentProbe};

/// Random phases in one round, then the posterior of [`Bayes`](super::Bayes). It needs no feedback,
/// and one round serves every user.
pub struct RandomProbes {
    model: PathModel,
    probes: Vec<Probe>,
    sent: Vec<SentProbe>,
}

impl RandomProbes {
    /// Draws the `budget` probes that every user gets.
    pub fn new(
        hypotheses: Arc<Hypotheses>,
        budget: usize,
        rng: &mut ChaCha8Rng,
    ) -> std::result::Result<Self, Invalid> {
        hypotheses.site.codebook()?;
        within("budget", budget, 1..=MAX_BUDGET)?;
        let model = PathModel::at_carrier(hypotheses.on_whole_surface());
        let site = &model.hypotheses.site;
        let mut probes = Vec::with_capacity(budget);
        let mut sent = Vec::with_capacity(budget);
        for _ in 0..budget {
            let phases = (0..site.elements()).map(|_| phasor(rng.random::<f32>() - 0.5));
            let beam = site.alphabet().round(&Beam::phase_of(phases.collect()));
            sent.push(SentProbe::new(&model, beam.clone(), true));
            probes.push(Probe::Beam(beam));
        }
        Ok(Self { model, probes, sent })
    }
}

impl Scheme for RandomProbes {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let mut search = PathSearch::new(&self.model, Cow::Borrowed(&self.model.prior));
        search.observe(&self.sent, &link.sound(&self.probes)?.by_probe(1));
        let mut answer = search.answer(false, 1.0);
        link.report(answer.belief);
        Ok(answer.shortlist.swap_remove(0))
    }

    fn budget(&self) -> Option<usize> {
        Some(self.probes.len())
    }
}
