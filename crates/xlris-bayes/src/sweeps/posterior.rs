//! Which codeword to probe next, by what training sweeps say of the readings so far.

use std::sync::OnceLock;

use rand::rngs::ChaCha8Rng;
use xlris_base::{argmax, ranked};
use xlris_geometry::GridShape;
use xlris_link::{Belief, BookId, PosteriorKind, Probe, Readings, SchemeMemory, TrainingSweeps};

use super::amplitude::SimulatedPrior;
use super::atlas::Atlas;
use super::mixture::RecordedPrior;
use super::particles::{Outlook, SweepFilter};
use super::prior::{Assessment, SweepPrior};
use crate::adaptive::{Conclusion, Posterior};

/// The weight of a training sweep that a user's previous beam does not serve, against 1 for one that it
/// serves best.
const UNRELATED_WEIGHT: f32 = 0.01;
/// The level of the readings is unknown, so the first few cannot show that a user is a new one.
const LEAST_READINGS: usize = 4;
/// Fewer training sweeps cannot show how much users differ, so the search then vouches for nothing.
const LEAST_SWEEPS: usize = 6;

/// Other users' whole sweeps, as the prior of a search.
pub struct Sweeps {
    sweeps: TrainingSweeps,
    prior: Box<dyn SweepPrior>,
    /// Each sweep's power over its best.
    gains: Vec<Vec<f32>>,
    /// The column that serves the training users best.
    opening: usize,
    /// The index grid of recorded sweeps, and their atlas once a user moves.
    shape: Option<GridShape>,
    atlas: OnceLock<Atlas>,
}

impl Sweeps {
    /// The largest budget: each reading is weighed against all before it.
    pub const MAX_BUDGET: usize = 512;

    /// Measured sweeps, over an index grid of this `shape`. A moving user is followed best where they
    /// are in the order in which another gave them.
    pub fn recorded(sweeps: TrainingSweeps, shape: GridShape) -> Self {
        Self::of(Box::new(RecordedPrior::mixture(&sweeps, shape)), sweeps, Some(shape))
    }

    /// Noiseless sweeps.
    pub fn simulated(sweeps: TrainingSweeps) -> Self {
        Self::of(Box::new(SimulatedPrior::new(&sweeps)), sweeps, None)
    }

    /// The baseline `gaussian`, which takes only the sweeps' mean and covariance.
    pub fn gaussian(sweeps: TrainingSweeps, shape: GridShape) -> Self {
        Self::of(Box::new(RecordedPrior::gaussian(&sweeps, shape)), sweeps, None)
    }

    fn of(prior: Box<dyn SweepPrior>, sweeps: TrainingSweeps, shape: Option<GridShape>) -> Self {
        let gains = sweeps.gains().collect();
        Self { prior, gains, opening: sweeps.best_column(), sweeps, shape, atlas: OnceLock::new() }
    }

    /// The memory of a search with so many `sweeps` over so many `codewords`, which follows so many
    /// `users` at once. It holds their powers, their gains and their levels, and a tracker all that again.
    pub fn memory(sweeps: usize, codewords: usize, users: usize) -> SchemeMemory {
        let copies = if users > 0 { 7.0 } else { 4.0 };
        let bytes = copies * size_of::<f32>() as f64 * sweeps as f64 * codewords as f64;
        SchemeMemory {
            bytes,
            trial_bytes: (SweepFilter::BYTES * users) as f64,
            ..SchemeMemory::default()
        }
    }
}

enum SweepStage<'a> {
    /// With what the readings call for, once there are some.
    Searching(Option<Assessment>),
    Tracking(SweepFilter<'a>, Outlook),
}

pub(crate) struct SweepPosterior<'a> {
    sweeps: &'a Sweeps,
    /// The column to probe first, and a factor on each training sweep's probability.
    opening: usize,
    weights: Vec<f32>,
    /// This step's columns with their powers, and its rounds.
    probed: Vec<usize>,
    powers: Vec<f32>,
    rounds: usize,
    stage: SweepStage<'a>,
}

impl<'a> SweepPosterior<'a> {
    pub fn new(sweeps: &'a Sweeps) -> Self {
        Self {
            sweeps,
            opening: sweeps.opening,
            weights: vec![1.0; sweeps.gains.len()],
            probed: Vec::new(),
            powers: Vec::new(),
            rounds: 0,
            stage: SweepStage::Searching(None),
        }
    }

    fn start_from(&mut self, column: usize) {
        self.opening = column;
        self.weights = self
            .sweeps
            .gains
            .iter()
            .map(|gains| UNRELATED_WEIGHT + gains[column].powi(4))
            .collect();
    }

    /// The likely best column, and its expected share of the best gain.
    fn best(&self) -> (usize, f32) {
        match &self.stage {
            SweepStage::Searching(None) => (self.opening, 0.0),
            SweepStage::Searching(Some(found)) => (self.probed[found.best], found.expected_gain),
            SweepStage::Tracking(_, outlook) => {
                let best = argmax(outlook.gains.iter().copied());
                (best, outlook.gains[best])
            }
        }
    }

    /// What each column is worth probing, beside those of the `round` so far.
    fn worth(&self, round: &[usize]) -> Vec<f32> {
        match &self.stage {
            SweepStage::Searching(Some(assessment)) => assessment.acquisition.clone(),
            // Rounds take turns: one asks where the user is, and the next whether a better codeword is near.
            SweepStage::Tracking(_, outlook) if self.rounds.is_multiple_of(2) => {
                outlook.information.clone()
            }
            SweepStage::Tracking(_, outlook) => outlook.improvements.clone(),
            // The opening, and then each column that best serves the training users whom the others do not.
            SweepStage::Searching(None) => {
                let mut worth = vec![0.0; self.sweeps.sweeps.codewords().len()];
                if !round.contains(&self.opening) {
                    worth[self.opening] = 1.0;
                    return worth;
                }
                for (gains, weight) in self.sweeps.gains.iter().zip(&self.weights) {
                    let served = round.iter().map(|&column| gains[column]).fold(0.0, f32::max);
                    for (worth, gain) in worth.iter_mut().zip(gains) {
                        *worth += weight * (gain - served).max(0.0);
                    }
                }
                worth
            }
        }
    }
}

impl Posterior for SweepPosterior<'_> {
    type Sent = usize;

    fn recall(&mut self, previous: &Probe) {
        if let Probe::Word(BookId::Near, index) = previous
            && let Some(column) = self.sweeps.sweeps.codewords().iter().position(|own| own == index)
        {
            self.start_from(column);
        }
    }

    fn predict(&mut self, rng: &mut ChaCha8Rng) {
        let sweeps = self.sweeps;
        match (std::mem::replace(&mut self.stage, SweepStage::Searching(None)), sweeps.shape) {
            (SweepStage::Tracking(mut filter, _), _) => {
                filter.advance(rng);
                let outlook = filter.outlook();
                self.stage = SweepStage::Tracking(filter, outlook);
            }
            (SweepStage::Searching(_), Some(shape)) => {
                let mut filter = SweepFilter::new(
                    sweeps.atlas.get_or_init(|| Atlas::new(&sweeps.sweeps, shape)),
                    rng,
                );
                for (&column, &power) in self.probed.iter().zip(&self.powers) {
                    filter.read(column, power);
                }
                filter.advance(rng);
                let outlook = filter.outlook();
                self.stage = SweepStage::Tracking(filter, outlook);
            }
            // Simulated sweeps are in no order that a user moves in, so only the last answer carries over.
            (SweepStage::Searching(found), None) => {
                self.start_from(found.map_or(self.opening, |found| self.probed[found.best]));
            }
        }
        self.probed.clear();
        self.powers.clear();
        self.rounds = 0;
    }

    fn propose(users: &[&Self], count: usize, _: usize, _: &mut ChaCha8Rng) -> Vec<(Probe, usize)> {
        let codewords = users[0].sweeps.sweeps.codewords();
        let count = count.min(codewords.len() - users[0].probed.len());
        let mut round = Vec::with_capacity(count);
        while round.len() < count {
            let mut worth = users[0].worth(&round);
            for user in &users[1..] {
                worth.iter_mut().zip(user.worth(&round)).for_each(|(sum, own)| *sum += own);
            }
            for &column in users[0].probed.iter().chain(&round) {
                worth[column] = f32::NEG_INFINITY;
            }
            let is_opening = matches!(users[0].stage, SweepStage::Searching(None));
            round.extend(ranked(&worth, if is_opening { 1 } else { count }));
        }
        round.into_iter().map(|column| (Probe::near(codewords[column]), column)).collect()
    }

    fn observe(&mut self, columns: &[usize], readings: &[Readings]) {
        self.probed.extend(columns);
        self.powers.extend(readings.iter().map(|reading| reading.power(0)));
        self.rounds += 1;
        match &mut self.stage {
            SweepStage::Searching(found) => {
                *found = Some(self.sweeps.prior.assess(&self.probed, &self.powers, &self.weights));
            }
            SweepStage::Tracking(filter, outlook) => {
                for (&column, reading) in columns.iter().zip(readings) {
                    filter.read(column, reading.power(0));
                }
                *outlook = filter.outlook();
            }
        }
    }

    fn has_reached(&self, efficiency: f64) -> bool {
        let can_tell = match self.stage {
            SweepStage::Searching(_) => {
                self.probed.len() >= LEAST_READINGS && self.sweeps.gains.len() >= LEAST_SWEEPS
            }
            // One reading cannot tell a user who has moved from one who has faded.
            SweepStage::Tracking(..) => self.probed.len() > 1,
        };
        can_tell && self.best().1 >= efficiency as f32
    }

    fn answer(&mut self) -> Conclusion {
        let (column, expected) = self.best();
        // Sweeps have no account of mere noise to be set against.
        let belief =
            Belief::new(f64::from(expected).clamp(0.0, 1.0), true, 0.0).by(PosteriorKind::Sweeps);
        Conclusion {
            shortlist: vec![Probe::near(self.sweeps.sweeps.codewords()[column])],
            belief,
            estimate: None,
        }
    }
}
