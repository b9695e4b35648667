//! What a case's schemes run under, checked.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use xlris_base::{Invalid, within};
use xlris_channel::{Impairments, LinkBudget, Motion, UserCounts};
use xlris_files::{LoadReport, RecordingConfig};
use xlris_schemes::learned::Training;
use xlris_sim::{Precoder, Scenario, ScenarioConfig, Trials};

use crate::channel_model::PendingModel;
use crate::config::{CaseConfig, EvaluationConfig};
use crate::data::{CaseFiles, Loader, UserFile};
use crate::error::Result;
use crate::fingerprint::Fingerprint;
use crate::last_scenario::LastScenario;

/// Enough for an interval of about ±0.01 on a gain.
const DEFAULT_TRIALS: usize = 2000;
/// Each is the mean over its steps, so fewer do.
const DEFAULT_EPISODES: usize = 100;

/// A checked `[evaluation]`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// Trials of `user_count` users each; at most as many as a file has test users for.
    pub trials: usize,
    /// The users who share the surface in a trial.
    pub user_count: usize,
    /// How they are served after training.
    pub precoder: Precoder,
    /// T, the slots within which a channel holds still.
    pub coherence_slots: f64,
    /// The slots that the feedback after a round takes.
    pub feedback_slots: f64,
    /// Whether the SNRs are those of a focused beam, N/σ², and not 1/σ².
    pub snr_after_gain: bool,
    pub(crate) outage_below: f64,
    pub(crate) success: Success,
    pub(crate) trials_csv: Option<bool>,
}

/// The most that a user may lose and count towards `success_rate`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Success {
    /// Against the best beam.
    GapDb(f64),
    /// Against the best codeword.
    LossDb(f64),
}

impl Success {
    /// Writes the default out into `config`: half the best beam's power.
    fn resolve(config: &mut EvaluationConfig, has_codebook: bool) -> Result<Self> {
        const KEY: &str = "success_loss_db";
        let Some(loss_db) = config.success_loss_db else {
            let gap_db = *config.success_gap_db.get_or_insert(3.0);
            return Ok(Self::GapDb(within("success_gap_db", gap_db, 0.0..=100.0)?));
        };
        let problem = if config.success_gap_db.is_some() {
            "and `success_gap_db` both say what a success is: keep one"
        } else if !has_codebook {
            "needs a codebook, and the grid is past the limit: take `success_gap_db`"
        } else {
            return Ok(Self::LossDb(within(KEY, loss_db, 0.0..=100.0)?));
        };
        Err(Invalid::new(KEY, problem).into())
    }
}

impl Evaluation {
    /// Whether its users are served at once, and do not take turns.
    pub fn is_at_once(&self) -> bool {
        self.precoder != Precoder::None
    }

    /// All its users, as a simulator counts them.
    pub fn plan(&self) -> Trials {
        Trials { episodes: self.trials, user_count: self.user_count }
    }
}

/// A case's scenario or data, and how it is evaluated and trained on.
#[derive(Clone, Debug)]
pub struct Conditions {
    format: u32,
    seed: u64,
    memory_gb: f64,
    directory: PathBuf,
    scenario: Option<ScenarioConfig>,
    impairments: Impairments,
    motion: Option<Motion>,
    evaluation: Evaluation,
    snrs: Vec<Option<f64>>,
    training: Training,
    fingerprint: Fingerprint,
    has_codebook: bool,
    pub(crate) data: CaseFiles,
    pub(crate) scenarios: LastScenario,
}

impl Conditions {
    /// Checks `config`, reads its files from `directory`, and writes the defaults out into it.
    pub(crate) fn new(
        config: &mut CaseConfig,
        model: Option<PendingModel>,
        directory: PathBuf,
        loader: &mut Loader,
    ) -> Result<Self> {
        config.resolve(model.is_some())?;
        let (scenario, data) = loader.load(config, model, &directory)?;
        config.channel_model = data.model.as_ref().map(|model| model.keys.clone());
        let has_codebook =
            data.codebook.is_some() || scenario.as_ref().is_none_or(|site| site.has_codebook());

        config
            .check_precoder(scenario.as_ref().map_or(0, |own| own.layout().surface().elements()))?;

        let evaluation = &mut config.evaluation;
        if let Some(counts) = data.counts() {
            within("user_count", evaluation.user_count, 1..=counts.test)?;
        }
        let mut motion = None;
        if let Some(table) = &mut config.motion {
            let slots = [evaluation.coherence_slots, evaluation.feedback_slots];
            motion = Some(table.resolve(evaluation.user_count, slots, data.counts())?);
        }
        let trials = match data.counts() {
            None if motion.is_some() => evaluation.trials.unwrap_or(DEFAULT_EPISODES),
            None => evaluation.trials.unwrap_or(DEFAULT_TRIALS),
            Some(counts) => {
                let steps = motion.map_or(1, |motion| motion.steps);
                let available = counts.test / (evaluation.user_count * steps);
                evaluation.trials.unwrap_or(available).min(available)
            }
        };
        evaluation.trials = Some(trials);
        Ok(Self {
            format: config.format,
            seed: config.seed,
            memory_gb: config.memory_gb,
            directory,
            scenario: config.scenario.clone(),
            impairments: config.impairments.clone(),
            motion,
            evaluation: Evaluation {
                trials,
                user_count: evaluation.user_count,
                precoder: evaluation.precoder,
                coherence_slots: evaluation.coherence_slots,
                feedback_slots: evaluation.feedback_slots,
                snr_after_gain: evaluation.snr_after_gain.unwrap_or(false),
                outage_below: evaluation.outage_below,
                success: Success::resolve(evaluation, has_codebook)?,
                trials_csv: evaluation.trials_csv,
            },
            snrs: match &evaluation.snr_db {
                Some(snrs) => snrs.iter().copied().map(Some).collect(),
                None => vec![None],
            },
            training: config.training.clone(),
            fingerprint: Fingerprint::of(scenario.as_deref(), &config.impairments, &data),
            has_codebook,
            data,
            scenarios: loader.last_scenario.clone(),
        })
    }

    /// The version of the study file, whose defaults a key that is left out takes.
    pub fn format(&self) -> u32 {
        self.format
    }

    /// The seed of every random draw.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The absolute path of the folder that the study's paths count from.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// The `[scenario]`, with its preset's values written out.
    pub fn scenario(&self) -> Option<&ScenarioConfig> {
        self.scenario.as_ref()
    }

    /// The same, checked, with its paths from the `[channel_model]` if there is one.
    pub(crate) fn checked_scenario(&self) -> std::result::Result<Option<Arc<Scenario>>, Invalid> {
        let Some(config) = &self.scenario else { return Ok(None) };
        let checked = self.scenarios.check(config, self.data.elements(), self.data.factors())?;
        Ok(Some(match &self.data.model {
            Some(outside) => self.scenarios.with_model(&checked, outside.model.clone()),
            None => checked,
        }))
    }

    /// The `[scenario.link]`.
    pub fn link_budget(&self) -> Option<LinkBudget> {
        self.scenario.as_ref()?.link
    }

    /// Whether there is a near codebook. A grid past the limit makes none.
    pub fn has_codebook(&self) -> bool {
        self.has_codebook
    }

    /// The `[recording]`.
    pub fn recording(&self) -> Option<&RecordingConfig> {
        match &self.data.users {
            Some(UserFile::Recording(config, _)) => Some(config),
            _ => None,
        }
    }

    /// The `[impairments]`.
    pub fn impairments(&self) -> &Impairments {
        &self.impairments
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
    pub fn evaluation(&self) -> &Evaluation {
        &self.evaluation
    }

    /// The `[training]`.
    pub fn training(&self) -> &Training {
        &self.training
    }

    /// The trials that are run.
    pub fn trials(&self) -> usize {
        self.evaluation.trials
    }

    /// The SNR of each of a variant's rows, in dB. A recording or a link budget has one, without.
    pub fn snrs(&self) -> &[Option<f64>] {
        &self.snrs
    }

    /// The study's `memory_gb`, in bytes.
    pub fn memory_limit_bytes(&self) -> f64 {
        self.memory_gb * 1e9
    }

    /// All that fixes the site and the law of its training samples, but for the seed.
    pub fn fingerprint(&self) -> &Fingerprint {
        &self.fingerprint
    }

    /// What was read from each of its files' tables, and the memory that it took.
    pub fn load_reports(&self) -> impl Iterator<Item = &LoadReport> {
        self.data.reports()
    }

    /// A sentence for each thing in its files that the study does not seem to expect, or leaves unused.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<String> =
            self.data.reports().flat_map(|it| it.warnings.clone()).collect();
        let rows = self.evaluation.user_count * self.steps();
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

    /// The same, with up to so many `users` and `steps` in a trial.
    pub(crate) fn with_at_most(&self, users: usize, steps: usize) -> Self {
        let mut smaller = self.clone();
        smaller.evaluation.user_count = users.min(self.evaluation.user_count);
        if let Some(motion) = &mut smaller.motion {
            motion.steps = steps.min(motion.steps);
        }
        smaller
    }
}
