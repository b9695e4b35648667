//! What the search's model makes of readings that were taken already.

use std::borrow::Cow;

use xlris_base::Invalid;
use xlris_codebook::Beam;
use xlris_link::{Belief, Probe, Readings};

use crate::answer::ChannelEstimate;
use crate::hypotheses::Hypotheses;
use crate::prior::CellPrior;
use crate::record::SentProbe;
use crate::search::{MAX_BUDGET, PathSearch};

/// The model's account of some readings.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// The best beam for the channel that they point to.
    pub beam: Probe,
    /// What is believed of the user and of that beam.
    pub belief: Belief,
}

/// Fits the `readings` of some `beams`, in their order, as [`Bayes`](super::Bayes) would have.
///
/// To test a wiring, pass the beams as the surface would then have applied them, and compare
/// [`Belief::log_evidence`]. Beams that [`Bayes`](super::Bayes) did not design for these very
/// `hypotheses` need [`Hypotheses::on_whole_surface`].
pub fn explain(
    hypotheses: &Hypotheses,
    beams: &[Beam],
    readings: &Readings,
) -> Result<Explanation, Invalid> {
    let site = &hypotheses.site;
    let is_whole = beams.iter().all(|beam| beam.weights().len() == site.elements());
    if !is_whole || beams.len() != readings.len() || beams.len() > MAX_BUDGET {
        let problem = format!(
            "must be one for each of at most {MAX_BUDGET} beams of {} elements",
            site.elements()
        );
        return Err(Invalid::new("readings", problem));
    }
    if let Some(position) = readings.first_impossible() {
        let problem = format!("has a power at {position} that is negative or not finite");
        return Err(Invalid::new("readings", problem));
    }
    let mut search = PathSearch::new(hypotheses, Cow::Owned(CellPrior::of_user(hypotheses)), None);
    for (position, beam) in beams.iter().enumerate() {
        let excitation = hypotheses.aperture.excitation_of(&site.alphabet().round(beam));
        let reading = Readings::of(readings.kind(), vec![readings.amplitude(position)]);
        search.observe(&[SentProbe::new(hypotheses, excitation)], &reading);
    }
    search.update();
    let estimate = ChannelEstimate::new(&search);
    let beam = estimate.beam(&search);
    Ok(Explanation { belief: estimate.belief(&search, &beam), beam })
}
