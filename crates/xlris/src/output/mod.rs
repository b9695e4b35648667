//! Results into files.

mod charts;
mod folder;

use std::path::Path;

use anyhow::{Context, Result};
pub(crate) use charts::{Drawing, SNR_NOTE, axis_label};
pub(crate) use folder::Folder;
use xlris_report::{Cell, Table};
use xlris_study::Value;

/// A study's table as the report takes it.
pub(crate) fn report_table(table: &xlris_study::Table) -> Table {
    Table {
        columns: table.columns.clone(),
        rows: table.rows.iter().map(|row| row.iter().map(cell).collect()).collect(),
    }
}

pub(crate) fn cell(value: &Option<Value>) -> Cell {
    match value {
        None => Cell::empty(),
        Some(Value::Float(number)) => Cell::number(*number),
        Some(Value::Integer(number)) => Cell::Number(number.to_string()),
        Some(Value::String(text)) => Cell::text(text),
        Some(other) => Cell::text(other.to_string()),
    }
}

/// Has `write` fill a temporary file, which then takes the place of `path` in one step.
pub(crate) fn replace(path: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let attempt = || {
        let folder = std::path::absolute(path)?.with_file_name("");
        std::fs::create_dir_all(&folder)?;
        // Made by hand, so that it gets the permissions of any other new file.
        let partial = tempfile::Builder::new()
            .prefix(".xlris-")
            .make_in(folder, |path| std::fs::File::create_new(path))?;
        write(partial.path())?;
        partial.as_file().sync_all()?;
        partial.persist(path)?;
        anyhow::Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// The command that is running, as a shell would take it.
pub(crate) fn command_line() -> String {
    let words = std::env::args_os().skip(1).map(|word| shell_word(&word.to_string_lossy()));
    ["xlris".to_owned()].into_iter().chain(words).collect::<Vec<_>>().join(" ")
}

/// Any text as one word of a POSIX shell.
pub(crate) fn shell_word(text: &str) -> String {
    let is_plain = !text.is_empty()
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_./".contains(letter));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
