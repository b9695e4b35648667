//! Every row of a case against the same users, a chunk at a time, from the cache where it has them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::builder::SchemeBuilder;
use super::runner::Runner;
use super::tally::RowTally;
use super::task::Task;
use super::{own_metrics, score_key, user_map};
use crate::cache::{ScoreStore, digest};
use crate::figure::Gathered;
use crate::forecast::{ROWS_A_PASS, WAITING_RECORDS, WAITING_TRIALS};
use crate::record::TrialScores;
use crate::{Case, Error, Figure, Record, RecordSink, Result, Row, Study};

pub(super) struct Scorer<'a> {
    runner: &'a Runner,
    case: &'a Case,
    figures: &'a [Figure],
    store: &'a ScoreStore,
    /// Whether figures or the caller need the records, and each tone's scores with them.
    with_records: bool,
    with_tones: bool,
    /// For each row that may be cached.
    keys: Vec<Option<String>>,
    /// The trials of each chunk to score.
    chunks: Vec<Range<usize>>,
    /// Whether the scores are for the cache alone, so that the other rows need none.
    is_for_cache: bool,
    /// The trials that came from the cache, over all rows.
    recalled: AtomicUsize,
}

/// Some trials of the rows of one pass.
struct ScoredChunk {
    trials: Range<usize>,
    /// For each row that has been scored.
    tallies: Vec<Option<RowTally>>,
}

impl<'a> Scorer<'a> {
    pub fn new(
        builder: &mut SchemeBuilder<'a>,
        figures: &'a [Figure],
        store: &'a ScoreStore,
        has_sink: bool,
    ) -> Result<Self> {
        let has_channels = builder.experiment.simulator().is_some();
        Ok(Self {
            runner: builder.runner,
            case: builder.case,
            figures,
            store,
            with_records: has_sink || figures.iter().any(Figure::needs_records),
            with_tones: has_channels && figures.iter().any(Figure::needs_tones),
            keys: score_key::of_rows(builder)?,
            chunks: builder.case.chunks(),
            is_for_cache: false,
            recalled: AtomicUsize::new(0),
        })
    }

    /// Puts the scores of some `chunks` into the cache, as one stage under `title`.
    pub fn store(
        self,
        title: &str,
        chunks: Vec<Range<usize>>,
        builder: &mut SchemeBuilder,
    ) -> Result<()> {
        let scorer = Self { chunks, is_for_cache: true, ..self };
        scorer.runner.observer.stage(title, || {
            for pass in ranges(scorer.keys.len(), ROWS_A_PASS) {
                for group in scorer.chunks.chunks(scorer.chunks_at_once(pass.len())) {
                    scorer.scored(&pass, group, builder)?;
                }
            }
            Ok(())
        })
    }

    /// The chunks of which the cache has every row that it can keep.
    pub fn stored_chunks(&self) -> usize {
        let is_stored = |trials: &&Range<usize>| {
            let mut keys = (0..self.keys.len()).filter_map(|row| self.key(row, trials));
            keys.all(|key| self.store.contains(&key))
        };
        self.chunks.iter().filter(is_stored).count()
    }

    /// Adds the case's rows to the study's `rows`, as one stage under `title`.
    pub fn score(
        &self,
        title: &str,
        builder: &mut SchemeBuilder,
        sink: Option<&mut RecordSink>,
        rows: &mut Vec<Row>,
    ) -> Result<()> {
        let observer = &*self.runner.observer;
        rows.extend(observer.stage(title, || self.rows(builder, sink, rows.len()))?);
        let recalled = self.recalled.load(Ordering::Relaxed);
        if recalled > 0 {
            let all = self.keys.len() * self.case.conditions.trials();
            observer.remark(&format!("{title}: {recalled} of {all} scores came from the cache"));
        }
        Ok(())
    }

    /// Each record goes to the figures that show its row, and to the `sink`, which counts the rows
    /// from `first_row`.
    fn rows(
        &self,
        builder: &mut SchemeBuilder,
        mut sink: Option<&mut RecordSink>,
        first_row: usize,
    ) -> Result<Vec<Row>> {
        let mut rows: Vec<Row> = self.case.rows().map(|(_, row)| row).collect();
        let mut gatherers = vec![Vec::new(); rows.len()];
        for figure in self.figures {
            let gatherer = figure.gatherer(self.case, builder.experiment);
            for (number, row) in rows.iter_mut().enumerate() {
                if !figure.filter.admits(row) {
                    continue;
                }
                if let Some(gatherer) = &gatherer {
                    gatherers[number].push((figure.number, gatherer.clone()));
                } else if let Some(map) = figure.map_config() {
                    let panels = user_map::panels(&builder.task(number)?, map)?;
                    row.gathered.insert(figure.number, Gathered::Panels(panels));
                }
            }
        }

        let mut take = |row: usize, trial: &TrialScores| {
            gatherers[row].iter_mut().for_each(|(_, gatherer)| gatherer.add(trial));
            let Some(sink) = &mut sink else { return Ok(()) };
            let numbered = |record: &Record| Record { row: first_row + row, ..record.clone() };
            trial.records.iter().try_for_each(|record| sink(&numbered(record))).map_err(Error::Sink)
        };
        for pass in ranges(rows.len(), ROWS_A_PASS) {
            for (row, total) in pass.clone().zip(self.pass(pass, builder, &mut take)?) {
                rows[row].outcome = Arc::new(total.outcome(self.case.conditions.trials()));
            }
        }
        for (row, gatherers) in rows.iter_mut().zip(gatherers) {
            for (figure, gatherer) in gatherers {
                row.gathered.extend(gatherer.finish().map(|own| (figure, own)));
            }
        }
        Ok(rows)
    }

    /// Goes through all trials for the rows of one `pass`, and has `take` see each row's scores.
    ///
    /// Chunks have a fixed size and are summed in order, so neither threads nor cache change a digit.
    fn pass(
        &self,
        pass: Range<usize>,
        builder: &mut SchemeBuilder,
        take: &mut dyn FnMut(usize, &TrialScores) -> Result<()>,
    ) -> Result<Vec<RowTally>> {
        let mut totals = vec![RowTally::default(); pass.len()];
        for group in self.chunks.chunks(self.chunks_at_once(pass.len())) {
            for chunk in self.scored(&pass, group, builder)? {
                let tallies: Vec<RowTally> = chunk.tallies.into_iter().flatten().collect();
                // Trial by trial, so that the records' order does not depend on the chunks' size.
                for trial in 0..tallies[0].scores.len() {
                    for (row, tally) in pass.clone().zip(&tallies) {
                        take(row, &tally.scores[trial])?;
                    }
                }
                for (total, tally) in totals.iter_mut().zip(tallies) {
                    total.merge(tally, self.runner.keeps_trials);
                }
            }
        }
        Ok(totals)
    }

    /// A `group` of chunks with the rows of one `pass`, each recalled or else measured.
    fn scored(
        &self,
        pass: &Range<usize>,
        group: &[Range<usize>],
        builder: &mut SchemeBuilder,
    ) -> Result<Vec<ScoredChunk>> {
        let pool = &self.runner.pool;
        let recall = |trials| self.recall(pass, trials);
        let mut chunks: Vec<ScoredChunk> = pool.install(|| group.par_iter().map(recall).collect());

        let mut tasks = Vec::new();
        for (slot, row) in pass.clone().enumerate() {
            let is_wanted = !self.is_for_cache || self.keys[row].is_some();
            if is_wanted && chunks.iter().any(|chunk| chunk.tallies[slot].is_none()) {
                tasks.push((row, builder.task(row)?));
            }
        }
        // Variants that share a network then follow one another with the same readings.
        tasks.sort_by(|(_, a), (_, b)| a.snr_db.total_cmp(&b.snr_db));
        let complete = |chunk: &mut ScoredChunk| self.complete(pass, &tasks, chunk);
        pool.install(|| chunks.par_iter_mut().with_max_len(1).try_for_each(complete))?;
        Ok(chunks)
    }

    /// As many as may wait to be summed, or as there are workers if the memory limits those.
    fn chunks_at_once(&self, rows: usize) -> usize {
        let case = self.case;
        let threads = self.runner.pool.current_num_threads();
        let workers = case.scoring_memory().workers(threads);
        let mut waiting = WAITING_TRIALS / (case.chunk_trials() * rows);
        if self.with_records {
            // A tone's scores take about as much room as a record.
            let tones = if self.with_tones { case.sizes.tones } else { 1 };
            waiting = waiting.min(WAITING_RECORDS / (case.chunk_records() * tones * rows));
        }
        if workers < threads { workers } else { waiting.max(workers) }
    }

    /// The cache's key of one row's scores in some `trials`.
    fn key(&self, row: usize, trials: &Range<usize>) -> Option<String> {
        Some(digest([format!("{} {trials:?}", self.keys[row].as_ref()?).as_bytes()]))
    }

    /// A chunk with those of its rows that the cache has.
    fn recall(&self, pass: &Range<usize>, trials: &Range<usize>) -> ScoredChunk {
        let tally = |row| {
            let mut scores: Vec<TrialScores> = self.store.read(&self.key(row, trials)?)?;
            if !self.with_tones {
                scores.iter_mut().for_each(|trial| trial.tones = Vec::new());
            } else if scores[0].tones.is_empty() {
                return None;
            }
            self.recalled.fetch_add(trials.len(), Ordering::Relaxed);
            Some(RowTally::of(scores, self.with_records))
        };
        ScoredChunk { trials: trials.clone(), tallies: pass.clone().map(tally).collect() }
    }

    /// Measures the rows that a chunk lacks, and stores each as soon as it is done.
    fn complete(
        &self,
        pass: &Range<usize>,
        tasks: &[(usize, Task)],
        chunk: &mut ScoredChunk,
    ) -> Result<()> {
        let observer = &*self.runner.observer;
        observer.carry_on()?;
        let trials = &chunk.trials;
        let mut batch = None;
        for (row, task) in tasks {
            let tally = &mut chunk.tallies[row - pass.start];
            if tally.is_some() {
                continue;
            }
            let batch = batch.get_or_insert_with(|| task.batch(trials));
            let scores = task.measure(&mut **batch, trials, self.with_tones, observer)?;
            own_metrics::check(scores.iter().flat_map(|trial| &trial.records), self.case)
                .map_err(|problem| task.variant.failure(xlris_schemes::Error::other(problem)))?;
            if let Some(key) = self.key(*row, trials) {
                self.store.write(&key, &scores);
            }
            *tally = Some(RowTally::of(scores, self.with_records));
        }
        observer.advance(pass.len() as f64 / (self.keys.len() * self.chunks.len()) as f64);
        Ok(())
    }
}

impl Case {
    /// The trials of each chunk.
    pub(super) fn chunks(&self) -> Vec<Range<usize>> {
        ranges(self.conditions.trials(), self.chunk_trials())
    }
}

pub(super) fn scoring_title(study: &Study, case_number: usize) -> String {
    match study.cases().len() {
        1 => "scoring".to_owned(),
        count => format!("scoring case {case_number} of {count}"),
    }
}

/// 0…`count` in pieces of `size`, the last of which may be shorter.
pub(super) fn ranges(count: usize, size: usize) -> Vec<Range<usize>> {
    (0..count).step_by(size).map(|first| first..count.min(first + size)).collect()
}
