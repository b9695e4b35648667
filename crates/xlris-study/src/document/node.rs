//! A TOML file, and places in it.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use xlris_base::Invalid;

use crate::Error;
use crate::parameters::{ends_in, joined};

/// The largest study file, or file of a map, in bytes.
pub(crate) const MAX_STUDY_BYTES: usize = 1 << 18;

/// The whole text, or of a file past the limit enough to see that it is.
pub(crate) fn read_text(path: &Path) -> Result<String, Error> {
    // UTF-16 takes two bytes a letter, after its mark.
    let most_bytes = 2 * MAX_STUDY_BYTES as u64 + 4;
    let mut bytes = Vec::new();
    let file = File::open(path).map_err(Error::io("read", path))?;
    file.take(most_bytes).read_to_end(&mut bytes).map_err(Error::io("read", path))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Why a part of a document is refused.
#[derive(Debug)]
pub(crate) struct Fault {
    /// The byte of the text that it is about.
    pub offset: usize,
    pub message: String,
    /// The nested keys of a list that stands where one value is expected.
    pub list: Option<Vec<String>>,
}

impl Fault {
    pub fn at(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into(), list: None }
    }

    /// As an error that names the file at `path`, and the line of its `text`.
    pub fn in_file(self, path: &Path, text: &str) -> Error {
        Error::Study { path: path.to_owned(), line: self.line(text), message: self.message }
    }

    /// Counted from 1.
    fn line(&self, text: &str) -> usize {
        1 + text.bytes().take(self.offset).filter(|byte| *byte == b'\n').count()
    }

    fn of_syntax(cause: &toml::de::Error, text: &str) -> Self {
        let offset = cause.span().map_or(0, |span| span.start);
        let mut fault = Self::at(offset, format!("this is not TOML: {}", cause.message()));
        let line = text.lines().nth(fault.line(text) - 1).unwrap_or_default();
        if line.contains('\\') && line.contains('"') {
            fault.message += r"; put a path with backslashes in single quotes, as in 'C:\data'";
        }
        fault
    }
}

pub(crate) struct Document<'a>(Spanned<DeValue<'a>>);

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Fault> {
        let table = DeTable::parse(text).map_err(|cause| Fault::of_syntax(&cause, text))?;
        Ok(Self(Spanned::new(table.span(), DeValue::Table(table.into_inner()))))
    }

    pub fn root(&self) -> Node<'_> {
        Node { offset: 0, value: &self.0, picks: &[], shown: VisibleKeys::All }
    }
}

/// One item that stands in for its list.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pick {
    /// Where the list starts, which no other list does.
    list_offset: usize,
    item: usize,
}

/// Which keys of a table are read. The others are read elsewhere.
#[derive(Clone, Copy)]
pub(crate) enum VisibleKeys {
    All,
    Only(&'static [&'static str]),
    AllBut(&'static [&'static str]),
}

/// A value of a document, as one variant sees it.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    /// Where its key starts or, in a list, the value itself.
    pub offset: usize,
    value: &'a Spanned<DeValue<'a>>,
    picks: &'a [Pick],
    shown: VisibleKeys,
}

impl<'a> Node<'a> {
    pub fn value(self) -> &'a DeValue<'a> {
        self.value.get_ref()
    }

    pub fn showing(self, shown: VisibleKeys) -> Self {
        Self { shown, ..self }
    }

    /// The keys that belong in this table and are read elsewhere.
    pub fn hidden_keys(self) -> &'static [&'static str] {
        if let VisibleKeys::AllBut(keys) = self.shown { keys } else { &[] }
    }

    /// This table, with one item in place of each of some lists within it.
    pub fn picking(self, picks: &'a [Pick]) -> Self {
        Self { picks, ..self }
    }

    /// What puts one of this list's items in its place.
    pub fn pick(self, item: usize) -> Pick {
        Pick { list_offset: self.value.span().start, item }
    }

    fn child(self, offset: usize, value: &'a Spanned<DeValue<'a>>) -> Self {
        if let DeValue::Array(items) = value.get_ref()
            && let Some(pick) =
                self.picks.iter().find(|pick| pick.list_offset == value.span().start)
        {
            let item = &items[pick.item];
            return self.child(item.span().start, item);
        }
        Self { offset, value, picks: self.picks, shown: VisibleKeys::All }
    }

    /// Whether it is an item of a list, for which it may stand in.
    pub fn is_item(self) -> bool {
        self.offset == self.value.span().start
    }

    /// A list's items.
    pub fn items(self) -> Option<Vec<Self>> {
        let items = self.value().as_array()?;
        Some(items.iter().map(|item| self.child(item.span().start, item)).collect())
    }

    /// A table's keys and values, in the order in which the file first names them.
    pub fn entries(self) -> Vec<(&'a str, Self)> {
        let mut written: Vec<_> = self.value().as_table().into_iter().flatten().collect();
        written.sort_by_cached_key(|(key, value)| first_mention(key.span().start, value.get_ref()));
        let mut entries = Vec::new();
        for (key, value) in written {
            let name: &str = key.get_ref();
            let is_shown = match self.shown {
                VisibleKeys::All => true,
                VisibleKeys::Only(keys) => keys.contains(&name),
                VisibleKeys::AllBut(keys) => !keys.contains(&name),
            };
            if is_shown {
                entries.push((name, self.child(key.span().start, value)));
            }
        }
        entries
    }

    pub fn get(self, key: &str) -> Option<Self> {
        let (key, value) = self.value().as_table()?.get_key_value(key)?;
        Some(self.child(key.span().start, value))
    }

    /// The shallowest key whose path ends in `key`. For one that is left at its default, its nearest table.
    pub fn find(self, key: &str) -> Option<Self> {
        let mut tables = VecDeque::from([(String::new(), self)]);
        while let Some((table, node)) = tables.pop_front() {
            for (name, inner) in node.entries() {
                let path = joined(&table, name);
                if ends_in(&path, key) {
                    return Some(inner);
                }
                tables.push_back((path, inner));
            }
        }
        self.find(key.rsplit_once('.')?.0)
    }

    pub fn fault(self, message: impl Into<String>) -> Fault {
        Fault::at(self.offset, message)
    }

    /// Points a refusal at its key, or else at this table.
    pub fn blame(self, invalid: &Invalid) -> Fault {
        self.find(&invalid.key).unwrap_or(self).fault(invalid.to_string())
    }
}

/// `[a.b]` may stand above `[a]`.
fn first_mention(key_offset: usize, value: &DeValue) -> usize {
    let entries = value.as_table().into_iter().flatten();
    entries
        .map(|(key, value)| first_mention(key.span().start, value.get_ref()))
        .fold(key_offset, usize::min)
}
