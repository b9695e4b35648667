//! A point in the near field, by its direction and by how curved its wave is.

use num_complex::Complex32;
use xlris_base::multiply;
use xlris_base::simd::wrapped_phasor;
use xlris_geometry::directions::{Direction, apertures_m, beam_widths};
use xlris_geometry::{Layout, Point, Span};

use crate::alphabet::Alphabet;
use crate::beam::Beam;

/// A wave of less spread than this is a plane one.
const FLAT: f64 = 1e-4;
/// The steps of a refinement, in beam widths.
const REFINING_STEPS: [f64; 4] = [0.4, 0.2, 0.1, 0.05];
/// The most steps of one size along one coordinate.
const MOST_MOVES: usize = 4;
/// An error in the spread costs as much as one in direction that is √60 times smaller.
const SPREAD_A_BEAM_WIDTH: f64 = 7.7;

/// The centre of a spherical wave.
#[derive(Clone, Copy, Debug)]
pub struct PolarPoint {
    /// Where it lies, from the elements' centroid.
    pub direction: Direction,
    /// D²/(λ·r), with D the aperture as it looks from there: the number of beam widths over which
    /// the elements see the point. It is 0 at infinity, and below 0 for a wave that converges.
    pub spread: f64,
}

impl PolarPoint {
    /// At infinity.
    pub fn far(direction: Direction) -> Self {
        Self { direction, spread: 0.0 }
    }

    /// A point in metres.
    pub fn at(layout: &Layout, point: Point) -> Self {
        let point = point - layout.array().centroid();
        let direction = Direction { sine: point.direction().x, elevation: point.direction().z };
        Self { direction, spread: unit_range_m(layout, direction) / point.norm() }
    }

    /// From x/r, z/r and the spread.
    pub fn of([sine, elevation, spread]: [f64; 3]) -> Self {
        Self { direction: Direction { sine, elevation }, spread }
    }

    /// Where a user with this wave is, in metres: no further away than the region reaches.
    pub fn point(self, layout: &Layout) -> Point {
        let corner = layout.region().bounds().map(|span| span.low.abs().max(span.high.abs()));
        let range_m = unit_range_m(layout, self.direction) / self.spread.max(f64::MIN_POSITIVE);
        let offset = self.direction.vector().direction() * range_m.min(Point::from(corner).norm());
        layout.array().centroid() + offset
    }

    /// a(p): N values of modulus 1.
    fn wave(self, layout: &Layout) -> Vec<Complex32> {
        let surface = layout.surface();
        if self.spread.abs() < FLAT {
            let turns = self.direction.vector() * surface.wavelength_m().recip();
            return layout.array().points().map(|point| wrapped_phasor(point.dot(turns))).collect();
        }
        let range_m = unit_range_m(layout, self.direction) / self.spread;
        let wave = surface.spherical(layout.array().centroid() + self.direction.vector() * range_m);
        if self.spread > 0.0 { wave } else { wave.iter().map(Complex32::conj).collect() }
    }

    /// The cascaded channel f ⊙ a(p) of a path from here, with f the `illumination`.
    pub fn channel(self, layout: &Layout, illumination: &[Complex32]) -> Vec<Complex32> {
        let mut channel = self.wave(layout);
        multiply(&mut channel, illumination, 1.0);
        channel
    }

    /// The beam that focuses here, made to diverge over `widths` in x/r and z/r by the chirp
    /// exp(−j·π·(widthₓ·x²/Dₓ + width_z·z²/D_z)/λ), and rounded to the hardware's states.
    pub fn beam(self, layout: &Layout, alphabet: &Alphabet, widths: [f64; 2]) -> Beam {
        let mut weights = self.channel(layout, layout.bs_ris_channel());
        if widths != [0.0; 2] {
            let [width_m, height_m] = apertures_m(layout);
            for (weight, element) in weights.iter_mut().zip(layout.array().points()) {
                let Point { x, z, .. } = element - layout.array().centroid();
                let lead_m = (widths[0] * x * x / width_m + widths[1] * z * z / height_m) / 2.0;
                *weight *= wrapped_phasor(lead_m / layout.surface().wavelength_m());
            }
        }
        alphabet.round(&Beam::phase_of(weights.iter().map(Complex32::conj).collect()))
    }

    /// A local maximum of `score` within the directions of `spans`, by ever smaller steps along each
    /// coordinate in turn.
    pub fn refined(self, layout: &Layout, spans: [Span; 2], score: impl Fn(Self) -> f32) -> Self {
        let [across, up] = beam_widths(layout);
        let units = [across, up, SPREAD_A_BEAM_WIDTH];
        let bounds = [spans[0], spans[1], Span::between(0.0, f64::INFINITY)];
        let mut best = [self.direction.sine, self.direction.elevation, self.spread];
        let mut best_score = score(self);
        for step in REFINING_STEPS {
            for (axis, Span { low, high }) in bounds.into_iter().enumerate() {
                // Amplitudes rise on both sides of a null, so the first move is the better of two.
                let mut signs = vec![1.0, -1.0];
                for _ in 0..MOST_MOVES {
                    let start = best;
                    for sign in std::mem::take(&mut signs) {
                        let mut moved = start;
                        moved[axis] = (start[axis] + sign * step * units[axis]).clamp(low, high);
                        let moved_score = if moved == start { 0.0 } else { score(Self::of(moved)) };
                        if moved_score > best_score {
                            best = moved;
                            best_score = moved_score;
                            signs = vec![sign];
                        }
                    }
                }
            }
        }
        Self::of(best)
    }
}

/// D²/λ, the range at which the spread is 1. D is the width or the height, whichever looks larger.
pub fn unit_range_m(layout: &Layout, direction: Direction) -> f64 {
    let [width_m, height_m] = apertures_m(layout);
    let across_m2 = width_m.powi(2) * (1.0 - direction.sine.powi(2));
    let up_m2 = height_m.powi(2) * (1.0 - direction.elevation.powi(2));
    across_m2.max(up_m2).max(layout.array().element_area_m2()) / layout.surface().wavelength_m()
}
