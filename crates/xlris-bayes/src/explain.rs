//! What the search's model makes of readings that were taken already.

use std::borrow::Cow;
use std::sync::Arc;

use xlris_base::Invalid;
use xlris_codebook::Beam;
use xlris_link::{Belief, Probe, Readings};

use crate::config::MAX_BUDGET;
use crate::hypotheses::Hypotheses;
use crate::paths::{PathModel, PathSearch, SentProbe};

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
    let model = PathModel::at_carrier(Arc::new(hypotheses.clone()));
    let mut search = PathSearch::new(&model, Cow::Borrowed(&model.prior));
    for (position, beam) in beams.iter().enumerate() {
        let sent = SentProbe::new(&model, site.alphabet().round(beam), false);
        search
            .observe(&[sent], &[Readings::of(readings.kind(), vec![readings.amplitude(position)])]);
    }
    let mut answer = search.answer(true, 1.0);
    Ok(Explanation { belief: answer.belief, beam: answer.shortlist.swap_remove(0) })
}
