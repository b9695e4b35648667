//! Direction first, then range.
//!
//! On a planar surface it takes a median along each axis. The first round's strongest beam competes
//! in place of the authors' outermost ring, which their Algorithm 1 reads again for each candidate.

use xlris_base::{Invalid, within};
use xlris_geometry::directions::{Directions, middle_index};
use xlris_link::{Link, Probe, Readings, Result, Scheme, SchemeMemory};

use super::polar::Polar;

/// The most directions that a second round may try.
pub const MAX_CANDIDATES: usize = 1000;

/// Zhang, Wu and You, arXiv 2209.14798. A near user is heard by a run of far beams, whose middle is its
/// direction. So sweep the far beams, and then the rings of the few directions in that middle.
#[derive(Clone, Debug)]
pub struct TwoPhase {
    polar: Polar,
    far: Vec<Probe>,
    candidates: usize,
}

impl TwoPhase {
    /// Tries the rings of `candidates` directions.
    pub fn new(polar: Polar, candidates: usize) -> std::result::Result<Self, Invalid> {
        let candidates = within("candidates", candidates, 1..=MAX_CANDIDATES)?;
        Ok(Self { far: polar.far_probes(), polar, candidates })
    }

    /// Its memory: a beam for each direction.
    pub fn memory(polar: &Polar) -> SchemeMemory {
        SchemeMemory::of_beams(polar.directions(), polar.site.elements())
    }
}

impl Scheme for TwoPhase {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let directions = &self.polar.directions;
        let coarse = link.sound(&self.far)?;
        let best = coarse.strongest();
        let middle = [0, 1].map(|axis| dominant_median(directions, &coarse, axis));

        let mut rings = Vec::new();
        for direction in directions.around(middle, self.candidates) {
            // The first round has already read each direction's focus at infinity.
            rings.extend(self.polar.along(direction).skip(1).map(|place| self.polar.probe(place)));
        }
        let fine = link.sound(&rings)?;
        if fine.is_empty() || fine.power(fine.strongest()) <= coarse.power(best) {
            return Ok(self.far[best].clone());
        }
        Ok(rings.swap_remove(fine.strongest()))
    }
}

/// The median of the beams within 3 dB of the strongest, among those of its row or of its column.
fn dominant_median(directions: &Directions, sweep: &Readings, axis: usize) -> usize {
    let best = sweep.strongest();
    let mut cell = directions.cell(best);
    let mut dominant = Vec::new();
    for index in 0..directions.shape()[axis] {
        cell[axis] = index;
        if sweep.power(directions.number(cell)) >= sweep.power(best) / 2.0 {
            dominant.push(index);
        }
    }
    middle_index(dominant)
}
