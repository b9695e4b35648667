//! The two-level search of the paper's reference 25.

use serde::{Deserialize, Serialize};
use xlris_codebook::{Beam, Probe};
use xlris_geometry::{Invalid, MAX_GRID_POINTS, within};

use super::lattice::Block;
use crate::{Link, MAX_PILOTS, Result, Scheme, Site};

/// The size of the first level's blocks, or a budget to fit them to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HierarchicalSettings {
    /// Cells along x in a block; 2 unless there is a budget.
    pub block_x: Option<usize>,
    /// Cells along y in a block; 5 unless there is a budget.
    pub block_y: Option<usize>,
    /// Pilots for both levels. Half go to the blocks, and the rest are spread over the winner.
    pub budget: Option<usize>,
}

impl HierarchicalSettings {
    /// Fills in the paper's blocks where there is no budget.
    pub fn resolve(&mut self) -> std::result::Result<(), Invalid> {
        match self.budget {
            Some(_) if self.block_x.or(self.block_y).is_some() => {
                return Err(Invalid::new(
                    "budget",
                    "sets the blocks' size: remove it, or `block_x` and `block_y`",
                ));
            }
            Some(budget) => within("budget", budget, 2..=MAX_PILOTS)?,
            None => {
                within("block_x", *self.block_x.get_or_insert(2), 1..=MAX_GRID_POINTS)?;
                within("block_y", *self.block_y.get_or_insert(5), 1..=MAX_GRID_POINTS)?
            }
        };
        Ok(())
    }
}

/// Probes the centre of each block of cells, then the cells of the strongest block.
#[derive(Clone, Debug)]
pub struct Hierarchical {
    blocks: Vec<Block>,
    centres: Vec<Probe>,
    budget: Option<usize>,
}

impl Hierarchical {
    /// Focuses on each block's true centre where it can, and takes its middle codeword elsewhere.
    pub fn new(
        site: &Site,
        mut settings: HierarchicalSettings,
    ) -> std::result::Result<Self, Invalid> {
        settings.resolve()?;
        let (shape, whole) = (site.shape(), Block::whole(site.shape()));
        let blocks = match settings.budget {
            Some(budget) => whole.split(budget.div_ceil(2)),
            None => whole.tiles(settings.block_x.unwrap_or(1), settings.block_y.unwrap_or(1)),
        };
        let layout = site.layout().filter(|layout| {
            site.takes_beams() && !site.has_own_codebook() && layout.grid().axes()[2].cells == 1
        });
        let centre = |block: &Block| match layout {
            Some(layout) => {
                let cells = [
                    (block.x.start + block.x.end) as f64 / 2.0,
                    (block.y.start + block.y.end) as f64 / 2.0,
                    0.5,
                ];
                Probe::Beam(
                    site.alphabet()
                        .round(&Beam::phase_of(layout.focus_on(layout.grid().point_at(cells)))),
                )
            }
            None => Probe::near(block.middle(shape)),
        };
        Ok(Self { centres: blocks.iter().map(centre).collect(), blocks, budget: settings.budget })
    }
}

impl Scheme for Hierarchical {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let coarse = link.sound(&self.centres)?;
        let winner = coarse.strongest();
        let parts = match self.budget {
            Some(budget) => self.blocks[winner].split(budget - self.centres.len()),
            None => self.blocks[winner].tiles(1, 1),
        };
        let cells: Vec<Probe> =
            parts.iter().map(|part| Probe::near(part.middle(link.site().shape()))).collect();
        let fine = link.sound(&cells)?;
        // A budget may leave the block's centre out of the second round.
        let centre_wins =
            self.budget.is_some() && coarse.power(winner) > fine.power(fine.strongest());
        Ok(if centre_wins { &self.centres[winner] } else { &cells[fine.strongest()] }.clone())
    }

    fn budget(&self) -> Option<usize> {
        self.budget
    }
}
