//! A probe's response in every cell, at far less than cells × elements products.
//!
//! Along one line of the window a wave is a profile exp(j·2π·(slope·t − bend·t²)), and a few hundred
//! profiles serve all cells. So a probe is multiplied by each profile once, and a cell then costs one
//! product for each line. Unlike an FFT this holds for tiles, and for curvatures that vary with direction.

use std::collections::HashMap;
use std::f64::consts::TAU;
use std::sync::Arc;

use num_complex::Complex32;
use xlris_base::Matrix;
use xlris_base::simd::wrapped_phasor;
use xlris_geometry::Point;

use crate::aperture::Aperture;
use crate::cells::SourceCell;
use crate::elements::Elements;
use crate::pack::{ComplexLanes, LANES, Pack};
use crate::source::Source;

/// Profiles are this many radians of rms phase apart, which loses under 1% of a response's power.
const PROFILE_STEP: f64 = 0.25;

/// One probe's response u = pᵀa in each cell, group by group.
pub(crate) type CellResponses = Arc<[ComplexLanes]>;

/// Cells in groups of [`LANES`], which share their profiles.
#[derive(Clone, Debug)]
pub(crate) struct CellTable {
    /// A group that is not full is padded with cells of share 0.
    pub cells: Vec<SourceCell>,
    pub groups: Vec<CellGroup>,
    profiles: Matrix,
    /// Each profile's slope and bend.
    profile_steps: Vec<[i32; 2]>,
    lines: Lines,
}

#[derive(Clone, Debug)]
pub(crate) struct CellGroup {
    /// Each cell's response at the middle of each line.
    pub middles: Pack,
    /// For each line, where its product with its profile is among all such products.
    pub products: Vec<u32>,
}

impl CellTable {
    pub fn new(aperture: &Aperture, mut cells: Vec<SourceCell>) -> Self {
        let lines = Lines::new(aperture);
        let count = lines.middles.len();
        cells.sort_by_key(|cell| (lines.kinship(cell), cell.place));
        let mut numbers: HashMap<[i32; 2], usize> = HashMap::new();
        let mut profile_steps = Vec::new();
        let mut groups = Vec::new();
        let mut padded = Vec::new();
        let kin = cells.chunk_by(|a, b| lines.kinship(a) == lines.kinship(b));
        for members in kin.flat_map(|kin| kin.chunks(LANES)) {
            let mut products = Vec::with_capacity(count);
            let mean = mean_source(members);
            for line in 0..count {
                let steps = lines.profile_steps(&mean, lines.middles.point(line));
                let number = *numbers.entry(steps).or_insert_with(|| {
                    profile_steps.push(steps);
                    profile_steps.len() - 1
                });
                products.push((number * count + line) as u32);
            }
            let responses: Vec<_> =
                members.iter().map(|cell| lines.middles.response(&cell.source, count)).collect();
            let middles = Pack::new(count, responses.iter().map(Vec::as_slice));
            groups.push(CellGroup { middles, products });
            padded.extend_from_slice(members);
            padded.resize(groups.len() * LANES, SourceCell { share: 0.0, ..members[0] });
        }
        let profiles = lines.profiles(&profile_steps, 1.0);
        Self { cells: padded, groups, profiles, profile_steps, lines }
    }

    /// The middle of each line.
    pub fn middles(&self) -> &Elements {
        &self.lines.middles
    }

    /// The profiles at `ratio` times the carrier's frequency.
    pub fn profiles_at(&self, ratio: f64) -> Matrix {
        self.lines.profiles(&self.profile_steps, ratio)
    }

    /// Each cell's response to an excitation of the window, group by group.
    pub fn respond(&self, excitation: &[Complex32]) -> impl Iterator<Item = ComplexLanes> {
        let lines = Matrix::new(self.profiles.width(), excitation.to_vec());
        let products = self.profiles.times_transposed(&lines);
        self.groups
            .iter()
            .map(move |group| group.middles.dot_picked(products.values(), &group.products))
    }
}

fn mean_source(cells: &[SourceCell]) -> Source {
    let mean = |axis: usize| {
        cells.iter().map(|cell| cell.source.coordinates[axis]).sum::<f64>() / cells.len() as f64
    };
    Source { coordinates: std::array::from_fn(mean), ..cells[0].source }
}

/// The window as parallel lines.
#[derive(Clone, Debug)]
struct Lines {
    middles: Elements,
    /// The unit vector along them, and each element's offset t from its line's middle.
    along: Point,
    offsets: Vec<f64>,
    /// The profiles that a unit of slope and a unit of bend pass through.
    densities: [f64; 2],
}

impl Lines {
    fn new(aperture: &Aperture) -> Self {
        let length = aperture.line_length;
        let elements = &aperture.elements;
        let middle = |first: usize| {
            let line = (first..first + length).map(|element| elements.point(element));
            line.fold(Point::ORIGIN, |sum, point| sum + point) * (length as f64).recip()
        };
        let middles: Vec<Point> = (0..aperture.window).step_by(length).map(middle).collect();
        let along = (elements.point(length - 1) - elements.point(0)).direction();
        let offsets: Vec<f64> =
            (0..length).map(|element| (elements.point(element) - middles[0]).dot(along)).collect();
        let moment = |order| offsets.iter().map(|t| t.powi(order)).sum::<f64>() / length as f64;
        let variances = [moment(2), (moment(4) - moment(2).powi(2)).max(0.0)];
        Self {
            middles: elements.moved_to(&middles),
            along,
            densities: variances.map(|variance| TAU * variance.sqrt() / PROFILE_STEP),
            offsets,
        }
    }

    /// Cells with the same kinship are alike along a line.
    fn kinship(&self, cell: &SourceCell) -> [i32; 2] {
        if self.offsets.len() == 1 {
            return [0, 0];
        }
        let axis = usize::from(self.along.z.abs() > self.along.x.abs());
        [cell.place[axis], self.profile_steps(&cell.source, Point::ORIGIN)[1] / 3]
    }

    /// slope = cos γ and bend = sin²γ/(2·r), for a source at the distance r and the angle γ from a line.
    fn profile_steps(&self, source: &Source, middle: Point) -> [i32; 2] {
        let nearness = source.coordinates[2] * self.middles.curvature();
        let direction = source.direction();
        let excess = nearness * middle.dot(middle) - 2.0 * direction.dot(middle);
        let ratio = (1.0 + nearness * excess).max(0.01).sqrt();
        let slope = (direction - middle * nearness).dot(self.along) / ratio;
        let bend = (1.0 - slope * slope) * nearness / (2.0 * ratio);
        [slope * self.densities[0], bend * self.densities[1]].map(|steps| steps.round() as i32)
    }

    fn profiles(&self, steps: &[[i32; 2]], ratio: f64) -> Matrix {
        let profile = |steps: &[i32; 2]| -> Vec<Complex32> {
            let [slope, bend] =
                [0, 1].map(|i| ratio * f64::from(steps[i]) / self.densities[i].max(1e-9));
            self.offsets.iter().map(|t| wrapped_phasor(slope * t - bend * t * t)).collect()
        };
        Matrix::from_rows(self.offsets.len(), steps.iter().map(profile))
    }
}

#[cfg(test)]
mod tests {
    use xlris_base::random::{Part, Purpose, Streams, complex_normals};
    use xlris_base::{dot, power};
    use xlris_codebook::Alphabet;
    use xlris_geometry::{Array, Band, Grid, Lattice, Layout, Span, Surface, Tiles};

    use super::*;
    use crate::cells::of_region;
    use xlris_link::{Geometric, ReadingKind};

    #[test]
    fn a_row_is_each_cells_exact_response_on_any_layout() {
        let lattice = |columns, rows| Lattice { columns, rows, pitch_m: 0.005, row_pitch_m: 0.006 };
        let spiral = |n: u8| {
            let (sine, cosine) = (2.4 * f64::from(n)).sin_cos();
            Point::new(cosine, 0.05 * sine, sine) * (0.004 * f64::from(n).sqrt())
        };
        let arrays = [
            Array::tiled(lattice(24, 16), Tiles { columns: 12, rows: 8, gap_m: 0.008 }),
            Array::on_lattice(lattice(4, 48)),
            Array::at(&(0..100).map(spiral).collect::<Vec<_>>(), 1, 2e-5),
        ];
        for array in arrays {
            let surface = Surface::of(array.unwrap(), Band::narrow(28.0).unwrap());
            let spans = [[-1.0, 1.0], [0.5, 2.0], [-0.5, 0.5]].map(|[a, b]| Span::between(a, b));
            let grid = Grid::cartesian(spans[0], spans[1], spans[2], 0.5).unwrap();
            let layout = Layout::radiating(surface, grid).unwrap();
            let site = Geometric::new(layout, Alphabet::continuous(), ReadingKind::Complex);
            let aperture = Aperture::new(&site, f64::INFINITY);
            let table =
                CellTable::new(&aperture, of_region(&aperture, site.layout().region(), 0.5));

            let mut rng = Streams::new(1, Purpose::Test).stream(Part::Noise, 0, 0);
            let excitation = complex_normals(&mut rng, aperture.window);
            let row: Vec<_> = table.respond(&excitation).collect();
            let mut error = 0.0;
            for (number, cell) in table.cells.iter().enumerate() {
                let response = aperture.elements.response(&cell.source, aperture.window);
                let ours = row[number / LANES].get(number % LANES);
                error += cell.share * (ours - dot(&response, &excitation)).norm_sqr();
            }
            assert!(error < 0.03 * power(&excitation), "{}", error / power(&excitation));
        }
    }
}
