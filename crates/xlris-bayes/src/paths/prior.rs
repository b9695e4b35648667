//! Where a first path is expected, and where the next.

use num_complex::Complex32;
use xlris_base::simd::{ln, vectorised};
use xlris_geometry::Point;

use crate::cells::mirror_planes;
use crate::hypotheses::Hypotheses;
use crate::pack::{LANES, Lanes};
use crate::source::Source;
use crate::tuning;

/// Each cell's probability.
#[derive(Clone, Debug)]
pub(crate) struct CellPrior {
    pub shares: Vec<f32>,
    pub logs: Vec<Lanes>,
}

impl CellPrior {
    pub fn new(mut shares: Vec<f32>) -> Self {
        /// The logarithm for the padding between cells.
        const NEVER: f32 = -1e30;
        normalise(&mut shares, 1.0);
        let mut logs = shares.as_chunks::<LANES>().0.to_vec();
        vectorised(
            #[inline(always)]
            || {
                for log in logs.as_flattened_mut() {
                    *log = if *log > f32::MIN_POSITIVE { ln(*log) } else { NEVER };
                }
            },
        );
        Self { shares, logs }
    }

    /// A user anywhere in the region, and now and then a path from elsewhere.
    pub fn of_user(hypotheses: &Hypotheses) -> Self {
        Self::new(hypotheses.shares(tuning::OUTSIDE_SHARE))
    }

    /// Moves most of it to where an excitation of the window is strong, and to the cells around that.
    pub fn near(&self, hypotheses: &Hypotheses, excitation: &[Complex32]) -> Self {
        /// The share that stays, for a user who has gone elsewhere.
        const ELSEWHERE: f32 = 0.1;
        /// A user moves by about this share of its range.
        const STEP: f64 = 0.05;
        let row = hypotheses.row(excitation);
        let gain = |cell: usize| row[cell / LANES].get(cell % LANES).norm_sqr();
        let focus = hypotheses.brightest(&row).point();
        let mut lit = Vec::with_capacity(self.shares.len());
        let mut close = Vec::with_capacity(self.shares.len());
        for (number, (cell, share)) in hypotheses.cells().zip(&self.shares).enumerate() {
            let steps = (cell.source.point() - focus).norm() / (STEP * focus.norm());
            lit.push(share * gain(number));
            close.push(share * (1.0 + steps * steps).powi(-2) as f32);
        }
        let moved = (1.0 - ELSEWHERE) / 2.0;
        Self::new(mixture([(ELSEWHERE, self.shares.clone()), (moved, lit), (moved, close)]))
    }

    /// One more path beside those `found`: from anywhere, or mirrored in a wall, the floor or the ceiling.
    pub fn shares_of_echo(hypotheses: &Hypotheses, found: &[Source]) -> Vec<f32> {
        /// The share of the paths that are scattered within the region.
        const SCATTERERS_SHARE: f32 = 0.2;
        let anywhere = hypotheses.shares(1.0 - SCATTERERS_SHARE);
        let resolution = &hypotheses.aperture.resolution;
        let mut mirrored = vec![0.0; anywhere.len()];
        for source in found {
            let [across, up, _] = resolution.scales(source).map(|scale| scale.max(1.0));
            for normal in mirror_planes(source.direction()) {
                // Half a cell, and a degree for walls that are not quite square.
                let width = 0.5 * (normal.x / across).hypot(normal.z / up) + 0.02;
                let band = band(hypotheses, normal * width.recip(), &anywhere);
                let scale = band.iter().sum::<f32>().max(f32::MIN_POSITIVE).recip();
                for (mirrored, band) in mirrored.iter_mut().zip(band) {
                    *mirrored += band * scale;
                }
            }
        }
        mixture([(1.0 - tuning::MIRROR_SHARE, anywhere), (tuning::MIRROR_SHARE, mirrored)])
    }
}

/// The `shares`, times a bell of each cell's distance from a plane, in units of 1/|`normal`|.
fn band(hypotheses: &Hypotheses, normal: Point, shares: &[f32]) -> Vec<f32> {
    let normal = <[f64; 3]>::from(normal).map(|axis| axis as f32);
    let [x, y, z] = &hypotheses.directions;
    let mut band = shares.to_vec();
    for (((share, x), y), z) in band.iter_mut().zip(x).zip(y).zip(z) {
        let distance = normal[0] * x + normal[1] * y + normal[2] * z;
        let squared = distance * distance;
        *share /= 1.0 + squared * squared;
    }
    band
}

/// A direction that paths are expected from.
pub(crate) struct PriorLobe {
    pub source: Source,
    pub share: f32,
    /// The variance of a path about it along each axis, in squared radians of rms phase.
    pub variance: f64,
}

/// Each cell's share of some `lobes`, each of which is spread by (1 + distance²/6)⁻³.
pub(crate) fn density(hypotheses: &Hypotheses, lobes: &[PriorLobe]) -> Vec<f32> {
    let sizes = hypotheses.shares(0.5);
    let [across, _, up] = &hypotheses.directions;
    let mut density = vec![0.0; sizes.len()];
    let mut around = sizes.clone();
    for PriorLobe { source, share, variance } in lobes {
        let [u, v, _] = source.coordinates.map(|coordinate| coordinate as f32);
        let scales = hypotheses.aperture.resolution.scales(source);
        let [by_u, by_v, _] = scales.map(|scale| (scale / (6.0 * variance).sqrt()) as f32);
        let cells = around.iter_mut().zip(&sizes).zip(across.iter().zip(up));
        vectorised(
            #[inline(always)]
            move || {
                for ((around, size), (across, up)) in cells {
                    let spread = 1.0 + ((across - u) * by_u).powi(2) + ((up - v) * by_v).powi(2);
                    *around = size / (spread * spread * spread);
                }
            },
        );
        normalise(&mut around, *share);
        for (density, around) in density.iter_mut().zip(&around) {
            *density += around;
        }
    }
    density
}

/// Σ weight · shares, with each set of shares scaled to a sum of 1.
pub(crate) fn mixture<const COUNT: usize>(parts: [(f32, Vec<f32>); COUNT]) -> Vec<f32> {
    let mut sum = vec![0.0; parts[0].1.len()];
    for (weight, mut shares) in parts {
        normalise(&mut shares, weight);
        for (sum, share) in sum.iter_mut().zip(shares) {
            *sum += share;
        }
    }
    sum
}

fn normalise(shares: &mut [f32], total: f32) {
    let mut sums = [0.0; LANES];
    for lanes in shares.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            sums[lane] += lanes[lane];
        }
    }
    let scale = total / sums.iter().sum::<f32>().max(1e-30);
    for share in shares {
        *share *= scale;
    }
}
