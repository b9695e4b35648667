#![doc = include_str!("../README.md")]

mod axis;
mod chart;
mod error;
mod frame;
mod legend;
mod map;
mod marker;
mod page;
mod panel;
mod pdf;
mod plan;
mod render;
mod series;
mod style;
mod table;
mod text;

pub use chart::Chart;
pub use error::Error;
pub use frame::PrintSize;
pub use legend::LegendPlace;
pub use map::{Map, MapPanel};
pub use page::{Block, Page};
pub use panel::{Element, Panel};
pub use pdf::pdf;
pub use plan::{Feature, Plan, Shape};
pub use render::{SCREEN_DPI, png, png_at};
pub use series::Series;
pub use style::Style;
pub use table::{Cell, CsvWriter, Table};
pub use text::missing_letters;
