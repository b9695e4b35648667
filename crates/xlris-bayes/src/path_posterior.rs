//! The posterior over paths under the loop: a search at the first step, and a tracker from then on.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use rand::rngs::ChaCha8Rng;
use xlris_geometry::Point;
use xlris_link::{PosteriorKind, Probe, Readings};

use crate::adaptive::{CONVINCING, Conclusion, Posterior};
use crate::config::BayesConfig;
use crate::hypotheses::Hypotheses;
use crate::paths::{
    self, Leftover, Outcomes, PathModel, PathSearch, PathState, Phases, SentProbe, Uncertainty,
};
use crate::track::PathTracker;
use crate::tuning;

/// What the searches for all users of a site start from.
#[derive(Debug)]
pub(crate) struct PathPrior {
    pub model: PathModel,
    /// Its rivals, once a user's readings have called it in doubt.
    rivals: OnceLock<Vec<PathModel>>,
}

impl PathPrior {
    pub fn new(hypotheses: Arc<Hypotheses>) -> Self {
        Self { model: PathModel::new(hypotheses), rivals: OnceLock::new() }
    }
}

enum PathStage<'a> {
    Searching(Box<PathSearch<'a>>),
    Tracking(Box<PathTracker<'a>>),
}

pub(crate) struct PathPosterior<'a> {
    prior: &'a PathPrior,
    config: BayesConfig,
    /// How many steps after its pilots a beam is used.
    lead: f64,
    stage: PathStage<'a>,
    /// The pilots at which the model was last set against its rivals.
    challenged: usize,
}

impl<'a> PathPosterior<'a> {
    pub fn new(prior: &'a PathPrior, config: BayesConfig, lead: f64) -> Self {
        let search = PathSearch::new(&prior.model, Cow::Borrowed(&prior.model.prior));
        Self { prior, config, lead, stage: PathStage::Searching(Box::new(search)), challenged: 0 }
    }

    fn state(&self) -> &PathState<'a> {
        match &self.stage {
            PathStage::Searching(search) => &search.state,
            PathStage::Tracking(tracker) => &tracker.state,
        }
    }

    /// The efficiency of a beam for the known paths.
    fn efficiency(&self) -> Outcomes {
        match &self.stage {
            PathStage::Searching(search) => search.efficiency(1.0),
            PathStage::Tracking(tracker) => tracker.efficiency(),
        }
    }

    /// Whether the next probes should tell noise from what is missing. That only serves the expected
    /// efficiency, so it waits until the doubt holds up a stop, or few pilots are `left`.
    fn is_verifying(&self, left: usize) -> bool {
        let state = self.state();
        if !self.config.off_grid || state.known.is_none() {
            return false;
        }
        let is_ending = left as f64 * tuning::PILOTS_A_REPEAT <= (state.record.len() + left) as f64;
        is_ending || self.config.stop_at.is_some_and(|enough| self.efficiency().mean() >= enough)
    }

    /// A probe to read again, where no empty taps show the noise and it is the less well known.
    fn repeat(&self) -> Option<SentProbe> {
        let PathState { model, record, missing, .. } = self.state();
        let Leftover { residuals, noise, .. } = missing.leftover;
        let repeats = (record.repeats.len() as f64).max(noise.freedom);
        if model.tones.noise_floor(&record.readings).is_some() || 2.0 * repeats > residuals.freedom
        {
            return None;
        }
        let is_new = |pilot: &usize| {
            record.probes[*pilot].is_exploring && !record.repeats.as_flattened().contains(pilot)
        };
        (0..record.len()).rev().find(is_new).map(|pilot| record.probes[pilot].clone())
    }

    /// Where the paths leave much more than they should, goes on under a model that makes the readings
    /// far likelier. A free phase in each pilot can hide wrong paths, so a stable one gets a fresh start.
    fn challenge(&mut self) {
        let PathStage::Searching(search) = &mut self.stage else { return };
        let state = &search.state;
        self.challenged = state.record.len();
        let expected = state.model.hypotheses.map.as_ref().map_or(0.0, |map| map.unexplained());
        let own = state.model.number;
        let mut models = Vec::new();
        if state.known.is_none() || state.missing.share() >= 0.15 + expected {
            let model = &self.prior.model;
            models.extend(self.prior.rivals.get_or_init(|| model.rivals()).iter().chain([model]));
            models.retain(|model| model.number != own);
        }
        if state.known.as_ref().is_some_and(|known| known.fit.phases == Phases::Drifting) {
            models.push(state.model);
        }
        for model in models {
            let rival =
                PathSearch::of_record(model, search.state.record.under(model), model.number == own);
            if rival.log_evidence() > search.log_evidence().max(0.0) + CONVINCING {
                **search = rival;
            }
        }
    }
}

impl Posterior for PathPosterior<'_> {
    type Sent = SentProbe;

    fn recall(&mut self, previous: &Probe) {
        let model = &self.prior.model;
        let excitation = model.aperture().lit(&model.hypotheses.site.beam(previous));
        let near = model.prior.near(&model.hypotheses, &excitation[..model.aperture().window]);
        self.stage = PathStage::Searching(Box::new(PathSearch::new(model, Cow::Owned(near))));
    }

    fn predict(&mut self, rng: &mut ChaCha8Rng) {
        match &mut self.stage {
            PathStage::Searching(search) => {
                self.stage =
                    PathStage::Tracking(Box::new(PathTracker::new(search, self.lead, rng)));
            }
            PathStage::Tracking(tracker) => tracker.predict(rng),
        }
    }

    fn propose(
        users: &[&Self],
        count: usize,
        left: usize,
        rng: &mut ChaCha8Rng,
    ) -> Vec<(Probe, SentProbe)> {
        let mut round: Vec<SentProbe> = users
            .iter()
            .filter(|user| user.is_verifying(left))
            .find_map(|user| user.repeat())
            .into_iter()
            .collect();
        let mut uncertainties: Vec<Option<Uncertainty>> = Vec::with_capacity(users.len());
        for user in users {
            uncertainties.push(user.state().known.as_ref().map(|known| known.uncertainty.clone()));
        }
        while round.len() < count {
            let mut aims = Vec::with_capacity(users.len());
            for (user, uncertainty) in users.iter().zip(&mut uncertainties) {
                aims.push(match &user.stage {
                    PathStage::Searching(search) => search.state.aim(uncertainty.as_mut(), rng),
                    PathStage::Tracking(tracker) => tracker.aim(
                        uncertainty.as_mut(),
                        tracker.state.record.len() + round.len(),
                        rng,
                    ),
                });
            }
            round.push(paths::serving(users[0].state().model, aims, &round, rng));
        }
        round.into_iter().map(|sent| (Probe::Beam(sent.beam.clone()), sent)).collect()
    }

    fn reads_tones(&self) -> bool {
        self.prior.model.tones.len() > 1
    }

    fn observe(&mut self, sent: &[SentProbe], readings: &[Readings]) {
        /// Fewer readings do not tell a wrong model from a user who has yet to be found.
        const FEWEST_READINGS: usize = 12;
        match &mut self.stage {
            PathStage::Searching(search) => search.observe(sent, readings),
            PathStage::Tracking(tracker) => tracker.observe(sent, readings),
        }
        let pilots = self.state().record.len();
        if pilots >= 2 * self.challenged.max(2)
            && pilots * self.prior.model.tones.parts.count >= FEWEST_READINGS
        {
            self.challenge();
        }
    }

    fn has_reached(&self, enough: f64) -> bool {
        let state = self.state();
        let Some(known) = &state.known else { return false };
        let is_enough = if self.config.off_grid {
            // A search that stopped by the mean would stop on its lucky readings.
            let efficiency = self.efficiency();
            efficiency.mean() >= enough && efficiency.shortfall(enough) <= tuning::SHORTFALL
        } else {
            // A codeword serves one path, so only a stronger one that is missing holds it up.
            let losses = state.losses(known);
            losses.steered / (1.0 + losses.scattered / 2.0 + state.next_path_share(known).powi(2))
                >= enough
        };
        is_enough
            && match &self.stage {
                PathStage::Searching(search) => search.is_convinced(),
                PathStage::Tracking(tracker) => tracker.efficiency().mean() > 0.0,
            }
    }

    fn answer(&mut self) -> Conclusion {
        let mut is_dropped = self.state().model.places.is_none();
        let mut answer = match &mut self.stage {
            PathStage::Searching(search) => {
                let steady = if self.lead > 0.0 { tuning::SLOW_SHARE } else { 1.0 };
                let answer = search.answer(self.config.off_grid, steady);
                is_dropped |= search.contradicts_map();
                answer
            }
            PathStage::Tracking(tracker) => tracker.answer(self.config.off_grid),
        };
        answer.belief = answer.belief.by(match self.prior.model.places {
            None => PosteriorKind::Paths,
            Some(_) if is_dropped => PosteriorKind::MapDropped,
            Some(_) => PosteriorKind::Map,
        });
        answer
    }

    fn places(&self, count: usize) -> Vec<Point> {
        paths::place_draws(self.state(), count)
    }
}
