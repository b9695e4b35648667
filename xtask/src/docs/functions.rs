//! What the templates of `docs/tables` may call.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Kwargs;
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior, Value};

use crate::cargo::root;
use crate::files::read;
use crate::results::TABLE;

const USUAL_METRIC: &str = "efficiency";

pub fn environment() -> Result<Environment<'static>> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).build()?);
    templates.set_loader(minijinja::path_loader(root()));
    templates.add_function("rows", |name: &str, keys: Kwargs| in_template(rows(name, &keys)));
    templates.add_function("row", |name: &str, keys: Kwargs| in_template(row(name, &keys)));
    templates.add_filter("fixed", fixed);
    templates.add_filter("mean", mean);
    templates.add_filter("interval", interval);
    Ok(templates)
}

fn in_template<T>(result: Result<T>) -> Result<T, Error> {
    result.map_err(|error| Error::new(ErrorKind::InvalidOperation, format!("{error:#}")))
}

/// The rows of a stored table that have these values. An empty cell is `""`.
fn rows(name: &str, keys: &Kwargs) -> Result<Vec<Value>> {
    let table = read(&root().join("docs/results").join(name).join(TABLE))?;
    let mut rows = Vec::new();
    for line in csv::Reader::from_reader(table.as_bytes()).deserialize() {
        let line: BTreeMap<String, String> = line?;
        let mut matches = true;
        for key in keys.args() {
            let cell = line.get(key).with_context(|| format!("`{name}` has no column `{key}`"))?;
            matches &= value_of(cell) == keys.peek::<Value>(key)?;
        }
        if matches {
            rows.push(Value::from_pairs(line.iter().map(|(key, cell)| (key, value_of(cell)))));
        }
    }
    Ok(rows)
}

fn row(name: &str, keys: &Kwargs) -> Result<Value> {
    match &rows(name, keys)?[..] {
        [row] => Ok(row.clone()),
        rows => bail!("{} rows of `{name}` match {}", rows.len(), Value::from(keys.clone())),
    }
}

fn value_of(cell: &str) -> Value {
    let whole = cell.parse::<i64>().map(Value::from);
    whole.or(cell.parse::<f64>().map(Value::from)).unwrap_or(cell.into())
}

/// A number as the manual sets it, with a true minus and a comma before the thousands.
fn fixed(number: f64, digits: Option<usize>) -> String {
    let mut text = format!("{:.*}", digits.unwrap_or(2), number.abs());
    let whole_digits = text.find('.').unwrap_or(text.len());
    if whole_digits > 3 {
        text.insert(whole_digits - 3, ',');
    }
    if number < 0.0 { format!("−{text}") } else { text }
}

fn mean(row: &Value, metric: Option<&str>, digits: Option<usize>) -> Result<String, Error> {
    Ok(fixed(row.get_attr(metric.unwrap_or(USUAL_METRIC))?.try_into()?, digits))
}

fn interval(row: &Value, metric: Option<&str>, digits: Option<usize>) -> Result<String, Error> {
    let ci95 = format!("{}_ci95", metric.unwrap_or(USUAL_METRIC));
    let digits = digits.or(Some(3));
    Ok(format!("{} ± {}", mean(row, metric, digits)?, mean(row, Some(&ci95), digits)?))
}
