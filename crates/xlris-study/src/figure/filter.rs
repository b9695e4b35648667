//! A figure's `where`: which rows it leaves, and what still tells them apart.

use toml::{Table, Value};
use xlris_base::Invalid;

use super::axes::path_named;
use crate::parameters::{KeyNames, number};
use crate::{Case, Parameters, Row, Told};

/// The value, or the values, that each path must have. Rows without the path pass.
#[derive(Clone, Debug, Default)]
pub(crate) struct RowFilter(Vec<(String, Value)>);

impl RowFilter {
    pub fn new(table: &Table, cases: &[Case], names: &KeyNames) -> Result<Self, Invalid> {
        let mut filter = Self::default();
        for (key, wanted) in Parameters::of("", table).iter() {
            filter.0.push((path_named(key, "where", names, |_| true, &[])?, wanted.clone()));
        }
        for (path, wanted) in &filter.0 {
            let mut rows = cases.iter().flat_map(Case::rows);
            if !rows.any(|(_, row)| filter.admits(&row) && row.at(path).is_some()) {
                let key = names.short(path);
                let problem =
                    format!("leaves no row with {key} = {wanted}: give values that the study runs");
                return Err(Invalid::new("where", problem));
            }
        }
        Ok(filter)
    }

    pub fn admits(&self, row: &Row) -> bool {
        self.0.iter().all(|(path, wanted)| row.at(path).is_none_or(|own| fits(&own, wanted)))
    }

    /// A row's name in a figure. It leaves out the key that runs `along` the curve, and those that are fixed.
    /// It names a map that not all schemes have.
    pub fn label(&self, row: &Row, along: Option<&String>, names: &KeyNames) -> String {
        let mut assignments = Vec::new();
        for path in row.varied() {
            let is_fixed = self.0.iter().any(|(own, wanted)| own == path && !wanted.is_array());
            if is_fixed || along.is_some_and(|along| along == path) {
                continue;
            }
            let text = match row.at(path) {
                None => continue,
                Some(Value::String(text)) => text,
                Some(Value::Float(number)) => number.to_string(),
                Some(other) => other.to_string(),
            };
            assignments.push(format!("{} = {text}", names.short(path)));
        }
        if row.told_varies && matches!(row.told, Told::GivenMap | Told::LearnedMap | Told::Survey) {
            assignments.push(row.told.name().to_owned());
        }
        if assignments.is_empty() {
            row.scheme.clone()
        } else {
            format!("{} ({})", row.scheme, assignments.join(", "))
        }
    }
}

/// Whether a row's value is the `wanted` one, or among them.
fn fits(own: &Value, wanted: &Value) -> bool {
    let wanted_items = wanted.as_array().map_or(&[][..], Vec::as_slice);
    is_same(own, wanted) || wanted_items.iter().any(|wanted| is_same(own, wanted))
}

/// 10 and 10.0 are the same.
fn is_same(own: &Value, wanted: &Value) -> bool {
    match (own, wanted) {
        (Value::Array(own), Value::Array(wanted)) => {
            own.len() == wanted.len() && own.iter().zip(wanted).all(|(a, b)| is_same(a, b))
        }
        _ => own == wanted || number(own).is_some_and(|own| Some(own) == number(wanted)),
    }
}
