//! One path's gain from step to step, against the leading path's phase.
//!
//! It follows α ← √(1 − q)·exp(jω)·α + CN(0, q·P) for the path's mean power P. Neither the Doppler ω nor
//! the share q that is new in a step is known, so a bank of Kalman filters tries them all.

use std::f64::consts::TAU;

use num_complex::Complex64;

use crate::tuning;

/// The Dopplers that are tried. One between two loses 0.3% a step.
const DOPPLERS: usize = 32;
/// The shares q, from a steady path to one that fades.
const CHANGES: [f64; 3] = [0.002, 0.02, 0.2];
/// The share of a well measured gain's power that the running mean takes in.
const POWER_RATE: f64 = 0.12;

/// A complex Gaussian.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct GainMoments {
    pub mean: Complex64,
    pub variance: f64,
}

#[derive(Clone)]
struct GainCourse {
    /// ω and q.
    doppler: f64,
    change: f64,
    prior: f64,
    probability: f64,
    gain: GainMoments,
}

#[derive(Clone)]
pub(super) struct GainFilter {
    courses: Vec<GainCourse>,
    /// P.
    pub power: f64,
}

impl GainFilter {
    /// The leading path's, whose phase stands still by definition.
    pub fn leading(gain: GainMoments) -> Self {
        Self::of(gain, CHANGES.map(|change| [0.0, change, 1.0 / 3.0]).to_vec())
    }

    /// Another path's. The user stands still, moves at any speed, or is too fast to foresee.
    pub fn new(gain: GainMoments) -> Self {
        let mut courses = vec![[0.0, CHANGES[0], 1.0 / 3.0], [0.0, 1.0, 1.0 / 3.0]];
        for step in 0..DOPPLERS {
            let doppler = TAU * (step as f64 / DOPPLERS as f64 - 0.5);
            let prior = 1.0 / (3 * 2 * DOPPLERS) as f64;
            courses
                .extend([[doppler, 4.0 * CHANGES[0], prior], [doppler, 4.0 * CHANGES[1], prior]]);
        }
        Self::of(gain, courses)
    }

    fn of(gain: GainMoments, courses: Vec<[f64; 3]>) -> Self {
        let course = |[doppler, change, prior]: [f64; 3]| GainCourse {
            doppler,
            change,
            prior,
            probability: prior,
            gain,
        };
        Self {
            courses: courses.into_iter().map(course).collect(),
            power: gain.mean.norm_sqr() + gain.variance,
        }
    }

    /// Lets a step pass, in which the path may take another course.
    pub fn advance(&mut self) {
        let all = self.ahead(0.0);
        for course in &mut self.courses {
            let kept = (1.0 - tuning::FADE) * course.probability;
            let taken = tuning::FADE * course.prior;
            course.probability = kept + taken;
            course.gain = mixed([(kept, course.gain), (taken, all)].into_iter());
            course.gain = course.ahead(1.0, self.power);
        }
    }

    /// The probability that the gain does not turn at all.
    pub fn still(&self) -> f64 {
        let is_still = |course: &&GainCourse| course.doppler == 0.0 && course.change < 1.0;
        self.courses.iter().filter(is_still).map(|course| course.probability).sum()
    }

    /// The gain so many `steps` ahead.
    pub fn ahead(&self, steps: f64) -> GainMoments {
        mixed(
            self.courses.iter().map(|course| (course.probability, course.ahead(steps, self.power))),
        )
    }

    /// Takes in what a step's readings have done to the gain: they made the `posterior` of the `prior`.
    ///
    /// Their likelihood is then exp(−λ·|α|² + 2·Re(conj(η)·α)), where λ and η are the differences of the
    /// two precisions and of the means times those.
    pub fn absorb(&mut self, prior: GainMoments, posterior: GainMoments) {
        let precision = (posterior.variance.recip() - prior.variance.recip()).max(0.0);
        let pull = posterior.mean / posterior.variance - prior.mean / prior.variance;
        let mut logs = Vec::with_capacity(self.courses.len());
        for course in &mut self.courses {
            let GainMoments { mean, variance } = course.gain;
            let widening = 1.0 + variance * precision;
            let fit = variance * pull.norm_sqr() + 2.0 * (pull.conj() * mean).re
                - precision * mean.norm_sqr();
            logs.push(course.probability.ln() + fit / widening - widening.ln());
            course.gain = GainMoments {
                mean: (mean + pull * variance) / widening,
                variance: variance / widening,
            };
        }
        let highest = logs.iter().copied().fold(f64::MIN, f64::max);
        let total: f64 = logs.iter().map(|log| (log - highest).exp()).sum();
        for (course, log) in self.courses.iter_mut().zip(logs) {
            course.probability = (log - highest).exp() / total;
        }
        let measured = 1.0 - (posterior.variance / self.power).min(1.0);
        self.power +=
            POWER_RATE * measured * (posterior.mean.norm_sqr() + posterior.variance - self.power);
    }

    pub fn is_finite(&self) -> bool {
        let all = self.ahead(0.0);
        all.mean.is_finite() && all.variance.is_normal() && self.power.is_normal()
    }
}

impl GainCourse {
    fn ahead(&self, steps: f64, power: f64) -> GainMoments {
        if steps == 0.0 {
            return self.gain;
        }
        let kept = (1.0 - self.change).powf(steps);
        GainMoments {
            mean: self.gain.mean * Complex64::from_polar(kept.sqrt(), self.doppler * steps),
            variance: kept * self.gain.variance + (1.0 - kept) * power,
        }
    }
}

/// The moments of a mixture.
fn mixed(parts: impl Iterator<Item = (f64, GainMoments)> + Clone) -> GainMoments {
    let total: f64 = parts.clone().map(|(weight, _)| weight).sum();
    let mean = parts.clone().map(|(weight, own)| own.mean * weight).sum::<Complex64>() / total;
    let squares = parts.map(|(weight, own)| weight * (own.variance + (own.mean - mean).norm_sqr()));
    GainMoments { mean, variance: squares.sum::<f64>() / total }
}
