//! Parts what all places share from each place's own paths.
//!
//! The model is hₚ = b ⊙ Σₖ αₚₖ·a(bearingₚₖ), where the hop b is the factors times the BS–RIS channel.
//! Matching pursuit adds the paths, and least squares for b alternates with Newton steps for them.

use std::f64::consts::TAU;

use num_complex::Complex32;
use xlris_base::simd::wrapped_phasor;
use xlris_base::{add_scaled, energy, inner, multiply, power};
use xlris_geometry::directions::beam_widths;
use xlris_geometry::{Layout, Point, Surface};

/// Between two places, an echo at one looks like the opposite echo at the other.
pub(super) const MIN_PLACES: usize = 3;
const MAX_PATHS_A_PLACE: usize = 16;
/// Noise passes for a path in about one of this many scans.
const SCANS_A_FALSE_PATH: f64 = 1000.0;
const SWEEPS_A_SCAN: usize = 4;
/// Paths that overlap settle slowly.
const LAST_SWEEPS: usize = 40;
/// A tilt moves all bearings alike, so u² + v² may seem to pass 1.
const MAX_SQUARED_SINE: f64 = 1.1;

/// The x and z of the unit vector towards a source, u and v, and κ = 1/range in 1/m.
pub(super) type SourceBearing = [f64; 3];

pub(super) fn bearing_of(source: Point) -> SourceBearing {
    [source.x, source.z, 1.0].map(|value| value / source.norm())
}

/// aₙ = (r/rₙ)^1.5 · exp(−j·2π·(rₙ − r)/λ), in a form that holds for any bearing, also past the horizon.
pub(super) fn wave(surface: &Surface, [u, v, curvature]: SourceBearing) -> Vec<Complex32> {
    let direction = Point::new(u, (1.0 - u * u - v * v).max(0.0).sqrt(), v);
    let at = |element: Point| {
        let excess = curvature * element.dot(element) - 2.0 * element.dot(direction);
        let ratio = (1.0 + curvature * excess).max(f64::EPSILON).sqrt();
        let turns = -excess / (1.0 + ratio) / surface.wavelength_m();
        wrapped_phasor(turns) / (ratio * ratio.sqrt()) as f32
    };
    surface.array().points().map(at).collect()
}

pub(super) fn product(values: &[Complex32], factors: &[Complex32]) -> Vec<Complex32> {
    let mut product = values.to_vec();
    multiply(&mut product, factors, 1.0);
    product
}

/// One path at one place.
pub(super) struct HeardPath {
    pub bearing: SourceBearing,
    /// The bearing's standard deviations, by the Cramér–Rao bound.
    pub deviations: SourceBearing,
    pub gain: Complex32,
    wave: Vec<Complex32>,
}

impl HeardPath {
    fn new(surface: &Surface, bearing: SourceBearing, gain: Complex32) -> Self {
        Self { bearing, deviations: [1.0; 3], gain, wave: wave(surface, bearing) }
    }

    /// One Newton step towards `target` ≈ m = α·b ⊙ a. With sₙ the slope of aₙ's phase about its mean,
    /// each part of the bearing moves by Σ sₙ·Im(m̄ₙ·targetₙ) / Σ sₙ²·|mₙ|², and its information is 2·Σ sₙ²·|mₙ|²/σ².
    fn step(&mut self, surface: &Surface, hop: &[Complex32], target: &[Complex32], noise: f64) {
        let lit = product(hop, &self.wave);
        let gain = inner(&lit, target) / power(&lit);
        let [u, v, _] = self.bearing;
        for part in 0..3 {
            let slope = |Point { x, z, .. }| {
                let bend = ((u * x + v * z).powi(2) - x * x - z * z) / 2.0;
                [x, z, bend][part] * TAU / surface.wavelength_m()
            };
            let weighted = surface.array().points().zip(&lit);
            let sum: f64 = weighted.map(|(at, lit)| slope(at) * f64::from(lit.norm_sqr())).sum();
            let mean = sum / energy(&lit);
            let mut pull = 0.0;
            // A prior of 1 holds what the panel cannot tell, such as v on a single row.
            let mut stiffness = noise / 2.0;
            for ((element, lit), target) in surface.array().points().zip(&lit).zip(target) {
                let slope = slope(element) - mean;
                pull += slope * f64::from(((gain * lit).conj() * target).im);
                stiffness += slope * slope * f64::from((gain * lit).norm_sqr());
            }
            self.bearing[part] += pull / stiffness;
            self.deviations[part] = (noise / 2.0 / stiffness).sqrt();
        }
        self.wave = wave(surface, self.bearing);
        let lit = product(hop, &self.wave);
        self.gain = inner(&lit, target) / power(&lit);
    }
}

/// One place's channel, and the paths that explain it. The first is the line of sight.
pub(super) struct HeardPlace {
    channel: Vec<Complex32>,
    pub paths: Vec<HeardPath>,
}

impl HeardPlace {
    /// s = Σₖ αₖ·aₖ.
    fn arriving(&self) -> Vec<Complex32> {
        let mut sum = vec![Complex32::ZERO; self.channel.len()];
        for path in &self.paths {
            add_scaled(&mut sum, path.gain, &path.wave);
        }
        sum
    }

    /// h − b ⊙ s.
    fn residual(&self, hop: &[Complex32]) -> Vec<Complex32> {
        let mut residual = self.channel.clone();
        add_scaled(&mut residual, -Complex32::ONE, &product(hop, &self.arriving()));
        residual
    }
}

pub(super) struct Separation<'a> {
    layout: &'a Layout,
    /// b, up to a wave a(shift) that all bearings then lack.
    pub hop: Vec<Complex32>,
    pub places: Vec<HeardPlace>,
}

impl<'a> Separation<'a> {
    /// Takes each place's receiver, and its channel at a mean power of 1.
    pub fn of(
        layout: &'a Layout,
        channels: Vec<(Point, Vec<Complex32>)>,
        is_stopped: &dyn Fn() -> bool,
    ) -> Self {
        let mut separation = Self { layout, hop: Vec::new(), places: Vec::new() };
        for (receiver, channel) in channels {
            let paths =
                vec![HeardPath::new(layout.surface(), bearing_of(receiver), Complex32::ONE)];
            separation.places.push(HeardPlace { channel, paths });
            // The first place gives the others their common phase.
            if separation.hop.is_empty() {
                separation.fit_hop();
            }
        }
        // Paths may also be dropped, so the scans have a bound of their own.
        for _ in 0..MAX_PATHS_A_PLACE * separation.places.len() {
            separation.settle(SWEEPS_A_SCAN);
            if is_stopped() || !separation.add_echoes() {
                break;
            }
        }
        separation.settle(LAST_SWEEPS);
        separation
    }

    /// The squared correlation of hₚ ⊘ sₚ with the first place's. There is none where an echo outdoes a
    /// line of sight, since a wrong position or wiring looks just like that.
    pub fn agreement(&self, place: usize) -> Option<f64> {
        let [first, own] = [&self.places[0], &self.places[place]];
        let is_in_sight = |place: &HeardPlace| {
            place.paths.iter().all(|path| path.gain.norm() <= place.paths[0].gain.norm())
        };
        let a = product(&first.channel, &own.arriving());
        let b = product(&own.channel, &first.arriving());
        let agreement = inner(&a, &b).norm_sqr() / (power(&a) * power(&b));
        (is_in_sight(first) && is_in_sight(own)).then_some(agreement.into())
    }

    /// The variance of one bₙ over the mean of |bₙ|².
    pub fn uncertainty(&self) -> f64 {
        let noise: f64 = self.places.iter().map(|place| self.noise(place)).sum();
        noise / self.places.len().pow(2) as f64
    }

    /// σ² at one element: all that the paths leave, of which b has swallowed one place's share.
    fn noise(&self, place: &HeardPlace) -> f64 {
        let places = self.places.len() as f64;
        let left = energy(&place.residual(&self.hop)) / self.hop.len() as f64;
        (left * places / (places - 1.0)).max(f32::EPSILON.into())
    }

    /// The |α|² that noise reaches in one of [`SCANS_A_FALSE_PATH`] scans.
    fn threshold(&self, noise: f64) -> f32 {
        ((SCANS_A_FALSE_PATH * self.hop.len() as f64).ln() * noise / energy(&self.hop)) as f32
    }

    /// bₙ = Σₚ s̄ₚₙ·hₚₙ / Σₚ |sₚₙ|².
    fn fit_hop(&mut self) {
        let mut sums = vec![(Complex32::ZERO, f32::EPSILON); self.layout.surface().elements()];
        for place in &self.places {
            for ((sum, s), h) in sums.iter_mut().zip(place.arriving()).zip(&place.channel) {
                *sum = (sum.0 + s.conj() * h, sum.1 + s.norm_sqr());
            }
        }
        self.hop = sums.iter().map(|(sum, weight)| sum / weight).collect();
    }

    /// Improves each path in turn and then the hop, and drops the echoes that fade meanwhile.
    fn settle(&mut self, sweeps: usize) {
        for _ in 0..sweeps {
            for number in 0..self.places.len() {
                let noise = self.noise(&self.places[number]);
                let faded = self.threshold(noise) / 2.0;
                let place = &mut self.places[number];
                let mut residual = place.residual(&self.hop);
                for path in &mut place.paths {
                    add_scaled(&mut residual, path.gain, &product(&self.hop, &path.wave));
                    path.step(self.layout.surface(), &self.hop, &residual, noise);
                    add_scaled(&mut residual, -path.gain, &product(&self.hop, &path.wave));
                }
                place.paths.extract_if(1.., |path| path.gain.norm_sqr() < faded).for_each(drop);
            }
            self.fit_hop();
        }
    }

    /// Adds the strongest echoes that are left, and says whether there were any.
    ///
    /// Through b, an echo leaves a ghost of at most a quarter of its power at the other places. So
    /// only those are added that have half the power of the strongest.
    fn add_echoes(&mut self) -> bool {
        let mut peaks = self.scan();
        for ((_, power), place) in peaks.iter_mut().zip(&self.places) {
            let is_full = place.paths.len() == MAX_PATHS_A_PLACE;
            if is_full || *power < self.threshold(self.noise(place)) {
                *power = 0.0;
            }
        }
        let strongest = peaks.iter().map(|peak| peak.1).fold(0.0, f32::max);
        for ((bearing, power), place) in peaks.into_iter().zip(&mut self.places) {
            if power > strongest / 2.0 {
                place.paths.push(HeardPath::new(self.layout.surface(), bearing, Complex32::ZERO));
            }
        }
        strongest > 0.0
    }

    /// The peak of each place's residual and its |α|², in half beam widths and at twice the receiver's range.
    fn scan(&self) -> Vec<(SourceBearing, f32)> {
        let mut peaks = Vec::new();
        let mut flattened = Vec::new();
        for place in &self.places {
            let ahead = [0.0, 0.0, place.paths[0].bearing[2] / 2.0];
            let lit = product(&self.hop, &wave(self.layout.surface(), ahead));
            let matched: Vec<Complex32> = lit.iter().map(|b| b.conj()).collect();
            flattened.push(product(&place.residual(&self.hop), &matched));
            peaks.push((ahead, 0.0));
        }
        let outline = self.layout.array().outline();
        let [across, up] = beam_widths(self.layout);
        let steps = |elements: usize| (-2 * elements as i32..=2 * elements as i32).map(f64::from);
        let scale = power(&self.hop).powi(-2);
        for u in steps(outline.columns).map(|step| step * across / 2.0) {
            let column = steps(outline.rows).map(|step| step * up / 2.0);
            for v in column.filter(|v| u * u + v * v < MAX_SQUARED_SINE) {
                let wave = self.layout.surface().plane_wave(-u, -v);
                // Of two grating lobes, the one nearer to the normal wins.
                let weight = scale * (1.0 - 0.01 * (u * u + v * v)) as f32;
                for (peak, residual) in peaks.iter_mut().zip(&flattened) {
                    let power = weight * inner(&wave, residual).norm_sqr();
                    if power > peak.1 {
                        *peak = ([u, v, peak.0[2]], power);
                    }
                }
            }
        }
        peaks
    }
}
