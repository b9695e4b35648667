//! xlris's side of `cargo xtask bench`. Prints one job's seconds, and its operations where they are counted.

use std::hint::black_box;
use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use faer::{Accum, Mat, Par};
use xlris_codebook::Readings;
use xlris_resnet::{Architecture, Design, Input, Target, Trainer};
use xlris_schemes::Link;
use xlris_study::{Cache, Registry, Runner, Silent, Study};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PAPER: &str = "scenario = { preset = 'paper-metres' }";
const TENFOLD: &str = "scenario = { preset = 'paper-metres', surface = { columns = 320, rows = 16 }, users = { y_m = [1, 38.5], step_m = 0.25 } }";
const WHOLE_STUDY: &str = "training = { samples = 4000, epochs = 2 }\nevaluation.trials = 512\nscheme = [{ kind = ['sweep', 'improved-pnbt', 'bayes'] }]";

fn main() -> Result<()> {
    let (job, cache) = (std::env::args().nth(1).context("name a job")?, tempfile::tempdir()?);
    let runner =
        |threads| Runner::new(Cache::new(cache.path()), NonZero::new(threads), Arc::new(Silent));
    let run = |threads, rest: &str| timed(|| Ok(runner(threads)?.run(&study(PAPER, rest)?)?));
    let (seconds, operations) = match job.as_str() {
        "peak" => peak()?,
        "resnet18-15x20" => training(&mut runner(1)?, Architecture::Resnet18, "pnbt", 20)?,
        "resnet18-16x32" => training(&mut runner(1)?, Architecture::Resnet18, "fbt", 20)?,
        "resnet50" => training(&mut runner(1)?, Architecture::Resnet50, "pnbt", 8)?,
        "inference" => inference(&mut runner(1)?)?,
        "samples" => (
            timed(|| {
                Ok(runner(1)?.dataset(&study(PAPER, "scheme = [{ kind = 'pnbt' }]")?.jobs()[0])?)
            })?,
            0.0,
        ),
        "sweep" => (run(1, "scheme = [{ kind = 'sweep' }]")?, 0.0),
        "bayes" => (run(1, "evaluation.snr_db = 10\nscheme = [{ kind = 'bayes' }]")?, 0.0),
        "two-threads" => (run(2, WHOLE_STUDY)?, 0.0),
        "one-thread" => (run(1, WHOLE_STUDY)?, 0.0),
        "decision" => (decision(&mut runner(1)?, PAPER)?, 0.0),
        "decision-tenfold" => (decision(&mut runner(1)?, TENFOLD)?, 0.0),
        _ => bail!("there is no job `{job}`"),
    };
    println!("{seconds} {operations}");
    Ok(())
}

fn study(scenario: &str, rest: &str) -> Result<Study> {
    Ok(Study::parse(&format!("{scenario}\n{rest}"), Path::new("bench"), &Registry::default())?)
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    black_box(work()?);
    Ok(start.elapsed().as_secs_f64())
}

/// The fastest of some large matrix products.
fn peak() -> Result<(f64, f64)> {
    const SIZE: usize = 768;
    let (factor, mut product) =
        (Mat::from_fn(SIZE, SIZE, |i, k| (i + k) as f32), Mat::<f32>::zeros(SIZE, SIZE));
    let mut multiply = || {
        faer::linalg::matmul::matmul(&mut product, Accum::Replace, &factor, &factor, 1.0, Par::Seq);
        Ok(())
    };
    let fastest = (0..30).try_fold(f64::INFINITY, |fastest, _| {
        timed(&mut multiply).map(|seconds| seconds.min(fastest))
    })?;
    Ok((fastest, 2.0 * SIZE.pow(3) as f64))
}

/// For one sample. The time includes reading it and adding its noise.
fn training(
    runner: &mut Runner,
    network: Architecture,
    kind: &str,
    steps: usize,
) -> Result<(f64, f64)> {
    let study = study(
        PAPER,
        &format!("training.samples = {}\nscheme = [{{ kind = '{kind}' }}]", steps * 1280 / 9),
    )?;
    let job = study.jobs()[0];
    let (dataset, design) = (
        runner.dataset(&job)?,
        Design {
            network,
            input: Input::Raw,
            probes: job.probes(),
            target: Target::Column { columns: 100 },
        },
    );
    let mut trainer = Trainer::new(design, job.case.setting.training(), &dataset, 1)?;
    let mut ends = Vec::new();
    trainer.run_epoch(&mut |_| {
        ends.push(Instant::now());
        true
    })?;
    // The first two steps warm up, as the peer's do.
    let seconds = (ends[ends.len() - 1] - ends[1]).as_secs_f64() / (128 * (ends.len() - 2)) as f64;
    Ok((seconds, 6.0 * design.multiply_adds() as f64))
}

/// For one user, through the x and the y network.
fn inference(runner: &mut Runner) -> Result<(f64, f64)> {
    const USERS: usize = 300;
    let study =
        study(PAPER, "training = { samples = 10, epochs = 1 }\nscheme = [{ kind = 'pnbt' }]")?;
    runner.train(&study.jobs())?;
    let load =
        |job| anyhow::Ok(xlris_resnet::Model::from_bytes(&std::fs::read(runner.model_path(job))?)?);
    let models = study.jobs().iter().map(load).collect::<Result<Vec<_>>>()?;
    let user = [Readings::Complex(runner.dataset(&study.jobs()[0])?.sample(0)?.readings)];
    let seconds = timed(|| {
        Ok(models
            .iter()
            .cycle()
            .take(2 * USERS)
            .try_for_each(|model| model.logits(&user).map(drop))?)
    })?;
    Ok((
        seconds / USERS as f64,
        models.iter().map(|model| 2.0 * model.design().multiply_adds() as f64).sum(),
    ))
}

/// For one probe of a user's 16 at 10 dB, a user at a time and without the set-up.
fn decision(runner: &mut Runner, scenario: &str) -> Result<f64> {
    const USERS: usize = 50;
    let study = study(scenario, "scheme = [{ kind = 'bayes' }]")?;
    let (world, scheme) = runner.scheme(&study.cases()[0], &study.cases()[0].variants[0])?;
    let (scheme, mut batch) = (
        scheme.context("bayes is a scheme")?,
        world.source().batch(world.site().books(), 0..USERS, 1),
    );
    let mut users = (0..).zip(batch.sounders(10.0));
    Ok(timed(|| {
        Ok(users.try_for_each(|(seed, mut user)| {
            scheme.align(&mut Link::seeded(world.site(), &mut *user, seed)).map(drop)
        })?)
    })? / (16 * USERS) as f64)
}
