//! How curves differ, in colour and without it.

use kuva::plot::scatter::MarkerShape::{
    self, Circle, Cross, Diamond, Pentagon, Plus, Square, Star, Triangle, TriangleDown,
};

/// Okabe and Ito's colours for colour-blind readers, less their yellow, then three of Paul Tol's.
const COLOURS: [&str; 10] = [
    "#000000", "#0072b2", "#e69f00", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#332288",
    "#882255", "#777777",
];
const DASHES: [Option<&str>; 4] = [None, Some("7 3"), Some("2 3"), Some("8 3 2 3")];
const MARKERS: [MarkerShape; 9] =
    [Circle, Square, Triangle, Diamond, TriangleDown, Cross, Plus, Pentagon, Star];

/// A colour with a dash and a marker. The first 36 differ in greyscale too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    colour: usize,
    shape: usize,
}

impl Style {
    /// Style `number` of an endless row.
    pub fn nth(number: usize) -> Self {
        Self { colour: number, shape: number }
    }

    /// This colour with the dash and marker of style `number`.
    pub fn with_shape(self, number: usize) -> Self {
        Self { shape: number, ..self }
    }

    pub(crate) fn colour(self) -> &'static str {
        COLOURS[self.colour % COLOURS.len()]
    }

    pub(crate) fn dash(self) -> Option<String> {
        DASHES[self.shape % DASHES.len()].map(str::to_owned)
    }

    pub(crate) fn marker(self) -> MarkerShape {
        MARKERS[self.shape % MARKERS.len()]
    }
}
