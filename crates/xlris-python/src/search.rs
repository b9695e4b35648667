//! `xlris.search`: one scheme on the caller's channels, or on a measuring function.

use std::num::NonZero;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use pyo3::prelude::*;
use rayon::prelude::*;
use xlris_base::random::{Purpose, Streams};
use xlris_channel::{Impairments, Receiver, UserId};
use xlris_schemes::{Episodes, Geometric, Scheme, Sounder};
use xlris_sim::{Aligner, Batch, Stepper, given_batch};
use xlris_study::{Cache, Case, Experiment, Observer, Runner, Variant, threads_or_all};

use crate::bridge::Bridge;
use crate::found::UserAnswer;
use crate::given::Given;
use crate::measure::Measure;

/// The users who are aligned together. It is fixed, so that the threads change no digit.
const CHUNK_USERS: usize = 8;

/// The scheme's name, the seed, the threads and the cache.
#[derive(FromPyObject)]
pub struct SearchOptions(Option<String>, Option<u64>, Option<NonZero<usize>>, PathBuf);

/// A scheme that is ready. Building one takes longer than a user, so a study keeps its last.
pub struct Built {
    name: String,
    cache: PathBuf,
    experiment: Experiment,
    /// `oracle` and `perfect` are none.
    scheme: Option<Arc<dyn Scheme>>,
}

pub struct SearchCall<'a> {
    case: &'a Case,
    variant: &'a Variant,
    seed: u64,
    threads: Option<NonZero<usize>>,
    observer: Arc<dyn Observer>,
    pub built: Built,
}

impl<'a> SearchCall<'a> {
    /// Builds the scheme, unless it is the `last` one.
    pub fn new(
        case: &'a Case,
        SearchOptions(name, seed, threads, cache): SearchOptions,
        mut last: Option<Built>,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let variant = xlris::named_variant(case, name.as_deref(), "`scheme`")?;
        last.take_if(|last| last.name != variant.name || last.cache != cache);
        let built = match last {
            Some(last) => last,
            None => {
                let runner = Runner::new(Cache::new(cache.clone()), threads, observer.clone())?;
                // The caller's users are not those that the study simulates.
                let (experiment, scheme) = runner.on_real_surface().scheme(case, variant)?;
                Built { name: variant.name.clone(), cache, experiment, scheme }
            }
        };
        let seed = seed.unwrap_or(case.conditions.seed());
        Ok(Self { case, variant, seed, threads, observer, built })
    }

    pub fn geometry(&self) -> Result<&Geometric> {
        self.built.experiment.site().geometry().context("a search needs the study's [scenario]")
    }

    /// The answer at each step of the study.
    pub fn measuring(&self, bridge: &Bridge, function: Py<PyAny>) -> Result<Vec<UserAnswer>> {
        let name = &self.variant.name;
        let scheme = self.built.scheme.as_deref().with_context(|| {
            format!("`{name}` needs the true channel, which a measuring function does not tell")
        })?;
        let site = self.built.experiment.site();
        let mut episode =
            Episodes::start(scheme, site, self.seed, 0..1, 1).every(self.variant.every_steps);
        let mut measure = Measure::new(Arc::new(function), bridge, site);
        let mut answers = Vec::new();
        for step in 0..self.case.conditions.steps() {
            measure.step = self.case.conditions.motion().and(Some(step));
            let mut sounders: [Box<dyn Sounder>; 1] = [Box::new(&mut measure)];
            let found = episode.step(&mut sounders)?[0].found(0);
            answers.push(UserAnswer { found, score: None, reading_scale: 1.0 });
        }
        Ok(answers)
    }

    /// Each user's answer at each of its steps, under noise of the power 1/SNR.
    pub fn simulating(&self, given: &Given, snr_db: f64) -> Result<Vec<UserAnswer>> {
        self.check(given)?;
        let user_count = self.case.conditions.evaluation().user_count;
        let trials = given.users() / user_count;
        let size = (CHUNK_USERS / (user_count * given.steps())).max(1);
        let chunks: Vec<Range<usize>> =
            (0..trials).step_by(size).map(|first| first..trials.min(first + size)).collect();
        let threads = threads_or_all(self.threads).min(chunks.len());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        let search = |trials: Range<usize>| self.chunk(given, trials, snr_db);
        let found: Vec<Vec<UserAnswer>> =
            pool.install(|| chunks.into_par_iter().map(search).collect::<Result<_>>())?;
        Ok(found.into_iter().flatten().collect())
    }

    fn check(&self, given: &Given) -> Result<()> {
        let conditions = &self.case.conditions;
        ensure!(
            conditions.recording().is_none(),
            "this study's scheme is set up for its [recording]: give channels to a study without"
        );
        let user_count = conditions.evaluation().user_count;
        ensure!(
            given.users().is_multiple_of(user_count),
            "`user_count` is {user_count} and `channels` holds {} users: give whole trials",
            given.users()
        );
        let Impairments { reading_scale, phase_drift_deg, .. } = *conditions.impairments();
        let of_receiver = Impairments { reading_scale, phase_drift_deg, ..Impairments::default() };
        ensure!(
            *conditions.impairments() == of_receiver,
            "the study's [impairments] change channels that xlris draws, and these are given: keep \
             only `reading_scale` and `phase_drift_deg`, and put the others into the channels"
        );
        Ok(())
    }

    /// Some trials through all their steps: user by user, and each user's steps in order.
    fn chunk(&self, given: &Given, trials: Range<usize>, snr_db: f64) -> Result<Vec<UserAnswer>> {
        let user_count = self.case.conditions.evaluation().user_count;
        let users = trials.start * user_count..trials.end * user_count;
        let site = self.built.experiment.site();
        let answer = match self.built.scheme.as_deref() {
            Some(scheme) => Aligner::Scheme(scheme),
            None => Aligner::Oracle(self.variant.oracle().context("the scheme was not built")?),
        };
        let mut stepper = Stepper::start(answer, site, self.seed, trials, user_count)
            .every(self.variant.every_steps);
        let reading_scale = self.case.conditions.impairments().reading_scale as f32;
        let mut answers: Vec<Vec<UserAnswer>> = users.clone().map(|_| Vec::new()).collect();
        for step in 0..given.steps() {
            ensure!(!self.observer.is_stopped(), xlris_study::Error::Stopped);
            let mut batch = self.batch(given, users.clone(), step)?;
            let aligned = stepper.step(&mut *batch, snr_db);
            let alignments = aligned.with_context(|| format!("scheme `{}`", self.variant.name))?;
            for (user, answers) in answers.iter_mut().enumerate() {
                let found = alignments[user / user_count].found(user % user_count);
                let score = Some((batch.score(user, &found.beam), snr_db));
                answers.push(UserAnswer { found, score, reading_scale });
            }
        }
        Ok(answers.into_iter().flatten().collect())
    }

    /// The `users` at one step, each with the noise that it would meet in a run.
    fn batch(
        &self,
        given: &Given,
        users: Range<usize>,
        step: usize,
    ) -> Result<Box<dyn Batch + '_>> {
        let conditions = &self.case.conditions;
        let user_count = conditions.evaluation().user_count;
        let streams = Streams::new(self.seed, Purpose::Test);
        let mut channels = Vec::new();
        let mut receivers = Vec::new();
        for row in users {
            let id = UserId { episode: row / user_count, user: row % user_count, step, row };
            channels.push(given.channel(row, step));
            receivers.push(Receiver::new(conditions.impairments(), streams, id));
        }
        Ok(given_batch(self.geometry()?, &channels, receivers))
    }
}
