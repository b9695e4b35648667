//! Which rows and columns of a table hold readings. A line is a row or a column.
//!
//! A line is passed over only if the file itself marks it as labels (`rule`). Its numbers can do no
//! more than raise a doubt (`doubt`), which the user settles with a key.

mod doubt;
mod line_set;
mod names;
mod rule;
mod selection;
mod sheet;

pub use doubt::Unit;
pub use line_set::LineSet;
pub(crate) use rule::LineRule;
pub(crate) use selection::LineSelection;
pub(crate) use sheet::Sheet;
