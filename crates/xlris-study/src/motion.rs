//! `[motion]`, and what it asks of the study's other tables.

use serde::{Deserialize, Serialize};
use xlris_base::{Invalid, refuse_given};
use xlris_channel::Motion;
use xlris_files::Split;

/// `[motion]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct MotionConfig {
    /// A drawn user's speed. Default: 1.5.
    speed_mps: Option<f64>,
    /// The rms change of its heading in one second. Default: 30.
    turn_deg: Option<f64>,
    /// The time from one alignment to the next. Default: 0.02.
    step_s: Option<f64>,
    /// The steps of an episode. Default: 250.
    steps: Option<usize>,
}

impl MotionConfig {
    /// Checks it for drawn users, or for the `test_rows` of a file, and writes out the defaults.
    pub fn resolve(
        &mut self,
        user_count: usize,
        [step_slots, feedback_slots]: [f64; 2],
        test_rows: Option<usize>,
    ) -> Result<Motion, Invalid> {
        let mut motion = Motion::default();
        if let Some(test_rows) = test_rows {
            refuse_given(
                &[("speed_mps", self.speed_mps.is_some()), ("turn_deg", self.turn_deg.is_some())],
                "moves drawn users, and a file's go from row to row: remove it",
            )?;
            let rows = test_rows / user_count;
            motion.steps = motion.steps.min(rows);
            if let Some(steps) = self.steps.filter(|&steps| steps > rows) {
                let problem = format!(
                    "is {steps}, and the file has {rows} test rows for a user, one for each step: \
                     take fewer steps, or a smaller `split`"
                );
                return Err(Invalid::new("steps", problem));
            }
        } else {
            motion.speed_mps = *self.speed_mps.get_or_insert(motion.speed_mps);
            motion.turn_deg = *self.turn_deg.get_or_insert(motion.turn_deg);
        }
        motion.step_s = *self.step_s.get_or_insert(motion.step_s);
        motion.steps = *self.steps.get_or_insert(motion.steps);
        motion.slot_s = motion.step_s / step_slots;
        motion.feedback_s = motion.slot_s * feedback_slots;
        motion.check()?;
        Ok(motion)
    }
}

/// Rows in time order are split into an earlier and a later part, by default in the middle.
pub(crate) fn resolve_split(split: &mut Option<Split>) -> Result<(), Invalid> {
    if *split.get_or_insert(Split::First(0.5)) == Split::Alternate {
        let problem = "is \"alternate\", and with [motion] each row is the step after the last: \
                       give the share that trains, such as 0.5";
        return Err(Invalid::new("split", problem));
    }
    Ok(())
}
