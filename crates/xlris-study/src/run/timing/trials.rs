//! Timing a case's schemes on a few trials.

use std::sync::Arc;
use std::time::Instant;

use xlris_schemes::Scheme;
use xlris_sim::Answer;

use super::spread::spread;
use super::training::TrainingTimes;
use crate::case::{Case, Variant};
use crate::error::Result;
use crate::experiment::Experiment;
use crate::run::Runner;
use crate::run::networks::Networks;
use crate::run::scoring::Scorer;
use crate::run::steps::Task;

/// A sample this long is little moved by the clock or by one user.
const ENOUGH_SECONDS: f64 = 0.02;
/// No more of a scheme's variants are built once those after its first have taken this long.
const BUILDING_SECONDS: f64 = 0.1;
const MOST_VARIANTS: usize = 64;
/// A sampled trial has no more users, and stands for a larger one in proportion.
const MOST_USERS: usize = 8;
/// Nor more steps, unless a scheme holds its beam for longer. The first is often the slowest.
const MOST_STEPS: usize = 20;
/// A sample grows by this factor at most.
const MOST_GROWTH: usize = 8;
/// A sample whose pace is below this share of a smaller one's has not yet outgrown its overheads.
const SETTLED_PACE: f64 = 0.7;

/// What scoring a case takes.
#[derive(Clone, Copy)]
pub(super) struct CaseTime {
    /// On one thread, while the others wait.
    pub set_up_seconds: f64,
    /// For one user at one step, in one row.
    pub seconds_an_alignment: f64,
    alignments: f64,
    most_workers: usize,
}

impl CaseTime {
    pub fn new(case: &Case, set_up_seconds: f64, seconds_an_alignment: f64) -> Self {
        let trials = case.conditions.trials();
        let chunks = trials.div_ceil(case.chunk_trials());
        Self {
            set_up_seconds,
            seconds_an_alignment,
            alignments: trials as f64 * alignments_a_trial(case, case.row_count()),
            most_workers: case.scoring_stage().workers(chunks),
        }
    }

    pub fn seconds(&self, threads: usize) -> f64 {
        let workers = threads.clamp(1, self.most_workers);
        self.set_up_seconds + self.alignments * self.seconds_an_alignment / workers as f64
    }
}

fn alignments_a_trial(case: &Case, rows: usize) -> f64 {
    let users = case.conditions.evaluation().user_count;
    rows.max(1) as f64 * users as f64 * case.conditions.steps() as f64
}

/// Does samples of the runner's work.
pub(super) struct Sampler {
    pub runner: Runner,
    pub networks: Networks,
    pub training: TrainingTimes,
    /// Whether the study writes `trials.csv`.
    pub makes_records: bool,
}

/// Some of a scheme's variants, ready to run.
type Built<'a> = Vec<(&'a Variant, Answer<Arc<dyn Scheme>>)>;

/// The time of some variants at all of a case's SNRs.
struct Pace {
    /// What only their first trial takes, such as making the codewords.
    set_up_seconds: f64,
    seconds_a_trial: f64,
}

impl Sampler {
    /// Each scheme is timed alone, so that a slow one's few trials do not limit a quick one's.
    pub fn case(&mut self, case: &Case) -> Result<CaseTime> {
        let start = Instant::now();
        let holds = case.variants.iter().map(|variant| variant.every_steps);
        let small = case.with_at_most(MOST_USERS, holds.fold(MOST_STEPS, usize::max));
        let experiment = self.runner.last_site.open(&small.conditions)?;
        let mut set_up_seconds = start.elapsed().as_secs_f64();

        // Every scheme meets the same channels, which are made once.
        let channels = self.pace(&small, &experiment, &Vec::new(), 0.0)?;
        let mut seconds_a_trial = channels.seconds_a_trial;
        for variants in timed_schemes(case) {
            let (built, building_seconds) = self.build(case, &experiment, &variants)?;
            let pace = self.pace(&small, &experiment, &built, channels.seconds_a_trial)?;
            set_up_seconds += building_seconds + pace.set_up_seconds;
            seconds_a_trial += pace.seconds_a_trial * variants.len() as f64 / built.len() as f64;
        }
        let alignments = alignments_a_trial(&small, case.row_count());
        Ok(CaseTime::new(case, set_up_seconds, seconds_a_trial / alignments))
    }

    /// Some of one scheme's variants, and the seconds that building all of them would take.
    fn build<'a>(
        &mut self,
        case: &Case,
        experiment: &Experiment,
        variants: &[&'a Variant],
    ) -> Result<(Built<'a>, f64)> {
        let mut built = Vec::new();
        let mut seconds = Vec::new();
        let mut after_first: Option<Instant> = None;
        for number in spread(variants.len()).into_iter().take(MOST_VARIANTS) {
            if after_first.is_some_and(|time| time.elapsed().as_secs_f64() > BUILDING_SECONDS) {
                break;
            }
            let variant = variants[number];
            for job in case.jobs(variant) {
                if !self.networks.holds(&job) {
                    let model = self.training.sample(&self.runner.trainer(), &job, experiment)?;
                    self.networks.hold(&job, &model)?;
                }
            }
            let start = Instant::now();
            built
                .push((variant, self.runner.build(case, variant, experiment, &mut self.networks)?));
            seconds.push(start.elapsed().as_secs_f64());
            after_first.get_or_insert_with(Instant::now);
        }
        // The first has also made what they share.
        let later = seconds[1..].iter().sum::<f64>() / (built.len() - 1).max(1) as f64;
        Ok((built, seconds[0] + later * (variants.len() - 1) as f64))
    }

    /// Times more and more trials up to a chunk, and then more SNRs, until the pace has settled.
    ///
    /// `shared_seconds` of each trial are counted elsewhere.
    fn pace(
        &self,
        case: &Case,
        experiment: &Experiment,
        built: &Built,
        shared_seconds: f64,
    ) -> Result<Pace> {
        let observer = &*self.runner.observer;
        let scorer = Scorer {
            case,
            experiment,
            observer,
            keeps_trials: false,
            makes_records: self.makes_records,
            bins: Vec::new(),
        };
        let all_trials = case.conditions.trials();
        let all_snrs = case.conditions.snrs();
        let time = |trials, snrs: usize| -> Result<f64> {
            let mut tasks = Vec::new();
            for (variant, answer) in built {
                for part in 0..snrs {
                    let snr_db = all_snrs[(2 * part + 1) * all_snrs.len() / (2 * snrs)];
                    tasks.push(Task::new(case, variant, answer.clone(), snr_db));
                }
            }
            let start = Instant::now();
            scorer.chunk(&tasks, trials)?;
            Ok(start.elapsed().as_secs_f64())
        };

        let first_seconds = time(all_trials - 1..all_trials, 1)?;
        let mut seconds = time(0..1, 1)?;
        let mut set_up_seconds = (first_seconds - seconds).max(0.0);

        let most_trials = case.chunk_trials().min(all_trials);
        let most_snrs = if built.is_empty() { 1 } else { all_snrs.len() };
        let mut trials = 1;
        let mut snrs = 1;
        let mut growth = ((ENOUGH_SECONDS / seconds) as usize).clamp(2, MOST_GROWTH);
        while trials < most_trials || snrs < most_snrs {
            let pace_before = seconds / (trials * snrs) as f64;
            if trials < most_trials {
                trials = most_trials.min(growth * trials);
            } else {
                snrs = most_snrs.min(growth * snrs);
            }
            seconds = time(0..trials, snrs)?;
            if SETTLED_PACE * seconds / (trials * snrs) as f64 > pace_before {
                // The new trials needed a set-up of their own, or the machine was busy.
                let again = time(0..trials, snrs)?.min(seconds);
                set_up_seconds += seconds - again;
                seconds = again;
            }
            let is_settled = seconds / (trials * snrs) as f64 > SETTLED_PACE * pace_before;
            if is_settled && seconds > ENOUGH_SECONDS / 2.0 {
                break;
            }
            growth = if is_settled { (ENOUGH_SECONDS / seconds) as usize } else { MOST_GROWTH };
            growth = growth.clamp(2, MOST_GROWTH);
        }
        let own_seconds = (seconds / trials as f64 - shared_seconds).max(0.0);
        Ok(Pace { set_up_seconds, seconds_a_trial: own_seconds * most_snrs as f64 / snrs as f64 })
    }
}

/// The variants of each name, but for those that must not be run.
fn timed_schemes(case: &Case) -> Vec<Vec<&Variant>> {
    let mut schemes: Vec<Vec<&Variant>> = Vec::new();
    for variant in case.variants.iter().filter(|variant| variant.recipe.is_timed) {
        match schemes.iter_mut().find(|scheme| scheme[0].name == variant.name) {
            Some(scheme) => scheme.push(variant),
            None => schemes.push(vec![variant]),
        }
    }
    schemes
}
