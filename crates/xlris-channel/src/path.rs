//! A channel before it meets an array.

use std::f64::consts::PI;

use num_complex::Complex32;
use xlris_base::simd::wrapped_phasor;
use xlris_geometry::{Amplitudes, Field, Horn, Point, SPEED_OF_LIGHT, Surface, Wavefront};

/// A wave that reaches the surface by one way.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Path {
    /// c·τ·u, for the delay τ and the direction u from the surface's centre. After flat reflections
    /// that is the antenna's mirror image.
    pub source: Point,
    /// The complex gain at the surface's centre, without the delay's phase exp(−j·2π·f·τ).
    pub gain: Complex32,
    /// The pattern of the antenna at `source`.
    pub horn: Horn,
    /// Its shape, unless it is a sphere about `source`.
    pub wavefront: Option<Wavefront>,
}

impl Path {
    /// A path of a given gain from an isotropic source.
    pub fn new(source: Point, gain: Complex32) -> Self {
        Self { source, gain, horn: Horn::ISOTROPIC, wavefront: None }
    }

    /// The line of sight between isotropic antennas, of Friis's gain λ/(4π·L).
    pub fn free_space(source: Point, wavelength_m: f64) -> Self {
        // Within λ/4π the formula would give more than was sent.
        let gain = (wavelength_m / (4.0 * PI * source.norm())).min(1.0);
        Self::new(source, (gain as f32).into())
    }

    /// A ray tracer's path: a gain g that holds the carrier's phase, the whole delay, and a vector
    /// from the surface's centre towards where it comes from.
    pub fn of_ray(gain: Complex32, delay_s: f64, direction: Point, wavelength_m: f64) -> Self {
        let length_m = SPEED_OF_LIGHT * delay_s;
        Self::new(direction.direction() * length_m, gain * wrapped_phasor(length_m / wavelength_m))
    }

    /// The same path, with its gain multiplied.
    pub fn times(self, factor: impl Into<Complex32>) -> Self {
        Self { gain: self.gain * factor.into(), ..self }
    }

    /// τ, in seconds.
    pub fn delay_s(&self) -> f64 {
        self.source.norm() / SPEED_OF_LIGHT
    }

    /// What an isotropic antenna at the origin gets: gain · √G · exp(−j·2π·L/λ).
    pub fn at_origin(&self, wavelength_m: f64) -> Complex32 {
        let pattern = self.horn.amplitude(self.source.direction() * -1.0);
        self.gain * pattern * wrapped_phasor(-self.source.norm() / wavelength_m)
    }

    /// The same path by way of a `scatterer`, from an antenna that stands `offset` from the `centre`.
    pub(crate) fn by_way_of(
        self,
        scatterer: Point,
        centre: Point,
        offset: Point,
        wavelength_m: f64,
    ) -> Self {
        let longer_m = (scatterer - centre - offset).norm() - (scatterer - centre).norm();
        self.times(wrapped_phasor(-longer_m / wavelength_m))
    }

    /// Its wave at the elements, without its gain.
    pub(crate) fn wave(
        &self,
        surface: &Surface,
        field: Field,
        amplitudes: Amplitudes,
    ) -> Vec<Complex32> {
        match (&self.wavefront, field) {
            (Some(front), Field::Near) => front.wave(self.source, self.horn, surface, amplitudes),
            _ => surface.wave(self.source, self.horn, field, amplitudes),
        }
    }

    /// How long it takes to each element, in seconds.
    pub(crate) fn delays_s(&self, surface: &Surface, field: Field) -> Vec<f64> {
        match (&self.wavefront, field) {
            (Some(front), Field::Near) => front.delays_s(self.source, surface),
            _ => surface.delays_s(self.source, field),
        }
    }
}

/// The paths of one user at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Paths {
    /// From the base station to the surface. An array that radiates has none.
    pub incoming: Vec<Path>,
    /// Between the surface and the user.
    pub outgoing: Vec<Path>,
    /// From the base station to the user, with their sources counted from the user.
    pub direct: Vec<Path>,
    /// Whether the first path of each hop is its line of sight.
    pub starts_with_line_of_sight: bool,
    /// Where the user is, if that is known.
    pub position: Option<Point>,
}
