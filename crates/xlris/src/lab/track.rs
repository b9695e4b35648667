//! `xlris align --track`: the steps after the first.

use std::time::{Duration, Instant};

use anyhow::Result;
use clap::{Args, value_parser};
use serde_json::json;
use xlris_live::{Driver, Step, Tracking};
use xlris_schemes::{Probe, ReadingKind};
use xlris_study::{Case, Variant};

use crate::progress::say;

const DEFAULT_STEP: Duration = Duration::from_millis(20);
const MAX_STEP_MS: u64 = 3_600_000;
/// A person gets a line this often, and whenever the receiver is lost or found.
const LINE_PERIOD: Duration = Duration::from_secs(1);

#[derive(Args)]
pub(crate) struct TrackOptions {
    /// Follow the receiver until stopped, and keep the latest beam in the file
    #[arg(long)]
    pub track: bool,
    /// With --track: the time from one step to the next [default: the study's step_s, or 20]
    #[arg(long, value_name = "MS", requires = "track")]
    #[arg(value_parser = value_parser!(u64).range(..=MAX_STEP_MS))]
    step_ms: Option<u64>,
    /// With --track: end after so many steps, and leave the surface at the last beam
    #[arg(long, value_name = "N", requires = "track")]
    #[arg(value_parser = step_count)]
    steps: Option<usize>,
}

fn step_count(text: &str) -> Result<usize, &'static str> {
    let steps = text.parse().ok().filter(|&steps| steps > 0);
    steps.ok_or("give a whole number from 1 up, or leave it out to track until stopped")
}

/// The time from one step to the next, and the number of steps.
pub(super) struct Pace(Duration, usize);

impl TrackOptions {
    pub(super) fn pace(&self, case: &Case, variant: &Variant) -> Pace {
        let period = match (self.step_ms, case.conditions.motion()) {
            (Some(step_ms), _) => Duration::from_millis(step_ms),
            (None, Some(motion)) => {
                Duration::from_secs_f64(motion.step_s * variant.every_steps as f64)
            }
            (None, None) => DEFAULT_STEP,
        };
        Pace(period, self.steps.unwrap_or(usize::MAX))
    }
}

/// Goes on from a `trusted` beam, and hands each new one to `keep`. After the last step it applies
/// the last of them, and gives the number of steps since.
pub(super) fn follow(
    mut tracking: Tracking,
    mut driver: Driver,
    mut trusted: Probe,
    Pace(period, steps): Pace,
    is_json: bool,
    keep: impl Fn(&Probe) -> Result<()>,
) -> Result<usize> {
    driver.log_no_settings();
    // The protocol sets the surface only for a reading.
    driver.measure(&trusted, ReadingKind::Power)?;
    let start = Instant::now();
    let mut step_start = start;
    let mut last_line = start;
    let mut lost_steps = 0;
    for number in 1..steps {
        driver.pause(period.saturating_sub(step_start.elapsed()))?;
        step_start = Instant::now();
        let step = tracking.step(&mut driver)?;
        if step.is_trusted && step.found.beam != trusted {
            keep(&step.found.beam)?;
            trusted = step.found.beam.clone();
        }
        if is_json || step.is_trusted != (lost_steps == 0) || last_line.elapsed() >= LINE_PERIOD {
            let line = if is_json { json } else { text };
            say(line(&step, number, start.elapsed().as_secs_f64(), driver.answers_dbm()))?;
            last_line = Instant::now();
        }
        lost_steps = if step.is_trusted { 0 } else { lost_steps + 1 };
    }
    driver.apply(&trusted)?;
    Ok(lost_steps)
}

fn text(step: &Step, number: usize, time_s: f64, is_dbm: bool) -> String {
    let unit = if is_dbm { "dBm" } else { "dB" };
    let place = match step.position {
        Some(at) => format!("  x = {:.2}, y = {:.2}, z = {:.2} m", at.x, at.y, at.z),
        None if step.is_trusted => String::new(),
        None => "  lost: searching".to_owned(),
    };
    format!("{time_s:8.1} s  step {number:<7} {:.1} {unit}{place}\n", step.power_db)
}

fn json(step: &Step, number: usize, time_s: f64, is_dbm: bool) -> String {
    let line = json!({
        "step": number,
        "time_s": time_s,
        "trusted": step.is_trusted,
        "power_dbm": is_dbm.then_some(step.power_db),
        "power_db": step.power_db,
        "position_m": step.position.map(<[f64; 3]>::from),
        "expected_efficiency": step.found.belief.map(|belief| belief.efficiency),
        "pilots": step.found.cost.pilots,
        "checks": step.checks,
    });
    format!("{line}\n")
}
