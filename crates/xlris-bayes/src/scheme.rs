//! The scheme's loop: design a round, read it, and update each user's search.

use std::borrow::Cow;
use std::sync::Arc;

use xlris_base::Invalid;
use xlris_link::{Link, Probe, ReadingKind, Result, Scheme, Session, Site};

use crate::answer::{CONVINCING, ChannelEstimate, SHORTLIST, expected_of_paths, missing};
use crate::band::{BandBayes, BandHypotheses, Ending};
use crate::by_example;
use crate::config::BayesConfig;
use crate::design;
use crate::hypotheses::Hypotheses;
use crate::lessons::Lessons;
use crate::places;
use crate::prior::CellPrior;
use crate::record::SentProbe;
use crate::search::PathSearch;

/// Finds the channel's paths one by one, probes where it is uncertain, and answers with the best beam
/// for them all. It knows neither the noise power nor the unit of the readings, and finds out by itself
/// whether their phase is stable and whether there is a direct path. It reports a [`Belief`](xlris_link::Belief).
#[derive(Clone, Debug)]
pub struct Bayes {
    hypotheses: Arc<Hypotheses>,
    /// At a site with several tones.
    band: Option<Arc<BandHypotheses>>,
    prior: CellPrior,
    lessons: Option<Arc<Lessons>>,
    config: BayesConfig,
}

impl Bayes {
    /// For a site of known geometry.
    pub fn new(site: &Site, config: BayesConfig) -> std::result::Result<Self, Invalid> {
        Self::sharing(Arc::new(Hypotheses::new(site.geometric()?)), config)
    }

    /// For the site that `hypotheses` were made for, which several variants can share.
    pub fn sharing(
        hypotheses: Arc<Hypotheses>,
        config: BayesConfig,
    ) -> std::result::Result<Self, Invalid> {
        config.check()?;
        if !config.off_grid {
            hypotheses.site.codebook()?;
        }
        let mut band = None;
        if hypotheses.site.band().is_wide() {
            band = Some(Arc::new(BandHypotheses::new(hypotheses.clone())));
        }
        Ok(Self { prior: CellPrior::of_user(&hypotheses), hypotheses, band, lessons: None, config })
    }

    /// The same scheme with the priors of training users, which were learned on its own hypotheses.
    pub fn taught(self, lessons: Arc<Lessons>) -> std::result::Result<Self, Invalid> {
        if lessons.first.shares.len() != self.hypotheses.len() {
            return Err(Invalid::new("lessons", "were learned at another site"));
        }
        Ok(Self { prior: lessons.first.clone(), lessons: Some(lessons), ..self })
    }

    pub(crate) fn config(&self) -> BayesConfig {
        self.config
    }

    pub(crate) fn hypotheses(&self) -> &Arc<Hypotheses> {
        &self.hypotheses
    }

    pub(crate) fn with_budget(self, budget: usize) -> Self {
        Self { config: BayesConfig { budget, ..self.config }, ..self }
    }

    /// The pilots at the end that read the codewords which look best. The user's own codewords may be
    /// made for another layout than the site's, and only a reading tells what they really bring.
    fn checking_pilots(&self) -> usize {
        const PILOTS_A_CHECK: usize = 8;
        if self.config.off_grid || self.config.together || !self.hypotheses.site.has_own_codebook()
        {
            return 0;
        }
        match (self.config.budget / PILOTS_A_CHECK).min(SHORTLIST) {
            1 => 0,
            count => count,
        }
    }

    fn search_budget(&self) -> usize {
        self.config.budget - self.checking_pilots()
    }

    /// Users who all hear the same probes.
    fn align_together(&self, links: &mut [Link]) -> Result<Vec<Probe>> {
        let hypotheses = &*self.hypotheses;
        let aperture = &hypotheses.aperture;
        let mut searches: Vec<PathSearch> = links
            .iter()
            .map(|link| PathSearch::new(hypotheses, self.prior(link), self.lessons.as_deref()))
            .collect();
        // Over a band, this search only takes over where the channel proves flat.
        let mut combiners = Vec::new();
        match self.align_over_band(links)? {
            None => {}
            Some(Ending::Answered(beams)) => return Ok(beams),
            Some(Ending::Flat { excitations, users }) => {
                let mut sent = Vec::new();
                for excitation in excitations {
                    SentProbe::push(&mut sent, hypotheses, excitation);
                }
                for (search, (readings, combiner)) in searches.iter_mut().zip(users) {
                    search.observe(&sent, &readings);
                    combiners.push(combiner);
                }
            }
        }
        let mut searching: Vec<usize> = (0..links.len()).collect();
        let mut repeatable: Option<(Probe, SentProbe)> = None;
        while let Some(&first) = searching.first() {
            let remaining = self.search_budget() - searches[first].pilots();
            let count = self.config.probes_per_round.min(remaining);
            let served: Vec<&PathSearch> = searching.iter().map(|&user| &searches[user]).collect();
            let mut probes = Vec::with_capacity(count);
            let mut sent = Vec::with_capacity(count);
            if let Some((probe, again)) = repeatable.take()
                && served.iter().any(|search| self.wants_repeat(search))
            {
                probes.push(probe);
                sent.push(again);
            }
            for setting in design::next_round(aperture, &served, count - sent.len(), links[0].rng())
            {
                let probe = Probe::Beam(aperture.beam(&setting));
                SentProbe::push(&mut sent, hypotheses, setting.excitation);
                if setting.is_exploring && served.iter().any(|search| search.known.is_some()) {
                    repeatable = Some((probe.clone(), sent[sent.len() - 1].clone()));
                }
                probes.push(probe);
            }
            for &user in &searching {
                links[user].show(false, &|count| places::draws(&searches[user], count));
                let readings = match combiners.get(user) {
                    Some(combiner) => combiner.combine(&links[user].sound_tones(&probes)?),
                    None => links[user].sound(&probes)?,
                };
                searches[user].observe(&sent, &readings);
            }
            searching.retain(|&user| !self.is_done(&searches[user]));
        }
        searches.iter_mut().zip(links).map(|(search, link)| self.answer(search, link)).collect()
    }

    fn align_over_band(&self, links: &mut [Link]) -> Result<Option<Ending>> {
        let Some(hypotheses) = self.band.as_deref() else {
            return Ok(None);
        };
        let priors = links.iter().map(|link| self.prior(link)).collect();
        let search = BandBayes {
            hypotheses,
            lessons: self.lessons.as_deref(),
            config: self.config,
            checking_pilots: self.checking_pilots(),
        };
        search.align(links, priors).map(Some)
    }

    fn prior(&self, link: &Link) -> Cow<'_, CellPrior> {
        let Some(previous) = link.previous() else {
            return Cow::Borrowed(&self.prior);
        };
        let aperture = &self.hypotheses.aperture;
        let excitation = aperture.lit(&self.hypotheses.site.beam(previous));
        Cow::Owned(self.prior.near(&self.hypotheses, &excitation[..aperture.window]))
    }

    /// Whether to read a probe again, which tells noise from paths that are missing. That only serves
    /// the expected efficiency, so it is done more often where that decides when to stop.
    fn wants_repeat(&self, search: &PathSearch) -> bool {
        const MOST_REPEATS: usize = 12;
        const NEGLIGIBLE_SHARE: f64 = 0.015;
        const PILOTS_A_REPEAT: usize = 14;
        const PILOTS_A_REPEAT_TO_STOP: usize = 5;
        let spacing =
            if self.config.stop_at.is_some() { PILOTS_A_REPEAT_TO_STOP } else { PILOTS_A_REPEAT };
        let repeats = search.record.repeats.len();
        let Some(known) = &search.known else {
            return false;
        };
        self.config.off_grid
            && repeats < MOST_REPEATS.min(search.pilots() / spacing)
            && known.unexplained.loss > NEGLIGIBLE_SHARE
    }

    /// A codeword serves one path, so weaker ones that are still missing do not hold it up.
    fn is_done(&self, search: &PathSearch) -> bool {
        if search.pilots() == self.search_budget() {
            return true;
        }
        let (Some(enough), Some(known)) = (self.config.stop_at, &search.known) else {
            return false;
        };
        let lacking = if self.config.off_grid {
            missing(search, known, known.unexplained.risk)
        } else {
            let rival = search.missing_share(known).powi(2);
            rival / (1.0 + rival)
        };
        // Beside a strong direct path, a path that is only noise would promise nearly everything.
        search.log_evidence() > CONVINCING && expected_of_paths(search, known, lacking) >= enough
    }

    fn answer(&self, search: &mut PathSearch, link: &mut Link) -> Result<Probe> {
        search.update();
        let estimate = ChannelEstimate::new(search);
        let answer = if self.config.off_grid {
            estimate.beam(search)
        } else {
            let mut best: Vec<Probe> =
                estimate.codewords(search).into_iter().map(Probe::near).collect();
            let checked = &best[..self.checking_pilots().min(best.len())];
            let strongest = link.sound(checked)?.strongest();
            best.swap_remove(strongest)
        };
        link.show(true, &|count| places::draws(search, count));
        link.report(estimate.belief(search, &answer));
        if self.band.is_none() {
            link.estimate(estimate.reported(search));
        }
        Ok(answer)
    }
}

impl Scheme for Bayes {
    fn align(&self, link: &mut Link) -> Result<Probe> {
        let site = &self.hypotheses.site;
        if let Some(examples) = self.lessons.as_ref().and_then(|lessons| lessons.examples.as_ref())
            && site.readings() == ReadingKind::Complex
        {
            return by_example::align(site, examples, &self.config, link);
        }
        Ok(self.align_together(std::slice::from_mut(link))?.remove(0))
    }

    fn start(&self) -> Option<Box<dyn Session + '_>> {
        if self.config.together { Some(Box::new(Together(self))) } else { None }
    }

    fn budget(&self) -> Option<usize> {
        Some(self.config.budget)
    }

    fn uses_previous(&self) -> bool {
        true
    }
}

/// The session in which every probe serves all users of the episode.
struct Together<'a>(&'a Bayes);

impl Session for Together<'_> {
    fn align(&mut self, links: &mut [Link]) -> Result<Vec<Probe>> {
        self.0.align_together(links)
    }
}
