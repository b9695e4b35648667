//! A probe's response in every cell across the band, from the carrier's tables.

use std::sync::Arc;

use num_complex::Complex32;
use xlris_base::Matrix;
use xlris_base::simd::vectorised;

use super::tones::{Comb, Tones, lagging};
use crate::aperture::Aperture;
use crate::hypotheses::Hypotheses;
use crate::pack::{ComplexLanes, LANES, Lanes};
use crate::source::Source;
use crate::table::{CellResponses, CellTable};

/// The cells of a site, and what its band adds to their responses.
#[derive(Clone, Debug)]
pub(crate) struct BandHypotheses {
    pub carrier: Arc<Hypotheses>,
    pub tones: Arc<Tones>,
    /// How much further each element is from the base station than the centre is, in wavelengths.
    pub incoming: Vec<f32>,
    tables: Arc<[Dispersion; 2]>,
}

impl BandHypotheses {
    pub fn new(carrier: Arc<Hypotheses>) -> Self {
        let aperture = &carrier.aperture;
        let tones = Tones::new(&carrier.site);
        let incoming = match carrier.site.layout().base_station() {
            Some(place) => aperture.elements.lengths(&aperture.source_at(place), aperture.len()),
            None => vec![0.0; aperture.len()],
        };
        let tables = carrier.tables().map(|table| Dispersion::new(table, &tones.nodes));
        Self { carrier, tones: Arc::new(tones), incoming, tables: Arc::new(tables) }
    }

    /// The same site, with the base station's direction moved by one period of the lattice along x or z.
    ///
    /// A base station that is not where it was said to be shifts every path's direction, at times beyond
    /// ±1. At the carrier that is some cell's grating lobe. Across the band it splits otherwise.
    pub(super) fn aliases(&self) -> Vec<Self> {
        /// An alias that differs by fewer taps than this is as good as its cell.
        const LEAST_TAPS: f64 = 0.5;
        let layout = self.carrier.site.layout();
        let (Some(lattice), Some(_)) = (layout.array().lattice(), layout.base_station()) else {
            return Vec::new();
        };
        let elements = &self.aperture().elements;
        let axes = [
            (lattice.columns, lattice.pitch_m, &elements.x),
            (lattice.rows, lattice.row_pitch_m, &elements.z),
        ];
        let mut aliases = Vec::new();
        for (count, pitch_m, places) in axes {
            // One period adds a wavelength from each element to the next.
            if (count - 1) as f64 * self.tones.all.taps_a_wavelength < LEAST_TAPS {
                continue;
            }
            let period = (layout.surface().wavelength_m() / pitch_m) as f32;
            for shift in [period, -period] {
                let incoming =
                    self.incoming.iter().zip(places).map(|(length, place)| length + shift * place);
                aliases.push(Self { incoming: incoming.collect(), ..self.clone() });
            }
        }
        aliases
    }

    pub(super) fn aperture(&self) -> &Aperture {
        &self.carrier.aperture
    }

    /// The way over the first `count` elements from the base station to a source, less that over the
    /// centre, in wavelengths.
    pub(super) fn lengths(&self, source: &Source, count: usize) -> Vec<f32> {
        sum(&self.aperture().elements.lengths(source, count), &self.incoming)
    }

    /// Each cell's response to an excitation of the window, whose elements lag by `lags` wavelengths.
    /// A group of cells has all its nodes together.
    pub(super) fn row(&self, excitation: &[Complex32], lags: &[f32]) -> CellResponses {
        let nodes = &self.tones.nodes;
        let mut lines = Vec::with_capacity(nodes.count);
        nodes.disperse(excitation.to_vec(), lags, |_, at_node| {
            lines.push(Matrix::new(self.aperture().line_length, at_node.to_vec()));
        });
        let mut row = Vec::with_capacity(self.carrier.len() / LANES * nodes.count);
        for (dispersion, table) in self.tables.iter().zip(self.carrier.tables()) {
            dispersion.respond(table, nodes, &lines, &mut row);
        }
        row.into()
    }
}

/// Two lists of lengths together, as far as the shorter goes.
pub(super) fn sum(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

/// How a [`CellTable`] changes with the frequency.
#[derive(Debug)]
struct Dispersion {
    /// Its profiles at each node.
    profiles: Vec<Matrix>,
    /// The lengths from each group's cells to the middle of each line, in wavelengths.
    lengths: Vec<Vec<Lanes>>,
}

impl Dispersion {
    fn new(table: &CellTable, nodes: &Comb) -> Self {
        let middles = table.middles();
        let mut lengths = Vec::with_capacity(table.groups.len());
        for cells in table.cells.chunks(LANES) {
            let mut group = vec![[0.0; LANES]; middles.len()];
            for (lane, cell) in cells.iter().enumerate() {
                for (line, length) in
                    group.iter_mut().zip(middles.lengths(&cell.source, middles.len()))
                {
                    line[lane] = length;
                }
            }
            lengths.push(group);
        }
        let profiles = (0..nodes.count).map(|node| table.profiles_at(nodes.ratio(node))).collect();
        Self { profiles, lengths }
    }

    /// Appends each group's response at each node, to the window's `lines` at those nodes.
    fn respond(
        &self,
        table: &CellTable,
        nodes: &Comb,
        lines: &[Matrix],
        row: &mut Vec<ComplexLanes>,
    ) {
        let count = nodes.count;
        let mut products =
            vec![Complex32::ZERO; self.profiles[0].height() * lines[0].height() * count];
        for (node, (profiles, lines)) in self.profiles.iter().zip(lines).enumerate() {
            let at_node = profiles.times_transposed(lines);
            for (at_nodes, product) in products.chunks_exact_mut(count).zip(at_node.values()) {
                at_nodes[node] = *product;
            }
        }
        let rates = [nodes.first, nodes.step].map(|place| (place * nodes.taps_a_wavelength) as f32);
        let start = row.len();
        row.resize(start + table.groups.len() * count, ComplexLanes::default());
        let groups =
            table.groups.iter().zip(&self.lengths).zip(row[start..].chunks_exact_mut(count));
        let products = &products[..];
        vectorised(
            #[inline(always)]
            move || {
                for ((group, lengths), sums) in groups {
                    for (line, (lengths, &product)) in
                        lengths.iter().zip(&group.products).enumerate()
                    {
                        let mut wave = group.middles.get(line).times(&turns(rates[0], lengths));
                        let step = turns(rates[1], lengths);
                        for (sum, &factor) in
                            sums.iter_mut().zip(&products[product as usize * count..])
                        {
                            *sum = sum.plus(factor, &wave);
                            wave = wave.times(&step);
                        }
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn turns(rate: f32, lengths: &Lanes) -> ComplexLanes {
    let mut turns = ComplexLanes::default();
    for (lane, length) in lengths.iter().enumerate() {
        turns.set(lane, lagging(rate * length));
    }
    turns
}
