//! A binary search with ever narrower beams.
//!
//! The authors' halves do not overlap, they cut both directions at once, and they find the range by
//! focused beams alone. Here the range is first cut like the directions.
//!
//! One wrong turn loses the user. That is common beside a direct path, on a 1-bit array with no
//! base station, and on a hollow layout such as a ring, which a chirp does not widen.

use xlris_base::{Invalid, argmax, within};
use xlris_codebook::PolarPoint;
use xlris_geometry::Span;
use xlris_geometry::directions::{Directions, beam_widths, span_of};
use xlris_link::{Geometric, Link, Probe, Result, Scheme};

const MAX_BUDGET: usize = 4096;
const SAMPLED_USERS: usize = 1 << 12;
/// This share of the users is left out at each end of the range. They would cost the rest levels.
const NEGLECTED_SHARE: f64 = 0.05;
/// The range is cut once its uncertainty is this many times the direction's, which would else be blurred.
const SPREAD_A_BEAM_WIDTH: f64 = 1.5;
/// Where the range is cut, the beams are this much wider than the cell, so that both cover it.
const WIDENING: f64 = 1.5;
/// The search aims to end at cells of this many beam widths.
const LAST_WIDTH: f64 = 0.6;
/// The default's levels beyond log₂N, which pay for the range and for the overlap.
const SPARE_LEVELS: usize = 2;
/// A cut keeps at most about this share. Pilots beyond that do more as repeats.
const MOST_KEPT: f64 = 0.67;
/// A level takes one in this many of the repeats that are left, so that the widest beams get most.
const REPEATS_DIVISOR: usize = 4;
/// The first focused sweep along a side takes steps of this many beam widths.
const SWEEP_STEP: f64 = 0.5;

/// The spans of x/r, z/r and the spread that the user may still be in.
type SearchBox = [Span; 3];
const SPREAD: usize = 2;

/// A hierarchy of diverging beams, after Li, Xu and Zhang, arXiv 2509.16035 and 2509.16055.
///
/// Each level cuts the cell's longest side, reads a beam for each half, and keeps the stronger.
/// Spare pilots then sweep focused beams around the last cell.
#[derive(Clone, Debug)]
pub struct MultiResolution {
    site: Geometric,
    root: SearchBox,
    /// What counts as one beam width along each side.
    units: [f64; 3],
    /// How often each level reads its two beams.
    repeats: Vec<usize>,
    /// The share of a side that a cut keeps. Above ½ the halves overlap, and a wrong turn can be undone.
    kept: f64,
    /// The sides that are long enough to be cut.
    sides: Vec<usize>,
    /// A focused sweep takes this many steps each way. With 0 there is none.
    reach: usize,
}

impl MultiResolution {
    /// The default `budget` is 2·log₂N + 4, or more where the users are very near.
    pub fn new(site: &Geometric, budget: Option<usize>) -> std::result::Result<Self, Invalid> {
        let layout = site.layout();
        let [sines, elevations] = Directions::of_users(layout).spans;
        let users = layout.region().spread_points(SAMPLED_USERS);
        let mut spreads =
            span_of(users.map(|user| PolarPoint::at(layout, user).spread), NEGLECTED_SHARE);
        // Two states cannot tell a channel from its conjugate, whose wave converges.
        if site.alphabet().weights().is_some_and(|states| states.len() == 2) {
            spreads.low = -spreads.high;
        }
        let root = [sines, elevations, spreads];
        let [across, up] = beam_widths(layout);
        let units = [across, up, SPREAD_A_BEAM_WIDTH];

        let halvings_of = |side: usize| (root[side].length() / units[side] / LAST_WIDTH).log2();
        let halvings: f64 = (0..3).map(|side| halvings_of(side).max(0.0)).sum();
        let usual = site.elements().next_power_of_two().ilog2() as usize + SPARE_LEVELS;
        let budget = budget.unwrap_or(2 * usual.max(halvings.ceil() as usize + SPARE_LEVELS));
        let pairs = within("budget", budget, 2..=MAX_BUDGET)? / 2;
        let levels = ((halvings / -MOST_KEPT.log2()).ceil() as usize).clamp(1, pairs);
        let kept = (-halvings / levels as f64).exp2().max(0.5);

        // Up to half of the spare pilots sweep each side twice.
        let mut spare = pairs - levels;
        let sides: Vec<usize> = (0..3).filter(|&side| halvings_of(side) > 0.0).collect();
        let most_in_a_sweep = spare / 2 / sides.len().max(1);
        let reach = most_in_a_sweep.saturating_sub(1) / 2;
        spare -= sweep_pilots(reach) * sides.len();

        let mut repeats = vec![1; levels];
        for count in &mut repeats {
            *count += spare.div_ceil(REPEATS_DIVISOR);
            spare -= *count - 1;
        }
        repeats[0] += spare;
        Ok(Self { site: site.clone(), root, units, repeats, kept, sides, reach })
    }

    /// The beam that focuses on the middle of one half of a cell, and diverges to fill its directions.
    fn probe(&self, cell: SearchBox, side: usize, is_upper: bool) -> Probe {
        let half = part(cell, side, is_upper, 0.5);
        // The nearer half's beam widens by converging, and the farther's by diverging. Each is then
        // out of focus for every user, and less so for those of its own half.
        let scale = match (side, is_upper) {
            (SPREAD, true) => -WIDENING,
            (SPREAD, false) => WIDENING,
            _ => 1.0,
        };
        let widths = [0, 1].map(|axis| {
            let width = half[axis].length();
            if width > self.units[axis] { scale * width } else { 0.0 }
        });
        Probe::Beam(self.site.focus(PolarPoint::of(middle(half)), widths))
    }

    /// Moves to the strongest focused beam along each side in turn, and again in steps that fill the gaps.
    fn swept(&self, mut place: [f64; 3], link: &mut Link) -> Result<[f64; 3]> {
        for step in [SWEEP_STEP, SWEEP_STEP / (self.reach + 1) as f64] {
            for &side in &self.sides {
                let mut places = vec![place; sweep_pilots(self.reach)];
                for (number, own) in places.iter_mut().enumerate() {
                    own[side] += (number as f64 - self.reach as f64) * step * self.units[side];
                }
                let focus = |&own| Probe::Beam(self.site.focus(PolarPoint::of(own), [0.0; 2]));
                let probes: Vec<Probe> = places.iter().map(focus).collect();
                place = places[link.sound(&probes)?.strongest()];
            }
        }
        Ok(place)
    }
}

impl Scheme for MultiResolution {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let mut cell = self.root;
        for &repeats in &self.repeats {
            let side = argmax((0..3).map(|side| (cell[side].length() / self.units[side]) as f32));
            let halves = [false, true].map(|is_upper| self.probe(cell, side, is_upper));
            let probes: Vec<Probe> = halves.iter().cycle().take(2 * repeats).cloned().collect();
            let readings = link.sound(&probes)?;
            let power =
                |half| (0..repeats).map(|pair| readings.power(2 * pair + half)).sum::<f32>();
            cell = part(cell, side, power(1) > power(0), self.kept);
        }
        let place = if self.reach > 0 { self.swept(middle(cell), link)? } else { middle(cell) };
        let place = PolarPoint::of(place);
        let layout = self.site.layout();
        link.locate(place.point(layout));
        Ok(self.site.best_probe(place, &self.site.optics().illumination(layout)))
    }

    fn budget(&self) -> Option<usize> {
        Some(2 * (self.repeats.iter().sum::<usize>() + sweep_pilots(self.reach) * self.sides.len()))
    }
}

fn sweep_pilots(reach: usize) -> usize {
    if reach == 0 { 0 } else { 2 * reach + 1 }
}

/// The lower or the upper `share` of a cell along one side.
fn part(mut cell: SearchBox, side: usize, is_upper: bool, share: f64) -> SearchBox {
    if is_upper {
        cell[side].low = cell[side].at_share(1.0 - share);
    } else {
        cell[side].high = cell[side].at_share(share);
    }
    cell
}

fn middle(cell: SearchBox) -> [f64; 3] {
    cell.map(|span| span.at_share(0.5))
}
