//! The search for a site that paths do not describe, such as an array that was never calibrated.
//!
//! The channel is h = Σ cₜ·hₜ + g over the training users' channels hₜ, with cₜ ~ CN(0, γₜ) and a white
//! g ~ CN(0, ε·I). So the readings y = P·h + noise have the covariance C = U·Γ·Uᴴ + ε·P·Pᴴ + σ²·I, where
//! U holds the examples' responses. The variances follow by sparse Bayesian learning: each is
//! multiplied by √(yᴴC⁻¹·∂C·C⁻¹y / tr(C⁻¹·∂C)), which never lowers the evidence.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Col, Mat, Side};
use num_complex::{Complex32, Complex64};
use rand::rngs::ChaCha8Rng;
use xlris_base::random::{complex_normal, complex_normals};
use xlris_base::{Matrix, add_scaled, dot, inner, power, strongest, widen};
use xlris_codebook::{Beam, best_beam, best_power};
use xlris_link::{Belief, Geometric, Link, Probe, Result};

use crate::answer::CONVINCING;
use crate::config::BayesConfig;

/// Each estimate starts from equal variances and takes this many steps. More would fit the noise.
const STEPS: usize = 4;
/// The white part starts at this share of the examples' power.
const WHITE_SHARE: f64 = 0.05;
/// The estimate is renewed whenever the readings have grown by this share.
const STALE_SHARE: f64 = 0.1;
/// The posterior is drawn from this often, for its variance.
const DRAWS: usize = 8;
/// The time grows with the cube of the readings, so no more than these are taken.
const MOST_PILOTS: usize = 512;

/// Aligns one user, whose readings have a stable phase.
pub(crate) fn align(
    site: &Geometric,
    examples: &Matrix,
    config: &BayesConfig,
    link: &mut Link,
) -> Result<Probe> {
    let budget = config.budget.min(MOST_PILOTS);
    let mut posterior = Posterior::new(examples);
    while posterior.readings.len() < budget {
        let count = config.probes_per_round.min(budget - posterior.readings.len());
        let beams: Vec<Beam> =
            (0..count).map(|_| site.alphabet().round(&posterior.probe(link.rng()))).collect();
        let readings = link.sound(&beams.iter().cloned().map(Probe::Beam).collect::<Vec<_>>())?;
        for (position, beam) in beams.iter().enumerate() {
            posterior.add(beam, readings.amplitude(position));
        }
        let used = posterior.inverse.nrows() as f64;
        if posterior.readings.len() as f64 > (1.0 + STALE_SHARE) * used {
            posterior.update();
            if config.stop_at.is_some_and(|enough| posterior.efficiency(link.rng()) >= enough) {
                break;
            }
        }
    }
    posterior.update();

    let mean = posterior.mean();
    let mut efficiency = posterior.efficiency(link.rng());
    let mut answer = Probe::Beam(best_beam(site.alphabet(), &mean, Complex32::ZERO));
    if !config.off_grid {
        let book = site.codebook()?;
        let responses = book.responses(&Matrix::new(mean.len(), mean.clone()));
        let slot = strongest(responses.distinct(0));
        let best = best_power(site.alphabet(), &mean, Complex32::ZERO).max(f64::MIN_POSITIVE);
        efficiency *= (widen(responses.distinct(0)[slot]).norm_sqr() / best).min(1.0);
        answer = Probe::near(book.distinct()[slot]);
    }
    let log_evidence = posterior.log_evidence;
    link.report(Belief::new(efficiency, log_evidence > CONVINCING, log_evidence));
    Ok(answer)
}

struct Posterior<'a> {
    examples: &'a Matrix,
    /// P, U and y, a row for each reading.
    probes: Matrix,
    responses: Matrix,
    readings: Vec<Complex64>,
    /// P·Pᴴ.
    overlaps: Mat<Complex64>,
    /// The readings that have been used, at a mean power of 1, and C⁻¹ for them.
    scaled: Col<Complex64>,
    inverse: Mat<Complex64>,
    /// γ, ε and σ².
    variances: Vec<f64>,
    white: f64,
    noise: f64,
    /// ln p(y), over that of white noise.
    log_evidence: f64,
}

impl<'a> Posterior<'a> {
    fn new(examples: &'a Matrix) -> Self {
        Self {
            examples,
            probes: Matrix::zeros(0, examples.width()),
            responses: Matrix::zeros(0, examples.height()),
            readings: Vec::new(),
            overlaps: Mat::new(),
            scaled: Col::zeros(0),
            inverse: Mat::new(),
            variances: vec![(examples.height() as f64).recip(); examples.height()],
            white: WHITE_SHARE / examples.width() as f64,
            noise: 1.0,
            log_evidence: 0.0,
        }
    }

    fn add(&mut self, beam: &Beam, reading: Complex32) {
        let last = self.readings.len();
        self.probes.push(beam.coefficients());
        self.responses
            .push(&self.examples.rows().map(|example| beam.response(example)).collect::<Vec<_>>());
        self.readings.push(widen(reading));
        self.overlaps.resize_with(last + 1, last + 1, |_, _| Complex64::ZERO);
        for (other, probe) in self.probes.rows().enumerate() {
            let overlap = widen(inner(probe, beam.coefficients()));
            self.overlaps[(last, other)] = overlap;
            self.overlaps[(other, last)] = overlap.conj();
        }
    }

    fn update(&mut self) {
        let count = self.readings.len();
        let mean_power = self.readings.iter().map(Complex64::norm_sqr).sum::<f64>() / count as f64;
        if count == self.inverse.nrows() || mean_power == 0.0 {
            return;
        }
        let readings = Col::from_fn(count, |k| self.readings[k] / mean_power.sqrt());
        let examples = self.examples.height();
        let responses = Mat::from_fn(count, examples, |k, t| widen(self.responses.row(k)[t]));
        // Half of the readings' power is put down to the examples at first, and half to noise.
        let mut variances =
            vec![0.5 * count as f64 / responses.squared_norm_l2().max(1e-30); examples];
        let mut white = WHITE_SHARE * variances[0] * examples as f64 / self.examples.width() as f64;
        let mut noise = 0.5;
        for step in 0..=STEPS {
            let weighted = Mat::from_fn(count, examples, |k, t| responses[(k, t)] * variances[t]);
            let identity = Mat::<Complex64>::identity(count, count);
            let covariance =
                weighted * responses.adjoint() + &self.overlaps * white + identity * noise;
            let Ok(factor) = covariance.llt(Side::Lower) else { return };
            let inverse = factor.inverse();
            let solved = &inverse * &readings;
            if step == STEPS {
                let volume: f64 = (0..count).map(|k| 2.0 * factor.L()[(k, k)].re.ln()).sum();
                self.log_evidence = count as f64 - volume - (readings.adjoint() * &solved).re;
                self.inverse = inverse;
                break;
            }
            let whitened = &inverse * &responses;
            for (example, variance) in variances.iter_mut().enumerate() {
                let response = responses.col(example);
                let trace = (response.adjoint() * whitened.col(example)).re.max(1e-30);
                *variance *= (response.adjoint() * &solved).norm() / trace.sqrt();
            }
            let trace: f64 = (0..count).map(|k| (inverse.row(k) * self.overlaps.col(k)).re).sum();
            white *= ((solved.adjoint() * (&self.overlaps * &solved)).re / trace).max(0.0).sqrt();
            let trace: f64 = (0..count).map(|k| inverse[(k, k)].re).sum();
            noise = (noise * solved.norm_l2() / trace.sqrt()).max(1e-8);
        }
        self.scaled = readings;
        self.variances = variances;
        self.white = white;
        self.noise = noise;
    }

    /// Σ·Pᴴ·C⁻¹·`values`, where Σ is the prior covariance of h.
    fn explained(&self, values: &Col<Complex64>) -> Vec<Complex32> {
        let mut overlaps = vec![Complex32::ZERO; self.examples.height()];
        let mut spread = vec![Complex32::ZERO; self.examples.width()];
        for (reading, amount) in (&self.inverse * values).iter().enumerate() {
            let conjugate = Complex32::new(amount.re as f32, -amount.im as f32);
            add_scaled(&mut overlaps, conjugate, self.responses.row(reading));
            add_scaled(&mut spread, conjugate * self.white as f32, self.probes.row(reading));
        }
        let mut channel: Vec<Complex32> = spread.iter().map(Complex32::conj).collect();
        for ((example, overlap), &variance) in
            self.examples.rows().zip(overlaps).zip(&self.variances)
        {
            add_scaled(&mut channel, overlap.conj() * variance as f32, example);
        }
        channel
    }

    fn mean(&self) -> Vec<Complex32> {
        self.explained(&self.scaled)
    }

    /// Takes out of a channel what its readings would explain, with so much noise on them.
    fn unexplained(
        &self,
        mut channel: Vec<Complex32>,
        mut noise: impl FnMut() -> Complex64,
    ) -> Vec<Complex32> {
        let read = |reading: usize| widen(dot(self.probes.row(reading), &channel)) + noise();
        let explained = self.explained(&Col::from_fn(self.inverse.nrows(), read));
        add_scaled(&mut channel, -Complex32::ONE, &explained);
        channel
    }

    /// A draw of h less its posterior mean.
    fn error(&self, rng: &mut ChaCha8Rng) -> Vec<Complex32> {
        let mut channel = vec![Complex32::ZERO; self.examples.width()];
        let white = complex_normals(rng, channel.len());
        add_scaled(&mut channel, (self.white.sqrt() as f32).into(), &white);
        for (example, variance) in self.examples.rows().zip(&self.variances) {
            add_scaled(&mut channel, complex_normal(rng) * variance.sqrt() as f32, example);
        }
        self.unexplained(channel, || widen(complex_normal(rng)) * self.noise.sqrt())
    }

    /// The beam that matches a drawn error, after one step of power iteration towards the largest.
    fn probe(&self, rng: &mut ChaCha8Rng) -> Beam {
        let error = self.error(rng);
        let mut channel: Vec<Complex32> =
            error.iter().map(|value| value * self.white as f32).collect();
        for (example, &variance) in self.examples.rows().zip(&self.variances) {
            add_scaled(&mut channel, inner(example, &error) * variance as f32, example);
        }
        Beam::phase_of(
            self.unexplained(channel, || Complex64::ZERO).iter().map(Complex32::conj).collect(),
        )
    }

    /// ‖E h‖²/E‖h‖².
    fn efficiency(&self, rng: &mut ChaCha8Rng) -> f64 {
        let known = f64::from(power(&self.mean()));
        let unknown: f64 = (0..DRAWS).map(|_| f64::from(power(&self.error(rng)))).sum();
        known / (known + unknown / DRAWS as f64).max(f64::MIN_POSITIVE)
    }
}
