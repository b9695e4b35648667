//! The regressions that a scan weighs: of the readings at first, and later of what a fit leaves.

use std::f32::consts::{PI, TAU};

use num_complex::Complex32;
use xlris_base::{log_sum, median};

use super::fit::{Evidence, PathFit};
use super::noise::Phases;
use super::regression::{Priors, Regression, RegressionForm, RegressionTerm};
use super::residuals::{Residual, Residuals};
use super::scan::{DirectGuess, ReadingView, Scan, ScanModel};
use crate::tones::{STEPS_A_TAP, Tones};
use crate::tuning;

/// The least prior power of a direct path that is reckoned with, over the noise's.
const DIRECT_PRIOR: f32 = 30.0;
/// Powers below this, in units of the first reading's, count as this.
const TINY: f32 = 1e-14;

/// The models of a first path under some `views`, after so many `rounds` and the `last` scan for it.
pub(crate) fn first_models(
    data: Evidence,
    views: &[ReadingView],
    rounds: usize,
    last: Option<&Scan>,
) -> Vec<ScanModel> {
    let tones = &data.model.tones;
    let has_phase = data.record.has_phase;
    let mut models = Vec::new();
    let delay = if has_phase {
        tones.strongest_delay_of(&data.record.readings, tones.spread / 3.0)
    } else {
        0.0
    };
    let residuals = Residuals::of_readings(data, delay, last);
    if !residuals.all.is_empty() {
        let of_view = |&view: &ReadingView| residuals.first_model(view, has_phase, rounds, tones);
        models = levelled(views.iter().map(of_view).collect());
    }
    // Beside a direct path at another delay, a power meter's tones beat as complex readings would. Their
    // spectrum is even, so the path is either that much later or that much earlier.
    if !has_phase && tones.len() > 2 && data.record.len() > 1 {
        let readings = &data.record.readings;
        let mean = readings.iter().sum::<Complex32>() / readings.len() as f32;
        let beats: Vec<Complex32> = readings.iter().map(|y| (y - mean) * 2.0).collect();
        let delay = strongest_apart(tones, &beats, 0.0);
        for delay in [delay, -delay] {
            let residuals = Residuals::of_values(data, &beats, delay);
            if !residuals.all.is_empty() {
                let mut model = residuals.next_coherent(tones);
                model.phases = Phases::Absent;
                model.is_at_own_delay = false;
                model.direct = DirectGuess::Reference(mean.re);
                models.extend(levelled(vec![model]));
            }
        }
    }
    models
}

/// The models of one more path beside those of a `fit`: at its strongest path's delay, where it would
/// add to the beam, and at the delay that holds most of what is left elsewhere.
pub(crate) fn next_models(data: Evidence, fit: &PathFit, last: Option<&Scan>) -> Vec<ScanModel> {
    let tones = &data.model.tones;
    let own = fit.paths[fit.strongest()].gain.delay;
    let residuals = Residuals::of_fit(data, fit, own, false, last);
    if residuals.all.is_empty() {
        return Vec::new();
    }
    let near = match fit.phases {
        Phases::Absent => residuals.next_beside_known(),
        _ => residuals.next_coherent(tones),
    };
    let mut models = levelled(vec![near]);
    if tones.len() > 2 {
        let delay = strongest_apart(tones, &fit.misfit.residuals, own);
        let residuals = Residuals::of_fit(data, fit, delay, true, None);
        if !residuals.all.is_empty() {
            models.extend(levelled(vec![ScanModel {
                is_at_own_delay: false,
                ..residuals.next_coherent(tones)
            }]));
        }
    }
    models
}

/// Models at different delays see different readings, so each delay's are set against their own
/// account without a path.
fn levelled(mut models: Vec<ScanModel>) -> Vec<ScanModel> {
    let without = log_sum(&models.iter().map(ScanModel::log_without).collect::<Vec<_>>());
    for model in &mut models {
        model.log_factor -= without;
    }
    models
}

/// The model of a first path beside a `direct` one, which over a band also gives each pilot its phase.
pub(crate) fn models_beside(data: Evidence, direct: &PathFit) -> Vec<ScanModel> {
    let tones = &data.model.tones;
    let delay = tones.strongest_delay_of(&direct.misfit.residuals, tones.spread / 3.0);
    let residuals = Residuals::of_fit(data, direct, delay, true, None);
    if residuals.all.is_empty() {
        return Vec::new();
    }
    levelled(vec![ScanModel { phases: direct.phases, ..residuals.next_coherent(tones) }])
}

/// The strongest delay of some `values` that lies beyond the main lobe of the delay `own`.
fn strongest_apart(tones: &Tones, values: &[Complex32], own: f64) -> f64 {
    let mut powers = tones.delay_powers(values);
    for (step, power) in powers.iter_mut().enumerate() {
        if tones.distance(step as f64 / STEPS_A_TAP as f64, own) < 1.0 {
            *power = 0.0;
        }
    }
    tones.strongest_delay(&powers, tones.spread / 3.0)
}

impl Residuals {
    /// The model of a first path under one view of the readings.
    fn first_model(
        &self,
        view: ReadingView,
        has_phase: bool,
        rounds: usize,
        tones: &Tones,
    ) -> ScanModel {
        let unusual = tuning::UNUSUAL;
        let mut probability = if view.has_direct { unusual } else { 1.0 };
        if has_phase && !view.is_coherent {
            // Probes are designed for a stable phase, and so hide an unstable one. Each round that
            // finds nothing makes it likelier, up to a limit that leaves weak users their phase.
            let growth =
                f32::powf(tuning::DRIFT_GROWTH, (rounds as f32 - tuning::PATIENCE).max(0.0));
            probability *= (unusual * growth).min(unusual.recip());
        }
        // A path that more than a few rounds of aimed probes have not shown is weak.
        let fading = (tuning::PATIENCE / rounds as f32).min(1.0).powf(0.7);
        let gain = if view.is_strong {
            tuning::STRONG_PATH_POWER
        } else {
            fading * tuning::PATH_POWER / self.parts as f32
        };
        let mut model = match (view.is_coherent, view.has_direct) {
            (true, false) => self.coherent(gain, 0.0, tones),
            (true, true) => self.coherent(gain, self.direct_prior(|y| y), tones),
            (false, false) => self.amplitude(gain),
            (false, true) => self.beside_direct_path(gain),
        };
        if !view.is_coherent {
            model.phases = Phases::unstable(tones, has_phase);
        }
        model.log_factor += probability.ln();
        ScanModel { view, ..model }
    }

    /// The model of one more path, where the residuals have a phase.
    pub fn next_coherent(&self, tones: &Tones) -> ScanModel {
        self.coherent(tuning::PATH_POWER / self.parts as f32, 0.0, tones)
    }

    /// The same over blocks that are steps, for a path whose gain follows one of these `ramps`. The
    /// steps tell so many `choices` of those apart.
    pub fn next_along(&self, ramps: Vec<Vec<Complex32>>, choices: usize) -> ScanModel {
        let term = |own: &Residual| own.term(own.reading / own.free);
        let priors = Priors { gain: tuning::PATH_POWER / self.parts as f32, ..Priors::default() };
        let regression = Regression::new(RegressionForm::Coherent, self.blocks(term), priors);
        ScanModel {
            log_choices: (choices as f32).ln(),
            ..ScanModel::new(regression.along(ramps), self.delay)
        }
    }

    /// The same where they are amplitudes, in which it beats with the known signal.
    fn next_beside_known(&self) -> ScanModel {
        let gain = tuning::PATH_POWER / self.parts as f32;
        let term = |own: &Residual| {
            let excess = own.reading.norm_sqr() - own.predicted.norm_sqr() - self.noise / 2.0;
            let target = (excess / own.free).into();
            RegressionTerm { target, reference: own.predicted, ..self.power_term(own) }
        };
        let priors = Priors { gain, typical_gain: (gain * self.noise).sqrt(), ..Priors::default() };
        let regression = Regression::new(RegressionForm::Interference, self.blocks(term), priors);
        ScanModel { phases: Phases::Absent, ..ScanModel::new(regression, self.delay) }
    }

    /// A fit has absorbed the share 1 − free of a residual, and as much of any new path.
    fn coherent(&self, gain: f32, offset: f32, tones: &Tones) -> ScanModel {
        /// Within a gate, delays are tried this many taps apart. A path between two loses 1% on average.
        const SHIFT: f64 = 0.2;
        let term = |own: &Residual| own.term((own.reading - own.predicted) / own.free);
        let priors = Priors { gain, offset, typical_gain: 0.0, floor: self.floor };
        let regression = Regression::new(RegressionForm::Coherent, self.blocks(term), priors);
        let mut model = ScanModel::new(regression, self.delay);
        if tones.parts.count > 1 && model.regression.blocks.len() == tones.parts.count {
            let most = (1.0 + tones.spread / 4.0 / SHIFT) as i32;
            let shifts = (-most..=most).map(|step| f64::from(step) * SHIFT);
            model.delays = shifts.clone().map(|shift| self.delay + shift).collect();
            model.regression =
                model.regression.along(shifts.map(|by| tones.parts.ramp(by)).collect());
            model.log_choices = (1.0 + 2.0 * f64::from(most) * SHIFT).ln() as f32;
        }
        model
    }

    /// With a uniform phase, p(y) = p(|y|)/(2π·|y|). Noise adds a mean amplitude β of about √(σ²/2).
    fn amplitude(&self, gain: f32) -> ScanModel {
        let amplitude = |own: &Residual| own.reading.norm_sqr().max(TINY).sqrt();
        let terms = self.blocks(|own| own.term(amplitude(own).into()));
        let offset = 0.5 * self.averaged;
        let priors = Priors { gain: 2.0 * gain, offset, typical_gain: 0.0, floor: self.floor };
        let regression = Regression::new(RegressionForm::Amplitude, terms, priors);
        let log_factor = -self.all.iter().map(|own| (TAU * amplitude(own)).ln()).sum::<f32>();
        ScanModel { log_factor, ..ScanModel::new(regression, self.delay) }
    }

    /// With a uniform phase, p(y) = p(|y|²)/π.
    fn beside_direct_path(&self, gain: f32) -> ScanModel {
        let amplitudes = || self.all.iter().map(|own| own.reading.norm());
        let typical = median(amplitudes()).max(TINY.sqrt());
        let term =
            |own: &Residual| RegressionTerm { reference: typical.into(), ..self.power_term(own) };
        let priors = Priors {
            gain: 2.0 * gain,
            offset: typical * typical * self.direct_prior(|reading| reading.norm().into()),
            typical_gain: median(amplitudes().map(|amplitude| (amplitude - typical).abs())),
            floor: self.floor,
        };
        let regression = Regression::new(RegressionForm::Interference, self.blocks(term), priors);
        ScanModel {
            log_factor: -(self.all.len() as f32) * PI.ln(),
            direct: DirectGuess::Assumed(typical),
            ..ScanModel::new(regression, self.delay)
        }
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
        let mut means = 0.0;
        let mut squares = 0.0;
        for block in self.blocks(|own| own.term(seen(own.reading))) {
            let weights: f32 = block.iter().map(|term| term.weight).sum();
            let mean =
                block.iter().map(|term| term.target * term.weight).sum::<Complex32>() / weights;
            means += weights * mean.norm_sqr();
            squares +=
                block.iter().map(|own| own.weight * (own.target - mean).norm_sqr()).sum::<f32>();
        }
        if squares > 0.0 { (2.0 * means / squares).clamp(DIRECT_PRIOR, MOST) } else { DIRECT_PRIOR }
    }
}
