//! The files of `[scenario.surface]`, which have a row for each element.

use std::path::Path;

use xlris_base::{Complex32, Matrix};
use xlris_geometry::{MAX_ELEMENTS, Point};

use crate::input::FileError;
use crate::load::{Load, LoadReport, counted};
use crate::text::for_each_numbers;

/// 40 dB above the typical element.
const MAX_GAIN: f64 = 100.0;

/// The elements' positions in a CSV file, under the headers `x_m`, `y_m` and `z_m`.
pub fn element_positions(
    folder: &Path,
    file: &Path,
) -> Result<(Vec<Point>, LoadReport), FileError> {
    Load::run(folder, file, f64::INFINITY, |load| {
        let mut points = Vec::new();
        for_each_numbers(load.input, ["x_m", "y_m", "z_m"], "m", |coordinates, _| {
            points.push(Point::from(coordinates));
            check_count(points.len())
        })?;
        load.reserve(size_of_val(&points[..]))?;
        load.has_read(&format!("the positions of {}", counted(points.len(), "element")));
        Ok(points)
    })
}

/// The factors `gain` · exp(j · `phase_deg`) in a CSV file that lists them in element order.
///
/// The matrix has a row for each column of the surface.
pub fn element_factors(folder: &Path, file: &Path) -> Result<(Matrix, LoadReport), FileError> {
    Load::run(folder, file, f64::INFINITY, read_factors)
}

fn read_factors(load: &mut Load) -> Result<Matrix, String> {
    let mut factors = Vec::new();
    let mut cells = Vec::new();
    let names = ["column", "row", "gain", "phase_deg"];
    for_each_numbers(load.input, names, "", |[column, row, gain, phase_deg], place| {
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
        check_count(factors.len())
    })?;

    let rows = cells.iter().take_while(|[column, _]| *column == 0.0).count();
    let is_in_order =
        |element: usize| cells[element] == [(element / rows) as f64, (element % rows) as f64];
    if rows == 0 || !cells.len().is_multiple_of(rows) || !(0..cells.len()).all(is_in_order) {
        return Err(
            "does not list every element once, in order: from column 0 and row 0, and all \
                    rows of a column before the next column"
                .into(),
        );
    }
    load.reserve(size_of_val(&factors[..]))?;
    load.has_read(&format!("the calibration of {}", counted(factors.len(), "element")));
    Ok(Matrix::new(rows, factors))
}

fn check_count(elements: usize) -> Result<(), String> {
    if elements > MAX_ELEMENTS {
        return Err(format!("has more than the limit of {MAX_ELEMENTS} elements"));
    }
    Ok(())
}
