//! The file that `scenario.surface.calibration` names.

use std::path::Path;

use xlris_base::{Complex32, Matrix};
use xlris_geometry::MAX_ELEMENTS;

use crate::input::{FileError, InputFile, Origin};
use crate::report::{LoadReport, counted};
use crate::text::for_each_numbers;

const NAMES: [&str; 4] = ["column", "row", "gain", "phase_deg"];
/// 40 dB above the typical element.
const MAX_GAIN: f64 = 100.0;

/// The factors `gain` · exp(j · `phase_deg`) in a CSV file that lists them in element order.
///
/// The matrix has a row for each column of the surface.
pub fn element_factors(origin: Origin, file: &Path) -> Result<(Matrix, LoadReport), FileError> {
    let input = InputFile { origin, name: file };
    let factors = read(input).map_err(|problem| input.error(problem))?;
    let what = format!("the calibration of {}", counted(factors.values().len(), "element"));
    let report = LoadReport::of(&what, input, size_of_val(factors.values()));
    Ok((factors, report))
}

fn read(input: InputFile) -> Result<Matrix, String> {
    let mut factors = Vec::new();
    let mut cells = Vec::new();
    for_each_numbers(input, NAMES, "", |[column, row, gain, phase_deg], place| {
        if factors.len() == MAX_ELEMENTS {
            return Err(format!("has more than the limit of {MAX_ELEMENTS} elements"));
        }
        if !(0.0..=MAX_GAIN).contains(&gain) {
            return Err(format!(
                "{} is {gain}: give a ratio of amplitudes from 0 to {MAX_GAIN}, not dB",
                place(2)
            ));
        }
        cells.push([column, row]);
        // A dead element has no phase, and the sign of a zero would give it one.
        let radians = if gain == 0.0 { 0.0 } else { (phase_deg % 360.0).to_radians() };
        factors.push(Complex32::from_polar(gain as f32, radians as f32));
        Ok(())
    })?;

    let rows = cells.iter().take_while(|[column, _]| *column == 0.0).count();
    let is_in_order =
        |element: usize| cells[element] == [(element / rows) as f64, (element % rows) as f64];
    if rows == 0 || !cells.len().is_multiple_of(rows) || !(0..cells.len()).all(is_in_order) {
        return Err(
            "does not list every element once, in order: from column 0 and row 0, and all \
                    rows of a column before the next column"
                .to_owned(),
        );
    }
    Ok(Matrix::new(rows, factors))
}
