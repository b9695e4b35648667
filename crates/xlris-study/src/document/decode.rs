//! Nodes into typed configs, with messages for the study's author.
//!
//! toml's own deserializer cannot serve here. It takes a list for a struct's fields in their order,
//! where a study means variants, and it passes over unknown keys unless a kind forbids them.

use serde::de::value::{MapDeserializer, SeqDeserializer, StrDeserializer};
use serde::de::{
    self, DeserializeOwned, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor,
};
use serde::{Deserialize, Serialize};
use serde_path_to_error::Segment;
use toml::de::DeValue;

use super::node::{Fault, Node};
use crate::suggestion::suggestion;

/// One value of any type, for a config that is a map of keys. A list makes variants, and so a list
/// that is meant as one value stands within another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AnyValue(pub toml::Value);

/// Decodes a table.
pub(crate) fn decode<T: DeserializeOwned>(table: Node) -> Result<T, Fault> {
    let error = match serde_path_to_error::deserialize(Decoder(table)) {
        Ok(config) => return Ok(config),
        Err(error) => error,
    };
    let mut node = table;
    let mut keys = Vec::new();
    let mut is_within_list = false;
    for segment in error.path() {
        match segment {
            Segment::Map { key } => {
                node = node.get(key).unwrap_or(node);
                keys.push(key.clone());
            }
            Segment::Seq { index } => {
                node = node.items().and_then(|items| items.get(*index).copied()).unwrap_or(node);
                is_within_list = true;
            }
            Segment::Enum { .. } | Segment::Unknown => {}
        }
    }
    let mistake = error.into_inner();
    let mut fault = match (&mistake, keys.last()) {
        (Mistake::UnknownKey { key, .. }, _) => {
            node.get(key).unwrap_or(node).fault(mistake.to_string())
        }
        (Mistake::MissingKey(_), _) => node.fault(mistake.to_string()),
        (_, Some(key)) => node.fault(format!("`{key}` {mistake}")),
        (_, None) => node.fault(format!("a key of this table {mistake}")),
    };
    if matches!(mistake, Mistake::List) && !is_within_list {
        fault.list = Some(keys);
    }
    Err(fault)
}

#[derive(Debug, thiserror::Error)]
enum Mistake {
    #[error("is a list: give one value")]
    List,
    #[error("`{key}` is not a key here: {advice}")]
    UnknownKey { key: String, advice: String },
    #[error("`{0}` is missing from this table: add it")]
    MissingKey(&'static str),
    /// Worded to follow the key.
    #[error("{0}")]
    Value(String),
}

impl de::Error for Mistake {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Self::Value(format!("is wrong: {message}"))
    }

    fn invalid_type(given: Unexpected, expected: &dyn Expected) -> Self {
        let given = match given {
            Unexpected::Str(text) => format!("the text {text:?}"),
            Unexpected::Signed(number) => number.to_string(),
            Unexpected::Float(number) => format!("{number:?}"),
            Unexpected::Bool(flag) => flag.to_string(),
            Unexpected::Seq => "a list".to_owned(),
            Unexpected::Map => "a table".to_owned(),
            other => other.to_string(),
        };
        Self::Value(format!("is {given}: give {}", in_words(expected)))
    }

    fn invalid_value(given: Unexpected, expected: &dyn Expected) -> Self {
        Self::invalid_type(given, expected)
    }

    fn invalid_length(length: usize, expected: &dyn Expected) -> Self {
        let expected = in_words(expected);
        Self::Value(format!("has the wrong number of values ({length}): give {expected}"))
    }

    fn unknown_variant(given: &str, known: &'static [&'static str]) -> Self {
        Self::Value(format!("is {given:?}: {}", suggestion(given, known)))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::MissingKey(key)
    }
}

/// serde's name for a type, as a study's author would say it.
fn in_words(expected: &dyn Expected) -> String {
    let name = expected.to_string();
    let words = match name.as_str() {
        "usize" | "u64" | "u32" => "a whole number that is not negative",
        "f64" | "f32" => "a number",
        "a boolean" => "true or false",
        "a string" | "path string" => "text in quotes",
        "a sequence" => "a list in [ ]",
        "a map" => "a table of keys",
        name if name.starts_with("struct ") => "a table of keys",
        name => name,
    };
    words
        .replace("an array of length", "a list of length")
        .replace("elements in sequence", "values")
}

/// Takes no value, and so refuses any by naming an enum's words.
struct OneOf(&'static [&'static str]);

impl Visitor<'_> for OneOf {
    type Value = std::convert::Infallible;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "one of {} in quotes", self.0.join(", "))
    }
}

#[derive(Clone, Copy)]
struct Decoder<'a>(Node<'a>);

impl Decoder<'_> {
    fn refuse_list(self) -> Result<(), Mistake> {
        if self.0.value().is_array() { Err(Mistake::List) } else { Ok(()) }
    }

    fn visit<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let too_large = |digits| Mistake::Value(format!("is {digits}: give a smaller number"));
        match self.0.value() {
            DeValue::String(text) => visitor.visit_str(text),
            DeValue::Datetime(date) => visitor.visit_str(&date.to_string()),
            DeValue::Boolean(flag) => visitor.visit_bool(*flag),
            DeValue::Integer(digits) => {
                let number = i64::from_str_radix(digits.as_str(), digits.radix());
                visitor.visit_i64(number.map_err(|_| too_large(digits.as_str()))?)
            }
            DeValue::Float(digits) => {
                visitor.visit_f64(digits.as_str().parse().map_err(|_| too_large(digits.as_str()))?)
            }
            DeValue::Array(_) => {
                let items = self.0.items().into_iter().flatten().map(Decoder);
                SeqDeserializer::new(items).deserialize_any(visitor)
            }
            DeValue::Table(_) => {
                let entries = self.0.entries().into_iter().map(|(key, node)| (key, Decoder(node)));
                MapDeserializer::new(entries).deserialize_any(visitor)
            }
        }
    }
}

impl IntoDeserializer<'_, Mistake> for Decoder<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! one_value {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
            self.refuse_list()?;
            self.visit(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Decoder<'_> {
    type Error = Mistake;

    /// Where one list is expected, a list of lists makes variants.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        if self.0.items().into_iter().flatten().any(|item| item.value().is_array()) {
            return Err(Mistake::List);
        }
        self.visit(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &str,
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        if name == "AnyValue" && !self.0.is_item() {
            self.refuse_list()?;
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        self.refuse_list()?;
        for (key, _) in self.0.entries() {
            if !fields.contains(&key) {
                let advice = suggestion(key, &[self.0.hidden_keys(), fields].concat());
                return Err(Mistake::UnknownKey { key: key.to_owned(), advice });
            }
        }
        self.visit(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &str,
        words: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        self.refuse_list()?;
        match self.0.value() {
            DeValue::String(word) => visitor.visit_enum(StrDeserializer::new(word)),
            _ => match self.visit(OneOf(words))? {},
        }
    }

    one_value! {
        deserialize_bool deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_f32
        deserialize_f64 deserialize_char deserialize_str deserialize_string deserialize_map
    }

    serde::forward_to_deserialize_any! {
        bytes byte_buf unit unit_struct seq tuple tuple_struct identifier ignored_any
    }
}
