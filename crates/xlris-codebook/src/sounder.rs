//! The interface between a scheme and whatever measures beams.

use num_complex::Complex32;
use serde::{Deserialize, Serialize};

use crate::{Beam, BookId, argmax, strongest};

/// A setting of the surface to measure, or to keep.
#[derive(Clone, Debug, PartialEq)]
pub enum Probe {
    /// A codeword, by its index.
    Word(BookId, u32),
    /// Any phases.
    Beam(Beam),
}

impl Probe {
    /// Codeword `index` of the near codebook.
    pub fn near(index: u32) -> Self {
        Self::Word(BookId::Near, index)
    }
}

/// What a receiver reports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReadingKind {
    /// Amplitude and phase.
    #[default]
    Complex,
    /// Power alone.
    Power,
}

/// One reading for each probe, in an unknown linear unit.
#[derive(Clone, Debug, PartialEq)]
pub enum Readings {
    /// y.
    Complex(Vec<Complex32>),
    /// |y|².
    Power(Vec<f32>),
}

impl Readings {
    /// What a receiver of this kind reports of the signals y.
    pub fn of(kind: ReadingKind, signals: Vec<Complex32>) -> Self {
        match kind {
            ReadingKind::Complex => Self::Complex(signals),
            ReadingKind::Power => Self::Power(signals.iter().map(Complex32::norm_sqr).collect()),
        }
    }

    /// The number of readings.
    pub fn len(&self) -> usize {
        match self {
            Self::Complex(values) => values.len(),
            Self::Power(values) => values.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether they have a phase.
    pub fn kind(&self) -> ReadingKind {
        match self {
            Self::Complex(_) => ReadingKind::Complex,
            Self::Power(_) => ReadingKind::Power,
        }
    }

    /// |y|² of one reading.
    pub fn power(&self, position: usize) -> f32 {
        match self {
            Self::Complex(values) => values[position].norm_sqr(),
            Self::Power(values) => values[position],
        }
    }

    /// y of one reading, or |y| where the phase is unknown.
    pub fn amplitude(&self, position: usize) -> Complex32 {
        match self {
            Self::Complex(values) => values[position],
            Self::Power(values) => values[position].sqrt().into(),
        }
    }

    /// The position of the strongest reading.
    pub fn strongest(&self) -> usize {
        match self {
            Self::Complex(values) => strongest(values),
            Self::Power(values) => argmax(values.iter().copied()),
        }
    }
}

/// Why a sounder gave no readings.
#[derive(Debug, thiserror::Error)]
pub enum SoundError {
    /// It cannot apply such a probe.
    #[error("{0}")]
    Refused(String),
    /// The instrument failed.
    #[error(transparent)]
    Failed(Box<dyn std::error::Error + Send + Sync>),
}

/// A simulator, a recorded sweep or a live surface.
pub trait Sounder {
    /// Applies each probe in turn, and returns as many readings.
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError>;

    /// Applies all `count` codewords of a book in turn. A simulator has a faster way than this.
    fn sweep(&mut self, book: BookId, count: usize) -> Result<Readings, SoundError> {
        self.sound(&(0..count as u32).map(|index| Probe::Word(book, index)).collect::<Vec<_>>())
    }
}
