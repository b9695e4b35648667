//! Words in the bundled font. Lengths are in the SVG's pixels.

use std::collections::HashSet;

use kuva::render::render::{Primitive, TextAnchor};
use skrifa::instance::{LocationRef, Size};
use skrifa::{FontRef, MetadataProvider};

pub(crate) const FONT_FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";
pub(crate) const LABEL_SIZE: u32 = 13;
pub(crate) const TICK_SIZE: u32 = 12;
/// From one line of a label to the next.
pub(crate) const LINE_HEIGHT: f64 = 16.0;
/// A line's middle stands this far above its baseline.
pub(crate) const MIDDLE_RISE: f64 = 4.2;
/// More lines would leave no room for the plot.
const MOST_LINES: usize = 4;

pub(crate) fn font() -> FontRef<'static> {
    FontRef::new(dejavu::sans::regular()).expect("the bundled font is whole")
}

/// The letters of a text that figures cannot show, since the bundled font lacks them.
pub fn missing_letters(text: &str) -> String {
    let glyphs = font().charmap();
    let is_missing = |letter: &char| !letter.is_control() && glyphs.map(*letter).is_none();
    let mut seen = HashSet::new();
    text.chars().filter(is_missing).filter(|letter| seen.insert(*letter)).collect()
}

/// Without kerning, which mostly narrows it.
pub(crate) fn width(text: &str, size: u32) -> f64 {
    let font = font();
    let glyphs = font.charmap();
    let metrics = font.glyph_metrics(Size::new(size as f32), LocationRef::default());
    let advance = |letter| metrics.advance_width(glyphs.map(letter).unwrap_or_default());
    text.chars().filter_map(advance).sum::<f32>().into()
}

pub(crate) fn widest<'a>(lines: impl IntoIterator<Item = &'a String>, size: u32) -> f64 {
    lines.into_iter().map(|line| width(line, size)).fold(0.0, f64::max)
}

/// Lines that fit into `room`, broken at spaces where there are some, but not within `a = b`.
pub(crate) fn wrapped(text: &str, size: u32, room: f64) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = String::new();
    for letter in text.trim().chars() {
        line.push(letter);
        if letter == ' ' || width(&line, size) <= room {
            continue;
        }
        let is_beside_equals =
            |at: usize| line[..at].ends_with('=') || line[at..].starts_with(" =");
        let space = line.rmatch_indices(' ').map(|(at, _)| at).find(|&at| !is_beside_equals(at));
        let cut = space.unwrap_or(line.len() - letter.len_utf8());
        let rest = line.split_off(cut);
        if lines.len() + 1 == MOST_LINES {
            line.push('…');
            break;
        }
        lines.push(std::mem::replace(&mut line, rest.trim_start().to_owned()));
    }
    if !line.is_empty() {
        lines.push(line);
    }
    lines
}

/// One line, with its baseline at `y`.
pub(crate) fn line(words: &str, (x, y): (f64, f64), size: u32, anchor: TextAnchor) -> Primitive {
    turned(words, (x, y), size, anchor, None)
}

/// One line of a label that reads upwards, with its baseline at `x` and its middle at `y`.
pub(crate) fn upright(words: &str, (x, y): (f64, f64)) -> Primitive {
    turned(words, (x, y), LABEL_SIZE, TextAnchor::Middle, Some(-90.0))
}

fn turned(
    words: &str,
    (x, y): (f64, f64),
    size: u32,
    anchor: TextAnchor,
    rotate: Option<f64>,
) -> Primitive {
    Primitive::Text {
        x,
        y,
        content: literal(words),
        size,
        anchor,
        rotate,
        bold: false,
        color: None,
    }
}

/// kuva reads `$…$` as mathematics, and XML has no control characters.
pub(crate) fn literal(text: &str) -> String {
    let is_banned = |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
    text.replace(is_banned, " ").replace('$', "\\$")
}
