//! The repository's own commands. They drive cargo, and so build nothing twice.

mod bench;
mod tidy;

use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

const USAGE: &str = "\
Usage: cargo xtask COMMAND

  reproduce [OPTIONS]  redraw the paper's figures and judge its claims (see --help)
  dataset [OPTIONS]    only label the samples that they need
  train [OPTIONS]      only train the networks that they need
  test [ARGUMENTS]     run the tests; the arguments go to `cargo test`
  bench [JOB...]       time xlris beside numpy and PyTorch
  tidy                 check which crate may use which";

fn main() -> Result<ExitCode> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (command, rest) =
        arguments.split_first().map_or(("", &[][..]), |(command, rest)| (command.as_str(), rest));
    let reproduce = |options: &[&str]| {
        let mut xlris = cargo("run");
        xlris.args(["--release", "--bin", "xlris", "--", "reproduce"]).args(options).args(rest);
        finish(xlris.env(
            "XLRIS_CACHE",
            std::env::var_os("XLRIS_CACHE").unwrap_or(root().join("datasets").into()),
        ))
    };
    match command {
        "reproduce" => reproduce(&[]),
        "dataset" => reproduce(&["--until", "dataset"]),
        "train" => reproduce(&["--until", "training"]),
        "test" => finish(cargo("test").arg("--release").args(rest)),
        "bench" => bench::bench(rest).map(|()| ExitCode::SUCCESS),
        "tidy" => tidy::tidy().map(|()| ExitCode::SUCCESS),
        "help" | "--help" | "-h" => {
            println!("{USAGE}");
            Ok(ExitCode::SUCCESS)
        }
        _ => {
            eprintln!("{USAGE}");
            Ok(ExitCode::from(2))
        }
    }
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}

fn cargo(subcommand: &str) -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args([subcommand, "--manifest-path"]).arg(root().join("Cargo.toml"));
    // cargo sets these for xtask, and a build script that watches one would run again for the change.
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("CARGO_PKG_"))
    {
        cargo.env_remove(name);
    }
    cargo
}

/// Hands this process over to `command` where the system can, so that Ctrl-C reaches only that.
fn finish(command: &mut Command) -> Result<ExitCode> {
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(command)).context("cannot start cargo");
    #[cfg(not(unix))]
    Ok(ExitCode::from(command.status().context("cannot start cargo")?.code().unwrap_or(1) as u8))
}

/// What a command prints, if it succeeds.
fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stderr(std::process::Stdio::inherit())
        .output()
        .with_context(|| format!("cannot start {:?}", command.get_program()))?;
    anyhow::ensure!(output.status.success(), "{:?} failed", command.get_program());
    Ok(String::from_utf8(output.stdout)?)
}
