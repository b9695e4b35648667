//! A few test users, ready to be sounded and scored.

use xlris_codebook::{Probe, Sounder};
use xlris_geometry::Point;

/// How good a beam is for one user.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    /// The beam's power over the best near codeword's.
    pub gain: f32,
    /// |φᵀc|², which a perfect focus makes N. A recording has no c.
    pub array_gain: Option<f32>,
}

/// Test users who share their products between schemes and SNRs. The users of a trial are neighbours.
pub trait Batch {
    /// A fresh sounder for each user, at slot 0. A recording ignores `snr_db`.
    fn sounders(&mut self, snr_db: f64) -> Vec<Box<dyn Sounder + '_>>;

    /// Scores a probe that the site admits.
    fn score(&self, user: usize, probe: &Probe) -> Score;

    /// w*, the index of the user's best near codeword.
    fn best(&self, user: usize) -> u32;

    /// Where the user is, if that is known.
    fn position(&self, user: usize) -> Option<Point>;
}
