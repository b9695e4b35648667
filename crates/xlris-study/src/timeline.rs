//! What figures keep of moving users: a metric against time, and one user's track.

use xlris_geometry::Point;

use crate::metric::Quantity;
use crate::record::Record;
use crate::statistics::{Estimate, GroupedSums};

/// A track keeps no more of its steps than this.
pub(crate) const MOST_WAYPOINTS: usize = 1000;

/// A metric against time.
#[derive(Clone, Debug)]
pub(crate) struct Timeline {
    pub quantity: Quantity,
    /// Whether x is the time, and not the step.
    pub is_in_seconds: bool,
    /// The most points. Longer episodes have several steps in each.
    pub bins: usize,
    /// The only episode that is shown, in place of the mean over all.
    pub trial: Option<usize>,
}

/// Sums one row's records, which come episode by episode and step by step.
pub(crate) struct TimeSums {
    timeline: Timeline,
    steps_a_bin: usize,
    /// The sum of x, and the values with those of one episode as one group.
    bins: Vec<(f64, GroupedSums)>,
    /// The trial and the bin of the last record, and the sum and count of its group so far.
    group: Option<([usize; 2], f64, usize)>,
}

impl TimeSums {
    pub fn new(timeline: Timeline, steps: usize) -> Self {
        let steps_a_bin = steps.div_ceil(timeline.bins);
        let bins = vec![Default::default(); steps.div_ceil(steps_a_bin)];
        Self { timeline, steps_a_bin, bins, group: None }
    }

    pub fn add(&mut self, record: &Record) {
        let value = record.value(&self.timeline.quantity);
        if value.is_nan() || self.timeline.trial.is_some_and(|trial| trial != record.trial) {
            return;
        }
        let bin = record.step / self.steps_a_bin;
        if self.group.is_some_and(|(place, ..)| place != [record.trial, bin]) {
            self.close_group();
        }
        let (_, sum, count) = self.group.get_or_insert(([record.trial, bin], 0.0, 0));
        *sum += value;
        *count += 1;
        self.bins[bin].0 += match record.time_s {
            Some(time_s) if self.timeline.is_in_seconds => time_s,
            _ => record.step as f64,
        };
    }

    /// Each bin's mean x and its estimate.
    pub fn points(mut self) -> Vec<(f64, Estimate)> {
        self.close_group();
        let point =
            |(times, sums): &(f64, GroupedSums)| Some((times / sums.count(), sums.estimate()?));
        self.bins.iter().filter_map(point).collect()
    }

    fn close_group(&mut self) {
        if let Some(([_, bin], sum, count)) = self.group.take() {
            self.bins[bin].1.add_group(sum, count);
        }
    }
}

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
