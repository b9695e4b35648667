//! A baseline without feedback: random probes, and the search's posterior.

use std::borrow::Cow;
use std::sync::Arc;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use xlris_base::simd::phasor;
use xlris_base::{Invalid, within};
use xlris_codebook::Beam;
use xlris_link::{Link, Probe, Result, Scheme};

use crate::answer::ChannelEstimate;
use crate::hypotheses::Hypotheses;
use crate::prior::CellPrior;
use crate::record::SentProbe;
use crate::search::{MAX_BUDGET, PathSearch};

/// Random phases in one round, then the posterior of [`Bayes`](super::Bayes). It needs no feedback,
/// and one round serves every user.
pub struct RandomProbes {
    hypotheses: Arc<Hypotheses>,
    prior: CellPrior,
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
        let hypotheses = hypotheses.on_whole_surface();
        let site = &hypotheses.site;
        let mut probes = Vec::with_capacity(budget);
        let mut sent = Vec::with_capacity(budget);
        for _ in 0..budget {
            let phases = (0..site.elements()).map(|_| phasor(rng.random::<f32>() - 0.5));
            let beam = site.alphabet().round(&Beam::phase_of(phases.collect()));
            SentProbe::push(&mut sent, &hypotheses, hypotheses.aperture.excitation_of(&beam));
            probes.push(Probe::Beam(beam));
        }
        Ok(Self { prior: CellPrior::of_user(&hypotheses), hypotheses, probes, sent })
    }
}

impl Scheme for RandomProbes {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let mut search = PathSearch::new(&self.hypotheses, Cow::Borrowed(&self.prior), None);
        search.observe(&self.sent, &link.sound(&self.probes)?);
        let estimate = ChannelEstimate::new(&search);
        let answer = Probe::near(estimate.codewords(&search)[0]);
        link.report(estimate.belief(&search, &answer));
        Ok(answer)
    }

    fn budget(&self) -> Option<usize> {
        Some(self.probes.len())
    }
}
