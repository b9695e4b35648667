//! The mean of the places' factors, and the elements that are dead.

use num_complex::Complex32;
use xlris_base::power;

/// A factor within this many standard deviations of 0 is no sign of life.
const SIGMAS: f32 = 3.0;
/// Nor is one below this share of the median gain, which a neighbour's coupling can give.
const ALWAYS_DEAD: f32 = 0.1;
/// Where noise hides more than this share of the median gain, a weak element cannot be told from
/// a dead one, and is not listed.
const NEVER_DEAD: f32 = 0.4;

/// One estimate of g.
#[derive(Clone)]
pub(super) struct FactorView {
    pub factors: Vec<Complex32>,
    /// The variance that noise gives each.
    variances: Vec<f32>,
}

impl FactorView {
    /// What was `measured` over what was `expected`, both at a mean power of 1.
    pub fn quotient(measured: &[Complex32], expected: &[Complex32], uncertainty: f64) -> Self {
        let noise = uncertainty as f32;
        let mut view = Self { factors: Vec::new(), variances: Vec::new() };
        for (h, c) in measured.iter().zip(expected) {
            // Where hardly any wave arrives, a plain quotient would be noise without bound.
            let lit = c.norm_sqr().max(noise).max(f32::EPSILON);
            view.factors.push(h * c.conj() / lit);
            view.variances.push(noise / lit);
        }
        view
    }
}

/// The factors, with a mean power of 1, a real sum and 0 for the dead, and the dead's numbers.
pub(super) fn mean_and_dead(places: &[FactorView]) -> (Vec<Complex32>, Vec<usize>) {
    let elements = places[0].factors.len();
    let mut sums = vec![Complex32::ZERO; elements];
    let mut variances = vec![0.0; elements];
    for place in places {
        for element in 0..elements {
            sums[element] += place.factors[element];
            variances[element] += place.variances[element];
        }
    }

    let [_, median] = xlris_base::middles(sums.iter().map(|sum| sum.norm())).unwrap_or_default();
    let mut dead = Vec::new();
    for (element, sum) in sums.iter().enumerate() {
        let hidden = SIGMAS * variances[element].sqrt();
        if hidden < NEVER_DEAD * median && sum.norm() < hidden.max(ALWAYS_DEAD * median) {
            dead.push(element);
        }
    }

    let turn = -sums.iter().sum::<Complex32>().arg();
    let scale = Complex32::from_polar((elements as f32 / power(&sums)).sqrt(), turn);
    let mut factors: Vec<Complex32> = sums.iter().map(|sum| sum * scale).collect();
    for &element in &dead {
        factors[element] = Complex32::ZERO;
    }
    (factors, dead)
}
