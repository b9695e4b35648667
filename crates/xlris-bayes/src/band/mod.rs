//! The search over a band, in which every tone is evidence. `docs/band-search.md` derives it.

mod amplitudes;
mod answer;
mod design;
mod filter;
mod fit;
mod flat;
mod hypotheses;
mod misfit;
mod noise;
mod path;
mod peaks;
mod record;
mod scan;
mod scheme;
mod search;
mod tones;

pub(super) use design::MOST_WAVE_VALUES;
pub(super) use hypotheses::BandHypotheses;
pub(super) use record::most_rows;
pub(super) use scheme::{BandBayes, Ending};
pub(super) use tones::Tones;
