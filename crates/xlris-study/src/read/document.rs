//! A TOML document that remembers the line of each key.

use toml::de::{DeTable, DeValue};
use toml::{Spanned, Value};
use xlris_geometry::Invalid;

use super::Fault;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub line: usize,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Leaf(Value),
    List(Vec<Node>),
    Table(Vec<(String, Node)>),
}

impl Node {
    pub fn parse(text: &str) -> Result<Self, Fault> {
        let breaks: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let line_of = |offset: usize| breaks.partition_point(|&end| end < offset) + 1;
        let table = DeTable::parse(text).map_err(|cause| {
            let line = line_of(cause.span().map_or(0, |span| span.start));
            Fault::at(line, format!("this is not TOML: {}", cause.message()))
        })?;
        Self::convert(1, &DeValue::Table(table.into_inner()), &line_of)
    }

    fn convert(
        line: usize,
        value: &DeValue,
        line_of: &dyn Fn(usize) -> usize,
    ) -> Result<Self, Fault> {
        let child = |offset, value: &Spanned<DeValue>| {
            Self::convert(line_of(offset), value.get_ref(), line_of)
        };
        let too_large = |digits| Fault::at(line, format!("{digits} is too large a number"));
        let content = match value {
            DeValue::String(text) => Content::Leaf(text.as_ref().into()),
            DeValue::Boolean(flag) => Content::Leaf((*flag).into()),
            DeValue::Datetime(date) => Content::Leaf(date.to_string().into()),
            DeValue::Integer(number) => Content::Leaf(
                i64::from_str_radix(number.as_str(), number.radix())
                    .map_err(|_| too_large(number.as_str()))?
                    .into(),
            ),
            DeValue::Float(number) => Content::Leaf(
                number.as_str().parse::<f64>().map_err(|_| too_large(number.as_str()))?.into(),
            ),
            DeValue::Array(items) => Content::List(
                items
                    .iter()
                    .map(|item| child(item.span().start, item))
                    .collect::<Result<_, _>>()?,
            ),
            DeValue::Table(table) => {
                let mut entries: Vec<_> = table.iter().collect();
                entries.sort_by_key(|(key, _)| key.span().start);
                let entry = |(key, value): (&Spanned<std::borrow::Cow<str>>, _)| {
                    Ok((key.get_ref().to_string(), child(key.span().start, value)?))
                };
                Content::Table(entries.into_iter().map(entry).collect::<Result<_, Fault>>()?)
            }
        };
        Ok(Self { line, content })
    }

    pub fn value(&self) -> Value {
        match &self.content {
            Content::Leaf(value) => value.clone(),
            Content::List(items) => Value::Array(items.iter().map(Self::value).collect()),
            Content::Table(entries) => Value::Table(
                entries.iter().map(|(key, node)| (key.clone(), node.value())).collect(),
            ),
        }
    }

    pub fn entries(&self) -> &[(String, Self)] {
        if let Content::Table(entries) = &self.content { entries } else { &[] }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().iter().find(|(own, _)| own == key).map(|(_, node)| node)
    }

    /// This table with only the keys that pass.
    pub fn filtered(&self, keep: impl Fn(&str) -> bool) -> Self {
        let entries = self.entries().iter().filter(|(key, _)| keep(key)).cloned().collect();
        Self { line: self.line, content: Content::Table(entries) }
    }

    /// This table with the value under the nested keys `path` replaced.
    pub fn replaced(&self, path: &[String], value: &Self) -> Self {
        let Some((first, rest)) = path.split_first() else { return value.clone() };
        let entry = |(key, node): &(String, Self)| {
            (key.clone(), if key == first { node.replaced(rest, value) } else { node.clone() })
        };
        Self {
            line: self.line,
            content: Content::Table(self.entries().iter().map(entry).collect()),
        }
    }

    /// The line of `key`, at any depth.
    pub fn line_of(&self, key: &str) -> Option<usize> {
        self.get(key)
            .map(|node| node.line)
            .or_else(|| self.entries().iter().find_map(|(_, node)| node.line_of(key)))
    }

    /// Points a refusal at its key, or else at this table.
    pub fn blame(&self, invalid: &Invalid) -> Fault {
        Fault::at(self.line_of(&invalid.key).unwrap_or(self.line), invalid.to_string())
    }
}
