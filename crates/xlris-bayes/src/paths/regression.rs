//! How likely some readings are if one more path comes from a cell.
//!
//! Each way for readings to come about is a regression t = Σ cᵢ·xᵢ + β + noise, whose features x
//! depend on the cell's responses u. Reading k has the variance σ²/wₖ, each cᵢ the prior variance ρ·σ²
//! and β the prior variance b·σ², and σ² has the prior dσ²/σ². All are integrated out, which leaves
//!
//! p(t) ∝ det(I + ρ·XᴴWX)^−q · (tᴴWt − ρ·tᴴWX·(I + ρ·XᴴWX)⁻¹·XᴴWt)^−q·n
//!
//! for n readings with β's share taken out of t and X. q is 1 for complex values and ½ for real ones.

use std::f32::consts::PI;

use num_complex::Complex32;
use xlris_base::simd::ln;

use crate::pack::{ComplexLanes, LANES, Lanes};
use crate::table::CellResponses;
use crate::tuning;

/// How a path of gain α shows in the readings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RegressionForm {
    /// y = α·u + β.
    Coherent,
    /// |y| = |α|·|u| + β, where β is the mean amplitude that noise adds.
    Amplitude,
    /// |y|² − |g|² = 2·Re(conj(g)·α·u) + |α|²·|u|² + β, beside a known signal g.
    Interference,
}

/// One reading, as a regression takes it.
#[derive(Clone)]
pub(crate) struct RegressionTerm {
    pub row: CellResponses,
    /// t.
    pub target: Complex32,
    /// w.
    pub weight: f32,
    /// g.
    pub reference: Complex32,
}

/// The prior variances of a regression, over the noise's.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Priors {
    /// ρ.
    pub gain: f32,
    /// b.
    pub offset: f32,
    /// In [`RegressionForm::Interference`], a typical |α|. It sets the prior of |α|².
    pub typical_gain: f32,
    /// σ² without what is missing, where empty taps show that.
    pub floor: Option<f32>,
}

/// Readings of one part of a band, or of one step. They share their β, and the phase of α.
pub(crate) struct TermBlock {
    /// With β's share taken out of the targets.
    pub terms: Vec<RegressionTerm>,
    /// The estimate of β without a path, and the inverse of its precision Σw + 1/b.
    offset: Complex32,
    pub offset_variance: f32,
}

/// A regression of some readings, ready for any cell.
pub(crate) struct Regression {
    pub form: RegressionForm,
    pub blocks: Vec<TermBlock>,
    /// What each delay or Doppler that is tried turns α by in each block. The best one counts.
    ramps: Vec<Vec<Complex32>>,
    pub priors: Priors,
    /// tᴴWt and n, both with the readings that a known floor stands for.
    pub energy: f32,
    pub count: f32,
}

/// What a regression makes of sixteen cells.
#[derive(Default)]
pub(crate) struct CellEvidence {
    /// The determinant, and the share of the energy that is left.
    pub determinant: Lanes,
    pub unexplained: Lanes,
    /// The posterior means of α and β.
    pub gain: ComplexLanes,
    pub offset: ComplexLanes,
    /// The posterior variance of α, over the noise's.
    pub gain_variance: Lanes,
    /// In [`RegressionForm::Interference`], the estimate of |α|² from its own feature.
    pub gain_power: Lanes,
    /// The number of the best ramp.
    pub ramp: Lanes,
}

impl Regression {
    /// Only [`RegressionForm::Coherent`] keeps the `blocks` apart.
    pub fn new(form: RegressionForm, mut blocks: Vec<Vec<RegressionTerm>>, priors: Priors) -> Self {
        /// A floor counts as this many readings.
        const FLOOR_READINGS: f32 = 2.0;
        if form != RegressionForm::Coherent {
            blocks = vec![blocks.concat()];
        }
        let ramps = vec![vec![Complex32::ONE; blocks.len()]];
        let mut regression =
            Self { form, blocks: Vec::new(), ramps, priors, energy: 1e-20, count: 0.0 };
        if let Some(floor) = priors.floor {
            regression.energy += FLOOR_READINGS * regression.freedom() * floor;
            regression.count += FLOOR_READINGS;
        }
        for mut terms in blocks {
            let weight: f32 = terms.iter().map(|term| term.weight).sum();
            let sum: Complex32 = terms.iter().map(|term| term.target * term.weight).sum();
            let offset_variance = priors.offset / (1.0 + priors.offset * weight);
            let offset = sum * offset_variance;
            regression.energy += offset.norm_sqr() / priors.offset.max(f32::MIN_POSITIVE);
            for term in &mut terms {
                term.target -= offset;
                regression.energy += term.weight * term.target.norm_sqr();
            }
            regression.count += terms.len() as f32;
            regression.blocks.push(TermBlock { terms, offset, offset_variance });
        }
        regression
    }

    /// The same for a path whose gain follows any of these `ramps` from block to block.
    pub fn along(self, ramps: Vec<Vec<Complex32>>) -> Self {
        Self { ramps, ..self }
    }

    /// q.
    pub fn freedom(&self) -> f32 {
        if self.form == RegressionForm::Coherent { 1.0 } else { 0.5 }
    }

    /// ln p(t) without a path: Γ(q·n) · Π(w/π)^q · (1 + b·Σw)^−q · (tᴴWt)^−q·n.
    pub fn log_evidence_without_path(&self) -> f32 {
        let mut sum = -self.count * self.energy.ln();
        for block in &self.blocks {
            let weights: f32 = block.terms.iter().map(|term| term.weight).sum();
            sum += block.terms.iter().map(|term| (term.weight / PI).ln()).sum::<f32>();
            sum -= (self.priors.offset * weights).ln_1p();
        }
        ln_gamma(self.freedom() * self.count) + self.freedom() * sum
    }

    /// What paths add to that, if they leave so much `unexplained`, of which `mismatch` is the least.
    #[inline(always)]
    pub fn log_odds(&self, unexplained: &Lanes, determinant: &Lanes, mismatch: f32) -> Lanes {
        // Amplitudes are tempered as if half of the way to complex values, since their model is rougher.
        let power = tuning::TEMPERING * (1.0 + self.freedom()) / 2.0;
        let mut odds = [0.0; LANES];
        for (lane, odds) in odds.iter_mut().enumerate() {
            let share = if unexplained[lane] > 0.0 { unexplained[lane] } else { 0.0 };
            let share = mismatch + (1.0 - mismatch) * share;
            *odds = -power * (self.count * ln(share) + ln(determinant[lane]));
        }
        odds
    }

    /// The estimate of σ² where this share of the energy is left.
    pub fn noise(&self, unexplained: f32) -> f32 {
        (unexplained.max(0.0) + tuning::MISMATCH) * self.energy / (self.freedom() * self.count)
    }

    /// Fits the cells of one group. `crosses` is room to work in.
    #[inline(always)]
    pub fn outcome(&self, group: usize, crosses: &mut Vec<ComplexLanes>) -> CellEvidence {
        match self.form {
            RegressionForm::Coherent => self.coherent(group, crosses),
            RegressionForm::Amplitude => self.amplitude(group),
            RegressionForm::Interference => self.interference(group),
        }
    }

    #[inline(always)]
    fn coherent(&self, group: usize, crosses: &mut Vec<ComplexLanes>) -> CellEvidence {
        let mut first_sum = ComplexLanes::default();
        let mut power = [0.0; LANES];
        crosses.clear();
        for block in &self.blocks {
            let mut sum = ComplexLanes::default();
            let mut cross = ComplexLanes::default();
            for term in &block.terms {
                let responses = &term.row[group];
                for (lane, power) in power.iter_mut().enumerate() {
                    let response = responses.get(lane);
                    let weighted = response * term.weight;
                    sum.set(lane, sum.get(lane) + weighted);
                    cross.set(lane, cross.get(lane) + weighted.conj() * term.target);
                    *power += weighted.re * response.re + weighted.im * response.im;
                }
            }
            for (lane, power) in power.iter_mut().enumerate() {
                *power -= block.offset_variance * sum.get(lane).norm_sqr();
            }
            if crosses.is_empty() {
                first_sum = sum;
            }
            crosses.push(cross);
        }
        if let [cross] = &crosses[..] {
            return self.of_one_feature(&first_sum, cross, &power);
        }
        let mut best = ComplexLanes::default();
        let mut numbers = [0.0; LANES];
        for (number, ramp) in self.ramps.iter().enumerate() {
            let mut total = ComplexLanes::default();
            for (cross, turn) in crosses.iter().zip(ramp) {
                total = total.plus(turn.conj(), cross);
            }
            for (lane, kept) in numbers.iter_mut().enumerate() {
                let is_better = total.get(lane).norm_sqr() > best.get(lane).norm_sqr();
                *kept = if is_better { number as f32 } else { *kept };
                best.re[lane] = if is_better { total.re[lane] } else { best.re[lane] };
                best.im[lane] = if is_better { total.im[lane] } else { best.im[lane] };
            }
        }
        CellEvidence { ramp: numbers, ..self.of_one_feature(&first_sum, &best, &power) }
    }

    #[inline(always)]
    fn amplitude(&self, group: usize) -> CellEvidence {
        let mut sum = ComplexLanes::default();
        let mut cross = ComplexLanes::default();
        let mut power = [0.0; LANES];
        for term in &self.blocks[0].terms {
            let responses = &term.row[group];
            for (lane, power) in power.iter_mut().enumerate() {
                let squared = responses.get(lane).norm_sqr();
                let weighted = squared.sqrt() * term.weight;
                sum.re[lane] += weighted;
                cross.re[lane] += weighted * term.target.re;
                *power += squared * term.weight;
            }
        }
        // An amplitude cannot fall where the response rises.
        for (lane, power) in power.iter_mut().enumerate() {
            cross.re[lane] = if cross.re[lane] > 0.0 { cross.re[lane] } else { 0.0 };
            *power -= self.blocks[0].offset_variance * sum.re[lane] * sum.re[lane];
        }
        self.of_one_feature(&sum, &cross, &power)
    }

    /// From the first block's Σ w·x, from Σ w·conj(x)·t, and from Σ w·|x|² without β's share.
    #[inline(always)]
    fn of_one_feature(
        &self,
        sum: &ComplexLanes,
        cross: &ComplexLanes,
        power: &Lanes,
    ) -> CellEvidence {
        let mut outcome = CellEvidence::default();
        let per_energy = self.energy.recip();
        let TermBlock { offset, offset_variance, .. } = self.blocks[0];
        for (lane, &centred) in power.iter().enumerate() {
            let determinant = 1.0 + self.priors.gain * if centred > 0.0 { centred } else { 0.0 };
            let variance = self.priors.gain / determinant;
            let gain = cross.get(lane) * variance;
            outcome.determinant[lane] = determinant;
            outcome.unexplained[lane] = 1.0 - variance * cross.get(lane).norm_sqr() * per_energy;
            outcome.gain.set(lane, gain);
            outcome.offset.set(lane, offset - gain * sum.get(lane) * offset_variance);
            outcome.gain_variance[lane] = variance;
        }
        outcome
    }

    /// The features are 2·Re(conj(g)·u), −2·Im(conj(g)·u) and typical |α| · |u|².
    #[inline(always)]
    fn interference(&self, group: usize) -> CellEvidence {
        const PAIRS: [(usize, usize); 6] = [(0, 0), (1, 0), (1, 1), (2, 0), (2, 1), (2, 2)];
        let mut sums = [[0.0; LANES]; 3];
        let mut crosses = [[0.0; LANES]; 3];
        let mut products = [[0.0; LANES]; 6];
        for term in &self.blocks[0].terms {
            let responses = &term.row[group];
            let reference = term.reference.conj() * 2.0;
            for lane in 0..LANES {
                let response = responses.get(lane);
                let beat = reference * response;
                let features = [beat.re, -beat.im, self.priors.typical_gain * response.norm_sqr()];
                let weighted = [
                    features[0] * term.weight,
                    features[1] * term.weight,
                    features[2] * term.weight,
                ];
                for i in 0..3 {
                    sums[i][lane] += weighted[i];
                    crosses[i][lane] += weighted[i] * term.target.re;
                }
                for pair in 0..6 {
                    products[pair][lane] += weighted[PAIRS[pair].0] * features[PAIRS[pair].1];
                }
            }
        }

        let mut outcome = CellEvidence::default();
        let prior = self.priors.gain;
        let per_energy = self.energy.recip();
        let TermBlock { offset, offset_variance, .. } = self.blocks[0];
        for lane in 0..LANES {
            let mut a = [0.0; 6];
            for pair in 0..6 {
                let (i, k) = PAIRS[pair];
                let mean = offset_variance * sums[i][lane] * sums[k][lane];
                a[pair] = prior * (products[pair][lane] - mean);
            }
            // I + ρ·XᵀWX = L·D·Lᵀ. Rounding must not take a pivot below 1.
            let pivot = |value: f32| 1.0 + if value > 0.0 { value } else { 0.0 };
            let d0 = pivot(a[0]);
            let l10 = a[1] / d0;
            let l20 = a[3] / d0;
            let d1 = pivot(a[2] - l10 * a[1]);
            let l21 = (a[4] - l20 * a[1]) / d1;
            let d2 = pivot(a[5] - l20 * a[3] - l21 * l21 * d1);
            let z0 = crosses[0][lane];
            let z1 = crosses[1][lane] - l10 * z0;
            let z2 = crosses[2][lane] - l20 * z0 - l21 * z1;
            let c2 = prior * z2 / d2;
            let c1 = prior * z1 / d1 - l21 * c2;
            let c0 = prior * z0 / d0 - l10 * c1 - l20 * c2;
            let explained = c0 * z0 + c1 * crosses[1][lane] + c2 * crosses[2][lane];
            let fitted = c0 * sums[0][lane] + c1 * sums[1][lane] + c2 * sums[2][lane];
            outcome.determinant[lane] = d0 * d1 * d2;
            outcome.unexplained[lane] = 1.0 - explained * per_energy;
            outcome.gain.set(lane, Complex32::new(c0, c1));
            outcome.offset.re[lane] = offset.re - fitted * offset_variance;
            outcome.gain_variance[lane] = prior / d0 + prior / d1;
            outcome.gain_power[lane] = c2 * self.priors.typical_gain;
        }
        outcome
    }
}

/// ln Γ(x) by Stirling's series, two steps up, where it is good to 10⁻⁴.
pub(crate) fn ln_gamma(x: f32) -> f32 {
    let z = x + 2.0;
    (z - 0.5) * z.ln() - z + 0.5 * (2.0 * PI).ln() + 1.0 / (12.0 * z) - (x * (x + 1.0)).ln()
}

#[cfg(test)]
mod tests {
    use num_complex::Complex64;
    use xlris_base::random::{Part, Purpose, Streams, complex_normals};
    use xlris_base::widen;

    use super::*;

    const WEIGHTS: [f32; 6] = [1.0, 0.5, 1.0, 0.8, 0.3, 1.0];
    const GAIN: f32 = 0.7;
    const TYPICAL_GAIN: f32 = 0.4;

    /// Six readings of a path, and its responses.
    fn readings(form: RegressionForm) -> (Vec<RegressionTerm>, Vec<Complex32>) {
        let mut rng = Streams::new(1, Purpose::Test).stream(Part::Noise, 0, 0);
        let responses = complex_normals(&mut rng, 6);
        let references = complex_normals(&mut rng, 6);
        let mut terms = Vec::new();
        for (k, noise) in complex_normals(&mut rng, 6).into_iter().enumerate() {
            let signal = responses[k] * 0.8 + noise * 0.6;
            let target = match form {
                RegressionForm::Coherent => signal,
                RegressionForm::Amplitude => signal.norm().into(),
                RegressionForm::Interference => (references[k].conj() * signal).re.into(),
            };
            let lanes = ComplexLanes { re: [responses[k].re; LANES], im: [responses[k].im; LANES] };
            let row = CellResponses::from([lanes]);
            terms.push(RegressionTerm {
                row,
                target,
                weight: WEIGHTS[k],
                reference: references[k],
            });
        }
        (terms, responses)
    }

    /// ln ∫∫ p(t | c, σ²)·p(c | σ²)·dc·dσ²/σ² by the midpoint rule, over real coefficients c that
    /// have these prior variances. `mean` gives reading k without noise.
    fn integrated(
        terms: &[RegressionTerm],
        freedom: f64,
        priors: &[f32],
        mean: impl Fn(usize, &[f64]) -> Complex64,
    ) -> f64 {
        const POINTS: usize = 48;
        const STEP: f64 = 0.125;
        const LOG_STEP: f64 = 0.4;
        let pi = std::f64::consts::PI;
        let mut sum = 0.0;
        for cell in 0..POINTS.pow(priors.len() as u32) {
            let place = |axis: usize| (cell / POINTS.pow(axis as u32) % POINTS) as f64 - 23.5;
            let values: Vec<f64> = (0..priors.len()).map(|axis| place(axis) * STEP).collect();
            let mut squares = 0.0;
            let mut factor = LOG_STEP;
            for (value, &prior) in values.iter().zip(priors) {
                squares += value * value / f64::from(prior);
                factor *= STEP / (pi * f64::from(prior)).sqrt();
            }
            for (k, term) in terms.iter().enumerate() {
                squares +=
                    f64::from(term.weight) * (widen(term.target) - mean(k, &values)).norm_sqr();
                factor *= (f64::from(term.weight) / pi).powf(freedom);
            }
            let exponent = freedom * terms.len() as f64 + priors.len() as f64 / 2.0;
            for step in -14..14 {
                let log_noise = f64::from(step) * LOG_STEP;
                sum += factor * (-squares / log_noise.exp() - exponent * log_noise).exp();
            }
        }
        sum.ln()
    }

    fn closed_form(form: RegressionForm, terms: &[RegressionTerm], offset: f32) -> f64 {
        let priors = Priors { gain: GAIN, offset, typical_gain: TYPICAL_GAIN, floor: None };
        let regression = Regression::new(form, vec![terms.to_vec()], priors);
        let outcome = regression.outcome(0, &mut Vec::new());
        let cost = 6.0 * outcome.unexplained[0].ln() + outcome.determinant[0].ln();
        f64::from(regression.log_evidence_without_path() - regression.freedom() * cost)
    }

    #[test]
    fn the_coherent_evidence_is_the_integral_over_gain_and_noise() {
        let (terms, responses) = readings(RegressionForm::Coherent);
        let mean = |k: usize, c: &[f64]| Complex64::new(c[0], c[1]) * widen(responses[k]);
        let exact = integrated(&terms, 1.0, &[GAIN, GAIN], mean);
        let closed = closed_form(RegressionForm::Coherent, &terms, 0.0);
        assert!((closed - exact).abs() < 0.02, "{closed} {exact}");
    }

    #[test]
    fn the_evidence_of_amplitudes_integrates_an_offset_too() {
        let (terms, responses) = readings(RegressionForm::Amplitude);
        let mean = |k: usize, c: &[f64]| (c[0] * widen(responses[k]).norm() + c[1]).into();
        let exact = integrated(&terms, 0.5, &[GAIN, 2.0], mean);
        let closed = closed_form(RegressionForm::Amplitude, &terms, 2.0);
        assert!((closed - exact).abs() < 0.02, "{closed} {exact}");
    }

    #[test]
    fn the_evidence_of_a_beat_integrates_its_three_features() {
        let (terms, responses) = readings(RegressionForm::Interference);
        let mean = |k: usize, c: &[f64]| {
            let beat = widen(terms[k].reference.conj() * responses[k]) * Complex64::new(c[0], c[1]);
            (2.0 * beat.re + c[2] * f64::from(TYPICAL_GAIN * responses[k].norm_sqr())).into()
        };
        let exact = integrated(&terms, 0.5, &[GAIN; 3], mean);
        let closed = closed_form(RegressionForm::Interference, &terms, 0.0);
        assert!((closed - exact).abs() < 0.02, "{closed} {exact}");
    }
}
