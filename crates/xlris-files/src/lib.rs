#![doc = include_str!("../README.md")]

// Inside this crate an error is the `problem` of a `FileError`, worded to follow the file's name.

mod arrays;
mod channels;
mod codebook;
mod codebook_csv;
mod codeword_names;
mod elements;
pub mod export;
mod fit;
mod input;
mod load;
mod paths;
mod recording;
mod split;
mod stated;
mod surface;
mod table;
mod text;
mod trajectory;

pub use arrays::array_values;
pub use channels::ChannelsConfig;
pub use codebook::{CodebookConfig, PhaseUnit};
pub use fit::{BetterFit, FocusFit};
pub use input::{FileError, MAX_FILE_BYTES};
pub use load::LoadReport;
pub use paths::{PathsConfig, Reception};
pub use recording::{Orientation, Playback, RecordingConfig, codebook_mark, index_grid};
pub use split::Split;
pub use surface::{element_factors, element_positions};
pub use table::{LineSet, Unit};
pub use text::{TextColumn, named_column};
pub use xlris_codebook::conventions;
