//! A particle filter over the training sweeps: which one the user now resembles, and where that leads.
//!
//! A particle takes the reading of column c, in dB, to be y = x(c) + level + departure + noise, with x
//! its training sweep. The level is a Kalman filter's, inside each particle.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;

use super::atlas::Atlas;
use super::prior::{Drawn, systematic};

/// The particles that carry on from the last step. With 400, real drives lose 0.02 of the gain.
const FOLLOWERS: usize = 2048;
/// The particles that start anywhere at each step, and so find a lost user again.
const NEWCOMERS: usize = 1024;
/// The newcomers' probability, all together.
const JUMP_PROBABILITY: f64 = 0.02;
/// The share of the newcomers that stand where no training user did.
const NOVEL_SHARE: f64 = 0.25;
/// The particles that stand for the posterior when a column is chosen.
const DRAWS: usize = 128;

/// The training sweeps that a user may pass in a step: standing, reversing, or up to three times as fast.
const PACES: [isize; 6] = [-2, -1, 0, 1, 2, 3];
/// The probabilities in a step of passing to a like sweep, of a new course, and of a new noise.
const HOP_PROBABILITY: f64 = 0.3;
const TURN_PROBABILITY: f64 = 0.1;
const NOISE_CHANGE_PROBABILITY: f64 = 0.02;
/// The share of the courses that slide along the index grid, and their highest speed in cells a step.
const SLIDING_SHARE: f64 = 0.2;
const FASTEST_SLIDE: f64 = 1.5;

/// A meter's variance in dB², from a steady one to 2 dB of error.
const NOISE_VARIANCES: [f64; 4] = [0.01, 0.25, 1.0, 4.0];
/// What the level's variance gains in dB²: in a step, for a newcomer, and where a blockage starts or ends.
const LEVEL_DRIFT: f64 = 0.15;
const NEWCOMER_LEVEL_DRIFT: f64 = 4.0;
const BLOCKED_LEVEL_DRIFT: f64 = 100.0;
const BLOCKAGE_PROBABILITY: f64 = 0.01;
/// So large that the readings' unit does not matter.
const UNKNOWN_LEVEL_VARIANCE: f64 = 1e8;
/// The degrees of freedom of a reading's Student-t error.
const TAILS: f64 = 5.0;
/// No sweep is deeper than this, and a larger factor on a gain could overflow.
const MOST_DEPARTURE_DB: f64 = 60.0;

/// How a particle moves in a step.
#[derive(Clone, Copy)]
enum Course {
    /// Along a training user's way, by this many sweeps.
    Retrace(isize),
    /// With its sweep moved along the index grid, by this many cells in x and y.
    Slide([f64; 2]),
}

#[derive(Clone, Copy)]
struct SweepParticle {
    place: usize,
    /// How far its training sweep is moved along the index grid.
    shift: [f64; 2],
    course: Course,
    noise_variance: f64,
    level: f64,
    level_variance: f64,
}

/// What the readings of a step say of each column.
pub(super) struct Outlook {
    /// Its expected share of the best column's power.
    pub gains: Vec<f32>,
    /// The variance of its reading in dB², times that share: what a strong probe would teach.
    pub information: Vec<f32>,
    /// How far its share is expected to exceed that of the best column read in this step.
    pub improvements: Vec<f32>,
}

/// The belief about one user.
pub(super) struct SweepFilter<'a> {
    atlas: &'a Atlas,
    particles: Vec<SweepParticle>,
    log_weights: Vec<f64>,
    /// This step's columns, with their readings in dB.
    readings: Vec<(usize, f64)>,
}

impl<'a> SweepFilter<'a> {
    pub const BYTES: usize =
        (FOLLOWERS + NEWCOMERS) * (size_of::<SweepParticle>() + size_of::<f64>());

    /// A user who may be anywhere.
    pub fn new(atlas: &'a Atlas, rng: &mut ChaCha8Rng) -> Self {
        let mut particles = Vec::with_capacity(FOLLOWERS + NEWCOMERS);
        for _ in 0..FOLLOWERS + NEWCOMERS {
            let mut particle = SweepParticle {
                place: 0,
                shift: [0.0; 2],
                course: draw_course(atlas, rng),
                noise_variance: draw(&NOISE_VARIANCES, rng),
                level: 0.0,
                level_variance: UNKNOWN_LEVEL_VARIANCE,
            };
            particle.jump(atlas, rng);
            particles.push(particle);
        }
        Self { atlas, log_weights: vec![0.0; particles.len()], particles, readings: Vec::new() }
    }

    /// Resamples, and lets a step pass.
    pub fn advance(&mut self, rng: &mut ChaCha8Rng) {
        let mut particles = Vec::with_capacity(FOLLOWERS + NEWCOMERS);
        for Drawn { component, share } in systematic(&self.log_weights, FOLLOWERS) {
            for _ in 0..(share * FOLLOWERS as f32).round() as usize {
                particles.push(self.particles[component].moved(self.atlas, rng));
            }
        }
        let followers = particles.len();
        for _ in 0..NEWCOMERS {
            let mut newcomer = particles[rng.random_range(0..followers)];
            newcomer.jump(self.atlas, rng);
            newcomer.course = draw_course(self.atlas, rng);
            newcomer.level_variance += NEWCOMER_LEVEL_DRIFT;
            particles.push(newcomer);
        }
        let newcomer_weight = JUMP_PROBABILITY * followers as f64 / NEWCOMERS as f64;
        self.log_weights = vec![0.0; followers];
        self.log_weights.resize(particles.len(), newcomer_weight.ln());
        self.particles = particles;
        self.readings.clear();
    }

    /// With the innovation e of variance S, a weight is multiplied by (1 + e²/(ν·S))^(−(ν + 1)/2) / √S.
    pub fn read(&mut self, column: usize, power: f32) {
        let read_db = 10.0 * f64::from(power.max(f32::MIN_POSITIVE)).log10();
        for (particle, log_weight) in self.particles.iter_mut().zip(&mut self.log_weights) {
            let (expected_db, departure_variance) = particle.expects(self.atlas, column);
            let innovation = read_db - expected_db;
            let variance = particle.level_variance + departure_variance + particle.noise_variance;
            let surprise = innovation * innovation / variance;
            *log_weight -= 0.5 * (variance.ln() + (TAILS + 1.0) * (surprise / TAILS).ln_1p());

            // An outlier moves the level as little as it would with a variance that explains it.
            let widening = ((TAILS + surprise) / (TAILS + 1.0)).max(1.0);
            let kalman_gain = particle.level_variance / (variance * widening);
            particle.level += kalman_gain * innovation;
            particle.level_variance *= 1.0 - kalman_gain;
        }
        self.readings.push((column, read_db));
    }

    /// Means over the posterior, for every column.
    pub fn outlook(&self) -> Outlook {
        let columns = self.atlas.shape.points();
        let mut gains = vec![0.0; columns];
        let mut improvements = vec![0.0; columns];
        let mut means = vec![0.0; columns];
        let mut squares = vec![0.0; columns];
        for Drawn { component, share } in systematic(&self.log_weights, DRAWS) {
            let particle = &self.particles[component];
            let own_gains = particle.gains(self.atlas, &self.readings);
            let read_gains = self.readings.iter().map(|&(column, _)| own_gains[column]);
            let served = read_gains.fold(0.0, f32::max);
            for (column, gain) in own_gains.into_iter().enumerate() {
                gains[column] += share * gain;
                improvements[column] += share * (gain - served).max(0.0);
                let (expected_db, variance) = particle.expects(self.atlas, column);
                means[column] += f64::from(share) * expected_db;
                squares[column] += f64::from(share) * (expected_db * expected_db + variance);
            }
        }
        let information = |column: usize| {
            (squares[column] - means[column] * means[column]) as f32 * gains[column]
        };
        Outlook { information: (0..columns).map(information).collect(), gains, improvements }
    }
}

impl SweepParticle {
    fn moved(mut self, atlas: &Atlas, rng: &mut ChaCha8Rng) -> Self {
        match self.course {
            Course::Retrace(pace) => {
                self.place = self.place.saturating_add_signed(pace).min(atlas.places.len() - 1);
            }
            Course::Slide([x, y]) => self.shift = [self.shift[0] + x, self.shift[1] + y],
        }
        if rng.random_bool(HOP_PROBABILITY) {
            self.place = draw(&atlas.places[self.place].neighbours, rng);
        }
        if rng.random_bool(TURN_PROBABILITY) {
            self.course = draw_course(atlas, rng);
        }
        if rng.random_bool(NOISE_CHANGE_PROBABILITY) {
            self.noise_variance = draw(&NOISE_VARIANCES, rng);
        }
        let is_blocked = rng.random_bool(BLOCKAGE_PROBABILITY);
        self.level_variance += if is_blocked { BLOCKED_LEVEL_DRIFT } else { LEVEL_DRIFT };
        self
    }

    /// Takes any training sweep, now and then with its peak on any codeword.
    fn jump(&mut self, atlas: &Atlas, rng: &mut ChaCha8Rng) {
        self.place = rng.random_range(0..atlas.places.len());
        self.shift = [0.0; 2];
        if rng.random_bool(NOVEL_SHARE) {
            let (x, y) = atlas.shape.cell(atlas.places[self.place].peak);
            let to_x = rng.random_range(0..atlas.shape.x);
            let to_y = rng.random_range(0..atlas.shape.y);
            self.shift = [to_x as f64 - x as f64, to_y as f64 - y as f64];
        }
    }

    fn cells(&self) -> [isize; 2] {
        self.shift.map(|cells| cells.round() as isize)
    }

    /// A column's reading in dB, and the variance of its departure from that.
    fn expects(&self, atlas: &Atlas, column: usize) -> (f64, f64) {
        let place = &atlas.places[self.place];
        let source = atlas.source(column, self.cells());
        (f64::from(place.decibels[source]) + self.level, place.variances[source].into())
    }

    /// Each column's share of the best. One that was read moves by e·r/(r + noise), for a departure of
    /// variance r.
    fn gains(&self, atlas: &Atlas, readings: &[(usize, f64)]) -> Vec<f32> {
        let known = &atlas.places[self.place].gains;
        let cells = self.cells();
        let mut gains: Vec<f32> =
            (0..known.len()).map(|column| known[atlas.source(column, cells)]).collect();
        for &(column, read_db) in readings {
            let (expected_db, variance) = self.expects(atlas, column);
            let departure_db =
                (read_db - expected_db) * variance / (variance + self.noise_variance);
            gains[column] *= 10f64.powf(departure_db.min(MOST_DEPARTURE_DB) / 10.0) as f32;
        }
        let best = gains.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        for gain in &mut gains {
            *gain /= best;
        }
        gains
    }
}

fn draw_course(atlas: &Atlas, rng: &mut ChaCha8Rng) -> Course {
    if !rng.random_bool(SLIDING_SHARE) {
        return Course::Retrace(draw(&PACES, rng));
    }
    let mut speed = |cells: usize| {
        if cells > 1 { rng.random_range(-FASTEST_SLIDE..FASTEST_SLIDE) } else { 0.0 }
    };
    Course::Slide([speed(atlas.shape.x), speed(atlas.shape.y)])
}

fn draw<T: Copy>(choices: &[T], rng: &mut ChaCha8Rng) -> T {
    *choices.choose(rng).expect("there is a choice")
}
