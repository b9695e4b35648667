//! The elements' positions, and their exact response to a source.

use std::f32::consts::TAU;
use std::f64::consts::PI;

use num_complex::Complex32;
use xlris_base::simd::vectorised;
use xlris_geometry::{Amplitudes, Field, Point};
use xlris_link::Optics;

use crate::source::Source;

/// (rₙ/r)² is kept above this, so that a source among the elements has a finite response.
const CLOSEST: f32 = 0.01;

/// Positions in wavelengths from their centroid, and the law of the waves that reach them.
#[derive(Clone, Debug)]
pub(crate) struct Elements {
    pub x: Vec<f32>,
    pub y: Vec<f32>,
    pub z: Vec<f32>,
    optics: Optics,
}

impl Elements {
    pub fn new(points: &[Point], optics: Optics) -> Self {
        Self {
            x: points.iter().map(|point| point.x as f32).collect(),
            y: points.iter().map(|point| point.y as f32).collect(),
            z: points.iter().map(|point| point.z as f32).collect(),
            optics,
        }
    }

    pub fn len(&self) -> usize {
        self.x.len()
    }

    pub fn point(&self, element: usize) -> Point {
        Point::new(self.x[element].into(), self.y[element].into(), self.z[element].into())
    }

    /// Other points under the same law.
    pub fn moved_to(&self, points: &[Point]) -> Self {
        Self::new(points, self.optics)
    }

    /// The factor on κ: in the far field no wavefront is curved.
    pub fn curvature(&self) -> f64 {
        if self.optics.field == Field::Near { 1.0 } else { 0.0 }
    }

    /// aₙ = amplitudeₙ · exp(−j·2π·(rₙ − r)/λ) at the first `count` elements.
    pub fn response(&self, source: &Source, count: usize) -> Vec<Complex32> {
        match self.optics.amplitudes {
            Amplitudes::Equal => self.wave::<false, false>(source, count),
            Amplitudes::Spreading => self.wave::<true, false>(source, count),
            Amplitudes::Aperture => self.wave::<true, true>(source, count),
        }
    }

    /// Spreading gives the amplitude r/rₙ, and an element's pattern √(r/rₙ) more.
    fn wave<const SPREADS: bool, const HAS_PATTERN: bool>(
        &self,
        source: &Source,
        count: usize,
    ) -> Vec<Complex32> {
        let nearness = Ray::new(source, self.curvature()).nearness;
        // In one loop with the lengths, each element's steps would wait too long for each other.
        let lengths = self.lengths(source, count);
        let mut values = vec![Complex32::ZERO; count];
        let pairs = values.iter_mut().zip(&lengths);
        vectorised(
            #[inline(always)]
            move || {
                let nearness = nearness;
                for (value, &extra) in pairs {
                    let ratio = 1.0 + nearness * extra;
                    let ratio = if ratio > CLOSEST.sqrt() { ratio } else { CLOSEST.sqrt() };
                    let mut amplitude = if SPREADS { ratio.recip() } else { 1.0 };
                    if HAS_PATTERN {
                        amplitude *= amplitude.sqrt();
                    }
                    *value = quick_phasor(extra.round_ties_even() - extra) * amplitude;
                }
            },
        );
        values
    }

    /// (rₙ − r)/λ at the first `count` elements.
    pub fn lengths(&self, source: &Source, count: usize) -> Vec<f32> {
        let ray = Ray::new(source, self.curvature());
        let mut lengths = vec![0.0; count];
        let places = lengths.iter_mut().zip(&self.x).zip(&self.y).zip(&self.z);
        vectorised(
            #[inline(always)]
            move || {
                let ray = ray;
                for (((length, &x), &y), &z) in places {
                    *length = ray.path_to(x, y, z).0;
                }
            },
        );
        lengths
    }

    /// The derivatives of arg aₙ by u, v and κ, at the first `count` elements.
    pub fn tangents(&self, source: &Source, count: usize) -> [Vec<f32>; 3] {
        /// At grazing angles y/r has no finite derivative.
        const LEAST_DEPTH: f32 = 0.2;
        let curvature = self.curvature() as f32;
        let ray = Ray::new(source, self.curvature());
        let depth = ray.w.abs().max(LEAST_DEPTH).copysign(ray.w);
        let mut by_u = vec![0.0; count];
        let mut by_v = vec![0.0; count];
        let mut by_nearness = vec![0.0; count];
        let tangents = by_u.iter_mut().zip(&mut by_v).zip(&mut by_nearness);
        let places = tangents.zip(self.x.iter().zip(&self.y).zip(&self.z));
        vectorised(
            #[inline(always)]
            move || {
                let ray = ray;
                for (((by_u, by_v), by_nearness), ((&x, &y), &z)) in places {
                    let (extra, ratio) = ray.path_to(x, y, z);
                    let scale = TAU / ratio;
                    *by_u = scale * (x - y * ray.u / depth);
                    *by_v = scale * (z - y * ray.v / depth);
                    let bend = extra * extra - (x * x + y * y + z * z);
                    *by_nearness = 0.5 * curvature * scale * bend;
                }
            },
        );
        [by_u, by_v, by_nearness]
    }

    /// What the first `count` elements can tell apart.
    pub fn resolution(&self, count: usize) -> Resolution {
        let variance = |value: &dyn Fn(Point) -> f64| {
            let values = || (0..count).map(|element| value(self.point(element)));
            let mean = values().sum::<f64>() / count as f64;
            values().map(|value| (value - mean).powi(2)).sum::<f64>() / count as f64
        };
        Resolution {
            slopes: [variance(&|p| p.x), variance(&|p| p.z)].map(|v| 2.0 * PI * v.sqrt()),
            bends: [variance(&|p| p.x * p.x), variance(&|p| p.z * p.z), variance(&|p| p.x * p.z)]
                .map(|v| v * self.curvature()),
        }
    }
}

/// exp(j·2π·t) for |t| ≤ ½, by the polynomials of least error. That is 7·10⁻⁶, far below the model's.
#[inline(always)]
fn quick_phasor(t: f32) -> Complex32 {
    let s = t * t;
    let cosine = -19.739_05 + s * (64.930_28 + s * (-85.286_85 + s * (58.852_535 - s * 21.162_58)));
    let sine = 6.283_056 + s * (-41.331_215 + s * (81.366_81 + s * (-74.478 + s * 32.781_38)));
    Complex32::new(1.0 + s * cosine, t * sine)
}

/// A source in single precision.
#[derive(Clone, Copy)]
struct Ray {
    u: f32,
    w: f32,
    v: f32,
    nearness: f32,
}

impl Ray {
    fn new(source: &Source, curvature: f64) -> Self {
        let Point { x, y, z } = source.direction();
        let nearness = (curvature * source.coordinates[2]) as f32;
        Self { u: x as f32, w: y as f32, v: z as f32, nearness }
    }

    /// rₙ − r = (κ·|e|² − 2·e·d)/(1 + rₙ/r) and rₙ/r, for an element at e and the direction d.
    /// In this form nothing cancels, and κ may be 0.
    #[inline(always)]
    fn path_to(self, x: f32, y: f32, z: f32) -> (f32, f32) {
        let along = self.u * x + self.w * y + self.v * z;
        let excess = self.nearness * (x * x + y * y + z * z) - 2.0 * along;
        let squared = 1.0 + self.nearness * excess;
        let ratio = if squared > CLOSEST { squared } else { CLOSEST }.sqrt();
        (excess / (1.0 + ratio), ratio)
    }
}

/// The moments of some elements that set their beam widths.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Resolution {
    /// 2π times the deviations of x and z.
    slopes: [f64; 2],
    /// The variances of x², z² and x·z.
    bends: [f64; 3],
}

impl Resolution {
    /// The rms phase, in radians over the elements, that a unit of u, v and κ makes near a source.
    /// A beam that is off by a small rms phase φ loses the share φ² of its power.
    pub fn scales(&self, source: &Source) -> [f64; 3] {
        let [u, v, _] = source.coordinates;
        let factors = [1.0 - u * u, 1.0 - v * v, 2.0 * u * v];
        let bend: f64 = factors.iter().zip(self.bends).map(|(f, variance)| f * f * variance).sum();
        [self.slopes[0], self.slopes[1], PI * bend.sqrt()]
    }

    /// The mean squared phase between the responses to two sources that are close.
    pub fn squared_distance(&self, a: &Source, b: &Source) -> f64 {
        a.squared_phase_to(b, self.scales(a))
    }
}

#[cfg(test)]
mod tests {
    use xlris_base::{inner, power};
    use xlris_geometry::{Horn, Surface};

    use super::*;

    fn elements(surface: &Surface, optics: Optics) -> Elements {
        let scale = surface.wavelength_m().recip();
        let points: Vec<Point> = surface.array().points().map(|point| point * scale).collect();
        Elements::new(&points, optics)
    }

    #[test]
    fn a_response_is_the_surfaces_wave_under_every_law() {
        let surface = Surface::new(48, 20, 28.0, 0.5).unwrap();
        let point = Point::new(0.2, 0.25, -0.1);
        let source = Source::at(point * surface.wavelength_m().recip());
        for field in [Field::Near, Field::Far] {
            for amplitudes in [Amplitudes::Equal, Amplitudes::Spreading, Amplitudes::Aperture] {
                let optics = Optics { field, amplitudes, tx_gain_dbi: 0.0 };
                let ours = elements(&surface, optics).response(&source, 960);
                let theirs = surface.wave(point, Horn::ISOTROPIC, field, amplitudes);
                let overlap = inner(&ours, &theirs).norm_sqr() / power(&ours) / power(&theirs);
                assert!(overlap > 0.9999, "{optics:?}: {overlap}");
            }
        }
    }

    #[test]
    fn tangents_are_the_phases_derivatives() {
        let elements = elements(&Surface::new(24, 12, 28.0, 0.5).unwrap(), Optics::default());
        let source = Source::at(Point::new(10.0, 15.0, -6.0));
        let before = elements.response(&source, 288);
        for (axis, tangent) in elements.tangents(&source, 288).iter().enumerate() {
            let mut moved = source;
            moved.coordinates[axis] += 1e-4;
            for (element, after) in elements.response(&moved, 288).iter().enumerate() {
                let slope = (after / before[element]).arg() / 1e-4;
                assert!((slope - tangent[element]).abs() < 0.2, "{axis}: {slope}");
            }
        }
    }
}
