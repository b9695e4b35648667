//! Timing a case's schemes on a few trials.

use std::ops::Range;
use std::time::Instant;

use super::training::TrainingTimes;
use crate::case::{Case, Variant};
use crate::error::Result;
use crate::run::Runner;
use crate::run::measure::Measurer;
use crate::run::networks::LoadedNetworks;
use crate::run::rows::CaseRows;
use crate::run::steps::Task;

/// A sample this long is little moved by the clock or by one user.
const ENOUGH_SECONDS: f64 = 0.01;
/// A sampled trial has no more users, and stands for a larger one in proportion.
const MOST_USERS: usize = 8;
/// Nor more steps, unless a scheme holds its beam for longer. The first is often the slowest.
const MOST_STEPS: usize = 20;
/// A sample whose pace is below this share of a smaller one's has not yet outgrown its overheads.
const SETTLED_PACE: f64 = 0.7;

/// What scoring a case takes.
pub(super) struct CasePace {
    pub set_up_seconds: f64,
    /// Whether the sample before it has set up its site.
    pub is_at_known_site: bool,
    /// For one user at one step, in one row.
    pub seconds_a_record: f64,
}

impl CasePace {
    /// Each scheme is timed alone, so that a slow one's few trials do not limit a quick one's.
    pub fn sample(
        case: &Case,
        runner: &mut Runner,
        networks: &mut LoadedNetworks,
        training: &mut TrainingTimes,
    ) -> Result<Self> {
        let is_at_known_site = runner.last_site.is_site_of(&case.conditions);
        let start = Instant::now();
        let holds = case.variants.iter().map(|variant| variant.every_steps);
        let small = &case.with_at_most(MOST_USERS, holds.fold(MOST_STEPS, usize::max));
        let experiment = &runner.last_site.open(&small.conditions)?;
        experiment.expect_users(case.records_a_row());
        let mut set_up_seconds = start.elapsed().as_secs_f64();

        let measurer =
            Measurer { case: small, experiment, observer: &*runner.observer, with_tones: false };
        let snrs = case.conditions.snrs();
        let mut rows_seconds = 0.0;
        let mut shared_seconds: f64 = 0.0;
        let timed: Vec<&Variant> = case.variants.iter().filter(|own| own.recipe.is_timed).collect();
        for variants in timed.chunk_by(|a, b| a.name == b.name) {
            let mut tasks = Vec::new();
            let mut building = Vec::new();
            for variant in ends_and_middle(variants) {
                for job in case.jobs(variant) {
                    if !networks.holds(&job) {
                        networks
                            .hold(&job, &training.sample(&runner.trainer(), &job, experiment)?)?;
                    }
                }
                let start = Instant::now();
                let answer = CaseRows::new(case, experiment, networks, &runner.observer)
                    .build(variant, 0)?;
                building.push(start.elapsed().as_secs_f64());
                tasks.push(Task::new(case, variant, answer, snrs[snrs.len() / 2]));
            }
            let [first_use, shared, own] = time_trials(&measurer, &mut tasks)?;
            // The first variant has also made what they share.
            let later = building[1..].iter().copied().fold(0.0, f64::max);
            set_up_seconds += first_use + building[0] + later * (variants.len() - 1) as f64;
            shared_seconds = shared_seconds.max(shared);
            rows_seconds += own / tasks.len() as f64 * (variants.len() * snrs.len()) as f64;
        }
        let records = case.row_count().max(1) * small.records_a_row() / small.conditions.trials();
        let seconds_a_record = (shared_seconds + rows_seconds) / records as f64;
        Ok(Self { set_up_seconds, is_at_known_site, seconds_a_record })
    }
}

/// Times more and more trials, up to a chunk, until the pace has settled.
///
/// It gives the seconds that only the very first trial takes, such as for making the codewords; those
/// of a trial that all rows share, such as for its channels; and those that the `tasks` add to a trial.
fn time_trials(measurer: &Measurer, tasks: &mut [Task]) -> Result<[f64; 3]> {
    let most = measurer.case.chunk_trials().min(measurer.case.conditions.trials());
    let mut trials = 0..1;
    let mut batch = None;
    let mut time = |tasks: &[Task], trials: &Range<usize>, are_new: bool| -> Result<f64> {
        let start = Instant::now();
        batch.take_if(|_| are_new);
        let batch = batch.get_or_insert_with(|| measurer.batch(trials));
        for task in tasks {
            measurer.measure(task, &mut **batch, trials)?;
        }
        Ok(start.elapsed().as_secs_f64() / trials.len() as f64)
    };
    let first = time(tasks, &trials, true)?;
    let mut pace = time(tasks, &trials, true)?;
    let first_use = (first - pace).max(0.0);
    while trials.end < most {
        let before = pace;
        trials.end = most.min(4 * trials.end);
        pace = time(tasks, &trials, true)?;
        if pace > SETTLED_PACE * before && pace * trials.len() as f64 > ENOUGH_SECONDS {
            break;
        }
    }
    // At the same SNR, a network would answer from memory.
    for task in &mut *tasks {
        task.snr_db = Some(task.snr_db.unwrap_or(0.0) + 0.01);
    }
    let own = time(tasks, &trials, false)?;
    Ok([first_use, (pace - own).max(0.0), own])
}

/// The first, the middle and the last of some `items`, each once.
pub(super) fn ends_and_middle<T>(items: &[T]) -> impl Iterator<Item = &T> {
    let mut numbers = vec![0, items.len() / 2, items.len() - 1];
    numbers.dedup();
    numbers.into_iter().map(|number| &items[number])
}
