//! An array in its band, and its response to a wave.

use std::f64::consts::PI;

use num_complex::Complex32;
use serde::{Deserialize, Serialize};
use xlris_base::simd::{phasor, vectorised, wrapped_phasor};
use xlris_base::{Invalid, within};

use crate::array::{Array, Positions};
use crate::band::{Band, SPEED_OF_LIGHT};
use crate::lattice::Lattice;
use crate::pattern::{Amplitudes, Horn};
use crate::point::Point;

/// The shape of the wavefronts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Field {
    /// Spherical.
    #[default]
    Near,
    /// Plane: each response is replaced by its far limit.
    Far,
}

/// An array, tuned to one tone of a band: at first its carrier. A response has N values in element order.
#[derive(Clone, Debug, PartialEq)]
pub struct Surface {
    array: Array,
    band: Band,
    wavelength_m: f64,
    /// The lower rows of a lattice with an even number of them.
    lower_half: Option<Positions>,
}

impl Surface {
    /// A narrowband lattice with elements `pitch_wavelengths` · λ apart, where λ = c / carrier.
    pub fn new(
        columns: usize,
        rows: usize,
        carrier_ghz: f64,
        pitch_wavelengths: f64,
    ) -> Result<Self, Invalid> {
        let band = Band::narrow(carrier_ghz)?;
        let pitch_m =
            within("pitch_wavelengths", pitch_wavelengths, 0.001..=100.0)? * band.wavelength_m();
        let lattice = Lattice { columns, rows, pitch_m, row_pitch_m: pitch_m };
        Ok(Self::of(Array::on_lattice(lattice)?, band))
    }

    /// Any array in any band.
    pub fn of(array: Array, band: Band) -> Self {
        let mut lower_half = None;
        if let Some(lattice) = array.lattice()
            && lattice.rows.is_multiple_of(2)
        {
            let lower = (0..array.elements()).filter(|n| n % lattice.rows < lattice.rows / 2);
            lower_half = Some(lower.map(|n| array.element(n)).collect());
        }
        Self { array, band, wavelength_m: band.wavelength_m(), lower_half }
    }

    /// Another array, tuned to the same tone.
    pub(crate) fn with_array(&self, array: Array) -> Self {
        Self { wavelength_m: self.wavelength_m, ..Self::of(array, self.band) }
    }

    /// The same array at each tone of its band.
    pub fn tones(&self) -> impl Iterator<Item = Self> {
        self.band.tone_wavelengths_m().map(|wavelength_m| Self { wavelength_m, ..self.clone() })
    }

    /// Where the elements are.
    pub fn array(&self) -> &Array {
        &self.array
    }

    /// The frequencies that it is used at.
    pub fn band(&self) -> Band {
        self.band
    }

    /// N.
    pub fn elements(&self) -> usize {
        self.array.elements()
    }

    /// λ, in metres.
    pub fn wavelength_m(&self) -> f64 {
        self.wavelength_m
    }

    /// 2·D²/λ in metres, with D the array's diagonal.
    pub fn rayleigh_distance_m(&self) -> f64 {
        2.0 * self.array.diagonal_m().powi(2) / self.wavelength_m
    }

    /// The spherical response a(p)ₙ = exp(−j·2π·rₙ/λ), with rₙ = |p − elementₙ|.
    pub fn spherical(&self, p: Point) -> Vec<Complex32> {
        let turns_per_metre = -1.0 / self.wavelength_m;
        let respond = |positions: &Positions| {
            let mut response = positions.map(
                #[inline(always)]
                move |element| {
                    let turns = (p - element).norm() * turns_per_metre;
                    Complex32::new(1.0, (turns - turns.round_ties_even()) as f32)
                },
            );
            from_polar(&mut response);
            response
        };
        match &self.lower_half {
            // Seen from the surface's own height, each column's upper half mirrors its lower half.
            Some(lower_half) if p.z == 0.0 => self.mirrored(&respond(lower_half)),
            _ => respond(self.array.positions()),
        }
    }

    fn mirrored(&self, lower_half: &[Complex32]) -> Vec<Complex32> {
        let rows = self.array.rows();
        let mut response = vec![Complex32::ZERO; self.elements()];
        for row in 0..rows / 2 {
            let columns = response.chunks_exact_mut(rows).zip(lower_half.chunks_exact(rows / 2));
            for (column, lower) in columns {
                column[row] = lower[row];
                column[rows - 1 - row] = lower[row];
            }
        }
        response
    }

    /// The plane wave b(u, v)ₙ = exp(−j·2π·(xₙ·u + zₙ·v)/λ), with positions counted from element 0.
    pub fn plane_wave(&self, u: f64, v: f64) -> Vec<Complex32> {
        let depth = (1.0 - u * u - v * v).max(0.0).sqrt();
        self.wave_along(Point::new(u, -depth, v))
    }

    /// b(−x/r, −z/r): what a(p) tends to far from the surface, up to one common phase.
    pub fn far_limit(&self, p: Point) -> Vec<Complex32> {
        self.wave_along(p.direction() * -1.0)
    }

    fn wave_along(&self, direction: Point) -> Vec<Complex32> {
        let first = self.array.element(0);
        let turns_per_metre = -1.0 / self.wavelength_m;
        self.array.positions().map(
            #[inline(always)]
            move |element| wrapped_phasor((element - first).dot(direction) * turns_per_metre),
        )
    }

    /// a(p) or its far limit: values of modulus 1.
    pub fn response(&self, p: Point, field: Field) -> Vec<Complex32> {
        match field {
            Field::Near => self.spherical(p),
            Field::Far => self.far_limit(p),
        }
    }

    /// The response to `horn` at `source`: a(source)ₙ · √Gₙ · the element's amplitude.
    ///
    /// In the far field every element has the amplitude of the centre.
    pub fn wave(
        &self,
        source: Point,
        horn: Horn,
        field: Field,
        amplitudes: Amplitudes,
    ) -> Vec<Complex32> {
        if amplitudes == Amplitudes::Equal {
            return self.response(source, field);
        }
        let is_aperture = amplitudes == Amplitudes::Aperture;
        let element_gain = self.element_gain(amplitudes);
        if field == Field::Far {
            let direction = source.direction();
            let cosine = if is_aperture { direction.y.max(0.0) } else { 1.0 };
            let amplitude =
                (element_gain * cosine).sqrt() as f32 * horn.amplitude(direction * -1.0);
            let length = wrapped_phasor(-self.plane_length_m(source) / self.wavelength_m);
            return self.far_limit(source).iter().map(|a| a * length * amplitude).collect();
        }
        let peak = (element_gain * horn.peak_gain).sqrt() as f32;
        match (is_aperture, horn.is_directive()) {
            (false, false) => self.spreading_wave::<false, false>(source, horn, peak),
            (false, true) => self.spreading_wave::<false, true>(source, horn, peak),
            (true, false) => self.spreading_wave::<true, false>(source, horn, peak),
            (true, true) => self.spreading_wave::<true, true>(source, horn, peak),
        }
    }

    /// rₙ/c: how long the wave from `source` takes to each element, in seconds.
    pub fn delays_s(&self, source: Point, field: Field) -> Vec<f64> {
        let direction = source.direction();
        let range_m = source.norm();
        let length_m = |element: Point| match field {
            Field::Near => (source - element).norm(),
            Field::Far => range_m - element.dot(direction),
        };
        self.array.points().map(|element| length_m(element) / SPEED_OF_LIGHT).collect()
    }

    /// An element's gain along its normal: 4π·A/λ² for an aperture, and otherwise 1.
    pub(crate) fn element_gain(&self, amplitudes: Amplitudes) -> f64 {
        if amplitudes != Amplitudes::Aperture {
            return 1.0;
        }
        4.0 * PI * self.array.element_area_m2() / self.wavelength_m.powi(2)
    }

    /// Closer than this an element is no point, and 1/r would give it more than was sent.
    pub(crate) fn closest_m(&self) -> f32 {
        (self.array.element_area_m2() / (4.0 * PI)).sqrt() as f32
    }

    /// How far a plane wave from `source` has come at element 0.
    fn plane_length_m(&self, source: Point) -> f64 {
        source.norm() - self.array.element(0).dot(source.direction())
    }

    /// peak · (L/rₙ) · √cos θₙ · the horn's taper · exp(−j·2π·rₙ/λ), with only the factors asked for.
    fn spreading_wave<const APERTURE: bool, const DIRECTIVE: bool>(
        &self,
        source: Point,
        horn: Horn,
        peak: f32,
    ) -> Vec<Complex32> {
        let turns_per_metre = -1.0 / self.wavelength_m;
        let at_one_metre = peak * source.norm() as f32;
        let closest_m = self.closest_m();
        let mut wave = self.array.positions().map(
            #[inline(always)]
            move |element| {
                let towards = source - element;
                let distance_m = towards.norm();
                let bounded_m = distance_m as f32;
                let bounded_m = if bounded_m > closest_m { bounded_m } else { closest_m };
                let mut amplitude = at_one_metre / bounded_m;
                if APERTURE {
                    let cosine = towards.y as f32 / bounded_m;
                    amplitude *= if cosine > 0.0 { cosine } else { 0.0 }.sqrt();
                }
                if DIRECTIVE {
                    amplitude *= horn.taper(-horn.axis.dot(towards) / distance_m);
                }
                let turns = distance_m * turns_per_metre;
                Complex32::new(amplitude, (turns - turns.round_ties_even()) as f32)
            },
        );
        from_polar(&mut wave);
        wave
    }
}

/// Turns each pair of an amplitude and a phase in turns into its complex value.
///
/// In a loop that also has `f64` distances, the sines would fill only half of each vector.
pub(crate) fn from_polar(pairs: &mut [Complex32]) {
    vectorised(
        #[inline(always)]
        move || {
            for pair in pairs {
                let Complex32 { re: amplitude, im: turns } = *pair;
                *pair = phasor(turns) * amplitude;
            }
        },
    );
}
