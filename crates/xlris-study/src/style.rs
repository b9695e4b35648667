//! How a `[[scheme]]` asks to be drawn.

use serde::Deserialize;
use xlris_base::Invalid;

use crate::suggestion::suggestion;

/// The keys of a scheme that change no score.
#[derive(Deserialize)]
pub(crate) struct StyleConfig {
    /// A colour of CSS, such as `"red"` or `"#0072b2"`.
    colour: Option<String>,
    /// `"circle"`, `"square"`, `"triangle"`, `"diamond"`, `"triangle-down"`, `"cross"`, `"plus"`,
    /// `"arrow"`, `"dot"` or `"none"`.
    marker: Option<String>,
    /// `"solid"`, `"dashed"`, `"dotted"` or `"dash-dot"`.
    dash: Option<String>,
}

/// How a scheme is drawn, as far as its study says.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SchemeStyle {
    /// Red, green and blue.
    pub colour: Option<[u8; 3]>,
    /// One of [`Self::MARKERS`].
    pub marker: Option<&'static str>,
    /// One of [`Self::DASHES`].
    pub dash: Option<&'static str>,
}

impl SchemeStyle {
    /// What `marker` may be.
    pub const MARKERS: &[&str] = &[
        "circle",
        "square",
        "triangle",
        "diamond",
        "triangle-down",
        "cross",
        "plus",
        "arrow",
        "dot",
        "none",
    ];
    /// What `dash` may be.
    pub const DASHES: &[&str] = &["solid", "dashed", "dotted", "dash-dot"];

    pub(crate) fn new(config: StyleConfig) -> Result<Self, Invalid> {
        Ok(Self {
            colour: config.colour.as_deref().map(colour).transpose()?,
            marker: config.marker.map(|own| one_of("marker", &own, Self::MARKERS)).transpose()?,
            dash: config.dash.map(|own| one_of("dash", &own, Self::DASHES)).transpose()?,
        })
    }
}

fn colour(given: &str) -> Result<[u8; 3], Invalid> {
    match given.parse() {
        Ok(svgtypes::Color { red, green, blue, alpha: u8::MAX }) => Ok([red, green, blue]),
        _ => {
            let problem =
                format!("is {given:?}: give an opaque one, such as \"red\" or \"#0072b2\"");
            Err(Invalid::new("colour", problem))
        }
    }
}

fn one_of(key: &str, given: &str, known: &[&'static str]) -> Result<&'static str, Invalid> {
    let found = known.iter().copied().find(|own| *own == given);
    found.ok_or_else(|| Invalid::new(key, format!("is {given:?}: {}", suggestion(given, known))))
}
