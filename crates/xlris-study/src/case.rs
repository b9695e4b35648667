//! The variants of a study: its cases, and the schemes within each.

use std::sync::Arc;

use xlris_schemes::bayes::map::SiteMap;
use xlris_sim::{Aligner, Oracle};

use crate::conditions::Conditions;
use crate::experiment::Experiment;
use crate::map_source::{MapSource, Told};
use crate::parameters::Parameters;
use crate::recipe::Recipe;
use crate::results::RowKeys;
use crate::sizes::Sizes;
use crate::style::SchemeStyle;

/// Users that are scored together, which makes their products with the codebook one matrix product.
const CHUNK_USERS: usize = 64;
/// Users that are labelled together.
const LABELLED_USERS: usize = 256;

/// One variant of everything outside the schemes, with every scheme's variants.
pub struct Case {
    /// The scenario, the data, and how they are used.
    pub conditions: Conditions,
    /// In the study's order.
    pub variants: Vec<Variant>,
    /// Every value outside the schemes.
    pub parameters: Arc<Parameters>,
    pub(crate) sizes: Sizes,
    /// Whether it is known where its users are.
    pub(crate) has_positions: bool,
    /// Whether its study writes or draws each user's results.
    pub(crate) has_records: bool,
    /// What its whole study holds throughout a run: files, variants and rows.
    pub(crate) study_bytes: f64,
}

/// A scheme with one value for each of its keys.
pub struct Variant {
    /// Its label.
    pub name: String,
    /// Its kind in the registry.
    pub kind: String,
    /// Its values, under `scheme`.
    pub parameters: Arc<Parameters>,
    /// With `[motion]`, it aligns at every so many steps.
    pub every_steps: usize,
    /// The publication that its kind follows, if it [cites](crate::Registry::cite) one.
    pub source: Option<&'static str>,
    pub(crate) style: SchemeStyle,
    pub(crate) recipe: Recipe,
    /// What its scores depend on beside its keys, its case and its trained models, unless xlris
    /// cannot know that. Then they are not cached.
    pub(crate) score_inputs: Option<Vec<String>>,
}

impl Variant {
    /// What it knows before a test user's first pilot.
    pub fn told(&self) -> Told {
        self.recipe.told
    }

    /// The pilots of its survey, over all its users, if it makes one.
    pub fn survey_pilots(&self) -> Option<usize> {
        let Some(MapSource::Survey { users, pilots }) = self.recipe.map else { return None };
        Some(users * pilots)
    }

    /// Whether it uses a map of the site, which [`Runner::map`](crate::Runner::map) gives.
    pub fn has_map(&self) -> bool {
        self.recipe.map.is_some()
    }

    /// What the scorer answers with in its place, if it is no scheme.
    pub fn oracle(&self) -> Option<Oracle> {
        if let Aligner::Oracle(oracle) = self.recipe.make { Some(oracle) } else { None }
    }
}

impl Case {
    /// The map whose mirrors its schemes know: the scenario's, or else that of its training users'
    /// paths, which is quickly learned.
    pub fn mirror_map(&self, experiment: &Experiment) -> Option<Arc<SiteMap>> {
        if let Some(file) = &self.conditions.data.map {
            return Some(file.content.clone());
        }
        self.variants.iter().find(|variant| variant.told() == Told::LearnedMap)?;
        experiment.simulator()?.training_paths(0)?;
        let parts = MapSource::TrainingUsers.parts(experiment, 0.0).ok()?;
        SiteMap::new(parts, experiment.site().geometry()?.layout().region()).ok().map(Arc::new)
    }

    /// The rows of results that it gives.
    pub fn row_count(&self) -> usize {
        self.variants.len() * self.conditions.snrs().len()
    }

    /// Whether a scheme says that it records metrics of its own.
    pub(crate) fn has_own_metrics(&self) -> bool {
        self.variants.iter().any(|variant| variant.recipe.has_own_metrics)
    }

    /// One for each user and step of each trial.
    pub(crate) fn records_a_row(&self) -> usize {
        let users = self.conditions.evaluation().user_count;
        self.conditions.trials().saturating_mul(users).saturating_mul(self.conditions.steps())
    }

    pub(crate) fn chunk_trials(&self) -> usize {
        let alignments = self.conditions.evaluation().user_count * self.conditions.steps();
        (self.sizes.chunk_users(CHUNK_USERS) / alignments).max(1)
    }

    /// One row's in a whole chunk.
    pub(crate) fn chunk_records(&self) -> usize {
        self.chunk_trials() * self.conditions.evaluation().user_count * self.conditions.steps()
    }

    pub(crate) fn chunk_samples(&self) -> usize {
        self.sizes.chunk_users(LABELLED_USERS)
    }

    /// A case without variants, whose trials have up to so many `users` and `steps`.
    pub(crate) fn with_at_most(&self, users: usize, steps: usize) -> Self {
        Self {
            conditions: self.conditions.with_at_most(users, steps),
            variants: Vec::new(),
            parameters: self.parameters.clone(),
            ..*self
        }
    }

    /// Each variant at each SNR.
    pub(crate) fn rows(&self) -> impl Iterator<Item = (&Variant, RowKeys)> {
        self.variants.iter().flat_map(move |variant| {
            let snrs = self.conditions.snrs().iter();
            snrs.map(move |&snr_db| (variant, self.row_keys(variant, snr_db)))
        })
    }

    /// How much of the surface's gain the study's SNRs include.
    pub fn gain_in_snr_db(&self) -> f64 {
        if !self.conditions.evaluation().snr_after_gain {
            return 0.0;
        }
        10.0 * (self.sizes.elements as f64).log10()
    }

    pub(crate) fn row_keys(&self, variant: &Variant, snr_db: Option<f64>) -> RowKeys {
        let is_other = |other: &Variant| ![variant.told(), Told::Truth].contains(&other.told());
        RowKeys {
            told: variant.told(),
            told_varies: self.variants.iter().any(is_other),
            survey_pilots: variant.survey_pilots(),
            variant: variant.parameters.clone(),
            case: self.parameters.clone(),
            style: variant.style,
            snr_db,
            snr_varies: self.conditions.snrs().len() > 1,
        }
    }
}
