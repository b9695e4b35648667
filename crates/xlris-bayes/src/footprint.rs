//! About how much memory the searches take, from a site's sizes and without dividing it into cells.

use xlris_geometry::Span;
use xlris_link::{Geometric, SchemeMemory};

use crate::config::BayesConfig;
use crate::hypotheses::{MOST_CELLS, MOST_VALUES};
use crate::parametric::{ParametricConfig, ParametricMl};
use crate::paths::{MOST_RESPONSES, MOST_WAVE_VALUES, fan, spread};
use crate::random::RandomProbes;
use crate::scheme::Bayes;
use crate::tones::Tones;
use crate::track::particle_count;

/// The cells for each element, measured: 4 to 8 around the region, and as many again within a deep one.
const CELLS_AN_ELEMENT: usize = 8;
/// What a cell takes beside its responses, with the tallies that it is made from.
const CELL_BYTES: f64 = 400.0;
/// A scan's weights and priors for each cell, and the bases of some paths for each element.
const SCAN_BYTES: f64 = 48.0;
const PATHS_BYTES: f64 = 400.0;
/// What the fits over a band take for one tone of one pilot: responses and derivatives of all paths.
const READING_BYTES: f64 = 1500.0;

/// What a tracker keeps of each of its particles, beside a response.
const PARTICLE_BYTES: usize = 1000;

impl Bayes {
    /// Its memory for so many `users` in a trial, with so many `examples` of channels. A search that
    /// tracks has a `first_budget`.
    pub fn memory(
        site: &Geometric,
        config: BayesConfig,
        first_budget: Option<usize>,
        users: usize,
        examples: usize,
    ) -> SchemeMemory {
        let budget = config.budget.max(first_budget.unwrap_or(0));
        let mut memory = search_memory(site, budget, examples, config.off_grid);
        let band = site.band();
        let parts = Tones::part_count(band, spread(site, band) + fan(site, band));
        if band.is_wide() {
            let rows =
                (budget * cells(site) * parts).min(MOST_RESPONSES.max(8 * cells(site) * parts));
            let values = rows + 4 * band.tones() * site.elements() + MOST_WAVE_VALUES;
            memory.bytes += 4.0 * (cells(site) * lines(site)) as f64;
            memory.trial_bytes += SchemeMemory::VALUE_BYTES * values as f64
                + READING_BYTES * (budget * band.tones()) as f64;
        }
        if first_budget.is_some() {
            let values = parts * site.elements();
            memory.trial_bytes += (particle_count(values) * (8 * values + PARTICLE_BYTES)) as f64;
        }
        if config.together || first_budget.is_some() {
            memory.trial_bytes *= users as f64;
        }
        memory
    }
}

impl RandomProbes {
    /// Its memory.
    pub fn memory(site: &Geometric, budget: usize) -> SchemeMemory {
        search_memory(site, budget, budget, false)
    }
}

impl ParametricMl {
    /// Its memory.
    pub fn memory(site: &Geometric, config: ParametricConfig) -> SchemeMemory {
        search_memory(site, config.budget, Self::beams(site), config.off_grid)
    }
}

/// Of a search on one tone that spends `budget` pilots on a user, and keeps so many `vectors`, each
/// as it is and as the search sees it. An answer on the grid needs the shortened near codebook too.
fn search_memory(site: &Geometric, budget: usize, vectors: usize, off_grid: bool) -> SchemeMemory {
    let elements = site.elements();
    let cells = cells(site);
    let mut shared_bytes = 4.5 * (cells * lines(site)) as f64 + CELL_BYTES * cells as f64;
    if let (false, Ok(book)) = (off_grid, site.codebook()) {
        let shortened = elements.min(4 * site.layout().array().columns());
        let length = if is_deep(site) { elements } else { shortened };
        shared_bytes += 4.0 * (book.distinct().len() * length) as f64;
    }
    let values = (budget * cells).min(MOST_RESPONSES) + budget * elements;
    let trial_bytes = SchemeMemory::VALUE_BYTES * values as f64
        + SCAN_BYTES * cells as f64
        + PATHS_BYTES * elements as f64;
    SchemeMemory { shared_bytes, trial_bytes, ..SchemeMemory::of_beams(2 * vectors, elements) }
}

fn cells(site: &Geometric) -> usize {
    let cells = CELLS_AN_ELEMENT * site.elements() * if is_deep(site) { 2 } else { 1 };
    // The cells around the region have limits of their own, about half of the region's.
    cells.min(3 * MOST_CELLS.min(MOST_VALUES / lines(site)) / 2)
}

fn lines(site: &Geometric) -> usize {
    site.layout().array().columns().max(site.layout().array().rows())
}

fn is_deep(site: &Geometric) -> bool {
    site.layout().region().bounds().map(Span::length)[2] > 0.0
}
