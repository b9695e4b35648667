//! One network over whole codewords.

use std::sync::Arc;

use xlris_base::ranked;
use xlris_link::{Link, Probe, Result, Scheme, Site, Words, align_one};

use super::predictor::Predictor;
use super::shortlist::strongest_of;

/// Probes fixed codewords, and asks one network to score every distinct codeword by its gain.
///
/// Separate x and y classifiers can pair a likely column with a likely row that together point
/// nowhere near the user. A joint score cannot.
pub struct Joint {
    probes: Vec<Probe>,
    codewords: Vec<u32>,
    predictor: Arc<dyn Predictor>,
    shortlist: usize,
}

impl Joint {
    /// Goes on to probe the `shortlist` best codewords, if that is more than one.
    pub fn new(
        site: &Site,
        words: &Words,
        predictor: Arc<dyn Predictor>,
        shortlist: usize,
    ) -> Self {
        Self {
            probes: words.probes(),
            codewords: site.distinct(),
            predictor,
            shortlist: shortlist.max(1),
        }
    }
}

impl Scheme for Joint {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        align_one(self, link)
    }

    fn align_all(&self, links: &mut [Link]) -> Result<Vec<Probe>> {
        let coarse =
            links.iter_mut().map(|link| link.sound(&self.probes)).collect::<Result<Vec<_>>>()?;
        let scores = self.predictor.scores(&coarse)?;
        let mut beams = Vec::with_capacity(links.len());
        for (user, link) in links.iter_mut().enumerate() {
            let best = ranked(&scores[user], self.shortlist);
            let shortlist: Vec<Probe> =
                best.iter().map(|&slot| Probe::near(self.codewords[slot])).collect();
            beams.push(strongest_of(link, &shortlist, &self.probes, &coarse[user])?);
        }
        Ok(beams)
    }
}
