#![doc = include_str!("../README.md")]

// Inside this crate an error is the `problem` of a `FileError`, worded to follow the file's name.

mod arrays;
mod calibration;
mod channels;
mod codebook;
mod codebook_csv;
mod codeword_names;
mod elements;
pub mod export;
mod fit;
mod input;
mod paths;
mod positions;
mod recording;
mod report;
mod split;
mod stated;
mod table;
mod text;
mod trajectory;

pub use arrays::array_values;
pub(crate) use arrays::row_major_position;
pub use calibration::element_factors;
pub use channels::ChannelsConfig;
pub use codebook::{CodebookConfig, PhaseUnit};
pub use fit::{BetterFit, FocusFit};
pub use input::{FileError, MAX_FILE_BYTES, Origin};
pub use paths::{PathsConfig, Reception};
pub use positions::element_positions;
pub use recording::{Orientation, Playback, RecordingConfig, codebook_mark, index_grid};
pub use report::LoadReport;
pub use split::Split;
pub use table::{LineSet, Unit};
pub use text::{MAX_LINE_BYTES, TextColumn, named_column, named_columns};
pub use xlris_codebook::conventions;
