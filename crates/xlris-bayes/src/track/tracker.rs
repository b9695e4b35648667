//! One user's paths from step to step.
//!
//! A step is a fit of its own pilots, whose priors the last step has left: each gain from its Doppler
//! filter, each echo's source from where it was, and the leading path's source from the particles.

use std::borrow::Cow;
use std::collections::VecDeque;

use num_complex::{Complex32, Complex64};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use xlris_base::simd::wrapped_phasor;
use xlris_base::{argmax, narrow, widen};
use xlris_link::{Belief, Readings};

use super::cloud::Cloud;
use super::doppler::{GainFilter, GainMoments};
use super::samples::{Focus, LeadForecast, LeadReading, PlaceSamples};
use crate::adaptive::Conclusion;
use crate::paths::{
    Aim, AimKind, Anchor, CellPrior, ChannelGuess, Expectation, FittedPath, GainOrigin, Gram,
    KnownPaths, Leftover, MOST_PATHS, Missing, MissingPrior, NoiseModel, Outcomes, PathFit,
    PathGain, PathModel, PathSearch, PathState, Phases, Residual, Residuals, Scan, SentProbe,
    Uncertainty, is_sure, kept_beside, loosen, path_of_scan, place_of,
};
use crate::source::Covariance;
use crate::tuning;

/// The steps over which a scan looks for one more path, at a steady Doppler.
const SCANNED_STEPS: usize = 16;
/// The share of what the readings have said of the noise that is kept from step to step.
const MEMORY: f64 = 0.97;
/// The pilots after which the search for a lost user starts anew, unless it is on to something.
const SEEKING_PILOTS: usize = 24;
/// An echo is given up below this share of the power, or beyond this mean squared phase.
const LEAST_SHARE: f64 = 0.004;
const MOST_PHASE: f64 = 1.0;

/// What the last step has made of the leading path.
enum Contact<'a> {
    InSight,
    /// The particles look for it.
    Lost,
    /// So does a search from nothing, since the user may have been slow enough for that.
    Seeking(Box<PathSearch<'a>>),
}

pub(crate) struct PathTracker<'a> {
    pub state: PathState<'a>,
    /// This step's fit before any reading. The leading path is the first.
    forecast: PathFit,
    /// One for each direct path and then for each other, as [`PathFit::gains`] has them.
    filters: Vec<GainFilter>,
    /// The leading path's power over many steps.
    usual_power: f64,
    cloud: Cloud<'a>,
    samples: PlaceSamples,
    focus: Focus,
    contact: Contact<'a>,
    /// The probability that the receiver's phase holds through a step.
    coherence: f64,
    /// What the earlier steps' fits have left: for a scan, the latest first, and as sums.
    residuals: VecDeque<Vec<Residual>>,
    leftover: Leftover,
    /// The first step's evidence for one more path.
    next_log_odds: f64,
    next_prior: CellPrior,
    /// How many steps after its pilots a beam is used.
    lead: f64,
    gram: Gram,
}

impl<'a> PathTracker<'a> {
    /// Goes on from a `search` into the next step.
    pub fn new(search: &PathSearch<'a>, lead: f64, rng: &mut ChaCha8Rng) -> Self {
        let state = &search.state;
        let model = state.model;
        let is_convinced = search.is_convinced();
        let (mut fit, mut gains) = match &state.known {
            Some(known) if is_convinced => carried(state, &known.fit),
            _ => guessed(state),
        };
        let first = fit.directs.len();
        let strongest = argmax(gains[first..].iter().map(|gain| gain.mean.norm_sqr() as f32));
        fit.paths.swap(0, strongest);
        gains.swap(first, first + strongest);
        let mut filters: Vec<GainFilter> = gains.iter().copied().map(GainFilter::new).collect();
        filters[first] = GainFilter::leading(gains[first]);

        let mut coherence = if fit.phases.is_coherent() { 0.9 } else { 0.1 };
        if !state.record.has_phase {
            coherence = 0.0;
        }
        let mut cloud =
            cloud_about(model, &fit.paths[0], if is_convinced { 0.99 } else { 0.3 }, rng);
        let samples = PlaceSamples::new(model, &mut cloud, coherence, rng);
        let mut tracker = Self {
            state: PathState {
                record: state.record.emptied(),
                missing: state.missing.clone(),
                ..PathState::new(model, Scan::new(&model.prior.logs, Vec::new()))
            },
            next_prior: model.prior.clone(),
            forecast: fit,
            usual_power: filters[first].power,
            filters,
            focus: samples.focus(&cloud, 0.0),
            cloud,
            samples,
            contact: Contact::InSight,
            coherence,
            residuals: VecDeque::new(),
            leftover: if is_convinced { state.missing.leftover } else { Leftover::default() },
            next_log_odds: if is_convinced { state.scan.log_odds.into() } else { 0.0 },
            lead,
            gram: Gram::default(),
        };
        if !is_convinced {
            tracker.contact = Contact::Seeking(Box::new(tracker.seeker()));
        }
        tracker.open_step(rng);
        tracker.renew_scan();
        tracker
    }

    fn seeker(&self) -> PathSearch<'a> {
        let mut search = PathSearch::new(self.state.model, Cow::Borrowed(&self.state.model.prior));
        search.state.record.unit = self.state.record.unit;
        search
    }

    /// The search that has found a user whom the particles have not.
    fn finder(&mut self) -> Option<&mut PathSearch<'a>> {
        match &mut self.contact {
            Contact::Seeking(search) if !self.focus.is_in_sight() && search.is_convinced() => {
                Some(search)
            }
            _ => None,
        }
    }

    /// Ends a step and begins the next.
    pub fn predict(&mut self, rng: &mut ChaCha8Rng) {
        if self.finder().is_some()
            && let Contact::Seeking(search) = std::mem::replace(&mut self.contact, Contact::Lost)
        {
            let coherence = self.coherence;
            *self = Self::new(&search, self.lead, rng);
            self.coherence = coherence;
            return;
        }
        let is_in_sight = self.focus.is_in_sight();
        self.samples.close(&mut self.cloud, is_in_sight);
        self.filters = self.updated_filters();
        if self.coherence > 0.0 {
            self.coherence += 0.2 * (self.samples.coherence - self.coherence);
            self.coherence = self.coherence.clamp(0.02, 0.98);
        }
        // A search takes the user to be still, which one that crosses a beam in a few steps is not.
        let radian = self.cloud.sight(self.focus.source.point()).radian();
        let is_slow =
            self.cloud.acceleration.is_none_or(|acceleration| acceleration < 0.03 * radian);
        self.contact = match std::mem::replace(&mut self.contact, Contact::Lost) {
            _ if is_in_sight => Contact::InSight,
            Contact::Seeking(search) if search.state.record.len() < SEEKING_PILOTS => {
                Contact::Seeking(search)
            }
            Contact::Seeking(search)
                if search.log_evidence() > 1.0
                    && search.state.record.len() < 4 * SEEKING_PILOTS =>
            {
                Contact::Seeking(search)
            }
            _ if is_slow => Contact::Seeking(Box::new(self.seeker())),
            _ => Contact::Lost,
        };
        let mut is_changed = false;
        if let Some(known) = self.state.known.take() {
            is_changed = self.carry_over(&known, rng);
        }
        self.state.record = self.state.record.emptied();
        self.open_step(rng);
        if is_changed {
            self.renew_scan();
        }
    }

    /// Each gain's filter, with what this step's readings say of it.
    fn updated_filters(&self) -> Vec<GainFilter> {
        let mut filters = self.filters.clone();
        let Some(KnownPaths { fit, .. }) = &self.state.known else { return filters };
        let leading = fit.directs.len();
        for (number, (gain, first)) in fit.gains().zip(fit.gain_starts()).enumerate() {
            let prior = GainMoments { mean: gain.prior_value, variance: gain.prior_variance };
            let mut posterior =
                GainMoments { mean: gain.value, variance: fit.gain_variance(first) };
            if number == leading {
                let is_faint = gain.value.norm_sqr() < tuning::FAINTEST * self.usual_power;
                if is_faint || !self.focus.is_in_sight() {
                    continue;
                }
                // Its phase is the one that all others count from.
                posterior.mean = Complex64::from_polar(gain.value.norm(), prior.mean.arg());
                posterior.variance = fit.modulus_variance(gain.value, first);
            }
            filters[number].absorb(prior, posterior);
            if !filters[number].is_finite() {
                filters[number] = self.filters[number].clone();
            }
        }
        filters
    }

    /// The source's speed in wavelengths a step, as far as that is sure.
    fn sure_speed(&self) -> f64 {
        (self.focus.velocity.norm() - self.focus.speed_deviation).max(0.0)
    }

    /// Whether the paths' phases can be foreseen until the beam is used. Beyond half a wavelength a
    /// step the Dopplers alias, and a part of a step turns each gain by an unknown angle.
    fn can_foresee(&self) -> bool {
        self.lead == 0.0 || self.sure_speed() < 1.0
    }

    /// Makes the next forecast from a step's fit, and says whether its paths have changed.
    fn carry_over(&mut self, known: &KnownPaths, rng: &mut ChaCha8Rng) -> bool {
        let model = self.state.model;
        let fit = &known.fit;
        if self.focus.is_in_sight() {
            self.usual_power += tuning::LEVEL_RATE * (fit.paths[0].power() - self.usual_power);
        }
        let radian = self.cloud.sight(self.focus.source.point()).radian();
        let wander = (self.sure_speed() / radian).hypot(tuning::WANDER);
        let mut next = fit.clone();
        for (number, path) in next.paths.iter_mut().enumerate().skip(1) {
            anchor_here(model, path, fit.source_covariance(number), wander);
        }
        if !matches!(self.contact, Contact::InSight) {
            // The path may be in the readings, and would count as noise.
            next.noise = self.forecast.noise.clone();
        }
        next.noise.floor = next.noise.on_tone();
        let heard: f64 = fit.freedoms.iter().sum::<f64>() / model.tones.len() as f64;
        if model.tones.len() == 1 {
            next.noise.floor_freedom = MEMORY * next.noise.floor_freedom + heard;
        }
        let mut is_changed = self.is_scanning() && self.scan(known, &mut next);
        self.leftover = self.state.missing.leftover;

        let first = next.directs.len();
        let total: f64 = self.filters[first..].iter().map(|filter| filter.power).sum();
        for number in (1..next.paths.len()).rev() {
            let share = self.filters[first + number].power / total;
            let is_lost = number < fit.paths.len()
                && self.state.phase_variance(fit, number, fit.paths[number].reach()) > MOST_PHASE;
            if share < LEAST_SHARE || is_lost || !self.can_foresee() {
                next.paths.remove(number);
                self.filters.remove(first + number);
                self.state.dropped += share;
                is_changed = true;
            }
        }
        // The strongest path leads, with a margin so that two do not take turns.
        let present = |number: usize| {
            self.filters[first + number].power
                * if number == 0 { 2.0 * self.focus.clear } else { 1.0 }
        };
        let strongest =
            argmax((0..next.paths.len()).map(|number| (present(number) / total) as f32));
        if strongest > 0 {
            anchor_here(model, &mut next.paths[0], self.focus.covariance, wander);
            let old =
                GainMoments { mean: Complex64::ZERO, variance: self.filters[first].power / 2.0 };
            self.filters[first] = GainFilter::leading(self.filters[first + strongest].ahead(0.0));
            self.filters[first + strongest] = GainFilter::new(old);
            self.usual_power = self.filters[first].power;
            next.paths.swap(0, strongest);
            self.cloud = cloud_about(model, &next.paths[0], 0.99, rng);
            self.contact = Contact::InSight;
            is_changed = true;
        }
        self.forecast = next;
        is_changed
    }

    fn is_scanning(&self) -> bool {
        self.can_foresee() && matches!(self.contact, Contact::InSight)
    }

    /// Looks for one more path in what the last steps' fits have left, and adds one that is sure to `next`.
    fn scan(&mut self, known: &KnownPaths, next: &mut PathFit) -> bool {
        let model = self.state.model;
        let mut residuals = Residuals::of_fit(
            self.state.data(),
            &known.fit,
            known.fit.paths[0].gain.delay,
            true,
            None,
        );
        let is_new = !residuals.all.is_empty();
        self.residuals.push_front(std::mem::take(&mut residuals.all));
        self.residuals.truncate(SCANNED_STEPS);
        if !is_new {
            return false;
        }
        let mut ages = Vec::new();
        for (age, step) in self.residuals.iter().enumerate().filter(|(_, step)| !step.is_empty()) {
            residuals
                .all
                .extend(step.iter().map(|own| Residual { block: ages.len(), ..own.clone() }));
            ages.push(age as f64);
        }
        let count = 2 * self.residuals.len() - 1;
        let ramp = |step: usize| {
            ages.iter().map(|age| wrapped_phasor(-age * step as f64 / count as f64)).collect()
        };
        let scan_model = residuals.next_along((0..count).map(ramp).collect(), self.residuals.len());
        self.state.scan = Scan::new(&self.next_prior.logs, vec![scan_model]);
        if next.paths.len() >= MOST_PATHS || !is_sure(&model.hypotheses, &self.state.scan) {
            return false;
        }
        let path = path_of_scan(&model.hypotheses, &self.next_prior, &self.state.scan);
        self.filters.push(GainFilter::new(GainMoments {
            mean: Complex64::ZERO,
            variance: self.state.scan.power().into(),
        }));
        next.paths.push(path);
        true
    }

    /// Starts the scan anew beside other paths. With a map, it looks for the images that they imply.
    fn renew_scan(&mut self) {
        let Some(known) = &self.state.known else { return };
        let model = self.state.model;
        self.next_prior = Expectation::new(model, &known.fit).prior;
        self.residuals.clear();
        self.state.scan = Scan::new(&self.next_prior.logs, Vec::new());
    }

    fn open_step(&mut self, rng: &mut ChaCha8Rng) {
        let model = self.state.model;
        self.cloud.advance(rng);
        self.samples = PlaceSamples::new(model, &mut self.cloud, self.coherence, rng);
        self.focus = self.samples.focus(&self.cloud, 0.0);
        let leading = self.forecast.directs.len();
        let least = 1e-3 * self.forecast.noise.on_tone() / model.tones.len() as f64;
        for (number, (gain, filter)) in self.forecast.gains_mut().zip(&mut self.filters).enumerate()
        {
            if number != leading || matches!(self.contact, Contact::InSight) {
                filter.power = filter.power.max(least);
                filter.advance();
            }
            let GainMoments { mean, variance } = filter.ahead(0.0);
            *gain = PathGain {
                prior_value: mean,
                prior_variance: variance,
                ..PathGain::new(mean, gain.delay, GainOrigin::Forecast)
            };
        }
        for path in &mut self.forecast.paths {
            path.forget_probes();
        }
        self.forecast.noise.origin = self.forecast.paths[0].gain.delay;
        self.forecast.phases = if self.coherence > 0.5 {
            Phases::Shared
        } else {
            Phases::unstable(&model.tones, self.coherence > 0.0)
        };
        self.refit();
    }

    fn lead_forecast(&self) -> LeadForecast {
        let gain = self.forecast.paths[0].gain;
        let coherence = if self.state.model.tones.parts.count == 1 { self.coherence } else { 0.0 };
        LeadForecast { gain: gain.prior_value, variance: gain.prior_variance, coherence }
    }

    /// Fits the step's readings so far, with the leading path where the particles have it.
    fn refit(&mut self) {
        let model = self.state.model;
        let aperture = model.aperture();
        let mut fit = self.forecast.clone();
        let mut covariance = self.focus.covariance;
        loosen(
            &mut covariance,
            self.cloud.resolution.scales(&self.focus.source),
            &self.focus.source,
            0.02,
        );
        let anchor = Anchor::new(self.focus.source.coordinates, &covariance, 1.0);
        let mut gain = fit.paths[0].gain;
        if !self.focus.is_in_sight() && self.state.record.len() > 0 {
            let there = self.focus.clear.max(0.01);
            gain.prior_variance =
                there * (gain.prior_variance + (1.0 - there) * gain.value.norm_sqr());
            gain.prior_value *= there;
            gain.value *= there;
        }
        fit.paths[0] = FittedPath::new(aperture, self.focus.source, aperture.len(), anchor, gain);
        let steps = if self.state.record.len() == 0 { 1 } else { 2 };
        if fit.improve(self.state.data(), steps).is_none() {
            self.state.known = None;
            return;
        }
        let uncertainty = Uncertainty::new(model, &fit, &mut self.gram);
        let mut leftover = Leftover { power: self.leftover.power, ..Leftover::default() };
        if self.focus.is_in_sight() {
            leftover = Leftover::of_fit(self.state.data(), &fit, uncertainty.power);
        }
        let prior = MissingPrior {
            echoes: fit.echo_share().max(self.state.dropped.min(0.5)),
            log_odds: self.next_log_odds,
            mapped: None,
        };
        self.state.missing = Missing::new(leftover.after(&self.leftover), prior);
        self.state.known = Some(KnownPaths { fit, uncertainty });
    }

    /// Takes in one round.
    pub fn observe(&mut self, probes: &[SentProbe], readings: &[Readings]) {
        let model = self.state.model;
        if let Contact::Seeking(search) = &mut self.contact {
            // Each step has a phase of its own.
            let powers = |pilot: &Readings| {
                Readings::Power((0..pilot.len()).map(|tone| pilot.power(tone)).collect())
            };
            search.observe(probes, &readings.iter().map(powers).collect::<Vec<_>>());
        }
        let heard = self.state.record.len();
        self.state.record.add(model, probes, readings, false);
        for probe in &self.state.record.probes[heard..] {
            self.samples.hear(model, probe);
        }
        if heard == 0 {
            self.retime();
        }
        let readings = self.lead_readings();
        self.samples.weigh(&self.cloud, &readings, self.lead_forecast());
        self.focus = self.samples.focus(&self.cloud, 0.0);
        self.refit();
    }

    /// Over a band, the way has grown by an unknown delay since the last step, which all paths share.
    fn retime(&mut self) {
        let tones = &self.state.model.tones;
        if tones.len() == 1 || !self.state.record.has_phase {
            return;
        }
        self.forecast.evaluate(self.state.data());
        let pairs = self.state.record.readings.iter().zip(&self.forecast.misfit.signals);
        let beats: Vec<Complex32> =
            pairs.map(|(reading, signal)| reading * signal.conj()).collect();
        let shift = tones.strongest_delay_of(&beats, 0.0);
        self.forecast.noise.origin += shift;
        for gain in self.forecast.gains_mut() {
            gain.delay += shift;
            gain.prior_delay += shift;
        }
    }

    /// The step's readings in each part of the band, with the forecast of all but the leading path.
    fn lead_readings(&mut self) -> Vec<LeadReading> {
        let model = self.state.model;
        let tones = &model.tones;
        let record = &self.state.record;
        let delay = self.forecast.paths[0].gain.delay;
        let gated = |values: &[Complex32], delay: f64| -> Vec<Complex32> {
            values.chunks(tones.len()).flat_map(|pilot| tones.gate(pilot, delay)).collect()
        };
        let averaged =
            if record.has_phase { tones.len() as f64 / tones.parts.count as f64 } else { 1.0 };
        let variance = self.forecast.noise.taps[0] / averaged;
        let values = gated(&record.readings, if record.has_phase { delay } else { 0.0 });
        let mut readings: Vec<LeadReading> = values
            .into_iter()
            .map(|value| LeadReading { value, others: Complex32::ZERO, variance })
            .collect();
        let mut others: Vec<(PathGain, Vec<Complex32>)> = Vec::new();
        for direct in &self.forecast.directs {
            others.push((*direct, direct.direct_response(tones, record)));
        }
        for path in &mut self.forecast.paths[1..] {
            path.catch_up(model, record);
            others.push((path.gain, path.response(tones)));
        }
        for (gain, response) in others {
            for (reading, response) in readings.iter_mut().zip(gated(&response, delay)) {
                reading.others += narrow(gain.prior_value) * response;
                reading.variance += gain.prior_variance * widen(response).norm_sqr();
            }
        }
        readings
    }

    /// Whichever aim is worth most. `pilot` counts the step's probes, of which the first has no phase
    /// to compare with.
    pub fn aim(
        &self,
        uncertainty: Option<&mut Uncertainty>,
        pilot: usize,
        rng: &mut ChaCha8Rng,
    ) -> Aim<'_> {
        /// While a beam on the particles' mode serves less than this, one Gaussian does not describe them.
        const NARROW: f64 = 0.9;
        if let Contact::Seeking(search) = &self.contact
            && !self.focus.is_in_sight()
            && rng.random()
        {
            let mut uncertainty =
                search.state.known.as_ref().map(|known| known.uncertainty.clone());
            return search.state.aim(uncertainty.as_mut(), rng);
        }
        if let (Some(known), Some(uncertainty)) = (&self.state.known, uncertainty)
            && self.focus.clear > 0.5
            && self.focus.served > NARROW
        {
            let has_phase = pilot > 0 && known.fit.phases.is_coherent();
            let need = self.state.finding_need(known);
            let least =
                if pilot > 0 && self.is_scanning() { tuning::REFINING_WORTH * need } else { 0.0 };
            return match self.state.refining(&known.fit, uncertainty, has_phase, least, rng) {
                Some(aim) => aim,
                None => self.state.finding(need, 40, rng),
            };
        }
        let lead = self.lead_forecast();
        let tones = &self.state.model.tones;
        let noise = self.forecast.noise.taps[0] * tones.parts.count as f64 / tones.len() as f64;
        let is_coherent = pilot > 0 && lead.coherence > 0.5 && self.focus.is_in_sight();
        let targets = self.samples.targets(48, lead, noise, rng);
        Aim {
            kind: AimKind::Locate,
            need: (1.0 - self.focus.served * self.focus.clear) as f32,
            targets,
            is_coherent,
            beside: None,
        }
    }

    /// The fit at the moment when its beam is used, and the efficiency that is expected of that.
    fn outlook(&self) -> Option<(PathFit, Outcomes)> {
        let known = self.state.known.as_ref()?;
        let ahead = self.samples.focus(&self.cloud, self.lead);
        let filters = self.updated_filters();
        let mut fit = known.fit.clone();
        let mut losses = self.state.losses(known);
        let first = fit.directs.len();
        let mut direct = 0.0;
        for (number, (gain, filter)) in fit.gains_mut().zip(&filters).enumerate() {
            if number == first {
                continue;
            }
            let now = filter.ahead(0.0);
            let mut then = filter.ahead(self.lead);
            if !self.can_foresee() {
                then = GainMoments { mean: Complex64::ZERO, variance: filter.power };
            }
            gain.value = then.mean;
            if number < first {
                direct += then.mean.norm_sqr() + then.variance;
            } else {
                losses.scattered +=
                    (then.variance - now.variance).max(0.0) / known.uncertainty.power;
            }
        }
        let unit = Complex64::cis(fit.paths[0].gain.prior_value.arg());
        let power = if self.focus.is_in_sight() {
            fit.paths[0].power()
        } else {
            filters[first].power * self.focus.clear.max(0.01).powi(2)
        };
        let aperture = self.state.model.aperture();
        let gain = PathGain { value: unit * power.sqrt(), ..fit.paths[0].gain };
        fit.paths[0] =
            FittedPath::new(aperture, ahead.source, aperture.len(), fit.paths[0].anchor, gain);
        losses.direct = direct.sqrt();
        losses.phased_direct =
            fit.directs[0].value.norm().min(losses.direct) * known.uncertainty.direct.overlap;
        losses.steered = 1.0 - (1.0 - ahead.served) * power / fit.power();
        if self.lead > 0.0 {
            // Few pilots can trade the direct path's phase against the leading path's direction, so
            // only a slow user vouches for that phase. One who walks towards the surface seems slow
            // too, and a gain that turns may have made whole turns more, each a half turn by then.
            let still = filters[0].still();
            losses.phased_direct *= ahead.slow * (still + (1.0 - still) * tuning::SLOW_SHARE);
        }
        if !self.focus.is_in_sight() && fit.paths.len() == 1 {
            return Some((fit, self.state.missing.of(|share| ahead.served * kept_beside(share))));
        }
        Some((fit, self.state.efficiency(known, losses)))
    }

    /// The efficiency of its answer. A lost user has none to vouch for.
    pub fn efficiency(&self) -> Outcomes {
        match self.outlook() {
            Some((_, efficiency)) if self.focus.is_in_sight() => efficiency,
            _ => self.state.missing.of(|_| 0.0),
        }
    }

    pub fn answer(&mut self, off_grid: bool) -> Conclusion {
        let steady = if self.lead > 0.0 { tuning::SLOW_SHARE } else { 1.0 };
        if let Some(search) = self.finder() {
            return search.answer(off_grid, steady);
        }
        let (fit, efficiency) =
            self.outlook().unwrap_or_else(|| (self.forecast.clone(), self.efficiency()));
        let position = self.state.model.aperture().position(&fit.paths[0].source);
        let belief =
            Belief::new(efficiency.mean(), self.focus.is_in_sight(), self.samples.log_evidence);
        ChannelGuess::of_fit(&self.state, &fit).answer(
            off_grid,
            belief.at(Some(position)),
            self.state.record.unit,
        )
    }
}

/// A search's `fit` as the start of a track, with each of its gains.
fn carried(state: &PathState, fit: &PathFit) -> (PathFit, Vec<GainMoments>) {
    let mut next = fit.clone();
    next.tie = None;
    for (number, path) in next.paths.iter_mut().enumerate() {
        path.image = None;
        anchor_here(state.model, path, fit.source_covariance(number), tuning::WANDER);
    }
    if state.model.tones.len() == 1 {
        next.noise.floor = next.noise.taps[0];
        next.noise.floor_freedom = fit.freedoms.iter().sum::<f64>().clamp(1.0, 20.0);
    }
    let moments = |(gain, first): (&PathGain, usize)| GainMoments {
        mean: gain.value,
        variance: fit.gain_variance(first),
    };
    let gains = next.gains().zip(fit.gain_starts()).map(moments).collect();
    (next, gains)
}

/// The start of a track where the search has found nothing. Half of what it has read is taken for noise.
fn guessed(state: &PathState) -> (PathFit, Vec<GainMoments>) {
    let model = state.model;
    let aperture = model.aperture();
    let noise = (xlris_codebook::mean_power(&state.record.readings) / 2.0).max(1e-12);
    let mode = state.scan.mode();
    let source = model.hypotheses.cell(mode.cell).source;
    let direct = PathGain::new(Complex64::ZERO, mode.delay, GainOrigin::Forecast);
    let mut fit =
        PathFit::new(direct, NoiseModel::new(&model.tones, noise, mode.delay), Phases::Stable);
    let mut covariance = [[0.0; 3]; 3];
    loosen(&mut covariance, aperture.resolution.scales(&source), &source, 0.6);
    let anchor = Anchor::new(source.coordinates, &covariance, 1.0);
    fit.paths.push(FittedPath::new(aperture, source, aperture.window, anchor, direct));
    let gains = [Complex64::ZERO, noise.sqrt().into()]
        .map(|mean| GainMoments { mean, variance: noise / 2.0 });
    (fit, gains.to_vec())
}

/// Makes a path's posterior its prior, after it has wandered by an rms `phase`.
fn anchor_here(model: &PathModel, path: &mut FittedPath, mut covariance: Covariance, phase: f64) {
    let aperture = model.aperture();
    if path.squared_phase(&path.shape()[1..]) > 0.01 {
        path.recentre(aperture, path.reach());
    }
    // A step changes a source's nearness by the share by which it changes its direction.
    let [across, up, _] = path.basis.scales;
    let angle = phase / across.max(up).max(1.0);
    for (axis, deviation) in
        [angle, angle, angle * path.source.coordinates[2]].into_iter().enumerate()
    {
        covariance[axis][axis] += deviation * deviation;
    }
    path.anchor = Anchor::new(path.source.coordinates, &covariance, 1.0);
}

/// Particles about a `path` that is anchored where it is.
fn cloud_about<'a>(
    model: &'a PathModel,
    path: &FittedPath,
    trust: f64,
    rng: &mut ChaCha8Rng,
) -> Cloud<'a> {
    let aperture = model.aperture();
    let covariance = crate::source::inverse(&path.anchor.precision).0;
    let scales = aperture.whole_resolution.scales(&path.source);
    let phase = (0..3)
        .map(|axis| covariance[axis][axis] * scales[axis].powi(2))
        .sum::<f64>()
        .clamp(0.02, 1.0)
        .sqrt();
    let place_m = place_of(model, &path.source, &covariance);
    Cloud::new(model, aperture.source_at(place_m).point(), phase, trust, rng)
}
