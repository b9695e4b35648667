//! A base station of several antennas, with one beam on the surface.

use std::sync::{Arc, OnceLock};

use num_complex::Complex32;
use xlris_base::simd::wrapped_phasor;
use xlris_base::{Invalid, add_scaled, energy, inner, within};
use xlris_geometry::{Amplitudes, Array, Field, Horn, Lattice, Layout, Point, Surface};

use crate::model::{ChannelModel, Draw, UserCounts};
use crate::path::{Path, Paths};
use crate::render::render;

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

    /// Where each antenna stands, from the array's centre.
    pub fn offsets(&self) -> impl Iterator<Item = Point> {
        self.antennas.array().points()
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
            let gain = self.remembered_gain(place, horn, || self.gain(place, horn));
            for path in incoming {
                path.gain *= gain;
            }
        }
    }

    fn remembered_gain(&self, place: Point, horn: Horn, mut find: impl FnMut() -> f32) -> f32 {
        if place == self.nominal_place {
            let (first, gain) = *self.nominal_gain.get_or_init(|| (horn, find()));
            if first == horn {
                return gain;
            }
        }
        find()
    }

    /// The [`array_gain`] of the lines of sight.
    fn gain(&self, place: Point, horn: Horn) -> f32 {
        if self.field == Field::Far {
            return (self.antennas.elements() as f32).sqrt();
        }
        let wave = |antenna: Point| {
            // A wave has the amplitude 1 at the centre, however far away its antenna is.
            let path = Path { horn, ..Path::new(antenna, Complex32::ONE) };
            let path = path.times((place.norm() / antenna.norm()) as f32);
            render(&[path], &self.surface, Field::Near, Amplitudes::Aperture)
        };
        array_gain(&wave(place), || self.offsets().map(|offset| wave(place + offset)))
    }
}

/// A model whose base station is a point, with the gain that an array there has under a link budget.
pub struct WithArrayGain {
    model: Arc<dyn ChannelModel>,
    array: BaseStationArray,
}

impl WithArrayGain {
    /// The `model` with the gain of columns × rows antennas. It must draw no random numbers.
    pub fn around(
        model: Arc<dyn ChannelModel>,
        layout: &Layout,
        shape: [usize; 2],
        field: Field,
    ) -> Result<Arc<dyn ChannelModel>, Invalid> {
        Ok(match BaseStationArray::new(layout, shape, field, true)? {
            Some(array) => Arc::new(Self { model, array }),
            None => model,
        })
    }
}

impl ChannelModel for WithArrayGain {
    fn paths(&self, draw: &mut Draw) -> Paths {
        let mut paths = self.model.paths(draw);
        let BaseStationArray { surface, field, nominal_place, .. } = &self.array;
        let hop = |paths: &[Path]| render(paths, surface, *field, Amplitudes::Aperture);
        let gain = self.array.remembered_gain(
            draw.base_station.unwrap_or(*nominal_place),
            draw.horn,
            || {
                let mut columns = Vec::new();
                for offset in self.array.offsets() {
                    let mut own = self.model.antenna_paths(draw, offset).incoming;
                    flatten_if_far(&mut own, &paths.incoming, *field, draw.wavelength_m);
                    columns.push(hop(&own));
                }
                array_gain(&hop(&paths.incoming), || columns.iter())
            },
        );
        for path in &mut paths.incoming {
            path.gain *= gain;
        }
        paths
    }

    fn antenna_paths(&self, draw: &mut Draw, offset: Point) -> Paths {
        self.model.antenna_paths(draw, offset)
    }

    fn counts(&self) -> Option<UserCounts> {
        self.model.counts()
    }
}

/// In the far field, an antenna's `own` paths are the plane waves of the `centre`'s, with other phases.
pub(crate) fn flatten_if_far(own: &mut [Path], centre: &[Path], field: Field, wavelength_m: f64) {
    if field == Field::Near {
        return;
    }
    for (path, &Path { source, .. }) in own.iter_mut().zip(centre) {
        let longer_m = path.source.norm() - source.norm();
        *path = Path { source, ..path.times(wrapped_phasor(-longer_m / wavelength_m)) };
    }
}

/// σ₁(G)/‖f‖, where the `columns` of G are each antenna's hop to the elements, and f is that of one
/// `port` at the array's centre. It is √M where G has rank one, and less nearby.
pub(crate) fn array_gain<I>(port: &[Complex32], columns: impl Fn() -> I) -> f32
where
    I: Iterator<Item: AsRef<[Complex32]>>,
{
    let of_port = energy(port);
    if of_port == 0.0 {
        return 1.0;
    }
    (strongest_mode(port, columns).0 / of_port).sqrt() as f32
}

/// σ₁² of G and a multiple of its left singular vector, by power iteration on G·Gᴴ from a `start` on.
/// It takes one of the `columns` at a time.
pub(crate) fn strongest_mode<I>(
    start: &[Complex32],
    columns: impl Fn() -> I,
) -> (f64, Vec<Complex32>)
where
    I: Iterator<Item: AsRef<[Complex32]>>,
{
    let mut vector = start.to_vec();
    let mut eigenvalue = 0.0;
    for _ in 0..MOST_PASSES {
        let norm = energy(&vector).sqrt() as f32;
        vector.iter_mut().for_each(|value| *value = value.unscale(norm));
        let mut product = vec![Complex32::ZERO; vector.len()];
        for column in columns() {
            add_scaled(&mut product, inner(column.as_ref(), &vector), column.as_ref());
        }
        let before = std::mem::replace(&mut eigenvalue, energy(&product).sqrt());
        if eigenvalue - before < LEAST_RISE * eigenvalue {
            break;
        }
        vector = product;
    }
    (eigenvalue, vector)
}
