//! The loop over a band: design a round, read its tones, and update each user's search.

use std::borrow::Cow;

use num_complex::Complex32;
use xlris_link::{Link, Probe, Readings, Result};

use super::answer::{BandEstimate, expected_share};
use super::design::next_probe;
use super::flat::Combiner;
use super::hypotheses::BandHypotheses;
use super::record::BandProbe;
use super::search::BandSearch;
use crate::answer::CONVINCING;
use crate::config::BayesConfig;
use crate::lessons::Lessons;
use crate::prior::CellPrior;

/// After so many pilots, a search that is puzzled tries the aliases of its site.
const ALIAS_PILOTS: [usize; 3] = [4, 8, 16];

/// [`Bayes`](crate::Bayes) at a site with several tones.
pub(crate) struct BandBayes<'a> {
    pub hypotheses: &'a BandHypotheses,
    pub lessons: Option<&'a Lessons>,
    pub config: BayesConfig,
    /// The last pilots of the budget, which read the codewords that look best.
    pub checking_pilots: usize,
}

/// How a search over a band ends.
pub(crate) enum Ending {
    /// With each user's beam.
    Answered(Vec<Probe>),
    /// With pilots to spare, and a flat channel for every user.
    Flat {
        /// The excitation of each probe so far.
        excitations: Vec<Vec<Complex32>>,
        /// Each user's readings of those, and how to make its next ones.
        users: Vec<(Readings, Combiner)>,
    },
}

impl<'a> BandBayes<'a> {
    /// Users who all hear the same probes, each with the prior of its first path.
    pub fn align(&self, links: &mut [Link], priors: Vec<Cow<'a, CellPrior>>) -> Result<Ending> {
        let budget = self.config.budget - self.checking_pilots;
        // Users who share their probes share the rows too, and with them one set of hypotheses.
        let aliases = if links.len() == 1 { self.hypotheses.aliases() } else { Vec::new() };
        let mut searches: Vec<BandSearch> = priors
            .into_iter()
            .map(|prior| BandSearch::new(self.hypotheses, prior, self.lessons))
            .collect();
        let mut searching: Vec<usize> = (0..links.len()).collect();
        let mut heard: Vec<Vec<Readings>> = vec![Vec::new(); links.len()];
        let mut pilots = 0;
        while pilots < budget && !searching.is_empty() {
            if searching.len() == links.len()
                && let Some(ending) = flat_ending(&searches, &heard)
            {
                return Ok(ending);
            }
            let served: Vec<&BandSearch> = searching.iter().map(|&user| &searches[user]).collect();
            let round = pilots..budget.min(pilots + self.config.probes_per_round);
            let is_due = ALIAS_PILOTS.iter().any(|due| round.contains(&(due - 1)));
            pilots = round.end;
            let (probes, mut sent): (Vec<Probe>, Vec<BandProbe>) =
                round.map(|number| next_probe(&served, number, links[0].rng())).unzip();
            BandProbe::add_rows(&mut sent, served[0].hypotheses);
            for &user in &searching {
                links[user].show(false, &|count| searches[user].places(count));
                let readings = links[user].sound_tones(&probes)?;
                searches[user].observe(&sent, &readings);
                heard[user].extend(readings);
            }
            if is_due && searches[0].is_puzzled {
                take_likeliest(
                    &mut searches[0],
                    aliases.iter().chain([self.hypotheses]),
                    &heard[0],
                );
            }
            searching.retain(|&user| !self.has_enough(&searches[user]));
        }
        let answers =
            searches.iter_mut().zip(links).map(|(search, link)| self.answer(search, link));
        Ok(Ending::Answered(answers.collect::<Result<_>>()?))
    }

    fn has_enough(&self, search: &BandSearch) -> bool {
        let (Some(enough), Some(known)) = (self.config.stop_at, &search.known) else {
            return false;
        };
        known.log_evidence > CONVINCING && expected_share(search, known) >= enough
    }

    fn answer(&self, search: &mut BandSearch, link: &mut Link) -> Result<Probe> {
        search.update();
        link.show(true, &|count| search.places(count));
        let estimate = BandEstimate::new(search)?;
        let answer = if self.config.off_grid {
            estimate.beam(search)
        } else {
            let mut best: Vec<Probe> =
                estimate.codewords(search).into_iter().map(Probe::near).collect();
            let strongest = link.sound(&best[..self.checking_pilots.min(best.len())])?.strongest();
            best.swap_remove(strongest)
        };
        link.report(estimate.belief(search, &answer));
        if search.known.is_some() {
            link.estimate(estimate.reported(search));
        }
        Ok(answer)
    }
}

/// Goes on under whichever of some `hypotheses` explain the `readings` far better than the search's own.
fn take_likeliest<'a>(
    search: &mut BandSearch<'a>,
    hypotheses: impl Iterator<Item = &'a BandHypotheses>,
    readings: &[Readings],
) {
    let own = search.hypotheses;
    for other in hypotheses.filter(|other| !std::ptr::eq(*other, own)) {
        let rival = search.under(other, readings);
        if rival.log_evidence() > search.log_evidence().max(0.0) + CONVINCING {
            *search = rival;
        }
    }
}

fn flat_ending(searches: &[BandSearch], heard: &[Vec<Readings>]) -> Option<Ending> {
    let mut users = Vec::with_capacity(searches.len());
    for (search, heard) in searches.iter().zip(heard) {
        let combiner = search.combiner.clone()?;
        users.push((combiner.combine(heard), combiner));
    }
    let excitations =
        searches[0].record.probes.iter().map(|probe| probe.excitation.to_vec()).collect();
    Some(Ending::Flat { excitations, users })
}
