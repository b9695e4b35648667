//! The memory and the disk that a study will take, and how its work is cut to fit the memory.
//!
//! Schemes, learners, codebooks and files state their own memory. The sizes here that no type gives
//! were fitted to the peak resident memory of runs on Linux.

use itertools::Itertools;
use xlris_base::Invalid;

use crate::cache::BLOCK_BYTES;
use crate::job::distinct_jobs;
use crate::metric::Metrics;
use crate::sizes::COMPLEX_BYTES;
use crate::{Cache, Case, Figure, Job, Record};

/// The program itself, a figure being drawn, and what the allocator keeps.
pub(crate) const BASE_BYTES: f64 = 64e6;
/// A case's config and conditions, a variant's recipe, and a row's estimates with its line of text.
const CASE_VARIANT_ROW_BYTES: [f64; 3] = [13e3, 1e3, 700.0];
/// A point of a figure or a cell of a map, and its part of the figure's files.
const POINT_BYTES: f64 = 200.0;
/// A point with its interval while its figure is drawn, which happens one figure at a time.
const DRAWN_POINT_BYTES: f64 = 2400.0;
/// A figure for print while it becomes a PNG, in three copies of up to 8 million pixels.
const PRINT_BYTES: f64 = 96e6;
/// The report draws no more in one figure.
const DRAWN_CURVES: usize = 36;
/// What the trainer keeps of each sample, and what a dataset's file has beside its readings and gains.
const SAMPLE_BYTES: f64 = 48.0;

/// Rows that are scored in one pass over the trials. More would only hold more metrics at once.
pub(crate) const ROWS_A_PASS: usize = 1024;
/// The most trials' metrics that wait to be summed, unless every thread's own chunk is more.
pub(crate) const WAITING_TRIALS: usize = 1 << 18;
/// The same for records.
pub(crate) const WAITING_RECORDS: usize = 1 << 15;

/// The room that a study will take with an empty cache. It is good to a factor of about two.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Forecast {
    /// The most memory held at once, in bytes.
    pub memory_bytes: f64,
    /// Datasets, models and scores in the cache, in bytes.
    pub disk_bytes: f64,
}

impl Forecast {
    /// Of scoring some `cases`, and of labelling and training some `jobs`.
    pub(crate) fn of(cases: &[Case], jobs: &[Job], threads: usize) -> Self {
        let mut peaks = Vec::new();
        let mut disk_bytes = 0.0;
        for case in cases {
            let chunks = case.conditions.trials().div_ceil(case.chunk_trials());
            peaks.push(case.scoring_memory().bytes(threads.min(chunks)));
            disk_bytes += (case.row_count() * chunks) as f64
                * (case.chunk_record_bytes() + BLOCK_BYTES as f64);
        }
        disk_bytes = disk_bytes.min(Cache::SCORE_LIMIT_BYTES as f64);
        for job in jobs {
            peaks.push(job.case.labelling_memory().bytes(threads));
            peaks.push(job.training_memory().bytes(threads.min(jobs.len())));
            // A checkpoint holds the weights and Adam's two moments.
            disk_bytes += 3.0 * job.cost().model_bytes;
        }
        for job in jobs.iter().unique_by(|job| job.dataset_key()) {
            let readings = COMPLEX_BYTES * (job.spec.probe_count * job.case.sizes.tones) as f64;
            disk_bytes += job.samples() * (SAMPLE_BYTES + readings + job.spec.gain_count as f64);
        }
        Self { memory_bytes: peaks.into_iter().fold(0.0, f64::max), disk_bytes }
    }
}

/// What the `figures` keep until the report is written, and what the largest takes while it is drawn.
pub(crate) fn figure_bytes(figures: &[Figure], cases: &[Case]) -> f64 {
    let mut kept = 0.0;
    let mut drawn: f64 = 0.0;
    for figure in figures {
        let mut points = 0;
        let mut values: f64 = 0.0;
        // A curve runs along the cases, a case's variants, its SNRs or one row's points.
        let mut longest_curve = cases.len();
        for case in cases {
            let rows = case.rows().filter(|(_, row)| figure.filter.admits(row)).count();
            let points_a_row = figure.points_a_row(case);
            points += rows * points_a_row;
            longest_curve = longest_curve
                .max(points_a_row)
                .max(case.variants.len())
                .max(case.conditions.snrs().len());
            if figure.keeps_values() {
                values = values.max(rows as f64 * case.records_a_row() as f64);
            }
        }
        let cells = figure.map_config().map_or(0, |map| map.panels * map.view.cells());
        kept += POINT_BYTES * (points + cells) as f64 + size_of::<f32>() as f64 * values;
        let print = if figure.config.width_mm.is_some() { PRINT_BYTES } else { 0.0 };
        drawn =
            drawn.max(print + DRAWN_POINT_BYTES * points.min(DRAWN_CURVES * longest_curve) as f64);
    }
    kept + drawn
}

/// The memory of one stage of a run: labelling, training or scoring.
#[derive(Clone, Copy)]
pub(crate) struct StageMemory {
    shared_bytes: f64,
    worker_bytes: f64,
    limit_bytes: f64,
}

impl StageMemory {
    fn of(case: &Case, shared_bytes: f64, worker_bytes: f64) -> Self {
        let shared_bytes = case.study_bytes + case.sizes.codebook_bytes as f64 + shared_bytes;
        Self { shared_bytes, worker_bytes, limit_bytes: case.conditions.memory_limit_bytes() }
    }

    /// As many of `threads` as fit into the study's memory.
    pub fn workers(self, threads: usize) -> usize {
        (((self.limit_bytes - self.shared_bytes) / self.worker_bytes) as usize).clamp(1, threads)
    }

    fn bytes(self, threads: usize) -> f64 {
        self.shared_bytes + self.worker_bytes * self.workers(threads) as f64
    }
}

impl Case {
    /// What its study holds for it from the reading to the report.
    pub(crate) fn table_bytes(&self) -> f64 {
        let [case, variant, row] = CASE_VARIANT_ROW_BYTES;
        case + variant * self.variants.len() as f64 + row * self.row_count() as f64
    }

    /// One row's records of one chunk, in memory or in their file.
    fn chunk_record_bytes(&self) -> f64 {
        size_of::<Record>() as f64 * self.chunk_records().min(self.records_a_row()) as f64
    }

    pub(crate) fn labelling_memory(&self) -> StageMemory {
        StageMemory::of(self, 0.0, self.chunk_samples() as f64 * self.sizes.user_bytes())
    }

    pub(crate) fn scoring_memory(&self) -> StageMemory {
        let costs = || self.variants.iter().map(|variant| variant.recipe.cost);
        let models = distinct_jobs(std::slice::from_ref(self));
        let mut shared = costs().map(|cost| cost.bytes).sum::<f64>()
            + costs().map(|cost| cost.shared_bytes).fold(0.0, f64::max)
            + models.iter().map(|job| job.cost().model_bytes).sum::<f64>();

        let rows = self.row_count().min(ROWS_A_PASS);
        let trials = self.chunk_trials().min(self.conditions.trials());
        // The sessions of a chunk's episodes are all held at once.
        let sessions = if self.conditions.motion().is_some() { trials } else { 1 };
        let mut worker = sessions as f64 * costs().map(|cost| cost.trial_bytes).fold(0.0, f64::max)
            + (trials * self.conditions.evaluation().user_count) as f64 * self.sizes.user_bytes()
            + (rows * trials * size_of::<Metrics<f64>>()) as f64
            // The row that is being scored, and its file in a list that may be half empty.
            + 3.0 * self.chunk_record_bytes();
        shared += (WAITING_TRIALS.min(rows * self.conditions.trials()) * size_of::<Metrics<f64>>())
            as f64;
        if let (true, Some(scenario)) =
            (self.conditions.evaluation().is_at_once(), self.conditions.scenario())
        {
            // One trial's BS–RIS matrix on each tone and at the carrier, and its users' hops three times.
            let users = 3 * self.conditions.evaluation().user_count;
            let rows = (self.sizes.tones + 1) as f64 * (scenario.channel.antennas() + users) as f64;
            worker += COMPLEX_BYTES * rows * self.sizes.elements as f64;
        }
        if self.has_records {
            worker += rows as f64 * self.chunk_record_bytes();
            shared += (WAITING_RECORDS.min(rows.saturating_mul(self.records_a_row()))
                * size_of::<Record>()) as f64;
        }
        StageMemory::of(self, shared, worker)
    }

    pub(crate) fn check_memory(&self) -> Result<(), Invalid> {
        let cases = std::slice::from_ref(self);
        let needed_gb = Forecast::of(cases, &distinct_jobs(cases), 1).memory_bytes / 1e9;
        let limit_gb = self.conditions.memory_limit_bytes() / 1e9;
        if needed_gb <= limit_gb {
            return Ok(());
        }
        let work_bytes = needed_gb * 1e9 - self.study_bytes;
        let remedy = if self.study_bytes - BASE_BYTES > work_bytes {
            "shorter lists or smaller files"
        } else {
            "a larger `step_m`, fewer elements or a smaller `batch`"
        };
        let problem = format!(
            "is {limit_gb} and the study needs about {needed_gb:.2} GB: raise it at the top of the \
             file, or take {remedy}"
        );
        Err(Invalid::new("memory_gb", problem))
    }
}

impl Job<'_> {
    /// The room that this training alone will take on one thread, its dataset included.
    pub fn forecast(&self) -> Forecast {
        Forecast::of(&[], &[*self], 1)
    }

    fn samples(&self) -> f64 {
        self.case.conditions.training().samples as f64
    }

    pub(crate) fn training_memory(&self) -> StageMemory {
        StageMemory::of(self.case, 0.0, self.cost().training_bytes + SAMPLE_BYTES * self.samples())
    }

    pub(crate) fn training_flops(&self) -> f64 {
        self.cost().sample_flops * self.samples() * self.case.conditions.training().epochs as f64
    }
}
