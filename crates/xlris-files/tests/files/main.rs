//! Recordings, channels and codebooks as people really save them.

mod arrays;
mod channels;
mod codebooks;
mod logs;
mod names;
mod paths;
mod random_tables;
mod stated;
mod tables;

use std::io::{Cursor, Write};
use std::path::Path;

use npyz::{AutoSerialize, Order, WriterBuilder};
use tempfile::TempDir;
use xlris_files::export::{Format, NamedArray};
use xlris_files::{LoadReport, Orientation, Playback, RecordingConfig, Unit};
use xlris_geometry::{Cascade, Grid, Layout, Point, Span, Surface};

const MEMORY_BYTES: f64 = 1e9;

type Sweeps = Vec<Vec<f32>>;

/// A room before a surface.
fn layout_of(surface: Surface) -> Layout {
    let grid =
        Grid::cartesian(Span::between(-1.0, 1.0), Span::between(1.0, 2.0), Span::at(-0.6), 0.1);
    Layout::new(surface, Point::new(-1.0, 1.5, 0.3), grid.unwrap(), Cascade::Sum).unwrap()
}

/// A table of sweeps, with every other key left out.
fn table_keys(file: &str, unit: Unit, codewords: Orientation) -> RecordingConfig {
    let keys = serde_json::json!({ "file": file, "unit": unit, "codewords": codewords });
    serde_json::from_value(keys).unwrap()
}

fn dbm(codewords: Orientation) -> RecordingConfig {
    table_keys("a.csv", Unit::Dbm, codewords)
}

/// A new folder with one file.
fn folder_with(file: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(file), bytes).unwrap();
    folder
}

/// The sweeps in the file's order, which the default split deals out in turn.
fn load(config: &RecordingConfig, bytes: impl AsRef<[u8]>) -> Result<(Sweeps, LoadReport), String> {
    let loaded =
        config.load(folder_with(&config.file, bytes).path(), &Playback::default(), MEMORY_BYTES);
    let (recording, report) = loaded.map_err(|error| error.problem)?;
    let training = recording.training();
    let test = recording.test();
    let count = training.len() + test.len();
    let sweeps = (0..count).map(|sweep| [training, test][sweep % 2][sweep / 2].clone());
    Ok((sweeps.collect(), report))
}

fn sweeps(config: &RecordingConfig, bytes: impl AsRef<[u8]>) -> Result<Sweeps, String> {
    load(config, bytes).map(|(sweeps, _)| sweeps)
}

fn milliwatts(dbm: f64) -> f32 {
    10f64.powf(dbm / 10.0) as f32
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, String>, message: &str) {
    assert!(outcome.as_ref().is_err_and(|it| it.contains(message)), "{message:?} in {outcome:?}");
}

fn text_of(rows: &[Vec<String>], separator: &str) -> String {
    rows.iter().map(|row| row.join(separator) + "\n").collect()
}

fn transposed<T: Clone>(rows: &[Vec<T>]) -> Vec<Vec<T>> {
    (0..rows[0].len()).map(|column| rows.iter().map(|row| row[column].clone()).collect()).collect()
}

fn npy<T: AutoSerialize>(
    shape: &[u64],
    order: Order,
    values: impl IntoIterator<Item = T>,
) -> Vec<u8> {
    let mut bytes = Vec::new();
    let options = npyz::WriteOptions::new().default_dtype().shape(shape).order(order);
    let mut writer = options.writer(&mut bytes).begin_nd().unwrap();
    writer.extend(values).unwrap();
    writer.finish().unwrap();
    bytes
}

fn npz(arrays: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, bytes) in arrays {
        archive.start_file(format!("{name}.npy"), stored).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn exported(format: Format, arrays: &[NamedArray]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("export");
    format.write(&path, arrays).unwrap();
    std::fs::read(path).unwrap()
}
