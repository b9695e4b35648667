//! Solves y ≈ A·x, or |y| ≈ |A·x|, for a tall random matrix A.

use num_complex::Complex32;
use xlris_base::random::{Part, Purpose, Streams, complex_normals};
use xlris_base::{add_scaled, dot, power};

/// Steps of the power method. A start need only be roughly right.
const EIGENVECTOR_STEPS: usize = 40;
const MOMENTUM: f32 = 0.9;
/// A descent that finds the solution takes about 100 steps.
const MAX_STEPS: usize = 600;
/// It ends once this many steps have changed the error by less than [`TOLERANCE`] of itself.
const STEPS_A_CHECK: usize = 20;
const TOLERANCE: f32 = 1e-3;
/// An error below this is the rounding of readings without noise.
const NEGLIGIBLE_ERROR: f32 = 1e-8;

/// M equations in N unknowns. The entries of A and y have a mean power of 1, and A's last column
/// is constant.
pub(super) struct Equations<'a> {
    pub rows: Vec<&'a [Complex32]>,
    /// y, or |y| unless `has_phase`.
    pub readings: Vec<Complex32>,
    pub has_phase: bool,
    pub is_stopped: &'a dyn Fn() -> bool,
}

impl Equations<'_> {
    /// The x of least error. `line` is the phasor along which all of A's other entries lie, if any.
    pub fn solve(&self, line: Option<Complex32>) -> Vec<Complex32> {
        let zero = vec![Complex32::ZERO; self.unknowns()];
        let linear = self.descend_with(zero, true);
        if self.has_phase {
            return linear;
        }
        let first = self.descend(self.spectral_start());
        let second = self.descend(self.direct_path_start(linear, line));
        if self.mean_error(&second) < self.mean_error(&first) { second } else { first }
    }

    /// Improves x by gradient descent on Σ |yₜ − Aₜ·x|², with Nesterov's momentum.
    pub fn descend(&self, start: Vec<Complex32>) -> Vec<Complex32> {
        self.descend_with(start, self.has_phase)
    }

    /// |yₜ − Aₜ·x|² for each t.
    pub fn errors(&self, x: &[Complex32]) -> Vec<f32> {
        let error = |(row, &reading): (&&[Complex32], _)| {
            residual(reading, dot(row, x), self.has_phase).norm_sqr()
        };
        self.rows.iter().zip(&self.readings).map(error).collect()
    }

    fn mean_error(&self, x: &[Complex32]) -> f32 {
        self.errors(x).iter().sum::<f32>() / self.rows.len() as f32
    }

    fn unknowns(&self) -> usize {
        self.rows[0].len()
    }

    /// M/N.
    fn oversampling(&self) -> f32 {
        self.rows.len() as f32 / self.unknowns() as f32
    }

    fn descend_with(&self, mut x: Vec<Complex32>, has_phase: bool) -> Vec<Complex32> {
        // One over the largest eigenvalue of AᴴA/M, by Marchenko and Pastur.
        let rate = (1.0 + self.oversampling().sqrt().recip()).powi(-2);
        let mut velocity = vec![Complex32::ZERO; x.len()];
        let mut earlier_error = f32::INFINITY;
        for step in 0..MAX_STEPS {
            let mut ahead = x.clone();
            add_scaled(&mut ahead, MOMENTUM.into(), &velocity);
            let mut error = 0.0;
            let slope = self.back_project(&ahead, |t, predicted| {
                let residual = residual(self.readings[t], predicted, has_phase);
                error += residual.norm_sqr() / self.rows.len() as f32;
                residual
            });
            for (velocity, slope) in velocity.iter_mut().zip(slope) {
                *velocity = *velocity * MOMENTUM + slope * rate;
            }
            add_scaled(&mut x, Complex32::ONE, &velocity);
            if (self.is_stopped)() || error < NEGLIGIBLE_ERROR {
                break;
            }
            if step % STEPS_A_CHECK == 0 {
                if (earlier_error - error).abs() < TOLERANCE * error {
                    break;
                }
                earlier_error = error;
            }
        }
        x
    }

    /// The leading eigenvector under T(|y|²), with T(p) = (p − 1)/(p + √(M/N) − 1).
    fn spectral_start(&self) -> Vec<Complex32> {
        let offset = self.oversampling().sqrt() - 1.0;
        let weight = |y: &Complex32| (y.norm_sqr() - 1.0) / (y.norm_sqr() + offset);
        self.leading_eigenvector(self.readings.iter().map(weight).collect())
    }

    /// Under a strong direct path |y| ≈ d + Re(A·x), and `linear` solves A·x = |y|.
    ///
    /// That gives half of x. If A lies on a line it gives one component of x, and the other is
    /// found from what is left, which grows with its square.
    fn direct_path_start(
        &self,
        mut linear: Vec<Complex32>,
        line: Option<Complex32>,
    ) -> Vec<Complex32> {
        let elements = linear.len() - 1;
        let Some(line) = line else {
            for value in &mut linear[..elements] {
                *value *= 2.0;
            }
            return linear;
        };
        let spread = self.mean_error(&linear).sqrt();
        let mut weights = Vec::new();
        for (row, reading) in self.rows.iter().zip(&self.readings) {
            weights.push(((reading - dot(row, &linear)).re / spread).tanh());
        }
        let other = &self.leading_eigenvector(weights)[..elements];
        // It is a real vector times some phasor, which its square tells.
        let unturn = Complex32::cis(-dot(other, other).arg() / 2.0);
        let across = Complex32::I * line.conj() * power(&linear[..elements]).sqrt();
        for (value, other) in linear.iter_mut().zip(other) {
            *value += across * (other * unturn).re;
        }
        linear
    }

    /// Of Σₜ (wₜ − w̄)·Aₜᴴ·Aₜ / M, by the power method.
    fn leading_eigenvector(&self, mut weights: Vec<f32>) -> Vec<Complex32> {
        let count = weights.len() as f32;
        let mean = weights.iter().sum::<f32>() / count;
        for weight in &mut weights {
            *weight -= mean;
        }
        // The other eigenvalues lie within twice this of 0. Without a shift the lowest could win.
        let variance = weights.iter().map(|weight| weight * weight).sum::<f32>() / count;
        let shift = 1.5 * (variance / self.oversampling()).sqrt();
        let mut rng = Streams::new(0, Purpose::Design).stream(Part::Scheme, 0, 0);
        let mut vector = complex_normals(&mut rng, self.unknowns());
        for _ in 0..EIGENVECTOR_STEPS {
            if (self.is_stopped)() {
                break;
            }
            let mut next = self.back_project(&vector, |t, predicted| predicted * weights[t]);
            add_scaled(&mut next, shift.into(), &vector);
            let length = power(&next).sqrt();
            vector = next.iter().map(|value| value / length).collect();
        }
        vector
    }

    /// Aᴴ·f(A·x) / M, in one pass over A.
    fn back_project(
        &self,
        x: &[Complex32],
        mut f: impl FnMut(usize, Complex32) -> Complex32,
    ) -> Vec<Complex32> {
        let mut conjugate = vec![Complex32::ZERO; x.len()];
        for (t, row) in self.rows.iter().enumerate() {
            add_scaled(&mut conjugate, f(t, dot(row, x)).conj(), row);
        }
        conjugate.iter().map(|value| value.conj() / self.rows.len() as f32).collect()
    }
}

/// y − ŷ. A reading without a phase takes that of ŷ.
fn residual(reading: Complex32, predicted: Complex32, has_phase: bool) -> Complex32 {
    if has_phase {
        reading - predicted
    } else {
        reading * Complex32::cis(predicted.arg()) - predicted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_descents_slope_is_the_finite_difference_of_its_error() {
        const STEP: f32 = 0.003;
        let mut rng = Streams::new(1, Purpose::Test).stream(Part::Noise, 0, 0);
        let matrix = complex_normals(&mut rng, 40 * 5);
        let x = complex_normals(&mut rng, 5);
        for has_phase in [true, false] {
            let mut readings = complex_normals(&mut rng, 40);
            if !has_phase {
                readings = readings.iter().map(|y| y.norm().into()).collect();
            }
            let rows = matrix.chunks(5).collect();
            let equations = Equations { rows, readings, has_phase, is_stopped: &|| false };
            let slope = equations.back_project(&x, |t, predicted| {
                residual(equations.readings[t], predicted, has_phase)
            });
            for (unknown, slope) in slope.iter().enumerate() {
                for direction in [Complex32::ONE, Complex32::I] {
                    let [ahead, behind] = [STEP, -STEP].map(|step| {
                        let mut moved = x.clone();
                        moved[unknown] += direction * step;
                        equations.mean_error(&moved)
                    });
                    let expected = -2.0 * (slope * direction.conj()).re;
                    assert!(((ahead - behind) / (2.0 * STEP) - expected).abs() < 0.01, "{unknown}");
                }
            }
        }
    }
}
