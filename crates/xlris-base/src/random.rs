//! Random numbers as a function of (seed, purpose, part, index, episode).
//!
//! Each draw takes a fixed number of words from ChaCha8, so a stream means the same on every CPU
//! and in every version of `rand`.

use num_complex::Complex32;
use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};

use crate::simd::{ln, phasor, vectorised};

/// Who the numbers are for. Two purposes never share any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The users that schemes are scored on.
    Test = 1,
    /// Training and validation samples.
    Training = 2,
    /// A network's weights, batches and noise.
    Network = 3,
    /// What a scheme draws once, when it is built.
    Design = 4,
}

/// What the numbers decide. A crate with a purpose of its own numbers its other parts itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The paths from the base station to the surface.
    BaseStationHop = 1,
    /// A user's position and paths.
    UserHop = 2,
    /// Faults of the surface and of the base station's position.
    SurfaceFaults = 3,
    /// A user's height and direct path.
    UserFaults = 4,
    /// Receiver noise.
    Noise = 5,
    /// The walk of the receiver's phase.
    Drift = 6,
    /// A scheme's own choices.
    Scheme = 7,
    /// Which samples or users are taken, and in which order.
    Order = 9,
    /// A moving user's heading.
    Motion = 10,
    /// When a user is blocked.
    Blockage = 11,
    /// The receiver's phase at each step of a moving user.
    Phase = 12,
}

impl From<Part> for u64 {
    fn from(part: Part) -> Self {
        part as Self
    }
}

/// A family of independent streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Streams {
    seed: u64,
    purpose: Purpose,
}

impl Streams {
    /// The streams of one seed and purpose.
    pub fn new(seed: u64, purpose: Purpose) -> Self {
        Self { seed, purpose }
    }

    /// Who the numbers are for.
    pub fn purpose(self) -> Purpose {
        self.purpose
    }

    /// The streams of the same seed for another purpose.
    pub fn for_purpose(self, purpose: Purpose) -> Self {
        Self { purpose, ..self }
    }

    /// The stream of one part of an episode. `index` is the user within it, or the epoch.
    pub fn stream(self, part: impl Into<u64>, index: u64, episode: u64) -> ChaCha8Rng {
        let words = [self.seed, self.purpose as u64, part.into(), index];
        let mut rng = ChaCha8Rng::from_seed(std::array::from_fn(|byte| {
            words[byte / 8].to_le_bytes()[byte % 8]
        }));
        rng.set_stream(episode);
        rng
    }
}

/// Uniform in 0…1, without 1.
pub fn uniform(rng: &mut ChaCha8Rng) -> f64 {
    (rng.next_u64() >> 11) as f64 / (1u64 << 53) as f64
}

/// A value of modulus 1 and uniform phase.
pub fn unit_phasor(rng: &mut ChaCha8Rng) -> Complex32 {
    phasor(uniform(rng) as f32 - 0.5)
}

/// The same as `count` calls of [`unit_phasor`], but vectorised.
pub fn unit_phasors(rng: &mut ChaCha8Rng, count: usize) -> Vec<Complex32> {
    let turns: Vec<f32> = (0..count).map(|_| uniform(rng) as f32 - 0.5).collect();
    let mut values = vec![Complex32::ZERO; count];
    vectorised(
        #[inline(always)]
        || {
            for (value, &turns) in values.iter_mut().zip(&turns) {
                *value = phasor(turns);
            }
        },
    );
    values
}

/// One draw of CN(0, 1).
pub fn complex_normal(rng: &mut ChaCha8Rng) -> Complex32 {
    box_muller(rng.next_u32().to_le_bytes(), rng.next_u32().to_le_bytes())
}

/// One draw of N(0, 1).
pub fn normal(rng: &mut ChaCha8Rng) -> f32 {
    complex_normal(rng).re * std::f32::consts::SQRT_2
}

/// `count` draws of CN(0, 1): the same as `count` calls of [`complex_normal`], but vectorised.
pub fn complex_normals(rng: &mut ChaCha8Rng, count: usize) -> Vec<Complex32> {
    let mut words = vec![[[0u8; 4]; 2]; count];
    rng.fill_bytes(words.as_flattened_mut().as_flattened_mut());
    let mut values = vec![Complex32::ZERO; count];
    vectorised(
        #[inline(always)]
        || {
            for (value, &[size, angle]) in values.iter_mut().zip(&words) {
                *value = box_muller(size, angle);
            }
        },
    );
    values
}

/// A uniformly random order of 0…count.
pub fn permutation(rng: &mut ChaCha8Rng, count: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    for last in (1..count).rev() {
        order.swap(last, (uniform(rng) * (last + 1) as f64) as usize);
    }
    order
}

/// √(−ln u)·exp(j·2π·v), from two uniform words u and v.
#[inline(always)]
fn box_muller(size: [u8; 4], angle: [u8; 4]) -> Complex32 {
    const WORD: f32 = 4_294_967_296.0;
    let share = ((u32::from_le_bytes(size) >> 1) as i32 as f32 + 0.5) * (2.0 / WORD);
    phasor(i32::from_le_bytes(angle) as f32 / WORD) * ln(share).abs().sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_is_circular_with_unit_power() {
        let stream = || Streams::new(1, Purpose::Test).stream(Part::Noise, 0, 0);
        let values = complex_normals(&mut stream(), 200_000);
        let mean = |f: fn(Complex32) -> Complex32| {
            values.iter().map(|&v| f(v)).sum::<Complex32>() / 200_000.0
        };
        assert!(mean(|v| v).norm() < 0.01 && mean(|v| v * v).norm() < 0.01);
        assert!((mean(|v| v.norm_sqr().into()).re - 1.0).abs() < 0.01);
        assert!((mean(|v| v.norm_sqr().powi(2).into()).re - 2.0).abs() < 0.05);
        let mut rng = stream();
        assert!(values[..100].iter().all(|&value| value == complex_normal(&mut rng)));
    }

    #[test]
    fn test_users_are_drawn_apart_from_training_users() {
        let first = |purpose, episode| {
            uniform(&mut Streams::new(1, purpose).stream(Part::UserHop, 0, episode))
        };
        assert_ne!(first(Purpose::Test, 0), first(Purpose::Training, 0));
        assert_ne!(first(Purpose::Test, 0), first(Purpose::Test, 1));
    }
}
