//! The search for a user who stands still: paths are found one by one, and fitted together.

use std::borrow::Cow;
use std::sync::OnceLock;

use num_complex::{Complex32, Complex64};
use xlris_base::{argmax, dot, widen};
use xlris_geometry::Point;
use xlris_link::{Belief, Readings};

use super::answer::ChannelGuess;
use super::fit::{Evidence, PathFit};
use super::images::{self, Expectation};
use super::missing::{Leftover, Missing, MissingPrior, Outcomes};
use super::model::PathModel;
use super::noise::{NoiseModel, Phases};
use super::path::{GainOrigin, PathGain};
use super::place_scan::PlaceScan;
use super::prior::CellPrior;
use super::record::{Observations, SentProbe};
use super::scan::{CellDraw, DirectGuess, ReadingView, Scan, ScanModel};
use super::state::{KnownPaths, PathState, kept_beside};
use super::uncertainty::{Gram, Uncertainty};
use super::views::{first_models, models_beside, next_models};
use super::{candidate, position};
use crate::adaptive::{CONVINCING, Conclusion};
use crate::tuning;

/// More paths from scans, and more direct paths, cost more time than they bring power.
pub(crate) const MOST_PATHS: usize = 12;
const MOST_DIRECT_PATHS: usize = 6;
/// A basis is renewed once its source has moved by this mean squared phase.
const MOST_DRIFT: f64 = 0.01;
/// A path's reach grows as far as its uncertainty stays below this mean squared phase.
const SAFE_PHASE: f64 = 0.3;
/// Unusual views of the readings, and rivals of the fit, are reviewed once in this many readings.
const REVIEW: usize = 4;
/// A search is brought up to date whenever its pilots have grown by this share, or by the second
/// while less than the third of the power is at stake.
const STALE_SHARE: f64 = 1.0 / 32.0;
const QUIET_STALE_SHARE: f64 = 1.0 / 6.0;
const QUIET_LOSS: f64 = 0.02;
/// A young fit is given up, or trusted for good, at these ln odds against noise.
const REFUTED: f64 = -1.0;
const PROVEN: f64 = 20.0;

enum SearchStage {
    /// No path is known, and these views of the readings are worth a scan.
    Seeking(Vec<ReadingView>),
    /// The fit is young, and may yet prove no better than noise about a constant.
    OnTrial,
    Proven,
}

pub(crate) struct PathSearch<'a> {
    pub state: PathState<'a>,
    stage: SearchStage,
    /// What is expected of the first path, and of those beside the known ones.
    first_prior: Cow<'a, CellPrior>,
    next: Option<Expectation<'a>>,
    /// The direct path that the scan for a first path has set aside.
    direct: Option<PathFit>,
    /// The readings as noise about a constant, once that has been asked for.
    noise_fit: OnceLock<Option<PathFit>>,
    /// Whether it takes the readings' phase to be stable, and tries no other view of it.
    trusts_phase: bool,
    gram: Gram,
    /// The pilots that all this rests on.
    used: usize,
    rounds: usize,
}

impl<'a> PathSearch<'a> {
    pub fn new(model: &'a PathModel, first_prior: Cow<'a, CellPrior>) -> Self {
        Self {
            state: PathState::new(model, Scan::new(&first_prior.logs, Vec::new())),
            stage: SearchStage::Seeking(Vec::new()),
            first_prior,
            next: None,
            direct: None,
            noise_fit: OnceLock::new(),
            trusts_phase: false,
            gram: Gram::default(),
            used: 0,
            rounds: 0,
        }
    }

    /// The search that a whole `record` leads to, if so far it `trusts_phase` or not.
    pub fn of_record(model: &'a PathModel, record: Observations, trusts_phase: bool) -> Self {
        let mut search = Self::new(model, Cow::Borrowed(&model.prior));
        search.state.record = record;
        search.rounds = 1;
        search.trusts_phase = trusts_phase;
        search.update();
        search.trusts_phase = false;
        search
    }

    /// Takes in one round.
    pub fn observe(&mut self, probes: &[SentProbe], readings: &[Readings]) {
        let state = &mut self.state;
        state.record.add(state.model, probes, readings, true);
        self.noise_fit.take();
        self.rounds += 1;
        let is_quiet = state.known.as_ref().is_some_and(|known| {
            state.finding_need(known).max(known.uncertainty.loss()) < QUIET_LOSS
                && known.fit.paths[known.fit.strongest()].reach() == state.model.aperture().len()
        });
        let stale = if is_quiet { QUIET_STALE_SHARE } else { STALE_SHARE };
        if (state.record.len() - self.used) as f64 > stale * self.used as f64 {
            self.update();
        }
    }

    /// Brings the fit and the scan up to date, and takes on the paths that the scan is sure of.
    pub fn update(&mut self) {
        let pilots = self.state.record.len();
        let new = pilots - self.used;
        if new == 0 || !self.state.record.varies() {
            return;
        }
        let parts = self.state.model.tones.parts.count;
        let is_due = pilots > 1 && parts * pilots / REVIEW > parts * self.used / REVIEW;
        self.used = pilots;
        match self.state.known.take() {
            Some(known) => self.refit(known.fit, is_due),
            None => {
                if is_due && !self.trusts_phase {
                    self.stage =
                        SearchStage::Seeking(ReadingView::all(self.state.record.has_phase, true));
                }
                self.rescan(pilots > new);
            }
        }
        // Many readings at once get their weights from a scan that has seen them.
        if new >= REVIEW {
            self.rescan(true);
        }
        for _ in 0..new.min(MOST_PATHS) {
            let placed = self.with_place();
            let is_placed = self.take_on(placed);
            let grown = self.with_next_path();
            if self.take_on(grown) {
                let placed = self.with_place();
                self.take_on(placed);
            } else if !is_placed {
                break;
            }
        }
    }

    fn take_on(&mut self, fit: Option<PathFit>) -> bool {
        let Some(fit) = fit else { return false };
        if self.state.known.is_none() {
            self.stage = SearchStage::OnTrial;
        }
        self.adopt(Some(fit));
        true
    }

    /// The fit with the user's place and all its images, if the map's places have come down to one.
    fn with_place(&self) -> Option<PathFit> {
        let PathState { model, scan, known, places, .. } = &self.state;
        let places = places.as_ref()?;
        // Known paths may fix the place by themselves, unless what they leave speaks against its images.
        let least = if known.is_some() { -2.0 } else { tuning::SURE_ODDS };
        if places.log_odds < least || (known.is_none() && places.share < 0.5) {
            return None;
        }
        let sure = places.sure_place(model)?;
        let Some(known) = known else {
            let (own, _) = &scan.models[places.model?];
            let draws = places.draws(scan, 1, &mut rand::SeedableRng::seed_from_u64(0));
            let draw = CellDraw {
                noise: draws.first()?.noise,
                delay: own.delays[own.delays.len() / 2],
                ..scan.mode()
            };
            let mut fit =
                images::tied(model, &self.first_fit(own, &draw), &sure, draw.noise.into())?;
            fit.restart_noise(self.state.data());
            return self.settle(fit, 4);
        };
        self.settle(images::tied(model, &known.fit, &sure, 0.0)?, 3)
    }

    fn refit(&mut self, fit: PathFit, is_due: bool) {
        let count = fit.paths.len();
        let mut fit = self.settle(fit, 2);
        if is_due {
            fit = fit.map(|fit| self.best_of_rivals(fit));
        }
        if let (SearchStage::OnTrial, Some(odds)) =
            (&self.stage, fit.as_ref().map(|fit| self.odds_of(fit)))
        {
            if odds < REFUTED {
                fit = None;
            } else if odds > PROVEN {
                self.stage = SearchStage::Proven;
            }
        }
        if let Some(untied) = fit.as_ref().and_then(|fit| images::refuted(self.state.model, fit)) {
            fit = self.settle(untied, 2);
        }
        match fit {
            Some(fit) if fit.paths.len() == count => self.keep(fit, true),
            changed => self.adopt(changed),
        }
    }

    /// ln of how much likelier the readings are under a `fit` than as noise about a constant.
    fn odds_of(&self, fit: &PathFit) -> f64 {
        self.noise_fit().map_or(0.0, |noise| fit.log_evidence - noise.log_evidence)
    }

    fn noise_fit(&self) -> Option<&PathFit> {
        self.noise_fit.get_or_init(|| PathFit::of_noise(self.state.data())).as_ref()
    }

    /// The same under the search's model.
    pub fn log_evidence(&self) -> f64 {
        match &self.state.known {
            Some(known) if self.used == self.state.record.len() => self.odds_of(&known.fit),
            Some(known) => {
                let mut fit = known.fit.clone();
                fit.improve(self.state.data(), 1).map_or(0.0, |()| self.odds_of(&fit))
            }
            None => self
                .state
                .likely_places()
                .map_or(self.state.scan.log_odds, |places| places.log_odds)
                .into(),
        }
    }

    /// Whether its paths come from elsewhere than the map's images would.
    pub fn contradicts_map(&self) -> bool {
        self.state.known.is_some() && self.next.as_ref().is_some_and(|next| next.contradicts_map)
    }

    /// Whether its paths are more than noise.
    pub fn is_convinced(&self) -> bool {
        match self.stage {
            SearchStage::Seeking(_) => false,
            SearchStage::OnTrial => self.log_evidence() > CONVINCING,
            SearchStage::Proven => true,
        }
    }

    /// Goes on from a fit with other paths than before, or from none.
    fn adopt(&mut self, fit: Option<PathFit>) {
        let Some(fit) = fit else {
            self.state.known = None;
            self.stage = SearchStage::Seeking(Vec::new());
            return self.rescan(false);
        };
        self.next = Some(Expectation::new(self.state.model, &fit));
        self.keep(fit, false);
    }

    /// `is_same_path` says whether the last scan looked for the same path as the next one will.
    fn keep(&mut self, fit: PathFit, is_same_path: bool) {
        let uncertainty = Uncertainty::new(self.state.model, &fit, &mut self.gram);
        self.state.known = Some(KnownPaths { fit, uncertainty });
        self.rescan(is_same_path);
    }

    fn rescan(&mut self, is_same_path: bool) {
        /// A view with less of the posterior than this rests until its next review.
        const DORMANT_SHARE: f32 = 0.05;
        let state = &mut self.state;
        let data = Evidence { model: state.model, record: &state.record };
        let last = if is_same_path { Some(&state.scan) } else { None };
        let mut prior = MissingPrior::default();
        let leftover;
        if let (Some(KnownPaths { fit, uncertainty }), Some(next)) = (&state.known, &self.next) {
            state.scan = Scan::new(&next.prior.logs, next_models(data, fit, last));
            prior.echoes = fit.echo_share();
            state.places = None;
            if !next.matches.is_empty() {
                state.places = Some(PlaceScan::of_next(&next.matches, fit, &state.scan));
            }
            prior.mapped = next.missing;
            prior.log_odds = state.scan.log_odds.into();
            leftover = Leftover::of_fit(data, fit, uncertainty.power);
        } else if let SearchStage::Seeking(views) = &mut self.stage {
            if views.is_empty() {
                *views = ReadingView::all(data.record.has_phase, false);
            }
            self.direct = steady_direct(data);
            let models = match &self.direct {
                Some(direct) => models_beside(data, direct),
                None => first_models(data, views, self.rounds, last),
            };
            state.scan = Scan::new(&self.first_prior.logs, models);
            state.places = PlaceScan::of_first(state.model, &self.first_prior, &state.scan);
            if data.record.len() > 2 {
                let mut likely: Vec<_> =
                    state.scan.models.iter().filter(|(_, share)| *share > DORMANT_SHARE).collect();
                likely.extend(
                    state.places.as_ref().and_then(|places| state.scan.models.get(places.model?)),
                );
                views.retain(|view| likely.iter().any(|(own, _)| own.view == *view));
            }
            leftover = Leftover::of_scan(data, &state.scan);
        } else {
            return;
        }
        state.missing = Missing::new(leftover, prior);
    }

    /// The fit with one more path, if the scan is sure of one and the fit bears it out.
    fn with_next_path(&self) -> Option<PathFit> {
        let PathState { model, scan, known, .. } = &self.state;
        if !candidate::is_sure(&model.hypotheses, scan) {
            return None;
        }
        let Some(known) = known else {
            // One path is no start where several images explain the readings far better.
            if self
                .state
                .places
                .as_ref()
                .is_some_and(|places| places.log_odds > scan.log_odds + tuning::SURE_ODDS)
            {
                return None;
            }
            let mut fit = self.first_fit(scan.model()?, &scan.mode());
            fit.paths.push(candidate::path(&model.hypotheses, &self.first_prior, scan));
            fit.restart_noise(self.state.data());
            let fit = self.best_of_rivals(self.settle(fit, 4)?);
            return if self.odds_of(&fit) > REFUTED { Some(fit) } else { None };
        };
        let mut fit = known.fit.clone();
        fit.paths.push(candidate::path(&model.hypotheses, &self.next.as_ref()?.prior, scan));
        fit.restart_noise(self.state.data());
        let mut fit = self.settle(fit, 4)?;
        if fit.gains().filter(|gain| gain.origin == GainOrigin::Scan).count()
            > MOST_PATHS + fit.directs.len()
        {
            let power = fit.power();
            fit.paths.remove(argmax(fit.paths.iter().map(|path| -(path.power() / power) as f32)));
            fit = self.settle(fit, 2)?;
        }
        if fit.log_evidence > known.fit.log_evidence { Some(fit) } else { None }
    }

    /// The direct path and the noise that go with a `draw` of a scan's `model`.
    fn first_fit(&self, model: &ScanModel, draw: &CellDraw) -> PathFit {
        if let Some(direct) = &self.direct {
            return direct.clone();
        }
        let tones = &self.state.model.tones;
        let direct = match model.direct {
            DirectGuess::Reference(amplitude) => {
                PathGain::new(f64::from(amplitude).into(), 0.0, GainOrigin::Scan)
            }
            _ => PathGain::new(widen(draw.direct), draw.delay, GainOrigin::Scan),
        };
        let of_scan = draw.noise * (tones.len() / tones.parts.count) as f32;
        let of_taps = tones.noise_floor(&self.state.record.readings);
        let variance =
            of_taps.map_or(of_scan, |floor| floor * 2.0 / model.phases.dimensions() as f32);
        let noise = NoiseModel::new(tones, f64::from(variance).max(1e-14), draw.delay);
        PathFit::new(direct, noise, model.phases)
    }

    /// Climbs, renews the bases that have gone stale, and drops the paths that the readings do not need.
    fn settle(&self, mut fit: PathFit, steps: usize) -> Option<PathFit> {
        const RENEWALS: usize = 3;
        let data = self.state.data();
        let aperture = data.model.aperture();
        fit.improve(data, steps)?;
        for _ in 0..RENEWALS {
            let mut is_renewed = false;
            for number in 0..fit.paths.len() {
                let mut reach = fit.paths[number].reach();
                let wider = (2 * reach).min(aperture.len());
                if wider > reach && self.state.phase_variance(&fit, number, wider) < SAFE_PHASE {
                    reach = wider;
                }
                let share = fit.paths[number].power() / fit.power();
                let path = &mut fit.paths[number];
                // What a stale basis gets wrong of a weak path matters less.
                if path.squared_phase(&path.shape()[1..]) * share.sqrt().max(0.1) > MOST_DRIFT
                    || reach > path.reach()
                {
                    path.recentre(aperture, reach);
                    is_renewed = true;
                }
            }
            if !is_renewed {
                break;
            }
            fit.improve(data, 1)?;
        }
        let need = |path: usize| match fit.paths[path].gain.origin {
            GainOrigin::Scan => fit.significance(path),
            _ => f64::INFINITY,
        };
        let weakest = argmax((0..fit.paths.len()).map(|path| -need(path) as f32));
        if need(weakest) >= tuning::SIGNIFICANCE {
            return Some(fit);
        }
        fit.paths.remove(weakest);
        if fit.paths.is_empty() { None } else { self.settle(fit, steps) }
    }

    /// The likeliest of a fit and some that no climb from it would reach: with the other view of the
    /// readings' phases, with the direct path turned where no phase tells its own, and over a band
    /// with one more direct path.
    fn best_of_rivals(&self, fit: PathFit) -> PathFit {
        const STEPS: usize = 4;
        let data = self.state.data();
        let tones = &data.model.tones;
        let mut rivals = Vec::new();
        if data.record.has_phase && !self.trusts_phase {
            let mut rival = fit.clone();
            rival.phases = if fit.phases.is_coherent() {
                Phases::unstable(tones, true)
            } else {
                Phases::Stable
            };
            if rival.phases.is_coherent() {
                rival.turn_to(data.record);
            }
            rivals.push(rival);
        }
        if !fit.phases.is_coherent() {
            for turn in [Complex64::I, -Complex64::ONE, -Complex64::I] {
                let mut rival = fit.clone();
                rival.directs[0].value *= turn;
                rivals.push(rival);
            }
        }
        let mut best = fit;
        for mut rival in rivals {
            if rival.improve(data, STEPS).is_some()
                && rival.log_posterior() > best.log_posterior() + 1.0
            {
                best = rival;
            }
        }
        while let Some(mut rival) = with_direct_path(data, &best)
            && rival.improve(data, STEPS).is_some()
            && rival.log_evidence > best.log_evidence + (tones.len() as f64).ln()
        {
            best = rival;
        }
        best
    }

    /// The efficiency of a beam for the paths that are known or likely, if their phases hold until it
    /// is used with the probability `steady`.
    pub fn efficiency(&self, steady: f64) -> Outcomes {
        let Some(known) = &self.state.known else { return self.state.missing.of(kept_beside) };
        let mut losses = self.state.losses(known);
        losses.phased_direct *= steady;
        losses.scattered += (1.0 - steady) * known.fit.echo_share();
        self.state.efficiency(known, losses)
    }

    pub fn answer(&mut self, off_grid: bool, steady: f64) -> Conclusion {
        self.update();
        let state = &self.state;
        let log_evidence = self.log_evidence();
        let mut efficiency = self.efficiency(steady).mean();
        let guess = match &state.known {
            Some(known) => ChannelGuess::of_paths(state, known),
            None => {
                // The cells are the finer, so the places answer only if their images explain more.
                let (guess, focus) = match &state.places {
                    Some(places)
                        if state.model.tones.len() == 1
                            && places.log_odds > state.scan.log_odds =>
                    {
                        ChannelGuess::of_places(state, places)
                    }
                    _ => ChannelGuess::of_cells(state),
                };
                efficiency *= focus;
                guess
            }
        };
        // What looks like a path may be noise, so it counts by its probability at even odds.
        efficiency /= 1.0 + (-log_evidence).exp();
        let fits_model = state.known.is_some() && log_evidence > CONVINCING;
        if !fits_model {
            efficiency += (1.0 - efficiency) * self.direct_share();
        }
        let belief = Belief::new(efficiency, fits_model, log_evidence).at(self.position());
        guess.answer(off_grid, belief, state.record.unit)
    }

    /// What any beam gets by the direct path alone, if half of the readings' scatter about that is signal.
    fn direct_share(&self) -> f64 {
        let (true, Some(noise)) = (self.state.record.varies(), self.noise_fit()) else {
            return 0.0;
        };
        let value = noise.directs[0].value;
        // The amplitudes of noise alone look like those of a direct path of about its power.
        let likeness =
            if noise.phases == Phases::Absent { 2.0 * noise.noise.on_tone() } else { 0.0 };
        let direct =
            (value.norm_sqr() - 3.0 * noise.modulus_variance(value, 0) - likeness).max(0.0).sqrt();
        let scatter = noise.noise.taps[0] / noise.noise.taps.len() as f64
            + noise.noise.relative * direct * direct;
        let focused = (scatter / 2.0).sqrt() * self.state.model.aperture().focused_amplitude;
        (direct / (direct + focused).max(f64::MIN_POSITIVE)).powi(2)
    }

    fn position(&self) -> Option<Point> {
        let state = &self.state;
        let is_tied = state.known.as_ref().is_some_and(|known| known.fit.tie.is_some());
        if let Some(places) =
            state.likely_places().filter(|places| places.log_odds > 0.0 && !is_tied)
        {
            return Some(places.mode());
        }
        let Some(known) = &state.known else {
            let source = &state.model.hypotheses.cell(state.scan.mode().cell).source;
            return if state.record.varies() {
                Some(state.model.aperture().position(source))
            } else {
                None
            };
        };
        let region = state.model.hypotheses.site.layout().region();
        let tied = known.fit.tie.as_ref().map(|tie| position::nearest_in(region, tie.place));
        Some(tied.unwrap_or_else(|| position::of_fit(state, &known.fit).1))
    }
}

/// Over a band, the fit of a direct path alone, if the readings at its delay hardly depend on the probe.
fn steady_direct(data: Evidence) -> Option<PathFit> {
    /// A path by way of the surface varies by more than this share of its power.
    const STEADY: f64 = 0.03;
    let tones = data.model.tones.len();
    if tones == 1 || !data.record.has_phase || data.record.len() < 3 {
        return None;
    }
    let fit = PathFit::of_noise(data)?;
    let errors = fit.misfit.errors.iter().step_by(tones).map(|error| f64::from(error.norm_sqr()));
    let variance = errors.sum::<f64>() / (data.record.len() - 1) as f64;
    if variance < STEADY * fit.directs[0].value.norm_sqr() * tones as f64 {
        Some(fit)
    } else {
        None
    }
}

/// Over a band, the `fit` with one more direct path, at the delay where the residuals' mean is largest.
fn with_direct_path(data: Evidence, fit: &PathFit) -> Option<PathFit> {
    let tones = &data.model.tones;
    let pilots = data.record.len();
    if tones.len() == 1 || pilots < 2 || fit.directs.len() == MOST_DIRECT_PATHS {
        return None;
    }
    let mut mean = vec![Complex32::ZERO; tones.len()];
    for (pilot, probe) in fit.misfit.residuals.chunks(tones.len()).zip(&data.record.probes) {
        let undone = tones.all.ramp(probe.common_delay);
        for ((mean, residual), turn) in mean.iter_mut().zip(pilot).zip(undone) {
            *mean += residual * turn / pilots as f32;
        }
    }
    let delay = tones.strongest_delay_of(&mean, 0.0);
    let value = widen(dot(&mean, &tones.all.ramp(-delay))) / tones.len() as f64;
    // A path by way of the surface that has yet to be found would vary from probe to probe. By chance,
    // the mean of K such values leaves the share s of their power with the probability s^(K − 1).
    let ramp = tones.all.ramp(-delay);
    let gated = fit.misfit.residuals.chunks(tones.len()).map(|pilot| dot(pilot, &ramp).norm_sqr());
    let power = f64::from(gated.sum::<f32>()) / (pilots * tones.len().pow(2)) as f64;
    let log_odds = -((pilots - 1) as f64) * (1.0 - value.norm_sqr() / power).max(1e-9).ln();
    if log_odds.is_nan() || log_odds < CONVINCING {
        return None;
    }
    let mut rival = fit.clone();
    rival.directs.push(PathGain::new(value, delay, GainOrigin::Scan));
    rival.restart_noise(data);
    Some(rival)
}
