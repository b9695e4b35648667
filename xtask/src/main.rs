//! The repository's own commands. They drive cargo, and so build nothing twice.

mod bench;
mod cargo;
mod docs;
mod files;
mod results;
mod tidy;

use anyhow::Result;

use self::cargo::{cargo, finish, paper_cache};

const USAGE: &str = "\
Usage: cargo xtask COMMAND

  reproduce [OPTIONS]  redraw the paper's figures and judge its claims (see --help)
  dataset [OPTIONS]    only label the samples that they need
  train [OPTIONS]      only train the networks that they need
  test [ARGUMENTS]     run the tests; the arguments go to `cargo test`
  bench [JOB...]       time xlris beside numpy and PyTorch, and store the times
  results [NAME...]    run the studies behind the manual, and store their results
      --check          replay a short form of each instead, and compare it with what is stored
      --full           the same at full size, which also prints their tables
  docs [--check]       write the manual's generated parts, or fail where they are stale
  tidy                 check the crates' edges, features and licences, and the files' style";

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let command = arguments.next().unwrap_or_default();
    let rest: Vec<String> = arguments.collect();
    match command.as_str() {
        "reproduce" => reproduce(&[], &rest),
        "dataset" => reproduce(&["--until", "dataset"], &rest),
        "train" => reproduce(&["--until", "training"], &rest),
        "test" => finish(cargo("test").arg("--release").args(rest)),
        "bench" => bench::bench(&rest),
        "results" => results::results(&rest),
        "docs" => docs::docs(&rest),
        "tidy" => tidy::tidy(),
        "help" | "--help" | "-h" => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            std::process::exit(2)
        }
    }
}

fn reproduce(own_options: &[&str], users_options: &[String]) -> Result<()> {
    let mut xlris = cargo("run");
    xlris.args(["--release", "--bin", "xlris", "--", "reproduce"]);
    finish(xlris.args(own_options).args(users_options).env("XLRIS_CACHE", paper_cache()))
}
