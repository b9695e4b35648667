//! The posterior over paths at one moment, and the efficiency that it expects.

use super::fit::{Evidence, PathFit};
use super::missing::{Leftover, Missing, MissingPrior, Outcomes};
use super::model::PathModel;
use super::place_scan::PlaceScan;
use super::record::Observations;
use super::scan::Scan;
use super::uncertainty::Uncertainty;
use crate::tuning;

/// The paths that are known, a scan for one more, and what all of them leave.
pub(crate) struct PathState<'a> {
    pub model: &'a PathModel,
    pub record: Observations,
    pub known: Option<KnownPaths>,
    pub scan: Scan,
    /// With a map, until the paths are tied to a place.
    pub places: Option<PlaceScan<'a>>,
    pub missing: Missing,
    /// The share of the power in the paths that a tracker has given up.
    pub dropped: f64,
}

pub(crate) struct KnownPaths {
    pub fit: PathFit,
    pub uncertainty: Uncertainty,
}

/// What a beam for the known paths loses, apart from what is missing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Losses {
    /// The share of the power that errors of the strongest path's θ leave. They turn the elements'
    /// phases, and so count in full.
    pub steered: f64,
    /// The power of all other errors, over the known paths'.
    pub scattered: f64,
    /// |d|, and the part of it whose phase against the paths is known.
    pub direct: f64,
    pub phased_direct: f64,
}

impl<'a> PathState<'a> {
    pub fn new(model: &'a PathModel, scan: Scan) -> Self {
        let missing = Missing::new(Leftover::default(), MissingPrior::default());
        Self {
            model,
            record: Observations::default(),
            known: None,
            scan,
            places: None,
            missing,
            dropped: 0.0,
        }
    }

    pub fn data(&self) -> Evidence<'_> {
        Evidence { model: self.model, record: &self.record }
    }

    /// The places of the map, if their images explain the readings better than one path from anywhere.
    pub fn likely_places(&self) -> Option<&PlaceScan<'a>> {
        self.places.as_ref().filter(|places| places.share > 0.5)
    }

    /// The probability that there is one more path beside the `known`.
    pub fn next_path_probability(&self, known: &KnownPaths) -> f64 {
        // The scan looks for a path of power ρ·σ², and one above a typical echo's is less likely.
        let sought = f64::from(tuning::PATH_POWER) * known.fit.noise.on_tone()
            / (self.model.tones.len() as f64 * known.fit.power());
        let prior = f64::from(tuning::ECHO_PROBABILITY) * (0.15 / sought).min(1.0).sqrt();
        1.0 / (1.0 + f64::from(-self.scan.log_odds).exp() * (1.0 - prior) / prior)
    }

    /// The expected power of that path over the known ones', as far as it matters to the beam. One at
    /// another delay matters only if it is the stronger.
    pub fn next_path_share(&self, known: &KnownPaths) -> f64 {
        let fit = &known.fit;
        let mut share = f64::from(self.scan.power()) / fit.power();
        if self.scan.model().is_none() {
            share *= fit.noise.on_tone() / self.model.tones.len() as f64;
        } else {
            let apart = self.scan.mode().delay - fit.paths[fit.strongest()].gain.delay;
            share *= self.model.tones.all.overlap(apart).powi(2).max(share.min(1.0).powi(2));
        }
        share * self.next_path_probability(known)
    }

    /// The mean squared phase by which a path is uncertain over the first `reach` elements. A slope's
    /// phase grows with their width, and a bend's with its square.
    pub fn phase_variance(&self, fit: &PathFit, path: usize, reach: usize) -> f64 {
        let found = &fit.paths[path];
        let growth = self.model.aperture().widening(found.reach(), reach);
        let covariance = fit.source_covariance(path);
        let variance = |axis: usize| covariance[axis][axis] * found.basis.scales[axis].powi(2);
        (variance(0) + variance(1)) * growth.powi(2) + variance(2) * growth.powi(4)
    }

    pub fn losses(&self, known: &KnownPaths) -> Losses {
        let KnownPaths { fit, uncertainty } = known;
        let strongest = fit.strongest();
        let share = (fit.paths[strongest].power() / uncertainty.power).min(1.0);
        let steering = |reach: usize| share * self.phase_variance(fit, strongest, reach);
        let direct = uncertainty.direct;
        Losses {
            steered: 1.0 / (1.0 + steering(self.model.aperture().len())),
            scattered: (uncertainty.loss() - steering(fit.paths[strongest].reach())).max(0.0),
            direct: direct.sure,
            phased_direct: direct.sure * direct.overlap,
        }
    }

    /// The efficiency of the beam for the `known` paths.
    pub fn efficiency(&self, known: &KnownPaths, losses: Losses) -> Outcomes {
        let next = self.next_path_share(known);
        let recovered = self.recovered();
        let focused = known.uncertainty.power.sqrt() * self.model.aperture().focused_amplitude;
        let beat = known.uncertainty.direct.overlap * losses.direct;
        self.missing.of(|share| {
            let found = 1.0 + recovered * share;
            let error = (losses.scattered + ((1.0 - recovered) * share).max(next)) / found;
            let got = focused * (found * losses.steered).sqrt();
            let best = focused * (found / kept_beside(error)).sqrt();
            let direct = losses.direct.powi(2);
            (direct + got * got + 2.0 * losses.phased_direct * got)
                / (direct + best * best + 2.0 * beat * best).max(f64::MIN_POSITIVE)
        })
    }

    /// The share of the missing power that the readings have measured element by element.
    pub fn recovered(&self) -> f64 {
        let values = self.missing.leftover.residuals.freedom.min(self.record.len() as f64);
        let measured = values * self.missing.heard();
        measured / (measured + self.model.aperture().len() as f64)
    }
}

/// The share of the best beam's power that a beam for ĥ gets of ĥ + δ, where δ is a circular Gaussian of
/// `error` times its power. That is |ĥ|²/(E|ĥ + δ|)², and Rice's mean is within 1% of this.
pub(crate) fn kept_beside(error: f64) -> f64 {
    1.0 / (1.0 + error * (0.5 + std::f64::consts::FRAC_PI_4 * error) / (1.0 + error))
}
