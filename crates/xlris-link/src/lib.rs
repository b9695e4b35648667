#![doc = include_str!("../README.md")]

mod afresh;
mod belief;
mod cost;
mod episode;
mod error;
mod following;
mod link;
mod optics;
mod probe;
mod readings;
mod scheme;
mod site;
mod sounder;
mod training_sweeps;
mod watcher;
mod words;

pub use afresh::Afresh;
pub use belief::Belief;
pub use cost::Cost;
pub use episode::{Alignment, Episodes};
pub use error::{Error, Result};
pub use following::each_user;
pub use link::{Link, MAX_PILOTS};
pub use optics::Optics;
pub use probe::Probe;
pub use readings::{ReadingKind, Readings};
pub use scheme::{Connect, Found, Scheme, Session, align_one};
pub use site::{Geometric, Indexed, Site};
pub use sounder::{SoundError, Sounder};
pub use training_sweeps::TrainingSweeps;
pub use watcher::Watcher;
pub use words::Words;
pub use xlris_base::Invalid;
pub use xlris_codebook::{Beam, BookId};
