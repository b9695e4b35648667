//! Each job beside its peer, in turns and on the same number of threads.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use self::BenchPeer::{Alone, Numpy, Own, Torch};
use crate::cargo::{built, cargo, output, root};
use crate::results::{TABLE, median};

const ROUNDS: usize = 3;
/// Prints the processor and the peers' versions.
const MACHINE: &str = "bench/machine.py";
const INSTALL: &str =
    "python3 -m venv target/bench && target/bench/bin/pip install -r bench/requirements.txt";
const ONE_THREAD: [(&str, &str); 3] =
    [("OMP_NUM_THREADS", "1"), ("OPENBLAS_NUM_THREADS", "1"), ("MKL_NUM_THREADS", "1")];

#[derive(Clone, Copy)]
enum BenchPeer {
    Torch,
    Numpy,
    /// Another job of xlris's own, and what to call it.
    Own(&'static str, &'static str),
    Alone,
}

/// A job's name, its description and its peer.
type Benchmark = (&'static str, &'static str, BenchPeer);

const JOBS: &[Benchmark] = &[
    ("resnet18-15x20", "ResNet-18 training, 15 × 20, a sample", Torch),
    ("resnet18-16x32", "ResNet-18 training, 16 × 32, a sample", Torch),
    ("resnet50", "ResNet-50 training, 15 × 20, a sample", Torch),
    ("resnet18-15x20-f32", "ResNet-18 training, 15 × 20, both in f32", Torch),
    ("resnet18-16x32-f32", "ResNet-18 training, 16 × 32, both in f32", Torch),
    ("resnet50-f32", "ResNet-50 training, 15 × 20, both in f32", Torch),
    ("resnet18-two-threads", "ResNet-18 training, 15 × 20, both on two threads", Torch),
    (
        "resnet18-two-threads-gain",
        "ResNet-18 training, 15 × 20, on two threads",
        Own("resnet18-15x20", "one thread"),
    ),
    ("resnet18-15x20-gpu", "ResNet-18 training, 15 × 20, both on a GPU", Torch),
    ("resnet18-16x32-gpu", "ResNet-18 training, 16 × 32, both on a GPU", Torch),
    ("resnet50-gpu", "ResNet-50 training, 15 × 20, both on a GPU", Torch),
    ("inference", "one user through the x and y networks", Torch),
    ("samples", "20,000 labelled samples", Numpy),
    ("samples-states", "the same with 2-bit states", Numpy),
    ("render", "rendering 10,000 users × 12 paths × 1,024 elements", Numpy),
    ("sweep", "a sweep study, 2,000 users at 7 SNRs", Numpy),
    ("bayes", "`bayes`, 2,000 users, 16 pilots", Numpy),
    ("two-threads", "a whole study on two threads", Own("one-thread", "one thread")),
    ("decision", "one `bayes` decision, 512 elements", Alone),
    ("decision-tenfold", "one `bayes` decision, 5,120 elements", Alone),
    ("decision-room", "one `bayes` decision, 32 × 32 in a room", Alone),
    ("decision-huge", "one `bayes` decision, 256 × 256 in a room", Alone),
    (
        ON_OUTSIDE_DATA,
        "one `bayes` decision with a map, in a hall",
        Own("decision-no-map", "no map"),
    ),
];
/// This job needs the traced hall of `../shared/rays`, and is left out where that is absent.
const ON_OUTSIDE_DATA: &str = "decision-map";
/// The tables that `bench/interfaces.py` prints whole.
const TABLES: [&str; 2] = ["interfaces", "growth"];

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
    let known: Vec<&str> = JOBS.iter().map(|(name, ..)| *name).chain(TABLES).collect();
    let are_known = names.iter().all(|name| known.contains(&name.as_str()));
    ensure!(are_known, "the jobs are {}", known.join(", "));
    // A job on a GPU runs only when it is named.
    let is_wanted = |job: &str| {
        if names.is_empty() { !job.ends_with("gpu") } else { names.iter().any(|name| name == job) }
    };
    let has_hall = root().join("../shared/rays").is_dir();
    let mut jobs = JOBS.to_vec();
    jobs.retain(|&(job, ..)| is_wanted(job) && (has_hall || job != ON_OUTSIDE_DATA));
    let python = std::env::var_os("XLRIS_BENCH_PYTHON")
        .map_or(root().join("target/bench/bin/python"), PathBuf::from);
    let needs_python =
        jobs.iter().any(|(.., peer)| matches!(peer, Torch | Numpy)) || is_wanted("interfaces");
    ensure!(python.exists() || !needs_python, "the peers are not installed: run\n    {INSTALL}");
    output(cargo("build").args(["--release", "--bin", "xlris", "--example", "bench"]))?;

    let any_python = if python.exists() { python.as_path() } else { Path::new("python3") };
    let machine = output(Command::new(any_python).arg(root().join(MACHINE)))?;
    for job in jobs {
        let row = measure(job, &python, machine.trim())?;
        print!("{}: {:.3e} s", row.description, row.seconds);
        match row.ratio {
            Some(ratio) => println!(", {ratio:.1} times as fast as {}", row.peer),
            None => println!(),
        }
        store(row)?;
    }
    for table in TABLES.into_iter().filter(|table| is_wanted(table)) {
        store_table(table, any_python)?;
    }
    println!("The times are stored, and `cargo xtask docs` writes them into the manual.");
    Ok(())
}

fn store_table(name: &str, python: &Path) -> Result<()> {
    let mut script = Command::new(python);
    script.arg(root().join("bench/interfaces.py")).arg(name);
    script.env("XLRIS", built("xlris")?).env("XLRIS_BENCH", built("examples/bench")?);
    let table = output(script.envs(ONE_THREAD))?;
    print!("{table}");
    let folder = root().join(format!("docs/results/bench-{name}"));
    std::fs::create_dir_all(&folder)?;
    Ok(std::fs::write(folder.join(TABLE), table)?)
}

/// Replaces the job's row of the stored table.
fn store(new: BenchRow) -> Result<()> {
    let path = root().join("docs/results/bench").join(TABLE);
    let mut rows: Vec<BenchRow> =
        csv::Reader::from_path(&path)?.deserialize().collect::<Result<_, _>>()?;
    rows.retain(|row| row.job != new.job);
    rows.push(new);
    let mut writer = csv::Writer::from_path(&path)?;
    for (job, ..) in JOBS {
        if let Some(row) = rows.iter().find(|row| row.job == *job) {
            writer.serialize(row)?;
        }
    }
    Ok(writer.flush()?)
}

fn measure((job, description, peer): Benchmark, python: &Path, machine: &str) -> Result<BenchRow> {
    let script = |name: &str| time(Command::new(python).arg(root().join(name)).arg(job));
    let mut ours = Vec::new();
    let mut theirs = Vec::new();
    let mut ratios = Vec::new();
    let mut shares = Vec::new();
    for _ in 0..ROUNDS {
        let own = time_own(job)?;
        ours.push(own.seconds);
        if own.operations > 0.0 {
            shares.push(own.flops() / time_own("peak")?.flops());
        }
        let other = match peer {
            Torch => script("bench/torch_peers.py")?,
            Numpy => script("bench/numpy_peers.py")?,
            Own(other, _) => time_own(other)?,
            Alone => continue,
        };
        theirs.push(other.seconds);
        ratios.push(other.seconds / own.seconds);
    }
    let peer = match peer {
        Torch => "PyTorch",
        Numpy => "numpy",
        Own(_, name) => name,
        Alone => "",
    };
    let median = |values: &[f64]| (!values.is_empty()).then(|| median(values) as f32);
    Ok(BenchRow {
        job: job.to_owned(),
        description: description.to_owned(),
        seconds: median(&ours).unwrap_or_default(),
        peer: peer.to_owned(),
        peer_seconds: median(&theirs),
        ratio: median(&ratios),
        share_of_peak: median(&shares),
        machine: machine.to_owned(),
    })
}

fn time_own(job: &str) -> Result<JobOutput> {
    time(cargo("run").args(["--quiet", "--release", "--example", "bench", job]).current_dir(root()))
}

fn time(command: &mut Command) -> Result<JobOutput> {
    let text = output(command.envs(ONE_THREAD))?;
    let mut numbers = text.split_whitespace().map_while(|word| word.parse().ok());
    let seconds = numbers.next().with_context(|| format!("a job printed `{text}`"))?;
    Ok(JobOutput { seconds, operations: numbers.next().unwrap_or(0.0) })
}
