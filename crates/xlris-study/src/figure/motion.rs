//! The figures that need `[motion]`: a metric against time, and a track.

use xlris_base::{Invalid, within};

use super::config::FigureConfig;
use super::map::{MAX_PANELS, no_positions};
use crate::bins::{Across, Binning};
use crate::case::Case;
use crate::metric::Quantity;

pub(super) const TIME: &str = "time_s";
pub(super) const STEP: &str = "step";
pub(super) const TRACK: &str = "track";
const DEFAULT_BINS: usize = 250;
const MAX_BINS: usize = 2000;

/// Whose track is shown.
#[derive(Clone, Copy, Debug)]
pub(super) struct TrackMap {
    /// Among the study's cases.
    pub case: usize,
    pub trial: usize,
}

pub(super) fn time_binning(
    quantity: Quantity,
    config: &FigureConfig,
    cases: &[Case],
) -> Result<Binning, Invalid> {
    if cases.iter().all(|case| case.conditions.motion().is_none()) {
        return Err(no_motion("x", &config.x));
    }
    if let Some(trial) = config.trial {
        let trials = cases.iter().map(|case| case.conditions.trials()).min().unwrap_or(1);
        within("trial", trial, 0..=trials - 1)?;
    }
    let count = within("bins", config.bins.unwrap_or(DEFAULT_BINS), 1..=MAX_BINS)?;
    let across = Across::Time { is_in_seconds: config.x == TIME, trial: config.trial };
    Ok(Binning { across, count, quantity })
}

/// `rows` has the number of rows that the figure's `where` leaves of each case.
pub(super) fn track_map(
    config: &FigureConfig,
    cases: &[Case],
    rows: &[usize],
) -> Result<TrackMap, Invalid> {
    config.check_track()?;
    let left: Vec<usize> = (0..cases.len()).filter(|&case| rows[case] > 0).collect();
    let count: usize = rows.iter().sum();
    let ([case], true) = (&left[..], count <= MAX_PANELS) else {
        let problem = format!(
            "would show {count} rows of {} cases, and a track has room for {MAX_PANELS} of one: \
             pick them with `where`, such as {{ speed_mps = 15 }}",
            left.len()
        );
        return Err(Invalid::new("map", problem));
    };
    let conditions = &cases[*case].conditions;
    if conditions.motion().is_none() {
        return Err(no_motion("map", TRACK));
    }
    if !cases[*case].has_positions {
        return Err(no_positions("map", TRACK));
    }
    let trial = within("trial", config.trial.unwrap_or(0), 0..=conditions.trials() - 1)?;
    Ok(TrackMap { case: *case, trial })
}

fn no_motion(key: &str, name: &str) -> Invalid {
    Invalid::new(key, format!("names {name:?}, and this study's users stand still: add a [motion]"))
}
