//! One HTML file that needs nothing else.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;

use crate::{Error, Table};

/// A part of a page. All its words are shown as they are, never as markup.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Block {
    /// A section's title.
    Heading(String),
    /// A paragraph.
    Text(String),
    /// Bullet points.
    List(Vec<String>),
    /// A command or a file.
    Code(String),
    /// A table that scrolls sideways on a narrow screen.
    Table(Table),
    /// A table of words that becomes a stack of cards on a narrow screen.
    Cards(Table),
    /// A picture, from [`Block::figure`].
    Figure {
        /// Its data URL.
        source: String,
        /// What it shows.
        caption: String,
    },
}

impl Block {
    /// An SVG with its caption.
    pub fn figure(svg: &str, caption: impl Into<String>) -> Self {
        Self::Figure {
            source: format!("data:image/svg+xml;base64,{}", STANDARD.encode(svg)),
            caption: caption.into(),
        }
    }
}

/// A report.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Page {
    /// Its title.
    pub title: String,
    /// Its parts, from the top.
    pub blocks: Vec<Block>,
}

impl Page {
    /// The page as HTML.
    pub fn html(&self) -> Result<String, Error> {
        // The name's ending turns escaping on.
        minijinja::Environment::new()
            .render_named_str("page.html", include_str!("page.html"), minijinja::value::Serde(self))
            .map_err(Error::new)
    }
}
