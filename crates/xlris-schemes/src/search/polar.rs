//! Beams by direction and range, as the near-field literature samples them.

use num_complex::Complex32;
use xlris_codebook::{Beam, Probe};
use xlris_geometry::simd::wrapped_phasor;
use xlris_geometry::{Invalid, Layout, Point, within};

use super::Sweep;
use crate::Site;

const SAMPLED_USERS: usize = 1 << 14;
/// The rings stop short of this share of the users, who stand next to the surface.
const CLOSEST_SHARE: f64 = 0.005;
const MAX_RINGS: usize = 256;

/// The orthogonal directions of a surface that its users lie in.
#[derive(Clone, Debug)]
pub(crate) struct Fan {
    /// x/r: Cui and Dai's θ.
    sines: Vec<f64>,
    /// z/r. Users in one plane have a single one, that of the plane.
    elevations: Vec<f64>,
    closest_m: f64,
}

impl Fan {
    pub fn new(layout: &Layout) -> Self {
        let (surface, users) =
            (layout.surface(), layout.grid().spread_points(SAMPLED_USERS).collect::<Vec<_>>());
        let sorted = |value: &dyn Fn(Point) -> f64| {
            let mut values: Vec<f64> = users.iter().map(|&user| value(user)).collect();
            values.sort_by(f64::total_cmp);
            values
        };
        let skipped = (CLOSEST_SHARE * SAMPLED_USERS as f64) as usize;
        // Steps of one beamwidth about the middle of the users' directions.
        let cover = |values: &[f64], elements: usize| {
            let (low, high) = (values[0], values[values.len() - 1]);
            let step = surface.wavelength_m() / (elements as f64 * surface.pitch_m());
            let count = (((high - low) / step - 1e-6).ceil() as usize).clamp(1, elements);
            (0..count)
                .map(|number| {
                    (low + high) / 2.0 + (number as f64 - (count - 1) as f64 / 2.0) * step
                })
                .collect()
        };
        Self {
            sines: cover(&sorted(&|user| user.x / user.norm().max(1e-12)), surface.columns()),
            elevations: cover(
                &sorted(&|user| user.z / user.norm().max(1e-12))[skipped..SAMPLED_USERS - skipped],
                surface.rows(),
            ),
            closest_m: sorted(&Point::norm)[skipped],
        }
    }

    pub fn sines(&self) -> &[f64] {
        &self.sines
    }

    pub fn elevations(&self) -> &[f64] {
        &self.elevations
    }

    /// Every (x/r, z/r), the first fastest.
    pub fn directions(&self) -> impl Iterator<Item = (f64, f64)> {
        self.elevations
            .iter()
            .flat_map(|&elevation| self.sines.iter().map(move |&sine| (sine, elevation)))
    }

    pub fn sine_range(&self) -> (f64, f64) {
        (self.sines[0], self.sines[self.sines.len() - 1])
    }

    /// The ranges (N1·d)²·(1 − θ²) / (2λβ²s) for s = 1, 2, …, as far in as the users come.
    ///
    /// That is the rule for a line of elements. Where a surface looks taller than wide, its height sets them.
    pub fn rings(
        &self,
        layout: &Layout,
        sine: f64,
        beta: f64,
    ) -> impl Iterator<Item = f64> + use<> {
        let surface = layout.surface();
        let squared_elements = ((surface.columns().pow(2) as f64) * (1.0 - sine * sine))
            .max(surface.rows().pow(2) as f64);
        let first =
            squared_elements * (surface.pitch_m() / beta).powi(2) / (2.0 * surface.wavelength_m());
        (1..=((first / self.closest_m).round() as usize).min(MAX_RINGS))
            .map(move |ring| first / ring as f64)
    }
}

/// The plane wave towards (x/r, z/r), with the feed undone, fanned out over a `width` in x/r.
pub(crate) fn level_beam(layout: &Layout, sine: f64, elevation: f64, width: f64) -> Beam {
    let surface = layout.surface();
    let aperture_m = surface.columns() as f64 * surface.pitch_m();
    let weight = |(element, feed): (usize, &Complex32)| {
        let Point { x, z, .. } = surface.element(element);
        wrapped_phasor(
            -(x * (sine + width * x / (2.0 * aperture_m)) + z * elevation) / surface.wavelength_m(),
        ) * feed.conj()
    };
    Beam::phase_of(layout.feed().iter().enumerate().map(weight).collect())
}

/// The beam that focuses at `range_m` in the direction (x/r, z/r).
pub(crate) fn ring_beam(layout: &Layout, sine: f64, elevation: f64, range_m: f64) -> Beam {
    let depth = (1.0 - sine * sine - elevation * elevation).max(0.0).sqrt();
    Beam::phase_of(layout.focus_on(Point::new(
        range_m * sine,
        range_m * depth,
        range_m * elevation,
    )))
}

/// Cui and Dai's codebook, arXiv 2108.07581: each direction, focused at infinity and on rings whose
/// beams overlap as little as `beta` says.
#[derive(Clone, Debug)]
pub struct Polar {
    pub(super) fan: Fan,
    pub(super) beta: f64,
}

impl Polar {
    /// The codebook of a site's users.
    pub fn new(site: &Site, beta: f64) -> Result<Self, Invalid> {
        Ok(Self { beta: within("beta", beta, 0.2..=10.0)?, fan: Fan::new(site.for_beams()?.0) })
    }

    /// The number of its directions.
    pub fn directions(&self) -> usize {
        self.fan.sines.len() * self.fan.elevations.len()
    }

    /// The number of its beams.
    pub fn count(&self, layout: &Layout) -> usize {
        self.fan
            .directions()
            .map(|(sine, _)| 1 + self.fan.rings(layout, sine, self.beta).count())
            .sum()
    }

    /// The beams that focus on one direction's rings.
    pub(super) fn focused(
        &self,
        layout: &Layout,
        (sine, elevation): (f64, f64),
    ) -> impl Iterator<Item = Beam> {
        self.fan
            .rings(layout, sine, self.beta)
            .map(move |range_m| ring_beam(layout, sine, elevation, range_m))
    }

    /// The scheme that tries every beam.
    pub fn sweep(&self, site: &Site) -> Result<Sweep, Invalid> {
        let layout = site.for_beams()?.0;
        let beams = self.fan.directions().flat_map(|(sine, elevation)| {
            [level_beam(layout, sine, elevation, 0.0)]
                .into_iter()
                .chain(self.focused(layout, (sine, elevation)))
        });
        Ok(Sweep::over(beams.map(|beam| Probe::Beam(site.alphabet().round(&beam))).collect()))
    }
}
