//! Sounding and scoring of a batch of users whose channels are known.

use xlris_channel::{Channel, Receiver};
use xlris_codebook::BookId;
use xlris_geometry::Point;
use xlris_link::{Estimate, Geometric, Probe, ReadingKind, Readings, SoundError, Sounder};

use crate::config::RateBasis;
use crate::estimates::EstimateError;
use crate::known_paths::PathResponses;
use crate::meter::Meter;
use crate::perfect::PerfectBeam;
use crate::score::Score;
use crate::serving::Downlink;
use crate::truth::Truth;
use crate::users::Batch;

pub(crate) struct Simulation<'a> {
    pub truth: Truth<'a>,
    pub meters: Vec<Meter>,
}

/// Sounds and scores `channels` of a site's elements and tones, each through its own receiver.
pub fn given_batch<'a>(
    site: &'a Geometric,
    channels: &[Channel],
    receivers: Vec<Receiver>,
) -> Box<dyn Batch + 'a> {
    Box::new(Simulation::new(site, RateBasis::Channel, channels, receivers))
}

impl<'a> Simulation<'a> {
    pub fn new(
        site: &'a Geometric,
        rate_basis: RateBasis,
        channels: &[Channel],
        receivers: Vec<Receiver>,
    ) -> Self {
        let meter = |receiver: Receiver| Meter::new(receiver.with_tones(site.band().tones()));
        let meters = receivers.into_iter().map(meter).collect();
        Self { truth: Truth::new(site, rate_basis, channels), meters }
    }

    /// The error of an estimate, with a free common phase unless it `has_phase` and so has the receiver.
    pub fn error_of(&self, user: usize, estimate: &Estimate, has_phase: bool) -> EstimateError {
        let receiver = &self.meters[user].receiver;
        let channel = self.truth.cascaded(user);
        let stretch = match self.truth.site.tone_readings() {
            // Powers do not tie one tone's phase to another's either.
            ReadingKind::Power => Some(self.truth.site.elements()),
            ReadingKind::Complex => (!has_phase || receiver.drifts()).then_some(channel.len()),
        };
        EstimateError::of(estimate.cascaded.values(), receiver.scale(), channel, stretch)
    }
}

/// A lone user's sounder, which goes on from the slot that its meter has reached.
impl Sounder for Simulation<'_> {
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
        Ok(self.meters[0].read(&self.truth, 0, self.truth.signals(0, probes)))
    }

    fn sweep(&mut self, book: BookId, _: usize) -> Result<Readings, SoundError> {
        Ok(self.meters[0].read(&self.truth, 0, self.truth.sweep(0, book)))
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
        self.truth.positions[user]
    }

    fn estimate_error(&self, user: usize, estimate: &Estimate) -> Option<EstimateError> {
        Some(self.error_of(user, estimate, estimate.has_phase))
    }

    fn fit_known_paths(
        &self,
        user: usize,
        probes: &[Probe],
        readings: &Readings,
    ) -> Option<Estimate> {
        let known = PathResponses::new(&self.truth, user, probes)?;
        Some(known.least_squares(readings, self.truth.site.elements()))
    }

    fn sinrs(&self, downlink: Downlink) -> Option<Vec<Vec<f64>>> {
        downlink.sinrs(&self.truth, self.meters[0].receiver.scale())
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

    /// The bound is that of a receiver with a stable phase, and of a model that can move its user.
    fn position_bound_m(&self, sent: &[Probe]) -> Option<f64> {
        let is_drawn = self.truth.origin.as_ref()?.propagation.counts().is_none();
        let has_phase = self.truth.site.tone_readings() == ReadingKind::Complex;
        if !is_drawn || !has_phase || self.meter.receiver.drifts() {
            return None;
        }
        PathResponses::new(self.truth, self.user, sent)?.position_bound_m(self.meter.sigma)
    }
}
