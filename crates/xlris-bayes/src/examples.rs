//! The posterior for a site that paths do not describe, such as an array that was never calibrated.
//!
//! The channel is h = Σ cₜ·hₜ + g over the training users' channels hₜ, with cₜ ~ CN(0, γₜ) and a white
//! g ~ CN(0, ε·I). So the readings y = P·h + noise have the covariance C = U·Γ·Uᴴ + ε·P·Pᴴ + σ²·I, where
//! U holds the examples' responses. The variances follow by sparse Bayesian learning: each is
//! multiplied by √(yᴴC⁻¹·∂C·C⁻¹y / tr(C⁻¹·∂C)), which never lowers the evidence.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Col, Mat, Side};
use num_complex::{Complex32, Complex64};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use xlris_base::random::{complex_normal, complex_normals};
use xlris_base::{Matrix, add_scaled, dot, inner, power, ranked, strongest, widen};
use xlris_codebook::{Beam, best_beam, best_power};
use xlris_link::{Belief, Estimate, Geometric, PosteriorKind, Probe, ReadingKind, Readings};

use crate::adaptive::{CONVINCING, Conclusion, Posterior, SHORTLIST};
use crate::hypotheses::Hypotheses;
use crate::paths::kept_beside;

/// Each estimate starts from the prior's variances and takes this many steps. More would fit the noise.
const STEPS: usize = 4;
/// The white part starts at this share of the examples' power.
const WHITE_SHARE: f64 = 0.05;
/// The estimate is renewed whenever the readings have grown by this share.
const STALE_SHARE: f64 = 0.1;
/// The posterior is drawn from this often, for its variance.
const DRAWS: usize = 8;
/// The time grows with the cube of the readings, so no more than these are taken.
const MOST_PILOTS: usize = 512;

/// The channels of a site's training users, as the prior of a search.
#[derive(Debug)]
pub struct Examples {
    site: Geometric,
    /// At norm 1.
    channels: Matrix,
}

impl Examples {
    /// More training users than this teach little more, and are left out.
    pub const MOST: usize = 1024;

    /// From the cascaded `channels` of training users, a row of N for each, if those explain one another
    /// better than paths explain them. It needs complex readings on one tone.
    pub fn if_better_than_paths(hypotheses: &Hypotheses, channels: &Matrix) -> Option<Self> {
        /// The same pilots find about this many paths, or examples.
        const PARTS: usize = 3;
        const HELD_OUT: usize = 32;
        /// Paths can be refined beyond their cells, so examples must explain this much more of the power.
        const LEAD: f32 = 0.1;
        let site = &hypotheses.site;
        if site.readings() != ReadingKind::Complex || channels.width() != site.elements() {
            return None;
        }
        let mut examples = Matrix::zeros(0, channels.width());
        for channel in channels.rows().take(Self::MOST) {
            let scale = power(channel).sqrt().recip();
            if scale.is_normal() {
                examples.push(&channel.iter().map(|value| value * scale).collect::<Vec<_>>());
            }
        }
        let mut leads = Vec::new();
        for user in (0..examples.height()).step_by(examples.height().div_ceil(HELD_OUT).max(1)) {
            let mut rest = examples.row(user).to_vec();
            for _ in 0..PARTS {
                let mut overlaps: Vec<Complex32> =
                    examples.rows().map(|other| inner(other, &rest)).collect();
                overlaps[user] = Complex32::ZERO;
                let likest = strongest(&overlaps);
                add_scaled(&mut rest, -overlaps[likest], examples.row(likest));
            }
            let of_paths: f32 =
                hypotheses.pursue(examples.row(user), PARTS).iter().map(|(_, share)| share).sum();
            leads.push(1.0 - power(&rest) - of_paths);
        }
        let is_better = leads.iter().sum::<f32>() > LEAD * leads.len() as f32;
        if is_better { Some(Self { site: site.clone(), channels: examples }) } else { None }
    }

    pub(crate) fn site(&self) -> &Geometric {
        &self.site
    }
}

pub(crate) struct ExamplePosterior<'a> {
    site: &'a Geometric,
    examples: &'a Matrix,
    off_grid: bool,
    /// Each example's share of the prior's power.
    shares: Vec<f64>,
    /// P, U and y, a row for each reading.
    probes: Matrix,
    responses: Matrix,
    readings: Vec<Complex64>,
    /// P·Pᴴ.
    overlaps: Mat<Complex64>,
    /// The readings that have been used, over their rms `unit`, and C⁻¹ for them.
    scaled: Col<Complex64>,
    unit: f64,
    inverse: Mat<Complex64>,
    /// γ, ε and σ².
    variances: Vec<f64>,
    white: f64,
    noise: f64,
    /// ln p(y), over that of white noise.
    log_evidence: f64,
}

impl Posterior for ExamplePosterior<'_> {
    type Sent = Beam;

    fn recall(&mut self, previous: &Probe) {
        let beam = self.site.beam(previous);
        self.expect_like(&beam.coefficients().iter().map(Complex32::conj).collect::<Vec<_>>());
    }

    fn predict(&mut self, _: &mut ChaCha8Rng) {
        let last = self.mean();
        *self = Self::of(self.site, self.examples, self.off_grid);
        self.expect_like(&last);
    }

    fn propose(
        users: &[&Self],
        count: usize,
        _: usize,
        rng: &mut ChaCha8Rng,
    ) -> Vec<(Probe, Beam)> {
        let mut round = Vec::new();
        for _ in 0..count.min(MOST_PILOTS - users[0].readings.len()) {
            let mut sum = vec![Complex32::ZERO; users[0].examples.width()];
            for user in users {
                let error = user.costly_error(rng);
                add_scaled(&mut sum, power(&error).max(1e-30).sqrt().recip().into(), &error);
            }
            let beam = Beam::phase_of(sum.iter().map(Complex32::conj).collect());
            let beam = users[0].site.alphabet().round(&beam);
            round.push((Probe::Beam(beam.clone()), beam));
        }
        round
    }

    fn observe(&mut self, beams: &[Beam], readings: &[Readings]) {
        for (beam, reading) in beams.iter().zip(readings) {
            self.add(beam, reading.amplitude(0));
        }
        if self.readings.len() as f64 > (1.0 + STALE_SHARE) * self.inverse.nrows() as f64 {
            self.update();
        }
    }

    fn has_reached(&self, efficiency: f64) -> bool {
        self.log_evidence > CONVINCING && self.efficiency() >= efficiency
    }

    fn answer(&mut self) -> Conclusion {
        self.update();
        let alphabet = self.site.alphabet();
        let mean = self.mean();
        let mut efficiency = self.efficiency();
        let mut shortlist = vec![Probe::Beam(best_beam(alphabet, &mean, Complex32::ZERO))];
        if !self.off_grid {
            let book = &self.site.books().near;
            let responses = book.responses(&Matrix::new(mean.len(), mean.clone()));
            let powers: Vec<f32> = responses.distinct(0).iter().map(Complex32::norm_sqr).collect();
            let best = ranked(&powers, SHORTLIST);
            let most = best_power(alphabet, &mean, Complex32::ZERO).max(f64::MIN_POSITIVE);
            efficiency *= (f64::from(powers[best[0]]) / most).min(1.0);
            shortlist = best.into_iter().map(|slot| Probe::near(book.distinct()[slot])).collect();
        }
        let belief = Belief::new(efficiency, self.log_evidence > CONVINCING, self.log_evidence);
        let channel =
            Matrix::new(mean.len(), mean.iter().map(|value| value * self.unit as f32).collect());
        Conclusion {
            shortlist,
            belief: belief.by(PosteriorKind::Examples),
            estimate: Some(Estimate::new(channel, true)),
        }
    }
}

impl<'a> ExamplePosterior<'a> {
    pub fn new(examples: &'a Examples, off_grid: bool) -> Self {
        Self::of(&examples.site, &examples.channels, off_grid)
    }

    fn of(site: &'a Geometric, examples: &'a Matrix, off_grid: bool) -> Self {
        let shares = vec![(examples.height() as f64).recip(); examples.height()];
        Self {
            site,
            examples,
            off_grid,
            variances: shares.clone(),
            shares,
            probes: Matrix::zeros(0, examples.width()),
            responses: Matrix::zeros(0, examples.height()),
            readings: Vec::new(),
            overlaps: Mat::new(),
            scaled: Col::zeros(0),
            unit: 1.0,
            inverse: Mat::new(),
            white: WHITE_SHARE / examples.width() as f64,
            noise: 1.0,
            log_evidence: 0.0,
        }
    }

    /// Gives most of the prior to the examples that are most like a `channel`.
    fn expect_like(&mut self, channel: &[Complex32]) {
        /// The share that stays, for a user who has gone elsewhere.
        const ELSEWHERE: f64 = 0.1;
        let likeness = |example: &[Complex32]| widen(inner(example, channel)).norm_sqr().powi(4);
        let total: f64 = self.examples.rows().map(likeness).sum();
        if total.is_normal() {
            for (share, example) in self.shares.iter_mut().zip(self.examples.rows()) {
                *share = ELSEWHERE * *share + (1.0 - ELSEWHERE) * likeness(example) / total;
            }
            self.variances.clone_from(&self.shares);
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
        let heard: f64 =
            (0..examples).map(|t| self.shares[t] * responses.col(t).squared_norm_l2()).sum();
        let level = 0.5 * count as f64 / heard.max(1e-30);
        let mut variances: Vec<f64> = self.shares.iter().map(|share| level * share).collect();
        let mut white = WHITE_SHARE * level / self.examples.width() as f64;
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
        self.unit = mean_power.sqrt();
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

    /// A drawn error, after one step of power iteration towards the largest.
    fn costly_error(&self, rng: &mut ChaCha8Rng) -> Vec<Complex32> {
        let error = self.error(rng);
        let mut channel: Vec<Complex32> =
            error.iter().map(|value| value * self.white as f32).collect();
        for (example, &variance) in self.examples.rows().zip(&self.variances) {
            add_scaled(&mut channel, inner(example, &error) * variance as f32, example);
        }
        self.unexplained(channel, || Complex64::ZERO)
    }

    /// What the beam for the mean keeps beside the posterior's errors.
    fn efficiency(&self) -> f64 {
        // Not the link's numbers, or asking would change the search.
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let unknown: f64 = (0..DRAWS).map(|_| f64::from(power(&self.error(&mut rng)))).sum();
        kept_beside(unknown / DRAWS as f64 / f64::from(power(&self.mean())).max(1e-30))
    }
}
