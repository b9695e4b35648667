//! A case's rows as tasks. A scheme is built when a row first needs it, which the cache may spare.

use std::sync::Arc;

use xlris_schemes::Scheme;
use xlris_sim::Aligner;

use super::maps::CaseMaps;
use super::networks::LoadedNetworks;
use super::steps::Task;
use crate::case::{Case, Variant};
use crate::error::{Error, Result};
use crate::experiment::Experiment;
use crate::map_source::Told;
use crate::observer::Observer;
use crate::recipe::BuildContext;

pub(super) struct CaseRows<'a> {
    pub case: &'a Case,
    pub experiment: &'a Experiment,
    networks: &'a mut LoadedNetworks,
    pub maps: CaseMaps<'a>,
    observer: &'a Arc<dyn Observer>,
    /// For each row.
    built: Vec<Option<Aligner<Arc<dyn Scheme>>>>,
}

impl<'a> CaseRows<'a> {
    pub fn new(
        case: &'a Case,
        experiment: &'a Experiment,
        networks: &'a mut LoadedNetworks,
        observer: &'a Arc<dyn Observer>,
    ) -> Self {
        let maps = CaseMaps::new(case, experiment, &networks.cache);
        Self { case, experiment, networks, maps, observer, built: vec![None; case.row_count()] }
    }

    /// The task of a row, which counts through the variants and each one's SNRs.
    pub fn task(&mut self, row: usize) -> Result<Task<'a>> {
        let snrs = self.case.conditions.snrs();
        let variant = &self.case.variants[row / snrs.len()];
        // A survey meets its row's noise. Any other scheme serves all rows of its variant.
        let number = if variant.told() == Told::Survey { row } else { row - row % snrs.len() };
        let answer = match self.built[number].clone() {
            Some(answer) => answer,
            None => self.build(variant, number % snrs.len())?,
        };
        self.built[number] = Some(answer.clone());
        Ok(Task::new(self.case, variant, answer, snrs[row % snrs.len()]))
    }

    /// For the case's SNR of that `number`.
    pub fn build(&mut self, variant: &Variant, number: usize) -> Result<Aligner<Arc<dyn Scheme>>> {
        if self.observer.is_stopped() {
            return Err(Error::Stopped);
        }
        let make = match &variant.recipe.make {
            Aligner::Scheme(make) => make,
            Aligner::Oracle(oracle) => return Ok(Aligner::Oracle(*oracle)),
        };
        let networks = self.case.jobs(variant).map(|job| self.networks.get(&job));
        let context = BuildContext {
            experiment: self.experiment,
            seed: self.case.conditions.seed(),
            networks: networks.collect::<Result<_>>()?,
            mapped: self.maps.of(variant, number)?,
            observer: self.observer,
        };
        match make(&context) {
            Ok(scheme) => Ok(Aligner::Scheme(scheme)),
            Err(cause) => Err(Error::Scheme { name: variant.name.clone(), cause }),
        }
    }
}
