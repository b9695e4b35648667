//! Studies, from their text to their tables.

mod figures;
mod gains;
mod reading;
mod running;

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;

use xlris_study::{Cache, Metric, Registry, Results, Runner, Silent, Study};

const SMALL: &str = "[scenario]\npreset = 'paper-spacings'\nsurface = { columns = 8, rows = 4 }\nusers = { step_m = 10 }\n";

fn parse(text: &str) -> xlris_study::Result<Study> {
    Study::parse(text, Path::new("study.toml"), &Registry::default())
}

fn run_in(cache: &Path, threads: usize, text: &str) -> Results {
    let study = parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    Runner::new(Cache::new(cache), NonZero::new(threads), Arc::new(Silent))
        .unwrap()
        .run(&study)
        .unwrap()
}

fn run(text: &str) -> Results {
    run_in(tempfile::tempdir().unwrap().path(), 2, text)
}

fn means(results: &Results, metric: Metric) -> Vec<f64> {
    results.rows.iter().map(|row| row.outcome.estimate(metric).unwrap().mean).collect()
}
