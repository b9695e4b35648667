//! The prior of a BS–RIS channel: a few paths, times a factor at each element.
//!
//! The law of the factors is learned with them, by empirical Bayes. So phase errors, dead elements and
//! sound hardware need no rules of their own.

use xlris_base::{Complex32, add_scaled, inner, multiply, power};

use super::pursuit::{PursuedPath, Pursuit};
use super::site_map::at_unit_power;
use crate::hypotheses::Hypotheses;

/// The factors' law is a mixture of Gaussians about the points of a grid with this step.
const STEP: f32 = 0.2;
const STEPS_OUT: i32 = 8;
/// Before any reading, the law is as if so many elements had been seen, with about this variance.
const PRIOR_COUNT: f32 = 10.0;
const PRIOR_SPREAD: f32 = 0.1;
const MOST_ECHOES: usize = 16;

pub(super) struct FaultModel<'a> {
    hypotheses: &'a Hypotheses,
    /// The line of sight as the site describes it, at unit power.
    pub nominal: Vec<Complex32>,
    calibration: Vec<Complex32>,
    echoes: Vec<PursuedPath>,
    /// The grid's points, and how likely each is.
    factors: Vec<Complex32>,
    weights: Vec<f32>,
    /// The Dirichlet prior of the weights, which holds a short survey close to sound elements.
    prior_counts: Vec<f32>,
}

impl<'a> FaultModel<'a> {
    pub fn new(hypotheses: &'a Hypotheses) -> Self {
        let site = &hypotheses.site;
        let mut factors = Vec::new();
        for re in -STEPS_OUT..=STEPS_OUT {
            factors.extend(
                (-STEPS_OUT..=STEPS_OUT).map(|im| Complex32::new(re as f32, im as f32) * STEP),
            );
        }
        let shape = |factor: &Complex32| (1.0 + (factor - 1.0).norm_sqr() / PRIOR_SPREAD).powi(-3);
        let scale = PRIOR_COUNT / factors.iter().map(shape).sum::<f32>();
        let prior_counts: Vec<f32> = factors.iter().map(|factor| scale * shape(factor)).collect();
        let ones = vec![Complex32::ONE; site.elements()];
        Self {
            hypotheses,
            nominal: at_unit_power(&site.optics().illumination(site.layout())),
            calibration: site.layout().calibration().map_or(ones, <[_]>::to_vec),
            echoes: Vec::new(),
            weights: prior_counts.clone(),
            prior_counts,
            factors,
        }
    }

    /// The posterior mean and variance of each fₙ, which is `observed` in noise of some `variances`.
    pub fn denoise(&mut self, observed: &[Complex32], variances: &[f32]) -> Vec<(Complex32, f32)> {
        const EM_STEPS: usize = 24;
        let sound = self.paths_in(observed);
        let width = (STEP / 2.0).powi(2) * power(&sound) / sound.len() as f32;
        let mut likelihoods = Vec::with_capacity(observed.len());
        for ((value, sound), variance) in observed.iter().zip(&sound).zip(variances) {
            let miss =
                |factor: &Complex32| (value - sound * factor).norm_sqr() / (variance + width);
            let least = self.factors.iter().map(miss).fold(f32::INFINITY, f32::min);
            let likelihood = |factor| (least - miss(factor)).max(-30.0).exp();
            likelihoods.push(self.factors.iter().map(likelihood).collect::<Vec<f32>>());
        }
        for _ in 0..EM_STEPS {
            let mut counts = self.prior_counts.clone();
            for likelihood in &likelihoods {
                for (count, share) in counts.iter_mut().zip(self.shares(likelihood)) {
                    *count += share;
                }
            }
            self.weights = counts;
        }

        let mut posterior = Vec::with_capacity(observed.len());
        for (element, likelihood) in likelihoods.iter().enumerate() {
            let mut factor = Complex32::ZERO;
            let mut square = 0.0;
            for (point, share) in self.factors.iter().zip(self.shares(likelihood)) {
                factor += point * share;
                square += point.norm_sqr() * share;
            }
            let trust = width / (width + variances[element]);
            let mean = observed[element] * trust + sound[element] * factor * (1.0 - trust);
            let spread = (square - factor.norm_sqr()).max(0.0) * sound[element].norm_sqr();
            posterior.push((mean, (1.0 - trust).powi(2) * spread + trust * variances[element]));
        }
        posterior
    }

    /// The posterior over the grid.
    fn shares(&self, likelihood: &[f32]) -> impl Iterator<Item = f32> {
        let joint =
            likelihood.iter().zip(&self.weights).map(|(likelihood, weight)| likelihood * weight);
        let scale = joint.clone().sum::<f32>().recip();
        joint.map(move |joint| joint * scale)
    }

    /// f as sound elements would have it: the line of sight and the echoes that fit `observed` best.
    fn paths_in(&mut self, observed: &[Complex32]) -> Vec<Complex32> {
        let pursuit =
            Pursuit { hypotheses: self.hypotheses, probes: None, illumination: &self.calibration };
        let mut sound = vec![Complex32::ZERO; observed.len()];
        for _ in 0..3 {
            let gain = inner(&self.nominal, observed) - inner(&self.nominal, &sound);
            let mut echoes = observed.to_vec();
            add_scaled(&mut echoes, -gain, &self.nominal);
            pursuit.fit(&echoes, &mut self.echoes, MOST_ECHOES);
            sound = pursuit.hop(&self.echoes);
            multiply(&mut sound, &self.calibration, 1.0);
        }
        let gain = inner(&self.nominal, observed) - inner(&self.nominal, &sound);
        add_scaled(&mut sound, gain, &self.nominal);
        sound
    }
}
