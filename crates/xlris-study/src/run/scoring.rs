//! Every row of a case against the same users, a chunk at a time, from the cache where it has them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::measure::Measurer;
use super::router::RecordRouter;
use super::rows::CaseRows;
use super::score_key;
use super::steps::Task;
use super::tally::{RowTally, Summariser};
use crate::cache::ScoreStore;
use crate::error::{Error, Result};
use crate::forecast::{ROWS_A_PASS, WAITING_RECORDS, WAITING_TRIALS};
use crate::record::TrialScores;
use crate::results::Outcome;

pub(super) struct Scorer<'a> {
    pub measurer: Measurer<'a>,
    pub summariser: Summariser<'a>,
    /// For each row that may be cached.
    pub keys: Vec<Option<String>>,
    pub store: &'a ScoreStore,
    pub pool: &'a rayon::ThreadPool,
    /// The trials that came from the cache, over all rows.
    pub recalled: AtomicUsize,
}

/// Some trials of the rows of one pass.
struct ScoredChunk {
    trials: Range<usize>,
    /// For each row that has been scored.
    tallies: Vec<Option<RowTally>>,
}

impl Scorer<'_> {
    /// The outcome of each row, as one stage under `title`. The `router` gets the records.
    pub fn score(
        &self,
        title: &str,
        rows: &mut CaseRows,
        router: &mut RecordRouter,
    ) -> Result<Vec<Arc<Outcome>>> {
        let observer = self.measurer.observer;
        observer.begin(title);
        let outcomes = self.passes(rows, router);
        observer.end();
        let recalled = self.recalled.load(Ordering::Relaxed);
        if outcomes.is_ok() && recalled > 0 {
            let all = self.keys.len() * self.measurer.case.conditions.trials();
            observer.remark(&format!("{title}: {recalled} of {all} scores came from the cache"));
        }
        outcomes
    }

    fn passes(&self, rows: &mut CaseRows, router: &mut RecordRouter) -> Result<Vec<Arc<Outcome>>> {
        let count = self.keys.len();
        for row in 0..count {
            router.draw_user_maps(row, rows)?;
        }
        let mut outcomes = Vec::new();
        for pass in ranges(count, ROWS_A_PASS) {
            let totals = self.pass(pass, rows, router)?;
            outcomes.extend(totals.into_iter().map(|own| Arc::new(self.summariser.outcome(own))));
        }
        Ok(outcomes)
    }

    /// Goes through all trials for the rows of one `pass`.
    ///
    /// Chunks have a fixed size and are summed in order, so neither threads nor cache change a digit.
    fn pass(
        &self,
        pass: Range<usize>,
        rows: &mut CaseRows,
        router: &mut RecordRouter,
    ) -> Result<Vec<RowTally>> {
        let case = self.measurer.case;
        let all_chunks = ranges(case.conditions.trials(), case.chunk_trials());
        let mut totals = vec![RowTally::default(); pass.len()];
        for group in all_chunks.chunks(self.chunks_at_once(pass.len())) {
            let recall = |trials| self.recall(&pass, trials);
            let mut chunks: Vec<ScoredChunk> =
                self.pool.install(|| group.par_iter().map(recall).collect());

            let mut tasks = Vec::new();
            for (slot, row) in pass.clone().enumerate() {
                if chunks.iter().any(|chunk| chunk.tallies[slot].is_none()) {
                    tasks.push((row, rows.task(row)?));
                }
            }
            // Variants that share a network then follow one another with the same readings.
            tasks.sort_by(|(_, a), (_, b)| {
                a.snr_db.unwrap_or(0.0).total_cmp(&b.snr_db.unwrap_or(0.0))
            });
            let complete = |chunk: &mut ScoredChunk| self.complete(&pass, &tasks, chunk);
            self.pool.install(|| chunks.par_iter_mut().with_max_len(1).try_for_each(complete))?;

            for chunk in chunks {
                let tallies: Vec<RowTally> = chunk.tallies.into_iter().flatten().collect();
                router.add_chunk(pass.start, &tallies)?;
                for (total, tally) in totals.iter_mut().zip(tallies) {
                    self.summariser.merge(total, tally);
                }
            }
        }
        Ok(totals)
    }

    /// As many as may wait to be summed, or as there are workers if the memory limits those.
    fn chunks_at_once(&self, rows: usize) -> usize {
        let case = self.measurer.case;
        let threads = self.pool.current_num_threads();
        let workers = case.scoring_memory().workers(threads);
        let mut waiting = WAITING_TRIALS / (case.chunk_trials() * rows);
        if self.summariser.with_records {
            // A tone's scores take about as much room as a record.
            let tones = if self.summariser.with_tones { case.sizes.tones } else { 1 };
            waiting = waiting.min(WAITING_RECORDS / (case.chunk_records() * tones * rows));
        }
        if workers < threads { workers } else { waiting.max(workers) }
    }

    fn key(&self, row: usize, trials: &Range<usize>) -> Option<String> {
        Some(score_key::of_chunk(self.keys[row].as_ref()?, trials))
    }

    /// A chunk with those of its rows that the cache has.
    fn recall(&self, pass: &Range<usize>, trials: &Range<usize>) -> ScoredChunk {
        let mut tallies = Vec::with_capacity(pass.len());
        for row in pass.clone() {
            let mut scores: Option<Vec<TrialScores>> =
                self.key(row, trials).and_then(|key| self.store.read(&key));
            scores.take_if(|scores| self.measurer.with_tones && scores[0].tones.is_empty());
            if scores.is_some() {
                self.recalled.fetch_add(trials.len(), Ordering::Relaxed);
            }
            tallies.push(scores.map(|scores| self.summariser.tally(scores)));
        }
        ScoredChunk { trials: trials.clone(), tallies }
    }

    /// Measures the rows that a chunk lacks, and stores each as soon as it is done.
    fn complete(
        &self,
        pass: &Range<usize>,
        tasks: &[(usize, Task)],
        chunk: &mut ScoredChunk,
    ) -> Result<()> {
        let Measurer { case, observer, .. } = self.measurer;
        if observer.is_stopped() {
            return Err(Error::Stopped);
        }
        let trials = &chunk.trials;
        let mut batch = None;
        for (row, task) in tasks {
            let tally = &mut chunk.tallies[row - pass.start];
            if tally.is_some() {
                continue;
            }
            let batch = batch.get_or_insert_with(|| self.measurer.batch(trials));
            let scores = self.measurer.measure(task, &mut **batch, trials)?;
            if let Some(key) = self.key(*row, trials) {
                self.store.write(&key, &scores);
            }
            *tally = Some(self.summariser.tally(scores));
        }
        let all = self.keys.len() as f64 * case.conditions.trials() as f64;
        observer.advance((pass.len() * trials.len()) as f64 / all);
        Ok(())
    }
}

/// 0…`count` in pieces of `size`, the last of which may be shorter.
pub(super) fn ranges(count: usize, size: usize) -> Vec<Range<usize>> {
    (0..count).step_by(size).map(|first| first..count.min(first + size)).collect()
}
