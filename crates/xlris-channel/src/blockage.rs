//! Something that comes between the surface and a user, and goes again.

use rand::rngs::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use xlris_base::random::uniform;
use xlris_base::{Invalid, within};

use crate::motion::Motion;
use crate::path::Paths;

/// Blockages of a user's line of sight. Echoes and a direct path go round them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Blockage {
    /// How long each lasts, rounded to whole steps. Default: 0.2.
    pub duration_s: f64,
    /// The mean clear time before each, which is exponentially distributed. Default: 1.
    pub gap_s: f64,
    /// What the user's line of sight loses meanwhile, or the shortest of its traced paths. Echoes
    /// and a direct path stay. Default: 40.
    pub loss_db: f64,
}

impl Default for Blockage {
    fn default() -> Self {
        Self { duration_s: 0.2, gap_s: 1.0, loss_db: 40.0 }
    }
}

impl Blockage {
    pub(crate) fn check(&self) -> Result<(), Invalid> {
        within("duration_s", self.duration_s, 1e-6..=1e6)?;
        within("gap_s", self.gap_s, 1e-6..=1e6)?;
        within("loss_db", self.loss_db, 0.0..=100.0)?;
        Ok(())
    }

    /// Whether one user is blocked at each step. A blockage starts with a step and lasts whole ones.
    pub fn steps(&self, motion: &Motion, mut rng: ChaCha8Rng) -> Vec<bool> {
        let whole_steps = |seconds: f64| ((seconds / motion.step_s).round() as usize).max(1);
        let mut blocked = Vec::with_capacity(motion.steps);
        while blocked.len() < motion.steps {
            let gap_s = -self.gap_s * (1.0 - uniform(&mut rng)).ln();
            blocked.resize(motion.steps.min(blocked.len() + whole_steps(gap_s)), false);
            blocked.resize(motion.steps.min(blocked.len() + whole_steps(self.duration_s)), true);
        }
        blocked
    }

    /// Weakens the user's line of sight, or the shortest path where none is known to be that.
    pub(crate) fn apply(&self, paths: &mut Paths) {
        let mut outgoing = paths.outgoing.iter_mut();
        let blocked = if paths.starts_with_line_of_sight {
            outgoing.next()
        } else {
            outgoing.min_by(|a, b| a.delay_s().total_cmp(&b.delay_s()))
        };
        if let Some(path) = blocked {
            path.gain *= 10f32.powf(-self.loss_db as f32 / 20.0);
        }
    }
}
