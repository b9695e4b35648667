//! Dividing the places that a path may come from into cells that the window can tell apart.

use std::collections::HashMap;

use xlris_geometry::{Point, Region};

use crate::aperture::Aperture;
use crate::source::{Covariance, Source, add_outer};
use crate::tuning;

/// A set of places is sampled this often for each element of the window, within [`SAMPLES`].
const SAMPLES_AN_ELEMENT: usize = 96;
const SAMPLES: [usize; 2] = [1 << 14, 1 << 19];
/// The lightest cells are left out, up to this share of the region and of the half space. They lie
/// next to the surface, where each place needs a cell of its own.
const NEGLECTED_IN_REGION: f64 = 0.001;
const NEGLECTED_OUTSIDE: f64 = 0.03;
/// One in this many paths from outside is a user who strays, by up to this share of the half space.
const STRAYS: usize = 7;
const STRAYING: f64 = 0.25;
/// An echo has come up to this many times as far as a line of sight.
const LONGEST_DETOUR: f64 = 4.0;

/// Some neighbouring places, for which their mean stands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SourceCell {
    pub source: Source,
    /// The covariance of its places' coordinates.
    pub spread: Covariance,
    /// Its share of the set that was divided.
    pub share: f32,
    /// Its numbers along u, v and κ.
    pub place: [i32; 3],
}

/// The cells of the users' region, with edges of `step` radians of rms phase.
pub(crate) fn of_region(aperture: &Aperture, region: &Region, step: f64) -> Vec<SourceCell> {
    let users = region.spread_points(sample_count(aperture));
    divide(aperture, users.map(|user| aperture.source_at(user)), step, NEGLECTED_IN_REGION)
}

/// The cells that echoes, and users who are not where they should be, may lie in.
///
/// With a `spill` of 1 they cover the half space. Less draws them in towards the region.
/// They pass u² + v² = 1, since an echo on the base station's hop shifts a path's u and v.
pub(crate) fn around_region(aperture: &Aperture, region: &Region, spill: f64) -> Vec<SourceCell> {
    let users = region.spread_points(sample_count(aperture));
    let echoes = users.enumerate().map(|(number, user)| {
        // Irrational steps cover a cube evenly, and alias with no other sequence.
        let [across, up, detour] = [2f64, 3.0, 7.0].map(|n| (number as f64 * n.sqrt()).fract());
        let spill = if number % STRAYS == 0 { spill.min(STRAYING) } else { spill };
        let mut source = aperture.source_at(user);
        let [u, v, nearness] = &mut source.coordinates;
        *u += spill * (2.0 * across - 1.0 - *u);
        *v += spill * (2.0 * up - 1.0 - *v);
        *nearness /= LONGEST_DETOUR.powf(spill * detour);
        source
    });
    divide(aperture, echoes, tuning::OUTER_CELL_PHASE, NEGLECTED_OUTSIDE)
}

fn sample_count(aperture: &Aperture) -> usize {
    (SAMPLES_AN_ELEMENT * aperture.window).clamp(SAMPLES[0], SAMPLES[1])
}

/// The sums over one cell's samples, counted from its first.
struct CellSums {
    first: Source,
    count: f64,
    sum: [f64; 3],
    squares: Covariance,
}

/// The heaviest cells come first.
fn divide(
    aperture: &Aperture,
    sources: impl Iterator<Item = Source>,
    step: f64,
    neglected: f64,
) -> Vec<SourceCell> {
    let is_flat = aperture.elements.y.iter().all(|y| y.abs() < 1e-3);
    let mut tallies: HashMap<([i32; 3], bool), CellSums> = HashMap::new();
    let mut total = 0.0;
    for source in sources {
        let scales = aperture.resolution.scales(&source);
        let [u, v, nearness] = [0, 1, 2].map(|i| source.coordinates[i] * scales[i] / step);
        let place = [u.round() as i32, v.round() as i32, nearness as i32];
        let empty = CellSums { first: source, count: 0.0, sum: [0.0; 3], squares: [[0.0; 3]; 3] };
        let tally = tallies.entry((place, source.is_behind && !is_flat)).or_insert(empty);
        let offset = source.offset_from(&tally.first);
        tally.first.is_behind &= source.is_behind;
        tally.count += 1.0;
        tally.sum = std::array::from_fn(|axis| tally.sum[axis] + offset[axis]);
        add_outer(&mut tally.squares, 1.0, offset);
        total += 1.0;
    }
    let mut tallies: Vec<_> = tallies.into_iter().collect();
    // Of equally light cells the nearest go first.
    tallies.sort_by_key(|((place, side), tally)| (-tally.count as i64, place[2], *place, *side));

    let mut cells = Vec::new();
    let mut left = total;
    for ((place, _), tally) in tallies {
        if left <= neglected * total {
            break;
        }
        left -= tally.count;
        let mean = tally.sum.map(|sum| sum / tally.count);
        let mut spread = tally.squares.map(|row| row.map(|sum| sum / tally.count));
        add_outer(&mut spread, -1.0, mean);
        let coordinates = std::array::from_fn(|axis| tally.first.coordinates[axis] + mean[axis]);
        let source = Source { coordinates, ..tally.first };
        cells.push(SourceCell { source, spread, share: (tally.count / total) as f32, place });
    }
    cells
}

/// The unit normals of the planes that hold a direction and one of the axes.
///
/// A wall, floor or ceiling mirrors one coordinate, so a path's echo in it stays in such a plane.
pub(crate) fn mirror_planes(direction: Point) -> [Point; 3] {
    let Point { x, y, z } = direction;
    [Point::new(0.0, z, -y), Point::new(z, 0.0, -x), Point::new(y, -x, 0.0)].map(Point::direction)
}
