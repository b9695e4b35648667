//! What a dataset, and a model that learned from it, say of their origin.

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, within};
use xlris_codebook::BookId;
use xlris_schemes::Site;
use xlris_schemes::learned::Words;

use crate::{Fingerprint, Sizes};

/// The first round of a learned scheme.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ProbeSet {
    /// Every far codeword.
    Far,
    /// Every D-th near codeword.
    Every(usize),
    /// This many near codewords, spread over the codebook.
    Spread(usize),
}

impl ProbeSet {
    /// Its codewords at a site.
    pub fn words(self, site: &Site) -> Result<Words, Invalid> {
        match self {
            Self::Far => Words::far(site),
            Self::Every(step) => Words::every(site, step),
            Self::Spread(count) => Ok(Words::spread(site, count)),
        }
    }

    /// Their number, without the work of choosing them.
    pub fn count(self, site: &Site) -> Result<usize, Invalid> {
        match self {
            Self::Spread(count) => within("probes", count, 1..=Sizes::of(site).distinct),
            _ => Ok(self.words(site)?.indices.len()),
        }
    }
}

/// The description in a dataset's header, which a model's file repeats.
#[derive(Serialize, Deserialize)]
pub(crate) struct Provenance {
    #[serde(rename = "setting")]
    pub fingerprint: Fingerprint,
    pub seed: u64,
    pub probes: ProbeSet,
    pub indices: Vec<u32>,
}

impl Provenance {
    pub fn into_words(self) -> Words {
        let book = if self.probes == ProbeSet::Far { BookId::Far } else { BookId::Near };
        Words { book, indices: self.indices }
    }
}
