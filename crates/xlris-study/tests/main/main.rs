//! Studies, from their text to their tables.

mod band;
mod baselines;
mod cached_scores;
mod channel_model;
mod estimates;
mod figures;
mod gains;
mod keys;
mod map;
mod memory;
mod models;
mod motion;
mod numbers;
mod outside;
mod paper_readings;
mod precoding;
mod reading;
mod running;
mod scores;
mod sweeps;
mod timing;

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;

use xlris_study::{Cache, Column, Metric, Registry, Results, Runner, Silent, Study, Value};

/// 32 elements and 10 × 6 codewords.
const SMALL: &str = "[scenario]
preset = 'paper-spacings'
surface = { columns = 8, rows = 4 }
users = { step_m = 10 }
";

fn parse(text: &str) -> xlris_study::Result<Study> {
    Study::parse(text, Path::new("study.toml"), &Registry::default())
}

fn refusal(text: &str) -> String {
    parse(text).err().unwrap_or_else(|| panic!("accepted:\n{text}")).to_string()
}

fn runner(cache: &Path, threads: usize) -> Runner {
    Runner::new(Cache::new(cache), NonZero::new(threads), Arc::new(Silent)).unwrap()
}

fn run_in(cache: &Path, threads: usize, text: &str) -> Results {
    let study = parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    runner(cache, threads).run(&study).unwrap()
}

fn run(text: &str) -> Results {
    run_in(tempfile::tempdir().unwrap().path(), 2, text)
}

fn means(results: &Results, metric: Metric) -> Vec<f64> {
    results.rows.iter().map(|row| row.outcome.estimate(metric).unwrap().mean).collect()
}

/// Each column's name and cells.
type Cells = Vec<(String, Vec<Option<Value>>)>;

fn cells<R>(columns: Vec<Column<R>>, rows: &[R]) -> Cells {
    let mut cells = Vec::new();
    for column in columns {
        cells.push((column.name.clone(), rows.iter().map(|row| column.cell(row)).collect()));
    }
    cells
}

/// What `results.csv` gets.
fn table(results: &Results) -> Cells {
    cells(results.columns(), &results.rows)
}

/// The columns of the keys that vary, each as `name: first second …`.
fn key_columns(results: &Results) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, cells) in cells(results.key_columns(), &results.rows) {
        let shown = |cell: &Option<Value>| cell.as_ref().map_or("-".to_owned(), Value::to_string);
        lines.push(format!("{name}: {}", cells.iter().map(shown).collect::<Vec<_>>().join(" ")));
    }
    lines
}
