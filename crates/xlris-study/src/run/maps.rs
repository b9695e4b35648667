//! The maps of a case's schemes. Each is learned once, and kept in the cache as scores are.

use std::sync::Arc;

use xlris_base::refuse_given;
use xlris_schemes::bayes::map::{MapParts, SiteMap};

use crate::cache::{BUILD_ID, Cache, ScoreStore, digest};
use crate::case::{Case, Variant};
use crate::error::{Error, Result};
use crate::experiment::Experiment;
use crate::map_source::{MapSource, MappedSite, Told};

pub(super) struct CaseMaps<'a> {
    case: &'a Case,
    experiment: &'a Experiment,
    store: ScoreStore,
    pub is_on_real_surface: bool,
    /// Each with its source, and a survey's SNR.
    made: Vec<((MapSource, f64), Arc<MappedSite>)>,
}

impl<'a> CaseMaps<'a> {
    pub fn new(case: &'a Case, experiment: &'a Experiment, cache: &Cache) -> Self {
        Self {
            case,
            experiment,
            store: ScoreStore::open(cache),
            is_on_real_surface: false,
            made: Vec::new(),
        }
    }

    /// A variant's map, if it has one, in its row with the case's SNR of that `number`.
    pub fn of(&mut self, variant: &Variant, number: usize) -> Result<Option<Arc<MappedSite>>> {
        let Some(source) = &variant.recipe.map else { return Ok(None) };
        let is_survey = variant.told() == Told::Survey;
        let problem = "surveys simulated users: remove it, and `calibrate` a real surface";
        refuse_given(&[("survey_users", is_survey && self.is_on_real_surface)], problem)?;
        let snr_db = match self.case.conditions.snrs()[number] {
            Some(snr_db) if is_survey => snr_db - self.case.gain_in_snr_db(),
            _ => 0.0,
        };
        let name = (source.clone(), snr_db);
        if let Some((_, mapped)) = self.made.iter().find(|(known, _)| *known == name) {
            return Ok(Some(mapped.clone()));
        }
        let map = match source {
            MapSource::File(map) => map.clone(),
            _ => {
                let region = self.experiment.site().geometric()?.layout().region();
                let mut parts = self.learned(variant, source, snr_db)?;
                let paths = self.experiment.simulator().and_then(|own| own.training_paths(0));
                parts.illumination.take_if(|_| self.is_on_real_surface && paths.is_some());
                Arc::new(SiteMap::new(parts, region)?)
            }
        };
        let mapped = Arc::new(MappedSite::new(map));
        self.made.push((name, mapped.clone()));
        Ok(Some(mapped))
    }

    fn learned(&self, variant: &Variant, source: &MapSource, snr_db: f64) -> Result<MapParts> {
        let key = variant.score_inputs.as_ref().and_then(|_| self.key(source, snr_db));
        let kept = key.as_ref().and_then(|key| self.store.read(key));
        if let Some((mut parts, lit)) = kept as Option<(MapParts, Option<Vec<f32>>)> {
            parts.illumination = lit.map(|values| bytemuck::cast_slice(&values).to_vec());
            return Ok(parts);
        }
        let parts = source
            .parts(self.experiment, snr_db)
            .map_err(|cause| Error::Scheme { name: variant.name.clone(), cause })?;
        if let Some(key) = key {
            let lit: Option<&[f32]> = parts.illumination.as_deref().map(bytemuck::cast_slice);
            self.store.write(&key, &(&parts, lit));
        }
        Ok(parts)
    }

    /// The digest of a file's test users is here because it also names the training users' places.
    fn key(&self, source: &MapSource, snr_db: f64) -> Option<String> {
        let conditions = &self.case.conditions;
        let places = conditions.data.users.as_ref().map(|file| file.test_digest());
        let site = (conditions.fingerprint(), conditions.impairments(), conditions.seed(), places);
        Some(digest(
            [format!("map {} {site:?} {source:?} {snr_db}", BUILD_ID.as_ref()?).as_bytes()],
        ))
    }
}
