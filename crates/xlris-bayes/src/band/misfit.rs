//! What a signal leaves of the readings, tap by tap, and how likely that is.
//!
//! Whatever a model lacks has a delay, so it is not white across the tones. Each tap t therefore has a
//! variance of its own, with a prior of ν₀ pilots at the noise's floor. Integrating those out gives
//!
//! ln p = −q·(K + ν₀)·Σₜ ln(ν₀·σ² + Σₖ wₖ·|rₖₜ|²),
//!
//! with q = 1 for complex readings and ½ for amplitudes.

use num_complex::Complex32;
use xlris_base::{add_scaled, inner, power};

use super::hypotheses::BandHypotheses;
use super::noise::ToneNoise;
use super::record::BandRecord;
use crate::tuning::TUNING;

/// ν₀.
pub(super) const PRIOR_PILOTS: f32 = 4.0;
/// The precision of a drifting phase's step between two pilots: about 18° rms.
const STEADINESS: f32 = 10.0;
/// −ln of the prior of a jump in that phase, and of a direct path at a given tap.
const SURPRISE: f32 = 3.0;

/// The readings, with all that is needed to judge a model of them.
#[derive(Clone, Copy)]
pub(super) struct BandData<'a> {
    pub hypotheses: &'a BandHypotheses,
    pub record: &'a BandRecord,
    pub noise: &'a ToneNoise,
}

impl BandData<'_> {
    /// Turns each pilot's tones into taps, one of which is at the readings' strongest delay. A path
    /// between two taps would leak into many, and count in each.
    pub fn to_taps(self, mut values: Vec<Complex32>) -> Vec<Complex32> {
        for (value, turn) in values.iter_mut().zip(self.noise.alignment.iter().cycle()) {
            *value *= turn;
        }
        self.hypotheses.tones.to_taps(values)
    }

    /// The inverse of [`Self::to_taps`].
    pub fn to_tones(self, taps: Vec<Complex32>) -> Vec<Complex32> {
        let mut values = self.hypotheses.tones.to_tones(taps);
        for (value, turn) in values.iter_mut().zip(self.noise.alignment.iter().cycle()) {
            *value *= turn.conj();
        }
        values
    }
}

/// What the readings' phases are worth.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Phases {
    #[default]
    Stable,
    /// Each pilot has an unknown phase, which its tones share.
    Drifting,
    /// A power meter has none.
    Absent,
}

/// One way in which the readings may have come about, apart from the surface's paths.
#[derive(Clone, Debug, Default)]
pub(super) struct BandReadingModel {
    pub phases: Phases,
    /// d at each tone, unless there is none. A power meter's is real and the same on all.
    pub direct: Vec<Complex32>,
    /// b: a power meter reads about √(|y|² + b), for its noise and for echoes at other delays.
    pub background: f32,
}

impl BandReadingModel {
    pub fn has_direct(&self) -> bool {
        !self.direct.is_empty()
    }

    /// q.
    pub fn freedom(&self) -> f32 {
        if self.phases == Phases::Absent { 0.5 } else { 1.0 }
    }
}

#[derive(Clone, Default)]
pub(super) struct Misfit {
    /// The readings less the model's, pilot by pilot, at the tones and as taps.
    pub residuals: Vec<Complex32>,
    pub taps: Vec<Complex32>,
    /// y = d + the signal.
    pub received: Vec<Complex32>,
    /// Each tap's variance.
    pub variances: Vec<f32>,
    /// The taps whose mean over the pilots has been taken out, as a direct path's.
    pub direct_taps: Vec<usize>,
    pub log_likelihood: f64,
}

impl Misfit {
    /// Also brings the view's direct path up to date.
    pub fn new(data: BandData, view: &mut BandReadingModel, signal: &[Complex32]) -> Self {
        let tones = &data.hypotheses.tones;
        let weights = &data.noise.weights;
        let mut received = signal.to_vec();
        for (value, direct) in received.iter_mut().zip(view.direct.iter().cycle()) {
            *value += direct;
        }
        let mut cost = 0.0;
        let mut residuals = data.record.readings.clone();
        if view.phases == Phases::Drifting {
            cost += undo_drift(data, &received, &mut residuals) - TUNING.unusual.ln();
        }
        if view.phases == Phases::Absent {
            for (residual, value) in residuals.iter_mut().zip(&received) {
                *residual -= (value.norm_sqr() + view.background).sqrt();
            }
        } else {
            add_scaled(&mut residuals, -Complex32::ONE, signal);
        }

        let mut taps = data.to_taps(residuals);
        let pilots = weights.len() as f32 + PRIOR_PILOTS;
        let mut direct_taps = Vec::new();
        if view.has_direct() {
            let mut means = weighted_mean(&taps, weights);
            let total: f32 = weights.iter().sum();
            for (tap, sum) in tap_sums(&taps, data).into_iter().enumerate() {
                let held = total * means[tap].norm_sqr();
                let rest = (sum - held).max(PRIOR_PILOTS * data.noise.floor);
                let price = SURPRISE + (pilots * held / rest).ln_1p();
                // A power meter's own d takes the place of its first tap's.
                let is_own = view.phases == Phases::Absent && tap == 0;
                if pilots * (held / rest).ln_1p() > price && !is_own {
                    cost += view.freedom() * price;
                    direct_taps.push(tap);
                } else {
                    means[tap] = Complex32::ZERO;
                }
            }
            cost -= TUNING.unusual.ln();
            for pilot in taps.chunks_mut(tones.len()) {
                add_scaled(pilot, -Complex32::ONE, &means);
            }
            if view.phases != Phases::Absent {
                view.direct = data.to_tones(means);
            }
        }
        let variances: Vec<f32> = tap_sums(&taps, data).iter().map(|sum| sum / pilots).collect();
        let logs: f64 = variances.iter().map(|&variance| f64::from(variance).ln()).sum();
        Self {
            log_likelihood: -f64::from(view.freedom() * pilots) * logs - f64::from(cost),
            residuals: data.to_tones(taps.clone()),
            taps,
            received,
            variances,
            direct_taps,
        }
    }

    /// Scales some `taps` so that their squared sum is what they cost the log likelihood.
    pub fn whiten(&self, data: BandData, view: &BandReadingModel, taps: &mut [Complex32]) {
        let weights = &data.noise.weights;
        let count = self.variances.len();
        if !self.direct_taps.is_empty() {
            let means = weighted_mean(taps, weights);
            for pilot in taps.chunks_mut(count) {
                for &tap in &self.direct_taps {
                    pilot[tap] -= means[tap];
                }
            }
        }
        let scales: Vec<f32> = self.variances.iter().map(|v| (view.freedom() / v).sqrt()).collect();
        for (pilot, weight) in taps.chunks_mut(count).zip(weights) {
            let weight = weight.sqrt();
            for (tap, scale) in pilot.iter_mut().zip(&scales) {
                *tap *= weight * scale;
            }
        }
    }
}

/// Takes out of a whitened `column` what a change in each pilot's phase would do as well. `turned` is
/// that change, whitened too.
pub(super) fn discount_drift(column: &mut [Complex32], turned: &[Complex32], tones: usize) {
    for (column, turned) in column.chunks_mut(tones).zip(turned.chunks(tones)) {
        let share = inner(turned, column).re / (power(turned) + STEADINESS / 2.0);
        add_scaled(column, (-share).into(), turned);
    }
}

/// The mean over the pilots, at each tone or tap.
pub(super) fn weighted_mean(values: &[Complex32], weights: &[f32]) -> Vec<Complex32> {
    let total: f32 = weights.iter().sum();
    let mut mean = vec![Complex32::ZERO; values.len() / weights.len()];
    for (pilot, weight) in values.chunks(mean.len()).zip(weights) {
        add_scaled(&mut mean, (weight / total).into(), pilot);
    }
    mean
}

/// ν₀·σ² + Σₖ wₖ·|rₖₜ|².
fn tap_sums(taps: &[Complex32], data: BandData) -> Vec<f32> {
    let mut sums = vec![PRIOR_PILOTS * data.noise.floor; data.hypotheses.tones.len()];
    for (pilot, weight) in taps.chunks(sums.len()).zip(&data.noise.weights) {
        for (sum, tap) in sums.iter_mut().zip(pilot) {
            *sum += weight * tap.norm_sqr();
        }
    }
    sums
}

/// Turns each pilot's `readings` to the phase of what was `expected`, or where that is weak by as much
/// as the pilot before. It gives −ln of the prior probability of those turns.
fn undo_drift(data: BandData, expected: &[Complex32], readings: &mut [Complex32]) -> f32 {
    let tones = data.hypotheses.tones.len();
    let mut cost = 0.0;
    let mut last = Complex32::ZERO;
    for (pilot, weight) in data.noise.weights.iter().enumerate() {
        let readings = &mut readings[pilot * tones..][..tones];
        let pull = inner(readings, &expected[pilot * tones..][..tones])
            * (2.0 * weight / data.noise.floor);
        let turn = Complex32::cis((pull + last * STEADINESS).arg());
        if pilot > 0 {
            let step = STEADINESS * (1.0 - (turn * last.conj()).re);
            cost += step.min(SURPRISE) + 0.5 * (pull.norm() / STEADINESS).ln_1p();
        }
        for reading in readings {
            *reading *= turn;
        }
        last = turn;
    }
    cost
}
