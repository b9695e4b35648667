//! What a step of an episode gives, and how often one is taken.

use std::sync::Arc;

use xlris_geometry::Point;

use crate::belief::Belief;
use crate::cost::Cost;
use crate::error::Result;
use crate::estimate::Estimate;
use crate::link::OwnMetrics;
use crate::probe::Probe;

/// One step of one episode.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Alignment {
    /// Each user's beam, as the hardware applies it.
    pub beams: Vec<Probe>,
    /// The pilots and rounds of all its users together.
    pub cost: Cost,
    /// What the scheme believes of each user, where it says.
    pub beliefs: Vec<Option<Belief>>,
    /// Where it takes each user to be, if it says, with a belief or without.
    pub positions: Vec<Option<Point>>,
    /// The Cramér–Rao bound on each of those positions, where the sounder knows it.
    pub position_bounds_m: Vec<Option<f64>>,
    /// Its estimate of each user's channel, where it gives one.
    pub estimates: Vec<Option<Arc<Estimate>>>,
    /// What it recorded for each user. A step that only holds the beams has nothing.
    pub own_metrics: Vec<OwnMetrics>,
}

impl Alignment {
    /// The beams of someone who knows the channels, and so spends nothing.
    pub fn for_free(beams: Vec<Probe>) -> Self {
        let users = beams.len();
        Self {
            beams,
            cost: Cost::default(),
            beliefs: vec![None; users],
            positions: vec![None; users],
            position_bounds_m: vec![None; users],
            estimates: vec![None; users],
            own_metrics: vec![OwnMetrics::new(); users],
        }
    }

    /// One user's part, with the cost of all.
    pub fn found(&self, user: usize) -> Found {
        Found {
            beam: self.beams[user].clone(),
            cost: self.cost,
            belief: self.beliefs[user],
            position: self.positions[user],
            estimate: self.estimates[user].clone(),
        }
    }
}

/// A scheme's answer for one user.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Found {
    /// The beam, as the hardware applies it.
    pub beam: Probe,
    /// What it took.
    pub cost: Cost,
    /// What the scheme believes, if it says.
    pub belief: Option<Belief>,
    /// Where it takes the user to be, if it says.
    pub position: Option<Point>,
    /// Its estimate of the user's channel, if it gives one.
    pub estimate: Option<Arc<Estimate>>,
}

/// Counts the steps, and aligns at every so many. In between it holds the beams, and spends nothing.
#[derive(Clone, Debug)]
pub struct Cadence {
    step: usize,
    every_steps: usize,
    held: Vec<Alignment>,
}

impl Cadence {
    /// It aligns at step 0, and again after each `steps`.
    pub fn every(steps: usize) -> Self {
        Self { step: 0, every_steps: steps.max(1), held: Vec::new() }
    }

    /// The number of the next step.
    pub fn step(&self) -> usize {
        self.step
    }

    /// Takes that step: with `align` if it is due, and else with the last beams.
    pub fn advance(
        &mut self,
        align: impl FnOnce() -> Result<Vec<Alignment>>,
    ) -> Result<Vec<Alignment>> {
        if self.step.is_multiple_of(self.every_steps) {
            self.held = align()?;
        } else {
            for held in &mut self.held {
                held.cost = Cost::default();
                held.own_metrics.fill(OwnMetrics::new());
            }
        }
        self.step += 1;
        Ok(self.held.clone())
    }
}
