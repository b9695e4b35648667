//! The maps of a case's schemes. Each is learned once, and kept in the cache as scores are.

use std::sync::Arc;

use xlris_schemes::bayes::map::{MapParts, SiteMap};

use crate::cache::{BUILD_ID, Cache, ScoreStore, digest};
use crate::case::{Case, Variant};
use crate::error::Result;
use crate::experiment::Experiment;
use crate::map_source::{MapSource, MappedSite};

pub(super) struct CaseMaps<'a> {
    case: &'a Case,
    experiment: &'a Experiment,
    store: ScoreStore,
    made: Vec<(MapSource, Arc<MappedSite>)>,
}

impl<'a> CaseMaps<'a> {
    pub fn new(case: &'a Case, experiment: &'a Experiment, cache: &Cache) -> Self {
        Self { case, experiment, store: ScoreStore::open(cache), made: Vec::new() }
    }

    /// A variant's map, if it has one.
    pub fn of(&mut self, variant: &Variant) -> Result<Option<Arc<MappedSite>>> {
        let Some(source) = &variant.recipe.map else { return Ok(None) };
        if let Some((_, mapped)) = self.made.iter().find(|(known, _)| known == source) {
            return Ok(Some(mapped.clone()));
        }
        let map = match source {
            MapSource::File(map) => map.clone(),
            _ => {
                let region = self.experiment.site().geometric()?.layout().region();
                Arc::new(SiteMap::new(self.learned(variant, source)?, region)?)
            }
        };
        let mapped = Arc::new(MappedSite::new(map));
        self.made.push((source.clone(), mapped.clone()));
        Ok(Some(mapped))
    }

    fn learned(&self, variant: &Variant, source: &MapSource) -> Result<MapParts> {
        let key = variant.score_inputs.as_ref().and_then(|_| self.key(source));
        let kept = key.as_ref().and_then(|key| self.store.read(key));
        if let Some((mut parts, lit)) = kept as Option<(MapParts, Option<Vec<f32>>)> {
            parts.illumination = lit.map(|values| bytemuck::cast_slice(&values).to_vec());
            return Ok(parts);
        }
        let parts = source.parts(self.experiment)?;
        if let Some(key) = key {
            let lit: Option<&[f32]> = parts.illumination.as_deref().map(bytemuck::cast_slice);
            self.store.write(&key, &(&parts, lit));
        }
        Ok(parts)
    }

    /// The digest of a file's test users is here because it also names the training users' places.
    fn key(&self, source: &MapSource) -> Option<String> {
        let conditions = &self.case.conditions;
        let places = conditions.data.users.as_ref().map(|file| file.test_digest());
        let site = (conditions.fingerprint(), conditions.impairments(), conditions.seed(), places);
        Some(digest([format!("map {} {site:?} {source:?}", BUILD_ID.as_ref()?).as_bytes()]))
    }
}
