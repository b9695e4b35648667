//! A study's TOML into typed configs, with refusals that point at their line.

mod decode;
mod node;
mod variants;

pub use decode::AnyValue;
pub(crate) use decode::decode;
pub(crate) use node::{Document, Fault, MAX_STUDY_BYTES, Node, VisibleKeys, read_text};
pub(crate) use variants::{Combination, MAX_VARIANTS, expand, too_many_variants};
