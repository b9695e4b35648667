//! Sounding and scoring of users who move while their pilots are sent.

use std::cell::OnceCell;

use num_complex::Complex32;
use xlris_base::random::{Part, unit_phasor};
use xlris_channel::{Moment, Motion, Trajectory, UserId};
use xlris_geometry::Point;
use xlris_link::{Estimate, Probe, Readings, SoundError, Sounder};

use crate::estimates::EstimateError;
use crate::perfect::PerfectBeam;
use crate::population::Population;
use crate::score::Score;
use crate::simulation::Simulation;
use crate::users::Batch;

/// A channel counts as still while its user moves by this many wavelengths, which is 11° of phase.
const STILL_WAVELENGTHS: f64 = 1.0 / 32.0;
/// A beam serves for a step, so it is scored this many steps after its last pilot.
const SCORING_DELAY: f64 = 0.5;

/// Moving users, through all steps of their episodes.
pub(crate) struct Movers<'a>(pub Vec<Mover<'a>>);

pub(crate) struct Mover<'a> {
    users: Population<'a>,
    motion: &'a Motion,
    /// At the present step, with the row of the episode's start.
    id: UserId,
    /// A file's user has none, and goes from row to row.
    trajectory: Option<Trajectory>,
    /// For each step, or empty.
    blocked: Vec<bool>,
    /// How long the channel counts as still, in steps.
    still: f64,
    /// What this step's pilots and feedback have taken, in steps.
    spent: f64,
    /// The user when its beam is scored.
    scored: OnceCell<Simulation<'a>>,
}

impl<'a> Mover<'a> {
    pub fn new(users: Population<'a>, motion: &'a Motion, id: UserId) -> Self {
        let trajectory = users.trajectory(id, motion);
        let stride =
            motion.speed_mps * motion.step_s / users.site.layout().surface().wavelength_m();
        let still = if trajectory.is_some() { (STILL_WAVELENGTHS / stride).min(1.0) } else { 1.0 };
        let blockage = users.propagation().and_then(|own| own.impairments().blockage);
        let rng = users.streams.stream(Part::Blockage, id.user as u64, id.episode as u64);
        let blocked = blockage.map(|own| own.steps(motion, rng)).unwrap_or_default();
        Self { users, motion, id, trajectory, blocked, still, spent: 0.0, scored: OnceCell::new() }
    }

    fn restart(&mut self) {
        self.spent = 0.0;
        self.scored.take();
    }

    fn spend(&mut self, seconds: f64) {
        self.spent += seconds / self.motion.step_s;
        self.scored.take();
        if let Some(trajectory) = &mut self.trajectory {
            trajectory.extend_to(self.id.step as f64 + self.spent + SCORING_DELAY);
        }
    }

    /// The step that it is `elapsed` steps after this one's start, within the episode.
    fn step_after(&self, elapsed: f64) -> usize {
        self.id.step.saturating_add(elapsed as usize).min(self.motion.steps - 1)
    }

    fn is_blocked_after(&self, elapsed: f64) -> bool {
        self.blocked.get(self.step_after(elapsed)) == Some(&true)
    }

    /// The user `elapsed` steps after this one's start, with this step's receiver.
    fn after(&self, elapsed: f64) -> Simulation<'a> {
        let time = self.id.step as f64 + elapsed;
        let moment = Moment {
            position: self.trajectory.as_ref().map(|trajectory| trajectory.at(time)),
            is_blocked: self.is_blocked_after(elapsed),
        };
        let id = UserId { row: self.id.row + self.step_after(elapsed), ..self.id };
        self.users.simulation(vec![id], moment)
    }

    fn scored(&self) -> &Simulation<'a> {
        self.scored.get_or_init(|| self.after(self.spent + SCORING_DELAY))
    }
}

impl Batch for Movers<'_> {
    fn go_to(&mut self, step: usize) {
        for mover in &mut self.0 {
            mover.id.step = step;
            mover.restart();
        }
    }

    fn sounders(&mut self, snr_db: f64) -> Vec<Box<dyn Sounder + '_>> {
        let mut sounders: Vec<Box<dyn Sounder>> = Vec::with_capacity(self.0.len());
        for mover in &mut self.0 {
            mover.restart();
            let id = mover.id;
            let mut rng =
                mover.users.streams.stream(Part::Phase, id.stream_index(), id.episode as u64);
            let phase = unit_phasor(&mut rng);
            sounders.push(Box::new(MovingSounder {
                mover,
                snr_db,
                phase,
                present: None,
                is_feedback_held: false,
            }));
        }
        sounders
    }

    fn score(&self, user: usize, probe: &Probe) -> Score {
        self.0[user].scored().score(0, probe)
    }

    fn best_codeword(&self, user: usize) -> u32 {
        self.0[user].scored().best_codeword(0)
    }

    fn best_beam(&self, user: usize) -> Probe {
        self.0[user].scored().best_beam(0)
    }

    fn perfect_beam(&self, user: usize, which: PerfectBeam, snr_db: f64) -> Probe {
        self.0[user].scored().perfect_beam(0, which, snr_db)
    }

    fn tone_scores(&self, user: usize, probe: &Probe) -> Vec<Score> {
        self.0[user].scored().tone_scores(0, probe)
    }

    fn position(&self, user: usize) -> Option<Point> {
        self.0[user].scored().position(0)
    }

    /// The receiver's phase is new at each step.
    fn estimate_error(&self, user: usize, estimate: &Estimate) -> Option<EstimateError> {
        Some(self.0[user].scored().error_of(0, estimate, false))
    }

    fn fit_known_paths(
        &self,
        user: usize,
        probes: &[Probe],
        readings: &Readings,
    ) -> Option<Estimate> {
        // The paths are those at the middle of the round.
        self.0[user].after(self.0[user].spent / 2.0).fit_known_paths(0, probes, readings)
    }

    fn is_blocked(&self, user: usize) -> bool {
        self.0[user].is_blocked_after(self.0[user].spent + SCORING_DELAY)
    }
}

struct MovingSounder<'a, 'b> {
    mover: &'a mut Mover<'b>,
    snr_db: f64,
    /// The receiver's, which is new at each step.
    phase: Complex32,
    /// The number of the still stretch that the last pilot fell into, and the user then.
    present: Option<(f64, Simulation<'b>)>,
    is_feedback_held: bool,
}

impl<'b> MovingSounder<'_, 'b> {
    fn during(&mut self, stretch: f64) -> &mut Simulation<'b> {
        let next = || self.mover.after(stretch * self.mover.still);
        let simulation = match self.present.take() {
            Some((last, simulation)) if last == stretch => simulation,
            // The receiver goes on from its slot.
            Some((_, simulation)) => Simulation { meters: simulation.meters, ..next() },
            None => {
                let mut first = next();
                first.meters[0].restart(self.snr_db);
                first
            }
        };
        &mut self.present.insert((stretch, simulation)).1
    }
}

impl Sounder for MovingSounder<'_, '_> {
    fn hold_feedback(&mut self) {
        self.is_feedback_held = true;
    }

    /// Sends one round, a still stretch at a time.
    fn sound(&mut self, probes: &[Probe]) -> Result<Readings, SoundError> {
        let motion = self.mover.motion;
        let site = self.mover.users.site;
        let mut readings = Readings::Complex(Vec::new());
        let mut rest = probes;
        while !rest.is_empty() {
            let stretch = (self.mover.spent / self.mover.still).floor();
            let left_s = ((stretch + 1.0) * self.mover.still - self.mover.spent) * motion.step_s;
            let count = ((left_s / motion.slot_s).ceil() as usize).clamp(1, rest.len());
            let (now, later) = rest.split_at(count);
            // A codeword's index would cost the product with its whole book, in every stretch.
            let beams: Vec<Probe> = now.iter().map(|probe| Probe::Beam(site.beam(probe))).collect();
            readings.append(&self.during(stretch).sound(&beams)?);
            self.mover.spend(count as f64 * motion.slot_s);
            rest = later;
        }
        if !std::mem::take(&mut self.is_feedback_held) {
            self.mover.spend(motion.feedback_s);
        }
        if let Readings::Complex(values) = &mut readings {
            values.iter_mut().for_each(|y| *y *= self.phase);
        }
        Ok(readings)
    }
}
