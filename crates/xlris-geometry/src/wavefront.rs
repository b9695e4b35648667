//! Waves that spread from an edge or a scatterer, and not from their antenna's image.

use num_complex::Complex32;

use crate::band::SPEED_OF_LIGHT;
use crate::pattern::{Amplitudes, Horn};
use crate::point::Point;
use crate::surface::{Surface, from_polar};

/// The shape of a diffracted or scattered wave at the surface's centre.
///
/// Its path comes from a `source` L·u, where L is the whole length and u the direction. A
/// scatterer's wave is a sphere about the point R₁·u. An edge's wave is flatter along the edge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wavefront {
    /// The principal radii of curvature R₁ ≤ R₂. R₁ is the way from the last edge or scatterer.
    pub radii_m: [f64; 2],
    /// A unit vector along that edge, or along its image. It plays no part where the radii are equal.
    pub edge: Point,
}

impl Wavefront {
    /// As [`Surface::wave`] in the near field. The horn's gain is the one towards the centre.
    pub fn wave(
        &self,
        source: Point,
        horn: Horn,
        surface: &Surface,
        amplitudes: Amplitudes,
    ) -> Vec<Complex32> {
        let cone = KellerCone::new(self, source);
        let turns_per_metre = -1.0 / surface.wavelength_m();
        let peak = surface.element_gain(amplitudes).sqrt() as f32
            * horn.amplitude(source.direction() * -1.0);
        let at_centre_m2 = (self.radii_m[0] * self.radii_m[1]) as f32;
        let closest_m2 = surface.closest_m().powi(2);
        let mut wave = surface.array().positions().map(
            #[inline(always)]
            move |element| {
                let ray = cone.ray_to(element);
                let spreading = at_centre_m2 / (ray.radii_m2 as f32).max(closest_m2);
                let amplitude = match amplitudes {
                    Amplitudes::Equal => 1.0,
                    Amplitudes::Spreading => peak * spreading.sqrt(),
                    Amplitudes::Aperture => peak * (spreading * ray.cosine.max(0.0) as f32).sqrt(),
                };
                let turns = ray.length_m * turns_per_metre;
                Complex32::new(amplitude, (turns - turns.round_ties_even()) as f32)
            },
        );
        from_polar(&mut wave);
        wave
    }

    /// As [`Surface::delays_s`] in the near field.
    pub fn delays_s(&self, source: Point, surface: &Surface) -> Vec<f64> {
        let cone = KellerCone::new(self, source);
        let delay_s = |element| cone.ray_to(element).length_m / SPEED_OF_LIGHT;
        surface.array().points().map(delay_s).collect()
    }
}

/// The rays that leave a straight edge, in cylindrical coordinates (ρ, z) about it.
#[derive(Clone, Copy)]
struct KellerCone {
    /// Where the ray to the surface's centre leaves the edge, at z = 0.
    vertex: Point,
    edge: Point,
    /// The point (ρ′, z′) from which the wave spread to the edge, R₂ − R₁ before the vertex.
    focus_radius_m: f64,
    focus_height_m: f64,
    /// L − R₂: the way before that point.
    earlier_m: f64,
}

/// The one of them that meets an element.
struct DiffractedRay {
    /// From the antenna on.
    length_m: f64,
    /// R₁·R₂ at the element. The wave's power falls as its inverse.
    radii_m2: f64,
    /// Of its angle to the element's normal.
    cosine: f64,
}

impl KellerCone {
    fn new(wavefront: &Wavefront, source: Point) -> Self {
        let Wavefront { radii_m: [shorter_m, longer_m], edge } = *wavefront;
        let direction = source.direction();
        let cosine = direction.dot(edge);
        Self {
            vertex: direction * shorter_m,
            edge,
            focus_radius_m: (longer_m - shorter_m) * (direction - edge * cosine).norm(),
            focus_height_m: (longer_m - shorter_m) * cosine,
            earlier_m: source.norm() - longer_m,
        }
    }

    /// The shortest way over the edge is r = √((ρ + ρ′)² + (z − z′)²), and ρ/(ρ + ρ′) of it lies
    /// after the edge.
    #[inline(always)]
    fn ray_to(&self, element: Point) -> DiffractedRay {
        /// Keeps an element that lies on the edge finite.
        const LEAST_M: f64 = 1e-12;
        let offset = element - self.vertex;
        let height_m = offset.dot(self.edge);
        let radial = offset - self.edge * height_m;
        let radius_m = radial.norm() + LEAST_M;
        let across_m = radius_m + self.focus_radius_m;
        let along_m = height_m - self.focus_height_m;
        let way_m2 = across_m * across_m + along_m * along_m;
        let way_m = way_m2.sqrt();
        DiffractedRay {
            length_m: self.earlier_m + way_m,
            radii_m2: way_m2 * radius_m / across_m,
            cosine: -(along_m * self.edge.y + across_m * radial.y / radius_m) / way_m,
        }
    }
}
