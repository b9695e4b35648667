//! The file that `scenario.surface.positions` names.

use std::path::Path;

use xlris_geometry::{MAX_ELEMENTS, Point};

use crate::input::{FileError, InputFile, Origin};
use crate::report::{LoadReport, counted};
use crate::text::for_each_numbers;

/// The elements' positions in a CSV file: a row for each, under the headers `x_m`, `y_m` and `z_m`.
pub fn element_positions(
    origin: Origin,
    file: &Path,
) -> Result<(Vec<Point>, LoadReport), FileError> {
    let input = InputFile { origin, name: file };
    let mut points = Vec::new();
    let read = for_each_numbers(input, ["x_m", "y_m", "z_m"], "m", |coordinates, _| {
        if points.len() == MAX_ELEMENTS {
            return Err(format!("has more than the limit of {MAX_ELEMENTS} elements"));
        }
        points.push(Point::from(coordinates));
        Ok(())
    });
    read.map_err(|problem| input.error(problem))?;
    let what = format!("the positions of {}", counted(points.len(), "element"));
    let report = LoadReport::of(&what, input, size_of_val(&points[..]));
    Ok((points, report))
}
