//! Cells into linear powers.

use std::ops::RangeInclusive;

use xlris_geometry::MAX_GRID_POINTS;

use crate::load::quoted;
use crate::table::Unit;
use crate::text::{CellValue, split_unit};

/// Stands for a beam that was not detected, until the floor is filled in.
pub const UNDETECTED: f32 = f32::NAN;
/// The readings whose powers, and sums of them, `f32` holds.
const DECIBELS: RangeInclusive<f64> = -300.0..=150.0;
const POWERS: RangeInclusive<f64> = 0.0..=1e30;

/// Converts one file's readings, and checks that they are written alike.
/// Its problems are worded to follow a cell's place.
pub struct PowerParser {
    unit: Unit,
    has_floor: bool,
    written_unit: Option<&'static str>,
    /// The first reading with a decimal point or comma, and that mark.
    marked: Option<(String, char)>,
    /// Whether a mark stands where none for thousands could.
    has_fraction: bool,
    has_unmarked_hundreds: bool,
    has_reading_beyond_one: bool,
}

impl PowerParser {
    pub fn new(unit: Unit, has_floor: bool) -> Self {
        Self {
            unit,
            has_floor,
            written_unit: None,
            marked: None,
            has_fraction: false,
            has_unmarked_hundreds: false,
            has_reading_beyond_one: false,
        }
    }

    pub fn read_field(&mut self, field: &str) -> Result<f32, String> {
        let cell = CellValue::parse(field);
        match cell {
            CellValue::Number(value) => self.check_spelling(field, value)?,
            CellValue::Text => {
                return Err(format!(
                    "is not a number, but {}: give the reading alone, or leave a label out with \
                     `data_rows` or `data_columns`",
                    quoted(field)
                ));
            }
            CellValue::Empty | CellValue::Missing => {}
        }
        self.read(cell)
    }

    pub fn read(&mut self, cell: CellValue) -> Result<f32, String> {
        match cell {
            CellValue::Number(value) => {
                self.has_reading_beyond_one |= !(0.0..=1.0).contains(&value);
                power(value, self.unit).map_err(|problem| {
                    format!("{problem}, or leave a label out with `data_rows` or `data_columns`")
                })
            }
            CellValue::Text => Err("is infinite: measure it again".to_owned()),
            CellValue::Empty | CellValue::Missing if self.has_floor => Ok(UNDETECTED),
            CellValue::Empty | CellValue::Missing => Err(
                "has no reading: set `floor` to the reading that stands for a beam that was not \
                 detected, or leave its line out with `data_rows` or `data_columns`"
                    .to_owned(),
            ),
        }
    }

    fn check_spelling(&mut self, field: &str, value: f64) -> Result<(), String> {
        let (number, written_unit) = split_unit(field);
        if let Some(written) = written_unit {
            if written.starts_with("db") != (self.unit == Unit::Dbm) {
                return Err(format!("is {}, which is not in this `unit`", quoted(field)));
            }
            if *self.written_unit.get_or_insert(written) != written {
                return Err(format!("is {}: give all readings in one unit", quoted(field)));
            }
        }
        let Some(position) = number.find(['.', ',']) else {
            self.has_unmarked_hundreds |= value >= 100.0;
            return Ok(());
        };
        let mark = char::from(number.as_bytes()[position]);
        self.has_fraction |=
            number.len() - position != ",000".len() || !(1.0..1e3).contains(&value);
        let (first, first_mark) = self.marked.get_or_insert_with(|| (field.to_owned(), mark));
        if mark != *first_mark {
            return Err(format!(
                "is {} and another is {}, so one mark may stand for thousands: use one decimal \
                 mark and no other",
                quoted(field),
                quoted(first)
            ));
        }
        Ok(())
    }

    /// Refuses what only all the readings together show to be wrong.
    pub fn finish(self) -> Result<(), String> {
        if self.unit == Unit::Dbm && !self.has_reading_beyond_one {
            return Err("has no reading below 0 or above 1, so it is not in dBm: try \
                        `unit = \"linear\"`"
                .to_owned());
        }
        match self.marked {
            Some((field, _)) if !self.has_fraction && self.has_unmarked_hundreds => Err(format!(
                "has {} among whole numbers, so its mark may stand for thousands: save the numbers \
                 without such marks",
                quoted(&field)
            )),
            _ => Ok(()),
        }
    }
}

/// P = 10^(value / 10) for decibels, and the value itself for a linear power.
pub fn power(value: f64, unit: Unit) -> Result<f32, String> {
    match unit {
        Unit::Dbm if DECIBELS.contains(&value) => Ok(10f64.powf(value / 10.0) as f32),
        Unit::Linear if POWERS.contains(&value) => Ok(value as f32),
        Unit::Linear if value < 0.0 => {
            Err(format!("is {value}, and a linear power cannot be negative: try `unit = \"dbm\"`"))
        }
        _ => Err(format!("is {value:?}, which is no power in this unit: check `unit`")),
    }
}

pub fn check_codeword_count(count: usize, key: &str) -> Result<(), String> {
    match count {
        0 | 1 => Err(format!(
            "has one codeword, so there is no beam to choose: check `{key}`. A log with one reading \
             a row takes `codeword_column` and `reading_column`"
        )),
        2..=MAX_GRID_POINTS => Ok(()),
        _ => {
            Err(format!("has {count} codewords and the limit is {MAX_GRID_POINTS}: check `{key}`"))
        }
    }
}
