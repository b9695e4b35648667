//! Sounding and scoring of a batch of users whose channels are known.

use xlris_codebook::BookId;
use xlris_geometry::Point;
use xlris_link::{Probe, Readings, SoundError, Sounder};

use crate::meter::Meter;
use crate::perfect::PerfectBeam;
use crate::score::Score;
use crate::truth::Truth;
use crate::users::Batch;

pub(crate) struct Simulation<'a> {
    pub truth: Truth<'a>,
    pub meters: Vec<Meter>,
}

impl Simulation<'_> {
    /// One user's sounder, which goes on from the slot that its meter has reached.
    pub fn sounder(&mut self, user: usize) -> impl Sounder {
        SimulatedSounder { truth: &self.truth, user, meter: &mut self.meters[user] }
    }
}

impl Batch for Simulation<'_> {
    fn sounders(&mut self, snr_db: f64) -> Vec<Box<dyn Sounder + '_>> {
        let mut sounders: Vec<Box<dyn Sounder>> = Vec::with_capacity(self.meters.len());
        for (user, meter) in self.meters.iter_mut().enumerate() {
            meter.restart(snr_db);
            sounders.push(Box::new(SimulatedSounder { truth: &self.truth, user, meter }));
        }
        sounders
    }

    fn score(&self, user: usize, probe: &Probe) -> Score {
        self.truth.score(user, probe)
    }

    fn best_codeword(&self, user: usize) -> u32 {
        self.truth.label(user).index
    }

    fn best_beam(&self, user: usize) -> Probe {
        self.truth.best_beam(user)
    }

    fn perfect_beam(&self, user: usize, which: PerfectBeam, snr_db: f64) -> Probe {
        self.truth.perfect_beam(user, which, snr_db)
    }

    fn tone_scores(&self, user: usize, probe: &Probe) -> Vec<Score> {
        self.truth.tone_scores(user, probe)
    }

    fn position(&self, user: usize) -> Option<Point> {
        self.truth.position(user)
    }
}

struct SimulatedSounder<'a, 'b> {
    truth: &'a Truth<'b>,
    user: usize,
    meter: &'a mut Meter,
}

impl Sounder for SimulatedSounder<'_, '_> {
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
        Ok(self.meter.read(self.truth, self.user, self.truth.signals(self.user, probes)))
    }

    fn sweep(&mut self, book: BookId, _: usize) -> Result<Readings, SoundError> {
        Ok(self.meter.read(self.truth, self.user, self.truth.sweep(self.user, book)))
    }

    fn strongest_in_sweep(&mut self, book: BookId, count: usize) -> Option<u32> {
        if book == BookId::Near { self.meter.strongest(self.truth, self.user, count) } else { None }
    }
}
