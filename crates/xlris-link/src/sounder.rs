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
    /// Applies each probe in turn, and returns its reading on each of the site's tones, from the
    /// lowest up. A meter that cannot tell the tones apart gives one power for each probe.
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError>;

    /// Says that the next call's probes are not the last of their round, so no feedback follows them.
    fn hold_feedback(&mut self) {}

    /// Applies all `count` codewords of a book in turn. A simulator has a faster way than this.
    fn sweep(&mut self, book: BookId, count: usize) -> Result<Readings, SoundError> {
        self.sound(&(0..count as u32).map(|index| Probe::Word(book, index)).collect::<Vec<_>>())
    }

    /// Makes that sweep and gives the index of its strongest reading, if it can do so without working
    /// out every reading. Otherwise it applies nothing.
    fn strongest_in_sweep(&mut self, _book: BookId, _count: usize) -> Option<u32> {
        None
    }

    /// The Cramér–Rao bound that these pilots set on the user's position, in metres, if it knows the
    /// user's paths. The driver asks once the scheme has answered.
    fn position_bound_m(&self, _sent: &[Probe]) -> Option<f64> {
        None
    }
}

/// Lends a sounder to one step after another.
impl<S: Sounder + ?Sized> Sounder for &mut S {
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
        (**self).sound(probes)
    }

    fn hold_feedback(&mut self) {
        (**self).hold_feedback();
    }

    fn sweep(&mut self, book: BookId, count: usize) -> Result<Readings, SoundError> {
        (**self).sweep(book, count)
    }

    fn strongest_in_sweep(&mut self, book: BookId, count: usize) -> Option<u32> {
        (**self).strongest_in_sweep(book, count)
    }

    fn position_bound_m(&self, sent: &[Probe]) -> Option<f64> {
        (**self).position_bound_m(sent)
    }
}
