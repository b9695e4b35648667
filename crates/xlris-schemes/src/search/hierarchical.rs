//! The two-level search of the paper's reference 25.

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, within};
use xlris_geometry::MAX_GRID_POINTS;
use xlris_link::{Beam, Link, MAX_PILOTS, Probe, Result, Scheme, SchemeMemory, Site};

use super::rectangle::Rectangle;

/// The size of the first level's blocks, or a budget to fit them to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HierarchicalConfig {
    /// Cells along x in a block; 2, or 4 with `overlap`, unless there is a budget.
    pub block_x: Option<usize>,
    /// Cells along y in a block; 5, or 4 with `overlap`, unless there is a budget.
    pub block_y: Option<usize>,
    /// Pilots for both levels. Half go to the blocks, and the rest are spread over the winner.
    pub budget: Option<usize>,
    /// As in the code of Wei, Dai et al.: read each block's middle codeword, and then all within half
    /// a block of the strongest, which may stay the answer.
    pub overlap: Option<bool>,
}

impl HierarchicalConfig {
    /// Fills in the paper's blocks where there is no budget.
    pub fn resolve(&mut self) -> std::result::Result<(), Invalid> {
        let overlap = self.overlap == Some(true);
        let [across, along] = if overlap { [4, 4] } else { [2, 5] };
        match self.budget {
            Some(_) if overlap => {
                return Err(Invalid::new("budget", "does not go with `overlap`: remove one"));
            }
            Some(_) if self.block_x.or(self.block_y).is_some() => {
                return Err(Invalid::new(
                    "budget",
                    "sets the blocks' size: remove it, or `block_x` and `block_y`",
                ));
            }
            Some(budget) => within("budget", budget, 2..=MAX_PILOTS)?,
            None => {
                within("block_x", *self.block_x.get_or_insert(across), 1..=MAX_GRID_POINTS)?;
                within("block_y", *self.block_y.get_or_insert(along), 1..=MAX_GRID_POINTS)?
            }
        };
        Ok(())
    }
}

/// Probes the centre of each block of cells, then the cells of the strongest block.
#[derive(Clone, Debug)]
pub struct Hierarchical {
    blocks: Vec<Rectangle>,
    centres: Vec<Probe>,
    budget: Option<usize>,
    overlap: bool,
}

impl Hierarchical {
    /// Focuses on each block's true centre where it can, and takes its middle codeword elsewhere.
    pub fn new(site: &Site, mut config: HierarchicalConfig) -> std::result::Result<Self, Invalid> {
        config.resolve()?;
        let whole = Rectangle::whole(site.shape());
        let size = [config.block_x, config.block_y].map(|cells| cells.unwrap_or(1));
        let mut blocks = match config.budget {
            Some(budget) => whole.split(budget.div_ceil(2)),
            None => whole.parts_of_size(size[0], size[1]),
        };
        let overlap = config.overlap == Some(true);
        let mut centres = Vec::with_capacity(blocks.len());
        for block in &mut blocks {
            if overlap {
                let middle = block.middle(site.shape());
                centres.push(Probe::near(middle));
                *block = Rectangle::around(middle, size.map(|cells| cells / 2), site.shape());
            } else {
                centres.push(centre(site, block));
            }
        }
        Ok(Self { blocks, centres, budget: config.budget, overlap })
    }

    /// Its memory: a beam for each block of a [resolved](HierarchicalConfig::resolve) config.
    pub fn memory(site: &Site, config: &HierarchicalConfig) -> SchemeMemory {
        let codewords = site.shape().points();
        let block = config.block_x.unwrap_or(1) * config.block_y.unwrap_or(1);
        let blocks = config.budget.unwrap_or(codewords / block).min(codewords);
        SchemeMemory::of_beams(blocks, site.geometric().map_or(0, |site| site.elements()))
    }
}

/// A block has a centre in space only where the codebook focuses on a grid of one layer.
fn centre(site: &Site, block: &Rectangle) -> Probe {
    match site {
        Site::Geometric(site)
            if !site.has_own_codebook() && site.layout().grid().axes()[2].cells == 1 =>
        {
            let x = (block.x.start + block.x.end) as f64 / 2.0;
            let y = (block.y.start + block.y.end) as f64 / 2.0;
            let focus = site.layout().focus_on(site.layout().grid().point_at([x, y, 0.5]));
            Probe::Beam(site.alphabet().round(&Beam::phase_of(focus)))
        }
        _ => Probe::near(block.middle(site.shape())),
    }
}

impl Scheme for Hierarchical {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let coarse = link.sound(&self.centres)?;
        let winner = coarse.strongest();
        let parts = match self.budget {
            Some(budget) => self.blocks[winner].split(budget - self.centres.len()),
            None => self.blocks[winner].parts_of_size(1, 1),
        };
        let cells: Vec<Probe> =
            parts.iter().map(|part| Probe::near(part.middle(link.site().shape()))).collect();
        let fine = link.sound(&cells)?;
        // A budget may leave the block's centre out of the second round.
        let may_stay = self.overlap || self.budget.is_some();
        if may_stay && coarse.power(winner) > fine.power(fine.strongest()) {
            return Ok(self.centres[winner].clone());
        }
        Ok(cells[fine.strongest()].clone())
    }

    fn budget(&self) -> Option<usize> {
        self.budget
    }
}
