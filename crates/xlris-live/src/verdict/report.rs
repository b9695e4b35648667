//! What an alignment found, for a program and as JSON.

use serde_json::{Value, json};
use xlris_geometry::Point;
use xlris_schemes::{Belief, Cost, Probe};

use super::cause::Cause;

/// What [`align`](crate::align()) found. Its figures are of the beam that it tested last.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Verdict {
    /// The beam to apply, or the likely reason why there is none to trust.
    pub beam: Result<Probe, Cause>,
    /// Whether a beam that read stronger took the place of the scheme's answer.
    pub is_replaced: bool,
    /// A fault that the readings show, though the beam is trusted.
    pub warning: Option<Cause>,
    /// 10·log₁₀ |y|², which is dBm where the sounder's powers are mW.
    pub power_db: f64,
    /// How far that is below the best beam. It is unknown for a controller's own codewords, and where
    /// the level never held still.
    pub loss: Option<BeamLoss>,
    /// The power over the mean of random beams, or of random codewords if only codewords were sent.
    /// The receiver's noise and a direct path lower it.
    pub margin_db: f64,
    /// The readings behind that mean.
    pub random_readings: usize,
    /// The best beam's margin on a line of sight without noise, if the geometry is known.
    pub expected_margin_db: Option<f64>,
    /// The receiver's place, if the scheme's answer is trusted and the readings fit one.
    pub position: Option<Point>,
    /// What the scheme believes, if it says and the checks do not contradict it.
    pub belief: Option<Belief>,
    /// How often the scheme searched: once or twice.
    pub searches: usize,
    /// What the scheme spent on all its searches.
    pub cost: Cost,
    /// The readings beyond that: at most [`AlignConfig::max_checks`](crate::AlignConfig::max_checks).
    pub checks: usize,
}

/// A beam's measured loss against the best beam of the surface, in dB, with a 90% interval.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct BeamLoss {
    /// The median of what the checks allow.
    pub median_db: f64,
    /// The interval's lower end.
    pub low_db: f64,
    /// Its upper end. Checks with codewords give none, since they cannot see between the codewords.
    pub high_db: Option<f64>,
}

impl BeamLoss {
    /// Whether a beam with this share of the best one's power lies in the interval, to a meter's 1 dB.
    pub(super) fn allows(&self, efficiency: f64) -> bool {
        let loss_db = -decibels(efficiency);
        loss_db > self.low_db - 1.0 && self.high_db.is_none_or(|high_db| loss_db < high_db + 1.0)
    }
}

impl Verdict {
    /// The fields that the command and the Python package share. `is_dbm` tells the readings' unit.
    pub fn figures(&self, is_dbm: bool) -> Value {
        let cause = self.beam.as_ref().err().or(self.warning.as_ref());
        json!({
            "cause": cause.map(Cause::name),
            "advice": cause.map(Cause::to_string),
            "keys": cause.map_or(&[][..], Cause::keys),
            "power_dbm": is_dbm.then_some(self.power_db),
            "power_db": self.power_db,
            "loss_db": self.loss.map(|loss| loss.median_db),
            "loss_interval_db": self.loss.map(|loss| (loss.low_db, loss.high_db)),
            "margin_db": self.margin_db,
            "expected_margin_db": self.expected_margin_db,
            "random_readings": self.random_readings,
            "position_m": self.position.map(<[f64; 3]>::from),
            "expected_efficiency": self.belief.map(|belief| belief.efficiency),
            "replaced": self.is_replaced,
            "searches": self.searches,
            "pilots": self.cost.pilots,
            "rounds": self.cost.rounds,
            "checks": self.checks,
        })
    }
}

/// 10·log₁₀ of a power or a ratio.
pub(super) fn decibels(power: f64) -> f64 {
    10.0 * power.log10()
}
