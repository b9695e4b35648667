//! The value of a key that a kind takes without knowing its type.

use serde::{Deserialize, Serialize};
use toml::Value;

/// One value of any type, for a config that is a map of keys. A list makes variants, and so a list
/// that is meant as one value stands within another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AnyValue(pub Value);

/// What serde calls it.
pub(super) const ANY_VALUE: &str = "AnyValue";
