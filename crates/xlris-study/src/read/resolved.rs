//! The study again, with every default written out.

use std::fmt::Write;

use toml::{Table, Value};

/// The version of the study file's format.
pub(super) const FORMAT: u32 = 1;

/// Adds to `written` the keys that have one value in all of `variants`.
pub(super) fn fill(written: &mut Table, variants: &[&Table]) {
    for (key, value) in variants.first().copied().into_iter().flatten() {
        let values: Vec<&Value> = variants.iter().filter_map(|variant| variant.get(key)).collect();
        let in_all = values.len() == variants.len();
        if in_all && value.is_table() {
            if let Value::Table(inner) = written.entry(key).or_insert(Table::new().into()) {
                fill(
                    inner,
                    &values.iter().filter_map(|value| value.as_table()).collect::<Vec<_>>(),
                );
            }
        } else if in_all && values.iter().all(|other| *other == value) {
            written.entry(key).or_insert(value.clone());
        }
    }
}

/// Keeps the keys in their order, which is the order of the variants.
pub(super) fn to_text(study: &Table) -> String {
    let sections = |value: &Value| match value {
        Value::Table(table) => Some(vec![table.clone()]),
        Value::Array(items) => items.iter().map(|item| item.as_table().cloned()).collect(),
        _ => None,
    };
    let mut text = String::new();
    let assign = |text: &mut String, key: &str, value: &Value| {
        let is_bare = key.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        let _ = writeln!(
            text,
            "{} = {value}",
            if is_bare { key.to_owned() } else { Value::from(key).to_string() }
        );
    };
    for (key, value) in study.iter().filter(|(_, value)| sections(value).is_none()) {
        assign(&mut text, key, value);
    }
    for (name, value) in study {
        for table in sections(value).unwrap_or_default() {
            let _ = if value.is_array() {
                writeln!(text, "\n[[{name}]]")
            } else {
                writeln!(text, "\n[{name}]")
            };
            table.iter().for_each(|(key, value)| assign(&mut text, key, value));
        }
    }
    text
}
