//! Which rows and columns of a table hold readings. `docs/measured.md` states the rule.
//!
//! A line is a row or a column, and the rule treats both alike.

mod block;
mod line_set;
mod messages;
mod names;
mod outline;
mod rule;
mod sheet;
mod signs;
mod verdict;

pub(super) use block::{Block, Table};
pub use line_set::LineSet;
pub(super) use outline::Bounds;
pub(super) use sheet::{Axis, Sheet};
pub use signs::Unit;
