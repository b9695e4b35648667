//! The `[recording]` of a study.

mod config;
mod load;
mod log;
mod mark;
mod meter;
mod table;

pub use config::{Orientation, RecordingConfig, index_grid};
pub use load::Playback;
pub use mark::codebook_mark;
