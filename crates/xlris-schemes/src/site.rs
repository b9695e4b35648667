//! What a scheme may know before it starts.

use xlris_codebook::{Alphabet, BookId, Codebook, Codebooks, Probe, ReadingKind};
use xlris_geometry::{GridShape, Invalid, Layout};

use crate::{Error, Result};

/// The hardware and its nominal geometry: never a channel, a user's position or the noise power.
#[derive(Debug)]
pub struct Site {
    shape: GridShape,
    readings: ReadingKind,
    alphabet: Alphabet,
    geometry: Option<(Layout, Codebooks)>,
    own_codebook: bool,
    takes_beams: bool,
}

impl Site {
    /// A surface of known geometry that takes any beam, with the paper's two codebooks.
    pub fn new(layout: Layout, alphabet: Alphabet, readings: ReadingKind) -> Self {
        let (shape, books) = (layout.grid().shape(), Codebooks::new(&layout, &alphabet));
        Self {
            shape,
            readings,
            alphabet,
            geometry: Some((layout, books)),
            own_codebook: false,
            takes_beams: true,
        }
    }

    /// A surface known only by its codewords' indices, with a power meter.
    pub fn of_indices(shape: GridShape) -> Self {
        let alphabet = Alphabet::continuous();
        Self {
            shape,
            readings: ReadingKind::Power,
            alphabet,
            geometry: None,
            own_codebook: true,
            takes_beams: false,
        }
    }

    /// Puts the user's own codebook, with its indices laid out as `shape`, in place of the near one.
    pub fn with_codebook(mut self, book: Codebook, shape: GridShape) -> Self {
        if let Some((_, books)) = &mut self.geometry {
            books.near = book;
        }
        Self { shape, own_codebook: true, ..self }
    }

    /// Allows only what a recording can answer: the power of a near codeword.
    pub fn recorded(self) -> Self {
        Self { readings: ReadingKind::Power, takes_beams: false, ..self }
    }

    /// The near codebook's indices as a matrix.
    pub fn shape(&self) -> GridShape {
        self.shape
    }

    /// What the receiver reports.
    pub fn readings(&self) -> ReadingKind {
        self.readings
    }

    /// The phases that an element can take.
    pub fn alphabet(&self) -> &Alphabet {
        &self.alphabet
    }

    /// The nominal geometry, if it is known.
    pub fn layout(&self) -> Option<&Layout> {
        self.geometry.as_ref().map(|(layout, _)| layout)
    }

    /// The codewords' phases, if they are known.
    pub fn books(&self) -> Option<&Codebooks> {
        self.geometry.as_ref().map(|(_, books)| books)
    }

    /// Whether beams outside the near codebook can be applied.
    pub fn takes_beams(&self) -> bool {
        self.takes_beams
    }

    /// Whether the near codebook is not the one that focuses on the layout's grid.
    pub fn has_own_codebook(&self) -> bool {
        self.own_codebook
    }

    /// The indices of the near codebook's distinct codewords, rising. In a recording all are.
    pub fn distinct(&self) -> Vec<u32> {
        self.books().filter(|_| self.takes_beams).map_or_else(
            || (0..self.shape.points() as u32).collect(),
            |books| books.near.distinct().to_vec(),
        )
    }

    /// The number of a book's codewords, if they can be probed.
    pub fn codewords(&self, book: BookId) -> std::result::Result<usize, Invalid> {
        Ok(if book == BookId::Near { self.shape.points() } else { self.for_beams()?.1.far.len() })
    }

    /// The geometry, for a scheme that makes beams of its own.
    pub fn for_beams(&self) -> std::result::Result<(&Layout, &Codebooks), Invalid> {
        match &self.geometry {
            Some((layout, books)) if self.takes_beams => Ok((layout, books)),
            _ => Err(Invalid::new(
                "kind",
                "needs beams outside the recorded codebook, which a recording cannot answer: run it on a [scenario] \
                 alone, or pick sweep, subset, hierarchical, blind, pnbt, improved-pnbt, joint, bayes or gaussian",
            )),
        }
    }

    /// The probe as the hardware applies it, or why it cannot.
    pub fn admit(&self, probe: &Probe) -> Result<Probe> {
        self.check(probe)?;
        Ok(match probe {
            Probe::Beam(beam) => Probe::Beam(self.alphabet.round(beam)),
            word => word.clone(),
        })
    }

    #[inline]
    pub(crate) fn check(&self, probe: &Probe) -> Result<()> {
        match probe {
            Probe::Word(BookId::Near, index) if (*index as usize) < self.shape.points() => Ok(()),
            _ => self.check_beyond_near(probe).map_err(Error::BadProbe),
        }
    }

    fn check_beyond_near(&self, probe: &Probe) -> std::result::Result<(), String> {
        let beyond = |index: &u32, count: usize| {
            format!("there is no codeword {index}: indices run from 0 to {}", count - 1)
        };
        match (probe, self.books().filter(|_| self.takes_beams)) {
            (Probe::Word(BookId::Near, index), _) => Err(beyond(index, self.shape.points())),
            (_, None) => {
                Err("only the recorded codewords can be probed here, by their index".to_owned())
            }
            (Probe::Word(_, index), Some(books)) if *index as usize >= books.far.len() => {
                Err(beyond(index, books.far.len()))
            }
            (Probe::Beam(beam), Some(books)) if beam.weights().len() != books.near.elements() => {
                Err(format!(
                    "a beam has {} phases and the surface {} elements",
                    beam.weights().len(),
                    books.near.elements()
                ))
            }
            _ => Ok(()),
        }
    }
}
