//! Users whose channels are known: drawn from a scenario, or given.

use std::ops::Range;
use std::sync::Arc;

use xlris_base::random::{Part, Purpose, Streams};
use xlris_base::{Complex32, Invalid, Matrix};
use xlris_channel::{
    Channel, Impairments, LinkBudget, Moment, Motion, Paths, StationHop, UserCounts, UserHop,
    UserId,
};
use xlris_geometry::Point;
use xlris_link::{Connect, Geometric, Link, Probe, Site, TrainingSweeps};

use crate::config::RateBasis;
use crate::imported::ImportedChannels;
use crate::moving::{Mover, Movers};
use crate::noise::Noise;
use crate::perfect::PerfectBeam;
use crate::population::{ChannelSource, Population};
use crate::scenario::Scenario;
use crate::score::Score;
use crate::simulation::Simulation;
use crate::truth::stacked;
use crate::users::{Batch, TrainingUsers, Trials, Users};

/// Training sweeps stop at this many, or at this many readings in all, but not below the least.
const MOST_SWEEPS: usize = 4096;
const MOST_SWEPT_READINGS: usize = 1 << 24;
const LEAST_SWEEPS: usize = 16;
/// The channels that are held at once while their sweeps are made: one for each user and tone.
const SWEPT_AT_ONCE: usize = 256;

/// The truth behind a geometric site.
#[derive(Clone)]
pub struct Simulator {
    geometry: Geometric,
    site: Site,
    /// Training meets only the impairments that last.
    training_source: ChannelSource,
    test_source: ChannelSource,
    rate_basis: RateBasis,
    seed: u64,
    motion: Option<Motion>,
}

impl Simulator {
    /// The users of a scenario, on ideal hardware.
    pub fn new(scenario: &Scenario, seed: u64) -> Result<Self, Invalid> {
        Self::on_site(scenario.site(), scenario, Impairments::default(), seed)
    }

    /// The users of a scenario at a `site` of its layout, which simulators can share, and which may
    /// have a codebook of its own. Test users meet the `impairments`.
    pub fn on_site(
        site: Geometric,
        scenario: &Scenario,
        impairments: Impairments,
        seed: u64,
    ) -> Result<Self, Invalid> {
        if site.layout().surface() != scenario.layout().surface() {
            return Err(Invalid::new("surface", "is not the one that the site was made for"));
        }
        let mut training = scenario.propagation()?;
        let test = Arc::new(training.impaired(impairments)?);
        if test.impairments().lasting {
            training = Arc::new(training.impaired(test.impairments().lasting_part())?);
        }
        // A file's users have no known line of sight.
        let rate_basis =
            if test.counts().is_some() { RateBasis::Channel } else { scenario.rate_basis() };
        Ok(Self::of(site, [training, test].map(ChannelSource::Modelled), rate_basis, seed))
    }

    /// Users with given channels.
    pub fn imported(
        site: Geometric,
        channels: Arc<ImportedChannels>,
        seed: u64,
    ) -> Result<Self, Invalid> {
        if channels.test().width() != site.band().tones() * site.elements() {
            let problem =
                format!("needs one value for each of {} elements, on each tone", site.elements());
            return Err(Invalid::new("channels", problem));
        }
        let sources = [channels.clone(), channels].map(ChannelSource::Imported);
        Ok(Self::of(site, sources, RateBasis::Channel, seed))
    }

    fn of(
        geometry: Geometric,
        sources: [ChannelSource; 2],
        rate_basis: RateBasis,
        seed: u64,
    ) -> Self {
        let site = Site::Geometric(geometry.clone());
        let [training_source, test_source] = sources;
        Self { site, geometry, training_source, test_source, rate_basis, seed, motion: None }
    }

    /// The same users, whose [batches](Users::batch) move. Drawn ones walk through the region. A file's
    /// test rows are in time order, and each user takes the next `steps` of them.
    pub fn moving(self, motion: Motion) -> Result<Self, Invalid> {
        motion.check()?;
        let [first, second, _] = self.geometry.layout().region().spans();
        match self.counts() {
            Some(counts) => drop(xlris_base::within("steps", motion.steps, 1..=counts.test)?),
            None if motion.speed_mps > 0.0 && first.length() + second.length() == 0.0 => {
                let problem = "needs room to move, and the users' region is one spot: widen it";
                return Err(Invalid::new("speed_mps", problem));
            }
            None => {}
        }
        Ok(Self { motion: Some(motion), ..self })
    }

    /// What schemes may know.
    pub fn site(&self) -> &Site {
        &self.site
    }

    /// The link budget, if there is one. Channels are then in units of the noise's amplitude, so that
    /// its noise is that of an SNR of 0 dB.
    pub fn link_budget(&self) -> Option<LinkBudget> {
        self.tested().propagation()?.budget()
    }

    /// The only user of test episode `number`, with a receiver at an SNR.
    pub fn user(&self, number: usize, snr_db: f64) -> User<'_> {
        let every_episode = Trials::of_one_user(usize::MAX);
        let id = self.tested().ids(every_episode, number..number + 1, 1)[0];
        self.user_of(self.tested(), id, snr_db)
    }

    /// Up to `wanted` training users with a receiver at an SNR, on the hardware that test users meet.
    pub fn surveyed_users(&self, wanted: usize, snr_db: f64) -> impl Iterator<Item = User<'_>> {
        let ids = self.training_ids(wanted);
        ids.into_iter().map(move |id| self.user_of(self.surveyed(), id, snr_db))
    }

    /// The paths of up to `wanted` training users, unless the channels were given.
    pub fn training_paths(&self, wanted: usize) -> Option<Vec<Paths>> {
        self.trained().propagation()?;
        self.training_ids(wanted).into_iter().map(|id| self.trained().paths(id)).collect()
    }

    /// The [BS–RIS channel](xlris_channel::Propagation::illumination), if its paths are known and are
    /// the same in every episode.
    pub fn lasting_illumination(&self) -> Option<Vec<Complex32>> {
        let paths = |episode| self.surveyed().paths(UserId { episode, ..UserId::default() });
        let incoming = paths(0)?.incoming;
        let hardware = self.surveyed().propagation()?;
        (incoming == paths(1)?.incoming).then(|| hardware.illumination(&incoming))
    }

    /// The channels of the test users `numbers`, counted through the `trials`, at their first step.
    pub fn test_channels(&self, trials: Trials, numbers: Range<usize>) -> Vec<Channel> {
        self.tested().channels(&self.test_ids(trials, numbers))
    }

    /// The paths behind one of [`Self::test_channels`], unless the channels were given.
    pub fn test_paths(&self, trials: Trials, number: usize) -> Option<Paths> {
        self.tested().paths(self.test_ids(trials, number..number + 1)[0])
    }

    /// The BS–RIS matrix of one of the `trials`, and the rest of each of its users' channels, at their
    /// first step. An array that radiates has none, nor have given channels.
    pub fn test_hops(&self, trials: Trials, trial: usize) -> Option<(StationHop, Vec<UserHop>)> {
        self.geometry.layout().base_station()?;
        let ids = self.test_ids(trials, trials.users_of(trial..trial + 1));
        Some(self.tested().propagation()?.hops_of(self.tested().streams, &ids))
    }

    /// Where a test user is, if that is known: a file's `row`, or the only user of that episode.
    pub fn test_position(&self, row: usize) -> Option<Point> {
        self.tested().paths(UserId::alone(row))?.position
    }

    /// The cascaded channels of up to `wanted` training users, spread over all of a file's.
    pub fn training_channels(&self, wanted: usize) -> Matrix {
        let cascaded = |id| self.trained().channel_at(id, Moment::default()).cascaded;
        Matrix::from_rows(
            self.geometry.elements(),
            self.training_ids(wanted).into_iter().map(cascaded),
        )
    }

    /// The channels of the training users `numbers`, of `count` in all: user by user, and at the start
    /// of each step of the motion. A file has as many users as its training rows hold episodes.
    pub fn training_trajectories(&self, count: usize, numbers: Range<usize>) -> Vec<Channel> {
        let users = self.trained();
        let mut channels = Vec::new();
        for start in users.ids(Trials::of_one_user(count), numbers, self.steps()) {
            let trajectory = self.motion.as_ref().and_then(|own| users.trajectory(start, own));
            for step in 0..self.steps() {
                let id = UserId { step, row: start.row + step, ..start };
                let position = trajectory.as_ref().map(|own| own.at(step as f64));
                channels.push(users.channel_at(id, Moment { position, is_blocked: false }));
            }
        }
        channels
    }

    /// The training sweeps that a site of so many distinct codewords gets, unless its file has fewer.
    pub fn sweep_count(distinct_codewords: usize) -> usize {
        (MOST_SWEPT_READINGS / distinct_codewords.max(1)).clamp(LEAST_SWEEPS, MOST_SWEEPS)
    }

    fn tested(&self) -> Population<'_> {
        let streams = Streams::new(self.seed, Purpose::Test);
        Population {
            site: &self.geometry,
            source: &self.test_source,
            rate_basis: self.rate_basis,
            streams,
        }
    }

    /// The training users, on the hardware that test users meet.
    fn surveyed(&self) -> Population<'_> {
        Population { streams: Streams::new(self.seed, Purpose::Training), ..self.tested() }
    }

    fn trained(&self) -> Population<'_> {
        Population { source: &self.training_source, ..self.surveyed() }
    }

    fn steps(&self) -> usize {
        self.motion.as_ref().map_or(1, |motion| motion.steps)
    }

    fn test_ids(&self, trials: Trials, numbers: Range<usize>) -> Vec<UserId> {
        self.tested().ids(trials, numbers, self.steps())
    }

    fn training_ids(&self, wanted: usize) -> Vec<UserId> {
        let count = self.training_users(wanted);
        self.trained().ids(Trials::of_one_user(count), 0..count, 1)
    }

    fn user_of<'a>(&'a self, users: Population<'a>, id: UserId, snr_db: f64) -> User<'a> {
        let simulation = users.simulation(vec![id], Moment::default());
        User { site: &self.site, streams: users.streams, number: id.episode, snr_db, simulation }
    }
}

impl Users for Simulator {
    fn site(&self) -> &Site {
        &self.site
    }

    fn counts(&self) -> Option<UserCounts> {
        self.tested().counts()
    }

    fn noise(&self) -> Noise {
        match self.site.tones() {
            1 => Noise::Thermal(self.geometry.readings()),
            tones => Noise::Band { tones: tones as u16 },
        }
    }

    fn batch(&self, trials: Trials, episodes: Range<usize>, step: usize) -> Box<dyn Batch + '_> {
        let mut ids = self.test_ids(trials, trials.users_of(episodes));
        ids.iter_mut().for_each(|id| id.step = step);
        let Some(motion) = &self.motion else {
            return Box::new(self.tested().simulation(ids, Moment::default()));
        };
        Box::new(Movers(ids.iter().map(|&id| Mover::new(self.tested(), motion, id)).collect()))
    }

    fn training(&self, wanted: usize, numbers: Range<usize>) -> TrainingUsers<'_> {
        let ids = self.trained().ids(Trials::of_one_user(wanted), numbers, 1);
        TrainingUsers::Channels(self.trained().channels(&ids))
    }

    fn training_sweeps(&self) -> Result<TrainingSweeps, Invalid> {
        let book = self.geometry.codebook()?;
        let ids = self.training_ids(Self::sweep_count(book.distinct().len()));
        let mut sweeps = Vec::with_capacity(ids.len());
        for ids in ids.chunks(SWEPT_AT_ONCE.div_ceil(self.site.tones())) {
            let channels = self.trained().channels(ids);
            let responses =
                book.responses(&stacked(book.elements(), &channels, Channel::cascaded_rows));
            for (user, channel) in channels.iter().enumerate() {
                sweeps.push(responses.mean_powers(user, channel.direct_values()));
            }
        }
        TrainingSweeps::new(book.distinct().to_vec(), sweeps)
    }
}

/// One simulated user, for [`Scheme::run`](xlris_link::Scheme::run). Every run meets the same noise.
pub struct User<'a> {
    site: &'a Site,
    streams: Streams,
    number: usize,
    snr_db: f64,
    simulation: Simulation<'a>,
}

impl User<'_> {
    /// Scores a beam that a scheme has found at this site.
    pub fn score(&self, beam: &Probe) -> Score {
        self.simulation.score(0, beam)
    }

    /// What `perfect` answers at this user's SNR: over a band, the beam with the highest rate found.
    pub fn perfect_beam(&self, which: PerfectBeam) -> Probe {
        self.simulation.perfect_beam(0, which, self.snr_db)
    }

    /// The beam of this hardware that brings this user most power.
    pub fn best_beam(&self) -> Probe {
        self.simulation.best_beam(0)
    }

    /// Where the user is, if that is known.
    pub fn position(&self) -> Option<Point> {
        self.simulation.position(0)
    }
}

impl Connect for User<'_> {
    fn link(&mut self) -> Link<'_> {
        self.simulation.meters[0].restart(self.snr_db);
        let rng = self.streams.stream(Part::Scheme, 0, self.number as u64);
        Link::new(self.site, &mut self.simulation, rng)
    }
}
