//! The study's own text again, with every default written out.
//!
//! Keys are only added, so the lists keep their order, which is that of the rows.

use std::path::Path;

use toml::{Table, Value};
use toml_edit::{DocumentMut, Item, TableLike};

use super::directories::Directories;
use crate::document::Fault;

/// The values that all variants of one table have in common.
#[derive(Default)]
pub(super) struct Defaults(Option<Table>);

impl Defaults {
    pub fn keep_common(&mut self, variant: Table) {
        match &mut self.0 {
            Some(common) => intersect(common, &variant),
            None => self.0 = Some(variant),
        }
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0.iter().flatten()
    }
}

fn intersect(common: &mut Table, variant: &Table) {
    common.retain(|key, value| match (value, variant.get(key)) {
        (Value::Table(inner), Some(Value::Table(other))) => {
            intersect(inner, other);
            true
        }
        (value, other) => Some(&*value) == other,
    });
}

/// `text` with the defaults of its `head` and of each `[[scheme]]`. With `directories`, its
/// `directory` becomes absolute, so that the study runs from any folder.
pub(super) fn resolved_text(
    text: &str,
    head: &Defaults,
    schemes: &[Defaults],
    directories: Option<&Directories>,
) -> Result<String, Fault> {
    let mut document: DocumentMut = text.parse().map_err(|cause: toml_edit::TomlError| {
        let offset = cause.span().map_or(0, |span| span.start);
        Fault::at(offset, format!("this is not TOML: {}", cause.message()))
    })?;
    keep_opening_comment_on_top(&mut document);
    for (key, _) in head.entries().filter(|(_, value)| value.is_table()) {
        document.entry(key).or_insert_with(toml_edit::table);
    }
    fill_table(document.as_item_mut(), head.entries());
    for (number, defaults) in schemes.iter().enumerate() {
        fill_table(&mut document["scheme"][number], defaults.entries());
    }
    if let Some(directories) = directories {
        let written = document.entry("directory").or_insert(toml_edit::value(""));
        if let Some(value) = written.as_value_mut() {
            make_absolute(value, directories);
        }
    }
    Ok(document.to_string())
}

/// A comment above a file's first table belongs to that table, and new keys would go above it.
fn keep_opening_comment_on_top(document: &mut DocumentMut) {
    if !document.get_values().is_empty() {
        return;
    }
    let first = match document.iter_mut().next() {
        Some((_, Item::Table(table))) => Some(table),
        Some((_, Item::ArrayOfTables(tables))) => tables.get_mut(0),
        _ => None,
    };
    let Some(decor) = first.map(toml_edit::Table::decor_mut) else { return };
    let comment = decor.prefix().cloned().unwrap_or_default();
    decor.set_prefix("\n");
    document.decor_mut().set_prefix(comment);
}

/// A list of tables is left as it is: its items need not share a default.
fn fill_table<'a>(written: &mut Item, defaults: impl Iterator<Item = (&'a String, &'a Value)>) {
    let Some(written) = written.as_table_like_mut() else { return };
    for (key, value) in defaults {
        match (written.get_mut(key), value) {
            (Some(inner), Value::Table(defaults)) => fill_table(inner, defaults.iter()),
            (Some(_), _) => {}
            (None, _) => {
                trim_last_value(written);
                written.insert(key, value.to_string().parse().expect("a value prints as TOML"));
            }
        }
    }
}

/// The space before an inline table's brace would stand before the next comma.
fn trim_last_value(table: &mut dyn TableLike) {
    if let Some((_, Item::Value(last))) = table.iter_mut().last()
        && last.decor().suffix().and_then(|suffix| suffix.as_str()) == Some(" ")
    {
        last.decor_mut().set_suffix("");
    }
}

fn make_absolute(value: &mut toml_edit::Value, directories: &Directories) {
    if let Some(items) = value.as_array_mut() {
        for item in items.iter_mut() {
            make_absolute(item, directories);
        }
        return;
    }
    // A folder that is named like a date may stand without quotes.
    let date = value.as_datetime().map(ToString::to_string);
    let Some(written) = value.as_str().or(date.as_deref()) else { return };
    let absolute = directories.absolute(Path::new(written)).to_string_lossy().into_owned();
    let decor = value.decor().clone();
    *value = absolute.into();
    *value.decor_mut() = decor;
}
