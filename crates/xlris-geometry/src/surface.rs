//! A planar array and its responses.

use num_complex::Complex32;

use crate::simd::{vectorised, wrapped_phasor};
use crate::{Invalid, Point, within};

/// The speed of light, in metres a second.
pub const SPEED_OF_LIGHT: f64 = 299_792_458.0;

/// The most elements that a surface may have.
pub const MAX_ELEMENTS: usize = 65_536;

/// `columns` (along x) × `rows` (along z) elements in the plane y = 0, centred on the origin.
///
/// Element n = column · rows + row.
#[derive(Clone, Debug, PartialEq)]
pub struct Surface {
    columns: usize,
    rows: usize,
    wavelength_m: f64,
    pitch_m: f64,
    elements: Places,
    lower_half: Places,
}

impl Surface {
    /// A surface with elements `pitch_wavelengths` · λ apart, where λ = c / carrier.
    pub fn new(
        columns: usize,
        rows: usize,
        carrier_ghz: f64,
        pitch_wavelengths: f64,
    ) -> Result<Self, Invalid> {
        within("columns", columns, 1..=MAX_ELEMENTS)?;
        within("rows", rows, 1..=MAX_ELEMENTS)?;
        if !(2..=MAX_ELEMENTS).contains(&columns.saturating_mul(rows)) {
            let problem = format!(
                "× `rows` is {columns} × {rows}: give the surface 2 to {MAX_ELEMENTS} elements"
            );
            return Err(Invalid::new("columns", problem));
        }
        let wavelength_m =
            SPEED_OF_LIGHT / (within("carrier_ghz", carrier_ghz, 0.001..=10_000.0)? * 1e9);
        let pitch_m = within("pitch_wavelengths", pitch_wavelengths, 0.001..=100.0)? * wavelength_m;
        Ok(Self::with_lengths(columns, rows, wavelength_m, pitch_m))
    }

    /// The base station's array at this carrier: 32 × 16 elements, half a wavelength apart.
    pub fn base_station_array(&self) -> Self {
        Self::with_lengths(32, 16, self.wavelength_m, self.wavelength_m / 2.0)
    }

    fn with_lengths(columns: usize, rows: usize, wavelength_m: f64, pitch_m: f64) -> Self {
        let centred =
            |index: usize, count: usize| (index as f64 - (count - 1) as f64 / 2.0) * pitch_m;
        let places = |height: usize| Places {
            x_m: (0..columns * height).map(|n| centred(n / height, columns)).collect(),
            z_m: (0..columns * height).map(|n| centred(n % height, rows)).collect(),
        };
        Self {
            columns,
            rows,
            wavelength_m,
            pitch_m,
            elements: places(rows),
            lower_half: places(rows / 2),
        }
    }

    /// N1, the elements along x.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// N2, the elements along z.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// N = N1 · N2.
    pub fn elements(&self) -> usize {
        self.columns * self.rows
    }

    /// λ, in metres.
    pub fn wavelength_m(&self) -> f64 {
        self.wavelength_m
    }

    /// d, the distance between neighbouring elements, in metres.
    pub fn pitch_m(&self) -> f64 {
        self.pitch_m
    }

    /// The position of element `n`.
    pub fn element(&self, n: usize) -> Point {
        Point::new(self.elements.x_m[n], 0.0, self.elements.z_m[n])
    }

    /// 2·D²/λ in metres, with D the diagonal between the corner elements.
    pub fn rayleigh_distance_m(&self) -> f64 {
        let diagonal = (self.element(self.elements() - 1) - self.element(0)).norm();
        2.0 * diagonal * diagonal / self.wavelength_m
    }

    /// The spherical response a(p)ₙ = exp(−j·2π·|p − elementₙ| / λ), of length N.
    pub fn spherical(&self, p: Point) -> Vec<Complex32> {
        let turns_per_metre = -1.0 / self.wavelength_m;
        let turns = move |x: f64, z: f64| {
            ((p.x - x) * (p.x - x) + p.y * p.y + (p.z - z) * (p.z - z)).sqrt() * turns_per_metre
        };
        if p.z != 0.0 || self.rows % 2 == 1 {
            return self.elements.response(turns);
        }
        // Seen from the surface's own height, each column's upper half mirrors its lower half.
        let (lower, half) = (self.lower_half.response(turns), self.rows / 2);
        let mut response = vec![Complex32::ZERO; self.elements()];
        for row in 0..half {
            for (column, lower) in
                response.chunks_exact_mut(self.rows).zip(lower.chunks_exact(half))
            {
                (column[row], column[self.rows - 1 - row]) = (lower[row], lower[row]);
            }
        }
        response
    }

    /// The plane-wave response b(u, v)ₙ = exp(−j·2π·(d/λ)·(column·u + row·v)), of length N.
    pub fn plane_wave(&self, u: f64, v: f64) -> Vec<Complex32> {
        let first = self.element(0);
        let turns_per_metre = -1.0 / self.wavelength_m;
        self.elements.response(
            #[inline(always)]
            move |x, z| ((x - first.x) * u + (z - first.z) * v) * turns_per_metre,
        )
    }

    /// b(−x/r, −z/r): what a(p) tends to far from the surface, up to one common phase.
    pub fn far_limit(&self, p: Point) -> Vec<Complex32> {
        let range = p.norm().max(f64::MIN_POSITIVE);
        self.plane_wave(-p.x / range, -p.z / range)
    }

    pub(crate) fn has_element_at(&self, p: Point) -> bool {
        let first = self.element(0);
        let nearest = |offset: f64, count: usize| {
            (offset / self.pitch_m).round().clamp(0.0, (count - 1) as f64) as usize
        };
        let n =
            nearest(p.x - first.x, self.columns) * self.rows + nearest(p.z - first.z, self.rows);
        (p - self.element(n)).norm() < 1e-6 * self.pitch_m
    }
}

/// Some elements' coordinates, laid out for vector code.
#[derive(Clone, Debug, PartialEq)]
struct Places {
    x_m: Vec<f64>,
    z_m: Vec<f64>,
}

impl Places {
    #[inline(always)]
    fn response(&self, turns: impl Fn(f64, f64) -> f64) -> Vec<Complex32> {
        let mut response = vec![Complex32::ZERO; self.x_m.len()];
        let places = response.iter_mut().zip(&self.x_m).zip(&self.z_m);
        vectorised(
            #[inline(always)]
            move || {
                let turns = turns;
                for ((out, &x), &z) in places {
                    *out = wrapped_phasor(turns(x, z));
                }
            },
        );
        response
    }
}
