#![doc = include_str!("../README.md")]

mod chart;
mod map;
mod page;
mod render;
mod style;
mod table;

pub use chart::{Chart, Series};
pub use map::Map;
pub use page::{Block, Page};
pub use render::png;
pub use style::Style;
pub use table::{Cell, Table};

/// Why a figure or a page could not be made.
#[derive(Debug, thiserror::Error)]
#[error("cannot draw the report: {0}")]
pub struct Error(String);

impl Error {
    fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}
