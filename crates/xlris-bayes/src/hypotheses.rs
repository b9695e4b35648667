//! Where a path may come from, worked out once for a site.

use std::sync::{Arc, OnceLock};

use num_complex::Complex32;
use xlris_base::{add_scaled, argmax, inner, power};
use xlris_link::Geometric;

use crate::aperture::Aperture;
use crate::cells::{self, SourceCell};
use crate::codewords::CodewordPacks;
use crate::map::SiteMap;
use crate::pack::LANES;
use crate::source::Source;
use crate::table::{CellResponses, CellTable};
use crate::tuning;

/// The most cells, and the most cells × lines, of the region. They bound the time of a decision.
pub(crate) const MOST_CELLS: usize = 1 << 16;
pub(crate) const MOST_VALUES: usize = 1 << 23;
/// The cells around the region get this share of those limits.
const OUTSIDE_LIMIT: f64 = 0.4;
/// The far field takes 3 to 4 cells for each element at a pitch of λ/2. Past this many, the nearest
/// sources of echoes are left out.
const OUTSIDE_CELLS_AN_ELEMENT: usize = 6;
/// No window has more elements, since each probe is designed on all of them.
const LARGEST_WINDOW: usize = 1 << 14;

/// The cells of a site's region and of the half space around it, with their responses.
///
/// The cells follow what the surface can resolve and ignore the codebook's grid, so a coarse grid
/// costs no accuracy and a fine one no time.
#[derive(Clone, Debug)]
pub struct Hypotheses {
    pub(crate) site: Geometric,
    pub(crate) map: Option<Arc<SiteMap>>,
    pub(crate) aperture: Aperture,
    region: CellTable,
    outside: CellTable,
    /// The x, y and z of each cell's direction.
    pub(crate) directions: [Vec<f32>; 3],
    codewords: OnceLock<CodewordPacks>,
}

impl Hypotheses {
    /// Divides the site's region and the half space, for the largest window that the limits allow.
    pub fn new(site: &Geometric) -> Self {
        Self::dividing(site, None)
    }

    /// The same with a `map`, whose illumination must have a value for each of the site's elements.
    pub fn with_map(site: &Geometric, map: Arc<SiteMap>) -> Self {
        Self::dividing(site, Some(map))
    }

    fn dividing(site: &Geometric, map: Option<Arc<SiteMap>>) -> Self {
        let layout = site.layout();
        let mut half_width = Aperture::half_width(layout, LARGEST_WINDOW);
        loop {
            let aperture = Aperture::with_map(site, map.as_deref(), half_width);
            let cells = cells::of_region(&aperture, layout.region(), tuning::CELL_PHASE);
            let excess = excess(&aperture, &cells);
            if excess <= 1.0 || half_width < 1.0 {
                return Self::of(site, map, aperture, cells);
            }
            // Cells × lines grow with at most the fifth power of the width.
            half_width *= excess.powf(-0.2).min(0.9);
        }
    }

    /// The same site with the whole surface as its window, for beams that the search did not design.
    /// Past the limits its cells are coarser, and some users fall between them.
    pub fn on_whole_surface(self: Arc<Self>) -> Arc<Self> {
        if self.aperture.window == self.aperture.len() {
            return self;
        }
        let aperture = Aperture::with_map(&self.site, self.map.as_deref(), f64::INFINITY);
        let mut step = tuning::CELL_PHASE;
        loop {
            let cells = cells::of_region(&aperture, self.site.layout().region(), step);
            let excess = excess(&aperture, &cells);
            if excess <= 1.0 {
                return Arc::new(Self::of(&self.site, self.map.clone(), aperture, cells));
            }
            step *= excess.cbrt().max(1.2);
        }
    }

    fn of(
        site: &Geometric,
        map: Option<Arc<SiteMap>>,
        aperture: Aperture,
        region: Vec<SourceCell>,
    ) -> Self {
        let region = CellTable::new(&aperture, region);
        let outside = CellTable::new(&aperture, outside_cells(site, &aperture));
        let directions = [0, 1, 2].map(|axis| {
            let cells = region.cells.iter().chain(&outside.cells);
            cells.map(|cell| <[f64; 3]>::from(cell.source.direction())[axis] as f32).collect()
        });
        let codewords = OnceLock::new();
        Self { site: site.clone(), map, aperture, region, outside, directions, codewords }
    }

    /// The number of cells, with the padding of their groups. The region's come first.
    pub(crate) fn len(&self) -> usize {
        self.region.cells.len() + self.outside.cells.len()
    }

    /// The region's cells, and those around it.
    pub(crate) fn tables(&self) -> [&CellTable; 2] {
        [&self.region, &self.outside]
    }

    pub(crate) fn region_len(&self) -> usize {
        self.region.cells.len()
    }

    pub(crate) fn cell(&self, number: usize) -> &SourceCell {
        self.region
            .cells
            .get(number)
            .unwrap_or_else(|| &self.outside.cells[number - self.region_len()])
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = &SourceCell> {
        self.region.cells.iter().chain(&self.outside.cells)
    }

    /// Each cell's probability, if a path comes from outside the region with `outside_share`.
    pub(crate) fn shares(&self, outside_share: f32) -> Vec<f32> {
        let inside = self.region.cells.iter().map(|cell| (1.0 - outside_share) * cell.share);
        inside.chain(self.outside.cells.iter().map(|cell| outside_share * cell.share)).collect()
    }

    /// Each cell's response to an excitation of the window.
    pub(crate) fn row(&self, excitation: &[Complex32]) -> CellResponses {
        self.region.respond(excitation).chain(self.outside.respond(excitation)).collect()
    }

    /// The source of the region's cell with the strongest response.
    pub(crate) fn brightest(&self, row: &CellResponses) -> Source {
        let gain = |cell: usize| row[cell / LANES].get(cell % LANES).norm_sqr();
        self.cell(argmax((0..self.region_len()).map(gain))).source
    }

    /// Matching pursuit: takes the cell that holds most of a cascaded `channel` out of it, `count` times.
    /// Gives each one's source with its share of the power.
    pub(crate) fn pursue(&self, channel: &[Complex32], count: usize) -> Vec<(Source, f32)> {
        let aperture = &self.aperture;
        let mut rest = aperture.in_window(channel);
        let whole = power(&rest).max(f32::MIN_POSITIVE);
        let mut paths = Vec::with_capacity(count);
        for _ in 0..count {
            let conjugate: Vec<Complex32> = rest.iter().map(Complex32::conj).collect();
            let row = self.row(&aperture.illuminated(&conjugate));
            let gain = |cell: usize| row[cell / LANES].get(cell % LANES).norm_sqr();
            let source = self.cell(argmax((0..self.len()).map(gain))).source;
            let path = aperture.illuminated(&aperture.elements.response(&source, aperture.window));
            let gain = inner(&path, &rest) / power(&path).max(f32::MIN_POSITIVE);
            add_scaled(&mut rest, -gain, &path);
            paths.push((source, gain.norm_sqr() * power(&path) / whole));
        }
        paths
    }

    /// The near codebook, prepared when it is first needed.
    pub(crate) fn codewords(&self) -> &CodewordPacks {
        self.codewords.get_or_init(|| CodewordPacks::new(&self.site))
    }
}

/// How many times the limits these cells take.
fn excess(aperture: &Aperture, cells: &[SourceCell]) -> f64 {
    let lines = aperture.window / aperture.line_length;
    cells.len() as f64 / MOST_CELLS.min(MOST_VALUES / lines) as f64
}

/// The half space, or as much of it around the region as the limits allow.
fn outside_cells(site: &Geometric, aperture: &Aperture) -> Vec<SourceCell> {
    const LEAST_SPILL: f64 = 0.01;
    let mut spill = 1.0;
    loop {
        let mut cells = cells::around_region(aperture, site.layout().region(), spill);
        cells.truncate(OUTSIDE_CELLS_AN_ELEMENT * aperture.window.max(256));
        let excess = excess(aperture, &cells) / OUTSIDE_LIMIT;
        if excess <= 1.0 || spill < LEAST_SPILL {
            cells.truncate((cells.len() as f64 / excess.max(1.0)).ceil() as usize);
            return cells;
        }
        spill *= excess.recip().min(0.7);
    }
}
