//! The surface as the tracker sees it: what a beam brings of one source, on each tone that it reads.

use std::f64::consts::TAU;

use num_complex::Complex32;
use xlris_base::simd::{phasor, vectorised, wrapped_phasor};
use xlris_base::{Matrix, dot, multiply, power, widen};
use xlris_codebook::{BandChannel, Beam, Goal, best_band_beam, best_beam, best_power};
use xlris_geometry::{Band, Point};
use xlris_link::{Geometric, Readings};

use crate::elements::{Elements, Resolution};
use crate::source::Source;

/// Of a band it reads no more tones than this, and makes its answer for no more than that.
const READ_TONES: usize = 8;
const SERVED_TONES: usize = 32;

/// Lengths are in wavelengths of the carrier, and elements in the site's order.
#[derive(Debug)]
pub(super) struct Waves {
    pub site: Geometric,
    pub resolution: Resolution,
    /// What the best beam brings of a path of gain 1.
    pub focused_amplitude: f64,
    carrier: Tone,
    /// The tones that are read, each with its number in the band.
    read: Vec<(usize, Tone)>,
    /// The band in as many tones as an answer is made for, if it is wide.
    served: Option<(Band, Vec<Tone>)>,
}

#[derive(Debug)]
struct Tone {
    /// Its frequency over the carrier's.
    stretch: f64,
    elements: Elements,
    /// f, with a power of 1.
    illumination: Vec<Complex32>,
}

/// Three perpendicular axes at a place: two across the line of sight, and one along it.
pub(super) struct Sight {
    pub axes: [Point; 3],
    /// The rms phase over the surface that one wavelength along each makes, in radians.
    pub scales: [f64; 3],
}

impl Tone {
    fn new(site: &Geometric, offset_hz: f64) -> Self {
        let layout = site.layout();
        let stretch = 1.0 + offset_hz / site.band().carrier_hz();
        let wavelength_m = layout.surface().wavelength_m();
        let mut illumination = site.optics().illumination(layout);
        let energy: f64 = illumination.iter().map(|&f| widen(f).norm_sqr()).sum();
        let scale = energy.sqrt().recip().min(f32::MAX.into()) as f32;
        let mut points = Vec::with_capacity(illumination.len());
        for (f, point) in illumination.iter_mut().zip(layout.array().points()) {
            let way_m = layout.base_station().map_or(0.0, |from| (from - point).norm());
            *f *= scale * wrapped_phasor((1.0 - stretch) * way_m / wavelength_m);
            points.push(point * (stretch / wavelength_m));
        }
        Self { stretch, elements: Elements::new(&points, site.optics()), illumination }
    }

    /// h = f ⊙ a(θ).
    fn channel(&self, source: &Source) -> Vec<Complex32> {
        let mut source = *source;
        source.coordinates[2] /= self.stretch;
        let mut channel = self.elements.response(&source, self.elements.len());
        multiply(&mut channel, &self.illumination, 1.0);
        channel
    }
}

impl Waves {
    pub fn new(site: &Geometric) -> Self {
        let band = site.band();
        let carrier = Tone::new(site, 0.0);
        let offsets_hz: Vec<f64> = band.offsets_hz().collect();
        let count = band.tones().min(READ_TONES);
        let numbers = (0..count).map(|part| (2 * part + 1) * band.tones() / (2 * count));
        let read = numbers.map(|number| (number, Tone::new(site, offsets_hz[number]))).collect();
        let mut served = None;
        if band.is_wide() {
            let count = band.tones().min(SERVED_TONES);
            let fewer = Band::new(band.carrier_hz() / 1e9, band.bandwidth_hz() / 1e9, count);
            let band = fewer.unwrap_or(band);
            served =
                Some((band, band.offsets_hz().map(|offset| Tone::new(site, offset)).collect()));
        }
        let middle = site.layout().region().uniform_point([0.5; 3]);
        let typical = carrier.channel(&Source::at(middle * site.band().wavelength_m().recip()));
        let focused = best_power(site.alphabet(), &typical, Complex32::ZERO);
        Self {
            site: site.clone(),
            resolution: carrier.elements.resolution(site.elements()),
            focused_amplitude: (focused / f64::from(power(&typical))).sqrt(),
            carrier,
            read,
            served,
        }
    }

    /// The tones that are read at a site, and all that are held for it.
    pub fn tone_counts(site: &Geometric) -> [usize; 2] {
        let read = site.band().tones().min(READ_TONES);
        [read, 1 + read + site.band().tones().min(SERVED_TONES)]
    }

    pub fn wavelength_m(&self) -> f64 {
        self.site.band().wavelength_m()
    }

    /// h on each tone that is read.
    pub fn channels(&self, source: &Source) -> Vec<Vec<Complex32>> {
        self.read.iter().map(|(_, tone)| tone.channel(source)).collect()
    }

    /// One pilot's readings on those tones.
    pub fn select(&self, readings: &Readings) -> impl Iterator<Item = Complex32> {
        self.read.iter().map(|(number, _)| readings.amplitude(*number))
    }

    /// Γᵀh of a flat beam on each of `channels`.
    pub fn signals(beam: &Beam, channels: &[Vec<Complex32>]) -> impl Iterator<Item = Complex32> {
        channels.iter().map(|channel| dot(beam.coefficients(), channel))
    }

    pub fn sight(&self, place: Point) -> Sight {
        let range = place.norm().max(1.0);
        let ahead = place.direction();
        // Along the second axis u stays as it is, so a single row of elements sees nothing of it.
        let across = (Point::new(1.0, 0.0, 0.0) - ahead * ahead.x).direction();
        let up = Point::new(0.0, -ahead.z, ahead.y).direction();
        let [by_u, by_v, by_nearness] = self.resolution.scales(&Source::at(place));
        let turn = |axis: Point| (by_u * axis.x).hypot(by_v * axis.z) / range;
        Sight {
            axes: [across, up, ahead],
            scales: [turn(across), turn(up), by_nearness / (range * range)],
        }
    }

    /// A beam that is focused on `source`, and then spread evenly by these deviations of u and v.
    ///
    /// It is a chirp: each part of the surface points at a direction of its own, in their order. So it
    /// has no speckle, and tells as much of a user who moves as of one who does not.
    pub fn spread_beam(&self, source: &Source, deviations: [f64; 2]) -> Beam {
        let [by_u, by_v, _] = self.resolution.scales(source);
        // In turns for each squared wavelength: half the ratio of the deviations of u and of x.
        let bend = |deviation: f64, scale: f64| (0.5 * TAU * deviation / scale.max(1e-9)) as f32;
        let bends = [bend(deviations[0], by_u), bend(deviations[1], by_v)];
        let mut weights = self.carrier.channel(source);
        let elements = &self.carrier.elements;
        let places = weights.iter_mut().zip(&elements.x).zip(&elements.z);
        vectorised(
            #[inline(always)]
            move || {
                let bends = bends;
                for ((weight, &x), &z) in places {
                    let turns = bends[0] * x * x + bends[1] * z * z;
                    *weight = weight.conj() * phasor(turns.round_ties_even() - turns);
                }
            },
        );
        self.site.alphabet().round(&Beam::phase_of(weights))
    }

    /// h at the carrier.
    pub fn channel(&self, source: &Source) -> Vec<Complex32> {
        self.carrier.channel(source)
    }

    /// |d + Γᵀh|² at the carrier.
    pub fn power(&self, beam: &Beam, source: &Source, direct: Complex32) -> f64 {
        widen(direct + beam.response(&self.channel(source))).norm_sqr()
    }

    /// The best beam for a source of gain 1 beside a `direct` path. Over a band it depends on the `snr`.
    pub fn best_beam(&self, source: &Source, direct: Complex32, snr: f64) -> Beam {
        let alphabet = self.site.alphabet();
        let Some((band, tones)) = &self.served else {
            return best_beam(alphabet, &self.channel(source), direct);
        };
        let rows: Vec<_> = tones.iter().map(|tone| tone.channel(source)).collect();
        let channel = BandChannel {
            band: *band,
            cascaded: &Matrix::from_rows(self.site.elements(), &rows),
            direct: &vec![Complex32::ZERO; tones.len()],
        };
        best_band_beam(alphabet, channel, Goal::Rate { snr })
    }
}
