//! Delimited text, a row at a time.

mod cell;
mod columns;
mod rows;

pub use cell::{CellValue, complex, is_unit, split_unit};
pub use columns::{TextColumn, for_each_numbers, for_each_record, named_column, simplified};
pub use rows::{TextRow, for_each_row};
