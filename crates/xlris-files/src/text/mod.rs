//! Delimited text, a row at a time.

mod cell;
mod columns;
mod rows;

pub(super) use cell::{Cell, complex, is_unit, split_unit};
pub use columns::{Column, named_column, named_columns};
pub(super) use columns::{for_each_record, simplified};
pub use rows::MAX_LINE_BYTES;
pub(super) use rows::{Row, for_each_row};
