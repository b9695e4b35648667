//! Where the leading path's source may be, and how it moves on: weighted particles.
//!
//! One Gaussian would not do, since a fast user crosses several beams in a step. Lengths are in
//! wavelengths from the elements' centroid.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use xlris_base::random::{normal, uniform};
use xlris_base::resample;
use xlris_geometry::{Point, Region};

use super::particle::Particle;
use crate::elements::Resolution;
use crate::paths::{PathModel, nearest_in};
use crate::source::Source;
use crate::tuning;

/// The particles hold no more channel values than this, unless that leaves fewer than the least.
const MOST_VALUES: usize = 1 << 22;
const PARTICLES: [usize; 2] = [96, 256];
/// A particle is never coarser than this share of its range, across the line of sight and along it.
/// Beyond that a Gaussian in space is no Gaussian in direction.
const COARSEST: [f64; 3] = [0.1, 0.1, 0.15];
/// The speeds that are expected of an unknown user, in radians of rms phase a step.
const SPEEDS: [f64; 2] = [0.02, 8.0];
/// A user's speed over the change of its velocity in a step, until that is known.
const STEADINESS: f64 = 12.0;

pub(super) struct Cloud<'a> {
    model: &'a PathModel,
    /// What the whole surface can tell apart.
    pub resolution: Resolution,
    pub particles: Vec<Particle>,
    /// The rms change of the user's velocity in a step, when it was last in sight.
    pub acceleration: Option<f64>,
    /// Whether the source is the user, who keeps to the region, and not an image.
    is_in_region: bool,
}

/// Three perpendicular axes at a place: two across the line of sight, and one along it.
pub(super) struct Sight {
    pub axes: [Point; 3],
    /// The rms phase over the surface that one wavelength along each makes, in radians.
    scales: [f64; 3],
    range: f64,
}

impl Sight {
    /// How far the place may be off along each axis, for so many radians of rms `phase`.
    pub fn sizes(&self, phase: f64) -> [f64; 3] {
        std::array::from_fn(|axis| (phase / self.scales[axis]).min(COARSEST[axis] * self.range))
    }

    /// The shortest way that makes one radian.
    pub fn radian(&self) -> f64 {
        self.scales[0].max(self.scales[1]).recip().min(self.range)
    }
}

/// The particles of a cloud, where each holds so many values of a channel.
pub(crate) fn particle_count(values: usize) -> usize {
    (MOST_VALUES / values).clamp(PARTICLES[0], PARTICLES[1])
}

impl<'a> Cloud<'a> {
    /// A source that is at `place` to within an rms `phase` with the probability `trust`, at any speed.
    pub fn new(
        model: &'a PathModel,
        place: Point,
        phase: f64,
        trust: f64,
        rng: &mut ChaCha8Rng,
    ) -> Self {
        let aperture = model.aperture();
        let resolution = aperture.whole_resolution;
        let mut cloud = Self {
            model,
            resolution,
            particles: Vec::new(),
            acceleration: None,
            is_in_region: true,
        };
        cloud.is_in_region = trust < 0.5 || cloud.straying(place) < 0.05;
        let count = cloud.count() / 2;
        let by_nearness = resolution.scales(&Source::at(place))[2];
        for _ in 0..count {
            // Where the surface cannot tell two ranges apart, one from the region is as likely.
            let range = cloud.region_point(rng).norm().max(1.0);
            let is_alike = (range.recip() - place.norm().recip()).abs() * by_nearness < phase;
            let place = if is_alike && rng.random() { place.direction() * range } else { place };
            let sight = cloud.sight(place);
            let mut particle = cloud.setting_out(place, trust / count as f64, rng);
            for (axis, size) in sight.axes.into_iter().zip(sight.sizes(phase)) {
                particle.blur(axis * size);
            }
            cloud.particles.push(particle);
        }
        cloud.add_strangers(count, 1.0 - trust, rng);
        cloud
    }

    fn count(&self) -> usize {
        particle_count(self.model.aperture().len() * self.model.tones.parts.count)
    }

    fn region(&self) -> &Region {
        self.model.hypotheses.site.layout().region()
    }

    pub fn sight(&self, place: Point) -> Sight {
        let range = place.norm().max(1.0);
        let ahead = place.direction();
        // Along the second axis u stays as it is, so a single row of elements sees nothing of it.
        let across = (Point::new(1.0, 0.0, 0.0) - ahead * ahead.x).direction();
        let up = Point::new(0.0, -ahead.z, ahead.y).direction();
        let [by_u, by_v, by_nearness] = self.resolution.scales(&Source::at(place));
        let turn = |axis: Point| (by_u * axis.x).hypot(by_v * axis.z) / range;
        let scales = [turn(across), turn(up), by_nearness / (range * range)];
        Sight { axes: [across, up, ahead], scales, range }
    }

    /// One step on. Now and then a user turns sharply, is blocked or comes clear, or is somewhere else.
    pub fn advance(&mut self, rng: &mut ChaCha8Rng) {
        /// Sharp turns are rare, so more particles take one than their weight would have.
        const TURNERS: f64 = 0.2;
        /// A particle that is outside the region by its own range loses this factor of weight. That
        /// decides the range where readings do not show it, and weighs little against them.
        const REGION_PULL: f64 = 20.0;
        let strangers = self.count() / 8;
        let mut particles = self.resampled(self.count() - strangers, rng);
        let climb = self.climb();
        for particle in &mut particles {
            let radian = self.sight(particle.place()).radian();
            particle.acceleration *= (tuning::ACCELERATION_WALK * f64::from(normal(rng))).exp();
            particle.acceleration = particle
                .acceleration
                .min(SPEEDS[1] * radian)
                .max(tuning::LEAST_ACCELERATION * radian);
            if rng.random_bool(TURNERS) {
                let largest = (30.0 * particle.acceleration).max(SPEEDS[1] / 2.0 * radian);
                let change = log_uniform([3.0 * particle.acceleration, largest], rng);
                particle.shake(change, climb);
                particle.acceleration = particle.acceleration.max(change / (2.0 * STEADINESS));
                particle.weight *= tuning::TURN / TURNERS;
            } else {
                particle.shake(particle.acceleration, climb);
                particle.weight *= (1.0 - tuning::TURN) / (1.0 - TURNERS);
            }
            particle.advance();
            particle.blocked +=
                tuning::BLOCK * (1.0 - particle.blocked) - tuning::CLEAR * particle.blocked;
            // While it is blocked no reading could speak for a user who is truly outside.
            if self.is_in_region {
                particle.weight /=
                    1.0 + REGION_PULL * (1.0 - particle.blocked) * self.straying(particle.place());
            }
        }
        let total: f64 = particles.iter().map(|particle| particle.weight).sum();
        for particle in &mut particles {
            particle.weight /= total;
        }
        self.particles = particles;
        self.add_strangers(strangers, tuning::JUMP, rng);
    }

    /// In proportion to the roots of the weights, so that unlikely places keep some particles.
    fn resampled(&self, count: usize, rng: &mut ChaCha8Rng) -> Vec<Particle> {
        let roots: Vec<f64> =
            self.particles.iter().map(|particle| particle.weight.sqrt()).collect();
        let mut drawn = Vec::with_capacity(count);
        for number in resample(&roots, count, uniform(rng)) {
            let mut child = self.particles[number].clone();
            child.weight = roots[number];
            drawn.push(child);
        }
        drawn
    }

    /// Particles anywhere in the region, and a few in any direction, with `weight` in all.
    fn add_strangers(&mut self, count: usize, weight: f64, rng: &mut ChaCha8Rng) {
        for _ in 0..count {
            let mut place = self.region_point(rng);
            if rng.random_bool(f64::from(tuning::UNUSUAL)) {
                let [x, y, z] = std::array::from_fn(|_| f64::from(normal(rng)));
                place = Point::new(x, y.copysign(place.y), z).direction() * place.norm();
            }
            let mut particle = self.setting_out(place, weight / count as f64, rng);
            for axis in [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, self.climb()]] {
                particle.blur(Point::from(axis) * (COARSEST[0] / 2.0 * place.norm()));
            }
            self.particles.push(particle);
        }
    }

    /// A particle with no heading. Mostly it is as fast as the user has been.
    fn setting_out(&self, place: Point, weight: f64, rng: &mut ChaCha8Rng) -> Particle {
        let speed = match self.acceleration {
            Some(known) if rng.random_bool(0.7) => {
                STEADINESS * known * log_uniform([0.5, 2.0], rng)
            }
            _ => log_uniform(SPEEDS, rng) * self.sight(place).radian(),
        };
        let mut particle = Particle::at(place, weight, speed / STEADINESS);
        particle.shake(speed, self.climb());
        particle
    }

    fn region_point(&self, rng: &mut ChaCha8Rng) -> Point {
        let place_m = self.region().uniform_point(std::array::from_fn(|_| uniform(rng)));
        self.model.aperture().source_at(place_m).point()
    }

    /// How much a user moves up and down, against sideways.
    fn climb(&self) -> f64 {
        let [width, depth, height] = self.region().bounds().map(|span| span.length());
        (2.0 * height / width.max(depth).max(f64::MIN_POSITIVE)).clamp(0.15, 1.0)
    }

    /// How far a place is outside the region, over the range of the nearest place inside.
    fn straying(&self, place: Point) -> f64 {
        let place_m = self.model.aperture().position(&Source::at(place));
        let nearest = nearest_in(self.region(), place_m);
        (place_m - nearest).norm() / nearest.norm().max(self.model.tones.band.wavelength_m())
    }
}

fn log_uniform([low, high]: [f64; 2], rng: &mut ChaCha8Rng) -> f64 {
    low * (high / low).powf(uniform(rng))
}
