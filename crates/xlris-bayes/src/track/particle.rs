//! One hypothesis of where a user is and how it moves: a Gaussian over place and velocity.

use rand::rngs::ChaCha8Rng;
use xlris_base::random::normal;
use xlris_geometry::Point;

use crate::source::add_outer;

/// The place in wavelengths, and then the velocity in wavelengths a step.
type Kinematics = [f64; 6];

/// The share of its velocity that a particle keeps in a step. It bounds a speed that no reading shows.
const INERTIA: f64 = 0.995;

#[derive(Clone)]
pub(super) struct Particle {
    mean: Kinematics,
    covariance: [Kinematics; 6],
    pub weight: f64,
    /// The probability that its path is blocked.
    pub blocked: f64,
    /// The rms change of its velocity in a step.
    pub acceleration: f64,
}

/// A place drawn from a particle, one axis after another.
pub(super) struct ParticleDraw {
    pub place: Point,
    axes: [AxisDraw; 3],
}

struct AxisDraw {
    /// The place's variance along the axis, once the axes before it are known.
    variance: f64,
    /// How far the state moves with one deviation along it.
    shift: Kinematics,
    deviations: f64,
}

impl Particle {
    /// At rest at exactly `place`.
    pub fn at(place: Point, weight: f64, acceleration: f64) -> Self {
        let mean = [place.x, place.y, place.z, 0.0, 0.0, 0.0];
        Self { mean, covariance: [[0.0; 6]; 6], weight, blocked: 0.0, acceleration }
    }

    pub fn place(&self) -> Point {
        Point::new(self.mean[0], self.mean[1], self.mean[2])
    }

    pub fn velocity(&self) -> Point {
        Point::new(self.mean[3], self.mean[4], self.mean[5])
    }

    /// E‖v‖².
    pub fn squared_speed(&self) -> f64 {
        (3..6).map(|axis| self.mean[axis].powi(2) + self.covariance[axis][axis]).sum()
    }

    /// Makes its place less sure, by one deviation of `offset`.
    pub fn blur(&mut self, offset: Point) {
        add_outer(&mut self.covariance, 1.0, [offset.x, offset.y, offset.z, 0.0, 0.0, 0.0]);
    }

    /// Makes its velocity less sure, by `deviation` along x and y and the share `climb` of it along z.
    pub fn shake(&mut self, deviation: f64, climb: f64) {
        for (axis, share) in [(3, 1.0), (4, 1.0), (5, climb)] {
            self.covariance[axis][axis] += (share * deviation).powi(2);
        }
    }

    /// One step: s ← F·s and P ← F·P·Fᵀ, where F adds the velocity to the place.
    pub fn advance(&mut self) {
        let moved = |state: Kinematics| -> Kinematics {
            std::array::from_fn(
                |i| if i < 3 { state[i] + state[i + 3] } else { INERTIA * state[i] },
            )
        };
        self.mean = moved(self.mean);
        let half = self.covariance.map(moved);
        self.covariance = std::array::from_fn(|row| moved(half.map(|other| other[row])));
    }

    /// Draws its place along three perpendicular `axes`.
    pub fn draw(&self, axes: [Point; 3], rng: &mut ChaCha8Rng) -> ParticleDraw {
        /// Keeps what rounding leaves of a variance from being divided by.
        const LEAST_VARIANCE: f64 = 1e-8;
        let mut covariance = self.covariance;
        let mut place = self.place();
        let along =
            |state: &Kinematics, axis: Point| axis.dot(Point::new(state[0], state[1], state[2]));
        let axes = axes.map(|axis| {
            let column = covariance.map(|row| along(&row, axis));
            let variance = along(&column, axis).max(0.0) + LEAST_VARIANCE;
            let shift = column.map(|value| value / variance.sqrt());
            let deviations = f64::from(normal(rng));
            add_outer(&mut covariance, -1.0, shift);
            place = place + Point::new(shift[0], shift[1], shift[2]) * deviations;
            AxisDraw { variance, shift, deviations }
        });
        ParticleDraw { place, axes }
    }

    /// Shrinks about a draw, to less than `sizes` along its axes, and takes the velocity along.
    ///
    /// With k² = variance/(variance + size²), the mean moves by k times the draw and the covariance loses
    /// k² of that axis. So the particles that come of many draws make up the old one exactly, and an
    /// axis that is already narrow stays as it is.
    pub fn narrow(&mut self, draw: &ParticleDraw, sizes: [f64; 3]) {
        for (axis, size) in draw.axes.iter().zip(sizes) {
            let share = axis.variance / (axis.variance + size * size);
            for (mean, shift) in self.mean.iter_mut().zip(axis.shift) {
                *mean += share.sqrt() * axis.deviations * shift;
            }
            add_outer(&mut self.covariance, -share, axis.shift);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn narrowed_particles_make_up_their_parent() {
        let mut parent = Particle::at(Point::ORIGIN, 1.0, 0.0);
        parent.blur(Point::new(1.0, 0.5, 0.0));
        parent.shake(2.0, 0.1);
        parent.advance();
        let axes = [[0.6, 0.8, 0.0], [0.0, 0.0, 1.0], [0.8, -0.6, 0.0]].map(Point::from);
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut total = [[0.0; 6]; 6];
        let mut child = parent.clone();
        for _ in 0..20_000 {
            child = parent.clone();
            child.narrow(&parent.draw(axes, &mut rng), [0.3, 1.0, 2.0]);
            add_outer(&mut total, 1.0 / 20_000.0, child.mean);
        }
        let parts = total.as_flattened().iter().zip(child.covariance.as_flattened());
        for ((between, within), whole) in parts.zip(parent.covariance.as_flattened()) {
            assert!((between + within - whole).abs() < 0.15, "{between} + {within}, {whole}");
        }
        assert!(child.covariance[0][0] < 0.3 * parent.covariance[0][0]);
    }
}
