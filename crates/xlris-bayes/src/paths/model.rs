//! What the search over paths knows of a site before any reading.

use std::sync::Arc;

use num_complex::Complex32;
use xlris_base::Matrix;
use xlris_geometry::{Band, Point};
use xlris_link::Geometric;

use super::places::MapPlaces;
use super::prior::CellPrior;
use crate::aperture::Aperture;
use crate::dispersion::Dispersion;
use crate::hypotheses::Hypotheses;
use crate::source::Source;
use crate::table::CellResponses;
use crate::tones::{Comb, Tones};

/// The taps by which true time delays may fan a probe out, and the elements × taps that bound its cost.
const FAN_TAPS: f64 = 10.0;
const FAN_VALUES: f64 = 10_240.0;
/// The most responses of cells that a user keeps, at 8 bytes each. Older probes still count in the fit.
pub(crate) const MOST_RESPONSES: usize = 1 << 25;

/// A site's cells on its tones, with the prior of a user's paths.
#[derive(Debug)]
pub(crate) struct PathModel {
    pub hypotheses: Arc<Hypotheses>,
    pub tones: Arc<Tones>,
    /// Where the first path is expected.
    pub prior: CellPrior,
    pub places: Option<MapPlaces>,
    /// The taps by which a probe's true time delays may spread it.
    pub fan: f64,
    /// How much further each element is from the base station than the centre is, in wavelengths.
    pub incoming: Vec<f32>,
    /// One for each table, unless a scan takes the band as a whole.
    dispersions: Arc<[Dispersion]>,
    /// 0, or its place among the [rivals](Self::rivals) from 1 on.
    pub number: usize,
}

impl PathModel {
    /// For readings on each of the site's tones.
    pub fn new(hypotheses: Arc<Hypotheses>) -> Self {
        let band = hypotheses.site.band();
        Self::on(hypotheses, band)
    }

    /// For one reading a probe, which over a band is the tones' mean power.
    pub fn at_carrier(hypotheses: Arc<Hypotheses>) -> Self {
        let band = hypotheses.site.band();
        Self::on(hypotheses, Band::narrow(band.carrier_hz() / 1e9).unwrap_or(band))
    }

    fn on(hypotheses: Arc<Hypotheses>, band: Band) -> Self {
        let site = &hypotheses.site;
        let aperture = &hypotheses.aperture;
        // Parked elements must add the same to every pilot, so a window's probes have no delays.
        let is_whole = aperture.window == aperture.len();
        let fan = if is_whole { fan(site, band) } else { 0.0 };
        let spread = spread(site, band);
        let window_spread = spread * aperture.widening(aperture.len(), aperture.window);
        let tones = Tones::new(band, window_spread + fan, spread + fan);
        let mut dispersions = Vec::new();
        if tones.parts.count > 1 {
            dispersions.extend(hypotheses.tables().map(|own| Dispersion::new(own, &tones.parts)));
        }
        let incoming = match site.layout().base_station() {
            Some(place) => aperture.elements.lengths(&aperture.source_at(place), aperture.len()),
            None => vec![0.0; aperture.len()],
        };
        let places = hypotheses.map.as_ref().map(|map| MapPlaces::new(&hypotheses, map, &tones));
        let prior = match &places {
            Some(places) => places.prior_of_first(&hypotheses),
            None => CellPrior::of_user(&hypotheses),
        };
        Self {
            hypotheses,
            tones: Arc::new(tones),
            prior,
            places,
            fan,
            incoming,
            dispersions: dispersions.into(),
            number: 0,
        }
    }

    /// Other accounts of the site, for readings that this one does not explain.
    ///
    /// One is the site without its map's BS–RIS channel. Over a band, others have the base station's
    /// direction moved by a period of the lattice. A base station that is not where it was said to be
    /// shifts every path's direction, at times beyond ±1. That is some cell's grating lobe at the
    /// carrier, but splits otherwise.
    pub fn rivals(&self) -> Vec<Self> {
        let site = &self.hypotheses.site;
        let layout = site.layout();
        let mut rivals = Vec::new();
        if self.hypotheses.map.as_ref().is_some_and(|map| map.illumination().is_some()) {
            rivals.push(Self::new(Arc::new(Hypotheses::new(site))));
        } else if let (Some(lattice), Some(_)) = (layout.array().lattice(), layout.base_station()) {
            let elements = &self.aperture().elements;
            for (count, pitch_m, places) in [
                (lattice.columns, lattice.pitch_m, &elements.x),
                (lattice.rows, lattice.row_pitch_m, &elements.z),
            ] {
                // One period adds a wavelength from each element to the next.
                if self.tones.len() == 1
                    || (count - 1) as f64 * self.tones.all.taps_a_wavelength < 0.5
                {
                    continue;
                }
                let period = (layout.surface().wavelength_m() / pitch_m) as f32;
                for shift in [period, -period] {
                    rivals.push(Self {
                        incoming: self
                            .incoming
                            .iter()
                            .zip(places)
                            .map(|(length, place)| length + shift * place)
                            .collect(),
                        hypotheses: self.hypotheses.clone(),
                        tones: self.tones.clone(),
                        prior: CellPrior::new(self.hypotheses.shares(0.5)),
                        places: None,
                        dispersions: self.dispersions.clone(),
                        ..*self
                    });
                }
            }
        }
        for (number, rival) in (1..).zip(&mut rivals) {
            rival.number = number;
        }
        rivals
    }

    pub fn aperture(&self) -> &Aperture {
        &self.hypotheses.aperture
    }

    /// The way from the base station over the first `count` elements to a source, less that over the
    /// centre, in wavelengths.
    pub fn lengths(&self, source: &Source, count: usize) -> Vec<f32> {
        sum(&self.aperture().elements.lengths(source, count), &self.incoming)
    }

    /// A source's response at the first `count` elements, at each frequency of a `comb`.
    pub fn waves(&self, source: &Source, count: usize, comb: &Comb) -> Vec<Vec<Complex32>> {
        let wave = self.aperture().elements.response(source, count);
        comb.disperse(wave, || self.lengths(source, count))
    }

    /// For each part of the band, each cell's response to an excitation of the window whose elements
    /// lag by so many wavelengths as `delays` says.
    pub fn rows(&self, excitation: &[Complex32], delays: &[f32]) -> Vec<CellResponses> {
        let parts = &self.tones.parts;
        if parts.count == 1 {
            return vec![self.hypotheses.row(excitation)];
        }
        let mut lines = Vec::with_capacity(parts.count);
        for at_part in parts.disperse(excitation.to_vec(), || sum(delays, &self.incoming)) {
            lines.push(Matrix::new(self.aperture().line_length, at_part));
        }
        let mut rows = vec![Vec::new(); parts.count];
        for (dispersion, table) in self.dispersions.iter().zip(self.hypotheses.tables()) {
            dispersion.respond(table, parts, &lines, &mut rows);
        }
        rows.into_iter().map(CellResponses::from).collect()
    }

    /// The most pilots that keep their rows.
    pub fn most_rows(&self) -> usize {
        (MOST_RESPONSES / (self.hypotheses.len() * self.tones.parts.count)).max(8)
    }
}

/// Two lists of lengths together, as far as the shorter goes.
pub(crate) fn sum(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

/// The most by which two elements' paths can differ over both hops, in taps.
pub(crate) fn spread(site: &Geometric, band: Band) -> f64 {
    if !band.is_wide() {
        return 0.0;
    }
    let layout = site.layout();
    let range = |value: &dyn Fn(Point) -> f64| {
        let values = || layout.array().points().map(value);
        values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min)
    };
    let diagonal = range(&|p| p.x).hypot(range(&|p| p.y)).hypot(range(&|p| p.z));
    let incoming = layout.base_station().map_or(0.0, |place| range(&|p| (p - place).norm()));
    (diagonal + incoming) / band.wavelength_m() * band.bandwidth_hz() / band.carrier_hz()
}

/// The taps by which a probe's true time delays may spread it.
pub(crate) fn fan(site: &Geometric, band: Band) -> f64 {
    let longest = site.alphabet().max_delay_s().unwrap_or(0.0) * band.bandwidth_hz();
    let affordable = FAN_TAPS.min(FAN_VALUES / site.elements() as f64);
    let fan = longest.min(affordable).min(band.tones() as f64 / 2.0);
    // Within one tap, the tones all see the same.
    if fan > 1.0 { fan } else { 0.0 }
}
