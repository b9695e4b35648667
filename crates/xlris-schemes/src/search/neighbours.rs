//! Following a user from codeword to codeword.

use xlris_base::{Invalid, within};
use xlris_geometry::GridShape;
use xlris_link::{BookId, Link, Probe, Result, Scheme, Site};

use super::rectangle::Rectangle;

/// The neighbourhood is worked out for every step, so it stays far below a codebook's size.
const MOST_PILOTS: usize = 4096;

/// Sweeps a codebook once. From then on it probes the last codeword and its neighbours in the grid of
/// indices, and keeps the strongest. A user whom it has lost is found only by chance.
#[derive(Clone, Debug)]
pub struct Neighbours {
    book: BookId,
    shape: GridShape,
    budget: usize,
}

impl Neighbours {
    /// With `budget` pilots in each later step, the last codeword's among them.
    pub fn new(site: &Site, book: BookId, budget: usize) -> std::result::Result<Self, Invalid> {
        site.codewords(book)?;
        let mut shape = site.shape();
        if book == BookId::Far {
            let outline = site.geometric()?.layout().array().outline();
            shape = GridShape { x: outline.rows, y: outline.columns };
        }
        Ok(Self { book, shape, budget: within("budget", budget, 2..=MOST_PILOTS)? })
    }

    /// The other cells of the smallest square about `centre` that has enough for the budget, the
    /// nearest first.
    fn around(&self, centre: u32) -> Vec<u32> {
        let (x, y) = self.shape.cell(centre);
        let wanted = self.budget.min(self.shape.points());
        let square = |reach: usize| Rectangle::around(centre, [reach; 2], self.shape);
        let mut reach = 1;
        while square(reach).x.len() * square(reach).y.len() < wanted {
            reach += 1;
        }
        let mut cells = Vec::new();
        for s_y in square(reach).y {
            cells.extend(square(reach).x.map(|s_x| (s_x, s_y)));
        }
        cells.sort_by_key(|&(s_x, s_y)| s_x.abs_diff(x).pow(2) + s_y.abs_diff(y).pow(2));
        cells[1..].iter().map(|&(s_x, s_y)| self.shape.index(s_x, s_y)).collect()
    }
}

impl Scheme for Neighbours {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let last = match link.previous() {
            Some(&Probe::Word(book, index)) if book == self.book => index,
            _ => return Ok(Probe::Word(self.book, link.strongest_in_sweep(self.book)?)),
        };
        // A budget too small for them all takes the neighbours in turn.
        let around = self.around(last);
        let count = (self.budget - 1).min(around.len());
        let mut probes = vec![Probe::Word(self.book, last)];
        for turn in 0..count {
            probes
                .push(Probe::Word(self.book, around[(link.step() * count + turn) % around.len()]));
        }
        let strongest = link.sound(&probes)?.strongest();
        Ok(probes.swap_remove(strongest))
    }

    fn budget(&self) -> Option<usize> {
        Some(self.budget)
    }

    fn first_budget(&self) -> Option<usize> {
        None
    }

    fn uses_previous(&self) -> bool {
        true
    }
}
