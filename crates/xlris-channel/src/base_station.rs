//! A base station of several antennas, with one beam on the surface.

use std::sync::OnceLock;

use num_complex::Complex32;
use xlris_base::{Invalid, add_scaled, energy, inner, within};
use xlris_geometry::{Amplitudes, Array, Field, Horn, Lattice, Layout, Point, Surface};

use crate::path::Path;

const KEY: &str = "base_station_array";
/// The gain takes a wave at every element from every antenna, some times over.
const MOST_PAIRS: usize = 1 << 26;
/// The gain is found when a pass adds less than this share to it, which is 0.0004 dB.
const LEAST_RISE: f64 = 1e-4;
const MOST_PASSES: usize = 50;

/// Antennas half a wavelength apart, parallel to the surface.
#[derive(Clone, Debug)]
pub(crate) struct BaseStationArray {
    antennas: Surface,
    surface: Surface,
    field: Field,
    /// Without path loss the array's gain is part of the SNR.
    has_gain: bool,
    nominal_place: Point,
    /// Its beam, from its nominal place.
    nominal_beam: Vec<Complex32>,
    /// Its gain there, with the horn that it was first asked for.
    nominal_gain: OnceLock<(Horn, f32)>,
}

impl BaseStationArray {
    /// One antenna, or no base station, makes no array.
    pub fn new(
        layout: &Layout,
        shape: [usize; 2],
        field: Field,
        has_gain: bool,
    ) -> Result<Option<Self>, Invalid> {
        let columns = within(KEY, shape[0], 1..=256)?;
        let rows = within(KEY, shape[1], 1..=256)?;
        let Some(nominal_place) = layout.base_station() else { return Ok(None) };
        if shape == [1, 1] {
            return Ok(None);
        }
        let surface = layout.surface().clone();
        let most_antennas = MOST_PAIRS / surface.elements();
        if has_gain && columns * rows > most_antennas {
            let problem = format!(
                "has {} antennas, and under a link budget a surface of {} elements allows \
                 {most_antennas}: take fewer",
                columns * rows,
                surface.elements()
            );
            return Err(Invalid::new(KEY, problem));
        }
        let pitch_m = surface.wavelength_m() / 2.0;
        let array = Array::on_lattice(Lattice { columns, rows, pitch_m, row_pitch_m: pitch_m })?;
        let antennas = Surface::of(array, surface.band());
        Ok(Some(Self {
            nominal_beam: antennas.response(Point::ORIGIN - nominal_place, field),
            nominal_gain: OnceLock::new(),
            antennas,
            surface,
            field,
            has_gain,
            nominal_place,
        }))
    }

    /// Turns one antenna's paths, of which the first is the line of sight, into those of the beam.
    ///
    /// A scattered path is multiplied by wᴴt: t is the array's response to it, and w to the surface.
    pub fn steer(&self, incoming: &mut [Path]) {
        let Path { source: place, horn, .. } = incoming[0];
        let moved_beam;
        let mut beam = &self.nominal_beam;
        if place != self.nominal_place {
            moved_beam = self.antennas.response(Point::ORIGIN - place, self.field);
            beam = &moved_beam;
        }
        for path in &mut incoming[1..] {
            let response = self.antennas.response(path.source - place, self.field);
            let overlap: Complex32 = beam.iter().zip(&response).map(|(w, t)| w.conj() * t).sum();
            path.gain *= overlap / response.len() as f32;
        }
        if self.has_gain {
            let gain = self.remembered_gain(place, horn);
            for path in incoming {
                path.gain *= gain;
            }
        }
    }

    fn remembered_gain(&self, place: Point, horn: Horn) -> f32 {
        if place == self.nominal_place {
            let (first, gain) = *self.nominal_gain.get_or_init(|| (horn, self.gain(place, horn)));
            if first == horn {
                return gain;
            }
        }
        self.gain(place, horn)
    }

    /// σ₁(G)/‖f‖, where column m of G is antenna m's line of sight to the elements, and f that of one
    /// antenna at the array's centre. It is √M where G has rank one, and less nearby.
    ///
    /// Power iteration on G·Gᴴ finds σ₁², from f on and with one column of G at a time.
    fn gain(&self, place: Point, horn: Horn) -> f32 {
        if self.field == Field::Far {
            return (self.antennas.elements() as f32).sqrt();
        }
        let wave = |antenna| self.surface.wave(antenna, horn, Field::Near, Amplitudes::Aperture);
        let mut vector = wave(place);
        let of_one_antenna = energy(&vector);
        if of_one_antenna == 0.0 {
            return 1.0;
        }
        let mut eigenvalue = 0.0;
        for _ in 0..MOST_PASSES {
            let norm = energy(&vector).sqrt() as f32;
            let mut product = vec![Complex32::ZERO; vector.len()];
            for offset in self.antennas.array().points() {
                let column = wave(place + offset);
                // A wave has the amplitude 1 at the centre, however far away its antenna is.
                let path_loss = (place.norm() / (place + offset).norm()).powi(2) as f32;
                add_scaled(&mut product, inner(&column, &vector) * path_loss / norm, &column);
            }
            let before = std::mem::replace(&mut eigenvalue, energy(&product).sqrt());
            if eigenvalue - before < LEAST_RISE * eigenvalue {
                break;
            }
            vector = product;
        }
        (eigenvalue / of_one_antenna).sqrt() as f32
    }
}
