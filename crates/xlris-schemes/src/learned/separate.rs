//! The paper's three schemes.

use std::sync::Arc;

use xlris_base::ranked;
use xlris_link::{Link, Probe, Result, Scheme, Words, align_one};

use super::predictor::Predictor;
use super::shortlist::strongest_of;

/// Probes fixed codewords, and asks one network for s_x and another for s_y.
///
/// With [`Words::far`] this is FBT, and with [`Words::every`] PNBT. A shortlist makes it improved PNBT.
pub struct Separate {
    probes: Vec<Probe>,
    x: Arc<dyn Predictor>,
    y: Arc<dyn Predictor>,
    top_x: usize,
    top_y: usize,
}

impl Separate {
    /// Answers with the argmax of each network (27).
    pub fn new(words: &Words, x: Arc<dyn Predictor>, y: Arc<dyn Predictor>) -> Self {
        Self { probes: words.probes(), x, y, top_x: 1, top_y: 1 }
    }

    /// Goes on to probe the K = `top_x` best columns crossed with the L = `top_y` best rows.
    pub fn with_shortlist(self, top_x: usize, top_y: usize) -> Self {
        Self { top_x: top_x.max(1), top_y: top_y.max(1), ..self }
    }
}

impl Scheme for Separate {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        align_one(self, link)
    }

    fn align_all(&self, links: &mut [Link]) -> Result<Vec<Probe>> {
        let coarse =
            links.iter_mut().map(|link| link.sound(&self.probes)).collect::<Result<Vec<_>>>()?;
        let x_scores = self.x.scores(&coarse)?;
        let y_scores = self.y.scores(&coarse)?;
        let mut beams = Vec::with_capacity(links.len());
        for (user, link) in links.iter_mut().enumerate() {
            let shape = link.site().shape();
            let columns = ranked(&x_scores[user], self.top_x);
            let mut shortlist = Vec::new();
            for s_y in ranked(&y_scores[user], self.top_y) {
                shortlist.extend(columns.iter().map(|&s_x| Probe::near(shape.index(s_x, s_y))));
            }
            beams.push(strongest_of(link, &shortlist, &self.probes, &coarse[user])?);
        }
        Ok(beams)
    }
}
