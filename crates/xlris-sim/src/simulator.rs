//! Users whose channels are known: drawn from a scenario, or given.

use std::ops::Range;
use std::sync::Arc;

use xlris_base::random::{Part, Purpose, Streams};
use xlris_base::{Complex32, Invalid, Matrix};
use xlris_channel::{
    Channel, Impairments, LinkBudget, Moment, Motion, Paths, Propagation, Receiver, StationHop,
    UserCounts, UserHop, UserId,
};
use xlris_geometry::Point;
use xlris_link::{
    BookId, Connect, Geometric, Link, Probe, Readings, Site, SoundError, Sounder, TrainingSweeps,
};

use crate::config::RateBasis;
use crate::imported::ImportedChannels;
use crate::meter::Meter;
use crate::moving::{Mover, Movers, Scene, trajectory_of};
use crate::noise::Noise;
use crate::perfect::PerfectBeam;
use crate::scenario::Scenario;
use crate::score::Score;
use crate::simulation::Simulation;
use crate::truth::{PathOrigin, Truth, stacked};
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
    origin: ChannelSource,
    rate_basis: RateBasis,
    seed: u64,
    motion: Option<Motion>,
}

#[derive(Clone)]
enum ChannelSource {
    /// Training meets only the impairments that last.
    Modelled {
        training: Arc<Propagation>,
        test: Arc<Propagation>,
    },
    Imported(Arc<ImportedChannels>),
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
        Ok(Self::of(site, ChannelSource::Modelled { training, test }, rate_basis, seed))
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
        Ok(Self::of(site, ChannelSource::Imported(channels), RateBasis::Channel, seed))
    }

    fn of(geometry: Geometric, origin: ChannelSource, rate_basis: RateBasis, seed: u64) -> Self {
        let site = Site::Geometric(geometry.clone());
        Self { site, geometry, origin, rate_basis, seed, motion: None }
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
        self.test_propagation()?.budget()
    }

    /// The only user of test episode `number`, with a receiver at an SNR.
    pub fn user(&self, number: usize, snr_db: f64) -> User<'_> {
        let every_episode = Trials::of_one_user(usize::MAX);
        let Simulation { truth, mut meters } =
            self.simulation(every_episode, number..number + 1, 0);
        let meter = meters.remove(0);
        let streams = Streams::new(self.seed, Purpose::Test);
        User { simulator: self, streams, number, snr_db, sounder: OwnSounder { truth, meter } }
    }

    /// Up to `wanted` training users with a receiver at an SNR, on the hardware that test users meet.
    pub fn surveyed_users(&self, wanted: usize, snr_db: f64) -> impl Iterator<Item = User<'_>> {
        let streams = Streams::new(self.seed, Purpose::Training);
        self.training_ids(wanted).map(move |id| {
            let channel = match self.test_propagation() {
                Some(hardware) => hardware.channel(streams, id),
                None => self.channel(streams, id),
            };
            let truth = Truth::new(&self.geometry, self.rate_basis, &[channel]);
            let sounder = OwnSounder { truth, meter: self.meter(streams, id) };
            User { simulator: self, streams, number: id.episode, snr_db, sounder }
        })
    }

    /// The paths of up to `wanted` training users, unless the channels were given.
    pub fn training_paths(&self, wanted: usize) -> Option<Vec<Paths>> {
        let ChannelSource::Modelled { training, .. } = &self.origin else { return None };
        let streams = Streams::new(self.seed, Purpose::Training);
        Some(self.training_ids(wanted).map(|id| training.paths(streams, id)).collect())
    }

    /// The [BS–RIS channel](Propagation::illumination), if its paths are known and are the same in
    /// every episode.
    pub fn lasting_illumination(&self) -> Option<Vec<Complex32>> {
        let hardware = self.test_propagation()?;
        let streams = Streams::new(self.seed, Purpose::Training);
        let incoming =
            |episode| hardware.paths(streams, UserId { episode, ..UserId::default() }).incoming;
        (incoming(0) == incoming(1)).then(|| hardware.illumination(&incoming(0)))
    }

    fn training_ids(&self, wanted: usize) -> impl Iterator<Item = UserId> {
        let count = self.training_users(wanted);
        let streams = Streams::new(self.seed, Purpose::Training);
        Trials::of_one_user(count).ids(0..count, 0, streams, self.counts())
    }

    /// The channels of the test users `numbers`, counted through the `trials`, at their first step.
    pub fn test_channels(&self, trials: Trials, numbers: Range<usize>) -> Vec<Channel> {
        let streams = Streams::new(self.seed, Purpose::Test);
        self.test_starts(trials, numbers).map(|id| self.channel(streams, id)).collect()
    }

    fn test_starts(&self, trials: Trials, numbers: Range<usize>) -> impl Iterator<Item = UserId> {
        let steps = self.motion.as_ref().map_or(1, |motion| motion.steps);
        trials.starts(numbers, 0, steps, Streams::new(self.seed, Purpose::Test), self.counts())
    }

    /// The paths behind one of [`Self::test_channels`], unless the channels were given.
    pub fn test_paths(&self, trials: Trials, number: usize) -> Option<Paths> {
        let streams = Streams::new(self.seed, Purpose::Test);
        let id = self.test_starts(trials, number..number + 1).next()?;
        Some(self.test_propagation()?.paths(streams, id))
    }

    /// The BS–RIS matrix of one of the `trials`, and the rest of each of its users' channels, at their
    /// first step. An array that radiates has none, nor have given channels.
    pub fn test_hops(&self, trials: Trials, trial: usize) -> Option<(StationHop, Vec<UserHop>)> {
        self.geometry.layout().base_station()?;
        let propagation = self.test_propagation()?;
        let streams = Streams::new(self.seed, Purpose::Test);
        let ids: Vec<UserId> =
            self.test_starts(trials, trials.users_of(trial..trial + 1)).collect();
        Some(propagation.hops_of(streams, &ids))
    }

    /// Where a test user is, if that is known: a file's `row`, or the only user of that episode.
    pub fn test_position(&self, row: usize) -> Option<Point> {
        let ChannelSource::Modelled { test, .. } = &self.origin else { return None };
        test.paths(Streams::new(self.seed, Purpose::Test), UserId::alone(row)).position
    }

    /// The cascaded channels of up to `wanted` training users, spread over all of a file's.
    pub fn training_channels(&self, wanted: usize) -> Matrix {
        let streams = Streams::new(self.seed, Purpose::Training);
        let mut channels = Matrix::zeros(0, self.geometry.elements());
        for id in self.training_ids(wanted) {
            channels.push(&self.channel(streams, id).cascaded);
        }
        channels
    }

    /// The channels of the training users `numbers`, of `count` in all: user by user, and at the start
    /// of each step of the motion. A file has as many users as its training rows hold episodes.
    pub fn training_trajectories(&self, count: usize, numbers: Range<usize>) -> Vec<Channel> {
        let trials = Trials::of_one_user(count);
        let Some(motion) = &self.motion else {
            return self.channels(Purpose::Training, trials, numbers);
        };
        let streams = Streams::new(self.seed, Purpose::Training);
        let mut channels = Vec::new();
        for start in trials.starts(numbers, 0, motion.steps, streams, self.counts()) {
            let ids = (0..motion.steps).map(|step| UserId { step, row: start.row + step, ..start });
            if let ChannelSource::Modelled { training, .. } = &self.origin
                && let Some(trajectory) = trajectory_of(training, motion, streams, start)
            {
                for id in ids {
                    let position = Some(trajectory.at(id.step as f64));
                    channels.push(training.channel_at(
                        streams,
                        id,
                        Moment { position, is_blocked: false },
                    ));
                }
            } else {
                channels.extend(ids.map(|id| self.channel(streams, id)));
            }
        }
        channels
    }

    /// The training sweeps that a site of so many distinct codewords gets, unless its file has fewer.
    pub fn sweep_count(distinct_codewords: usize) -> usize {
        (MOST_SWEPT_READINGS / distinct_codewords.max(1)).clamp(LEAST_SWEEPS, MOST_SWEEPS)
    }

    fn channels(&self, purpose: Purpose, trials: Trials, numbers: Range<usize>) -> Vec<Channel> {
        let streams = Streams::new(self.seed, purpose);
        trials.ids(numbers, 0, streams, self.counts()).map(|id| self.channel(streams, id)).collect()
    }

    fn channel(&self, streams: Streams, id: UserId) -> Channel {
        match (&self.origin, streams.purpose()) {
            (ChannelSource::Modelled { test, .. }, Purpose::Test) => test.channel(streams, id),
            (ChannelSource::Modelled { training, .. }, _) => training.channel(streams, id),
            (ChannelSource::Imported(channels), purpose) => {
                channels.channel(purpose, id.row, self.geometry.elements())
            }
        }
    }

    fn simulation(&self, trials: Trials, episodes: Range<usize>, step: usize) -> Simulation<'_> {
        let streams = Streams::new(self.seed, Purpose::Test);
        let ids = trials.ids(trials.users_of(episodes), step, streams, self.counts());
        self.simulation_of(ids.collect(), Moment::default())
    }

    fn simulation_of(&self, ids: Vec<UserId>, moment: Moment) -> Simulation<'_> {
        let streams = Streams::new(self.seed, Purpose::Test);
        let channel = |&id: &UserId| match self.test_propagation() {
            Some(test) => test.channel_at(streams, id, moment),
            None => self.channel(streams, id),
        };
        let channels: Vec<Channel> = ids.iter().map(channel).collect();
        let meters = ids.iter().map(|&id| self.meter(streams, id)).collect();
        let mut truth = Truth::new(&self.geometry, self.rate_basis, &channels);
        truth.origin = self.test_propagation().map(|propagation| PathOrigin {
            propagation,
            streams,
            ids,
            moment,
        });
        Simulation { truth, meters }
    }

    fn meter(&self, streams: Streams, id: UserId) -> Meter {
        let ideal = Impairments::default();
        let impairments = self.test_propagation().map_or(&ideal, Propagation::impairments);
        Meter::new(Receiver::new(impairments, streams, id).with_tones(self.site.tones()))
    }
}

impl Scene for Simulator {
    fn geometry(&self) -> &Geometric {
        &self.geometry
    }

    fn test_propagation(&self) -> Option<&Propagation> {
        match &self.origin {
            ChannelSource::Modelled { test, .. } => Some(test),
            ChannelSource::Imported(_) => None,
        }
    }

    fn simulation_at(&self, id: UserId, moment: Moment) -> Simulation<'_> {
        self.simulation_of(vec![id], moment)
    }
}

impl Users for Simulator {
    fn site(&self) -> &Site {
        &self.site
    }

    fn counts(&self) -> Option<UserCounts> {
        match &self.origin {
            ChannelSource::Modelled { test, .. } => test.counts(),
            ChannelSource::Imported(channels) => Some(channels.counts()),
        }
    }

    fn noise(&self) -> Noise {
        match self.site.tones() {
            1 => Noise::Thermal(self.geometry.readings()),
            tones => Noise::Band { tones: tones as u16 },
        }
    }

    fn batch(&self, trials: Trials, episodes: Range<usize>, step: usize) -> Box<dyn Batch + '_> {
        let Some(motion) = &self.motion else {
            return Box::new(self.simulation(trials, episodes, step));
        };
        let streams = Streams::new(self.seed, Purpose::Test);
        let starts =
            trials.starts(trials.users_of(episodes), step, motion.steps, streams, self.counts());
        Box::new(Movers(starts.map(|id| Mover::new(self, motion, streams, id)).collect()))
    }

    fn training(&self, wanted: usize, numbers: Range<usize>) -> TrainingUsers<'_> {
        TrainingUsers::Channels(self.channels(
            Purpose::Training,
            Trials::of_one_user(wanted),
            numbers,
        ))
    }

    fn training_sweeps(&self) -> Result<TrainingSweeps, Invalid> {
        let book = self.geometry.codebook()?;
        let count = self.training_users(Self::sweep_count(book.distinct().len()));
        let mut sweeps = Vec::with_capacity(count);
        let at_once = SWEPT_AT_ONCE.div_ceil(self.site.tones());
        for first in (0..count).step_by(at_once) {
            let numbers = first..count.min(first + at_once);
            let channels = self.channels(Purpose::Training, Trials::of_one_user(count), numbers);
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
    simulator: &'a Simulator,
    streams: Streams,
    number: usize,
    snr_db: f64,
    sounder: OwnSounder<'a>,
}

impl User<'_> {
    /// Scores a beam that a scheme has found at this site.
    pub fn score(&self, beam: &Probe) -> Score {
        self.sounder.truth.score(0, beam)
    }

    /// What `perfect` answers at this user's SNR: over a band, the beam with the highest rate found.
    pub fn perfect_beam(&self, which: PerfectBeam) -> Probe {
        self.sounder.truth.perfect_beam(0, which, self.snr_db)
    }

    /// The beam of this hardware that brings this user most power.
    pub fn best_beam(&self) -> Probe {
        self.sounder.truth.best_beam(0)
    }

    /// Where the user is, if that is known.
    pub fn position(&self) -> Option<Point> {
        self.sounder.truth.position(0)
    }
}

impl Connect for User<'_> {
    fn link(&mut self) -> Link<'_> {
        self.sounder.meter.restart(self.snr_db);
        let rng = self.streams.stream(Part::Scheme, 0, self.number as u64);
        Link::new(&self.simulator.site, &mut self.sounder, rng)
    }
}

struct OwnSounder<'a> {
    truth: Truth<'a>,
    meter: Meter,
}

impl Sounder for OwnSounder<'_> {
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
        Ok(self.meter.read(&self.truth, 0, self.truth.signals(0, probes)))
    }

    fn sweep(&mut self, book: BookId, _: usize) -> Result<Readings, SoundError> {
        Ok(self.meter.read(&self.truth, 0, self.truth.sweep(0, book)))
    }
}
