//! `xlris align --track`: the steps after the first.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::{Args, value_parser};
use serde_json::json;
use xlris_live::{Driver, Step, Tracking};
use xlris_schemes::{Probe, Site};
use xlris_study::{Case, Variant};

use super::beam_file;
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

pub(super) struct Track<'a> {
    pub site: &'a Site,
    pub period: Duration,
    pub options: &'a TrackOptions,
    pub out: &'a Path,
    pub is_json: bool,
}

impl TrackOptions {
    pub(super) fn period(&self, case: &Case, variant: &Variant) -> Duration {
        match (self.step_ms, case.conditions.motion()) {
            (Some(step_ms), _) => Duration::from_millis(step_ms),
            (None, Some(motion)) => {
                Duration::from_secs_f64(motion.step_s * variant.every_steps as f64)
            }
            (None, None) => DEFAULT_STEP,
        }
    }
}

impl Track<'_> {
    /// Goes on from the `first` beam until the last step, if there is one, and then gives the last beam
    /// that was trusted, with the number of steps since. That beam is always in the file.
    pub fn follow(
        &self,
        mut tracking: Tracking,
        driver: &mut Driver,
        first: &Probe,
    ) -> Result<(Probe, usize)> {
        let mut trusted = first.clone();
        driver.log_no_settings();
        // The protocol sets the surface only for a reading.
        driver.measure(first)?;
        let start = Instant::now();
        let mut step_start = start;
        let mut last_line = start;
        let mut lost_steps = 0;
        for number in 1..self.options.steps.unwrap_or(usize::MAX) {
            driver.pause(self.period.saturating_sub(step_start.elapsed()))?;
            step_start = Instant::now();
            let step = tracking.step(driver)?;
            let is_in_sight = step.is_trusted;
            if is_in_sight && step.found.beam != trusted {
                beam_file::write(self.out, self.site, &step.found.beam)?;
                trusted = step.found.beam.clone();
            }

            let time_s = start.elapsed().as_secs_f64();
            let is_dbm = driver.answers_dbm();
            let report = StepReport { number, time_s, step: &step, is_dbm };
            if self.is_json {
                say(report.json())?;
            } else if is_in_sight != (lost_steps == 0) || last_line.elapsed() >= LINE_PERIOD {
                say(report.text())?;
                last_line = Instant::now();
            }
            lost_steps = if is_in_sight { 0 } else { lost_steps + 1 };
        }
        Ok((trusted, lost_steps))
    }
}

struct StepReport<'a> {
    number: usize,
    time_s: f64,
    step: &'a Step,
    is_dbm: bool,
}

impl StepReport<'_> {
    fn position_m(&self) -> Option<[f64; 3]> {
        self.step.position.map(Into::into)
    }

    fn text(&self) -> String {
        let unit = if self.is_dbm { "dBm" } else { "dB" };
        let place = match self.position_m() {
            Some([x, y, z]) => format!("  x = {x:.2}, y = {y:.2}, z = {z:.2} m"),
            None if self.step.is_trusted => String::new(),
            None => "  lost: searching".to_owned(),
        };
        format!(
            "{:8.1} s  step {:<7} {:.1} {unit}{place}\n",
            self.time_s, self.number, self.step.power_db
        )
    }

    fn json(&self) -> String {
        let line = json!({
            "step": self.number,
            "time_s": self.time_s,
            "trusted": self.step.is_trusted,
            "power_dbm": self.is_dbm.then_some(self.step.power_db),
            "power_db": self.step.power_db,
            "position_m": self.position_m(),
            "expected_efficiency": self.step.found.belief.map(|belief| belief.efficiency),
            "pilots": self.step.found.cost.pilots,
            "checks": self.step.checks,
        });
        format!("{line}\n")
    }
}
