//! What a study needs of its users, wherever they come from.

use std::ops::Range;

use xlris_base::Invalid;
use xlris_base::random::{Part, Streams, uniform};
use xlris_channel::{Channel, UserCounts, UserId};
use xlris_geometry::Point;
use xlris_link::{Estimate, Probe, Readings, Site, Sounder, TrainingSweeps};

use crate::estimates::EstimateError;
use crate::noise::Noise;
use crate::perfect::PerfectBeam;
use crate::score::Score;
use crate::serving::Downlink;

/// Training users and test users, which never meet.
pub trait Users: Send + Sync {
    /// What schemes may know.
    fn site(&self) -> &Site;

    /// How many there are, if they come from a file.
    fn counts(&self) -> Option<UserCounts>;

    /// What stands between a noiseless sample and a reading.
    fn noise(&self) -> Noise;

    /// The test users of some of the `trials`, at one step of their episodes.
    fn batch(&self, trials: Trials, episodes: Range<usize>, step: usize) -> Box<dyn Batch + '_>;

    /// The training users `numbers`, of [`Self::training_users`]`(wanted)` in all.
    fn training(&self, wanted: usize, numbers: Range<usize>) -> TrainingUsers<'_>;

    /// Noiseless or recorded sweeps of training users over the near codebook.
    fn training_sweeps(&self) -> Result<TrainingSweeps, Invalid>;

    /// `wanted` training users, or as many as a file has if that is fewer.
    fn training_users(&self, wanted: usize) -> usize {
        self.counts().map_or(wanted, |counts| counts.training.min(wanted))
    }
}

/// Test users who share their products between schemes and SNRs. An episode's users are neighbours.
pub trait Batch {
    /// Takes users who move to the start of any `step` of their episodes. From then on they are scored
    /// half a step after their last pilot.
    fn go_to(&mut self, _step: usize) {}

    /// A fresh sounder for each user, at slot 0. A recording ignores `snr_db`.
    fn sounders(&mut self, snr_db: f64) -> Vec<Box<dyn Sounder + '_>>;

    /// Scores a probe that the site admits.
    fn score(&self, user: usize, probe: &Probe) -> Score;

    /// w*, the index of the near codeword that `gain` is measured against.
    fn best_codeword(&self, user: usize) -> u32;

    /// The beam that `efficiency` is measured against.
    fn best_beam(&self, user: usize) -> Probe;

    /// What `perfect` answers. Over a band it is chosen for its rate, and so for an SNR.
    fn perfect_beam(&self, user: usize, _which: PerfectBeam, _snr_db: f64) -> Probe {
        self.best_beam(user)
    }

    /// The score on each tone alone, from the lowest up.
    fn tone_scores(&self, user: usize, probe: &Probe) -> Vec<Score> {
        vec![self.score(user, probe)]
    }

    /// Where the user is, if that is known.
    fn position(&self, user: usize) -> Option<Point>;

    /// Whether the impairments' blockage is there.
    fn is_blocked(&self, _user: usize) -> bool {
        false
    }

    /// How far an estimate of the site's size is from the user's channel, if that is known.
    fn estimate_error(&self, _user: usize, _estimate: &Estimate) -> Option<EstimateError> {
        None
    }

    /// The least-squares estimate from some probes' `readings`, if the user's paths are known.
    fn fit_known_paths(
        &self,
        _user: usize,
        _probes: &[Probe],
        _readings: &Readings,
    ) -> Option<Estimate> {
        None
    }

    /// For each tone, the SINR of each of one trial's users, if they can be served at once.
    fn sinrs(&self, _downlink: Downlink) -> Option<Vec<Vec<f64>>> {
        None
    }
}

/// All that is known of some training users.
#[derive(Clone, Debug)]
pub enum TrainingUsers<'a> {
    /// Each one's channel.
    Channels(Vec<Channel>),
    /// Each one's recorded power under every codeword.
    Sweeps(Vec<&'a [f32]>),
}

/// All the users that a job takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trials {
    /// The number of episodes.
    pub episodes: usize,
    /// The users in each.
    pub user_count: usize,
}

impl Trials {
    /// Episodes of one user each.
    pub fn of_one_user(episodes: usize) -> Self {
        Self { episodes, user_count: 1 }
    }

    /// The users `numbers`, counted through the episodes, each at its first step and with the first of
    /// its `steps` rows.
    ///
    /// Of a file with more users than these, each takes one at random from an equal stretch of its own,
    /// since files are mostly in the order of a walk or a grid. One with fewer is gone through again.
    pub(crate) fn ids(
        self,
        numbers: Range<usize>,
        steps: usize,
        streams: Streams,
        counts: Option<UserCounts>,
    ) -> Vec<UserId> {
        let wanted = self.episodes.saturating_mul(self.user_count).max(1);
        let id = |number: usize| {
            let place = match counts.map(|counts| counts.of(streams.purpose()) / steps) {
                Some(held) if held > wanted => spread_row(number % wanted, wanted, held, streams),
                Some(held) => number % held,
                None => number,
            };
            let episode = number / self.user_count;
            UserId { episode, user: number % self.user_count, step: 0, row: place * steps }
        };
        numbers.map(id).collect()
    }

    /// The numbers of the users of some episodes.
    pub(crate) fn users_of(self, episodes: Range<usize>) -> Range<usize> {
        episodes.start * self.user_count..episodes.end * self.user_count
    }
}

fn spread_row(number: usize, wanted: usize, held: usize, streams: Streams) -> usize {
    let edge = |stretch: usize| (stretch as u64 * held as u64 / wanted as u64) as usize;
    let share = uniform(&mut streams.stream(Part::Order, 0, number as u64));
    edge(number) + (share * (edge(number + 1) - edge(number)) as f64) as usize
}
