//! The ways to read what the paper leaves open.

use std::sync::LazyLock;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use serde::Deserialize;
use toml::Table;

/// The first is the one that the sources support best.
pub(crate) static READINGS: LazyLock<Vec<PaperReading>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct List {
        reading: Vec<PaperReading>,
    }
    let text = include_str!("../../studies/paper/readings.toml");
    toml::from_str::<List>(text).expect("the list is part of the program").reading
});

#[derive(Deserialize)]
pub(crate) struct PaperReading {
    pub name: String,
    /// What it takes the paper to mean.
    pub summary: String,
    /// The sentences or the code that it rests on.
    pub support: String,
    /// What it lays over each figure's study.
    pub study: Table,
}

impl PaperReading {
    pub fn parser() -> impl TypedValueParser<Value = &'static Self> {
        let value = |reading: &'static Self| {
            PossibleValue::new(reading.name.as_str()).help(reading.summary.as_str())
        };
        PossibleValuesParser::new(READINGS.iter().map(value)).map(|name| {
            READINGS.iter().find(|reading| reading.name == name).expect("the name is a reading's")
        })
    }

    pub fn in_words(&self) -> String {
        format!("The reading “{}” has {}. {}", self.name, self.summary, self.support)
    }
}
