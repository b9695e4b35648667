//! A study's TOML into typed configs, with refusals that point at their line.

mod any_value;
mod decode;
mod node;
mod text;
mod variants;

pub use any_value::AnyValue;
pub(crate) use decode::decode;
pub(crate) use node::{Document, Fault, Node, VisibleKeys};
pub use text::MAX_STUDY_BYTES;
pub(crate) use text::read_text;
pub use variants::MAX_VARIANTS;
pub(crate) use variants::{Combination, expand, too_many_variants};
