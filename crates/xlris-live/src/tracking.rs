//! A scheme that follows a live receiver, a step at a time.

use xlris_geometry::Point;
use xlris_schemes::{Episodes, Found, Link, Result, Scheme, Site, Sounder};

use crate::verdict::{AlignConfig, Checks, Verdict, is_same_level, judge};

/// Step n draws from these streams of the seed plus n, clear of those that the first step takes.
const SCHEME_STREAMS: u64 = 1 << 32;
const CHECKS_STREAMS: u64 = 2 << 32;
/// A receiver walks out of a beam that is checked for long, so the first one need only be more likely
/// within 6 dB of the best than not. Later ones need only be beyond chance.
const FIRST_RISK: f64 = 0.5;

/// An episode on a live surface. Each step's beam is read, and the scheme is told whether it is trusted.
pub struct Tracking<'a> {
    episode: Episodes<'a>,
    site: &'a Site,
    config: AlignConfig,
    /// The power of the last beam that passed the verdict's test, unless a step has been lost since.
    level: Option<f64>,
}

/// A step after the first.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    /// The scheme's answer, or a codeword that the checks found stronger, at which the surface is left.
    pub found: Found,
    /// Whether that beam reads clearly above random beams, and the scheme does not say that it is lost.
    pub is_trusted: bool,
    /// The beam's reading as 10·log₁₀ |y|², which is dBm where the sounder's powers are mW.
    pub power_db: f64,
    /// The receiver's place, if the step is trusted and the scheme tells one.
    pub position: Option<Point>,
    /// The readings beyond the scheme's: the beam's, and more while that is in doubt.
    pub checks: usize,
}

impl<'a> Tracking<'a> {
    /// Takes the first step, which is an [`align`](crate::align()) with its verdict.
    pub fn start(
        scheme: &'a dyn Scheme,
        site: &'a Site,
        sounder: &mut dyn Sounder,
        config: &AlignConfig,
    ) -> Result<(Self, Verdict)> {
        let (episode, verdict) = judge(scheme, site, sounder, config, |_, _| FIRST_RISK)?;
        let level = verdict.beam.is_ok().then(|| 10f64.powf(verdict.power_db / 10.0));
        Ok((Self { episode, site, config: config.clone(), level }, verdict))
    }

    /// Takes one more step, reads its beam, and judges it.
    pub fn step(&mut self, sounder: &mut dyn Sounder) -> Result<Step> {
        let step = self.episode.next_step() as u64;
        let link = Link::new(self.site, sounder, self.config.rng(SCHEME_STREAMS + step));
        let mut found = self.episode.step_on(vec![link])?[0].found(0);

        let AlignConfig { max_checks, free_checks, .. } = self.config;
        let rng = self.config.rng(CHECKS_STREAMS + step);
        // Lost steps come by the thousand, so that noise would pass a single test in the end.
        let tests = if self.level.is_none() { 2 } else { 1 };
        let mut checks = Checks::new(self.site, sounder, rng, tests * max_checks, free_checks);
        let mut power = checks.read(&found.beam)?;
        if found.belief.is_some_and(|belief| !belief.fits_model) {
            self.level = None;
        } else if !self.level.is_some_and(|level| is_same_level(power, level)) {
            let mut test = checks.test(found.beam.clone(), power, 1.0)?;
            if test.is_passed && tests > 1 {
                test = checks.test(test.beam.clone(), test.power(), 1.0)?;
            }
            if test.beam != found.beam {
                found.beam = test.beam.clone();
                found.belief = None;
                found.position = None;
                power = test.power();
            }
            self.level = test.is_passed.then(|| test.power());
        }

        let is_trusted = self.level.is_some();
        self.episode.judge(0, is_trusted.then(|| found.beam.clone()));
        let position = if is_trusted { found.position } else { None };
        let power_db = 10.0 * power.log10();
        Ok(Step { found, is_trusted, power_db, position, checks: checks.taken.len() })
    }
}
