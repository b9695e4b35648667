//! Numbered sets of beams.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use num_complex::Complex32;
use xlris_geometry::{Layout, Span, Surface};

use crate::screen::Screen;
use crate::{Alphabet, Beam, Matrix, Probe, dot, strongest};

/// Codewords are made and multiplied in blocks of about this many weights.
const BLOCK_WEIGHTS: usize = 1 << 21;
/// A codebook of up to this many weights keeps its blocks. A larger one remakes them for each product.
pub(crate) const KEPT_WEIGHTS: usize = 1 << 25;

/// Which codebook an index belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum BookId {
    /// The book that beams are scored against: the near-field one, a recording's, or the user's own.
    Near,
    /// The far-field one.
    Far,
}

/// Codewords of N weights each, rounded to the hardware's phases. Identical ones are held once.
#[derive(Debug)]
pub struct Codebook {
    source: Source,
    alphabet: Alphabet,
    elements: usize,
    distinct: Vec<u32>,
    slots: Vec<u32>,
    /// The slots again, as runs that count up.
    runs: Vec<Range<usize>>,
    kept: OnceLock<Vec<Matrix>>,
    screen: OnceLock<Option<Screen>>,
}

#[derive(Clone, Debug)]
enum Source {
    Near(Box<Layout>),
    Far(Surface),
    Given(Arc<[Beam]>),
}

impl Codebook {
    /// The paper's (14): codeword i is √N·conj(c(pᵢ)) for grid point pᵢ.
    pub fn near(layout: &Layout, alphabet: &Alphabet) -> Self {
        Self::new(
            Source::Near(Box::new(layout.clone())),
            alphabet,
            layout.surface().elements(),
            &layout.representatives(),
        )
    }

    /// The paper's (13): codeword i·N2 + k is conj(b(θᵢ, θ'ₖ)), with θᵢ = (2i + 1 − N1)/N1 and θ'ₖ likewise.
    pub fn far(surface: &Surface, alphabet: &Alphabet) -> Self {
        let indices: Vec<u32> = (0..surface.elements() as u32).collect();
        Self::new(Source::Far(surface.clone()), alphabet, surface.elements(), &indices)
    }

    /// The user's own codewords.
    ///
    /// # Panics
    /// If there are none, or their lengths differ.
    pub fn given(beams: Arc<[Beam]>, alphabet: &Alphabet) -> Self {
        let elements = beams[0].weights().len();
        assert!(
            beams.iter().all(|beam| beam.weights().len() == elements),
            "codewords must have one length"
        );
        let indices: Vec<u32> = (0..beams.len() as u32).collect();
        Self::new(Source::Given(beams), alphabet, elements, &indices)
    }

    fn new(source: Source, alphabet: &Alphabet, elements: usize, representatives: &[u32]) -> Self {
        let distinct: Vec<u32> = (0..)
            .zip(representatives)
            .filter(|(index, r)| index == *r)
            .map(|(index, _)| index)
            .collect();
        let slots = representatives
            .iter()
            .map(|r| distinct.partition_point(|index| index < r) as u32)
            .collect();
        Self::of_slots(source, alphabet, elements, distinct, slots)
    }

    fn of_slots(
        source: Source,
        alphabet: &Alphabet,
        elements: usize,
        distinct: Vec<u32>,
        slots: Vec<u32>,
    ) -> Self {
        let runs = slots
            .chunk_by(|a, b| a + 1 == *b)
            .map(|run| run[0] as usize..run[0] as usize + run.len())
            .collect();
        Self {
            source,
            alphabet: alphabet.clone(),
            elements,
            distinct,
            slots,
            runs,
            kept: OnceLock::new(),
            screen: OnceLock::new(),
        }
    }

    /// The codewords `indices` as a book of their own, whose [`Self::distinct`] keeps this book's indices.
    pub fn select(&self, indices: &[u32]) -> Self {
        let representatives = || indices.iter().map(|&index| self.distinct[self.slot(index)]);
        let distinct: Vec<u32> = representatives().collect::<BTreeSet<_>>().into_iter().collect();
        let slots = representatives()
            .map(|own| distinct.partition_point(|index| *index < own) as u32)
            .collect();
        Self::of_slots(self.source.clone(), &self.alphabet, self.elements, distinct, slots)
    }

    /// The number of codewords.
    #[expect(clippy::len_without_is_empty, reason = "a codebook is never empty")]
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// N, the length of a codeword.
    pub fn elements(&self) -> usize {
        self.elements
    }

    /// The indices of the distinct codewords, rising. Labels are always among them.
    pub fn distinct(&self) -> &[u32] {
        &self.distinct
    }

    /// The position in [`Self::distinct`] of the codeword that equals codeword `index`.
    #[inline]
    pub fn slot(&self, index: u32) -> usize {
        self.slots[index as usize] as usize
    }

    /// The response of every codeword, given one row of [`Self::responses`].
    pub fn spread(&self, responses: &[Complex32]) -> Vec<Complex32> {
        let mut all = Vec::with_capacity(self.len());
        self.runs.iter().for_each(|run| all.extend_from_slice(&responses[run.clone()]));
        all
    }

    /// Codeword `index`.
    pub fn beam(&self, index: u32) -> Beam {
        Beam::on(self.weights(self.distinct[self.slot(index)]), self.alphabet.clone())
    }

    /// The bytes that products with this codebook hold on to.
    pub fn memory_bytes(&self) -> usize {
        let weights = self.distinct.len() * self.block_width();
        let screen = if self.focused_layout().is_some() {
            (self.distinct.len() * self.elements / 2).min(KEPT_WEIGHTS)
        } else {
            0
        };
        size_of::<Complex32>()
            * (screen + if weights <= KEPT_WEIGHTS { weights } else { BLOCK_WEIGHTS })
    }

    /// wᵀh for each channel h (a row of N) and each distinct codeword w: channels × distinct.
    pub fn responses(&self, channels: &Matrix) -> Matrix {
        let halved = self.mirrored_layout().map(|layout| {
            Matrix::from_rows(
                self.block_width(),
                channels.rows().map(|channel| halved(layout, channel)),
            )
        });
        let mut responses = Matrix::zeros(channels.height(), self.distinct.len());
        for (slots, block) in self.blocks() {
            responses.set_columns(slots.start, halved.as_ref().unwrap_or(channels), &block);
        }
        responses
    }

    /// For each channel c (a row of N), the index of the codeword that maximises |wᵀc|.
    pub fn labels(&self, channels: &Matrix) -> Vec<u32> {
        let make = || {
            Screen::new(
                self.focused_layout()?,
                self.distinct.iter().map(|&index| self.weights(index)),
            )
        };
        let Some(screen) = self.screen.get_or_init(make) else {
            return self
                .responses(channels)
                .rows()
                .map(|row| self.distinct[strongest(row)])
                .collect();
        };
        let label = |(channel, slots): (&[Complex32], Vec<usize>)| {
            let exact: Vec<Complex32> = slots
                .iter()
                .map(|&slot| dot(&self.weights(self.distinct[slot]), channel))
                .collect();
            self.distinct[slots[strongest(&exact)]]
        };
        channels.rows().zip(screen.contenders(channels)).map(label).collect()
    }

    /// The length of the products behind [`Self::labels`], for `count` unrounded near codewords.
    pub fn label_width(layout: &Layout, count: usize) -> usize {
        Screen::folding(layout, count).map_or(layout.surface().elements(), |folding| folding.len())
    }

    /// The index of the codeword that is `beam`, to the rounding of a text file, if one is.
    pub fn position(&self, beam: &Beam) -> Option<u32> {
        let conjugate: Vec<Complex32> = beam.weights().iter().map(Complex32::conj).collect();
        let nearest = (conjugate.len() == self.elements)
            .then(|| self.labels(&Matrix::new(self.elements, conjugate.clone()))[0])?;
        (self.beam(nearest).response(&conjugate).re > 0.9999 * self.elements as f32)
            .then_some(nearest)
    }

    /// The layout, if every codeword is an exact focus on it.
    fn focused_layout(&self) -> Option<&Layout> {
        match &self.source {
            Source::Near(layout) if self.alphabet.is_continuous() => Some(layout),
            _ => None,
        }
    }

    /// The layout, if its users are level with the surface's centre. The upper rows of a codeword,
    /// less the feed, then mirror the lower ones, and products need only half of them.
    fn mirrored_layout(&self) -> Option<&Layout> {
        self.focused_layout().filter(|layout| {
            layout.grid().axes()[2].span == Span::at(0.0) && layout.surface().rows() % 2 == 0
        })
    }

    /// The length of a block's rows.
    fn block_width(&self) -> usize {
        self.elements / if self.mirrored_layout().is_some() { 2 } else { 1 }
    }

    fn blocks(&self) -> impl Iterator<Item = (Range<usize>, Cow<'_, Matrix>)> {
        let (count, width) = (self.distinct.len(), self.block_width());
        let height = (BLOCK_WEIGHTS / width).max(1);
        let ranges =
            move || (0..count).step_by(height).map(move |first| first..(first + height).min(count));
        let row = |&index: &u32| match self.mirrored_layout() {
            Some(layout) => {
                let (response, rows) = (
                    layout.surface().spherical(layout.grid().point(index)),
                    layout.surface().rows(),
                );
                let mut lower = Vec::with_capacity(response.len() / 2);
                response.chunks_exact(rows).for_each(|column| {
                    lower.extend(column[..rows / 2].iter().map(Complex32::conj))
                });
                lower
            }
            None => self.weights(index),
        };
        let make = move |slots: Range<usize>| {
            Matrix::from_rows(width, self.distinct[slots].iter().map(row))
        };
        let kept = (count * width <= KEPT_WEIGHTS)
            .then(|| self.kept.get_or_init(|| ranges().map(make).collect()));
        ranges().enumerate().map(move |(number, slots)| {
            (
                slots.clone(),
                kept.map_or_else(
                    || Cow::Owned(make(slots)),
                    |blocks| Cow::Borrowed(&blocks[number]),
                ),
            )
        })
    }

    fn weights(&self, index: u32) -> Vec<Complex32> {
        let mut weights = match &self.source {
            Source::Near(layout) => layout.focus_on(layout.grid().point(index)),
            Source::Far(surface) => {
                let direction =
                    |i: usize, count: usize| (2.0 * i as f64 + 1.0 - count as f64) / count as f64;
                let (i, k) = (index as usize / surface.rows(), index as usize % surface.rows());
                surface.plane_wave(-direction(i, surface.columns()), -direction(k, surface.rows()))
            }
            Source::Given(beams) => beams[index as usize].weights().to_vec(),
        };
        self.alphabet.round_in_place(&mut weights);
        weights
    }
}

/// A channel less the feed, with each upper element added to its mirror image below.
fn halved(layout: &Layout, channel: &[Complex32]) -> Vec<Complex32> {
    let (rows, feed) = (layout.surface().rows(), layout.feed());
    let bare = |element: usize| channel[element] * feed[element].conj();
    (0..channel.len())
        .step_by(rows)
        .flat_map(|first| {
            (0..rows / 2).map(move |row| bare(first + row) + bare(first + rows - 1 - row))
        })
        .collect()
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
            far: Codebook::far(layout.surface(), alphabet),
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

    /// The phases that a probe stands for.
    pub fn beam(&self, probe: &Probe) -> Beam {
        match probe {
            Probe::Word(id, index) => self.book(*id).beam(*index),
            Probe::Beam(beam) => beam.clone(),
        }
    }
}
