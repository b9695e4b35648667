//! Some columns of a text file, chosen by name or by index.

use std::fmt;
use std::path::Path;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::cell::{CellValue, is_unit};
use super::rows::{TextRow, for_each_row};
use crate::input::{FileError, InputFile};
use crate::load::quoted;

/// A column of a text file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum TextColumn {
    /// Counted from 0.
    Index(usize),
    /// As in the header, but for letter case, spaces and underscores.
    Name(String),
}

impl TextColumn {
    fn find(&self, header: &TextRow) -> Option<usize> {
        match self {
            Self::Index(index) => Some(*index),
            Self::Name(name) => {
                let name = simplified(name);
                header.fields.iter().position(|field| simplified(field) == name)
            }
        }
    }
}

impl fmt::Display for TextColumn {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Index(index) => write!(f, "{index}"),
            Self::Name(name) => write!(f, "`{name}`"),
        }
    }
}

impl<'de> Deserialize<'de> for TextColumn {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(ColumnVisitor)
    }
}

struct ColumnVisitor;

impl Visitor<'_> for ColumnVisitor {
    type Value = TextColumn;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a column's name, or its index from 0")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<TextColumn, E> {
        Ok(TextColumn::Name(name.to_owned()))
    }

    fn visit_i64<E: de::Error>(self, index: i64) -> Result<TextColumn, E> {
        let index = usize::try_from(index)
            .map_err(|_| E::invalid_value(de::Unexpected::Signed(index), &self))?;
        Ok(TextColumn::Index(index))
    }
}

/// A name in lower case, without its spaces and underscores.
pub fn simplified(name: &str) -> String {
    name.to_lowercase().replace(|letter: char| letter == '_' || letter.is_whitespace(), "")
}

/// Visits each row of data, with the places of `columns` in it.
///
/// The data starts below the first row that has all the names, or without names at the first number
/// in one of the columns. Comments, empty rows, rows of units and repeated headers are passed over.
pub fn for_each_record(
    input: InputFile,
    columns: &[TextColumn],
    header_rows: Option<usize>,
    mut visit: impl FnMut(&TextRow, &[usize]) -> Result<(), String>,
) -> Result<(), String> {
    let is_named = columns.iter().any(|column| matches!(column, TextColumn::Name(_)));
    let mut header: Vec<String> = Vec::new();
    let mut found: Option<Vec<usize>> = None;
    let mut is_present = vec![false; columns.len()];
    for_each_row(input, |row| {
        let is_heading = row.is_comment || header_rows.is_some_and(|count| row.line <= count);
        if found.is_none() {
            let places: Vec<usize> = columns.iter().filter_map(|column| column.find(row)).collect();
            let has_data = |&place: &usize| {
                let cell = row.fields.get(place).map(|field| CellValue::parse(field));
                matches!(cell, Some(CellValue::Number(_) | CellValue::Missing))
            };
            if is_named || is_heading || !places.iter().any(has_data) {
                header = row.fields.iter().map(|&field| field.to_owned()).collect();
                for (column, is_present) in columns.iter().zip(&mut is_present) {
                    *is_present |= is_named && column.find(row).is_some();
                }
                if is_named && places.len() == columns.len() {
                    found = Some(places);
                }
                return Ok(());
            }
            found = Some(places);
        }
        let is_units = row.fields.iter().all(|field| ["", "-"].contains(field) || is_unit(field));
        match &found {
            Some(places) if !(is_heading || is_units || row.fields == header) => visit(row, places),
            _ => Ok(()),
        }
    })?;
    if found.is_some() {
        return Ok(());
    }
    let absent = is_present.iter().position(|is_present| !is_present).unwrap_or(0);
    Err(format!("has no column {}", columns[absent]))
}

/// The numbers below the header `name` of a CSV file.
pub fn named_column(path: &Path, name: &str) -> Result<Vec<f64>, FileError> {
    let input = InputFile { folder: Path::new(""), name: path };
    let mut values = Vec::new();
    let read = for_each_numbers(input, [name], "", |[number], _| {
        values.push(number);
        Ok(())
    });
    read.map_err(|problem| FileError { path: path.to_owned(), problem })?;
    Ok(values)
}

/// Visits the numbers that each row has below the headers `names`, with what words a number's place.
///
/// The `unit` may follow each number, and may stand in a row of its own.
pub fn for_each_numbers<const N: usize>(
    input: InputFile,
    names: [&str; N],
    unit: &str,
    mut visit: impl FnMut([f64; N], &dyn Fn(usize) -> String) -> Result<(), String>,
) -> Result<(), String> {
    let columns = names.map(|name| TextColumn::Name(name.to_owned()));
    for_each_record(input, &columns, None, |row, places| {
        let field = |column: usize| row.fields.get(places[column]).copied().unwrap_or_default();
        let place = |column: usize| format!("{} (`{}`)", row.place(places[column]), names[column]);
        let names_the_unit = |column| field(column).trim_matches(['[', ']', '(', ')']) == unit;
        if !unit.is_empty() && (0..N).all(names_the_unit) {
            return Ok(());
        }
        let mut numbers = [0.0; N];
        for (column, number) in numbers.iter_mut().enumerate() {
            let digits = field(column).strip_suffix(unit).unwrap_or(field(column)).trim_end();
            *number = CellValue::parse(digits).number().ok_or_else(|| {
                format!("{} is not a number: {}", place(column), quoted(field(column)))
            })?;
        }
        visit(numbers, &place)
    })
}
