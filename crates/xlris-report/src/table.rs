//! Tables as CSV and as aligned text.

use serde::Serialize;

use crate::Error;

/// One entry of a table.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cell {
    /// A number, already written out, or nothing.
    Number(String),
    /// Words, which may be a user's.
    Text(String),
}

impl Cell {
    /// The shortest digits that read back as `value`.
    pub fn number(value: f64) -> Self {
        Self::Number(if value != 0.0 && value.abs() < 1e-5 {
            format!("{value:e}")
        } else {
            value.to_string()
        })
    }

    /// An empty cell.
    pub fn empty() -> Self {
        Self::Number(String::new())
    }

    /// Words.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    fn as_str(&self) -> &str {
        let (Self::Number(text) | Self::Text(text)) = self;
        text
    }
}

/// A header over rows of its length.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Table {
    /// The header.
    pub columns: Vec<String>,
    /// The rows.
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    /// A table of these columns and rows.
    pub fn new(columns: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) -> Self {
        Self {
            columns: columns.iter().map(|&name| name.to_owned()).collect(),
            rows: rows.into_iter().collect(),
        }
    }

    /// CSV in UTF-8. Text that a spreadsheet would run as a formula gets an apostrophe in front.
    pub fn csv(&self) -> Result<Vec<u8>, Error> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(self.columns.iter().map(|name| inert(name))).map_err(Error::new)?;
        for row in &self.rows {
            let field = |cell: &Cell| {
                if let Cell::Text(text) = cell { inert(text) } else { cell.as_str().to_owned() }
            };
            writer.write_record(row.iter().map(field)).map_err(Error::new)?;
        }
        writer.into_inner().map_err(Error::new)
    }
}

fn inert(text: &str) -> String {
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{text}", if is_formula { "'" } else { "" })
}

/// Columns aligned for a terminal: numbers to the right, words to the left.
impl std::fmt::Display for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let is_text =
            |column: usize| self.rows.iter().any(|row| matches!(row[column], Cell::Text(_)));
        let lines = || {
            [self.columns.iter().map(String::as_str).collect::<Vec<_>>()]
                .into_iter()
                .chain(self.rows.iter().map(|row| row.iter().map(Cell::as_str).collect()))
        };
        let columns: Vec<(usize, bool)> = (0..self.columns.len())
            .map(|column| {
                (
                    lines().map(|line| line[column].chars().count()).max().unwrap_or(0),
                    is_text(column),
                )
            })
            .collect();
        for line in lines() {
            let padded = line.iter().zip(&columns).map(|(text, &(width, is_text))| {
                if is_text { format!("{text:<width$}") } else { format!("{text:>width$}") }
            });
            writeln!(f, "{}", padded.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}
