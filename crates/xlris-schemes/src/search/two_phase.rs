//! Direction first, then range.

use xlris_codebook::Probe;
use xlris_geometry::{Invalid, within};

use super::polar::{Polar, level_beam};
use crate::{Link, Result, Scheme, Site};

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
    pub fn new(site: &Site, polar: Polar, candidates: usize) -> std::result::Result<Self, Invalid> {
        let layout = site.for_beams()?.0;
        let beam = |(sine, elevation)| {
            Probe::Beam(site.alphabet().round(&level_beam(layout, sine, elevation, 0.0)))
        };
        Ok(Self {
            far: polar.fan.directions().map(beam).collect(),
            polar,
            candidates: within("candidates", candidates, 1..=1000)?,
        })
    }
}

impl Scheme for TwoPhase {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let (layout, sines) = (link.site().for_beams()?.0, self.polar.fan.sines());
        let coarse = link.sound(&self.far)?;
        let (best, threshold) = (coarse.strongest(), coarse.power(coarse.strongest()) / 2.0);
        let row = best / sines.len();
        let dominant: Vec<usize> = (0..sines.len())
            .filter(|column| coarse.power(row * sines.len() + column) >= threshold)
            .collect();
        let middle = dominant.get(dominant.len() / 2).copied().unwrap_or(0);
        let columns =
            (middle.saturating_sub(self.candidates / 2)..sines.len()).take(self.candidates);
        let rings = columns.flat_map(|column| {
            self.polar.focused(layout, (sines[column], self.polar.fan.elevations()[row]))
        });
        let mut probes: Vec<Probe> = rings.map(Probe::Beam).collect();
        let fine = link.sound(&probes)?;
        // The first round has already read each direction's focus at infinity.
        let is_nearer = !fine.is_empty() && fine.power(fine.strongest()) > coarse.power(best);
        Ok(if is_nearer { probes.swap_remove(fine.strongest()) } else { self.far[best].clone() })
    }
}
