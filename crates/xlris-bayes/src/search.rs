//! One user's search: the paths that have been found, and a scan of the cells for one more.

use std::borrow::Cow;

use num_complex::Complex64;
use xlris_base::{argmax, widen};
use xlris_link::Readings;

use crate::candidate::{self, agreement, heaviest};
use crate::fit::PathFit;
use crate::hypotheses::Hypotheses;
use crate::lessons::Lessons;
use crate::models::{ReadingModel, Residuals};
use crate::prior::CellPrior;
use crate::record::{Observations, SentProbe};
use crate::scan::{CellDraw, Scan};
use crate::tuning::TUNING;
use crate::uncertainty::{Gram, Uncertainty};
use crate::unexplained::Unexplained;

/// The largest budget of a scheme that keeps every probe and reading.
pub const MAX_BUDGET: usize = 4096;

/// More paths than this cost more time than they bring power.
const MOST_PATHS: usize = 12;
/// The draws that sum up a scan.
const SUMMARY_DRAWS: usize = 24;
/// A basis is renewed once its source has moved by this mean squared phase.
const MOST_DRIFT: f64 = 0.01;
/// A path's reach grows as far as its uncertainty stays below this mean squared phase.
const SAFE_PHASE: f64 = 0.3;
/// A view of the readings with less of the posterior than this rests until its next review.
const DORMANT_SHARE: f32 = 0.05;
/// A young fit is given up, or trusted for good, at these ln odds against noise about a constant.
const REFUTED_ODDS: f64 = -1.0;
const PROVEN_ODDS: f64 = 20.0;
/// Views of the readings, and rivals of the fit, are reviewed once in this many readings.
const REVIEW: usize = 4;
/// While less than this share of the power is at stake, unsurprising readings are taken in by threes.
const QUIET_LOSS: f64 = 0.02;
const QUIET_READINGS: usize = 3;
/// By this many readings, aimed probes have found the paths that stand out.
const LONG_SEARCH: usize = 64;
/// A long search is brought up to date whenever its readings have grown by this share.
const STALE_SHARE: f64 = 1.0 / 48.0;

/// A fit with its uncertainty, and the prior of one more path.
pub(crate) struct KnownPaths {
    pub fit: PathFit,
    pub uncertainty: Uncertainty,
    pub unexplained: Unexplained,
    prior: CellPrior,
}

pub(crate) struct PathSearch<'a> {
    pub hypotheses: &'a Hypotheses,
    pub record: Observations,
    /// The prior of the first path.
    prior: Cow<'a, CellPrior>,
    lessons: Option<&'a Lessons>,
    pub known: Option<KnownPaths>,
    pub scan: Scan,
    /// Some draws of the scan.
    pub draws: Vec<CellDraw>,
    /// The views of the readings that are worth a scan for the first path.
    views: Vec<ReadingModel>,
    /// Whether the fit is young, and may yet prove no better than noise.
    is_on_trial: bool,
    gram: Gram,
    /// The readings that all this rests on.
    used: usize,
    rounds: usize,
}

impl<'a> PathSearch<'a> {
    pub fn new(
        hypotheses: &'a Hypotheses,
        prior: Cow<'a, CellPrior>,
        lessons: Option<&'a Lessons>,
    ) -> Self {
        let scan = Scan::new(&prior.logs, Vec::new());
        Self {
            hypotheses,
            record: Observations::default(),
            prior,
            lessons,
            known: None,
            draws: scan.draws(SUMMARY_DRAWS, 0.5),
            scan,
            views: Vec::new(),
            is_on_trial: false,
            gram: Gram::default(),
            used: 0,
            rounds: 0,
        }
    }

    /// The pilots so far.
    pub fn pilots(&self) -> usize {
        self.record.len()
    }

    /// Takes in one round.
    pub fn observe(&mut self, probes: &[SentProbe], readings: &Readings) {
        self.record.add(self.hypotheses, probes, readings);
        self.rounds += 1;
        let new = self.pilots() - self.used;
        let can_wait = self.is_quiet() && new < QUIET_READINGS && !self.is_surprised();
        if new as f64 > STALE_SHARE * self.used as f64 && !can_wait {
            self.update();
        }
    }

    /// Whether so little is at stake that a rougher search will do.
    pub fn is_quiet(&self) -> bool {
        self.known.as_ref().is_some_and(|known| {
            self.missing_share(known) < QUIET_LOSS && known.uncertainty.loss() < QUIET_LOSS
        })
    }

    /// Whether the search is long, and a random probe would hear what its paths leave above the noise.
    /// Aimed probes would keep to the few directions that the scan suspects.
    pub fn is_left_with_diffuse_rest(&self) -> bool {
        let aperture = &self.hypotheses.aperture;
        self.pilots() >= LONG_SEARCH
            && aperture.window == aperture.len()
            && self.known.as_ref().is_some_and(|known| {
                known.fit.is_coherent && known.unexplained.power > known.unexplained.noise
            })
    }

    /// Whether the last reading is further from the fit than noise mostly is.
    fn is_surprised(&self) -> bool {
        const VARIANCES: f64 = 3.0;
        let last = self.record.probes.last().zip(self.record.readings.last());
        let (Some(known), Some((probe, &reading))) = (&self.known, last) else {
            return true;
        };
        known.fit.squared_deviation(&probe.excitation, reading) > VARIANCES
    }

    /// Brings the fit and the scan up to date, and takes on the paths that the scan is sure of.
    pub fn update(&mut self) {
        let new = self.pilots() - self.used;
        if new == 0 || !self.record.varies() {
            return;
        }
        let is_due = self.pilots() / REVIEW > self.used / REVIEW;
        let has_draws = self.used > 0;
        self.used = self.pilots();
        if is_due || self.views.is_empty() {
            let has_phase = self.record.has_phase;
            self.views = ReadingModel::pair(has_phase, false).to_vec();
            if is_due {
                self.views.extend(ReadingModel::pair(has_phase, true));
                if has_phase {
                    self.views.extend(ReadingModel::pair(false, false));
                }
            }
        }
        if let Some(known) = self.known.take() {
            let count = known.fit.paths.len();
            let mut fit = self.settle(known.fit, 2);
            if is_due {
                fit = fit.map(|fit| self.best_of_rivals(fit));
            }
            if self.is_on_trial {
                let odds = fit
                    .as_ref()
                    .map_or(0.0, |fit| fit.log_evidence - PathFit::of_noise(&self.record));
                self.is_on_trial = odds < PROVEN_ODDS;
                if odds < REFUTED_ODDS {
                    fit = None;
                }
            }
            match fit {
                Some(fit) if fit.paths.len() == count => self.keep(fit, known.prior, true),
                changed => self.adopt(changed),
            }
        } else {
            self.rescan(has_draws);
        }
        // Many readings at once get their weights from a scan that has seen them.
        if new > QUIET_READINGS {
            self.rescan(true);
        }
        for _ in 0..new.min(MOST_PATHS) {
            let Some(fit) = self.with_next_path() else { break };
            self.is_on_trial |= self.known.is_none();
            self.adopt(Some(fit));
        }
    }

    /// The probability that there is one more path.
    pub fn next_path_probability(&self) -> f32 {
        let Some(known) = &self.known else {
            return 1.0;
        };
        let strength = TUNING.path_power * (known.fit.noise() / known.fit.power()) as f32;
        let prior = TUNING.echo_probability * (TUNING.echo_power / strength).min(1.0).sqrt();
        let prior_odds = prior / (1.0 - prior);
        1.0 / (1.0 + (-self.scan.log_odds).exp() / prior_odds)
    }

    /// The expected power of what has not been found, over that of the `known` paths.
    pub fn missing_share(&self, known: &KnownPaths) -> f64 {
        let mut power: f32 = self.draws.iter().map(|draw| draw.weight * draw.power()).sum();
        if !self.scan.has_readings() {
            power *= known.fit.noise() as f32;
        }
        f64::from(self.next_path_probability() * power) / known.fit.power()
    }

    /// Whether the strongest path has yet to reach the whole surface.
    pub fn is_growing(&self, fit: &PathFit) -> bool {
        let strongest =
            argmax(fit.paths.iter().map(|path| (path.gain().norm_sqr() / fit.power()) as f32));
        fit.paths[strongest].reach() < self.hypotheses.aperture.len()
    }

    /// ln of how much likelier the readings are under the search's model than as noise about a constant.
    pub fn log_evidence(&self) -> f64 {
        if !self.record.varies() {
            return 0.0;
        }
        let Some(known) = &self.known else {
            return self.scan.log_odds.into();
        };
        known.fit.log_evidence - PathFit::of_noise(&self.record)
    }

    /// The mean squared phase by which a path is uncertain over the whole surface.
    pub fn phase_variance(&self, fit: &PathFit, path: usize) -> f64 {
        self.phase_variance_at(fit, path, self.hypotheses.aperture.len())
    }

    /// A slope's phase grows with the width of the elements that it covers, and a bend's with its square.
    fn phase_variance_at(&self, fit: &PathFit, path: usize, reach: usize) -> f64 {
        let found = &fit.paths[path];
        let growth = self.hypotheses.aperture.widening(found.reach(), reach);
        let covariance = fit.place_covariance(path);
        let variance = |axis: usize| covariance[axis][axis] * found.basis.scales[axis].powi(2);
        (variance(0) + variance(1)) * growth.powi(2) + variance(2) * growth.powi(4)
    }

    /// Goes on from a fit with other paths than before, or from none.
    fn adopt(&mut self, fit: Option<PathFit>) {
        let Some(fit) = fit else {
            self.known = None;
            self.rescan(false);
            return;
        };
        let sources: Vec<_> = fit.paths.iter().map(|path| path.source()).collect();
        let mut prior = CellPrior::of_echo(self.hypotheses, &sources);
        if let Some(lessons) = self.lessons {
            let directions =
                sources.iter().map(|source| [0, 1].map(|i| source.coordinates[i] as f32));
            prior = lessons.of_echo(self.hypotheses, prior, &directions.collect::<Vec<_>>());
        }
        self.keep(fit, prior, false);
    }

    fn keep(&mut self, fit: PathFit, prior: CellPrior, has_draws: bool) {
        let log_odds = if has_draws { self.scan.log_odds.into() } else { 0.0 };
        let uncertainty = Uncertainty::new(&self.hypotheses.aperture, &fit, &mut self.gram);
        let unexplained = Unexplained::new(&fit, &self.record, log_odds);
        self.known = Some(KnownPaths { fit, uncertainty, unexplained, prior });
        self.rescan(has_draws);
    }

    /// `has_draws` says whether the last scan looked for the same path as this one.
    fn rescan(&mut self, has_draws: bool) {
        let last = if has_draws { Some((&self.scan, &self.draws[..])) } else { None };
        let fit = self.known.as_ref().map(|known| &known.fit);
        let residuals = Residuals::new(&self.record, fit, last);
        if residuals.is_empty() {
            let prior = self.known.as_ref().map_or(&*self.prior, |known| &known.prior);
            self.scan = Scan::new(&prior.logs, Vec::new());
        } else if let Some(known) = &self.known {
            self.scan = Scan::new(&known.prior.logs, vec![residuals.next_model(&known.fit)]);
        } else {
            let has_phase = self.record.has_phase;
            let models =
                self.views.iter().map(|&view| residuals.first_model(view, has_phase, self.rounds));
            self.scan = Scan::new(&self.prior.logs, models.collect());
            if self.pilots() > 2 {
                let mut shares = self.scan.model_shares.iter();
                self.views.retain(|_| shares.next().is_some_and(|&share| share > DORMANT_SHARE));
            }
        }
        self.draws = self.scan.draws(SUMMARY_DRAWS, 0.5);
    }

    /// The fit with one more path, if the scan is sure of one and the fit bears it out.
    fn with_next_path(&self) -> Option<PathFit> {
        let count = self.known.as_ref().map_or(0, |known| known.fit.paths.len());
        let mode = heaviest(&self.draws);
        let is_sure = self.scan.log_odds > TUNING.sure_odds
            && mode.weight > 0.1
            && agreement(self.hypotheses, &self.draws) >= TUNING.sure_share;
        if !is_sure {
            return None;
        }
        let (mut fit, prior) = match &self.known {
            Some(known) => (known.fit.clone(), &known.prior),
            None => {
                let fit =
                    PathFit::new(widen(mode.direct), mode.noise.into(), self.scan.is_coherent());
                (fit, &*self.prior)
            }
        };
        fit.paths.push(candidate::path(self.hypotheses, prior, &self.draws));
        let mut fit = self.settle(fit, 4)?;
        if fit.paths.len() > MOST_PATHS {
            let sizes = fit.paths.iter().map(|path| -(path.gain().norm_sqr() / fit.power()) as f32);
            fit.paths.remove(argmax(sizes));
            fit = self.settle(fit, 2)?;
        }
        if count == 0 {
            fit = self.best_of_rivals(fit);
        }
        let is_better =
            self.known.as_ref().is_none_or(|known| fit.log_evidence > known.fit.log_evidence);
        if is_better { Some(fit) } else { None }
    }

    /// Climbs, renews the bases that have gone stale, and drops the paths that the readings do not need.
    fn settle(&self, mut fit: PathFit, steps: usize) -> Option<PathFit> {
        const RENEWALS: usize = 3;
        let aperture = &self.hypotheses.aperture;
        fit.improve(&self.record, steps)?;
        for _ in 0..RENEWALS {
            let reaches: Vec<usize> =
                (0..fit.paths.len()).map(|path| self.safe_reach(&fit, path)).collect();
            let mut is_renewed = false;
            for (path, reach) in fit.paths.iter_mut().zip(reaches) {
                if path.drift() > MOST_DRIFT || reach > path.reach() {
                    path.recentre(aperture, &self.record, reach);
                    is_renewed = true;
                }
            }
            if !is_renewed {
                break;
            }
            fit.improve(&self.record, 1)?;
        }
        let weakest = argmax((0..fit.paths.len()).map(|path| -fit.significance(path) as f32));
        if fit.significance(weakest) >= TUNING.significance {
            return Some(fit);
        }
        fit.paths.remove(weakest);
        if fit.paths.is_empty() { None } else { self.settle(fit, steps) }
    }

    /// The path's reach, doubled if its uncertainty allows that.
    fn safe_reach(&self, fit: &PathFit, path: usize) -> usize {
        let reach = fit.paths[path].reach();
        let wider = (2 * reach).min(self.hypotheses.aperture.len());
        if self.phase_variance_at(fit, path, wider) < SAFE_PHASE { wider } else { reach }
    }

    /// The likeliest of a fit and some that no climb from it would reach: with the other view of the
    /// readings' phases, and without those with the direct path turned.
    fn best_of_rivals(&self, fit: PathFit) -> PathFit {
        const STEPS: usize = 4;
        let mut rivals = Vec::new();
        if self.record.has_phase {
            let mut rival = fit.clone();
            rival.is_coherent = !fit.is_coherent;
            if rival.is_coherent {
                rival.turn_to(&self.record);
            }
            rivals.push(rival);
        }
        if !fit.is_coherent {
            for turn in [Complex64::I, -Complex64::ONE, -Complex64::I] {
                let mut rival = fit.clone();
                rival.direct *= turn;
                rivals.push(rival);
            }
        }
        let mut best = fit;
        for mut rival in rivals {
            if rival.improve(&self.record, STEPS).is_some()
                && rival.log_evidence > best.log_evidence + 1.0
            {
                best = rival;
            }
        }
        best
    }
}
