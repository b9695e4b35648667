//! xlris's side of `cargo xtask bench`. Prints one job's seconds, and its operations or else 0.
//! With a study file after the job's name, it does to that study what the command of that name does.

use std::hint::black_box;
use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use xlris::export::{Request, What, arrays};
use xlris_base::random::{uniform, unit_phasor};
use xlris_channel::render;
use xlris_geometry::{Amplitudes, Field, Point, Surface};
use xlris_resnet::{Architecture, Design, Input, Model, Target, Trainer, trains_in_bf16};
use xlris_schemes::Link;
use xlris_schemes::Readings;
use xlris_sim::Trials;
use xlris_study::{Cache, Registry, Runner, Silent, Study};

#[cfg(not(feature = "allocator"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PAPER: &str = "scenario.preset = 'paper-metres'";
const TENFOLD: &str = "\
scenario.preset = 'paper-metres'
scenario.surface = { columns = 320, rows = 16 }
scenario.users = { y_m = [1, 38.5], step_m = 0.25 }";
const ROOM: &str = "\
scenario.carrier_ghz = 28
scenario.base_station_m = [-2, 3, 0.5]
scenario.users = { x_m = [-3, 3], y_m = [1, 5], z_m = [-1, 1] }
scenario.channel.fading = 'none'";
const HALL: &str = "\
scenario.carrier_ghz = 28
scenario.base_station_m = [1, 3, 1]
scenario.surface = { columns = 32, rows = 32 }
scenario.users = { x_m = [-4.5, 4.5], y_m = [1, 9.5], z_m = [-1.5, 0], step_m = 0.25 }
paths.file = '../shared/rays/hall.npz'";
const WHOLE_STUDY: &str = "\
training = { samples = 4000, epochs = 2 }
evaluation.trials = 512
scheme = [{ kind = ['sweep', 'improved-pnbt', 'bayes'] }]";

struct Timing {
    seconds: f64,
    /// Floating-point operations, or 0 where they are not counted.
    operations: f64,
}

impl Timing {
    fn uncounted(seconds: f64) -> Self {
        Self { seconds, operations: 0.0 }
    }
}

fn main() -> Result<()> {
    let job = std::env::args().nth(1).context("name a job")?;
    // It is empty, so no time is that of reading scores back, and each includes storing them.
    let cache = tempfile::tempdir()?;
    let threads = if job == "two-threads" { 2 } else { 1 };
    let runner =
        &mut Runner::new(Cache::new(cache.path()), NonZero::new(threads), Arc::new(Silent))?;
    let timing = match job.as_str() {
        name if let Some(file) = std::env::args().nth(2) => on_file(runner, name, file.as_ref())?,
        "peak" => peak(),
        name if name.starts_with("resnet") => training(runner, name)?,
        "inference" => inference(runner)?,
        "samples" => labelling(runner, "")?,
        "samples-states" => labelling(runner, "scenario.surface.phase_bits = 2")?,
        "render" => rendering()?,
        "sweep" => whole_run(runner, "scheme = [{ kind = 'sweep' }]")?,
        "bayes" => whole_run(runner, "evaluation.snr_db = 10\nscheme = [{ kind = 'bayes' }]")?,
        "one-thread" | "two-threads" => whole_run(runner, WHOLE_STUDY)?,
        "decision" => decision(runner, PAPER, "", 50, 10.0)?,
        "decision-tenfold" => decision(runner, TENFOLD, "", 50, 10.0)?,
        "decision-room" => decision(runner, &room(32), "budget = 48", 20, 20.0)?,
        "decision-huge" => decision(runner, &room(256), "budget = 48", 4, 20.0)?,
        "decision-map" => decision(runner, HALL, "", 100, 10.0)?,
        "decision-no-map" => decision(runner, HALL, "learn = false", 100, 10.0)?,
        _ => bail!("there is no job `{job}`"),
    };
    println!("{} {}", timing.seconds, timing.operations);
    Ok(())
}

fn study(scenario: &str, rest: &str) -> Result<Study> {
    Ok(Study::parse(&format!("{scenario}\n{rest}"), Path::new("bench"), &Registry::default())?)
}

fn seconds_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64()
}

fn on_file(runner: &mut Runner, job: &str, file: &Path) -> Result<Timing> {
    let start = Instant::now();
    let study = Study::read(file, &Registry::default())?;
    let export = |what| arrays(&study, &Request::of(what), &Silent).map(black_box).map(drop);
    match job {
        "run" => drop(black_box(runner.run(&study)?)),
        "train" => runner.train(&study.jobs())?,
        "near-codebook" => export(What::NearCodebook)?,
        "channels" => export(What::Channels)?,
        "dataset" => export(What::Dataset)?,
        _ => bail!("there is no job `{job}` on a file"),
    }
    Ok(Timing::uncounted(seconds_since(start)))
}

/// The fastest of some large matrix products.
fn peak() -> Timing {
    const SIZE: usize = 768;
    const PRODUCTS: usize = 30;
    let factor = Mat::from_fn(SIZE, SIZE, |i, k| (i + k) as f32);
    let mut product = Mat::<f32>::zeros(SIZE, SIZE);
    let mut fastest = f64::INFINITY;
    for _ in 0..PRODUCTS {
        let start = Instant::now();
        matmul(black_box(&mut product), Accum::Replace, &factor, &factor, 1.0, Par::Seq);
        fastest = fastest.min(seconds_since(start));
    }
    Timing { seconds: fastest, operations: 2.0 * SIZE.pow(3) as f64 }
}

fn whole_run(runner: &mut Runner, keys: &str) -> Result<Timing> {
    let start = Instant::now();
    black_box(runner.run(&study(PAPER, keys)?)?);
    Ok(Timing::uncounted(seconds_since(start)))
}

fn labelling(runner: &mut Runner, keys: &str) -> Result<Timing> {
    let start = Instant::now();
    let study = study(PAPER, &format!("{keys}\nscheme = [{{ kind = 'pnbt' }}]"))?;
    black_box(runner.dataset(&study.jobs()[0])?);
    Ok(Timing::uncounted(seconds_since(start)))
}

/// Traced paths from any direction, 3 to 60 m long, as spreading waves at 32 × 32 elements.
fn rendering() -> Result<Timing> {
    const USERS: usize = 10_000;
    const PATHS: usize = 12;
    let surface = Surface::new(32, 32, 30.0, 0.5)?;
    let mut rng = ChaCha8Rng::seed_from_u64(1);

    let start = Instant::now();
    for _ in 0..USERS {
        let mut paths = Vec::with_capacity(PATHS);
        for _ in 0..PATHS {
            let direction = Point::from(std::array::from_fn(|_| uniform(&mut rng) - 0.5));
            let delay_s = 1e-8 + 1.9e-7 * uniform(&mut rng);
            let gain = unit_phasor(&mut rng);
            paths.push(xlris_channel::Path::of_ray(
                gain,
                delay_s,
                direction,
                surface.wavelength_m(),
            ));
        }
        black_box(render(&paths, &surface, Field::Near, Amplitudes::Spreading));
    }
    Ok(Timing::uncounted(seconds_since(start)))
}

/// For one sample. The time includes reading it and adding its noise.
fn training(runner: &mut Runner, name: &str) -> Result<Timing> {
    const BATCH: usize = 128;
    /// As many as the peer's.
    const WARM_UP_STEPS: usize = 2;
    let is_deep = name.starts_with("resnet50");
    let network = if is_deep { Architecture::Resnet50 } else { Architecture::Resnet18 };
    let on_gpu = name.ends_with("gpu");
    let steps = if on_gpu {
        500
    } else if is_deep {
        12
    } else {
        60
    };
    let kind = if name.contains("16x32") { "fbt" } else { "pnbt" };
    let (device, threads) = match name {
        // They only make the batches.
        _ if on_gpu => ("cuda", 4),
        _ if name.contains("f32") => ("cpu-f32", 1),
        _ if name.contains("two-threads") => ("cpu", 2),
        _ => ("cpu", 1),
    };
    // Every tenth sample validates.
    let samples = (steps * BATCH * 10).div_ceil(9);
    let keys = format!(
        "training = {{ samples = {samples}, device = '{device}' }}\nscheme = [{{ kind = '{kind}' }}]"
    );
    let study = study(PAPER, &keys)?;
    let job = study.jobs()[0];
    let dataset = runner.dataset(&job)?;
    let target = Target::Column { columns: 100 };
    let design = Design { network, input: Input::Raw, probes: job.probes(), target };
    let training = job.case.conditions.training();
    let mut trainer = Trainer::new(design, training, &dataset, 1)?;

    let mut ends = Vec::new();
    rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| {
        trainer.run_epoch(&mut |_| {
            ends.push(Instant::now());
            true
        })
    })?;
    let timed = ends[ends.len() - 1] - ends[WARM_UP_STEPS - 1];
    let timed_samples = BATCH * (ends.len() - WARM_UP_STEPS);
    let seconds = timed.as_secs_f64() / timed_samples as f64;
    if on_gpu {
        return Ok(Timing::uncounted(seconds));
    }
    // A step has three products of the forward pass's size, and a multiply-add is two operations.
    let operations = 3.0 * 2.0 * design.multiply_adds() as f64;
    // The peak is one core's in single precision. An instruction in bfloat16 does twice the work.
    let peaks = threads * if trains_in_bf16(training.device) { 2 } else { 1 };
    Ok(Timing { seconds, operations: operations / peaks as f64 })
}

/// For one user, through the x and the y network.
fn inference(runner: &mut Runner) -> Result<Timing> {
    const USERS: usize = 300;
    let keys = "training = { samples = 10, epochs = 1 }\nscheme = [{ kind = 'pnbt' }]";
    let study = study(PAPER, keys)?;
    let jobs = study.jobs();
    runner.train(&jobs)?;
    let mut models = Vec::new();
    for job in &jobs {
        models.push(Model::from_bytes(&std::fs::read(runner.model_path(job))?)?);
    }
    let user = [Readings::Complex(runner.dataset(&jobs[0])?.sample(0)?.readings)];

    let start = Instant::now();
    for _ in 0..USERS {
        for model in &models {
            black_box(model.logits(&user)?);
        }
    }
    let seconds = seconds_since(start) / USERS as f64;
    let operations = models.iter().map(|model| 2.0 * model.design().multiply_adds() as f64).sum();
    Ok(Timing { seconds, operations })
}

fn room(side: usize) -> String {
    format!("{ROOM}\nscenario.surface = {{ columns = {side}, rows = {side} }}")
}

/// For one pilot of `bayes` with these `keys`, a user at a time and without the set-up.
fn decision(
    runner: &mut Runner,
    scenario: &str,
    keys: &str,
    count: usize,
    snr_db: f64,
) -> Result<Timing> {
    let study = study(scenario, &format!("[[scheme]]\nkind = 'bayes'\n{keys}"))?;
    let case = &study.cases()[0];
    let (experiment, scheme) = runner.scheme(case, &case.variants[0])?;
    let scheme = scheme.context("bayes is a scheme")?;
    let pilots = scheme.budget().context("bayes has a budget")?;
    let mut batch = experiment.users().batch(Trials::of_one_user(count), 0..count, 0);
    let users = batch.sounders(snr_db);

    let start = Instant::now();
    for (seed, mut user) in (0..).zip(users) {
        black_box(scheme.align(&mut Link::seeded(experiment.site(), &mut *user, seed))?);
    }
    Ok(Timing::uncounted(seconds_since(start) / (pilots * count) as f64))
}
