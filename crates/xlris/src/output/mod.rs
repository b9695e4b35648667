//! Results into files.

mod cell;
mod charts;
mod drawing;
mod file;
mod folder;
mod guard;
mod labels;
mod manifest;
mod maps;
mod plan;
mod styles;
mod tracks;
mod trials;

pub(crate) use cell::cell;
pub(crate) use charts::{BARS_NOTE, draw, snr_note};
pub(crate) use drawing::Drawing;
pub(crate) use file::{check_unedited, create, replace};
pub(crate) use folder::Folder;
pub(crate) use guard::{guard_inputs, is_input, make_folder_of, open_to_lock};
pub(crate) use manifest::Author;
pub(crate) use maps::empty_map;
pub(crate) use plan::site_plan;
pub(crate) use tracks::draw_track;
pub(crate) use trials::TrialsCsv;
use xlris_report::Table;
use xlris_study::Column;

use crate::error::Result;

/// A study's rows as CSV.
pub(crate) fn csv<R>(columns: &[Column<R>], rows: &[R]) -> Result<Vec<u8>> {
    let header: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
    let cells = |row| columns.iter().map(|column| cell(column.cell(row))).collect::<Vec<_>>();
    Ok(Table::csv_of(&header, rows.iter().map(cells))?)
}

/// The command that is running, as a shell would take it.
pub(crate) fn command_line() -> String {
    let mut words = vec!["xlris".to_owned()];
    words.extend(std::env::args_os().skip(1).map(|word| shell_word(&word.to_string_lossy())));
    words.join(" ")
}

/// Any text as one word of a POSIX shell.
pub(crate) fn shell_word(text: &str) -> String {
    let is_plain = !text.is_empty()
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_./".contains(letter));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
