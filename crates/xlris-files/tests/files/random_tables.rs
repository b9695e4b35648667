//! Random tables with random labels: each reads back exactly, or is refused with a key that makes
//! it do so.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use xlris_files::{Orientation, RecordingConfig, Unit};

use crate::{Sweeps, milliwatts, sweeps, table_keys, text_of, transposed};

const TABLES: u64 = 1000;

struct Table {
    config: RecordingConfig,
    text: String,
    expected: Sweeps,
    /// Whether all its labels are of the kinds that the manual says are passed over.
    is_ordinary: bool,
}

/// A line of labels for sweeps or for codewords: its name and its cells.
type Line = (&'static str, Vec<String>);

fn pick<T: Copy>(rng: &mut ChaCha8Rng, choices: &[T]) -> T {
    choices[rng.random_range(0..choices.len())]
}

/// Sweeps × codewords as they are printed: a lobe over a noisy floor, at a level for each sweep.
fn readings(rng: &mut ChaCha8Rng, unit: Unit) -> Vec<Vec<f64>> {
    let codewords = rng.random_range(6..24);
    let steps_per_db = pick(rng, &[1.0, 2.0, 100.0]);
    let mut sweeps = Vec::new();
    for _ in 0..rng.random_range(6..24) {
        let peak = rng.random_range(0.0..codewords as f64);
        let floor = rng.random_range(-82.0..-74.0);
        let mut sweep = Vec::new();
        for codeword in 0..codewords {
            let lobe = 25.0 * (-(codeword as f64 - peak).powi(2) / 3.0).exp();
            let dbm: f64 = floor + lobe + rng.random_range(-2.0..2.0);
            let dbm = (dbm * steps_per_db).round() / steps_per_db;
            sweep.push(if unit == Unit::Dbm { dbm } else { milliwatts(dbm).into() });
        }
        sweeps.push(sweep);
    }
    sweeps
}

/// Words or an index, or in a table that is not ordinary also angles.
fn plain_labels(rng: &mut ChaCha8Rng, count: usize, is_ordinary: bool) -> Line {
    let kind = rng.random_range(0..if is_ordinary { 3 } else { 4 });
    let label = |line: usize| match kind {
        0 => format!("p_{line}"),
        1 => line.to_string(),
        2 => (line + 1).to_string(),
        _ => (5 * line as i64 - 10).to_string(),
    };
    (pick(rng, &["", "label"]), (0..count).map(label).collect())
}

/// Numbers beside each of `lines` that are no readings.
fn stray_numbers(rng: &mut ChaCha8Rng, lines: &[Vec<f64>]) -> Line {
    let kind = rng.random_range(0..6);
    let mut values = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let greatest = line.iter().copied().fold(f64::MIN, f64::max);
        values.push(match kind {
            0 => f64::from(rng.random_range(50..400)) / 100.0,
            1 => 1.7e9 + 60.0 * index as f64,
            2 => 28.0,
            3 => 1.0 + line.iter().position(|value| *value == greatest).unwrap() as f64,
            4 => greatest,
            _ => line.iter().sum::<f64>() / line.len() as f64,
        });
    }
    let name = ["rx1_x", "Zeit", "carrier", "top1", "Máximo", "Mittelwert"][kind];
    (name, values.iter().map(f64::to_string).collect())
}

fn table(seed: u64) -> Table {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let unit = pick(rng, &[Unit::Dbm, Unit::Linear]);
    let orientation = pick(rng, &[Orientation::Rows, Orientation::Columns]);
    let by_sweep = readings(rng, unit);
    let power = |&value: &f64| if unit == Unit::Dbm { milliwatts(value) } else { value as f32 };
    let expected = by_sweep.iter().map(|sweep| sweep.iter().map(power).collect()).collect();
    let values = if orientation == Orientation::Rows { transposed(&by_sweep) } else { by_sweep };

    let mut rows: Vec<Vec<String>> =
        values.iter().map(|row| row.iter().map(f64::to_string).collect()).collect();
    let is_ordinary = rng.random_bool(0.5);
    let has_header = rng.random_bool(0.7);
    if has_header {
        rows.insert(0, plain_labels(rng, values[0].len(), is_ordinary).1);
    }
    let mut add_column = |(name, mut cells): Line, is_last: bool| {
        if has_header {
            cells.insert(0, name.to_owned());
        }
        for (row, cell) in rows.iter_mut().zip(cells) {
            row.insert(if is_last { row.len() } else { 0 }, cell);
        }
    };
    if !is_ordinary {
        add_column(stray_numbers(rng, &values), rng.random());
    }
    if rng.random() {
        add_column(plain_labels(rng, values.len(), is_ordinary), false);
    }
    let mut config = table_keys("a.csv", unit, orientation);
    if rng.random() {
        rows = transposed(&rows);
        let is_rows = orientation == Orientation::Rows;
        config.codewords = Some(if is_rows { Orientation::Columns } else { Orientation::Rows });
    }
    let separator = pick(rng, &[",", ";", "\t", "|"]);
    let mut text = text_of(&rows, separator);
    if separator == ";" {
        text = text.replace('.', ",");
    }
    text.insert_str(0, pick(rng, &["", "", "# run 7, 2024\n", "Chamber run 20\n\n"]));
    Table { config, text, expected, is_ordinary }
}

/// `config` with the setting that a message gives in backticks.
fn settled(config: &RecordingConfig, setting: &str) -> RecordingConfig {
    let mut config = config.clone();
    let (key, value) = setting.split_once(" = ").unwrap();
    let lines = || value.trim_matches('"').to_owned().try_into().ok();
    match key {
        "header_rows" => config.header_rows = value.parse().ok(),
        "label_columns" => config.label_columns = value.parse().ok(),
        "data_rows" => config.data_rows = lines(),
        "data_columns" => config.data_columns = lines(),
        _ => panic!("{key} settles no table"),
    }
    config
}

/// What the table reads as, by each way of following the refusals' advice.
fn outcomes(config: &RecordingConfig, text: &str) -> Vec<Sweeps> {
    match sweeps(config, text) {
        Ok(read) => vec![read],
        Err(problem) if problem.contains("to pass over") => {
            let settings = problem.split('`').filter(|part| part.contains(" = "));
            let settled: Vec<_> = settings.map(|setting| settled(config, setting)).collect();
            assert!(!settled.contains(config), "{problem}\n{text}");
            settled.iter().flat_map(|config| outcomes(config, text)).collect()
        }
        Err(_) => Vec::new(),
    }
}

#[test]
fn a_random_table_reads_back_exactly_or_is_refused() {
    let mut ordinary = 0;
    let mut ordinary_refused = 0;
    let mut refused = 0;
    for seed in 0..TABLES {
        let Table { config, text, expected, is_ordinary } = table(seed);
        ordinary += usize::from(is_ordinary);
        match sweeps(&config, &text) {
            Ok(read) => assert!(read == expected, "seed {seed}, {config:?}\n{text}"),
            Err(problem) => {
                refused += 1;
                ordinary_refused += usize::from(is_ordinary);
                assert!(outcomes(&config, &text).contains(&expected), "seed {seed}: {problem}");
            }
        }
    }
    assert!(100 * ordinary_refused <= ordinary, "{ordinary_refused} of {ordinary}");
    assert!(refused > 100, "only {refused} tables tried the keys");
}
