//! The file that `scenario.surface.positions` names.

use std::path::Path;

use xlris_geometry::{MAX_ELEMENTS, Point};

use crate::input::{FileError, InputFile, Origin};
use crate::report::{LoadReport, counted, quoted};
use crate::text::{CellValue, TextColumn, for_each_record};

const NAMES: [&str; 3] = ["x_m", "y_m", "z_m"];
/// A row of units. Any other unit is refused.
const METRES: [&str; 3] = ["m", "[m]", "(m)"];

/// The elements' positions in a CSV file: a row for each, under the headers `x_m`, `y_m` and `z_m`.
pub fn element_positions(
    origin: Origin,
    file: &Path,
) -> Result<(Vec<Point>, LoadReport), FileError> {
    let input = InputFile { origin, name: file };
    let points = read(input).map_err(|problem| input.error(problem))?;
    let what = format!("the positions of {}", counted(points.len(), "element"));
    let report = LoadReport::of(&what, input, size_of_val(&points[..]));
    Ok((points, report))
}

fn read(input: InputFile) -> Result<Vec<Point>, String> {
    let columns = NAMES.map(|name| TextColumn::Name(name.to_owned()));
    let mut points = Vec::new();
    for_each_record(input, &columns, None, |row, places| {
        let is_metres =
            |place: &usize| row.fields.get(*place).is_some_and(|it| METRES.contains(it));
        if places.iter().all(is_metres) {
            return Ok(());
        }
        if points.len() == MAX_ELEMENTS {
            return Err(format!("has more than the limit of {MAX_ELEMENTS} elements"));
        }
        let mut coordinates = [0.0; 3];
        for (axis, &place) in places.iter().enumerate() {
            let field = row.fields.get(place).copied().unwrap_or_default();
            let number = field.strip_suffix('m').unwrap_or(field).trim_end();
            let CellValue::Number(metres) = CellValue::parse(number) else {
                let place = row.place(place);
                let name = NAMES[axis];
                return Err(format!("{place} (`{name}`) is not a number: {}", quoted(field)));
            };
            coordinates[axis] = metres;
        }
        points.push(coordinates.into());
        Ok(())
    })?;
    Ok(points)
}
