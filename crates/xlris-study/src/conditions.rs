//! What a case's schemes run under, checked.

use std::sync::Arc;

use xlris_base::{Invalid, within};
use xlris_channel::{Impairments, LinkBudget, Motion, UserCounts};
use xlris_dataset::NoisySweeps;
use xlris_files::{LoadReport, RecordingConfig};
use xlris_geometry::Span;
use xlris_schemes::learned::{Labels, Training};
use xlris_sim::{Scenario, ScenarioConfig};

use crate::channel_model::PendingModel;
use crate::config::CaseConfig;
use crate::data::{CaseFiles, Loader};
use crate::{EvaluationConfig, Fingerprint, Result};

/// A case's scenario or data, and how it is evaluated and trained on.
#[derive(Clone)]
pub struct Conditions {
    /// With its defaults written out, and an absolute `directory`.
    pub(crate) config: CaseConfig,
    pub(crate) data: CaseFiles,
    pub(crate) motion: Option<Motion>,
    snrs: Vec<Option<f64>>,
    training: Training,
    fingerprint: Fingerprint,
    has_codebook: bool,
}

impl Conditions {
    /// Checks `config`, and reads its files.
    pub(crate) fn new(
        mut config: CaseConfig,
        model: Option<PendingModel>,
        loader: &mut Loader,
    ) -> Result<Self> {
        config.resolve(model.is_some())?;
        let (scenario, data) = loader.load(&config, model)?;
        config.channel_model = data.model.as_ref().map(|model| model.keys.clone());
        let has_codebook =
            data.codebook.is_some() || scenario.as_ref().is_none_or(|site| site.has_codebook());
        let elements = scenario.as_ref().map_or(0, |own| own.layout().surface().elements());
        config.check_precoder(elements)?;

        let evaluation = &mut config.evaluation;
        let test_rows = data.counts().map(|counts| counts.test);
        if let Some(rows) = test_rows {
            within("user_count", evaluation.user_count, 1..=rows)?;
        }
        let mut motion = None;
        if let Some(table) = &mut config.motion {
            let slots = [evaluation.coherence_slots, evaluation.feedback_slots];
            motion = Some(table.resolve(evaluation.user_count, slots, test_rows)?);
        }
        evaluation.resolve_trials(test_rows, motion.map(|motion| motion.steps));
        evaluation.resolve_success(has_codebook)?;
        let snrs = match &evaluation.snr_db {
            Some(snrs) => snrs.iter().copied().map(Some).collect(),
            None => vec![None],
        };
        let mut training = config.training.clone();
        if let (Some(focus_gain), Some(range)) = (evaluation.focus_gain, &mut training.snr_range_db)
        {
            let shift_db = focus_gain.shift_db(elements);
            *range = Span::between(range.low + shift_db, range.high + shift_db);
        }
        let fingerprint = Fingerprint::of(scenario.as_deref(), &config, &data);
        Ok(Self { config, data, motion, snrs, training, fingerprint, has_codebook })
    }

    /// The seed of every random draw.
    pub fn seed(&self) -> u64 {
        self.config.seed
    }

    /// The `[scenario]`, with its preset's values written out.
    pub fn scenario(&self) -> Option<&ScenarioConfig> {
        self.config.scenario.as_ref()
    }

    /// The same, checked, with its paths from the `[channel_model]` if there is one.
    pub(crate) fn checked_scenario(&self) -> Result<Option<Arc<Scenario>>, Invalid> {
        let model = self.data.model.as_ref().map(|outside| outside.model.clone());
        self.scenario().map(|config| self.data.scenario(config, model)).transpose()
    }

    /// The `[scenario.link]`.
    pub fn link_budget(&self) -> Option<LinkBudget> {
        self.scenario()?.link
    }

    /// Whether there is a near codebook. A grid past the limit makes none.
    pub fn has_codebook(&self) -> bool {
        self.has_codebook
    }

    /// The `[recording]`.
    pub fn recording(&self) -> Option<&RecordingConfig> {
        self.config.recording.as_ref()
    }

    /// The `[impairments]`.
    pub fn impairments(&self) -> &Impairments {
        &self.config.impairments
    }

    /// The `[motion]`.
    pub fn motion(&self) -> Option<&Motion> {
        self.motion.as_ref()
    }

    /// The steps of a trial: 1 without `[motion]`.
    pub fn steps(&self) -> usize {
        self.motion.map_or(1, |motion| motion.steps)
    }

    /// The `[evaluation]`.
    pub fn evaluation(&self) -> &EvaluationConfig {
        &self.config.evaluation
    }

    /// The `[training]`, with its SNRs as 1/σ² whatever the `focus_gain`.
    pub fn training(&self) -> &Training {
        &self.training
    }

    /// The sweeps that label its training users, unless the labels are found without noise.
    pub fn labelling_sweeps(&self) -> Option<NoisySweeps> {
        let sweeps = NoisySweeps { snr_range_db: self.training.snr_range(), seed: self.seed() };
        (self.training.labels == Some(Labels::Sweep)).then_some(sweeps)
    }

    /// The trials that are run.
    pub fn trials(&self) -> usize {
        self.evaluation().plan().episodes
    }

    /// The SNR of each of a variant's rows, in dB. A recording or a link budget has one, without.
    pub fn snrs(&self) -> &[Option<f64>] {
        &self.snrs
    }

    /// The study's `memory_gb`, in bytes.
    pub fn memory_limit_bytes(&self) -> f64 {
        self.config.memory_gb * 1e9
    }

    /// All that fixes the site and the law of its training samples, but for the seed.
    pub fn fingerprint(&self) -> &Fingerprint {
        &self.fingerprint
    }

    /// What was read from each of its files' tables, and the memory that it took.
    pub fn load_reports(&self) -> impl Iterator<Item = &LoadReport> {
        let CaseFiles { positions, calibration, map, users, codebook, .. } = &self.data;
        let reports = [
            positions.as_ref().map(|file| &file.report),
            calibration.as_ref().map(|file| &file.report),
            map.as_ref().map(|file| &file.report),
            users.as_ref().map(|file| &file.report),
            codebook.as_ref().map(|file| &file.report),
        ];
        reports.into_iter().flatten()
    }

    /// A sentence for each thing in its files that the study does not seem to expect, or leaves unused.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<String> =
            self.load_reports().flat_map(|it| it.warnings.clone()).collect();
        let rows = self.evaluation().user_count * self.steps();
        if let Some(UserCounts { test, .. }) = self.data.counts()
            && !test.is_multiple_of(rows)
        {
            warnings.push(format!(
                "left out {} of the {test} test rows, since each trial takes {rows}: one for each \
                 user and step",
                test % rows
            ));
        }
        warnings
    }
}
