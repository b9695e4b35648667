//! The variants of a study: its cases, and the schemes within each.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use xlris_schemes::bayes::map::SiteMap;
use xlris_sim::{Aligner, Oracle};

use crate::{
    Conditions, Error, Experiment, FocusGain, MapSource, Outcome, Parameters, Recipe, Row,
    SchemeStyle, Sizes, Told,
};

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

    /// What the scorer answers with in its place, if it is no scheme.
    pub fn oracle(&self) -> Option<Oracle> {
        if let Aligner::Oracle(oracle) = self.recipe.make { Some(oracle) } else { None }
    }

    /// Names it in an error of its scheme.
    pub(crate) fn failure(&self, cause: xlris_schemes::Error) -> Error {
        Error::Scheme { name: self.name.clone(), cause }
    }

    /// Whether it uses a map of the site, which [`Runner::map`](crate::Runner::map) gives.
    pub fn has_map(&self) -> bool {
        self.recipe.map.is_some()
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

    /// Each variant at each SNR, with its row before that is scored.
    pub(crate) fn rows(&self) -> impl Iterator<Item = (&Variant, Row)> {
        self.variants.iter().flat_map(move |variant| {
            let snrs = self.conditions.snrs().iter();
            snrs.map(move |&snr_db| (variant, self.row(variant, snr_db)))
        })
    }

    /// One of its SNRs as 1/σ², in dB. A link budget has none, and its channels are in units of the noise.
    pub fn pilot_snr_db(&self, snr_db: Option<f64>) -> f64 {
        let evaluation = self.conditions.evaluation();
        let focus_gain = match evaluation.snr_after_gain {
            Some(true) => FocusGain::One,
            _ => evaluation.focus_gain.unwrap_or_default(),
        };
        snr_db.map_or(0.0, |snr_db| snr_db + focus_gain.shift_db(self.sizes.elements))
    }

    pub(crate) fn row(&self, variant: &Variant, snr_db: Option<f64>) -> Row {
        static UNSCORED: LazyLock<Arc<Outcome>> = LazyLock::new(Arc::default);
        let is_other = |other: &Variant| ![variant.told(), Told::Truth].contains(&other.told());
        Row {
            scheme: variant.name.clone(),
            outcome: UNSCORED.clone(),
            variant: variant.parameters.clone(),
            case: self.parameters.clone(),
            style: variant.style,
            snr_db,
            snr_varies: self.conditions.snrs().len() > 1,
            told: variant.told(),
            told_varies: self.variants.iter().any(is_other),
            survey_pilots: match variant.recipe.map {
                Some(MapSource::Survey { users, pilots }) => users * pilots,
                _ => 0,
            },
            gathered: BTreeMap::new(),
        }
    }
}
