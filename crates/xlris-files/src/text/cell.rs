//! What the text of one cell stands for.

use num_complex::Complex64;

/// The units of power that may follow a number, in lower case. Of two with one ending, the longer
/// is first.
const UNITS: [&str; 10] = ["dbm", "dbw", "db", "mw", "uw", "µw", "μw", "nw", "pw", "w"];
/// What programs and people write for nothing, besides NaN.
const NOTHING: [&str; 8] = ["-", "--", "?", "na", "n/a", "#n/a", "null", "none"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CellValue {
    /// Always finite.
    Number(f64),
    Empty,
    /// A word for nothing, NaN, or the −∞ that is no power in decibels.
    Missing,
    Text,
}

impl CellValue {
    pub fn parse(field: &str) -> Self {
        if field.is_empty() {
            return Self::Empty;
        }
        match number(field).or_else(|| number(split_unit(field).0)) {
            Some(value) => Self::of(value),
            None if NOTHING.iter().any(|word| word.eq_ignore_ascii_case(field)) => Self::Missing,
            None => Self::Text,
        }
    }

    pub fn of(value: f64) -> Self {
        match value {
            f64::INFINITY => Self::Text,
            _ if value.is_finite() => Self::Number(value),
            _ => Self::Missing,
        }
    }

    pub fn number(self) -> Option<f64> {
        if let Self::Number(value) = self { Some(value) } else { None }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Number(_))
    }
}

fn number(field: &str) -> Option<f64> {
    if let Ok(value) = field.parse() {
        return Some(value);
    }
    // A comma at either end is another file's separator, and no decimal mark.
    if field.starts_with(',') || field.ends_with(',') {
        return None;
    }
    field.replace(',', ".").replace('−', "-").parse().ok()
}

/// A cell without its unit of power, and that unit in lower case.
pub fn split_unit(field: &str) -> (&str, Option<&'static str>) {
    if field.ends_with(char::is_alphabetic) {
        for unit in UNITS {
            if let Some((rest, end)) =
                field.split_at_checked(field.len().saturating_sub(unit.len()))
                && end.eq_ignore_ascii_case(unit)
            {
                return (rest.trim_end(), Some(unit));
            }
        }
    }
    (field, None)
}

/// Whether a cell holds a unit of power alone, perhaps in brackets.
pub fn is_unit(field: &str) -> bool {
    matches!(split_unit(field.trim_matches(['(', ')', '[', ']'])), ("", Some(_)))
}

/// A finite complex number as numpy or MATLAB writes it: `(1-0.5j)` or `1-0.5i`.
pub fn complex(field: &str) -> Option<Complex64> {
    let bare = field.trim_matches(['(', ')']);
    if !bare.ends_with(['i', 'j']) || !bare.contains(|letter: char| letter.is_ascii_digit()) {
        return None;
    }
    let value: Complex64 = bare.replace("+-", "-").replace(',', ".").parse().ok()?;
    value.is_finite().then_some(value)
}
