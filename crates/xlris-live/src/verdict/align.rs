//! A scheme's alignment, and the verdict on it.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use xlris_geometry::Point;
use xlris_schemes::{Belief, Cost, Episodes, Found, Link, Probe, Result, Scheme, Site, Sounder};

use super::cause::Cause;
use super::checks::Checks;
use super::diagnosis::Evidence;
use super::history::History;
use super::levels::decibels;
use super::model::expected_margin;
use super::rival::{self, Accounts};

/// The checks draw from this stream of the seed, and the scheme from stream 0.
const CHECKS_STREAM: u64 = 1;

/// What [`align`] starts from.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AlignConfig {
    /// For the scheme's random numbers, and for the random beams.
    pub seed: u64,
    /// The beam that served this user a moment ago.
    pub previous: Option<Probe>,
}

/// What [`align`] found. Its figures are of the beam that it trusts, or else of the best that it read.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Verdict {
    /// The beam to apply, or the likely reason why there is none to trust.
    pub beam: std::result::Result<Probe, Cause>,
    /// Whether a probe that read stronger took the place of the scheme's answer.
    pub is_replaced: bool,
    /// A fault that the readings suggest, though the beam is good. The position may be wrong.
    pub warning: Option<Cause>,
    /// 10·log₁₀ |y|², which is dBm where the sounder's powers are mW.
    pub power_db: f64,
    /// That power over the mean of random beams, or of random codewords if the scheme sent only
    /// codewords. The receiver's noise and a direct path lower it.
    pub margin_db: f64,
    /// The readings behind that mean. From two it is known to about ±4 dB.
    pub random_readings: usize,
    /// The best beam's margin on a line of sight without noise, if the geometry is known.
    pub expected_margin_db: Option<f64>,
    /// The receiver's place, if the readings fit one.
    pub position: Option<Point>,
    /// What the scheme believes, if it says.
    pub belief: Option<Belief>,
    /// What the scheme spent.
    pub cost: Cost,
    /// The readings beyond that: at most [`MOST_CHECKS`](crate::MOST_CHECKS).
    pub checks: usize,
}

/// Runs a scheme within its budget, reads its answer, and judges it.
///
/// The surface is left at the last probe that was read, so apply the verdict's beam afterwards.
/// Probes reach the sounder in xlris's own conventions: a [`Driver`](crate::Driver) applies the
/// site's wiring, and any other sounder does so with [`Geometric::wired`](xlris_schemes::Geometric::wired).
pub fn align(
    scheme: &dyn Scheme,
    site: &Site,
    sounder: &mut dyn Sounder,
    config: &AlignConfig,
) -> Result<Verdict> {
    judge(&mut Episodes::start(scheme, site, config.seed, 0..1, 1), site, sounder, config)
}

/// Takes the first step of an `episode` of one user, and judges it.
pub(crate) fn judge(
    episode: &mut Episodes,
    site: &Site,
    sounder: &mut dyn Sounder,
    config: &AlignConfig,
) -> Result<Verdict> {
    let mut history = History::new(sounder);
    episode.judge(0, config.previous.clone());
    let link = Link::seeded(site, &mut history, config.seed);
    let Found { beam: answer, cost, belief, .. } = episode.step_on(vec![link])?[0].found(0);

    let Accounts { own, rival } = match site {
        Site::Geometric(site) => rival::compare(site, &history, &answer)?,
        Site::Indexed(_) => Accounts::default(),
    };
    let mut rng = ChaCha8Rng::seed_from_u64(config.seed);
    rng.set_stream(CHECKS_STREAM);
    let checks = Checks::run(site, history, &answer, rival.as_ref(), &mut rng)?;
    let expected_margin = site.geometry().map(expected_margin);
    let evidence = Evidence { checks: &checks, belief, rival: rival.as_ref(), expected_margin };
    let refusal = evidence.refusal();

    let leader = checks.leader();
    let power = checks.power(leader);
    let (random_level, random_readings) = checks.random_level();
    let fitting = belief.or(own).filter(|belief| belief.fits_model);
    let warning = match (&refusal, &rival) {
        (None, Some(rival)) if rival.cause != Cause::LateMeter => Some(rival.cause.clone()),
        _ => None,
    };
    Ok(Verdict {
        is_replaced: leader.probe != answer,
        warning,
        beam: match refusal {
            Some(cause) => Err(cause),
            None => Ok(leader.probe.clone()),
        },
        power_db: decibels(power),
        margin_db: decibels(power / random_level),
        random_readings,
        expected_margin_db: expected_margin.map(decibels),
        position: fitting.and_then(|belief| belief.position),
        belief,
        cost,
        checks: checks.count(),
    })
}
