//! Scoring in shares, for processes that have only the cache in common.

use std::num::NonZero;

use super::builder::SchemeBuilder;
use super::runner::Runner;
use super::scoring::{Scorer, scoring_title};
use crate::cache::ScoreStore;
use crate::job::distinct_jobs;
use crate::{Result, Study};

impl Study {
    /// The chunks of trials that it is scored in. Each has all rows of one case.
    pub fn chunk_count(&self) -> usize {
        self.cases().iter().map(|case| case.chunks().len()).sum()
    }
}

impl Runner {
    /// Scores the chunks `index`, `index` + `shares`, … into the cache, where [`Self::run`] finds them
    /// if it has the same build and the same kind of CPU. It first trains what they still lack.
    pub fn score_share(
        &mut self,
        study: &Study,
        index: usize,
        shares: NonZero<usize>,
    ) -> Result<()> {
        let store = ScoreStore::open(&self.cache);
        store.check()?;
        let mut turns = (0..shares.get()).cycle();
        for (number, case) in (1..).zip(study.cases()) {
            let mut chunks = case.chunks();
            chunks.retain(|_| turns.next() == Some(index));
            if chunks.is_empty() {
                continue;
            }
            self.train(&distinct_jobs(std::slice::from_ref(case)))?;
            let experiment = self.experiment_to_score(case)?;
            let mut builder = SchemeBuilder::new(self, case, &experiment);
            let scorer = Scorer::new(&mut builder, study.figures(), &store, false)?;
            scorer.store(&scoring_title(study, number), chunks, &mut builder)?;
            store.check()?;
        }
        Ok(())
    }

    /// The chunks that the cache holds for this build and this kind of CPU.
    pub fn scored_chunks(&self, study: &Study) -> Result<usize> {
        let store = ScoreStore::open(&self.cache);
        let mut count = 0;
        for case in study.cases() {
            if case.all_jobs().all(|job| self.is_trained(&job)) {
                let experiment = self.experiment_to_score(case)?;
                let mut builder = SchemeBuilder::new(self, case, &experiment);
                count += Scorer::new(&mut builder, &[], &store, false)?.stored_chunks();
            }
        }
        Ok(count)
    }
}
