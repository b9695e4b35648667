//! The probes of a learned scheme's first round.

use xlris_base::{Invalid, Matrix, argmax, within};
use xlris_codebook::{BookId, Codebook};

use crate::probe::Probe;
use crate::site::Site;

/// Codewords of one book, in the order in which they are probed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Words {
    /// Their book.
    pub book: BookId,
    /// Their indices.
    pub indices: Vec<u32>,
}

impl Words {
    /// Every far codeword.
    pub fn far(site: &Site) -> Result<Self, Invalid> {
        Ok(Self { book: BookId::Far, indices: (0..site.codewords(BookId::Far)? as u32).collect() })
    }

    /// The paper's (30): near codewords D − 1, 2D − 1, …, with D = `every`.
    pub fn every(site: &Site, every: usize) -> Result<Self, Invalid> {
        let points = site.codewords(BookId::Near)?;
        let first = within("every", every, 1..=points)? - 1;
        Ok(Self {
            book: BookId::Near,
            indices: (first as u32..points as u32).step_by(every).collect(),
        })
    }

    /// At most `count` distinct near codewords that are spread over the codebook.
    ///
    /// Where the phases are known, each next one is the codeword that those before it cover least.
    /// Elsewhere they follow the golden ratio, which cannot alias with the grid of indices.
    pub fn spread(site: &Site, count: usize) -> Self {
        let distinct = site.distinct();
        let count = count.min(distinct.len());
        let mut slots = match site {
            Site::Geometric(site) => least_covered(&site.books().near, count),
            Site::Indexed(_) => golden_steps(distinct.len(), count),
        };
        slots.sort_unstable();
        Self { book: BookId::Near, indices: slots.into_iter().map(|slot| distinct[slot]).collect() }
    }

    /// The codewords as probes.
    pub fn probes(&self) -> Vec<Probe> {
        self.indices.iter().map(|&index| Probe::Word(self.book, index)).collect()
    }
}

/// Positions among the distinct codewords: each is the w with the least Σ|wᴴv|² over those v before it.
fn least_covered(book: &Codebook, count: usize) -> Vec<usize> {
    let mut coverage = vec![0.0f32; book.distinct().len()];
    let mut slots = Vec::with_capacity(count);
    while slots.len() < count {
        let slot = argmax(coverage.iter().map(|covered| -covered));
        let beam = book.beam(book.distinct()[slot]);
        let conjugate = beam.weights().iter().map(|w| w.conj()).collect();
        let overlaps = book.responses(&Matrix::new(book.elements(), conjugate));
        for (covered, overlap) in coverage.iter_mut().zip(overlaps.distinct(0)) {
            *covered += overlap.norm_sqr();
        }
        coverage[slot] = f32::INFINITY;
        slots.push(slot);
    }
    slots
}

/// One position from each of `count` equal stretches of 0…`total`.
fn golden_steps(total: usize, count: usize) -> Vec<usize> {
    const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
    let edge = |part: usize| part * total / count;
    let mut slots = Vec::with_capacity(count);
    for part in 0..count {
        let share = (part as f64 * GOLDEN_RATIO + 0.5).fract();
        slots.push(edge(part) + (share * (edge(part + 1) - edge(part)) as f64) as usize);
    }
    slots
}
