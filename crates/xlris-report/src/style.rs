//! How curves differ, in colour and without it.

use kuva::plot::line::{LinePlot, LineStyle};
use kuva::plot::scatter::MarkerShape::{
    self, Circle, Cross, Diamond, Pentagon, Plus, Square, Triangle, TriangleDown,
};
use kuva::render::plots::Plot;
use kuva::render::render::Primitive;

use crate::marker::MARKERS;
use crate::render::LINE_WIDTH;

/// Okabe and Ito's colours for colour-blind readers, less their yellow, then three of Paul Tol's.
const COLOURS: [u32; 10] = [
    0x000000, 0x0072b2, 0xe69f00, 0xd55e00, 0x009e73, 0xcc79a7, 0x56b4e9, 0x332288, 0x882255,
    0x999933,
];
const BOUND_GREYS: [u32; 3] = [0x555555, 0xaaaaaa, 0x000000];
const DASHES: [(&str, Option<&str>); 4] = [
    ("solid", None),
    ("dashed", Some("7 3")),
    ("dotted", Some("2 3")),
    ("dash-dot", Some("8 3 2 3")),
];

/// The nearest of kuva's solid markers, which plans have.
const SOLID_MARKERS: [MarkerShape; MARKERS.len()] =
    [Circle, Square, Triangle, Diamond, TriangleDown, Cross, Plus, Pentagon, Circle];

/// A colour with a dash and a marker. The first 36 differ in greyscale too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    rgb: u32,
    dash: usize,
    marker: Option<usize>,
    is_bound: bool,
}

impl Style {
    /// The colours repeat after this many styles.
    pub const COLOURS: usize = COLOURS.len();
    /// The markers repeat after this many.
    pub const MARKERS: usize = MARKERS.len();
    /// A marker comes with the same dash again after this many.
    pub const SHAPES: usize = MARKERS.len() * DASHES.len();

    /// Style `number` of an endless row.
    pub fn nth(number: usize) -> Self {
        let rgb = COLOURS[number % COLOURS.len()];
        Self { rgb, dash: number, marker: Some(number), is_bound: false }
    }

    /// A plain grey line without markers or intervals, for a bound. The first 12 differ.
    pub fn bound(number: usize) -> Self {
        let rgb = BOUND_GREYS[number / DASHES.len() % BOUND_GREYS.len()];
        Self { rgb, dash: number, marker: None, is_bound: true }
    }

    /// This colour with the dash and marker of style `number`.
    pub fn with_shape(self, number: usize) -> Self {
        Self { dash: number, marker: self.marker.and(Some(number)), ..self }
    }

    /// The same in this red, green and blue.
    pub fn with_colour(self, [red, green, blue]: [u8; 3]) -> Self {
        Self { rgb: u32::from_be_bytes([0, red, green, blue]), ..self }
    }

    /// The same with the marker `circle`, `square`, `triangle`, `diamond`, `triangle-down`, `cross`,
    /// `plus`, `arrow` or `dot`. Any other name gives none.
    pub fn with_marker(self, name: &str) -> Self {
        Self { marker: MARKERS.iter().position(|marker| marker.name == name), ..self }
    }

    /// The same with a line that is `dashed`, `dotted` or `dash-dot`. Any other name gives a solid one.
    pub fn with_dash(self, name: &str) -> Self {
        Self { dash: DASHES.iter().position(|(own, _)| *own == name).unwrap_or(0), ..self }
    }

    pub(crate) fn is_bound(self) -> bool {
        self.is_bound
    }

    pub(crate) fn colour(self) -> String {
        format!("#{:06x}", self.rgb)
    }

    pub(crate) fn dash(self) -> Option<String> {
        DASHES[self.dash % DASHES.len()].1.map(str::to_owned)
    }

    pub(crate) fn solid_marker(self) -> MarkerShape {
        SOLID_MARKERS[self.marker.unwrap_or(0) % MARKERS.len()]
    }

    /// Its line through some `corners`.
    pub(crate) fn line(self, corners: &[(f64, f64)]) -> Plot {
        let line = LinePlot::new().with_data(corners.iter().copied()).with_color(self.colour());
        let dash = self.dash().map_or(LineStyle::Solid, LineStyle::Custom);
        Plot::Line(line.with_stroke_width(LINE_WIDTH).with_line_style(dash))
    }

    /// Its marker at each of `places`, unless it has none.
    pub(crate) fn markers(self, places: &[(f64, f64)]) -> Option<Primitive> {
        MARKERS[self.marker? % MARKERS.len()].at(places, &self.colour())
    }
}
