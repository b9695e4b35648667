//! The belief about one user between the steps: weighted particles, and how they move on.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use xlris_base::random::{normal, uniform};
use xlris_base::resample;
use xlris_geometry::Point;

use super::particle::Particle;
use super::tuning::TUNING;
use super::waves::Waves;
use crate::source::Source;

/// The particles hold no more channel values than this, unless that leaves fewer than the least.
const MOST_VALUES: usize = 1 << 22;
const LEAST_PARTICLES: usize = 96;
const MOST_PARTICLES: usize = 256;
/// A particle is never coarser than this share of its range, across the line of sight and along it.
/// Beyond that a Gaussian in space is no Gaussian in direction.
const COARSEST: [f64; 3] = [0.1, 0.1, 0.15];
/// The speeds that are expected of an unknown user, in radians of rms phase a step. A beam is 1.8 wide.
const SPEEDS: [f64; 2] = [0.02, 8.0];
/// A user's speed over the change of its velocity in a step, until its own agitation is known.
const STEADINESS: f64 = 12.0;

pub(super) struct Cloud {
    pub particles: Vec<Particle>,
    /// The user's agitation when it was last in sight.
    pub agitation: Option<f64>,
}

/// The particles of a cloud, where each holds so many values of a channel.
pub(super) fn particle_count(values: usize) -> usize {
    (MOST_VALUES / values).clamp(LEAST_PARTICLES, MOST_PARTICLES)
}

/// How far a place may be off along each axis of its sight, for so many radians of rms `phase`.
pub(super) fn sizes(scales: [f64; 3], range: f64, phase: f64) -> [f64; 3] {
    std::array::from_fn(|axis| (phase / scales[axis]).min(COARSEST[axis] * range))
}

impl Cloud {
    /// A user who is at `place` to within an rms `phase` with the probability `trust`, at any speed.
    pub fn new(waves: &Waves, place: Point, phase: f64, trust: f64, rng: &mut ChaCha8Rng) -> Self {
        let mut cloud = Self { particles: Vec::new(), agitation: None };
        let count = Self::count(waves) / 2;
        let by_nearness = waves.resolution.scales(&Source::at(place))[2];
        for _ in 0..count {
            // Where the surface cannot tell two ranges apart, one from the region is as likely.
            let range = region_point(waves, rng).norm().max(1.0);
            let is_alike = (range.recip() - place.norm().recip()).abs() * by_nearness < phase;
            let place = if is_alike && rng.random() { place.direction() * range } else { place };
            let sight = waves.sight(place);
            let mut particle = cloud.setting_out(waves, place, trust / count as f64, rng);
            for (axis, size) in sight.axes.into_iter().zip(sizes(sight.scales, place.norm(), phase))
            {
                particle.blur(axis * size);
            }
            cloud.particles.push(particle);
        }
        cloud.add_strangers(waves, count, 1.0 - trust, rng);
        cloud
    }

    fn count(waves: &Waves) -> usize {
        particle_count(waves.site.elements() * Waves::tone_counts(&waves.site)[0])
    }

    /// One step on. Now and then a user turns sharply, is blocked or comes clear, or is somewhere else.
    pub fn advance(&mut self, waves: &Waves, rng: &mut ChaCha8Rng) {
        const TURNERS: f64 = 0.2;
        let strangers = Self::count(waves) / 8;
        self.resample(Self::count(waves) - strangers, rng);
        let climb = climb(waves);
        for particle in &mut self.particles {
            let radian = radian(waves, particle.place());
            particle.agitation *= (TUNING.agitation_walk * f64::from(normal(rng))).exp();
            particle.agitation =
                particle.agitation.min(SPEEDS[1] * radian).max(TUNING.least_agitation * radian);
            // Sharp turns are rare, so more particles take one than their weight would have.
            if rng.random_bool(TURNERS) {
                let largest = (30.0 * particle.agitation).max(SPEEDS[1] / 2.0 * radian);
                let change = log_uniform([3.0 * particle.agitation, largest], rng);
                particle.shake(change, climb);
                particle.agitation = particle.agitation.max(change / (2.0 * STEADINESS));
                particle.weight *= TUNING.turn / TURNERS;
            } else {
                particle.shake(particle.agitation, climb);
                particle.weight *= (1.0 - TUNING.turn) / (1.0 - TURNERS);
            }
            particle.advance();
            particle.blocked +=
                TUNING.block * (1.0 - particle.blocked) - TUNING.clear * particle.blocked;
            // While it is blocked no reading could speak for a user who is truly outside.
            let pull = TUNING.region_pull * (1.0 - particle.blocked);
            particle.weight /= 1.0 + pull * straying(waves, particle.place());
        }
        self.normalise();
        self.add_strangers(waves, strangers, TUNING.stray, rng);
    }

    /// Draws the particles anew, for one more stage within a step.
    pub fn renew(&mut self, waves: &Waves, rng: &mut ChaCha8Rng) {
        self.resample(Self::count(waves), rng);
    }

    pub fn normalise(&mut self) {
        let total: f64 = self.particles.iter().map(|particle| particle.weight).sum();
        for particle in &mut self.particles {
            particle.weight /= total;
        }
    }

    /// In proportion to the roots of the weights, so that unlikely places keep some particles.
    fn resample(&mut self, count: usize, rng: &mut ChaCha8Rng) {
        let roots: Vec<f64> =
            self.particles.iter().map(|particle| particle.weight.sqrt()).collect();
        let mut drawn = Vec::with_capacity(count);
        for number in resample(&roots, count, uniform(rng)) {
            let parent = &self.particles[number];
            let mut child = parent.clone();
            child.weight = parent.weight / roots[number];
            drawn.push(child);
        }
        self.particles = drawn;
        self.normalise();
    }

    /// Particles anywhere in the region, and a few in any direction, with `weight` in all.
    fn add_strangers(&mut self, waves: &Waves, count: usize, weight: f64, rng: &mut ChaCha8Rng) {
        const OUTSIDE: f64 = 0.1;
        const BLUR: f64 = 0.05;
        for _ in 0..count {
            let mut place = region_point(waves, rng);
            if rng.random_bool(OUTSIDE) {
                let [x, y, z] = std::array::from_fn(|_| f64::from(normal(rng)));
                place = Point::new(x, y.copysign(place.y), z).direction() * place.norm();
            }
            let mut particle = self.setting_out(waves, place, weight / count as f64, rng);
            for axis in [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, climb(waves)]] {
                particle.blur(Point::from(axis) * (BLUR * place.norm()));
            }
            self.particles.push(particle);
        }
    }

    /// A particle with no heading. Mostly it is as fast as the user has been.
    fn setting_out(
        &self,
        waves: &Waves,
        place: Point,
        weight: f64,
        rng: &mut ChaCha8Rng,
    ) -> Particle {
        const AS_BEFORE: f64 = 0.7;
        let speed = match self.agitation {
            Some(known) if rng.random_bool(AS_BEFORE) => {
                STEADINESS * known * log_uniform([0.5, 2.0], rng)
            }
            _ => log_uniform(SPEEDS, rng) * radian(waves, place),
        };
        let mut particle = Particle::at(place, weight, speed / STEADINESS);
        particle.shake(speed, climb(waves));
        particle
    }
}

fn region_point(waves: &Waves, rng: &mut ChaCha8Rng) -> Point {
    let place_m = waves.site.layout().region().uniform_point(std::array::from_fn(|_| uniform(rng)));
    place_m * waves.wavelength_m().recip()
}

/// The shortest way at a place that makes one radian of rms phase, in wavelengths.
fn radian(waves: &Waves, place: Point) -> f64 {
    let [across, up, _] = waves.sight(place).scales;
    across.max(up).recip().min(place.norm().max(1.0))
}

/// How much a user moves up and down, against sideways.
fn climb(waves: &Waves) -> f64 {
    const LEAST_CLIMB: f64 = 0.15;
    let [width, depth, height] = waves.site.layout().region().bounds().map(|span| span.length());
    (2.0 * height / width.max(depth).max(f64::MIN_POSITIVE)).clamp(LEAST_CLIMB, 1.0)
}

/// How far a place is outside the region, over the range of the nearest place inside.
fn straying(waves: &Waves, place: Point) -> f64 {
    let region = waves.site.layout().region();
    let place_m = place * waves.wavelength_m();
    let mut coordinates = region.frame().coordinates(place_m);
    for (coordinate, span) in coordinates.iter_mut().zip(region.spans()) {
        *coordinate = coordinate.clamp(span.low, span.high);
    }
    let nearest = region.frame().point(coordinates);
    (place_m - nearest).norm() / nearest.norm().max(waves.wavelength_m())
}

fn log_uniform([low, high]: [f64; 2], rng: &mut ChaCha8Rng) -> f64 {
    low * (high / low).powf(uniform(rng))
}
