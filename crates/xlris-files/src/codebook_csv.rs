//! A codebook as text: a row for each codeword, as an export has it or as plain numbers.

use std::collections::{BTreeMap, HashMap};

use num_complex::Complex64;
use xlris_geometry::Layout;

use crate::elements::{ConventionKeys, not_finite};
use crate::load::{Load, quoted};
use crate::stated::ExportedSite;
use crate::text::{CellValue, TextRow, complex, for_each_row, simplified};

/// The relative error of a sum of printed numbers.
const ROUNDING: f64 = 1e-3;

/// A number for each element of each codeword, in xlris's order.
pub(crate) struct CodebookNumbers {
    pub rows: Vec<Vec<f64>>,
    /// Whether they are the phases of weights, with NaN for a weight of 0, and not the file's own reals.
    pub are_weights: bool,
}

impl CodebookNumbers {
    pub fn set(&mut self, codeword: usize, element: usize, value: Complex64) -> Result<(), String> {
        if !value.is_finite() {
            return Err(not_finite(codeword, element));
        }
        if value.im != 0.0 {
            self.take_as_weights();
        }
        self.rows[codeword][element] = if self.are_weights { phase(value) } else { value.re };
        Ok(())
    }

    pub fn take_as_weights(&mut self) {
        if !self.are_weights {
            self.rows.iter_mut().flatten().for_each(|real| *real = phase((*real).into()));
            self.are_weights = true;
        }
    }
}

fn phase(weight: Complex64) -> f64 {
    if weight == Complex64::ZERO { f64::NAN } else { weight.arg() }
}

pub(crate) struct CsvCodebook<'a> {
    pub keys: ConventionKeys,
    pub layout: &'a Layout,
    pub header_rows: Option<usize>,
    pub label_columns: Option<usize>,
}

/// Where a row has its values.
struct Columns {
    /// The element, its column, and the column of its imaginary part if that has its own.
    values: Vec<(usize, usize, Option<usize>)>,
    phase_sign: Option<usize>,
    /// An export's description, and whether it gives each codeword's focus.
    scenario: Option<(usize, bool)>,
}

impl CsvCodebook<'_> {
    /// Adds the file's rows to `codewords`, and gives an export's `phase_sign`. If every row has a word
    /// before its values, those are the codewords' names.
    pub fn read(
        &self,
        load: &mut Load,
        codewords: &mut CodebookNumbers,
    ) -> Result<Option<f64>, String> {
        let mut stated_sign = None;
        let mut columns: Option<Columns> = None;
        let mut count = 0;
        let mut names = Vec::new();
        let mut first_numbers = None;
        let mut empty_row = None;
        let mut totals = Totals::new(self.elements());
        for_each_row(load.input, |row| {
            if row.is_empty() {
                if count > 0 {
                    empty_row = Some(row.line);
                }
                return Ok(());
            }
            let numbers = row.fields.iter().filter(|field| value(field).is_some()).count();
            if count == 0 {
                let is_heading = match self.header_rows {
                    Some(header_rows) => row.line <= header_rows,
                    None => self.is_heading(row),
                };
                if is_heading || row.is_comment {
                    columns = self.named_columns(row)?.or(columns.take());
                    return Ok(());
                }
            } else if row.is_comment || (numbers == 0 && row.fields.len() == 1) {
                return Ok(());
            }
            if let Some(line) = empty_row {
                return Err(format!(
                    "row {line} is empty, like a codeword that was lost: remove it"
                ));
            }
            let columns = match &mut columns {
                Some(columns) => columns,
                unnamed => unnamed.insert(self.unnamed_columns(row)?),
            };
            load.reserve_rows::<f64>(1, self.elements())?;
            codewords.rows.push(vec![0.0; self.elements()]);
            for &(element, real, imaginary) in &columns.values {
                codewords.are_weights |= imaginary.is_some();
                let imaginary = imaginary.map(|column| value_at(row, column)).transpose()?;
                let value = value_at(row, real)? + imaginary.unwrap_or_default() * Complex64::I;
                codewords.set(count, element, value)?;
                totals.add(element, value);
            }
            totals.last_line = row.line;
            let mut labels = row.fields.iter().take(columns.values[0].1);
            let name = labels.rfind(|field| CellValue::parse(field) == CellValue::Text);
            names.extend(name.map(|&name| name.to_owned()));
            if let Some((column, is_focused)) = columns.scenario
                && let Some(site) =
                    row.fields.get(column).and_then(|json| ExportedSite::parse(json))
            {
                site.check(self.layout, is_focused)?;
            }
            match columns.phase_sign {
                Some(column) if count == 0 => stated_sign = Some(value_at(row, column)?.re),
                None if *first_numbers.get_or_insert(numbers) < numbers => {
                    return Err(format!("row {} has more numbers than the first", row.line));
                }
                _ => {}
            }
            count += 1;
            Ok(())
        })?;
        if count == 0 {
            return Err(format!("has no row of {} numbers, one for each element", self.elements()));
        }
        if count > 2 && totals.end_in_their_sum(names.last()) {
            return Err(format!("row {} is the sum of the others: remove it", totals.last_line));
        }
        if names.len() == count {
            load.report.codeword_names = names;
        }
        Ok(stated_sign)
    }

    fn elements(&self) -> usize {
        self.layout.surface().elements()
    }

    fn shape(&self) -> [usize; 2] {
        [self.layout.array().columns(), self.layout.array().rows()]
    }

    /// A row of words or of dashes for units, or one that numbers the elements as pandas does.
    fn is_heading(&self, row: &TextRow) -> bool {
        // A spreadsheet's (1.5) or 1.5- is a number gone wrong, and no word.
        let bare = row.fields.iter().map(|field| field.trim_matches(['(', ')', '-']));
        let numbers = bare.filter(|field| value(field).is_some()).count();
        let has_words = row.fields.iter().any(|field| CellValue::parse(field) == CellValue::Text);
        let is_unitless = row.fields.iter().all(|field| ["", "-"].contains(field));
        is_unitless
            || (has_words && 2 * numbers < self.elements())
            || self.numbered_columns(row).is_some()
    }

    fn named_columns(&self, header: &TextRow) -> Result<Option<Columns>, String> {
        let names: HashMap<String, usize> =
            header.fields.iter().map(|field| simplified(field)).zip(0..).collect();
        if names.contains_key("statec0r0") {
            return Err("holds states: export it with `--values phases`".to_owned());
        }
        let Some(prefix) =
            ["re", "phase"].into_iter().find(|it| names.contains_key(&format!("{it}c0r0")))
        else {
            return self.numbered_columns(header).map(|columns| self.in_order(columns)).transpose();
        };
        let [columns, rows] = self.shape();
        let find =
            |prefix: &str, column, row| names.get(&format!("{prefix}c{column}r{row}")).copied();
        let other_shape =
            || format!("was exported for another shape than {columns} × {rows} elements");
        if find(prefix, columns, 0).or(find(prefix, 0, rows)).is_some() {
            return Err(other_shape());
        }
        let mut values = Vec::new();
        for element in 0..self.elements() {
            let find =
                |prefix| find(prefix, element / rows, element % rows).ok_or_else(other_shape);
            let imaginary = if prefix == "re" { Some(find("im")?) } else { None };
            values.push((element, find(prefix)?, imaginary));
        }
        let scenario = names.get("scenario").map(|&column| (column, names.contains_key("xm")));
        Ok(Some(Columns { values, phase_sign: names.get("phasesign").copied(), scenario }))
    }

    /// The columns of a header's names that count the places from 0 or from 1, in their order.
    fn numbered_columns(&self, header: &TextRow) -> Option<Vec<usize>> {
        let mut families: BTreeMap<&str, Vec<(usize, usize)>> = BTreeMap::new();
        for (column, field) in header.fields.iter().enumerate() {
            let stem = field.trim_end_matches(|letter: char| letter.is_ascii_digit());
            if let Ok(number) = field[stem.len()..].parse() {
                families.entry(stem).or_default().push((number, column));
            }
        }
        for mut family in families.into_values() {
            family.sort_unstable();
            let first = family[0].0.min(1);
            if family.iter().map(|&(number, _)| number).eq(first..first + self.elements()) {
                return Some(family.into_iter().map(|(_, column)| column).collect());
            }
        }
        None
    }

    /// The columns of the first codeword's numbers, after `label_columns`.
    fn unnamed_columns(&self, row: &TextRow) -> Result<Columns, String> {
        let elements = self.elements();
        let mut columns: Vec<usize> = (self.label_columns.unwrap_or(0)..row.fields.len()).collect();
        columns.retain(|&column| value(row.fields[column]).is_some());
        if columns.len() != elements {
            // With a cell for each element, the fault lies in one of them.
            if row.fields.len() == elements && self.label_columns.is_none() {
                for column in 0..elements {
                    value_at(row, column)?;
                }
            }
            return Err(format!(
                "row {} has {} numbers and the surface {elements} elements: give a row for each \
                 codeword, and set `label_columns` or `header_rows` if some numbers are labels",
                row.line,
                columns.len()
            ));
        }
        self.in_order(columns)
    }

    fn in_order(&self, columns: Vec<usize>) -> Result<Columns, String> {
        let elements = self.keys.elements(None, self.shape())?;
        let values =
            elements.into_iter().zip(columns).map(|(element, column)| (element, column, None));
        Ok(Columns { values: values.collect(), phase_sign: None, scenario: None })
    }
}

/// Finds a spreadsheet's row of totals, which would pass for phases.
struct Totals {
    /// For each element, the sum of all rows but the last, and the last.
    values: Vec<(Complex64, Complex64)>,
    /// The greatest magnitude in all rows but the last.
    greatest: f64,
    last_line: usize,
}

impl Totals {
    fn new(elements: usize) -> Self {
        Self { values: vec![Default::default(); elements], greatest: 0.0, last_line: 0 }
    }

    fn add(&mut self, element: usize, value: Complex64) {
        let (sum, last) = &mut self.values[element];
        self.greatest = self.greatest.max(last.norm());
        *sum += std::mem::replace(last, value);
    }

    /// Within the others' range it may be chance, as two rows of 0 and π can add up to a third. Then
    /// the row's `name` must say so.
    fn end_in_their_sum(&self, name: Option<&String>) -> bool {
        let name = name.map_or(String::new(), |name| name.to_lowercase());
        let is_beyond = |(_, last): &(_, Complex64)| last.norm() > (1.0 + ROUNDING) * self.greatest;
        self.values.iter().all(|(sum, last)| (sum - last).norm() <= ROUNDING * (1.0 + sum.norm()))
            && (name.contains("total") || name.contains("sum") || self.values.iter().any(is_beyond))
    }
}

fn value(field: &str) -> Option<Complex64> {
    match CellValue::parse(field) {
        CellValue::Number(value) => Some(value.into()),
        _ => complex(field),
    }
}

fn value_at(row: &TextRow, column: usize) -> Result<Complex64, String> {
    let field = row.fields.get(column).copied().unwrap_or_default();
    value(field).ok_or_else(|| format!("{} is not a number: {}", row.place(column), quoted(field)))
}
