#![doc = include_str!("../README.md")]

mod afresh;
mod alignment;
mod belief;
mod cost;
mod episode;
mod error;
mod link;
mod optics;
mod probe;
mod readings;
mod scheme;
mod session;
mod site;
mod sounder;
mod training_sweeps;
mod watcher;
mod words;

pub use afresh::Afresh;
pub use alignment::{Alignment, Cadence, Found};
pub use belief::Belief;
pub use cost::Cost;
pub use episode::Episodes;
pub use error::{Error, Result};
pub use link::{Link, MAX_PILOTS, PROBES_AT_ONCE};
pub use optics::Optics;
pub use probe::Probe;
pub use readings::{ReadingKind, Readings};
pub use scheme::{Connect, Scheme, align_one};
pub use session::{Session, each_user};
pub use site::{Geometric, Indexed, Site};
pub use sounder::{SoundError, Sounder};
pub use training_sweeps::TrainingSweeps;
pub use watcher::Watcher;
pub use words::Words;
pub use xlris_base::Invalid;
pub use xlris_codebook::{Beam, BookId};
