//! Sounding and scoring of recorded sweeps.

use std::ops::Range;
use std::sync::Arc;

use xlris_base::random::{Purpose, Streams};
use xlris_base::{Invalid, argmax, within};
use xlris_channel::{Impairments, Receiver, UserCounts, UserId};
use xlris_geometry::Point;
use xlris_link::{BookId, Probe, Readings, Site, SoundError, Sounder, TrainingSweeps};

use crate::noise::{Noise, jittered};
use crate::score::Score;
use crate::users::{Batch, TrainingUsers, Trials, Users};

/// Measured sweeps of linear power, all of one length.
#[derive(Clone, Debug, PartialEq)]
pub struct Recording {
    training: Vec<Vec<f32>>,
    test: Vec<Vec<f32>>,
    /// The test sweeps that heard nothing, in rising order.
    outages: Vec<usize>,
}

impl Recording {
    /// Both sets need a sweep, and every training sweep a reading above 0. None may be below.
    pub fn new(training: Vec<Vec<f32>>, test: Vec<Vec<f32>>) -> Result<Self, Invalid> {
        let codewords = training.first().map_or(0, Vec::len);
        let is_sweep = |sweep: &Vec<f32>| {
            sweep.len() == codewords && sweep.iter().all(|power| (0.0..=f32::MAX).contains(power))
        };
        let is_heard = |sweep: &Vec<f32>| sweep.iter().any(|power| *power > 0.0);
        let can_train = !training.is_empty() && training.iter().all(is_heard);
        if !can_train || test.is_empty() || !training.iter().chain(&test).all(is_sweep) {
            let problem = "needs sweeps to train on and to test on, each with one linear power for \
                           every codeword";
            return Err(Invalid::new("recording", problem));
        }
        Ok(Self { training, test, outages: Vec::new() })
    }

    /// The same, where the test sweeps `outages` hold only the meter's floor. No beam scores in them.
    pub fn with_outages(self, mut outages: Vec<usize>) -> Self {
        outages.sort_unstable();
        Self { outages, ..self }
    }

    /// The sweeps that schemes may learn from.
    pub fn training(&self) -> &[Vec<f32>] {
        &self.training
    }

    /// The sweeps that schemes are scored on.
    pub fn test(&self) -> &[Vec<f32>] {
        &self.test
    }

    /// Which of those heard nothing.
    pub fn outages(&self) -> &[usize] {
        &self.outages
    }

    /// The length of a sweep.
    pub fn codewords(&self) -> usize {
        self.training[0].len()
    }

    /// How many sweeps there are.
    pub fn counts(&self) -> UserCounts {
        UserCounts { training: self.training.len(), test: self.test.len() }
    }
}

/// A recording's sweeps as users.
#[derive(Clone, Debug)]
pub struct Replay {
    site: Site,
    recording: Arc<Recording>,
    jitter_db: f32,
    seed: u64,
    /// The sweeps that a test user goes through.
    steps: usize,
}

impl Replay {
    /// Reads the sweeps back at an indexed `site`, with a Gaussian error of `jitter_db` rms.
    pub fn new(
        site: Site,
        recording: Arc<Recording>,
        jitter_db: f64,
        seed: u64,
    ) -> Result<Self, Invalid> {
        if !matches!(site, Site::Indexed(_)) || site.shape().points() != recording.codewords() {
            let problem = format!("needs an indexed site of {} codewords", recording.codewords());
            return Err(Invalid::new("recording", problem));
        }
        Ok(Self { site, recording, jitter_db: jitter_db as f32, seed, steps: 1 })
    }

    /// The same sweeps in time order: each test user takes the next `steps` of them, one for each step.
    pub fn in_episodes_of(self, steps: usize) -> Result<Self, Invalid> {
        Ok(Self { steps: within("steps", steps, 1..=self.recording.test.len())?, ..self })
    }

    /// A user whose episode starts at `id.row`, at `id.step`.
    fn player(&self, id: UserId) -> Player<'_> {
        let streams = Streams::new(self.seed, Purpose::Test);
        let row = id.row + id.step.min(self.steps - 1);
        Player {
            id,
            sweep: &self.recording.test[row],
            is_outage: self.recording.outages.binary_search(&row).is_ok(),
            receiver: Receiver::new(&Impairments::default(), streams, id),
            jitter_db: self.jitter_db,
            slot: 0,
        }
    }
}

impl Users for Replay {
    fn site(&self) -> &Site {
        &self.site
    }

    fn counts(&self) -> Option<UserCounts> {
        Some(self.recording.counts())
    }

    fn noise(&self) -> Noise {
        Noise::Jitter { db: self.jitter_db }
    }

    fn batch(&self, trials: Trials, episodes: Range<usize>, step: usize) -> Box<dyn Batch + '_> {
        let streams = Streams::new(self.seed, Purpose::Test);
        let ids = trials.ids(trials.users_of(episodes), self.steps, streams, self.counts());
        let players = ids.iter().map(|&id| self.player(UserId { step, ..id })).collect();
        Box::new(Players { replay: self, players })
    }

    fn training(&self, wanted: usize, numbers: Range<usize>) -> TrainingUsers<'_> {
        let streams = Streams::new(self.seed, Purpose::Training);
        let ids = Trials::of_one_user(wanted).ids(numbers, 1, streams, self.counts());
        TrainingUsers::Sweeps(ids.iter().map(|id| &self.recording.training[id.row][..]).collect())
    }

    fn training_sweeps(&self) -> Result<TrainingSweeps, Invalid> {
        TrainingSweeps::new(self.site.distinct(), self.recording.training.clone())
    }
}

struct Players<'a> {
    replay: &'a Replay,
    players: Vec<Player<'a>>,
}

impl Batch for Players<'_> {
    fn go_to(&mut self, step: usize) {
        for player in self.players.iter_mut().filter(|player| player.id.step != step) {
            *player = self.replay.player(UserId { step, ..player.id });
        }
    }

    fn sounders(&mut self, _: f64) -> Vec<Box<dyn Sounder + '_>> {
        let mut sounders: Vec<Box<dyn Sounder>> = Vec::with_capacity(self.players.len());
        for player in &mut self.players {
            player.slot = 0;
            sounders.push(Box::new(player));
        }
        sounders
    }

    fn score(&self, user: usize, probe: &Probe) -> Score {
        let Player { sweep, is_outage, .. } = self.players[user];
        let power = if is_outage { 0.0 } else { recorded(sweep, probe).unwrap_or(0.0) };
        let score = Score::of_powers(power.into(), sweep[self.best_codeword(user) as usize].into());
        Score { gain: Some(score.efficiency), ..score }
    }

    fn best_codeword(&self, user: usize) -> u32 {
        argmax(self.players[user].sweep.iter().copied()) as u32
    }

    fn best_beam(&self, user: usize) -> Probe {
        Probe::near(self.best_codeword(user))
    }

    fn position(&self, _: usize) -> Option<Point> {
        None
    }
}

fn recorded(sweep: &[f32], probe: &Probe) -> Option<f32> {
    match probe {
        Probe::Word(BookId::Near, index) => sweep.get(*index as usize).copied(),
        _ => None,
    }
}

struct Player<'a> {
    id: UserId,
    sweep: &'a [f32],
    is_outage: bool,
    receiver: Receiver,
    jitter_db: f32,
    slot: usize,
}

impl Sounder for Player<'_> {
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
        let unit_noise = self.receiver.unit_noise(self.slot, probes.len());
        self.slot += probes.len();
        let mut powers = Vec::with_capacity(probes.len());
        for (probe, &noise) in probes.iter().zip(unit_noise) {
            let Some(power) = recorded(self.sweep, probe) else {
                return Err(SoundError::Refused("a recording holds only its own codewords".into()));
            };
            powers.push(jittered(power, self.jitter_db, noise));
        }
        Ok(Readings::Power(powers))
    }
}
