//! One row of a study, as the driver of episodes takes it.

use std::ops::Range;
use std::sync::Arc;

use xlris_schemes::Scheme;
use xlris_sim::{Aligner, Stepper};

use crate::case::{Case, Variant};
use crate::experiment::Experiment;

/// One row to score.
pub(super) struct Task<'a> {
    pub name: &'a str,
    pub answer: Aligner<Arc<dyn Scheme>>,
    pub snr_db: Option<f64>,
    /// It aligns at every so many steps, and holds its beams in between.
    pub every_steps: usize,
}

impl<'a> Task<'a> {
    /// The row of a variant at one of its case's SNRs.
    pub fn new(
        case: &Case,
        variant: &'a Variant,
        answer: Aligner<Arc<dyn Scheme>>,
        snr_db: Option<f64>,
    ) -> Self {
        let snr_db = snr_db.map(|snr_db| snr_db - case.gain_in_snr_db());
        Self { name: &variant.name, answer, snr_db, every_steps: variant.every_steps }
    }

    /// Its way through some `trials`.
    pub fn stepper(
        &'a self,
        case: &Case,
        experiment: &'a Experiment,
        trials: Range<usize>,
    ) -> Stepper<'a> {
        let conditions = &case.conditions;
        let user_count = conditions.evaluation().user_count;
        let answer = self.answer.map(|scheme| &**scheme);
        Stepper::start(answer, experiment.site(), conditions.seed(), trials, user_count)
            .every(self.every_steps)
    }

    /// The SNR of its pilots. Under a link budget the channels are in units of the noise, which is 0 dB.
    pub fn pilot_snr_db(&self) -> f64 {
        self.snr_db.unwrap_or(0.0)
    }
}
