//! The regressions that a scan weighs: of the readings at first, and later of what a fit leaves.

use std::f32::consts::{PI, TAU};

use num_complex::Complex32;
use xlris_base::{median, ranked};

use crate::evidence::{Priors, Regression, RegressionForm, RegressionTerm};
use crate::fit::PathFit;
use crate::pack::LANES;
use crate::record::Observations;
use crate::scan::{CellDraw, Scan, ScanModel};
use crate::table::CellResponses;
use crate::tuning::TUNING;

/// The least prior power of a direct path that is reckoned with, over the noise's.
const DIRECT_PRIOR: f32 = 30.0;
/// The same for the mean amplitude of noise.
const NOISE_MEAN_PRIOR: f32 = 0.5;
/// ρ of a path that stands far above the noise.
const STRONG_PATH: f32 = 6.0;
/// A reading that a fit has absorbed down to this share says nothing of another path.
const LEAST_FREE: f32 = 0.05;
/// The rounds in which most first paths are found.
const PATIENCE: f32 = 4.0;
/// Powers below this, in units of the first reading's, count as this.
const TINY: f32 = 1e-14;

/// What the readings may be like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ReadingModel {
    /// Whether their phase means anything.
    pub is_coherent: bool,
    /// Whether they hold a direct path.
    pub has_direct: bool,
    /// Whether the path stands far above the noise, even in probes that are not aimed at it.
    pub is_strong: bool,
}

impl ReadingModel {
    /// With a direct path and without.
    pub fn pair(is_coherent: bool, is_strong: bool) -> [Self; 2] {
        [false, true].map(|has_direct| Self { is_coherent, has_direct, is_strong })
    }
}

/// A reading of the window, beside what the paths that have been found make of it.
pub(crate) struct Residual<'a> {
    row: &'a CellResponses,
    reading: Complex32,
    predicted: Complex32,
    /// The share of its error that the fit has not absorbed.
    free: f32,
    /// w.
    weight: f32,
}

/// The readings that a scan can use, with their weights.
pub(crate) struct Residuals<'a> {
    all: Vec<Residual<'a>>,
    /// The last estimate of σ².
    noise: f32,
}

impl<'a> Residuals<'a> {
    /// A reading's variance is σ², and more where the `last` scan's draws say that it is strong, since
    /// a cell only approximates its paths. It is more again where none of them explains it.
    pub fn new(
        record: &'a Observations,
        fit: Option<&PathFit>,
        last: Option<(&Scan, &[CellDraw])>,
    ) -> Self {
        let mut all = Vec::new();
        for (number, probe) in record.probes.iter().enumerate() {
            let Some(row) = &probe.row else { continue };
            let reading = record.readings[number];
            let mut residual =
                Residual { row, reading, predicted: Complex32::ZERO, free: 1.0, weight: 1.0 };
            if let Some(fit) = fit {
                let account = fit.account(number);
                if account.free < LEAST_FREE {
                    continue;
                }
                residual.predicted = account.predicted;
                residual.free = account.free;
                residual.weight = account.weight;
            }
            all.push(residual);
        }

        let is_coherent = match last {
            Some((scan, _)) => scan.is_coherent(),
            None => fit.is_none_or(|fit| fit.is_coherent),
        };
        let misses = all.iter().map(|residual| residual.miss(Complex32::ZERO, is_coherent));
        let mut noise = fit.map_or_else(|| 2.0 * median(misses), |fit| fit.noise() as f32);
        let draws = last.map_or(&[][..], |(_, draws)| draws);
        if fit.is_none() && !draws.is_empty() {
            noise = noise.min(draws.iter().map(|draw| draw.weight * draw.noise).sum());
        }
        let noise = noise.max(TINY);
        for residual in &mut all {
            let variance = residual.weight.recip() + residual.excess(draws, is_coherent) / noise;
            residual.weight = variance.recip();
        }
        let mut residuals = Self { all, noise };
        if fit.is_some() {
            residuals.restrain_worst(is_coherent);
        }
        residuals
    }

    /// One large residual may be a glitch, which some cell or other would explain. Until a second
    /// bears it out, it counts for no more than twice the next largest.
    fn restrain_worst(&mut self, is_coherent: bool) {
        let size = |r: &Residual| r.weight * r.miss(Complex32::ZERO, is_coherent) / r.free;
        let sizes: Vec<f32> = self.all.iter().map(size).collect();
        if let [worst, next] = ranked(&sizes, 2)[..] {
            let most = (2.0 * sizes[next]).max(TUNING.glitch * self.noise);
            self.all[worst].weight *= most / sizes[worst].max(most);
        }
    }

    /// The model of a first path under one view of the readings.
    pub fn first_model(&self, view: ReadingModel, has_phase: bool, rounds: usize) -> ScanModel {
        let mut probability = if view.has_direct { TUNING.unusual } else { 1.0 };
        if has_phase && !view.is_coherent {
            // Probes are designed for a stable phase, and so hide an unstable one. Each round that
            // finds nothing makes it likelier, up to a limit that leaves weak users their phase.
            const GROWTH: f32 = 1.3;
            let growth = GROWTH.powf((rounds as f32 - PATIENCE).max(0.0));
            probability *= (TUNING.unusual * growth).min(TUNING.unusual.recip());
        }
        // A path that more than a few rounds of aimed probes have not shown is weak.
        const FADING: f32 = 0.7;
        let mut gain = TUNING.path_power * (PATIENCE / rounds as f32).min(1.0).powf(FADING);
        if view.is_strong {
            gain = STRONG_PATH;
            probability *= TUNING.unusual;
        }
        match (view.is_coherent, view.has_direct) {
            (true, false) => self.coherent(gain, 0.0, probability),
            (true, true) => self.coherent(gain, self.direct_prior(|y| y), probability),
            (false, false) => self.amplitude(gain, probability),
            (false, true) => self.beside_direct_path(gain, probability),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The model of one more path beside those of a `fit`.
    pub fn next_model(&self, fit: &PathFit) -> ScanModel {
        let prior = TUNING.path_power;
        if fit.is_coherent {
            return self.coherent(prior, 0.0, 1.0);
        }
        let term = |residual: &Residual| {
            let excess =
                residual.reading.norm_sqr() - residual.predicted.norm_sqr() - self.noise / 2.0;
            RegressionTerm {
                target: (excess / residual.free).into(),
                reference: residual.predicted,
                ..self.power_term(residual)
            }
        };
        let priors = Priors { gain: prior, offset: 0.0, typical_gain: (prior * self.noise).sqrt() };
        let regression = Regression::new(
            RegressionForm::Interference,
            self.all.iter().map(term).collect(),
            priors,
        );
        ScanModel { regression, log_factor: 0.0, assumed_direct: None }
    }

    /// A fit has absorbed the share 1 − free of a residual, and as much of any new path.
    fn coherent(&self, gain: f32, offset: f32, probability: f32) -> ScanModel {
        let term = |residual: &Residual| {
            residual.term((residual.reading - residual.predicted) / residual.free)
        };
        let priors = Priors { gain, offset, typical_gain: 0.0 };
        let regression =
            Regression::new(RegressionForm::Coherent, self.all.iter().map(term).collect(), priors);
        ScanModel { regression, log_factor: probability.ln(), assumed_direct: None }
    }

    /// With a uniform phase, p(y) = p(|y|)/(2π·|y|).
    fn amplitude(&self, gain: f32, probability: f32) -> ScanModel {
        let mut terms = Vec::with_capacity(self.all.len());
        let mut log_factor = probability.ln();
        for residual in &self.all {
            let amplitude = residual.reading.norm_sqr().max(TINY).sqrt();
            terms.push(residual.term(amplitude.into()));
            log_factor -= (TAU * amplitude).ln();
        }
        let priors = Priors { gain: 2.0 * gain, offset: NOISE_MEAN_PRIOR, typical_gain: 0.0 };
        let regression = Regression::new(RegressionForm::Amplitude, terms, priors);
        ScanModel { regression, log_factor, assumed_direct: None }
    }

    /// With a uniform phase, p(y) = p(|y|²)/π.
    fn beside_direct_path(&self, gain: f32, probability: f32) -> ScanModel {
        let amplitudes = || self.all.iter().map(|residual| residual.reading.norm());
        let typical = median(amplitudes()).max(TINY.sqrt());
        let spread = median(amplitudes().map(|amplitude| (amplitude - typical).abs()));
        let term = |residual: &Residual| RegressionTerm {
            reference: typical.into(),
            ..self.power_term(residual)
        };
        let priors = Priors {
            gain: 2.0 * gain,
            offset: typical * typical * self.direct_prior(|reading| reading.norm().into()),
            typical_gain: spread,
        };
        let regression = Regression::new(
            RegressionForm::Interference,
            self.all.iter().map(term).collect(),
            priors,
        );
        let log_factor = probability.ln() - self.all.len() as f32 * PI.ln();
        ScanModel { regression, log_factor, assumed_direct: Some(typical) }
    }

    /// An error e in |y| is one of 2·|y|·e in |y|².
    fn power_term(&self, residual: &Residual) -> RegressionTerm {
        let power = residual.reading.norm_sqr();
        let term = residual.term(power.into());
        let larger = power.max((power.sqrt() + residual.predicted.norm()).powi(2) / 4.0);
        RegressionTerm { weight: term.weight / (4.0 * (larger + self.noise)), ..term }
    }

    /// b: a direct path may be as far above the noise as the readings' mean is above their spread.
    fn direct_prior(&self, seen: impl Fn(Complex32) -> Complex32) -> f32 {
        const MOST: f32 = 1e6;
        let mut weights = 0.0;
        let mut sum = Complex32::ZERO;
        for residual in &self.all {
            weights += residual.weight;
            sum += seen(residual.reading) * residual.weight;
        }
        let mean = sum / weights;
        let squares = self.all.iter().map(|r| r.weight * (seen(r.reading) - mean).norm_sqr());
        let variance = squares.sum::<f32>() / weights;
        if variance == 0.0 {
            return DIRECT_PRIOR;
        }
        (2.0 * mean.norm_sqr() / variance).clamp(DIRECT_PRIOR, MOST)
    }
}

impl Residual<'_> {
    fn term(&self, target: Complex32) -> RegressionTerm {
        let weight = self.weight * self.free;
        RegressionTerm { row: self.row.clone(), target, weight, reference: Complex32::ZERO }
    }

    /// The squared error if `signal` is added to the prediction.
    fn miss(&self, signal: Complex32, is_coherent: bool) -> f32 {
        let predicted = self.predicted + signal;
        if is_coherent {
            (self.reading - predicted).norm_sqr()
        } else {
            2.0 * (self.reading.norm_sqr().sqrt() - predicted.norm_sqr().sqrt()).powi(2)
        }
    }

    /// Its variance beyond the noise's.
    fn excess(&self, draws: &[CellDraw], is_coherent: bool) -> f32 {
        let mut strength = 0.0;
        let mut least_miss = self.miss(Complex32::ZERO, is_coherent);
        if draws.is_empty() {
            strength = least_miss;
        }
        for draw in draws {
            let signal = draw.gain * self.row[draw.cell / LANES].get(draw.cell % LANES);
            strength += draw.weight * signal.norm_sqr();
            least_miss = least_miss.min(self.miss(draw.direct + signal, is_coherent));
        }
        TUNING.mismatch * strength + least_miss / TUNING.glitch
    }
}
