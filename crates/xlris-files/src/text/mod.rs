//! Delimited text, a row at a time.

mod cell;
mod columns;
mod rows;

pub(super) use cell::{CellValue, complex, is_unit, split_unit};
pub use columns::{TextColumn, named_column, named_columns};
pub(super) use columns::{for_each_numbers, for_each_record, simplified};
pub use rows::MAX_LINE_BYTES;
pub(super) use rows::{TextRow, for_each_row};
