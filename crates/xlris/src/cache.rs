//! `xlris cache`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use indicatif::DecimalBytes;
use xlris_report::{Cell, Table};
use xlris_study::{Cache, EntryKind};

use crate::machine::parse_gigabytes;

/// In the order in which they are trimmed: what is cheapest to make again comes first.
const KINDS: [(EntryKind, &str); 4] = [
    (EntryKind::Scores, "scores"),
    (EntryKind::Dataset, "datasets"),
    (EntryKind::Checkpoint, "checkpoints"),
    (EntryKind::Model, "models"),
];

#[derive(Args)]
pub(crate) struct CacheOptions {
    /// The cache's folder
    #[arg(long, value_name = "DIR", env = "XLRIS_CACHE", default_value = "xlris-cache")]
    cache: PathBuf,
    /// Remove scores and then datasets, the oldest first, until the cache takes at most this much
    #[arg(long, value_name = "GB", value_parser = parse_gigabytes)]
    trim: Option<f64>,
    /// If that is not enough, remove checkpoints and trained models too
    #[arg(long, requires = "trim")]
    models: bool,
}

pub(crate) fn show_and_trim(options: &CacheOptions) -> Result<String> {
    let cache = Cache::new(&options.cache);
    let mut text = String::new();
    if let Some(gigabytes) = options.trim {
        let freed = trim(&cache, (gigabytes * 1e9) as u64, options.models)?;
        text = format!("Removed {}. ", DecimalBytes(freed));
    }
    let mut rows = Vec::new();
    for (kind, name) in KINDS {
        let entries = cache.entries(kind)?;
        let bytes = DecimalBytes(entries.iter().map(|entry| entry.bytes).sum());
        let files = entries.len().to_string();
        rows.push(vec![Cell::text(name), Cell::Number(files), Cell::Number(bytes.to_string())]);
    }
    let table = Table::new(&["kind", "files", "size"], rows);
    Ok(format!("{text}The cache {} holds:\n{table}", options.cache.display()))
}

/// Gives the bytes that it has freed.
fn trim(cache: &Cache, most_bytes: u64, with_models: bool) -> Result<u64> {
    let mut held = 0;
    let mut removable = Vec::new();
    for (kind, _) in KINDS {
        let entries = cache.entries(kind)?;
        held += entries.iter().map(|entry| entry.bytes).sum::<u64>();
        if with_models || matches!(kind, EntryKind::Scores | EntryKind::Dataset) {
            removable.extend(entries);
        }
    }
    let mut freed = 0;
    for entry in removable {
        if held - freed <= most_bytes {
            break;
        }
        entry.remove()?;
        freed += entry.bytes;
    }
    Ok(freed)
}
