//! A scheme that follows a live receiver, a step at a time.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use xlris_geometry::Point;
use xlris_schemes::{Episodes, Found, Link, Result, Scheme, Site, Sounder};

use crate::verdict::{AlignConfig, Sighting, Verdict, Watch, judge};

/// Step n draws from these streams of the seed plus n, clear of those that the first step takes.
const SCHEME_STREAMS: u64 = 1 << 32;
const CHECKS_STREAMS: u64 = 2 << 32;

/// An episode on a live surface. Each step's beam is read, and the scheme is told whether it is trusted.
pub struct Tracking<'a> {
    episode: Episodes<'a>,
    site: &'a Site,
    seed: u64,
    watch: Watch,
}

/// A step after the first.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    /// The scheme's answer, at which the surface is left.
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
        let mut episode = Episodes::start(scheme, site, config.seed, 0..1, 1);
        let verdict = judge(&mut episode, site, sounder, config)?;
        episode.judge(0, verdict.beam.clone().ok());
        Ok((Self { episode, site, seed: config.seed, watch: Watch::after(&verdict) }, verdict))
    }

    /// Takes one more step, reads its beam, and judges it.
    pub fn step(&mut self, sounder: &mut dyn Sounder) -> Result<Step> {
        let stream = |first: u64| {
            let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
            rng.set_stream(first + self.episode.next_step() as u64);
            rng
        };
        let mut rng = stream(CHECKS_STREAMS);
        let link = Link::new(self.site, sounder, stream(SCHEME_STREAMS));
        let found = self.episode.step_on(vec![link])?[0].found(0);

        let is_lost = found.belief.is_some_and(|belief| !belief.fits_model);
        let Sighting { is_trusted, power_db, checks } =
            self.watch.check(&found.beam, is_lost, self.site, sounder, &mut rng)?;
        self.episode.judge(0, is_trusted.then(|| found.beam.clone()));
        let position = if is_trusted { found.position } else { None };
        Ok(Step { found, is_trusted, power_db, position, checks })
    }
}
