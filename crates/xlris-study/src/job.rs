//! One network to train, and its names in the cache.

use itertools::Itertools;
use serde_json::json;
use xlris_schemes::learned::Words;
use xlris_schemes::{Invalid, Site};

use crate::cache::digest;
use crate::{Case, LearnerCost, TrainingSpec, Variant};

/// Raise this whenever a change to the simulator alters a dataset, so that caches miss.
const DATASET_ALGORITHM: u32 = 1;
/// Raise this whenever a change to the runner alters a model. A learner changes its own name.
const MODEL_ALGORITHM: u32 = 1;
/// The only learner that version 1 had, and so left out of its keys.
const IMPLIED_LEARNER: &str = "xlris-resnet 1";

/// One network of a study. Jobs are independent, so any process that shares the cache may run any.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// Its case.
    pub case: &'a Case,
    /// The first variant that needs it.
    pub variant: &'a Variant,
    pub(crate) spec: &'a TrainingSpec,
}

impl Job<'_> {
    /// What the network tells: `x`, `y` or `joint`.
    pub fn output(&self) -> &'static str {
        self.spec.output
    }

    /// The readings that it gets.
    pub fn probes(&self) -> usize {
        self.spec.probe_count
    }

    /// The codewords behind those readings, at its case's site.
    pub fn words(&self, site: &Site) -> Result<Words, Invalid> {
        self.spec.probes.words(site)
    }

    /// The model's name in the cache: a hash of all that its weights depend on.
    pub fn key(&self) -> String {
        let conditions = &self.case.conditions;
        let mut training = conditions.training().clone();
        training.seed.take_if(|seed| *seed == conditions.seed());
        let mut inputs = vec![
            json!(MODEL_ALGORITHM),
            json!(self.dataset_key()),
            self.spec.learner_fields.clone(),
            json!(training),
        ];
        if self.spec.learner.name() != IMPLIED_LEARNER {
            inputs.push(json!(self.spec.learner.name()));
        }
        digest([json!(inputs).to_string().as_bytes()])
    }

    /// Its dataset's name in the cache.
    pub fn dataset_key(&self) -> String {
        let conditions = &self.case.conditions;
        let mut inputs = json!([
            DATASET_ALGORITHM,
            conditions.fingerprint(),
            conditions.seed(),
            conditions.training().samples,
            self.spec.probes,
            self.spec.gain_count
        ]);
        // Version 1 took a file's first users, where it has more than the samples.
        let users = conditions.data.user_file();
        if users.is_some_and(|file| file.counts().training > conditions.training().samples) {
            inputs = json!([inputs, "spread"]);
        }
        // Earlier releases left out the gain of a base station's array under a link budget.
        if let Some(scenario) = conditions.scenario()
            && scenario.link.is_some()
            && scenario.channel.base_station_array.is_some_and(|shape| shape != [1, 1])
        {
            inputs = json!([inputs, "array gain"]);
        }
        if let Some(sweeps) = conditions.labelling_sweeps() {
            inputs = json!([inputs, "noisy labels", sweeps.snr_range_db]);
        }
        digest([inputs.to_string().as_bytes()])
    }

    pub(crate) fn cost(&self) -> LearnerCost {
        self.spec.learner.cost(self.case.conditions.training())
    }
}

impl Case {
    /// The networks that one of its variants needs.
    pub fn jobs<'a>(&'a self, variant: &'a Variant) -> impl Iterator<Item = Job<'a>> {
        variant.recipe.specs.iter().map(move |spec| Job { case: self, variant, spec })
    }

    /// Those of all its variants.
    pub(crate) fn all_jobs(&self) -> impl Iterator<Item = Job<'_>> {
        self.variants.iter().flat_map(|variant| self.jobs(variant))
    }
}

/// The networks that some cases need, each once, in their order.
pub(crate) fn distinct_jobs(cases: &[Case]) -> Vec<Job<'_>> {
    cases.iter().flat_map(Case::all_jobs).unique_by(Job::key).collect()
}
