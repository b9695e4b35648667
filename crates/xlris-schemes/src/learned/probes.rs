//! The probes of a learned scheme's first round.

use xlris_codebook::{BookId, Matrix, Probe, argmax};
use xlris_geometry::{Invalid, within};

use crate::Site;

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
        Ok(Self { book: BookId::Far, indices: (0..site.for_beams()?.1.far.len() as u32).collect() })
    }

    /// The paper's (30): near codewords D − 1, 2D − 1, …, with D = `every`.
    pub fn every(site: &Site, every: usize) -> Result<Self, Invalid> {
        let points = site.shape().points();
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
        let mut slots = Vec::new();
        if let Ok((_, books)) = site.for_beams() {
            let mut covered = vec![0.0f32; distinct.len()];
            while slots.len() < count {
                let slot = argmax(covered.iter().map(|coverage| -coverage));
                let conjugate =
                    books.near.beam(distinct[slot]).weights().iter().map(|w| w.conj()).collect();
                let overlaps = books.near.responses(&Matrix::new(books.near.elements(), conjugate));
                covered
                    .iter_mut()
                    .zip(overlaps.values())
                    .for_each(|(coverage, overlap)| *coverage += overlap.norm_sqr());
                covered[slot] = f32::INFINITY;
                slots.push(slot);
            }
        } else {
            let share = |part: usize| (part as f64 * 0.618_033_988_749_895 + 0.5).fract();
            let edge = |part: usize| part * distinct.len() / count;
            slots.extend((0..count).map(|part| {
                edge(part) + (share(part) * (edge(part + 1) - edge(part)) as f64) as usize
            }));
        }
        slots.sort_unstable();
        Self { book: BookId::Near, indices: slots.into_iter().map(|slot| distinct[slot]).collect() }
    }

    /// The codewords as probes.
    pub fn probes(&self) -> Vec<Probe> {
        self.indices.iter().map(|&index| Probe::Word(self.book, index)).collect()
    }
}
