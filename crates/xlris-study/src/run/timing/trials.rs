//! Timing a case's schemes on a few trials.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::time::Instant;

use itertools::Itertools;

use super::training::TrainingTimes;
use crate::run::builder::SchemeBuilder;
use crate::run::task::Task;
use crate::{Case, Experiment, Fingerprint, Network, Result, Runner, Variant};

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

/// Samples one case after another.
pub(super) struct Sampler {
    pub runner: Runner,
    /// The barely trained ones so far, by their jobs' keys.
    pub networks: HashMap<String, Network>,
    pub training: TrainingTimes,
    /// That of the last case.
    pub site: Option<Fingerprint>,
}

impl Sampler {
    /// Each scheme is timed alone, so that a slow one's few trials do not limit a quick one's.
    pub fn pace(&mut self, case: &Case) -> Result<CasePace> {
        let site = case.conditions.fingerprint().of_site();
        let is_at_known_site = self.site.replace(site.clone()) == Some(site);
        let start = Instant::now();
        let small = &shortened(case);
        let experiment = &Experiment::sharing(&small.conditions, &self.runner.last_site)?;
        experiment.expect_users(case.records_a_row());
        let mut set_up_seconds = start.elapsed().as_secs_f64();

        let mut builder = SchemeBuilder::new(&self.runner, small, experiment);
        builder.networks = std::mem::take(&mut self.networks);
        let snrs = case.conditions.snrs();
        let mut rows_seconds = 0.0;
        let mut shared_seconds: f64 = 0.0;
        let timed: Vec<&Variant> = case.variants.iter().filter(|own| own.recipe.is_timed).collect();
        for variants in timed.chunk_by(|a, b| a.name == b.name) {
            let mut tasks = Vec::new();
            let mut building = Vec::new();
            for variant in ends_and_middle(variants) {
                for job in case.jobs(variant) {
                    if let Entry::Vacant(entry) = builder.networks.entry(job.key()) {
                        entry.insert(self.training.sample(&self.runner, &job, experiment)?);
                    }
                }
                let start = Instant::now();
                tasks.push(builder.build(variant, snrs[snrs.len() / 2])?);
                building.push(start.elapsed().as_secs_f64());
            }
            let [first_use, shared, own] = time_trials(&self.runner, small, &mut tasks)?;
            // The first variant has also made what they share.
            let later = building[1..].iter().copied().fold(0.0, f64::max);
            set_up_seconds += first_use + building[0] + later * (variants.len() - 1) as f64;
            shared_seconds = shared_seconds.max(shared);
            rows_seconds += own / tasks.len() as f64 * (variants.len() * snrs.len()) as f64;
        }
        let records = case.row_count().max(1) * small.records_a_row() / small.conditions.trials();
        let seconds_a_record = (shared_seconds + rows_seconds) / records as f64;
        self.networks = builder.networks;
        Ok(CasePace { set_up_seconds, is_at_known_site, seconds_a_record })
    }
}

/// The case without its variants, and with few enough users and steps in a trial to be sampled.
fn shortened(case: &Case) -> Case {
    let mut conditions = case.conditions.clone();
    let evaluation = &mut conditions.config.evaluation;
    evaluation.user_count = evaluation.user_count.min(MOST_USERS);
    if let Some(motion) = &mut conditions.motion {
        let holds = case.variants.iter().map(|variant| variant.every_steps);
        motion.steps = motion.steps.min(holds.fold(MOST_STEPS, usize::max));
    }
    Case { conditions, variants: Vec::new(), parameters: case.parameters.clone(), ..*case }
}

/// Times more and more trials, up to a chunk, until the pace has settled.
///
/// It gives the seconds that only the very first trial takes, such as for making the codewords; those
/// of a trial that all rows share, such as for its channels; and those that the `tasks` add to a trial.
fn time_trials<'a>(runner: &Runner, case: &Case, tasks: &mut [Task<'a>]) -> Result<[f64; 3]> {
    let most = case.chunk_trials().min(case.conditions.trials());
    let mut trials = 0..1;
    let mut batch = None;
    let mut time = |tasks: &[Task<'a>], trials: &Range<usize>, are_new: bool| -> Result<f64> {
        let start = Instant::now();
        batch.take_if(|_| are_new);
        let batch = batch.get_or_insert_with(|| tasks[0].batch(trials));
        for task in tasks {
            task.measure(&mut **batch, trials, false, &*runner.observer)?;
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
        task.snr_db += 0.01;
    }
    let own = time(tasks, &trials, false)?;
    Ok([first_use, (pace - own).max(0.0), own])
}

/// The first, the middle and the last of some `items`, each once.
pub(super) fn ends_and_middle<T>(items: &[T]) -> impl Iterator<Item = &T> {
    [0, items.len() / 2, items.len() - 1].into_iter().dedup().map(|number| &items[number])
}
