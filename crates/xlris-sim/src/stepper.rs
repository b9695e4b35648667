//! A scheme, or an oracle, on a batch of users whose truth is known.

use std::ops::Range;
use std::sync::Arc;

use num_complex::Complex32;
use xlris_base::energy;
use xlris_base::random::{Part, Purpose, Streams};
use xlris_codebook::{BandChannel, Beam, Goal, best_band_beam};
use xlris_link::{Alignment, Cadence, Cost, Episodes, Error, Probe, Result, Scheme, Site, Watcher};

use crate::perfect::PerfectBeam;
use crate::precoder::Precoder;
use crate::serving::Downlink;
use crate::users::Batch;

/// The index of the last pilots' noise among an episode's streams, which no user at any step has.
const LAST_PILOTS: u64 = 1 << 31;

/// Who finds the beams: a scheme, or the scorer.
#[derive(Clone, Copy, Debug)]
pub enum Aligner<S> {
    /// A scheme, which knows only its readings.
    Scheme(S),
    /// The scorer, which knows the truth.
    Oracle(Oracle),
}

/// What the scorer can answer with, and no scheme can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Oracle {
    /// Each user's best near codeword.
    BestCodeword,
    /// The best beam that the hardware has.
    BestBeam(PerfectBeam),
    /// The best beam for the least-squares gains of the true paths.
    LeastSquares {
        /// The random probes that it reads, in one round.
        budget: usize,
    },
    /// No reflection at all, which leaves the direct path.
    NoSurface,
}

impl<S> Aligner<S> {
    /// The same answer, with the scheme in another form.
    pub fn map<'a, T>(&'a self, convert: impl FnOnce(&'a S) -> T) -> Aligner<T> {
        match self {
            Self::Scheme(scheme) => Aligner::Scheme(convert(scheme)),
            Self::Oracle(oracle) => Aligner::Oracle(*oracle),
        }
    }
}

/// Takes the [`Episodes`] of a [`Batch`] through their steps.
pub struct Stepper<'a> {
    answer: Aligner<Episodes<'a>>,
    /// The scorer's, where it answers.
    cadence: Cadence,
    site: &'a Site,
    seed: u64,
    episodes: Range<usize>,
    user_count: usize,
}

impl<'a> Stepper<'a> {
    /// For the `episodes` of a seed, each with `user_count` users.
    pub fn start(
        answer: Aligner<&'a dyn Scheme>,
        site: &'a Site,
        seed: u64,
        episodes: Range<usize>,
        user_count: usize,
    ) -> Self {
        let answer =
            answer.map(|&scheme| Episodes::start(scheme, site, seed, episodes.clone(), user_count));
        Self { answer, cadence: Cadence::every(1), site, seed, episodes, user_count }
    }

    /// Aligns only at every so many steps.
    pub fn every(self, steps: usize) -> Self {
        Self { cadence: Cadence::every(steps), ..self.with(|episodes| episodes.every(steps)) }
    }

    /// Has a watcher see the search for the first user.
    pub fn watched_by(self, watcher: Option<&'a dyn Watcher>) -> Self {
        self.with(|episodes| episodes.watched_by(watcher))
    }

    fn with(mut self, change: impl FnOnce(Episodes<'a>) -> Episodes<'a>) -> Self {
        if let Aligner::Scheme(episodes) = self.answer {
            self.answer = Aligner::Scheme(change(episodes));
        }
        self
    }

    /// Each episode's beams and cost at the next step, from step 0 on. The batch then scores that step.
    pub fn step(&mut self, batch: &mut dyn Batch, snr_db: f64) -> Result<Vec<Alignment>> {
        let oracle = match &mut self.answer {
            Aligner::Scheme(episodes) => {
                batch.go_to(episodes.next_step());
                let alignments = episodes.step(&mut batch.sounders(snr_db))?;
                check_estimates(self.site, &alignments)?;
                return Ok(alignments);
            }
            Aligner::Oracle(oracle) => *oracle,
        };
        batch.go_to(self.cadence.step());
        let Self { site, seed, user_count, .. } = *self;
        let users = 0..self.episodes.len() * user_count;
        self.cadence.advance(|| {
            let beams: Vec<Probe> = match oracle {
                Oracle::BestCodeword => {
                    users.map(|user| Probe::near(batch.best_codeword(user))).collect()
                }
                Oracle::BestBeam(which) => {
                    users.map(|user| batch.perfect_beam(user, which, snr_db)).collect()
                }
                Oracle::NoSurface => {
                    let off = vec![Complex32::ZERO; site.geometric()?.elements()];
                    vec![Probe::Beam(Beam::from_weights(&off)); users.len()]
                }
                Oracle::LeastSquares { budget } => {
                    return fit_known_paths(batch, site, seed, budget, user_count, snr_db);
                }
            };
            let episodes = beams.chunks(user_count);
            Ok(episodes.map(|beams| Alignment::for_free(beams.to_vec())).collect())
        })
    }

    /// The users of the `alignment` at `number` in a step's list, to be served at once by [`Batch::sinrs`].
    pub fn downlink<'b>(
        &self,
        number: usize,
        alignment: &'b Alignment,
        precoder: Precoder,
        snr_db: f64,
    ) -> Downlink<'b> {
        let episode = (self.episodes.start + number) as u64;
        Downlink {
            precoder,
            snr_db,
            alignment,
            first_user: number * self.user_count,
            knows_channels: matches!(self.answer, Aligner::Oracle(Oracle::BestBeam(_))),
            rng: Streams::new(self.seed, Purpose::Test).stream(Part::Noise, LAST_PILOTS, episode),
        }
    }
}

/// All users read the same probes, which are those of any scheme that draws random ones when it is built.
fn fit_known_paths(
    batch: &mut dyn Batch,
    site: &Site,
    seed: u64,
    budget: usize,
    user_count: usize,
    snr_db: f64,
) -> Result<Vec<Alignment>> {
    let site = site.geometric()?;
    let mut rng = Streams::new(seed, Purpose::Design).stream(Part::Scheme, 0, 0);
    let probes: Vec<Probe> = (0..budget).map(|_| Probe::Beam(site.random_beam(&mut rng))).collect();
    let mut readings = Vec::new();
    for mut sounder in batch.sounders(snr_db) {
        readings.push(sounder.sound(&probes)?);
    }
    let mut alignments = Vec::new();
    for (episode, readings) in readings.chunks(user_count).enumerate() {
        let mut beams = Vec::new();
        let mut estimates = Vec::new();
        for (user, readings) in (episode * user_count..).zip(readings) {
            let estimate = batch.fit_known_paths(user, &probes, readings);
            let estimate = estimate.ok_or_else(|| {
                Error::other("it needs each user's paths, and these channels have none")
            })?;
            let channel = BandChannel {
                band: site.band(),
                cascaded: &estimate.cascaded,
                direct: &estimate.direct,
            };
            let goal = Goal::Rate { snr: 10f64.powf(snr_db / 10.0) };
            beams.push(Probe::Beam(best_band_beam(site.alphabet(), channel, goal)));
            estimates.push(Some(Arc::new(estimate)));
        }
        let mut alignment = Alignment::for_free(beams);
        alignment.cost = Cost { pilots: budget, rounds: 1 };
        alignment.estimates = estimates;
        alignments.push(alignment);
    }
    Ok(alignments)
}

fn check_estimates(site: &Site, alignments: &[Alignment]) -> Result<()> {
    let Some(site) = site.geometry() else { return Ok(()) };
    let [tones, elements] = [site.band().tones(), site.elements()];
    for estimate in alignments.iter().flat_map(|alignment| alignment.estimates.iter().flatten()) {
        let sizes = [estimate.cascaded.height(), estimate.cascaded.width(), estimate.direct.len()];
        let is_finite = (energy(estimate.cascaded.values()) + energy(&estimate.direct)).is_finite();
        if sizes != [tones, elements, tones] || !is_finite {
            return Err(Error::other(format!(
                "its estimate of a channel needs a finite value for each of {tones} tones × {elements} elements"
            )));
        }
    }
    Ok(())
}
