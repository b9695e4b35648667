//! Numbered sets of beams.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use num_complex::Complex32;
use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, Matrix, inner, power, strongest};
use xlris_geometry::{Layout, Surface};

use crate::alphabet::Alphabet;
use crate::argmax_bound::{ArgmaxBound, ROUNDING};
use crate::beam::Beam;
use crate::blocks::{Blocks, KEPT_WEIGHTS};
use crate::bounded_sweep::BoundedSweep;
use crate::codewords::{Codewords, PRODUCTS_A_CODEWORD, Rule};
use crate::elimination::survivors;
use crate::numbering::Numbering;

/// A large book finds this many labels by elimination. For more, its bounds repay their making.
const FEW_LABELS: usize = 48;
/// An elimination takes as long to make its codewords as to meet so many more channels.
const LABELS_AN_ELIMINATION: usize = 4;

/// Which codebook an index belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum BookId {
    /// The book that `gain` is measured against: the near-field one, a recording's, or the user's own.
    Near,
    /// The far-field one.
    Far,
}

/// Codewords for N elements, rounded to the hardware's states. Identical ones are held once.
#[derive(Debug)]
pub struct Codebook {
    codewords: Codewords,
    numbering: Numbering,
    blocks: Blocks,
    bound: OnceLock<ArgmaxBound>,
    /// The labels that have been asked for. It changes how they are found, and never which they are.
    asked: AtomicUsize,
}

impl Codebook {
    /// The paper's (14): codeword i is √N·conj(c(pᵢ)) for grid point pᵢ.
    pub fn near(layout: &Layout, alphabet: &Alphabet) -> Self {
        let numbering = Numbering::new(&layout.representatives());
        Self::new(Rule::Near(Box::new(layout.clone())), alphabet, numbering)
    }

    /// The paper's (13): codeword i·N2 + k is conj(b(θᵢ, θ'ₖ)), with θᵢ = (2i + 1 − N1)/N1 and θ'ₖ
    /// likewise. N1 and N2 are those of the array's outline.
    pub fn far(surface: &Surface, alphabet: &Alphabet) -> Self {
        Self::plane_waves(surface, None, alphabet)
    }

    /// As [`Self::far`], and its codewords undo the layout's calibration.
    pub fn calibrated_far(layout: &Layout, alphabet: &Alphabet) -> Self {
        let ones = vec![Complex32::ONE; layout.surface().elements()];
        let phases = layout.calibration().map(|_| layout.calibrated(ones));
        Self::plane_waves(layout.surface(), phases, alphabet)
    }

    fn plane_waves(surface: &Surface, phases: Option<Vec<Complex32>>, alphabet: &Alphabet) -> Self {
        let outline = surface.array().outline();
        let numbering = Numbering::all_distinct(outline.columns * outline.rows);
        Self::new(Rule::Far(Box::new(surface.clone()), phases), alphabet, numbering)
    }

    /// The user's own codewords: at least one, and all of one length.
    pub fn given(beams: Arc<[Beam]>, alphabet: &Alphabet) -> Result<Self, Invalid> {
        let length = |beam: &Beam| beam.weights().len();
        let elements = beams.first().map_or(0, length);
        if elements == 0 || beams.iter().any(|beam| length(beam) != elements) {
            return Err(Invalid::new("codebook", "needs one or more codewords of one length"));
        }
        let numbering = Numbering::all_distinct(beams.len());
        Ok(Self::new(Rule::Given(beams), alphabet, numbering))
    }

    fn new(rule: Rule, alphabet: &Alphabet, numbering: Numbering) -> Self {
        let codewords = Codewords { rule, alphabet: alphabet.clone() };
        let asked = AtomicUsize::new(0);
        Self { codewords, numbering, blocks: Blocks::default(), bound: OnceLock::new(), asked }
    }

    /// The number of codewords.
    #[expect(clippy::len_without_is_empty, reason = "a codebook is never empty")]
    pub fn len(&self) -> usize {
        self.numbering.indices()
    }

    /// N, the length of a codeword.
    pub fn elements(&self) -> usize {
        self.codewords.elements()
    }

    /// The indices of the distinct codewords, rising. Labels are always among them.
    pub fn distinct(&self) -> &[u32] {
        &self.numbering.distinct
    }

    /// Codeword `index`.
    pub fn beam(&self, index: u32) -> Beam {
        self.codewords.beam(self.numbering.codeword(index))
    }

    /// Some of the codewords, for products with those alone.
    pub fn select(&self, indices: &[u32]) -> Selection {
        let chosen: Vec<u32> =
            indices.iter().map(|&index| self.numbering.codeword(index)).collect();
        Selection(Self::new(
            self.codewords.rule.clone(),
            &self.codewords.alphabet,
            Numbering::new(&chosen),
        ))
    }

    /// Γᵀh for each channel h (a row of N) and each codeword Γ.
    pub fn responses(&self, channels: &Matrix) -> Responses<'_> {
        let values = self.blocks.product(&self.codewords, self.distinct(), channels);
        Responses { numbering: &self.numbering, values }
    }

    /// For each channel c (a row of N), the index of the codeword that maximises |Γᵀc|.
    pub fn labels(&self, channels: &Matrix) -> Vec<u32> {
        let distinct = self.distinct();
        let Some(contenders) = self.contenders(channels) else {
            let responses = self.responses(channels);
            return responses.values.rows().map(|row| distinct[strongest(row)]).collect();
        };
        let mut labels = Vec::with_capacity(channels.height());
        for (channel, slots) in channels.rows().zip(contenders) {
            let mut best = 0;
            if slots.len() > 1 {
                let beams = slots.iter().map(|&slot| self.codewords.beam(distinct[slot as usize]));
                best = strongest(&beams.map(|beam| beam.response(channel)).collect::<Vec<_>>());
            }
            labels.push(distinct[slots[best] as usize]);
        }
        labels
    }

    /// Says that about `count` labels will be asked for, so that many are found the quick way from
    /// the start. It changes no label.
    pub fn expect_labels(&self, count: usize) {
        if count > FEW_LABELS {
            self.asked.fetch_max(FEW_LABELS, Ordering::Relaxed);
        }
    }

    /// For each channel, the slots that bounds leave in doubt, unless a product with all is quicker.
    fn contenders(&self, channels: &Matrix) -> Option<Vec<Vec<u32>>> {
        let Rule::Near(layout) = &self.codewords.rule else { return None };
        let count = self.distinct().len();
        let is_large = count * self.elements() > KEPT_WEIGHTS;
        let work = channels.height() + LABELS_AN_ELIMINATION;
        let asked = self.asked.fetch_add(work, Ordering::Relaxed) + work;
        let contenders = if is_large && asked <= FEW_LABELS && self.bound.get().is_none() {
            survivors(layout, &self.codewords.alphabet, self.distinct(), channels)
        } else {
            self.bound()?.contenders(channels)
        };
        let to_make: usize = contenders.iter().map(|slots| slots.len() - 1).sum();
        if to_make <= count * (1 + channels.height() / PRODUCTS_A_CODEWORD) {
            return Some(contenders);
        }
        // The product rounds otherwise, and both ways of a large book must break a tie alike.
        is_large.then(|| self.ties(channels))
    }

    /// For each channel, the slots whose responses are the strongest to within their rounding.
    fn ties(&self, channels: &Matrix) -> Vec<Vec<u32>> {
        let mut ties = Vec::new();
        for (channel, responses) in channels.rows().zip(self.responses(channels).values.rows()) {
            let best = strongest(responses);
            let margin = ROUNDING * (self.elements() as f32 * power(channel)).sqrt();
            let least = responses[best].norm() - margin;
            let is_tied = |&slot: &usize| slot == best || responses[slot].norm() > least;
            ties.push((0..responses.len()).filter(is_tied).map(|slot| slot as u32).collect());
        }
        ties
    }

    /// For each channel (a row of N), a way to a noisy sweep's strongest reading that spares
    /// [`Self::responses`]. There are none where those would be quicker, as the channels alone decide.
    pub fn bounded_sweeps(&self, channels: &Matrix) -> Option<Vec<BoundedSweep<'_>>> {
        let bound = self.bound()?;
        let mut sweeps = BoundedSweep::each(bound, &self.codewords, &self.numbering, channels);
        if BoundedSweep::pay(&mut sweeps) { Some(sweeps) } else { None }
    }

    fn bound(&self) -> Option<&ArgmaxBound> {
        let Rule::Near(layout) = &self.codewords.rule else { return None };
        Some(self.bound.get_or_init(|| ArgmaxBound::new(layout, &self.codewords, &self.numbering)))
    }

    /// The index of the codeword that is `beam`, to the rounding of a text file, if one is.
    pub fn position(&self, beam: &Beam) -> Option<u32> {
        const SAME: f32 = 0.9999;
        if beam.weights().len() != self.elements() {
            return None;
        }
        let conjugate = beam.weights().iter().map(Complex32::conj).collect();
        let nearest = self.labels(&Matrix::new(self.elements(), conjugate))[0];
        let codeword = self.beam(nearest);
        let size = power(codeword.weights()).max(power(beam.weights()));
        if inner(beam.weights(), codeword.weights()).re > SAME * size {
            Some(nearest)
        } else {
            None
        }
    }

    /// About the most bytes that responses and labels hold on to.
    pub fn held_bytes(&self) -> usize {
        let count = self.distinct().len();
        let mut weights = Blocks::held_weights(&self.codewords, count);
        if let Rule::Near(_) = self.codewords.rule {
            weights += ArgmaxBound::held_weights(count, self.elements());
        }
        size_of::<Complex32>() * weights
    }
}

/// Some of a book's codewords, numbered from 0 in the order in which they were chosen.
#[derive(Debug)]
pub struct Selection(Codebook);

impl Selection {
    /// Γᵀh for each channel h (a row of N) and each chosen codeword Γ.
    pub fn responses(&self, channels: &Matrix) -> Responses<'_> {
        self.0.responses(channels)
    }
}

/// Γᵀh for some channels and the codewords of one book.
#[derive(Debug)]
pub struct Responses<'a> {
    numbering: &'a Numbering,
    values: Matrix,
}

impl Responses<'_> {
    /// One channel's response to codeword `index`.
    #[inline]
    pub fn get(&self, channel: usize, index: u32) -> Complex32 {
        self.values.row(channel)[self.numbering.slot(index)]
    }

    /// One channel's response to every codeword, by index.
    pub fn all(&self, channel: usize) -> Vec<Complex32> {
        self.numbering.by_index(self.values.row(channel))
    }

    /// One channel's response to each of [`Codebook::distinct`].
    pub fn distinct(&self, channel: usize) -> &[Complex32] {
        self.values.row(channel)
    }
}

/// A surface's two codebooks.
#[derive(Debug)]
pub struct Codebooks {
    /// The book behind [`BookId::Near`].
    pub near: Codebook,
    /// The book behind [`BookId::Far`].
    pub far: Codebook,
}

impl Codebooks {
    /// The paper's two codebooks for a layout.
    pub fn new(layout: &Layout, alphabet: &Alphabet) -> Self {
        Self {
            near: Codebook::near(layout, alphabet),
            far: Codebook::calibrated_far(layout, alphabet),
        }
    }

    /// One of the two.
    #[inline]
    pub fn book(&self, id: BookId) -> &Codebook {
        match id {
            BookId::Near => &self.near,
            BookId::Far => &self.far,
        }
    }
}
