//! What a kind may look at while it checks its config.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Debug;
use std::path::{Path, PathBuf};

use xlris_base::Invalid;
use xlris_channel::Motion;
use xlris_schemes::Site;
use xlris_schemes::learned::{Training, Words};
use xlris_sim::ScenarioConfig;

use crate::cache::digest;
use crate::provenance::Provenance;
use crate::{Conditions, Experiment, MapSource, Network, Prior, Sizes, TrainingSpec};

/// What a kind may look at while it checks its config. It holds nothing about the test users.
pub struct Context<'a> {
    pub(crate) conditions: &'a Conditions,
    pub(crate) experiment: &'a Experiment,
    pub(crate) inputs: &'a RefCell<BTreeSet<PathBuf>>,
    /// Whether the study is read for a live surface that is tracked.
    pub(crate) is_tracking: bool,
    /// What the kind that is being checked has seen beyond the case's keys, which joins the key of
    /// its scores. `None` stands for a file whose contents only the kind knows.
    pub(crate) seen: RefCell<Vec<Option<String>>>,
}

impl Context<'_> {
    fn seeing<T: Debug>(&self, value: T) -> T {
        self.seen.borrow_mut().push(Some(format!("{value:?}")));
        value
    }

    /// What schemes may know.
    pub fn site(&self) -> &Site {
        self.experiment.site()
    }

    /// The site's dimensions.
    pub fn sizes(&self) -> Sizes {
        Sizes::of(self.site())
    }

    /// The `[scenario]`, with its preset's values written out.
    pub fn scenario(&self) -> Option<&ScenarioConfig> {
        self.conditions.scenario()
    }

    /// The study's `format`, for a kind whose defaults have changed.
    pub fn format(&self) -> u32 {
        self.conditions.config.format
    }

    /// The `[training]`.
    pub fn training(&self) -> &Training {
        self.seeing(self.conditions.training())
    }

    /// The `[motion]`. A trial is then an episode of its steps.
    pub fn motion(&self) -> Option<&Motion> {
        self.conditions.motion()
    }

    /// Whether the scheme will align its users step after step: under `[motion]`, or on a live surface.
    pub fn has_steps(&self) -> bool {
        self.seeing(self.is_tracking) || self.motion().is_some()
    }

    /// The study's `memory_gb`, in bytes.
    pub fn memory_limit_bytes(&self) -> f64 {
        self.seeing(self.conditions.memory_limit_bytes())
    }

    /// Whether the users' channels come from paths, and not from `[channels]` or a `[recording]`.
    pub fn has_paths(&self) -> bool {
        self.conditions.config.channels.is_none() && self.conditions.recording().is_none()
    }

    /// The users who share the surface in a trial.
    pub fn user_count(&self) -> usize {
        self.conditions.evaluation().user_count
    }

    /// Declares a file or a folder that the scheme reads, and gives its absolute path.
    ///
    /// The resolved study then says where paths count from, and a file becomes one of
    /// [`Study::inputs`](crate::Study::inputs), which no command replaces. The scheme's scores are
    /// not cached.
    pub fn input(&self, path: impl AsRef<Path>) -> PathBuf {
        self.seen.borrow_mut().push(None);
        self.declare(path.as_ref())
    }

    fn declare(&self, path: &Path) -> PathBuf {
        let path: PathBuf = self.conditions.config.directory.join(path).components().collect();
        self.inputs.borrow_mut().insert(path.clone());
        path
    }

    /// Checks a `prior` key. The default is the study's file where it has one.
    pub fn prior(&self, asked: Option<Prior>) -> Result<Prior, Invalid> {
        let has_file = self.conditions.data.users.is_some();
        let lacking = |table: &str| {
            let problem = format!(
                "is \"{table}\" and the study has none: add a [{table}], or remove the key"
            );
            Err(Invalid::new("prior", problem))
        };
        match asked {
            Some(Prior::Recording) if !has_file => lacking("recording"),
            Some(Prior::Scenario) if self.scenario().is_none() => lacking("scenario"),
            Some(prior) => Ok(prior),
            None if has_file => Ok(Prior::Recording),
            None => Ok(Prior::Scenario),
        }
    }

    /// How many training users a file of channels or paths has, if the study has one.
    pub fn listed_training_users(&self) -> Option<usize> {
        Some(xlris_sim::Users::counts(self.experiment.simulator()?)?.training)
    }

    /// The site's map for a scheme that may `learn`, for [`Recipe::mapped`](crate::Recipe::mapped):
    /// the scenario's file, or else that of the training users of a file or a room.
    pub fn map_source(&self, learn: bool) -> Option<MapSource> {
        if let Some(file) = &self.conditions.data.map {
            self.seeing(&file.digest);
            return Some(MapSource::File(file.content.clone()));
        }
        let has_room = self.scenario().is_some_and(|scenario| scenario.room.is_some());
        let has_users = has_room || self.listed_training_users().is_some();
        (learn && has_users).then_some(MapSource::TrainingUsers)
    }

    /// Whether the sweeps of a prior are measured ones, and not worked out from channels.
    pub fn is_measured(&self, prior: Prior) -> bool {
        self.experiment.is_measured(prior)
    }

    /// How many sweeps [`BuildContext::sweeps`](crate::BuildContext::sweeps) will give.
    pub fn sweep_count(&self, prior: Prior) -> usize {
        self.experiment.sweep_count(prior)
    }

    /// The model of `spec` from a `folder` that `xlris export … models` wrote.
    ///
    /// One that was trained for another use is refused, under the key `models`, unless `transfer`.
    pub fn saved_network(
        &self,
        folder: &Path,
        spec: &TrainingSpec,
        transfer: bool,
    ) -> Result<Network, Invalid> {
        let path = self.declare(&folder.join(format!("{}.safetensors", spec.output)));
        let refusal = |problem: String| {
            Invalid::new("models", format!("holds {}, which {problem}", path.display()))
        };
        let bytes =
            std::fs::read(&path).map_err(|cause| refusal(format!("cannot be read: {cause}")))?;
        let model = spec.learner.load(&bytes).map_err(refusal)?;
        let provenance: Provenance = serde_json::from_str(&model.trained_on).map_err(|cause| {
            refusal(format!(
                "does not say what it was trained on in a way that this xlris knows ({cause}): \
                 upgrade xlris, or train it again"
            ))
        })?;

        let difference = if provenance.probes == spec.probes {
            provenance.fingerprint.difference_from(self.conditions.fingerprint())
        } else {
            Some("other probes".to_owned())
        };
        if let Some(difference) = difference
            && !transfer
        {
            return Err(refusal(format!(
                "was trained with {difference}: train it again, or say `transfer = true` to use it \
                 all the same"
            )));
        }
        let words = self.words_for(provenance, spec)?;
        let digest = self.seeing(digest([&bytes[..]]));
        Ok(Network { predictor: model.predictor, words, history: model.history, digest })
    }

    /// A saved model's own codewords while they mean the same, or else this site's.
    fn words_for(&self, provenance: Provenance, spec: &TrainingSpec) -> Result<Words, Invalid> {
        let is_same_grid = provenance.probes == spec.probes
            && provenance.fingerprint.has_grid_of(self.conditions.fingerprint());
        let trained = provenance.into_words();
        if is_same_grid {
            let codewords = self.site().codewords(trained.book)?;
            if trained.indices.iter().all(|&index| (index as usize) < codewords) {
                return Ok(trained);
            }
        }
        spec.probes.words(self.site())
    }
}
