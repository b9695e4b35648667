//! Datasets, models and scores on disk, shared between runs, processes and machines.

mod build_id;
mod entry;
mod folder;
mod scores;

pub(crate) use self::build_id::BUILD_ID;
pub(crate) use self::entry::BLOCK_BYTES;
pub use self::entry::{CacheEntry, EntryKind};
pub use self::folder::Cache;
pub(crate) use self::folder::{digest, write_whole};
pub(crate) use self::scores::ScoreStore;
