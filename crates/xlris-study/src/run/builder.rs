//! A case's schemes, with their networks and maps. Each is made once, when a row first needs it.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use xlris_base::refuse_given;
use xlris_schemes::bayes::map::{MapParts, SiteMap};
use xlris_sim::Aligner;

use super::networks;
use super::runner::Runner;
use super::task::Task;
use crate::cache::{BUILD_ID, ScoreStore, digest};
use crate::map_source::MappedSite;
use crate::{
    BuildContext, Case, Error, Experiment, Job, MapSource, Network, Result, Told, Variant,
};

pub(super) struct SchemeBuilder<'a> {
    pub runner: &'a Runner,
    pub case: &'a Case,
    pub experiment: &'a Experiment,
    /// By their jobs' keys.
    pub networks: HashMap<String, Network>,
    /// Each with its source, and a survey's SNR.
    maps: Vec<((MapSource, f64), Arc<MappedSite>)>,
    /// By the first row that each serves.
    built: HashMap<usize, Task<'a>>,
}

impl<'a> SchemeBuilder<'a> {
    pub fn new(runner: &'a Runner, case: &'a Case, experiment: &'a Experiment) -> Self {
        let networks = HashMap::new();
        Self { runner, case, experiment, networks, maps: Vec::new(), built: HashMap::new() }
    }

    /// The task of a row, which counts through the variants and each one's SNRs.
    pub fn task(&mut self, row: usize) -> Result<Task<'a>> {
        let snrs = self.case.conditions.snrs();
        let variant = &self.case.variants[row / snrs.len()];
        let snr_db = snrs[row % snrs.len()];
        // A survey meets its row's noise. Any other scheme serves all rows of its variant.
        let first_row = if variant.told() == Told::Survey { row } else { row - row % snrs.len() };
        if !self.built.contains_key(&first_row) {
            let task = self.build(variant, snr_db)?;
            self.built.insert(first_row, task);
        }
        Ok(Task { snr_db: self.case.pilot_snr_db(snr_db), ..self.built[&first_row].clone() })
    }

    /// Builds a variant for one of the case's SNRs.
    pub fn build(&mut self, variant: &'a Variant, snr_db: Option<f64>) -> Result<Task<'a>> {
        let Self { runner, case, experiment, .. } = *self;
        runner.observer.carry_on()?;
        let snr_db = case.pilot_snr_db(snr_db);
        let aligner = match &variant.recipe.make {
            Aligner::Oracle(oracle) => Aligner::Oracle(*oracle),
            Aligner::Scheme(make) => {
                let context = BuildContext {
                    experiment,
                    seed: case.conditions.seed(),
                    networks: case
                        .jobs(variant)
                        .map(|job| self.network(&job))
                        .collect::<Result<_>>()?,
                    mapped: self.map(variant, snr_db)?,
                    observer: &runner.observer,
                };
                Aligner::Scheme(make(&context).map_err(|cause| variant.failure(cause))?)
            }
        };
        Ok(Task { conditions: &case.conditions, experiment, variant, aligner, snr_db })
    }

    pub fn network(&mut self, job: &Job) -> Result<Network> {
        if let Some(network) = self.networks.get(&job.key()) {
            return Ok(network.clone());
        }
        let path = self.runner.model_path(job);
        let Some(network) = networks::read(&path, job) else {
            let cause = io::Error::other("it changed during the run: run the study again");
            return Err(Error::io("read", &path)(cause));
        };
        self.networks.insert(job.key(), network.clone());
        Ok(network)
    }

    /// A variant's map, if it has one. Only a survey meets noise, at `snr_db`.
    pub fn map(&mut self, variant: &Variant, snr_db: f64) -> Result<Option<Arc<MappedSite>>> {
        let Some(source) = &variant.recipe.map else { return Ok(None) };
        let is_survey = variant.told() == Told::Survey;
        let is_on_real_surface = self.runner.is_on_real_surface;
        let problem = "surveys simulated users: remove it, and `calibrate` a real surface";
        refuse_given(&[("survey_users", is_survey && is_on_real_surface)], problem)?;
        let snr_db = if is_survey { snr_db } else { 0.0 };
        let name = (source.clone(), snr_db);
        if let Some((_, mapped)) = self.maps.iter().find(|(known, _)| *known == name) {
            return Ok(Some(mapped.clone()));
        }
        let map = match source {
            MapSource::File(map) => map.clone(),
            _ => {
                let region = self.experiment.site().geometric()?.layout().region();
                let mut parts = self.learned_map(variant, source, snr_db)?;
                let paths = self.experiment.simulator().and_then(|own| own.training_paths(0));
                parts.illumination.take_if(|_| is_on_real_surface && paths.is_some());
                Arc::new(SiteMap::new(parts, region)?)
            }
        };
        let mapped = Arc::new(MappedSite::new(map));
        self.maps.push((name, mapped.clone()));
        Ok(Some(mapped))
    }

    /// It is kept in the cache as scores are.
    fn learned_map(&self, variant: &Variant, source: &MapSource, snr_db: f64) -> Result<MapParts> {
        let learn =
            || source.parts(self.experiment, snr_db).map_err(|cause| variant.failure(cause));
        let (Some(build), Some(_)) = (&*BUILD_ID, &variant.score_inputs) else { return learn() };
        let conditions = &self.case.conditions;
        // The digest of a file's test users also names the training users' places.
        let places = conditions.data.users.as_ref().map(|file| &file.test_digest);
        let site = (conditions.fingerprint(), conditions.impairments(), conditions.seed(), places);
        let key = digest([format!("map {build} {site:?} {source:?} {snr_db}").as_bytes()]);

        let store = ScoreStore::open(&self.runner.cache);
        if let Some((mut parts, illumination)) = store.read::<(MapParts, _)>(&key) {
            parts.illumination = illumination;
            return Ok(parts);
        }
        let parts = learn()?;
        store.write(&key, &(&parts, &parts.illumination));
        Ok(parts)
    }
}
