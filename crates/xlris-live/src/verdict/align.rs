//! A scheme's alignment, and the verdict on it.

use std::ops::RangeInclusive;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use xlris_base::{Invalid, within};
use xlris_schemes::{Belief, Cost, Episodes, Link, Probe, Result, Scheme, Site, Sounder};

use super::checks::{Checks, DOUBT, LEAST_CHECKS, MOST_CHECKS};
use super::diagnosis::diagnose;
use super::model::expected_margin;
use super::report::{BeamLoss, Verdict, decibels};
use super::rival;

/// The checks draw from this stream of the seed, and the two searches from those on either side.
const CHECKS_STREAM: u64 = 1;

/// What [`align`] starts from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AlignConfig {
    /// For the scheme's random numbers, and for the random beams.
    pub seed: u64,
    /// The beam that served this user a moment ago.
    pub previous: Option<Probe>,
    /// The most readings beyond the scheme's own: [`MOST_CHECKS`] by default.
    pub max_checks: usize,
    /// Whether to check with random beams even where the scheme sent only codewords.
    pub free_checks: bool,
}

impl AlignConfig {
    /// The values that [`Self::max_checks`] may take.
    pub const CHECKS: RangeInclusive<usize> = LEAST_CHECKS..=200;

    fn check(&self, site: &Site) -> std::result::Result<(), Invalid> {
        if self.free_checks && site.geometric().is_err() {
            let problem = "needs a surface that takes any beam, and this one takes only codewords";
            return Err(Invalid::new("free_checks", problem));
        }
        within("max_checks", self.max_checks, Self::CHECKS).map(drop)
    }

    pub(crate) fn rng(&self, stream: u64) -> ChaCha8Rng {
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        rng.set_stream(stream);
        rng
    }
}

impl Default for AlignConfig {
    fn default() -> Self {
        Self { seed: 0, previous: None, max_checks: MOST_CHECKS, free_checks: false }
    }
}

/// Runs a scheme within its budget, measures its answer's loss, and judges it.
///
/// A scheme that reports a [`Belief`] must come within 6 dB of the best beam, and gets a second search
/// if it does not. The surface is left at the last probe that was read, so apply the verdict's beam
/// afterwards. Probes reach the sounder in xlris's own conventions: a [`Driver`](crate::Driver) applies
/// the site's wiring, and any other sounder does so with [`Geometric::wired`](xlris_schemes::Geometric::wired).
pub fn align(
    scheme: &dyn Scheme,
    site: &Site,
    sounder: &mut dyn Sounder,
    config: &AlignConfig,
) -> Result<Verdict> {
    judge(scheme, site, sounder, config, allowed_risk).map(|(_, verdict)| verdict)
}

/// The probability of a beam over 6 dB down that the checks may leave: 5% · min(1, (η − ¼)/(1 − η)) / n.
///
/// By Markov's inequality, a scheme that expects the efficiency η gives odds of at most (1 − η)/(η − ¼)
/// for such a beam. The checks must outweigh odds that are above even, and get no credit for lower
/// ones. Search n is one more chance to pass by luck.
fn allowed_risk(belief: &Belief, search: usize) -> f64 {
    let odds = (1.0 - belief.efficiency) / (belief.efficiency - 0.25).max(0.0);
    DOUBT / odds.max(1.0) / search as f64
}

/// The same, with the episode whose first step that was, at this `risk` of a beam over 6 dB down.
pub(crate) fn judge<'a>(
    scheme: &'a dyn Scheme,
    site: &'a Site,
    sounder: &mut dyn Sounder,
    config: &AlignConfig,
    risk: fn(&Belief, usize) -> f64,
) -> Result<(Episodes<'a>, Verdict)> {
    config.check(site)?;
    let rng = config.rng(CHECKS_STREAM);
    let mut checks = Checks::new(site, sounder, rng, config.max_checks, config.free_checks);
    let mut previous = config.previous.clone();
    let mut searches = 0;
    let mut cost = Cost::default();
    let (mut episode, found, accounts, test) = loop {
        let mut episode = Episodes::start(scheme, site, config.seed, 0..1, 1);
        episode.judge(0, previous.take());
        let link = Link::new(site, &mut checks.history, config.rng(2 * searches as u64));
        let found = episode.step_on(vec![link])?[0].found(0);
        searches += 1;
        cost.pilots += found.cost.pilots;
        cost.rounds += found.cost.rounds;

        let accounts = rival::compare(site, &checks.history)?;
        let rival = if checks.keep_to_codewords(&found.beam) { &None } else { &accounts.rival };
        let (beam, power) = checks.choose(&found.beam, rival.as_ref().map(|rival| &rival.probe))?;
        let test =
            checks.test(beam, power, found.belief.map_or(1.0, |belief| risk(&belief, searches)))?;
        let may_retry = searches == 1 && found.belief.is_some() && checks.left() >= LEAST_CHECKS;
        if test.is_passed || !may_retry {
            break (episode, found, accounts, test);
        }
    };

    let only_codewords = checks.keep_to_codewords(&test.beam);
    let is_replaced = test.beam != found.beam;
    // The beam for another wiring was read if it could be. Had that wiring been right, one would pass.
    let wiring = if test.is_passed || only_codewords { accounts.rival } else { None };
    let wiring = wiring.map(|rival| rival.cause);
    let loss = test.loss_db.map(|[low_db, median_db, high_db]| BeamLoss {
        median_db,
        low_db,
        high_db: (!only_codewords).then_some(high_db),
    });
    let is_borne_out = test.is_passed && !is_replaced;
    let is_allowed = |belief: &Belief| loss.is_none_or(|loss| loss.allows(belief.efficiency));
    let fitting = found.belief.or(accounts.own).filter(|belief| is_borne_out && belief.fits_model);
    let verdict = Verdict {
        warning: if test.is_passed { wiring.clone() } else { None },
        beam: if test.is_passed {
            Ok(test.beam.clone())
        } else {
            Err(diagnose(&mut checks, &test, wiring, accounts.fits_late)?)
        },
        is_replaced,
        power_db: decibels(test.power()),
        loss,
        margin_db: decibels(test.margin()),
        random_readings: test.randoms.len(),
        expected_margin_db: site.geometry().map(expected_margin).map(decibels),
        position: fitting.and_then(|belief| belief.position),
        belief: found.belief.filter(|belief| is_borne_out && is_allowed(belief)),
        searches,
        cost,
        checks: checks.taken.len(),
    };
    episode.judge(0, verdict.beam.clone().ok());
    Ok((episode, verdict))
}
