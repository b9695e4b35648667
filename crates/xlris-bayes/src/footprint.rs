//! About how much memory a search takes, without dividing its site.

use xlris_geometry::Span;
use xlris_link::Geometric;

use crate::band::{MOST_WAVE_VALUES, Tones, most_rows};
use crate::hypotheses::{MOST_CELLS, MOST_VALUES};
use crate::record::MOST_RESPONSES;

/// The cells for each element, measured: 4 to 8 around the region, and as many again within a deep one.
const CELLS_AN_ELEMENT: usize = 8;
/// What a cell takes beside its responses, with the tallies that it is made from.
const CELL_BYTES: f64 = 400.0;
/// A scan's weights and priors for each cell, and the bases of some paths for each element.
const SCAN_BYTES: f64 = 48.0;
const PATHS_BYTES: f64 = 400.0;
/// What the fits over a band take for one tone of one pilot: responses and derivatives of all paths.
const READING_BYTES: f64 = 1500.0;

/// A forecast for one site.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    elements: f64,
    cells: usize,
    /// Cells × lines.
    values: f64,
    /// The values of the shortened near codebook, at most.
    codebook_values: f64,
    /// The tones, and the nodes that stand for them.
    tones: usize,
    nodes: usize,
}

impl Footprint {
    /// From the site's sizes alone.
    pub fn of(site: &Geometric) -> Self {
        let array = site.layout().array();
        let lines = array.columns().max(array.rows());
        let is_deep = site.layout().region().bounds().map(Span::length)[2] > 0.0;
        let cells = CELLS_AN_ELEMENT * site.elements() * if is_deep { 2 } else { 1 };
        // The cells around the region have limits of their own, about half of the region's.
        let cells = cells.min(3 * MOST_CELLS.min(MOST_VALUES / lines) / 2);
        let length =
            if is_deep { site.elements() } else { site.elements().min(4 * array.columns()) };
        Self {
            elements: site.elements() as f64,
            cells,
            values: (cells * lines) as f64,
            codebook_values: site.codebook().map_or(0, |book| book.distinct().len() * length)
                as f64,
            tones: site.band().tones(),
            nodes: Tones::node_count(site),
        }
    }

    /// What [`Hypotheses`](super::Hypotheses) hold. A codeword as the answer takes [`Self::codebook_bytes`] more.
    pub fn shared_bytes(&self) -> f64 {
        4.5 * self.values + CELL_BYTES * self.cells as f64
    }

    /// What one [`Bayes`](super::Bayes) holds beside them, for a band.
    pub fn band_bytes(&self) -> f64 {
        if self.tones > 1 { 4.0 * self.values } else { 0.0 }
    }

    /// What one user's search holds beside [`Self::user_bytes`], over a band.
    pub fn user_band_bytes(&self, budget: usize) -> f64 {
        if self.tones == 1 {
            return 0.0;
        }
        let row = self.cells * self.nodes;
        // Twice, for a new round or for the search under an alias of the site.
        let rows = (2 * budget.min(most_rows(row)) * row) as f64;
        let channels = 2.0 * self.tones as f64 * self.elements;
        8.0 * (rows + channels + MOST_WAVE_VALUES as f64)
            + READING_BYTES * (budget * self.tones) as f64
    }

    /// What they hold of the near codebook, once it is needed.
    pub fn codebook_bytes(&self) -> f64 {
        4.0 * self.codebook_values
    }

    /// What one user's search holds.
    pub fn user_bytes(&self, budget: usize) -> f64 {
        let responses = (budget * self.cells).min(MOST_RESPONSES) as f64;
        let probes = budget as f64 * self.elements;
        8.0 * (responses + probes) + SCAN_BYTES * self.cells as f64 + PATHS_BYTES * self.elements
    }
}
