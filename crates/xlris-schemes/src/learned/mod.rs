//! Schemes that hand their readings to a trained [`Predictor`].

mod joint;
mod predictor;
mod separate;
mod shortlist;
mod training;

pub use joint::Joint;
pub use predictor::{Predictor, Scores};
pub use separate::Separate;
pub use training::{Device, EpochSummary, Labels, Schedule, Training};
pub use xlris_link::Words;
