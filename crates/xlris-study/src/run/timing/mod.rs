//! How long studies will take, from timing a small sample of their own work.
//!
//! Nothing here knows one scheme from another, so a new kind is forecast as it stands.
//!
//! It never starts another program or opens a GPU, and counts all `epochs` of a schedule that may
//! stop sooner. Of many variants it times the first, the middle and the last. It leaves out the
//! drawing.

mod training;
mod trials;

use std::collections::{BTreeSet, HashMap};
use std::num::NonZero;
use std::sync::Arc;

use self::training::TrainingTimes;
use self::trials::{CasePace, Sampler, ends_and_middle};
use super::runner::Runner;
use crate::{Cache, Job, Observer, Result, Study};

/// The pace of some studies' work on this machine, as busy as it was just then.
#[derive(Default)]
pub struct Timing {
    /// What one thread does while the others wait.
    set_up_seconds: f64,
    /// Each case's trials on one thread, and the most threads that they can keep busy.
    cases: Vec<(f64, usize)>,
    training: TrainingTimes,
    untimed: BTreeSet<String>,
}

impl Timing {
    /// Sets up each scheme and runs it on a few trials, after a few labels and steps for its networks.
    ///
    /// That takes one thread for some seconds, or as long as the set-up does on a very large site. It
    /// uses no cache, no GPU and no [untimed](crate::Recipe::untimed) scheme.
    pub fn sample(studies: &[&Study], observer: Arc<dyn Observer>) -> Result<Self> {
        // The sampled networks are held in memory, and no map is stored, so nothing touches this cache.
        let runner = Runner::new(Cache::new("").with_score_limit(0), NonZero::new(1), observer)?;
        let mut sampler = Sampler {
            runner,
            networks: HashMap::new(),
            training: TrainingTimes::default(),
            site: None,
        };
        let mut timing = Self::default();
        for study in studies {
            let paces = ends_and_middle(study.cases()).map(|case| sampler.pace(case));
            timing.add(study, &paces.collect::<Result<Vec<_>>>()?);
        }
        Ok(Self { training: sampler.training, ..timing })
    }

    /// Every case goes at the mean of the sampled `paces`.
    fn add(&mut self, study: &Study, paces: &[CasePace]) {
        let mut site = None;
        for case in study.cases() {
            // Cases that follow one another at a site share most of their set-up.
            let own_site = case.conditions.fingerprint().of_site();
            let is_new_site = site.replace(own_site.clone()) != Some(own_site);
            let alike = paces.iter().filter(|pace| is_new_site || pace.is_at_known_site);
            self.set_up_seconds += alike.map(|pace| pace.set_up_seconds).fold(0.0, f64::max);

            let pace =
                paces.iter().map(|pace| pace.seconds_a_record).sum::<f64>() / paces.len() as f64;
            let chunks = case.chunks().len();
            let records = case.records_a_row() as f64 * case.row_count() as f64;
            self.cases.push((pace * records, case.scoring_memory().workers(chunks)));
            let left_out = case.variants.iter().filter(|variant| !variant.recipe.is_timed);
            self.untimed.extend(left_out.map(|variant| variant.name.clone()));
        }
    }

    /// The seconds on the clock that building and scoring the schemes take on `threads` threads.
    pub fn scoring_seconds(&self, threads: usize) -> f64 {
        let cases =
            self.cases.iter().map(|&(seconds, most)| seconds / threads.clamp(1, most) as f64);
        self.set_up_seconds + cases.sum::<f64>()
    }

    /// The same for labelling and training some of the studies' jobs, on the CPU and for all epochs.
    pub fn training_seconds(&self, jobs: &[Job], threads: usize) -> f64 {
        self.training.seconds(jobs, threads)
    }

    /// The names of the schemes whose time is left out.
    pub fn untimed(&self) -> impl Iterator<Item = &str> {
        self.untimed.iter().map(String::as_str)
    }
}
