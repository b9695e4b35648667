//! Each job beside its peer, in turns and on the same number of threads.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::cargo::{cargo, output, root};
use crate::results::{TABLE, median};

const ROUNDS: usize = 3;
/// Prints the processor and the peers' versions.
const MACHINE: &str = "bench/machine.py";
const INSTALL: &str =
    "python3 -m venv target/bench && target/bench/bin/pip install -r bench/requirements.txt";
const THREAD_VARIABLES: [&str; 4] =
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "CANDLE_NUM_THREADS"];

#[derive(Clone, Copy)]
enum BenchPeer {
    Torch,
    Numpy,
    /// Another job of xlris's own.
    OneThread(&'static str),
}

struct Benchmark {
    name: &'static str,
    description: &'static str,
    peer: Option<BenchPeer>,
}

const JOBS: [Benchmark; 19] = [
    Benchmark::new(
        "resnet18-15x20",
        "ResNet-18 training, 15 × 20, a sample",
        Some(BenchPeer::Torch),
    ),
    Benchmark::new(
        "resnet18-16x32",
        "ResNet-18 training, 16 × 32, a sample",
        Some(BenchPeer::Torch),
    ),
    Benchmark::new("resnet50", "ResNet-50 training, 15 × 20, a sample", Some(BenchPeer::Torch)),
    Benchmark::new(
        "resnet18-15x20-f32",
        "ResNet-18 training, 15 × 20, both in f32",
        Some(BenchPeer::Torch),
    ),
    Benchmark::new(
        "resnet18-16x32-f32",
        "ResNet-18 training, 16 × 32, both in f32",
        Some(BenchPeer::Torch),
    ),
    Benchmark::new(
        "resnet50-f32",
        "ResNet-50 training, 15 × 20, both in f32",
        Some(BenchPeer::Torch),
    ),
    Benchmark::new(
        "resnet18-two-threads",
        "ResNet-18 training, 15 × 20, both on two threads",
        Some(BenchPeer::Torch),
    ),
    Benchmark::new(
        "resnet18-two-threads-gain",
        "ResNet-18 training, 15 × 20, on two threads",
        Some(BenchPeer::OneThread("resnet18-15x20")),
    ),
    Benchmark::new("inference", "one user through the x and y networks", Some(BenchPeer::Torch)),
    Benchmark::new("samples", "20,000 labelled samples", Some(BenchPeer::Numpy)),
    Benchmark::new("samples-states", "the same with 2-bit states", Some(BenchPeer::Numpy)),
    Benchmark::new(
        "render",
        "rendering 10,000 users × 12 paths × 1,024 elements",
        Some(BenchPeer::Numpy),
    ),
    Benchmark::new("sweep", "a sweep study, 2,000 users at 7 SNRs", Some(BenchPeer::Numpy)),
    Benchmark::new("bayes", "`bayes`, 2,000 users, 16 pilots", Some(BenchPeer::Numpy)),
    Benchmark::new(
        "two-threads",
        "a whole study on two threads",
        Some(BenchPeer::OneThread("one-thread")),
    ),
    Benchmark::new("decision", "one `bayes` decision, 512 elements", None),
    Benchmark::new("decision-tenfold", "one `bayes` decision, 5,120 elements", None),
    Benchmark::new("decision-room", "one `bayes` decision, 32 × 32 in a room", None),
    Benchmark::new("decision-huge", "one `bayes` decision, 256 × 256 in a room", None),
];

/// A row of the stored table. Each number is its own median over the rounds.
#[derive(Serialize, Deserialize)]
struct BenchRow {
    job: String,
    description: String,
    seconds: f32,
    peer: String,
    peer_seconds: Option<f32>,
    ratio: Option<f32>,
    share_of_peak: Option<f32>,
    machine: String,
}

/// What a job prints.
struct JobOutput {
    seconds: f64,
    /// Floating-point operations, or 0 where they are not counted.
    operations: f64,
}

impl JobOutput {
    fn flops(&self) -> f64 {
        self.operations / self.seconds
    }
}

pub fn bench(names: &[String]) -> Result<()> {
    let known = JOBS.map(|job| job.name);
    let are_known = names.iter().all(|name| known.contains(&name.as_str()));
    ensure!(are_known, "the jobs are {}", known.join(", "));
    let mut jobs = Vec::from(JOBS);
    if !names.is_empty() {
        jobs.retain(|job| names.iter().any(|name| name == job.name));
    }
    let python = std::env::var_os("XLRIS_BENCH_PYTHON")
        .map_or(root().join("target/bench/bin/python"), PathBuf::from);
    let needs_python =
        jobs.iter().any(|job| matches!(job.peer, Some(BenchPeer::Torch | BenchPeer::Numpy)));
    ensure!(python.exists() || !needs_python, "the peers are not installed: run\n    {INSTALL}");
    output(cargo("build").args(["--release", "--example", "bench"]))?;

    let any_python = if python.exists() { python.as_path() } else { Path::new("python3") };
    let machine = output(Command::new(any_python).arg(root().join(MACHINE)))?;
    for job in jobs {
        let row = job.measure(&python, machine.trim())?;
        print!("{}: {:.3e} s", row.description, row.seconds);
        match row.ratio {
            Some(ratio) => println!(", {ratio:.1} times as fast as {}", row.peer),
            None => println!(),
        }
        store(row)?;
    }
    println!("The times are stored, and `cargo xtask docs` writes them into the manual.");
    Ok(())
}

/// Replaces the job's row of the stored table.
fn store(new: BenchRow) -> Result<()> {
    let path = root().join("docs/results/bench").join(TABLE);
    let mut rows: Vec<BenchRow> =
        csv::Reader::from_path(&path)?.deserialize().collect::<Result<_, _>>()?;
    rows.retain(|row| row.job != new.job);
    rows.push(new);
    let mut writer = csv::Writer::from_path(&path)?;
    for job in JOBS {
        if let Some(row) = rows.iter().find(|row| row.job == job.name) {
            writer.serialize(row)?;
        }
    }
    Ok(writer.flush()?)
}

impl Benchmark {
    const fn new(name: &'static str, description: &'static str, peer: Option<BenchPeer>) -> Self {
        Self { name, description, peer }
    }

    fn measure(&self, python: &Path, machine: &str) -> Result<BenchRow> {
        let mut ours = Vec::new();
        let mut theirs = Vec::new();
        let mut ratios = Vec::new();
        let mut shares = Vec::new();
        for _ in 0..ROUNDS {
            let own = time_own(self.name)?;
            ours.push(own.seconds);
            if own.operations > 0.0 {
                shares.push(own.flops() / time_own("peak")?.flops());
            }
            if let Some(peer) = self.peer {
                let other = peer.time(self.name, python)?;
                theirs.push(other.seconds);
                ratios.push(other.seconds / own.seconds);
            }
        }
        let median = |values: &[f64]| (!values.is_empty()).then(|| median(values) as f32);
        Ok(BenchRow {
            job: self.name.to_owned(),
            description: self.description.to_owned(),
            seconds: median(&ours).unwrap_or_default(),
            peer: self.peer.map_or("", BenchPeer::name).to_owned(),
            peer_seconds: median(&theirs),
            ratio: median(&ratios),
            share_of_peak: median(&shares),
            machine: machine.to_owned(),
        })
    }
}

impl BenchPeer {
    fn name(self) -> &'static str {
        match self {
            Self::Torch => "PyTorch",
            Self::Numpy => "numpy",
            Self::OneThread(_) => "one thread",
        }
    }

    fn time(self, job: &str, python: &Path) -> Result<JobOutput> {
        let script = match self {
            Self::Torch => "torch_peers.py",
            Self::Numpy => "numpy_peers.py",
            Self::OneThread(other) => return time_own(other),
        };
        time(Command::new(python).arg(root().join("bench").join(script)).arg(job))
    }
}

fn time_own(job: &str) -> Result<JobOutput> {
    time(cargo("run").args(["--quiet", "--release", "--example", "bench", job]))
}

fn time(command: &mut Command) -> Result<JobOutput> {
    let text = output(command.envs(THREAD_VARIABLES.map(|name| (name, "1"))))?;
    let mut numbers = text.split_whitespace().map_while(|word| word.parse().ok());
    let seconds = numbers.next().with_context(|| format!("a job printed `{text}`"))?;
    Ok(JobOutput { seconds, operations: numbers.next().unwrap_or(0.0) })
}
