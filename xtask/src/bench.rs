//! Each job beside its peer, in turns, on one thread.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{cargo, output, root};

const ROUNDS: usize = 3;
const INSTALL: &str =
    "python3 -m venv target/bench && target/bench/bin/pip install -r bench/requirements.txt";

#[derive(Clone, Copy)]
enum Peer {
    Torch,
    Numpy,
    /// Another job of xlris's.
    Own(&'static str),
    None,
}

/// Name, description and peer.
const JOBS: [(&str, &str, Peer); 10] = [
    ("resnet18-15x20", "ResNet-18 training, 15 × 20, a sample", Peer::Torch),
    ("resnet18-16x32", "ResNet-18 training, 16 × 32, a sample", Peer::Torch),
    ("resnet50", "ResNet-50 training, 15 × 20, a sample", Peer::Torch),
    ("inference", "one user through the x and y networks", Peer::Torch),
    ("samples", "20,000 labelled samples", Peer::Numpy),
    ("sweep", "a sweep study, 2,000 users at 7 SNRs", Peer::Numpy),
    ("bayes", "`bayes`, 2,000 users, 16 pilots", Peer::Numpy),
    ("two-threads", "a whole study on two threads", Peer::Own("one-thread")),
    ("decision", "one `bayes` decision, 512 elements", Peer::None),
    ("decision-tenfold", "one `bayes` decision, 5,120 elements", Peer::None),
];

pub fn bench(names: &[String]) -> Result<()> {
    let known: Vec<&str> = JOBS.iter().map(|(name, ..)| *name).collect();
    ensure!(
        names.iter().all(|name| known.contains(&name.as_str())),
        "the jobs are {}",
        known.join(", ")
    );
    let python = std::env::var_os("XLRIS_BENCH_PYTHON")
        .map_or(root().join("target/bench/bin/python"), PathBuf::from);
    let jobs =
        || JOBS.iter().filter(|(name, ..)| names.is_empty() || names.iter().any(|own| own == name));
    ensure!(
        python.exists() || jobs().all(|job| matches!(job.2, Peer::Own(_) | Peer::None)),
        "the peers are not installed: run\n    {INSTALL}"
    );
    output(cargo("build").args(["--release", "--example", "bench"]))?;
    let own =
        |job: &str| measure(cargo("run").args(["--quiet", "--release", "--example", "bench", job]));
    let script = |file: &str, job: &str| {
        measure(Command::new(&python).arg(root().join("bench").join(file)).arg(job))
    };

    println!("| job | xlris | peer | ratio | share of the peak |\n|---|---:|---:|---:|---:|");
    let mut peaks = Vec::new();
    for &(name, description, peer) in jobs() {
        let (mut ours, mut theirs, mut ratios, mut shares) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let ((peak_seconds, peak_operations), (seconds, operations)) =
                (own("peak")?, own(name)?);
            let other = match peer {
                Peer::Torch => Some(script("torch_peers.py", name)?.0),
                Peer::Numpy => Some(script("numpy_peers.py", name)?.0),
                Peer::Own(other) => Some(own(other)?.0),
                Peer::None => None,
            };
            peaks.push(peak_operations / peak_seconds);
            ours.push(seconds);
            theirs.extend(other);
            ratios.extend(other.map(|other| other / seconds));
            shares.extend(
                (operations > 0.0).then(|| operations / seconds * peak_seconds / peak_operations),
            );
        }
        let peer = match peer {
            Peer::Torch => "PyTorch",
            Peer::Numpy => "numpy",
            Peer::Own(_) | Peer::None => "one thread",
        };
        let cell = |values: Vec<f64>, write: &dyn Fn(f64) -> String| {
            median(values).map(write).unwrap_or_default()
        };
        let (ours, theirs) = (
            cell(ours, &duration),
            cell(theirs, &|seconds| format!("{peer} {}", duration(seconds))),
        );
        let (ratio, share) = (
            cell(ratios, &|ratio| format!("{ratio:.1}×")),
            cell(shares, &|share| format!("{:.0}%", 100.0 * share)),
        );
        println!("| {description} | {ours} | {theirs} | {ratio} | {share} |");
    }
    println!(
        "\nMedians of {ROUNDS} rounds. One core's matrix products peak at {:.0} GFLOP/s.",
        median(peaks).unwrap_or(0.0) / 1e9
    );
    Ok(())
}

/// The one or two numbers that a job prints.
fn measure(command: &mut Command) -> Result<(f64, f64)> {
    let text = output(
        command.envs(
            ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "CANDLE_NUM_THREADS"]
                .map(|name| (name, "1")),
        ),
    )?;
    let mut numbers = text.split_whitespace().map_while(|word| word.parse().ok());
    Ok((
        numbers.next().with_context(|| format!("a job printed `{text}`"))?,
        numbers.next().unwrap_or(0.0),
    ))
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

fn duration(seconds: f64) -> String {
    if seconds < 0.1 { format!("{:.2} ms", seconds * 1e3) } else { format!("{seconds:.2} s") }
}
