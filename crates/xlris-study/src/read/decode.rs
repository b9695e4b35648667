//! Nodes into typed settings, with messages for the study's author.

use serde::de::value::{MapDeserializer, SeqDeserializer, StrDeserializer};
use serde::de::{
    self, DeserializeOwned, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor,
};
use toml::Value;

use super::document::{Content, Node};

/// Why a node is not the settings that were expected.
#[derive(Debug)]
pub(crate) struct Fault {
    pub line: Option<usize>,
    pub message: String,
    /// The message still lacks the key that it is about.
    follows_key: bool,
    /// The nested keys of a list that stands where one value is expected.
    pub list: Option<Vec<String>>,
}

impl Fault {
    pub fn at(line: usize, message: String) -> Self {
        Self { line: Some(line), message, follows_key: false, list: None }
    }

    fn about_key(problem: String) -> Self {
        Self { line: None, message: problem, follows_key: true, list: None }
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}

impl de::Error for Fault {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Self::about_key(format!("is wrong: {message}"))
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
        Self::about_key(format!("is {given}: give {}", in_words(expected)))
    }

    fn invalid_value(given: Unexpected, expected: &dyn Expected) -> Self {
        Self::invalid_type(given, expected)
    }

    fn invalid_length(length: usize, expected: &dyn Expected) -> Self {
        Self::about_key(format!(
            "has the wrong number of values ({length}): give {}",
            in_words(expected)
        ))
    }

    fn unknown_variant(given: &str, known: &'static [&'static str]) -> Self {
        Self::about_key(format!("is {given:?}: {}", suggestion(given, known.iter().copied())))
    }

    fn missing_field(key: &'static str) -> Self {
        Self {
            follows_key: false,
            ..Self::about_key(format!("`{key}` is missing from this table: add it"))
        }
    }
}

/// Rust's name for a type, as a study's author would say it.
fn in_words(expected: &dyn Expected) -> String {
    let name = expected.to_string();
    match name.as_str() {
        "usize" | "u64" | "u32" => "a whole number that is not negative".to_owned(),
        "f64" | "f32" => "a number".to_owned(),
        "a boolean" => "true or false".to_owned(),
        "a string" | "path string" => "text in quotes".to_owned(),
        "a sequence" => "a list in [ ]".to_owned(),
        _ if name.starts_with("struct ") || name == "a map" => "a table of keys".to_owned(),
        _ => name
            .replace("an array of length", "a list of length")
            .replace("elements in sequence", "values"),
    }
}

/// The nearest known word, and all of them.
pub(crate) fn suggestion<'a>(given: &str, known: impl Iterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.collect();
    let start: String = given.chars().take(64).collect::<String>().to_lowercase();
    let likeness = |word: &&str| {
        strsim::jaro_winkler(&start, word) + strsim::normalized_damerau_levenshtein(&start, word)
    };
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) < 0.7 => format!("the choices are {}", known.join(", ")),
        Some(nearest) => format!("did you mean `{nearest}`? The choices are {}", known.join(", ")),
        None => "remove it".to_owned(),
    }
}

/// Decodes a table. `beside` are keys that were taken out of it, which a mistyped one may have meant.
pub(crate) fn decode<T: DeserializeOwned>(node: &Node, beside: &[&str]) -> Result<T, Fault> {
    let decoder = Decoder { key: None, node, beside };
    T::deserialize(decoder).map_err(|fault| decoder.place(fault))
}

#[derive(Clone, Copy)]
struct Decoder<'a> {
    /// Items of a list have none.
    key: Option<&'a str>,
    node: &'a Node,
    beside: &'a [&'a str],
}

impl Decoder<'_> {
    fn place(self, mut fault: Fault) -> Fault {
        fault.line.get_or_insert(self.node.line);
        if let Some(key) = self.key {
            if std::mem::take(&mut fault.follows_key) {
                fault.message = format!("`{key}` {}", fault.message);
            }
            fault.list.iter_mut().for_each(|path| path.insert(0, key.to_owned()));
        }
        fault
    }

    fn refuse_list(self) -> Result<(), Fault> {
        if !matches!(self.node.content, Content::List(_)) {
            return Ok(());
        }
        Err(self.place(Fault {
            list: Some(Vec::new()),
            ..Fault::about_key("is a list: give one value".to_owned())
        }))
    }

    fn visit<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let child = |key, node| Decoder { key, node, beside: &[] };
        let visited = match &self.node.content {
            Content::Leaf(Value::Integer(number)) => visitor.visit_i64(*number),
            Content::Leaf(Value::Float(number)) => visitor.visit_f64(*number),
            Content::Leaf(Value::Boolean(flag)) => visitor.visit_bool(*flag),
            Content::Leaf(text) => visitor.visit_str(text.as_str().unwrap_or_default()),
            Content::List(items) => {
                SeqDeserializer::new(items.iter().map(|item| child(None, item)))
                    .deserialize_any(visitor)
            }
            Content::Table(entries) => MapDeserializer::new(
                entries.iter().map(|(key, node)| (key.as_str(), child(Some(key.as_str()), node))),
            )
            .deserialize_any(visitor),
        };
        visited.map_err(|fault| self.place(fault))
    }
}

impl<'de> IntoDeserializer<'de, Fault> for Decoder<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! one_value {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            self.refuse_list()?;
            self.visit(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Decoder<'_> {
    type Error = Fault;

    /// Where one list is expected, a list of lists makes variants.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if matches!(&self.node.content, Content::List(items) if items.iter().any(|item| matches!(item.content, Content::List(_))))
        {
            self.refuse_list()?;
        }
        self.visit(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.refuse_list()?;
        if let Some((key, node)) =
            self.node.entries().iter().find(|(key, _)| !known.contains(&key.as_str()))
        {
            return Err(Fault::at(
                node.line,
                format!(
                    "`{key}` is not a key here: {}",
                    suggestion(key, self.beside.iter().chain(known).copied())
                ),
            ));
        }
        self.visit(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.refuse_list()?;
        let chosen = match &self.node.content {
            Content::Leaf(Value::String(word)) => visitor.visit_enum(StrDeserializer::new(word)),
            _ => Err(Fault::about_key(format!(
                "is {}: give one of {} in quotes",
                self.node.value(),
                known.join(", ")
            ))),
        };
        chosen.map_err(|fault| self.place(fault))
    }

    one_value! {
        deserialize_bool deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_u8
        deserialize_u16 deserialize_u32 deserialize_u64 deserialize_f32 deserialize_f64 deserialize_char
        deserialize_str deserialize_string deserialize_map
    }

    serde::forward_to_deserialize_any! {
        bytes byte_buf unit unit_struct seq tuple tuple_struct identifier ignored_any
    }
}
