//! What an export holds.

use num_complex::Complex32;
use xlris_codebook::conventions::{Conventions, ElementOrder, FirstRow};

/// The array that tells an export from any other file, and holds the version of its layout.
pub(super) const MARKER: &str = "xlris_export";
const VERSION: i64 = 1;

/// What an export is of, as far as the names of its arrays tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// Codewords with the points that they focus on.
    FocusedCodebook,
    /// Codewords without: the far ones, or a user's own.
    Codebook,
    /// Test users' channels.
    Channels,
    /// The BS–RIS matrix and the test users' own hops.
    Hops,
    /// Training users' readings.
    Dataset,
}

impl Subject {
    pub(super) fn of(names: &[String]) -> Self {
        let has = |wanted: &str| names.iter().any(|name| name == wanted);
        if has("readings") {
            Self::Dataset
        } else if has("bs_ris") {
            Self::Hops
        } else if has("signal_unit") || has("labels") {
            // Without a codebook there are no labels, and the first release wrote no unit.
            Self::Channels
        } else if has("positions") {
            Self::FocusedCodebook
        } else {
            Self::Codebook
        }
    }
}

/// An array's values, row by row.
#[derive(Clone, Debug, PartialEq)]
pub enum ArrayValues {
    /// complex64.
    Complex(Vec<Complex32>),
    /// float64.
    Real(Vec<f64>),
    /// int64.
    Whole(Vec<i64>),
    /// One ASCII string.
    Text(String),
}

/// A named array.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedArray {
    /// Its name in the file.
    pub name: &'static str,
    /// Its axes: four at most, and none for a single value.
    pub shape: Vec<usize>,
    /// Its values.
    pub content: ArrayValues,
}

impl NamedArray {
    /// `content` must fill `shape`.
    pub fn new(name: &'static str, shape: &[usize], content: ArrayValues) -> Self {
        Self { name, shape: shape.to_vec(), content }
    }

    /// A list of indices.
    pub fn list(name: &'static str, values: impl IntoIterator<Item = usize>) -> Self {
        let values: Vec<i64> = values.into_iter().map(|value| value as i64).collect();
        Self::new(name, &[values.len()], ArrayValues::Whole(values))
    }

    /// The rows and the columns, with a list as one column, and further axes within the second.
    pub(super) fn matrix_shape(&self) -> [usize; 2] {
        [self.shape.first().copied().unwrap_or(1), self.shape.iter().skip(1).product()]
    }
}

/// The arrays that end every export: its conventions on a surface of `columns` × `rows`, its
/// `scenario` as JSON, and its version.
pub fn description(
    conventions: Conventions,
    [columns, rows]: [usize; 2],
    scenario: String,
) -> [NamedArray; 6] {
    let elements = conventions.elements(columns, rows);
    let order = match conventions.element_order {
        ElementOrder::ColumnByColumn => "element = column * rows + row",
        ElementOrder::RowByRow => "element = row * columns + column",
    };
    let order = match conventions.first_row {
        FirstRow::Bottom => order.to_owned(),
        FirstRow::Top => format!("{order}, with rows counted from the top"),
    };
    let sign = conventions.phase_sign.factor() as i64;
    [
        NamedArray::list("element_column", elements.iter().map(|element| element / rows)),
        NamedArray::list("element_row", elements.iter().map(|element| element % rows)),
        NamedArray::new("element_order", &[], ArrayValues::Text(order)),
        NamedArray::new("scenario", &[], ArrayValues::Text(scenario)),
        NamedArray::new("phase_sign", &[], ArrayValues::Whole(vec![sign])),
        NamedArray::new(MARKER, &[], ArrayValues::Whole(vec![VERSION])),
    ]
}
