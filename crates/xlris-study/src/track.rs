//! What a figure keeps of one moving user's track.

use xlris_geometry::Point;

use crate::record::Record;

/// A track keeps no more of its steps than this.
pub(crate) const MOST_WAYPOINTS: usize = 1000;

/// One step of one user, under one row of the results.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Waypoint {
    /// Counted from 0.
    pub step: usize,
    /// Where the user is.
    pub position: Point,
    /// Whether its line of sight is blocked.
    pub is_blocked: bool,
    /// Where the scheme believes it is, if it says.
    pub estimate: Option<Point>,
}

/// Picks the waypoints of one trial's first user from a row's records.
#[derive(Clone)]
pub(crate) struct TrackLog {
    trial: usize,
    stride: usize,
    pub waypoints: Vec<Waypoint>,
}

impl TrackLog {
    pub fn new(trial: usize, steps: usize) -> Self {
        Self { trial, stride: steps.div_ceil(MOST_WAYPOINTS), waypoints: Vec::new() }
    }

    pub fn add(&mut self, record: &Record) {
        let Record { trial, user, step, is_blocked, estimate, .. } = *record;
        if let Some(position) = record.position
            && trial == self.trial
            && user == 0
            && step.is_multiple_of(self.stride)
        {
            self.waypoints.push(Waypoint { step, position, is_blocked, estimate });
        }
    }
}
