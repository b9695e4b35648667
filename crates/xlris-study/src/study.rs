//! A study that has been read and checked.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use xlris_base::{Invalid, refuse_given};

use crate::job::distinct_jobs;
use crate::parameters::KeyNames;
use crate::{Case, Error, Figure, Forecast, Job, Result, Results};

/// With more records than this, about 75 MB, `trials.csv` is written only if the study asks for it.
pub const USUAL_RECORDS: usize = 500_000;
const MAX_RECORDS: usize = 1_000_000_000;

/// Cases, schemes and figures, all checked. No work has been done, and no GPU opened.
pub struct Study {
    pub(crate) cases: Vec<Case>,
    pub(crate) figures: Vec<Figure>,
    pub(crate) resolved: String,
    pub(crate) file: Option<PathBuf>,
    pub(crate) inputs: Vec<PathBuf>,
    pub(crate) names: KeyNames,
}

impl Study {
    /// At least one, in the study's order.
    pub fn cases(&self) -> &[Case] {
        &self.cases
    }

    /// Its case, for whatever serves one surface.
    pub fn only_case(&self) -> Result<&Case> {
        if let [case] = &self.cases[..] {
            return Ok(case);
        }
        let keys = format!("`{}`", self.cases[0].parameters.varied_keys().join("`, `"));
        Err(Error::SeveralCases { cases: self.cases.len(), keys })
    }

    /// The study's text with every default added. It reruns to the same table from any folder.
    pub fn resolved(&self) -> &str {
        &self.resolved
    }

    /// The absolute path of the file that it came from, if it did.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// Every file that the study reads, by its absolute path, with links not followed: itself if it
    /// came from a file, then its data, its saved models and the files that a `command` names.
    pub fn inputs(&self) -> &[PathBuf] {
        &self.inputs
    }

    /// What its files hold that it does not seem to expect, each thing once. Show them to the user.
    pub fn warnings(&self) -> Vec<String> {
        self.cases.iter().flat_map(|case| case.conditions.warnings()).unique().collect()
    }

    /// The figures that the study asks for, or else one of the efficiency.
    pub fn figures(&self) -> &[Figure] {
        &self.figures
    }

    /// Its results before any is scored: every row with its keys, and no metrics.
    pub fn unscored(&self) -> Results {
        let rows = self.cases.iter().flat_map(Case::rows).map(|(_, row)| row).collect();
        Results { rows, training: Vec::new(), names: self.names.clone() }
    }

    /// The [records](crate::Record) that a run gives: one for each row, trial, step and user.
    pub fn record_count(&self) -> usize {
        let records = |case: &Case| case.records_a_row().saturating_mul(case.row_count());
        self.cases.iter().map(records).fold(0, usize::saturating_add)
    }

    /// What its `trials_csv` says, if it has that key.
    pub fn asks_for_trials(&self) -> Option<bool> {
        self.cases[0].conditions.evaluation().trials_csv
    }

    /// Whether `trials.csv` is written: as it asks, or else up to [`USUAL_RECORDS`].
    pub fn writes_trials(&self) -> bool {
        self.asks_for_trials().unwrap_or(self.record_count() <= USUAL_RECORDS)
    }

    pub(crate) fn check_trials_csv(&self) -> Result<(), Invalid> {
        let asked = self.asks_for_trials();
        if self.cases.iter().any(|own| own.conditions.evaluation().trials_csv != asked) {
            return Err(Invalid::new("trials_csv", "holds for the whole study: give it one value"));
        }
        refuse_given(
            &[("trials_csv", self.writes_trials() && self.record_count() > MAX_RECORDS)],
            &format!("would write more than {MAX_RECORDS} lines: remove it, or take fewer trials"),
        )
    }

    /// The networks to train, each once, in the study's order.
    pub fn jobs(&self) -> Vec<Job<'_>> {
        distinct_jobs(&self.cases)
    }

    /// The memory and the disk that a run on `threads` threads will take. [`Timing`](crate::Timing) has its time.
    pub fn forecast(&self, threads: usize) -> Forecast {
        Forecast::of(&self.cases, &self.jobs(), threads)
    }
}
