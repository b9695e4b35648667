//! The interface between a scheme and whatever measures beams.

use xlris_codebook::BookId;

use crate::probe::Probe;
use crate::readings::Readings;

/// Why a sounder gave no readings.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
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
    /// Applies each probe in turn, and returns as many readings. Over a band, each is the mean
    /// power of the tones.
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError>;

    /// Applies each probe in turn, and returns its readings on all tones, from the lowest up.
    ///
    /// Without a method of its own, a sounder has one tone.
    fn sound_tones(&mut self, probes: &[Probe]) -> Result<Vec<Readings>, SoundError> {
        Ok(self.sound(probes)?.by_probe(1))
    }

    /// Applies all `count` codewords of a book in turn. A simulator has a faster way than this.
    fn sweep(&mut self, book: BookId, count: usize) -> Result<Readings, SoundError> {
        self.sound(&(0..count as u32).map(|index| Probe::Word(book, index)).collect::<Vec<_>>())
    }

    /// Makes that sweep and gives the index of its strongest reading, if it can do so without working
    /// out every reading. Otherwise it applies nothing.
    fn strongest_in_sweep(&mut self, _book: BookId, _count: usize) -> Option<u32> {
        None
    }
}
