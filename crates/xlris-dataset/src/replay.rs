//! Sounding and scoring of recorded sweeps.

use xlris_channel::Receiver;
use xlris_codebook::{BookId, Probe, Readings, SoundError, Sounder, argmax};
use xlris_geometry::Point;

use crate::stored::jittered;
use crate::{Batch, Score};

/// Measured sweeps of linear power, all of one length, each with a reading above 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Recording {
    /// The sweeps that schemes may learn from.
    pub training: Vec<Vec<f32>>,
    /// The sweeps that schemes are scored on.
    pub test: Vec<Vec<f32>>,
}

pub(crate) struct Replay<'a> {
    pub sweeps: &'a [Vec<f32>],
    pub receivers: Vec<Receiver>,
    pub jitter_db: f32,
}

impl Batch for Replay<'_> {
    fn sounders(&mut self, _: f64) -> Vec<Box<dyn Sounder + '_>> {
        let jitter_db = self.jitter_db;
        let users = self.sweeps.iter().zip(&mut self.receivers);
        users
            .map(|(sweep, receiver)| Box::new(Player { sweep, receiver, jitter_db, slot: 0 }) as _)
            .collect()
    }

    fn score(&self, user: usize, probe: &Probe) -> Score {
        let sweep = &self.sweeps[user];
        Score {
            gain: recorded(sweep, probe).unwrap_or(0.0) / sweep[self.best(user) as usize],
            array_gain: None,
        }
    }

    fn best(&self, user: usize) -> u32 {
        argmax(self.sweeps[user].iter().copied()) as u32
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
    sweep: &'a [f32],
    receiver: &'a mut Receiver,
    jitter_db: f32,
    slot: usize,
}

impl Sounder for Player<'_> {
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
        let noise = self.receiver.unit_noise(self.slot, probes.len());
        self.slot += probes.len();
        let read =
            |(probe, &noise)| Some(jittered(recorded(self.sweep, probe)?, self.jitter_db, noise));
        let powers: Option<Vec<f32>> = probes.iter().zip(noise).map(read).collect();
        powers.map(Readings::Power).ok_or_else(|| {
            SoundError::Refused("a recording holds only its own codewords".to_owned())
        })
    }
}
