//! The dimensions of a case, which its costs follow from.

use xlris_schemes::Site;

/// A complex value in single precision.
pub(crate) const COMPLEX_BYTES: f64 = 8.0;

/// A chunk is whole up to this many codewords or elements, and shrinks in proportion beyond.
const WHOLE_CHUNK_VALUES: usize = 1 << 17;
/// For each element, a user's channel, its line of sight, their copies in the products, and its estimate.
const USER_BYTES_AN_ELEMENT: f64 = 7.0 * COMPLEX_BYTES;
/// For each codeword, a user's responses, noise and readings.
const USER_BYTES_A_CODEWORD: f64 = 5.0 * COMPLEX_BYTES;

/// The dimensions of a site.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sizes {
    /// N, or 0 where only indices can be probed.
    pub elements: usize,
    /// The near codewords.
    pub codewords: usize,
    /// Those of them that differ.
    pub distinct: usize,
    /// K, the tones of each reading.
    pub tones: usize,
    pub(crate) codebook_bytes: usize,
}

impl Sizes {
    pub(crate) fn of(site: &Site) -> Self {
        let codewords = site.shape().points();
        match site {
            Site::Geometric(site) => Self {
                elements: site.elements(),
                codewords,
                distinct: site.books().near.distinct().len(),
                tones: site.band().tones(),
                codebook_bytes: site.books().near.held_bytes() + site.books().far.held_bytes(),
            },
            Site::Indexed(_) => {
                Self { elements: 0, codewords, distinct: codewords, tones: 1, codebook_bytes: 0 }
            }
        }
    }

    /// Users that are handled together: up to `most`, and fewer where each needs much memory.
    pub(crate) fn chunk_users(self, most: usize) -> usize {
        let channels =
            (most * WHOLE_CHUNK_VALUES / self.codewords.max(self.elements)).clamp(1, most);
        (channels / self.tones).max(1)
    }

    /// What a user takes while it is being handled.
    pub(crate) fn user_bytes(self) -> f64 {
        let a_tone = USER_BYTES_AN_ELEMENT * self.elements as f64
            + USER_BYTES_A_CODEWORD * self.codewords as f64;
        a_tone * self.tones as f64
    }
}
